//! This instance as a member of the consumer group.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};

use rdkafka::{
    Offset, TopicPartitionList,
    consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, RebalanceProtocol},
    error::{KafkaError, RDKafkaErrorCode as Code},
    message::BorrowedMessage,
    types::RDKafkaRespErr,
};

use super::client::{self, Cluster, Watcher, failure, watching};
use crate::{
    connector::broker::{Link, TIMEOUT},
    error::{Error, ErrorKind, Result},
    metrics::lock,
    runtime::Rebalance,
};

pub(super) enum Polled<'a> {
    Message(BorrowedMessage<'a>),
    /// A partition has nothing more for now.
    CaughtUp(u32),
    /// The time is up, or there is a [rebalance](Member::rebalance).
    Nothing,
}

/// It joins the group at its first poll, and leaves when it is dropped.
pub(super) struct Member {
    /// `None` only while it is dropped.
    consumer: Option<BaseConsumer<Rebalances>>,
    topic: String,
    joined: bool,
}

/// Takes a rebalance out of the poll, to where the models can be reached. The poll returns right
/// after it, and librdkafka waits for the answer, so no message slips in between.
struct Rebalances {
    watcher: Watcher,
    /// The rebalance that awaits its answer.
    pending: Mutex<Option<Rebalance>>,
    /// Set once the member leaves. A rebalance is then answered on the spot.
    leaving: AtomicBool,
}

watching!(Rebalances);

impl ConsumerContext for Rebalances {
    fn rebalance(
        &self,
        consumer: &BaseConsumer<Self>,
        kind: RDKafkaRespErr,
        list: &mut TopicPartitionList,
    ) {
        let assigned = kind == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        if self.leaving.load(Relaxed) {
            let _ = answer(consumer, assigned, list);
            return;
        }
        let partitions = list.elements().iter().map(|it| it.partition() as u32).collect();
        *lock(&self.pending) = Some(match (assigned, consumer.assignment_lost()) {
            (true, _) => Rebalance::Assigned(partitions),
            (false, false) => Rebalance::Revoked(partitions),
            (false, true) => Rebalance::Lost(partitions),
        });
    }
}

fn answer(
    consumer: &BaseConsumer<Rebalances>,
    assigned: bool,
    list: &TopicPartitionList,
) -> Result<()> {
    match (consumer.rebalance_protocol(), assigned) {
        (RebalanceProtocol::Cooperative, true) => consumer.incremental_assign(list),
        (RebalanceProtocol::Cooperative, false) => consumer.incremental_unassign(list),
        (_, true) => consumer.assign(list),
        (_, false) => consumer.unassign(),
    }
    .map_err(failure)
}

impl Member {
    /// Connects, but does not join yet. Also says how many partitions the input has.
    pub(super) fn connect(cluster: &Cluster, group: &str, link: Link) -> Result<(Self, i32)> {
        let mut config = cluster.config(&[
            ("partition.assignment.strategy", "cooperative-sticky"),
            ("session.timeout.ms", "10000"),
            ("heartbeat.interval.ms", "1000"),
            ("auto.offset.reset", "error"),
            // The default of a second would leave a fast consumer idle most of the time.
            ("fetch.queue.backoff.ms", "10"),
        ]);
        config.set("group.id", group).set("enable.auto.commit", "false");
        config.set("enable.partition.eof", "true");
        let context =
            Rebalances { watcher: Watcher::new(link), pending: None.into(), leaving: false.into() };
        let consumer = Some(config.create_with_context(context).map_err(failure)?);
        let member = Self { consumer, topic: cluster.topic.clone(), joined: false };

        let partitions =
            client::partitions(member.consumer().client(), &member.topic).map_err(|error| {
                if !matches!(error.kind(), ErrorKind::Io(_)) {
                    return error;
                }
                // The reason, such as a refused login, is among events that only a poll hands over.
                (0..100).for_each(|_| drop(member.consumer().poll(Duration::ZERO)));
                member.consumer().context().watcher.unreachable("it does not answer")
            })?;
        let missing = || {
            Error::input(format!(
                "the topic {} does not exist; create it, or `replay` into it",
                member.topic
            ))
        };
        let partitions = partitions.ok_or_else(missing)?;
        Ok((member, partitions))
    }

