//! What it takes to join a consumer group.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, VecDeque},
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64},
    },
    time::{Duration, Instant},
};

use jiff::SignedDuration;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    affinity::PartitionAffinity, cluster::Cluster, consumer::Consumer, decoding::Decoding,
    gaps::Gaps, health::Health, member::Member, store::StateTopic,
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
    format::{Context, TopicNames},
    learner::Operator,
    metrics::Summary,
    runtime::{Merger, Pipeline, Sink, Splitter},
    state::{Checkpoints, Signature},
};

/// Well within the retention of nearly any topic.
const MAX_REPLAY: Duration = Duration::from_secs(3600);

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
    max_replay: Duration,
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
        let max_replay = match address.take::<SignedDuration>("max-replay", "a time such as 10m")? {
            Some(span) => span.try_into().map_err(|_| {
                Error::parameter("max-replay", "at least 0s", format_args!("{span:#}"))
            })?,
            None => MAX_REPLAY,
        };
        let cluster = Cluster::new(address)?;
        Ok(Self {
            state_topic: state_topic.unwrap_or_else(|| format!("{}.{name}.state", cluster.topic)),
            name,
            stop_at_end,
            max_replay,
            decoding: Decoding {
                link,
                topic: cluster.topic.clone(),
                rejects,
                context,
                header,
                lateness: Lateness::default(),
                max_held: MAX_HELD,
                affinity: PartitionAffinity::default(),
                names: TopicNames::default(),
            },
            cluster,
            signature,
            every: None,
            stop: Arc::default(),
            tuning: String::new(),
            late: Arc::default(),
        })
    }

    /// The wall-clock time from one checkpoint to the next. Default: 10 s.
    ///
    /// Each makes the results safe. A large snapshot of a partition's models is written only once
    /// as many bytes of messages have been read, since a new owner can read those again.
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
        let health = Health::new(decoding.link.clone());
        let (member, input) =
            Member::connect(&cluster, &self.name, health.clone()).map_err(named)?;
        let names = (&self.state_topic[..], &self.name[..]);
        let mut store =
            StateTopic::open(&cluster, names, input, health, stop.clone()).map_err(named)?;
        match store.agree_on(&signature).and_then(|()| store.announce(&self.tuning)) {
            // It has been asked to stop, which the run does before it joins the group.
            Err(error) if error.is_interrupted() => {}
            outcome => outcome.map_err(named)?,
        }
        let (place, snapshot_sizes) = (store.place(), Arc::clone(&store.sizes));
        let mut checkpoints = Checkpoints::new(Box::new(store), place, signature).stop_on(stop);
        if let Some(every) = self.every {
            checkpoints = checkpoints.every(every);
        }
        let consumer = Consumer {
            member,
            gaps: Gaps {
                accepted: cluster.setting("auto.offset.reset").is_some_and(|it| it != "error"),
                link: decoding.link.clone(),
            },
            decoding,
            stop_at_end: self.stop_at_end,
            max_replay: self.max_replay,
            snapshot_sizes,
            chosen: OnceCell::new(),
            late: self.late,
            owned: BTreeMap::new(),
            ready: VecDeque::new(),
            fetched_at: Instant::now(),
        };
        Ok((consumer, checkpoints, input.partitions))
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
