//! Looks topics up, and creates those that are missing.

use std::{
    pin::pin,
    task::{self, Poll, Waker},
    thread,
    time::{Duration, Instant},
};

use rdkafka::{
    admin::{AdminClient, AdminOptions, NewTopic, TopicReplication},
    client::{Client, DefaultClientContext},
    error::RDKafkaErrorCode as Code,
};

use super::{
    client::{Context, Role},
    cluster::{Cluster, failure},
};
use crate::{
    connector::broker::TIMEOUT,
    error::{Error, Result},
};

/// What a new topic gets if the cluster has that many brokers. The brokers' own default is 1.
const USUAL_REPLICAS: i32 = 3;

/// A topic's size.
#[derive(Clone, Copy)]
pub(super) struct Topic {
    pub(super) partitions: i32,
    /// Of the partition that has the fewest.
    pub(super) replicas: i32,
}

/// A topic to create if it is missing.
pub(super) struct Wanted<'a> {
    pub(super) name: &'a str,
    pub(super) partitions: i32,
    pub(super) replicas: Replicas,
    pub(super) settings: &'a [(&'a str, &'a str)],
}

#[derive(Clone, Copy)]
pub(super) enum Replicas {
    Exactly(i32),
    /// This many, or the usual number if that is more.
    AtLeast(i32),
}

/// The topic `name`, if it exists.
pub(super) fn find(client: &Client<Context<impl Role>>, name: &str) -> Result<Option<Topic>> {
    describe(client, name).map(|(topic, _)| topic)
}

/// Also counts the cluster's brokers.
fn describe(client: &Client<Context<impl Role>>, name: &str) -> Result<(Option<Topic>, i32)> {
    let metadata = client.fetch_metadata(Some(name), TIMEOUT);
    let metadata = metadata.map_err(|error| client.context().unreachable(error))?;
    let found = metadata.topics().first();
    let partitions = match found.and_then(|topic| topic.error()).map(Code::from) {
        None => found.map_or(&[][..], |topic| topic.partitions()),
        Some(Code::UnknownTopicOrPartition | Code::UnknownTopic | Code::LeaderNotAvailable) => &[],
        Some(code) => return Err(Error::other(format!("cannot use the topic {name}: {code}"))),
    };
    let replicas = partitions.iter().map(|partition| partition.replicas().len() as i32).min();
    let topic = replicas.map(|replicas| Topic { partitions: partitions.len() as i32, replicas });
    Ok((topic, metadata.brokers().len() as i32))
}

/// Creates the `wanted` topic unless it is there.
pub(super) fn ensure(
    cluster: &Cluster,
    client: &Client<Context<impl Role>>,
    wanted: &Wanted<'_>,
) -> Result<Topic> {
    let &Wanted { name, partitions, replicas, settings } = wanted;
    let replicas = match (describe(client, name)?, replicas) {
        ((Some(topic), _), _) => return Ok(topic),
        (_, Replicas::Exactly(replicas)) => replicas,
        ((_, brokers), Replicas::AtLeast(replicas)) => replicas.max(brokers.min(USUAL_REPLICAS)),
    };
    let mut new = NewTopic::new(name, partitions, TopicReplication::Fixed(replicas));
    new.config.extend(settings);

    let refused = |cause| Error::other(format!("cannot create the topic {name}: {cause}"));
    let admin: AdminClient<DefaultClientContext> = cluster.config(&[]).create().map_err(failure)?;
    let options = AdminOptions::new().request_timeout(Some(TIMEOUT));
    let outcomes = wait_for(admin.create_topics([&new], &options));
    for outcome in outcomes.map_err(|error| refused(error.to_string()))? {
        match outcome {
            // Another instance may have created the topic meanwhile.
            Ok(_) | Err((_, Code::TopicAlreadyExists)) => {}
            Err((_, code)) => return Err(refused(code.to_string())),
        }
    }
    // It takes a moment for every broker to learn of a new topic.
    let deadline = Instant::now() + TIMEOUT;
    while Instant::now() < deadline {
        if let Some(topic) = find(client, name)? {
            return Ok(topic);
        }
        thread::sleep(Duration::from_millis(100));
    }
    Err(refused("it does not appear".into()))
}

/// The admin client answers on a thread of its own, so this needs no executor.
fn wait_for<T>(future: impl Future<Output = T>) -> T {
    let (mut future, mut context) = (pin!(future), task::Context::from_waker(Waker::noop()));
    loop {
        if let Poll::Ready(outcome) = future.as_mut().poll(&mut context) {
            return outcome;
        }
        thread::sleep(Duration::from_millis(5));
    }
}
