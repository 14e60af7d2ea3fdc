//! A pipeline's parts and settings.

use std::{
    fmt::{self, Debug},
    hash::{Hash, Hasher},
    marker::PhantomData,
    sync::Arc,
    time::Duration,
};

use xxhash_rust::xxh3::Xxh3Default;

use super::{
    Merger,
    clocks::ClockId,
    merger::{Itself, PassOn},
    splitter::{BySensor, Splitter, Stateful},
};
use crate::{
    error::{Error, Result},
    event::{Reading, Sensor},
    learner::{Operator, Stages},
    metrics::{Forecast, Instruments, Monitor},
};

pub(crate) const MAX_THREADS: usize = 1024;
const MAX_BATCH: usize = 1 << 24;

pub(super) type ClockOf<S> = Box<dyn Fn(&S) -> ClockId + Send>;

/// A splitter, an operator that runs in every tube, and a merger.
///
/// Start with [`builder`](Self::builder), give the stages in the order in which a reading
/// meets them, and [`run`](Self::run) it.
///
/// ```
/// use streamlearner::{Order, Pipeline, Reading, Sensor, Timestamp, source};
///
/// let pump = Sensor::new("press-1", "pressure");
/// let readings = (0..).zip([5.0, 5.2, 4.9, 9.7, 5.1]).map(|(second, value)| {
///     Reading::new(pump.clone(), Timestamp::from_secs(second), value)
/// });
///
/// let mut records = Vec::new();
/// Pipeline::builder()
///     .model(|_sensor| f64::NEG_INFINITY)
///     .train(|highest, reading| *highest = highest.max(reading.value()))
///     .predict(|&highest, reading| (reading.value() > highest).then(|| reading.value()))
///     .order(Order::PredictThenTrain)
///     .threads(4)
///     .run(source::iter(readings), &mut records)?;
/// assert_eq!(records, [5.0, 5.2, 9.7]);
/// # Ok::<(), streamlearner::Error>(())
/// ```
///
/// A pipeline that lacks a stage does not compile:
///
/// ```compile_fail,E0599
/// # use streamlearner::{Pipeline, source};
/// Pipeline::builder()
///     .model(|_sensor| 0.0)
///     .train(|sum, reading| *sum += reading.value())
///     .run(source::iter([]), &mut Vec::new());
/// ```
///
/// Its type parameters are the readings' sensor and value, then its three parts. They are
/// always inferred.
#[must_use = "a pipeline does nothing until it is run"]
pub struct Pipeline<S = Sensor, V = f64, P = BySensor, O = Stages, M = PassOn> {
    pub(super) splitter: P,
    pub(super) operator: O,
    pub(super) merger: M,
    pub(super) clock_of: ClockOf<S>,
    pub(super) settings: Settings,
    pub(super) forecast: Forecast,
    pub(super) instruments: Arc<Instruments>,
    value: PhantomData<fn(V)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub(super) threads: usize,
    pub(super) budget: Option<Duration>,
    batch_size: Option<usize>,
    pub(super) tick: Option<Duration>,
    pub(super) evict_after: Option<Duration>,
    pub(super) max_sensors: usize,
}

impl Settings {
    pub(super) fn check(&self) -> Result<()> {
        for (name, found, most) in
            [("threads", self.threads, MAX_THREADS), ("batch-size", self.batch_size(), MAX_BATCH)]
        {
            if !(1..=most).contains(&found) {
                return Err(Error::parameter(name, format_args!("from 1 to {most}"), found));
            }
        }
        for (name, span) in [
            ("tick", self.tick),
            ("evict-after", self.evict_after),
            ("latency-budget", self.budget),
        ] {
            if span == Some(Duration::ZERO) {
                return Err(Error::parameter(name, "longer than zero", "0s"));
            }
        }
        Ok(())
    }

    /// Alone, a batch should stay in the cache. Shared, it should be worth waking a thread for.
    pub(super) fn batch_size(&self) -> usize {
        self.batch_size.unwrap_or(if self.threads == 1 { 1024 } else { 4096 })
    }
}

/// Many more than threads, so that dear and cheap sensors even out.
pub(crate) fn shards(threads: usize) -> usize {
    (8 * threads).next_power_of_two()
}

impl Pipeline {
    /// Starts a pipeline over the usual [`Reading`]s, with one clock a machine.
    pub fn builder() -> Self {
        Self::builder_for::<Sensor, f64>().clock_by(|sensor| sensor.machine().to_owned())
    }

    /// Starts a pipeline over readings with your own sensor and value types.
    pub fn builder_for<S, V>() -> Pipeline<S, V> {
        Pipeline {
            splitter: BySensor,
            operator: Stages::new(),
            merger: PassOn,
            clock_of: Box::new(|_| 0),
            settings: Settings {
                threads: 1,
                budget: None,
                batch_size: None,
                tick: None,
                evict_after: None,
                max_sensors: usize::MAX,
            },
            forecast: Forecast::default(),
            instruments: Arc::default(),
            value: PhantomData,
        }
    }
}

