//! This instance as a member of the consumer group.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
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
};

pub(super) enum Heard<'a> {
    Message(BorrowedMessage<'a>),
    /// A partition has nothing more for now.
    CaughtUp(i32),
    /// It must be answered with [`Member::assign`] before the next poll.
    Assigned(Vec<i32>),
    /// It must be answered with [`Member::unassign`] before the next poll.
    Revoked(Vec<i32>),
    Nothing,
}

pub(super) struct Member {
    consumer: BaseConsumer<Changes>,
    topic: String,
}

/// Takes a rebalance out of the poll, to where the models can be reached. The poll returns right
/// after it, and librdkafka waits for the answer, so no message slips in between.
struct Changes {
    watcher: Watcher,
    /// Whether they were assigned or revoked, and the partitions.
    pending: Mutex<Option<(bool, Vec<i32>)>>,
    /// Set during [`Member::poll`]. At any other time, as on leaving, it is answered on the spot.
    polling: AtomicBool,
}

watching!(Changes);

impl ConsumerContext for Changes {
    fn rebalance(
        &self,
        consumer: &BaseConsumer<Self>,
        kind: RDKafkaRespErr,
        list: &mut TopicPartitionList,
    ) {
        let assigned = kind == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        if !self.polling.load(Relaxed) {
            let _ = answer(consumer, assigned, list);
        } else {
            let partitions = list.elements().iter().map(|element| element.partition()).collect();
            *lock(&self.pending) = Some((assigned, partitions));
        }
    }
}

fn answer(
    consumer: &BaseConsumer<Changes>,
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
        let changes =
            Changes { watcher: Watcher::new(link), pending: None.into(), polling: false.into() };
        let consumer: BaseConsumer<_> = config.create_with_context(changes).map_err(failure)?;
        let member = Self { consumer, topic: cluster.topic.clone() };

        let partitions =
            client::partitions(member.consumer.client(), &member.topic).map_err(|error| {
                if !matches!(error.kind(), ErrorKind::Io(_)) {
                    return error;
                }
                // The reason, such as a refused login, is among events that only a poll hands over.
                (0..100).for_each(|_| drop(member.consumer.poll(Duration::ZERO)));
                member.consumer.context().watcher.unreachable("it does not answer")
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

    /// Leaves `group` at once if the broker says that it is stable, and otherwise a little later.
    ///
    /// Tansu never recovers if a group's leader leaves during a rebalance. If the process has
    /// ended by then, the group just waits for the session to time out.
    pub(super) fn leave(self, group: &str) {
        let consumer = self.consumer;
        let list = consumer.fetch_group_list(Some(group), Duration::from_secs(2));
        let stable = list.is_ok_and(|list| list.groups().iter().any(|it| it.state() == "Stable"));
        let (leaving, left) = mpsc::channel::<()>();
        // If no thread can be had, the consumer is dropped here, which leaves as well.
        let _ = thread::Builder::new().name("leaving".into()).spawn(move || {
            let until = Instant::now() + if stable { Duration::ZERO } else { TIMEOUT / 2 };
            while Instant::now() < until {
                consumer.poll(Duration::from_millis(50));
            }
            drop((consumer, leaving));
        });
        if stable {
            let _ = left.recv_timeout(TIMEOUT);
        }
    }

    /// Leaves the group and joins it again, which makes it share out its partitions anew.
    pub(super) fn rejoin(&self) -> Result<()> {
        self.consumer.unsubscribe();
        self.join()
    }

    pub(super) fn join(&self) -> Result<()> {
        self.consumer.subscribe(&[&self.topic]).map_err(failure)
    }

    pub(super) fn poll(&self, patience: Duration) -> Result<Heard<'_>> {
        let polling = &self.consumer.context().polling;
        polling.store(true, Relaxed);
        let polled = self.consumer.poll(patience);
        polling.store(false, Relaxed);
        Ok(match polled {
            Some(Ok(message)) => Heard::Message(message),
            Some(Err(KafkaError::PartitionEOF(partition))) => Heard::CaughtUp(partition),
            Some(Err(error)) if error.rdkafka_error_code() == Some(Code::AutoOffsetReset) => {
                return Err(Error::input(format!(
                    "messages have expired before they were read; {SKIP}"
                )));
            }
            Some(Err(error)) if is_final(&error) => return Err(failure(error)),
            _ => match lock(&self.consumer.context().pending).take() {
                Some((true, partitions)) => Heard::Assigned(partitions),
                Some((false, partitions)) => Heard::Revoked(partitions),
                None => Heard::Nothing,
            },
        })
    }

    /// Begins to read each partition at its offset, or else at its earliest message.
    pub(super) fn assign(&self, starts: impl Iterator<Item = (i32, Option<i64>)>) -> Result<()> {
        let starts =
            starts.map(|(it, offset)| (it, offset.map_or(Offset::Beginning, Offset::Offset)));
        answer(&self.consumer, true, &self.list(starts)?)
    }

    pub(super) fn unassign(&self, partitions: &[i32]) -> Result<()> {
        answer(
            &self.consumer,
            false,
            &self.list(partitions.iter().map(|&it| (it, Offset::Invalid)))?,
        )
    }

    /// Whether the group has given the revoked partitions to others already.
    pub(super) fn has_lost(&self) -> bool {
        self.consumer.assignment_lost()
    }

    /// The offsets of a partition's first message and of the next to come, if the broker answers.
    pub(super) fn bounds(&self, partition: i32) -> Option<(i64, i64)> {
        self.consumer.fetch_watermarks(&self.topic, partition, TIMEOUT).ok()
    }

    /// Commits offsets for tools that show a group's lag. They are never read back, since the
    /// snapshots are the authority, so it does not matter if this fails.
    pub(super) fn advertise(&self, offsets: impl Iterator<Item = (i32, i64)>) {
        if let Ok(list) = self.list(offsets.map(|(it, offset)| (it, Offset::Offset(offset))))
            && list.count() > 0
        {
            let _ = self.consumer.commit(&list, CommitMode::Async);
        }
    }

    fn list(&self, offsets: impl Iterator<Item = (i32, Offset)>) -> Result<TopicPartitionList> {
        let map = offsets.map(|(partition, offset)| ((self.topic.clone(), partition), offset));
        TopicPartitionList::from_topic_map(&map.collect()).map_err(failure)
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