    pub(super) fn poll(&mut self, timeout: Duration) -> Result<Polled<'_>> {
        if !std::mem::replace(&mut self.joined, true) {
            self.consumer().subscribe(&[&self.topic]).map_err(failure)?;
        }
        match self.consumer().poll(timeout) {
            Some(Ok(message)) => Ok(Polled::Message(message)),
            Some(Err(KafkaError::PartitionEOF(partition))) => {
                Ok(Polled::CaughtUp(partition as u32))
            }
            Some(Err(error)) if error.rdkafka_error_code() == Some(Code::AutoOffsetReset) => {
                Err(Error::input(format!("messages have expired before they were read; {SKIP}")))
            }
            Some(Err(error)) if is_final(&error) => Err(failure(error)),
            _ => Ok(Polled::Nothing),
        }
    }

    /// The change that must be [answered](Self::answer) before the next poll.
    pub(super) fn rebalance(&self) -> Option<Rebalance> {
        lock(&self.consumer().context().pending).clone()
    }

    /// Carries out the pending rebalance. An assigned partition is read from the offset that
    /// `start` gives for it, or else from its earliest message.
    pub(super) fn answer(&self, start: impl Fn(u32) -> Option<i64>) -> Result<()> {
        let (assigned, partitions) = match lock(&self.consumer().context().pending).take() {
            Some(Rebalance::Assigned(partitions)) => (true, partitions),
            Some(Rebalance::Revoked(partitions) | Rebalance::Lost(partitions)) => {
                (false, partitions)
            }
            None => return Ok(()),
        };
        let offset = |partition| start(partition).map_or(Offset::Beginning, Offset::Offset);
        answer(
            self.consumer(),
            assigned,
            &self.list(partitions.into_iter().map(|it| (it, offset(it))))?,
        )
    }

    /// The offsets of a partition's first message and of the next to come, if the broker answers.
    pub(super) fn bounds(&self, partition: u32) -> Option<(i64, i64)> {
        self.consumer().fetch_watermarks(&self.topic, partition as i32, TIMEOUT).ok()
    }

    /// Commits offsets for tools that show a group's lag. They are never read back, since the
    /// snapshots are the authority, so it does not matter if this fails.
    pub(super) fn advertise(&self, offsets: impl Iterator<Item = (u32, i64)>) {
        if let Ok(list) = self.list(offsets.map(|(it, offset)| (it, Offset::Offset(offset))))
            && list.count() > 0
        {
            let _ = self.consumer().commit(&list, CommitMode::Async);
        }
    }

    fn consumer(&self) -> &BaseConsumer<Rebalances> {
        self.consumer.as_ref().expect("it is taken only on drop")
    }

    fn list(&self, offsets: impl Iterator<Item = (u32, Offset)>) -> Result<TopicPartitionList> {
        let map =
            offsets.map(|(partition, offset)| ((self.topic.clone(), partition as i32), offset));
        TopicPartitionList::from_topic_map(&map.collect()).map_err(failure)
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        // The group waits for an answer, even from an instance that has failed.
        let _ = self.answer(|_| None);
        self.consumer().context().leaving.store(true, Relaxed);
        // Leaving waits for the broker, which may be away, so it gets a thread and a time limit.
        let (consumer, (leaving, left)) = (self.consumer.take(), mpsc::channel::<()>());
        let _ =
            thread::Builder::new().name("leaving".into()).spawn(move || drop((consumer, leaving)));
        let _ = left.recv_timeout(TIMEOUT);
    }
}

pub(super) const SKIP: &str =
    "add auto.offset.reset=earliest to the URL to go on from the oldest that are left";

/// Whether waiting cannot help. librdkafka recovers from every other error by itself.
pub(super) fn is_final(error: &KafkaError) -> bool {
    matches!(error, KafkaError::MessageConsumptionFatal(_))
        || matches!(
            error.rdkafka_error_code(),
            Some(
                Code::Fatal
                    | Code::TopicAuthorizationFailed
                    | Code::GroupAuthorizationFailed
                    | Code::InconsistentGroupProtocol
                    | Code::InvalidSessionTimeout
                    | Code::InvalidGroupId
                    | Code::UnknownTopicOrPartition
                    | Code::BadCompression
                    | Code::NotImplemented
            )
        )
}
