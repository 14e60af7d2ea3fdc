//! The state topic. Its first partition holds the group's settings, and the others snapshots.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::AtomicBool},
};

use xxhash_rust::xxh3::xxh3_64;

use super::{
    KafkaProducer,
    cluster::Cluster,
    deliveries::Cargo,
    health::Health,
    reader::Reader,
    schedule::SnapshotSizes,
    snapshots::{Key, SnapshotSet, Version},
    topics::{Replicas, Topic, Wanted},
};
use crate::{
    codec::{self, Found, Tag},
    connector::broker::Link,
    error::{Error, ErrorKind, Result},
    metrics::lock,
    state::{
        Checkpoint, Signature, Store,
        envelope::{self, Unusable},
        v1,
    },
};

/// Leads the key of each record that holds the group's [`Signature`].
const MODEL: &str = "model/";
/// In version 1, that record was the model's description as plain text.
const SIGNATURE: Tag = Tag { name: "signature", version: 2 };

pub(super) struct StateTopic {
    topic: String,
    partitions: i32,
    link: Link,
    producer: KafkaProducer,
    reader: Reader,
    piece_bytes: usize,
    pub(super) sizes: SnapshotSizes,
    /// Tells this instance's snapshots from any other's.
    writer: u64,
    /// The snapshots in the topic, for each partition that was loaded.
    stored: BTreeMap<i32, Stored>,
    /// The description of a group that began with format 1, which its snapshots do not repeat.
    description: String,
}

#[derive(Default)]
struct Stored {
    /// The snapshot that the partition goes on from.
    current: Option<Version>,
    /// The hash of its bytes.
    hash: Option<u64>,
    all: Vec<Version>,
}

impl StateTopic {
    /// Makes the topic of a `group` unless it is there, to match the `input`.
    pub(super) fn open(
        cluster: &Cluster,
        (topic, group): (&str, &str),
        input: Topic,
        health: Health,
        stop: Arc<AtomicBool>,
    ) -> Result<Self> {
        let wanted = Wanted {
            name: topic,
            partitions: input.partitions + 1,
            replicas: Replicas::AtLeast(input.replicas),
            // Only closed segments are compacted, and a new owner reads all that is left.
            settings: &[
                ("cleanup.policy", "compact"),
                ("segment.bytes", "67108864"),
                ("segment.ms", "600000"),
            ],
        };
        let (producer, Topic { partitions, replicas }) =
            KafkaProducer::to(cluster, health.clone(), &wanted, Cargo::Snapshots)?;
        if replicas < input.replicas {
            health.link.warn(&format!(
                "the topic {topic} has a replication factor of {replicas}, and the input of {}; \
                 raise it, or the models are lost sooner than the readings",
                input.replicas
            ));
        }
        let largest = cluster.setting("message.max.bytes").and_then(|bytes| bytes.parse().ok());
        Ok(Self {
            link: health.link.clone(),
            reader: Reader::open(cluster, (topic, group), health, Arc::clone(&stop))?,
            producer: producer.give_up_on(stop),
            piece_bytes: largest.unwrap_or(usize::MAX).min(1_000_000) / 2,
            topic: topic.to_owned(),
            partitions,
            sizes: SnapshotSizes::default(),
            writer: fastrand::u64(..),
            stored: BTreeMap::new(),
            description: String::new(),
        })
    }

    /// Refuses a `signature` that is not the group's, which is the first that was ever written.
    pub(super) fn agree_on(&mut self, signature: &Signature) -> Result<()> {
        let mut first = None;
        let first = loop {
            self.reader.read([0].into(), |key, payload| {
                if key.starts_with(MODEL.as_bytes()) && first.is_none() {
                    first = payload.map(<[u8]>::to_vec);
                }
            })?;
            if let Some(first) = first {
                break first;
            }
            // A key of its own, so that compaction keeps the records' order.
            let key = format!("{MODEL}{}", fastrand::u64(..));
            self.producer.send(Some(0), key.as_bytes(), Some(&SIGNATURE.encode(signature)?))?;
            self.producer.settle()?;
        };
        let agreed = match SIGNATURE.open(&first)? {
            Found::Own { form, .. } => codec::decode(form)?,
            _ => {
                self.description = String::from_utf8_lossy(&first).into_owned();
                v1::signature(&self.description).described(&self.description)
            }
        };
        let Some((theirs, own)) = agreed.strict_conflict(signature) else { return Ok(()) };
        Err(self.unfit(format!(
            "the group runs {theirs}, but this instance has {own}; \
             give every instance the same settings, or name a new group"
        )))
    }

