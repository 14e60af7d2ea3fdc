//! Messages to a topic, at least once and in order.

use std::{
    fmt,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use rdkafka::{
    admin::{NewTopic, TopicReplication},
    error::{KafkaError, RDKafkaErrorCode as Code},
    producer::{BaseRecord, DeliveryResult, Producer as _, ProducerContext, ThreadedProducer},
};

use super::client::{Cluster, Watcher, failure, watching};
use crate::{
    connector::broker::Link,
    error::{Error, Result},
    metrics::lock,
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
    client: ThreadedProducer<Reports>,
    topic: String,
    stop: Arc<AtomicBool>,
}

/// librdkafka reports once on every message that it has accepted: delivered, or failed for good.
struct Reports {
    watcher: Watcher,
    awaited: AtomicUsize,
    failure: Mutex<Option<KafkaError>>,
}

watching!(Reports);

impl ProducerContext for Reports {
    type DeliveryOpaque = ();

    fn delivery(&self, report: &DeliveryResult<'_>, (): ()) {
        if let Err((error, _)) = report {
            lock(&self.failure).get_or_insert_with(|| error.clone());
        }
        self.awaited.fetch_sub(1, SeqCst);
    }
}

impl KafkaProducer {
    /// Connects, and makes the topic with this many `partitions` unless it is there.
    pub(in crate::connector) fn open(
        cluster: &Cluster,
        link: Link,
        partitions: i32,
    ) -> Result<Self> {
        let topic = NewTopic::new(&cluster.topic, partitions, TopicReplication::Fixed(-1));
        Self::to(cluster, link, &topic).map(|(producer, _)| producer)
    }

    /// Also says how many partitions the topic has.
    pub(super) fn to(cluster: &Cluster, link: Link, topic: &NewTopic<'_>) -> Result<(Self, i32)> {
        let reports =
            Reports { watcher: Watcher::new(link), awaited: 0.into(), failure: None.into() };
        let config = cluster.config(&[
            // This keeps the order through retries, whatever the user sets `acks` to.
            ("max.in.flight.requests.per.connection", "1"),
            ("message.timeout.ms", "0"),
            // As the Java client does, so that both put a key in the same partition.
            ("partitioner", "murmur2_random"),
        ]);
        let client: ThreadedProducer<_> = config.create_with_context(reports).map_err(failure)?;
        let partitions = cluster.ensure(client.client(), topic)?;
        Ok((Self { client, topic: topic.name.to_owned(), stop: Arc::default() }, partitions))
    }

    /// Once `stop` is set, fails rather than wait more than ten seconds for the broker.
    #[must_use]
    pub fn give_up_on(mut self, stop: Arc<AtomicBool>) -> Self {
        self.stop = stop;
        self
    }

    /// A handle on the connection, which stays current after the sink is given to a pipeline.
    pub fn link(&self) -> Link {
        self.client.context().watcher.link.clone()
    }

    /// Queues a message, by default for its key's partition. With no payload it deletes the key.
    pub(crate) fn send(
        &self,
        partition: Option<i32>,
        key: &[u8],
        payload: Option<&[u8]>,
    ) -> Result<()> {
        let reports = self.client.context();
        self.wait_until(|| {
            let record = BaseRecord { partition, payload, ..BaseRecord::to(&self.topic).key(key) };
            reports.awaited.fetch_add(1, SeqCst);
            let Err((error, _)) = self.client.send(record) else { return Ok(true) };
            reports.awaited.fetch_sub(1, SeqCst);
            if error.rdkafka_error_code() == Some(Code::QueueFull) { Ok(false) } else { Err(error) }
        })
    }

    /// Waits until the broker has acknowledged every message.
    pub(crate) fn settle(&self) -> Result<()> {
        self.wait_until(|| Ok(self.client.context().awaited.load(SeqCst) == 0))
    }

    fn wait_until(&self, mut done: impl FnMut() -> Result<bool, KafkaError>) -> Result<()> {
        let mut stopped = None;
        let lost =
            |error| Error::other(format!("cannot send to {}: {error}", self.topic)).at(self.link());
        loop {
            let done = done().map_err(lost)?;
            // A failure is noted before its message stops being awaited.
            lock(&self.client.context().failure).clone().map_or(Ok(()), Err).map_err(lost)?;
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
