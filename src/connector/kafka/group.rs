//! What it takes to join a consumer group.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64},
    },
    time::Duration,
};

use super::client::Cluster;
use crate::{
    connector::{
        Lateness, Progress,
        broker::{Address, Link},
        order::MAX_HELD,
        reject_log::RejectLog,
    },
    error::{Error, Result},
    format::Context,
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
    pub(super) cluster: Cluster,
    pub(super) name: String,
    pub(super) state_topic: String,
    pub(super) stop_at_end: bool,
    pub(super) link: Link,
    pub(super) reject_log: RejectLog,
    pub(super) context: Context,
    pub(super) header: Option<String>,
    pub(super) model: String,
    pub(super) every: Duration,
    pub(super) stop: Arc<AtomicBool>,
    pub(crate) lateness: Lateness,
    pub(crate) max_held: usize,
    /// Settings that instances should share, but that may change.
    pub(crate) tuning: String,
    pub(crate) late: Arc<AtomicU64>,
    pub(crate) on_saved: fn(),
}

impl KafkaGroup {
    pub(in crate::connector) fn new(
        address: &mut Address,
        (link, reject_log): (Link, RejectLog),
        (context, header): (Context, Option<String>),
        model: &str,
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
            link,
            reject_log,
            context,
            header,
            model: model.to_owned(),
            every: Duration::from_secs(10),
            stop: Arc::default(),
            lateness: Lateness::default(),
            max_held: MAX_HELD,
            tuning: String::new(),
            late: Arc::default(),
            on_saved: || {},
        })
    }

    /// The wall-clock time from one snapshot of the partitions to the next. Default: 10 s.
    pub fn checkpoint_every(self, every: Duration) -> Self {
        Self { every, ..self }
    }

    /// Once `stop` is set, the run saves its partitions, leaves the group and returns.
    pub fn stop_on(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    /// How long each partition waits for late readings, as [`InOrder`](crate::connector::InOrder) does.
    pub fn max_lateness(self, lateness: Duration) -> Self {
        Self { lateness: lateness.into(), ..self }
    }

    /// A handle on its counts, which stays current while it runs.
    pub fn progress(&self) -> Progress {
        self.reject_log.progress.clone()
    }

    /// A handle on the connection, which stays current as well.
    pub fn link(&self) -> Link {
        self.link.clone()
    }
}

impl fmt::Debug for KafkaGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KafkaGroup").field("link", &self.link).finish_non_exhaustive()
    }
}
