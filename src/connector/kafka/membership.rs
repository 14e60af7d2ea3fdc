//! What librdkafka tells a member of a group: rebalances, and how its partitions are doing.

use std::{
    collections::BTreeMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use rdkafka::{
    Statistics, TopicPartitionList,
    consumer::{BaseConsumer, Consumer, ConsumerContext, RebalanceProtocol},
    statistics::Broker,
    types::RDKafkaRespErr,
};

use super::{
    client::{Context, Role},
    cluster::{Cluster, failure},
    health::{GRACE_PERIOD, Health, Task},
    inbox::Inbox,
};
use crate::{error::Result, metrics::lock, runtime::Rebalance};

pub(super) type Client = BaseConsumer<Context<Membership>>;

pub(super) struct Membership {
    pub(super) inbox: Inbox,
    /// The longest that a sound broker takes to answer a fetch.
    answer_time: Duration,
    seen: Mutex<Seen>,
}

/// What the latest statistics showed.
#[derive(Default)]
struct Seen {
    partitions: BTreeMap<u32, PartitionStatus>,
    no_coordinator_since: Option<Instant>,
}

#[derive(Clone, Copy)]
pub(super) struct PartitionStatus {
    /// Since when it has had no leader that answers.
    pub(super) offline_since: Option<Instant>,
    /// The offset of its oldest message; negative if that is not known.
    pub(super) first: i64,
}

impl Membership {
    pub(super) fn new(cluster: &Cluster) -> Self {
        let fetch_wait =
            cluster.duration("fetch.wait.max.ms").unwrap_or(Duration::from_millis(500));
        let answer_time = fetch_wait + Duration::from_secs(1);
        Self { inbox: Inbox::default(), answer_time, seen: Mutex::default() }
    }

    /// `None` for up to a second after the partition was assigned.
    pub(super) fn status(&self, partition: u32) -> Option<PartitionStatus> {
        lock(&self.seen).partitions.get(&partition).copied()
    }

    /// Has every partition's log checked against what was read of it, for this `reason`.
    pub(super) fn doubt(&self, reason: &str, health: &Health) {
        if !self.inbox.update(|it| std::mem::replace(&mut it.in_doubt, true)) {
            health.link.warn(&format!("{reason}; checking where each partition stands"));
        }
    }

    /// A broker that hangs stays connected, but leaves a request unanswered.
    fn answers(&self, broker: &Broker) -> bool {
        let quiet = Duration::from_micros(broker.rxidle.min(broker.txidle).max(0).unsigned_abs());
        broker.state == "UP" && (broker.waitresp_cnt == 0 || quiet < self.answer_time)
    }
}

impl Role for Membership {
    fn observe(&self, statistics: &Statistics, health: &Health) {
        let (mut seen, now) = (lock(&self.seen), Instant::now());
        // A logical broker is a second connection to a real one, such as to the coordinator.
        let brokers = || statistics.brokers.values().filter(|it| it.source != "logical");
        let partitions = statistics.topics.values().flat_map(|topic| topic.partitions.values());
        let assigned = partitions.filter(|partition| partition.desired).map(|partition| {
            let number = partition.partition as u32;
            let online = partition.leader >= 0
                && brokers().any(|it| it.nodeid == partition.broker && self.answers(it));
            let since = seen.partitions.get(&number).and_then(|it| it.offline_since);
            let offline_since = (!online).then(|| since.unwrap_or(now));
            (number, PartitionStatus { offline_since, first: partition.lo_offset })
        });
        seen.partitions = assigned.collect();
        let coordinated = statistics.cgrp.as_ref().is_none_or(|group| group.state == "up");
        seen.no_coordinator_since =
            (!coordinated).then(|| seen.no_coordinator_since.unwrap_or(now));

        let is_overdue = |since: Option<Instant>| since.is_some_and(|it| now - it > GRACE_PERIOD);
        let offline = seen.partitions.iter().filter(|(_, it)| is_overdue(it.offline_since));
        let offline: Vec<_> = offline.map(|(number, _)| number).collect();
        let trouble = if offline.is_empty() {
            is_overdue(seen.no_coordinator_since).then(|| "the group has no coordinator".into())
        } else {
            Some(format!("partitions {offline:?} have no leader that answers"))
        };
        health.report(Task::Fetching, trouble);
    }

    /// librdkafka goes on at the same offsets in a topic that was deleted and made anew, and tells
    /// of that only in this debug line. It also logs it when it first learns the id.
    fn overhear(&self, line: &str, health: &Health) {
        const NO_ID: &str = "AAAAAAAAAAAAAAAAAAAAAA";
        if line.contains(" changed id from ") && !line.contains(NO_ID) {
            self.doubt("the topic was made anew", health);
        }
    }
}

impl ConsumerContext for Context<Membership> {
    /// Takes a rebalance out of the poll, to where the models can be reached.
    fn rebalance(&self, client: &Client, kind: RDKafkaRespErr, list: &mut TopicPartitionList) {
        let partitions = list.elements().iter().map(|it| it.partition() as u32).collect();
        let assigned = kind == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        let rebalance = match (assigned, client.assignment_lost()) {
            (true, _) => Rebalance::Assigned(partitions),
            (false, false) => Rebalance::Revoked(partitions),
            (false, true) => Rebalance::Lost(partitions),
        };
        if self.role.inbox.peek().closed {
            _ = answer(client, assigned, list);
        } else {
            self.role.inbox.update(|it| it.rebalances.push_back(rebalance));
        }
    }
}

/// Tells librdkafka to carry out a rebalance.
pub(super) fn answer(client: &Client, assigned: bool, list: &TopicPartitionList) -> Result<()> {
    match (client.rebalance_protocol(), assigned) {
        (RebalanceProtocol::Cooperative, true) => client.incremental_assign(list),
        (RebalanceProtocol::Cooperative, false) => client.incremental_unassign(list),
        (_, true) => client.assign(list),
        (_, false) => client.unassign(),
    }
    .map_err(failure)
}