    /// Writes down settings that may change, and warns if the last instance to start had others.
    pub(super) fn announce(&self, tuning: &str) -> Result<()> {
        let mut last = None;
        self.reader.read([0].into(), |key, payload| {
            if key == b"tuning" {
                last = payload.map(|text| String::from_utf8_lossy(text).into_owned());
            }
        })?;
        if let Some(last) = last.filter(|last| last != tuning) {
            self.link.warn(&format!(
                "the instance that started last had \"{last}\", but this one has \"{tuning}\""
            ));
        }
        self.producer.send(Some(0), b"tuning", Some(tuning.as_bytes()))?;
        self.producer.settle()
    }

    /// The best sound snapshot in `set`, in the current format.
    fn choose(&self, partition: i32, set: &SnapshotSet) -> Result<Option<(Version, Vec<u8>)>> {
        for (version, bytes) in set.whole() {
            match envelope::open(&bytes) {
                Ok((1, contents)) => {
                    return Ok(Some((
                        version,
                        v1::upgrade_partition(contents, &self.description)?,
                    )));
                }
                Ok(_) => return Ok(Some((version, bytes))),
                Err(Unusable::Newer(cause)) => return Err(self.unfit(cause)),
                Err(Unusable::Damaged(cause)) => self.link.warn(&format!(
                    "a snapshot of partition {partition} is damaged ({cause}), so it is read from \
                     further back"
                )),
            }
        }
        Ok(None)
    }

    pub(super) fn place(&self) -> String {
        format!("topic {}", self.topic)
    }

    fn unfit(&self, cause: String) -> Error {
        Error::new(ErrorKind::State, cause).at(self.place())
    }

    fn send(&self, key: Key, payload: Option<&[u8]>) -> Result<()> {
        self.producer.send(Some(self.place_of(key.partition)), key.to_string().as_bytes(), payload)
    }

    /// The state topic's partition for one of the input's. A user's own topic may have only one.
    fn place_of(&self, partition: i32) -> i32 {
        partition.checked_rem(self.partitions - 1).map_or(0, |place| place + 1)
    }
}

impl Store for StateTopic {
    fn load(&mut self, partitions: &[u32]) -> Result<Vec<Option<Vec<u8>>>> {
        let partitions = || partitions.iter().map(|&partition| partition as i32);
        let mut sets: BTreeMap<_, _> =
            partitions().map(|it| (it, SnapshotSet::default())).collect();
        self.reader.read(partitions().map(|it| self.place_of(it)).collect(), |key, payload| {
            if let Some(key) = Key::parse(key) {
                sets.entry(key.partition).and_modify(|set| set.read(key, payload));
            }
        })?;
        let load = |partition| {
            let set = sets.remove(&partition).unwrap_or_default();
            let (current, bytes) = self.choose(partition, &set)?.unzip();
            lock(&self.sizes).insert(partition as u32, bytes.as_ref().map_or(0, Vec::len));
            let hash = bytes.as_deref().map(xxh3_64);
            self.stored.insert(partition, Stored { current, hash, all: set.versions() });
            Ok(bytes)
        };
        partitions().map(load).collect()
    }

    /// Writes each snapshot that has changed, in pieces. Only once all are safe does it delete the
    /// ones before.
    fn save(&mut self, checkpoints: Vec<Checkpoint>) -> Result<()> {
        let mut outdated = Vec::new();
        for Checkpoint { partition, position, bytes } in checkpoints {
            lock(&self.sizes).insert(partition, bytes.len());
            let (partition, pieces) = (partition as i32, bytes.chunks(self.piece_bytes));
            let stored = self.stored.entry(partition).or_default();
            let hash = xxh3_64(&bytes);
            if stored.hash.replace(hash) == Some(hash) {
                continue;
            }
            let serial = stored.current.map_or(0, |current| current.serial + 1);
            let version = Version {
                offset: position as i64,
                serial,
                writer: self.writer,
                pieces: pieces.len(),
            };
            outdated
                .extend(stored.all.extract_if(.., |old| *old < version).map(|it| (partition, it)));
            stored.all.push(version);
            stored.current = Some(version);
            for (piece, bytes) in pieces.enumerate() {
                self.send(Key { partition, version, piece }, Some(bytes))?;
            }
        }
        self.producer.settle()?;
        for (partition, version) in outdated {
            (0..version.pieces)
                .try_for_each(|piece| self.send(Key { partition, version, piece }, None))?;
        }
        self.producer.settle()
    }
}
