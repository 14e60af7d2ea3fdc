//! The state topic. Its first partition holds the group's settings, and the others snapshots.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use rdkafka::{
    Message, Offset, TopicPartitionList,
    admin::{NewTopic, TopicReplication},
    consumer::{BaseConsumer, Consumer},
    error::KafkaError,
};

use super::{
    KafkaProducer,
    client::{Cluster, failure},
    member::is_final,
    shelf::{Key, Shelf, Version},
};
use crate::{
    connector::broker::Link,
    error::{Error, ErrorKind, Result},
    runtime::source::PATIENCE,
};

const MODEL: &str = "model/";

pub(super) struct Store {
    pub(super) topic: String,
    partitions: i32,
    producer: KafkaProducer,
    reader: BaseConsumer,
    piece_bytes: usize,
    stop: Arc<AtomicBool>,
}

impl Store {
    /// Makes the topic unless it is there, for an input of this many `partitions`.
    pub(super) fn open(
        cluster: &Cluster,
        link: &Link,
        topic: String,
        partitions: i32,
        stop: Arc<AtomicBool>,
    ) -> Result<Self> {
        // Only closed segments are compacted, and a new owner reads all that is left.
        let new = NewTopic::new(&topic, partitions + 1, TopicReplication::Fixed(-1))
            .set("cleanup.policy", "compact")
            .set("segment.bytes", "67108864")
            .set("segment.ms", "600000");
        // The group's consumer tells of the connection, so this link has no listener.
        let (producer, partitions) =
            KafkaProducer::to(cluster, Link::new(link.to_string(), None), &new)?;
        let mut config =
            cluster.config(&[("fetch.wait.max.ms", "10"), ("fetch.queue.backoff.ms", "10")]);
        // It joins no group, but librdkafka wants the name of one to assign partitions.
        config.set("group.id", &topic).set("enable.auto.commit", "false");
        config.set("enable.partition.eof", "true").set("auto.offset.reset", "earliest");
        config.set("statistics.interval.ms", "0").remove("group.instance.id");
        let largest = cluster.setting("message.max.bytes").and_then(|bytes| bytes.parse().ok());
        Ok(Self {
            reader: config.create().map_err(failure)?,
            producer: producer.give_up_on(Arc::clone(&stop)),
            piece_bytes: largest.unwrap_or(usize::MAX).min(1_000_000) / 2,
            topic,
            partitions,
            stop,
        })
    }

    /// Refuses a `model` that is not the group's, which is the first that was ever written.
    pub(super) fn agree_on(&self, model: &str) -> Result<()> {
        let mut first = None;
        while first.is_none() {
            self.read([0].into(), |key, payload| {
                if key.starts_with(MODEL.as_bytes()) && first.is_none() {
                    first = payload.map(|text| String::from_utf8_lossy(text).into_owned());
                }
            })?;
            if first.is_none() {
                // A key of its own, so that compaction keeps the records' order.
                let key = format!("{MODEL}{}", fastrand::u64(..));
                self.producer.send(Some(0), key.as_bytes(), Some(model.as_bytes()))?;
                self.producer.settle()?;
            }
        }
        match first.filter(|first| first != model) {
            None => Ok(()),
            Some(first) => Err(self.unfit(format!(
                "the group runs \"{first}\", but this instance has \"{model}\"; \
                 give every instance the same settings, or name a new group"
            ))),
        }
    }

    /// Writes down settings that may change, and returns those of the instance that started last.
    pub(super) fn exchange(&self, tuning: &str) -> Result<Option<String>> {
        let mut last = None;
        self.read([0].into(), |key, payload| {
            if key == b"tuning" {
                last = payload.map(|text| String::from_utf8_lossy(text).into_owned());
            }
        })?;
        self.producer.send(Some(0), b"tuning", Some(tuning.as_bytes()))?;
        self.producer.settle().map(|()| last)
    }

    pub(super) fn load(&self, partitions: &[i32]) -> Result<BTreeMap<i32, Shelf>> {
        let mut shelves: BTreeMap<_, _> =
            partitions.iter().map(|&it| (it, Shelf::default())).collect();
        self.read(partitions.iter().map(|&it| self.place_of(it)).collect(), |key, payload| {
            if let Some(key) = Key::parse(key) {
                shelves.entry(key.partition).and_modify(|shelf| shelf.read(key, payload));
            }
        })?;
        Ok(shelves)
    }

    /// Queues a snapshot in pieces, and returns its `version` with their number.
    pub(super) fn put(&self, partition: i32, version: Version, bytes: &[u8]) -> Result<Version> {
        let version = Version { pieces: bytes.len().div_ceil(self.piece_bytes), ..version };
        for (piece, bytes) in bytes.chunks(self.piece_bytes).enumerate() {
            self.send(Key { partition, version, piece }, Some(bytes))?;
        }
        Ok(version)
    }

    pub(super) fn delete(&self, partition: i32, version: Version) -> Result<()> {
        (0..version.pieces).try_for_each(|piece| self.send(Key { partition, version, piece }, None))
    }

    /// Waits until all that was queued is safe.
    pub(super) fn settle(&self) -> Result<()> {
        self.producer.settle()
    }

    pub(super) fn unfit(&self, cause: String) -> Error {
        Error::new(ErrorKind::State, cause).at(format_args!("topic {}", self.topic))
    }

    fn send(&self, key: Key, payload: Option<&[u8]>) -> Result<()> {
        self.producer.send(Some(self.place_of(key.partition)), key.to_string().as_bytes(), payload)
    }

    /// The state topic's partition for one of the input's. A user's own topic may have only one.
    fn place_of(&self, partition: i32) -> i32 {
        partition.checked_rem(self.partitions - 1).map_or(0, |place| place + 1)
    }

    /// Reads each of these partitions up to where it ends by then. An end that was fixed before
    /// could lie between a snapshot that compaction removes meanwhile and its successor.
    fn read(
        &self,
        mut unread: BTreeSet<i32>,
        mut take: impl FnMut(&[u8], Option<&[u8]>),
    ) -> Result<()> {
        let mut list = TopicPartitionList::new();
        for &place in &unread {
            list.add_partition_offset(&self.topic, place, Offset::Beginning).map_err(failure)?;
        }
        self.reader.assign(&list).map_err(failure)?;
        let mut next = BTreeMap::new();
        while !unread.is_empty() {
            match self.reader.poll(PATIENCE) {
                Some(Ok(record)) => {
                    // Some brokers repeat records of a compacted topic.
                    let next = next.entry(record.partition()).or_insert(0);
                    if record.offset() >= *next {
                        *next = record.offset() + 1;
                        take(record.key().unwrap_or_default(), record.payload());
                    }
                }
                Some(Err(KafkaError::PartitionEOF(place))) => _ = unread.remove(&place),
                Some(Err(error)) if is_final(&error) => return Err(self.unfit(error.to_string())),
                _ if self.stop.load(Relaxed) => {
                    return Err(Error::new(
                        ErrorKind::Io(std::io::ErrorKind::Interrupted),
                        "stopped",
                    ));
                }
                _ => {}
            }
        }
        self.reader.unassign().map_err(failure)
    }
}
