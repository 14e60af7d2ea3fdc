//! Messages to a topic, at least once and in order.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use rdkafka::{
    error::{KafkaError, RDKafkaErrorCode as Code},
    producer::{BaseRecord, Producer as _, ThreadedProducer},
};

use super::{
    client::Context,
    cluster::{Cluster, failure},
    deliveries::{Cargo, Deliveries},
    health::Health,
    topics::{self, Replicas, Topic, Wanted},
};
use crate::{
    connector::broker::Link,
    error::{Error, Result},
    runtime::Sink,
};

/// How long it still waits for the broker once it has been told to stop.
const LAST_WAIT: Duration = Duration::from_secs(10);

/// A [`Sink`] of `(key, payload)` pairs, which sends each as a Kafka message.
///
/// Made by [`Broker::produce`](crate::connector::Broker::produce). Messages with one key keep
/// their order. While the broker is away they queue up, and then it blocks.
/// [`save`](Sink::save) waits until the broker has acknowledged them all.
pub struct KafkaProducer {
    client: ThreadedProducer<Context<Deliveries>>,
    topic: String,
    stop: Arc<AtomicBool>,
}

impl KafkaProducer {
    /// Connects, and makes the topic with this many `partitions` and `replicas` unless it is there.
    pub(in crate::connector) fn open(
        cluster: &Cluster,
        link: Link,
        partitions: i32,
        replicas: Option<i32>,
    ) -> Result<Self> {
        let replicas = replicas.map_or(Replicas::AtLeast(1), Replicas::Exactly);
        let wanted = Wanted { name: &cluster.topic, partitions, replicas, settings: &[] };
        Self::to(cluster, Health::new(link), &wanted, Cargo::Rows).map(|(producer, _)| producer)
    }

    /// Also describes the topic.
    pub(super) fn to(
        cluster: &Cluster,
        health: Health,
        wanted: &Wanted<'_>,
        cargo: Cargo,
    ) -> Result<(Self, Topic)> {
        let mut defaults = vec![
            // This keeps the order through retries, whatever the user sets `acks` to.
            ("max.in.flight.requests.per.connection", "1"),
            ("message.timeout.ms", "0"),
            // As the Java client does, so that both put a key in the same partition.
            ("partitioner", "murmur2_random"),
        ];
        if cargo == Cargo::Snapshots {
            // With the default of a gigabyte, it would hold a second copy of them.
            defaults.push(("queue.buffering.max.kbytes", "16384"));
        }
        let context = Context::new(Deliveries::new(cargo), cluster, health);
        let client: ThreadedProducer<_> =
            cluster.config(&defaults).create_with_context(context).map_err(failure)?;
        let topic = topics::ensure(cluster, client.client(), wanted)?;
        Ok((Self { client, topic: wanted.name.to_owned(), stop: Arc::default() }, topic))
    }

    /// Once `stop` is set, fails rather than wait more than ten seconds for the broker.
    #[must_use]
    pub fn give_up_on(mut self, stop: Arc<AtomicBool>) -> Self {
        self.stop = stop;
        self
    }

    /// A handle on the connection, which stays current after the sink is given to a pipeline.
    pub fn link(&self) -> Link {
        self.client.context().health.link.clone()
    }

    /// Queues a message, by default for its key's partition. With no payload it deletes the key.
    pub(crate) fn send(
        &self,
        partition: Option<i32>,
        key: &[u8],
        payload: Option<&[u8]>,
    ) -> Result<()> {
        let deliveries = &self.client.context().role;
        self.wait_until(|| {
            let second = deliveries.begin();
            let record = BaseRecord::with_opaque_to(&self.topic, second).key(key);
            let Err((error, _)) = self.client.send(BaseRecord { partition, payload, ..record })
            else {
                return Ok(true);
            };
            deliveries.end(second);
            if error.rdkafka_error_code() == Some(Code::QueueFull) { Ok(false) } else { Err(error) }
        })
    }

    /// Waits until the broker has acknowledged every message.
    pub(crate) fn settle(&self) -> Result<()> {
        self.wait_until(|| Ok(self.client.context().role.are_done()))
    }

    fn wait_until(&self, mut done: impl FnMut() -> Result<bool, KafkaError>) -> Result<()> {
        let mut stopped = None;
        let lost =
            |error| Error::other(format!("cannot send to {}: {error}", self.topic)).at(self.link());
        loop {
            let done = done().map_err(lost)?;
            // A failure is noted before its message stops being awaited.
            self.client.context().role.failure().map_or(Ok(()), Err).map_err(lost)?;
            if done {
                return Ok(());
            }
            if self.stop.load(SeqCst)
                && stopped.get_or_insert_with(Instant::now).elapsed() > LAST_WAIT
            {
                return Err(self.link().error("stopped while the broker is away".into()));
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}

impl<K: AsRef<[u8]>, P: AsRef<[u8]>> Sink<(K, P)> for KafkaProducer {
    fn write(&mut self, (key, payload): (K, P)) -> Result<()> {
        self.send(None, key.as_ref(), Some(payload.as_ref()))
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.settle().map(|()| Vec::new())
    }
}

impl fmt::Debug for KafkaProducer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KafkaProducer").field("link", &self.link()).finish_non_exhaustive()
    }
}
