//! This instance as a member of the consumer group.

use std::{
    collections::BTreeMap,
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
    time::Duration,
};

use rdkafka::{
    ClientConfig, Offset, TopicPartitionList,
    consumer::{CommitMode, Consumer},
};

use super::{
    chunk::Chunk,
    client::Context,
    cluster::{Cluster, failure},
    delivered::Delivered,
    fetcher,
    health::Health,
    inbox::Inbox,
    membership::{self, Client, Membership, PartitionStatus},
    topics::{self, Topic},
};
use crate::{
    connector::broker::TIMEOUT,
    error::{Error, ErrorKind, Result},
    runtime::{Rebalance, source::POLL_TIMEOUT},
};

/// This is also how long a rebalance waits for a member that is still saving or restoring.
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(3600);

/// It joins the group at its first fetch, and leaves when it is dropped.
pub(super) struct Member {
    /// `None` only while it is dropped.
    client: Option<Arc<Client>>,
    topic: String,
    subscribed: bool,
    max_poll_interval: Duration,
    fetcher: Option<JoinHandle<()>>,
}

impl Member {
    /// Connects, but does not join yet. Also describes the input.
    pub(super) fn connect(cluster: &Cluster, group: &str, health: Health) -> Result<(Self, Topic)> {
        let context = Context::new(Membership::new(cluster), cluster, health);
        let client: Client =
            config(cluster, group).create_with_context(context).map_err(failure)?;
        let topic = cluster.topic.clone();
        let input = topics::find(client.client(), &topic).map_err(|error| {
            if !matches!(error.kind(), ErrorKind::Io(_)) {
                return error;
            }
            // The reason, such as a refused login, is among events that only a poll hands over.
            (0..1000).for_each(|_| drop(client.poll(Duration::ZERO)));
            client.context().unreachable("it does not answer")
        });
        let member = Self {
            client: Some(Arc::new(client)),
            topic,
            subscribed: false,
            max_poll_interval: cluster
                .duration("max.poll.interval.ms")
                .unwrap_or(MAX_POLL_INTERVAL),
            fetcher: None,
        };
        let Some(input) = input? else {
            let topic = &member.topic;
            let cause = format!("the topic {topic} does not exist; create it, or `replay` into it");
            return Err(Error::input(cause));
        };
        Ok((member, input))
    }

    /// The messages that are at hand, each chunk with its partition. It joins the group if need be.
    pub(super) fn fetch(&mut self, owns_partitions: bool) -> Result<Vec<(u32, Chunk)>> {
        if self.subscribed && self.inbox().peek().in_doubt {
            self.client().unsubscribe();
            self.subscribed = false;
        } else if !self.subscribed && !owns_partitions {
            self.inbox().peek().in_doubt = false;
            self.client().subscribe(&[&self.topic]).map_err(failure)?;
            self.subscribed = true;
        }
        if self.fetcher.is_none() {
            let (client, interval) = (Arc::clone(self.client()), self.max_poll_interval);
            let thread = thread::Builder::new().name("fetcher".into());
            self.fetcher = Some(thread.spawn(move || fetcher::fetch(&client, interval))?);
        }
        self.inbox().take(POLL_TIMEOUT)
    }

    /// Gives up every partition and joins again, so that each is read from where it then stands.
    pub(super) fn rejoin(&self) {
        self.inbox().peek().in_doubt = true;
    }

    /// Whether its partitions are not about to change.
    pub(super) fn is_settled(&self) -> bool {
        let inbox = self.inbox().peek();
        inbox.rebalances.is_empty() && !inbox.in_doubt
    }

    /// The change that must be [answered](Self::answer) before more is fetched.
    pub(super) fn rebalance(&self) -> Option<Rebalance> {
        self.inbox().peek().rebalances.front().cloned()
    }

    /// Carries out the pending rebalance. An assigned partition is read from the offset that
    /// `start` gives for it, or else from its earliest message.
    pub(super) fn answer(&self, start: impl Fn(u32) -> Option<i64>) -> Result<()> {
        let (assigned, partitions) = match self.inbox().update(|it| it.rebalances.pop_front()) {
            Some(Rebalance::Assigned(partitions)) => (true, partitions),
            Some(Rebalance::Revoked(partitions) | Rebalance::Lost(partitions)) => {
                (false, partitions)
            }
            None => return Ok(()),
        };
        // What is left from an earlier time as their owner would skip messages.
        self.inbox().update(|it| it.chunks.retain(|(number, _)| !partitions.contains(number)));
        let offset = |partition| start(partition).map_or(Offset::Beginning, Offset::Offset);
        let list = self.list(partitions.into_iter().map(|it| (it, offset(it))))?;
        membership::answer(self.client(), assigned, &list)
    }

    pub(super) fn status(&self, partition: u32) -> Option<PartitionStatus> {
        self.client().context().role.status(partition)
    }

