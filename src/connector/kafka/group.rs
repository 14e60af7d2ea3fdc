//! What it takes to join a consumer group.

use std::{
    collections::{BTreeMap, VecDeque},
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64},
    },
    time::{Duration, Instant},
};

use serde::{Serialize, de::DeserializeOwned};

use super::{
    affinity::PartitionAffinity, client::Cluster, consumer::Consumer, member::Member,
    partition::Decoding, store::StateTopic,
};
use crate::{
    connector::{
        Lateness, Progress,
        broker::{Address, Link},
        order::MAX_HELD,
        reject_log::RejectLog,
    },
    error::{Error, Result},
    event::Sensor,
    format::Context,
    learner::Operator,
    metrics::Summary,
    runtime::{Merger, Pipeline, Sink, Splitter},
    state::{Checkpoints, Signature},
};

/// A Kafka consumer group, for [`Pipeline::run_in_group`](crate::Pipeline::run_in_group).
///
/// Made by [`Broker::join`](crate::connector::Broker::join). Start the same program on more
/// machines, and they share the topic's partitions, each with its models.
///
/// ```no_run
/// use streamlearner::{Order, Pipeline, connector::Broker};
///
/// let group = Broker::new("kafka://127.0.0.1:9092/readings?group=plant")?.join("highest value")?;
/// let records = Broker::new("kafka://127.0.0.1:9092/records")?.produce()?;
///
/// Pipeline::builder()
///     .model(|_sensor| f64::MIN)
///     .train(|most, reading| *most = reading.value().max(*most))
///     .predict(|&most, it| (it.value() > most).then(|| (it.sensor().to_string(), it.value().to_string())))
///     .order(Order::PredictThenTrain)
///     .run_in_group(group, records)?;
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[must_use]
pub struct KafkaGroup {
    cluster: Cluster,
    name: String,
    state_topic: String,
    stop_at_end: bool,
    decoding: Decoding,
    signature: Signature,
    every: Option<Duration>,
    stop: Arc<AtomicBool>,
    /// Settings that instances should share, but that may change.
    pub(crate) tuning: String,
    pub(crate) late: Arc<AtomicU64>,
}

impl KafkaGroup {
    pub(in crate::connector) fn new(
        address: &mut Address,
        (link, rejects): (Link, RejectLog),
        (context, header): (Context, Option<String>),
        signature: Signature,
    ) -> Result<Self> {
        let name = address.text("group")?.filter(|name| !name.is_empty());
        let name =
            name.ok_or_else(|| Error::parameter("group", "given, as in ?group=plant", "none"))?;
        let state_topic = address.text("state-topic")?;
        let stop_at_end = address.switch("stop-at-end")?.unwrap_or(false);
        let cluster = Cluster::new(address)?;
        Ok(Self {
            state_topic: state_topic.unwrap_or_else(|| format!("{}.{name}.state", cluster.topic)),
            cluster,
            name,
            stop_at_end,
            decoding: Decoding {
                link,
                rejects,
                context,
                header,
                lateness: Lateness::default(),
                max_held: MAX_HELD,
                affinity: PartitionAffinity::default(),
            },
            signature,
            every: None,
            stop: Arc::default(),
            tuning: String::new(),
            late: Arc::default(),
        })
    }

    /// The wall-clock time from one snapshot of the partitions to the next. Default: 10 s.
    pub fn checkpoint_every(self, every: Duration) -> Self {
        Self { every: Some(every), ..self }
    }

    /// Once `stop` is set, the run saves its partitions, leaves the group and returns.
    pub fn stop_on(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    /// How long each partition waits for late readings, as [`InOrder`](crate::connector::InOrder) does.
    pub fn max_lateness(mut self, lateness: Duration) -> Self {
        self.decoding.lateness = lateness.into();
        self
    }

    pub(crate) fn max_held(mut self, readings: usize) -> Self {
        self.decoding.max_held = readings;
        self
    }

    /// Whether to warn of a machine in two partitions, and not only of a sensor.
    pub(crate) fn by_machine(mut self, by_machine: bool) -> Self {
        self.decoding.affinity.by_machine = by_machine;
        self
    }

    /// A handle on its counts, which stays current while it runs.
    pub fn progress(&self) -> Progress {
        self.decoding.rejects.progress.clone()
    }

    /// A handle on the connection, which stays current as well.
    pub fn link(&self) -> Link {
        self.decoding.link.clone()
    }

    /// Connects, and gives the group as a source, its checkpoints, and the number of partitions.
    pub(crate) fn open<K>(self) -> Result<(Consumer, Checkpoints<K>, i32)> {
        let Self { cluster, decoding, signature, stop, .. } = self;
        let named = |error: Error| error.at(&decoding.link);
        let (member, partitions) =
            Member::connect(&cluster, &self.name, decoding.link.clone()).map_err(named)?;
        let mut store =
            StateTopic::open(&cluster, &decoding.link, self.state_topic, partitions, stop.clone())
                .map_err(named)?;
        match store.agree_on(&signature).and_then(|()| store.announce(&self.tuning)) {
            // It has been asked to stop, which the run does before it joins the group.
            Err(error) if error.is_interrupted() => {}
            outcome => outcome.map_err(named)?,
        }
        let place = store.place();
        let mut checkpoints = Checkpoints::new(Box::new(store), place, signature).stop_on(stop);
        if let Some(every) = self.every {
            checkpoints = checkpoints.every(every);
        }
        let consumer = Consumer {
            member,
            decoding,
            stop_at_end: self.stop_at_end,
            skips_expired: cluster.setting("auto.offset.reset").is_some_and(|it| it != "error"),
            late: self.late,
            owned: BTreeMap::new(),
            ready: VecDeque::new(),
            fetched_at: Instant::now(),
        };
        Ok((consumer, checkpoints, partitions))
    }
}

impl<P: Splitter<Sensor, f64, Key: Serialize + DeserializeOwned>, O, M>
    Pipeline<Sensor, f64, P, O, M>
{
    /// Runs as one instance of a Kafka consumer `group`, until it is told to stop.
    ///
    /// Models move between instances with their partition, so all readings of a key must be in
    /// one partition. A splitter's or merger's state stays with the instance, and is not saved.
    /// Results are delivered at least once.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run); or if the broker cannot be reached at the start, the topic is missing,
    /// messages have expired unread, or the group has another model.
    pub fn run_in_group(
        self,
        group: KafkaGroup,
        sink: impl Sink<M::Output> + Send,
    ) -> Result<Summary>
    where
        O: Operator<Sensor, f64, P::Key, State: Send + Serialize + DeserializeOwned, Output: Send>
            + Sync,
        M: Merger<O::Output> + Send,
    {
        let (mut consumer, mut checkpoints, _) = group.open()?;
        self.run_partitioned(&mut consumer, sink, &mut checkpoints)
    }
}

impl fmt::Debug for KafkaGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KafkaGroup").field("link", &self.decoding.link).finish_non_exhaustive()
    }
}