impl<S, V, P, O, M> Pipeline<S, V, P, O, M> {
    /// Replaces some parts, and with them the type.
    pub(super) fn map<P2, O2, M2>(
        self,
        change: impl FnOnce(P, O, M) -> (P2, O2, M2),
    ) -> Pipeline<S, V, P2, O2, M2> {
        let Self { splitter, operator, merger, clock_of, settings, forecast, instruments, value } =
            self;
        let (splitter, operator, merger) = change(splitter, operator, merger);
        Pipeline { splitter, operator, merger, clock_of, settings, forecast, instruments, value }
    }

    /// Keeps one model for each `key`, in place of one for each sensor.
    ///
    /// `key` sees every reading in stream order, and may change `state`.
    pub fn split_by<T, K, F>(self, state: T, key: F) -> Pipeline<S, V, Stateful<T, F>, O, M>
    where
        F: Fn(&mut T, &Reading<S, V>) -> K,
    {
        self.map(|_, operator, merger| (Stateful { state, function: key }, operator, merger))
    }

    /// Runs `operator` in the tubes, in place of a model, trainer and predictor.
    pub fn operator<O2>(self, operator: O2) -> Pipeline<S, V, P, O2, M> {
        self.map(|splitter, _, merger| (splitter, operator, merger))
    }

    /// Filters or changes the results. `merge` sees them in stream order, and may change `state`.
    pub fn merge<T, U, F>(self, state: T, merge: F) -> Pipeline<S, V, P, O, Stateful<T, F>>
    where
        P: Splitter<S, V>,
        O: Operator<S, V, P::Key>,
        F: Fn(&mut T, O::Output) -> Option<U>,
    {
        self.map(|splitter, operator, _| (splitter, operator, Stateful { state, function: merge }))
    }

    /// Like [`merge`](Self::merge), for an aggregator that emits freely, also at the end.
    pub fn merger<T>(self, state: T) -> Pipeline<S, V, P, O, Stateful<T, Itself>>
    where
        P: Splitter<S, V>,
        O: Operator<S, V, P::Key>,
        T: Merger<O::Output>,
    {
        self.map(|splitter, operator, _| (splitter, operator, Stateful { state, function: Itself }))
    }

    /// The number of tubes. With 1, the default, everything runs on the calling thread.
    pub fn threads(mut self, threads: usize) -> Self {
        self.settings.threads = threads;
        self
    }

    /// Keeps only as many tubes as hold a reading's latency to `budget`, from one up to the
    /// number of [`threads`](Self::threads). Results are the same as with any fixed number.
    ///
    /// The run starts with all of them, until it has seen the load. It adds tubes as soon as the forecast load or the queue
    /// calls for more, and retires them once they have been spare for a second or longer.
    pub fn latency_budget(mut self, budget: Duration) -> Self {
        self.settings.budget = Some(budget);
        self
    }

    /// How a [`latency_budget`](Self::latency_budget) predicts the arrival rate, from its
    /// value in every tenth of a second. By default, exponential smoothing.
    pub fn forecast(mut self, forecast: Forecast) -> Self {
        self.forecast = forecast;
        self
    }

    /// How many readings make a round, if the source has that many at hand.
    ///
    /// The default suits models that take microseconds. With slower ones, a smaller batch
    /// brings the first results sooner.
    pub fn batch_size(mut self, readings: usize) -> Self {
        self.settings.batch_size = Some(readings);
        self
    }

    /// Lets `monitor` show this pipeline's run, in place of any that it showed before.
    pub fn monitor(self, monitor: &Monitor) -> Self {
        monitor.watch(vec![Arc::clone(&self.instruments)]);
        self
    }

    /// Calls [`Operator::advance`] on a clock's keys whenever it passes a multiple of `period`.
    pub fn tick(mut self, period: Duration) -> Self {
        self.settings.tick = Some(period);
        self
    }

    /// Drops the model of a key that has had no reading for longer than `idle`, in event time.
    pub fn evict_after(mut self, idle: Duration) -> Self {
        self.settings.evict_after = Some(idle);
        self
    }

    /// Fails the run rather than hold more than this many models at once.
    pub fn max_sensors(mut self, limit: usize) -> Self {
        self.settings.max_sensors = limit;
        self
    }

    /// Says which sensors share a clock, for ticks and eviction: those with equal results.
    ///
    /// A key follows the clock of its first reading's sensor.
    pub fn clock_by<C: Hash>(mut self, clock: impl Fn(&S) -> C + Send + 'static) -> Self {
        self.clock_of = Box::new(move |sensor| {
            let mut hasher = Xxh3Default::new();
            clock(sensor).hash(&mut hasher);
            hasher.finish()
        });
        self
    }
}

impl<S, V, P, O, M> Debug for Pipeline<S, V, P, O, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline").field("settings", &self.settings).finish_non_exhaustive()
    }
}