    /// For those of `partitions` whose leader answers, the offsets of the first message and of the
    /// next to come.
    pub(super) fn bounds(&self, partitions: &[u32]) -> BTreeMap<u32, (i64, i64)> {
        // To ask for a partition with no leader would only wait out the timeout.
        let metadata = self.client().fetch_metadata(Some(&self.topic), TIMEOUT);
        let known = metadata.iter().flat_map(|it| it.topics()).flat_map(|it| it.partitions());
        let led = known.filter(|it| it.leader() >= 0 && partitions.contains(&(it.id() as u32)));
        let bounds = |number| self.client().fetch_watermarks(&self.topic, number, TIMEOUT).ok();
        led.filter_map(|it| Some((it.id() as u32, bounds(it.id())?))).collect()
    }

    /// The offset of a partition's first message with a timestamp after `millis`, if there is one.
    pub(super) fn first_after(&self, partition: u32, millis: i64) -> Result<Option<i64>> {
        let time = self.list([(partition, Offset::Offset(millis.saturating_add(1).max(0)))])?;
        let found = self.client().offsets_for_times(time, TIMEOUT).map_err(failure)?;
        let offsets = found.elements().into_iter().map(|it| it.error().map(|()| it.offset()));
        match offsets.last().transpose().map_err(failure)? {
            Some(Offset::Offset(offset)) => Ok(Some(offset)),
            _ => Ok(None),
        }
    }

    /// Commits offsets to the group. It does no harm if this fails: tools then show too much lag,
    /// and a crash repeats more results.
    pub(super) fn commit(&self, marks: impl Iterator<Item = (u32, Delivered)>) {
        let mut list = TopicPartitionList::new();
        for (partition, mark) in marks {
            let mut entry = list.add_partition(&self.topic, partition as i32);
            entry.set_metadata(mark.note());
            _ = entry.set_offset(Offset::Offset(mark.offset));
        }
        if list.count() > 0 {
            _ = self.client().commit(&list, CommitMode::Async);
        }
    }

    /// What was last [committed](Self::commit) for these partitions, as far as the group says.
    pub(super) fn committed(&self, partitions: &[u32]) -> BTreeMap<u32, Delivered> {
        let list = self.list(partitions.iter().map(|&partition| (partition, Offset::Invalid)));
        let found = list.ok().and_then(|list| self.client().committed_offsets(list, TIMEOUT).ok());
        let entries = found.iter().flat_map(TopicPartitionList::elements);
        (entries.filter_map(|entry| {
            let mark = Delivered::parse(entry.offset().to_raw()?, entry.metadata())?;
            Some((entry.partition() as u32, mark))
        }))
        .collect()
    }

    fn client(&self) -> &Arc<Client> {
        self.client.as_ref().expect("it is taken only on drop")
    }

    fn inbox(&self) -> &Inbox {
        &self.client().context().role.inbox
    }

    fn list(&self, offsets: impl IntoIterator<Item = (u32, Offset)>) -> Result<TopicPartitionList> {
        let entry = |(partition, offset)| ((self.topic.clone(), partition as i32), offset);
        let map = offsets.into_iter().map(entry).collect();
        TopicPartitionList::from_topic_map(&map).map_err(failure)
    }
}

fn config(cluster: &Cluster, group: &str) -> ClientConfig {
    let max_poll_interval = MAX_POLL_INTERVAL.as_millis().to_string();
    let mut defaults = vec![
        ("max.poll.interval.ms", &max_poll_interval[..]),
        // The default of a second would leave a fast consumer idle most of the time.
        ("fetch.queue.backoff.ms", "10"),
    ];
    // With the protocol of KIP-848 the broker decides these, and librdkafka refuses them.
    if !cluster.setting("group.protocol").is_some_and(|it| it.eq_ignore_ascii_case("consumer")) {
        defaults.extend([
            ("partition.assignment.strategy", "cooperative-sticky"),
            ("session.timeout.ms", "10000"),
            ("heartbeat.interval.ms", "500"),
        ]);
    }
    let mut config = cluster.config(&defaults);
    config.set("group.id", group).set("enable.auto.commit", "false");
    // Left to itself, librdkafka would move to another offset without telling.
    config.set("auto.offset.reset", "error").set("enable.partition.eof", "true");
    // Only these debug lines tell of a topic that was made anew.
    let debug = cluster.setting("debug").map_or("metadata".into(), |it| format!("{it},metadata"));
    config.set("debug", debug);
    config
}

impl Drop for Member {
    fn drop(&mut self) {
        self.inbox().update(|it| it.closed = true);
        _ = self.fetcher.take().map(JoinHandle::join);
        // The group waits for an answer, even from an instance that has failed.
        while self.rebalance().is_some() {
            _ = self.answer(|_| None);
        }
        // Leaving waits for the broker, which may be away, so it gets a thread and a time limit.
        let (client, (leaving, left)) = (self.client.take(), mpsc::channel::<()>());
        _ = thread::Builder::new().name("leaving".into()).spawn(move || drop((client, leaving)));
        _ = left.recv_timeout(TIMEOUT);
    }
}
