//! Reads partitions of the state topic from their start to their end.

use std::{
    collections::BTreeSet,
    io::{self, ErrorKind::Interrupted},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use rdkafka::{
    Message, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    error::{KafkaError, RDKafkaErrorCode as Code},
};

use super::{
    client::is_final,
    cluster::{Cluster, failure},
    health::{GRACE_PERIOD, Health, Task},
};
use crate::{
    error::{Error, Result},
    runtime::source::POLL_TIMEOUT,
};

pub(super) struct Reader {
    client: BaseConsumer,
    topic: String,
    group: String,
    health: Health,
    stop: Arc<AtomicBool>,
}

impl Reader {
    pub(super) fn open(
        cluster: &Cluster,
        (topic, group): (&str, &str),
        health: Health,
        stop: Arc<AtomicBool>,
    ) -> Result<Self> {
        let mut config =
            cluster.config(&[("fetch.wait.max.ms", "10"), ("fetch.queue.backoff.ms", "10")]);
        // It joins no group, but librdkafka wants the name of one, and the right to describe it.
        config.set("group.id", group).set("enable.auto.commit", "false");
        config.set("enable.partition.eof", "true").set("auto.offset.reset", "earliest");
        config.set("statistics.interval.ms", "0").remove("group.instance.id").remove("debug");
        Ok(Self {
            client: config.create().map_err(failure)?,
            topic: topic.into(),
            group: group.into(),
            health,
            stop,
        })
    }

    /// Reads each of these partitions up to where it ends by then. An end that was fixed before
    /// could lie between a snapshot that compaction removes meanwhile and its successor.
    pub(super) fn read(
        &self,
        mut unread: BTreeSet<i32>,
        mut take: impl FnMut(&[u8], Option<&[u8]>),
    ) -> Result<()> {
        let (topic, mut list) = (&self.topic, TopicPartitionList::new());
        for &partition in &unread {
            list.add_partition_offset(topic, partition, Offset::Beginning).map_err(failure)?;
        }
        self.client.assign(&list).map_err(failure)?;
        let mut advanced_at = Instant::now();
        while !unread.is_empty() {
            match self.client.poll(POLL_TIMEOUT) {
                Some(Ok(record)) => {
                    take(record.key().unwrap_or_default(), record.payload());
                    advanced_at = Instant::now();
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => _ = unread.remove(&partition),
                Some(Err(error)) if is_final(&error) => return Err(self.refusal(error)),
                _ if advanced_at.elapsed() > GRACE_PERIOD => {
                    let unread = Vec::from_iter(&unread);
                    let trouble = format!("partitions {unread:?} of {topic} cannot be read");
                    self.health.report(Task::Restoring, Some(trouble));
                }
                _ => {}
            }
            if self.stop.load(Relaxed) {
                return Err(io::Error::from(Interrupted).into());
            }
        }
        self.health.report(Task::Restoring, None);
        self.client.unassign().map_err(failure)
    }

    fn refusal(&self, error: KafkaError) -> Error {
        let Self { topic, group, .. } = self;
        Error::other(match error.rdkafka_error_code() {
            Some(code @ Code::GroupAuthorizationFailed) => {
                format!("cannot use the group {group}: {code}")
            }
            _ => format!("cannot read the topic {topic}: {error}"),
        })
    }
}
