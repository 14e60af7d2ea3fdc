//! What an operator does to a cluster's topics, and sees of them.

use rdkafka::{
    Offset, TopicPartitionList,
    admin::{AdminClient, AdminOptions, NewTopic, TopicReplication},
    client::DefaultClientContext,
    consumer::{BaseConsumer, Consumer},
};

use super::cluster::{Cluster, PATIENCE, until};

pub(crate) enum Layout<'a> {
    /// This many, each with the brokers' default of replicas.
    Partitions(i32),
    /// For each partition, the brokers that hold it, its leader first.
    On(&'a [&'a [i32]]),
}

/// Of one partition.
#[derive(Debug)]
pub(crate) struct Placement {
    pub(crate) leader: i32,
    pub(crate) replicas: usize,
    pub(crate) in_sync: usize,
}

impl Cluster {
    /// Makes an empty topic with these `KEY=VALUE` settings.
    pub(crate) fn create(&self, topic: &str, layout: Layout<'_>, settings: &str) {
        let name = self.name(topic);
        let mut new = match layout {
            Layout::Partitions(count) => NewTopic::new(&name, count, TopicReplication::Fixed(-1)),
            Layout::On(on) => NewTopic::new(&name, on.len() as i32, TopicReplication::Variable(on)),
        };
        new.config.extend(settings.split(' ').filter_map(|setting| setting.split_once('=')));
        block_on(self.admin().create_topics([&new], &options())).unwrap().remove(0).unwrap();
        until("the new topic", || !self.placement(topic).is_empty());
    }

    /// Deletes a topic, and makes an empty one with one partition under its name.
    pub(crate) fn make_anew(&self, topic: &str) {
        let name = self.name(topic);
        block_on(self.admin().delete_topics(&[&name], &options())).unwrap().remove(0).unwrap();
        self.create(topic, Layout::Partitions(1), "");
    }

    /// Deletes the messages of partition 0 before `offset`, as retention would.
    pub(crate) fn expire(&self, topic: &str, offset: i64) {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.name(topic), 0, Offset::Offset(offset)).unwrap();
        let left = block_on(self.admin().delete_records(&list, &options())).unwrap();
        assert_eq!(left.elements()[0].offset(), Offset::Offset(offset));
    }

    pub(crate) fn placement(&self, topic: &str) -> Vec<Placement> {
        let client: BaseConsumer =
            self.config().set("allow.auto.create.topics", "false").create().unwrap();
        let metadata = client.fetch_metadata(Some(&self.name(topic)), PATIENCE).unwrap();
        let partitions = metadata.topics()[0].partitions().iter();
        (partitions.map(|it| Placement {
            leader: it.leader(),
            replicas: it.replicas().len(),
            in_sync: it.isr().len(),
        }))
        .collect()
    }

    /// The sum of the offsets that a `group` has committed for a `topic`.
    pub(crate) fn committed(&self, group: &str, topic: &str) -> i64 {
        let client: BaseConsumer =
            self.config().set("group.id", self.name(group)).create().unwrap();
        let mut list = TopicPartitionList::new();
        list.add_partition_range(&self.name(topic), 0, self.placement(topic).len() as i32 - 1);
        let committed = client.committed_offsets(list, PATIENCE).unwrap();
        committed.elements().iter().map(|it| it.offset().to_raw().unwrap().max(0)).sum()
    }

    fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.config().create().unwrap()
    }
}

fn options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(PATIENCE)).operation_timeout(Some(PATIENCE))
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}
