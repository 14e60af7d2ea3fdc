//! A producer's messages that the broker has not acknowledged yet.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Mutex,
    time::Instant,
};

use rdkafka::{
    Statistics,
    error::KafkaError,
    producer::{DeliveryResult, ProducerContext},
};

use super::{
    client::{Context, Role},
    health::{GRACE_PERIOD, Health, Task},
};
use crate::metrics::lock;

/// What a producer sends.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cargo {
    Rows,
    /// Their producer shares its link with the group's member.
    Snapshots,
}

/// librdkafka reports once on every message that it has accepted: delivered, or failed for good.
pub(super) struct Deliveries {
    cargo: Cargo,
    started: Instant,
    /// How many messages are awaited, by the second since `started` in which they were sent.
    awaited: Mutex<BTreeMap<usize, usize>>,
    failure: Mutex<Option<KafkaError>>,
}

impl Deliveries {
    pub(super) fn new(cargo: Cargo) -> Self {
        Self { cargo, started: Instant::now(), awaited: Mutex::default(), failure: None.into() }
    }

    /// Awaits another message, and returns what to [`end`](Self::end) it with.
    pub(super) fn begin(&self) -> usize {
        let second = self.second();
        *lock(&self.awaited).entry(second).or_default() += 1;
        second
    }

    pub(super) fn end(&self, second: usize) {
        if let Entry::Occupied(mut count) = lock(&self.awaited).entry(second) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }

    pub(super) fn are_done(&self) -> bool {
        lock(&self.awaited).is_empty()
    }

    /// Why the first message failed that will never be delivered.
    pub(super) fn failure(&self) -> Option<KafkaError> {
        lock(&self.failure).clone()
    }

    fn second(&self) -> usize {
        self.started.elapsed().as_secs() as usize
    }
}

impl Role for Deliveries {
    /// A message's age shows every cause alike: no leader, one that hangs, or too few replicas.
    fn observe(&self, statistics: &Statistics, health: &Health) {
        let oldest = lock(&self.awaited).keys().next().copied();
        let is_stuck =
            oldest.is_some_and(|it| (self.second() - it) as u64 > GRACE_PERIOD.as_secs());
        let trouble = statistics.topics.values().next().filter(|_| is_stuck).map(|topic| {
            let partitions = topic.partitions.values();
            let leaderless = partitions.filter(|it| it.partition >= 0 && it.leader < 0);
            let mut leaderless: Vec<_> = leaderless.map(|it| it.partition).collect();
            leaderless.sort_unstable();
            let cause = match leaderless[..] {
                [] => "a leader does not answer, or has too few replicas in sync".to_owned(),
                _ => format!("partitions {leaderless:?} have no leader"),
            };
            format!("messages to {} are not acknowledged: {cause}", topic.topic)
        });
        health.report(Task::Sending, trouble);
    }

    fn speaks_for_connection(&self) -> bool {
        self.cargo == Cargo::Rows
    }
}

impl ProducerContext for Context<Deliveries> {
    type DeliveryOpaque = usize;

    fn delivery(&self, report: &DeliveryResult<'_>, second: usize) {
        if let Err((error, _)) = report {
            lock(&self.role.failure).get_or_insert_with(|| error.clone());
        }
        self.role.end(second);
    }
}
