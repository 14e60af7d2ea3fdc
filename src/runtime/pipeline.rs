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
    calls::{Call, Calls},
    clocks::ClockId,
    merger::{Itself, PassOn},
    settings::Settings,
    splitter::{BySensor, Splitter, Stateful},
};
use crate::{
    event::{Reading, Sensor},
    learner::{Operator, Stages},
    metrics::{Forecast, Instruments, Monitor},
};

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
/// Each stage is given once. If a call would replace an earlier one, the run is refused with an
/// error that names both. A pipeline that lacks a stage does not compile:
///
/// ```compile_fail,E0277
/// # use streamlearner::{Pipeline, source};
/// Pipeline::builder()
///     .model(|_sensor| 0.0)
///     .train(|sum, reading| *sum += reading.value())
///     .run(source::iter([]), &mut Vec::new());
/// ```
///
/// Its type parameters are the readings' sensor and value, then its splitter, operator and merger.
/// A function can return a `Pipeline<Sensor, f64, BySensor, impl Operator>`, and any pipeline
/// converts into a [`Chain`](crate::Chain), whose type names only what goes in and comes out.
#[must_use = "a pipeline does nothing until it is run"]
pub struct Pipeline<S = Sensor, V = f64, P = BySensor, O = Stages, M = PassOn> {
    pub(super) splitter: P,
    pub(super) operator: O,
    pub(super) merger: M,
    pub(super) clock_of: ClockOf<S>,
    pub(super) settings: Settings,
    pub(super) calls: Calls,
    pub(super) forecast: Forecast,
    pub(crate) instruments: Arc<Instruments>,
    value: PhantomData<fn(V)>,
}

impl Pipeline {
    /// Starts a pipeline over the usual [`Reading`]s, with one clock a machine.
    pub fn builder() -> Self {
        Self { clock_of: Box::new(|sensor| clock_id(sensor.machine())), ..Self::builder_for() }
    }

    /// Starts a pipeline over readings with your own sensor and value types.
    pub fn builder_for<S, V>() -> Pipeline<S, V> {
        Pipeline {
            splitter: BySensor,
            operator: Stages::new(),
            merger: PassOn,
            clock_of: Box::new(|_| 0),
            settings: Settings::DEFAULT,
            calls: Calls::default(),
            forecast: Forecast::default(),
            instruments: Arc::default(),
            value: PhantomData,
        }
    }
}

impl<S, V, P, O, M> Pipeline<S, V, P, O, M> {
    /// Makes a builder's `call`, which replaces some parts, and with them the type.
    pub(super) fn map<P2, O2, M2>(
        mut self,
        call: Call,
        change: impl FnOnce(P, O, M) -> (P2, O2, M2),
    ) -> Pipeline<S, V, P2, O2, M2> {
        self.calls.push(call);
        self.map_parts(change)
    }

    /// Parts the operator, which a run's threads share, from the rest.
    pub(super) fn take_operator(self) -> (Pipeline<S, V, P, (), M>, O) {
        let mut taken = None;
        let rest = self.map_parts(|splitter, operator, merger| {
            taken = Some(operator);
            (splitter, (), merger)
        });
        (rest, taken.expect("the closure has been called"))
    }

    fn map_parts<P2, O2, M2>(
        self,
        change: impl FnOnce(P, O, M) -> (P2, O2, M2),
    ) -> Pipeline<S, V, P2, O2, M2> {
        let (splitter, operator, merger) = change(self.splitter, self.operator, self.merger);
        let Self { clock_of, settings, calls, forecast, instruments, value, .. } = self;
        Pipeline {
            splitter,
            operator,
            merger,
            clock_of,
            settings,
            calls,
            forecast,
            instruments,
            value,
        }
    }

    /// Keeps one model for each `key`, in place of one for each sensor.
    ///
    /// `key` sees every reading in stream order, and may change `state`.
    pub fn split_by<T, K, F>(self, state: T, key: F) -> Pipeline<S, V, Stateful<T, F>, O, M>
    where
        F: Fn(&mut T, &Reading<S, V>) -> K,
    {
        self.map(Call::SplitBy, |_, operator, merger| {
            (Stateful { state, function: key }, operator, merger)
        })
    }

    /// What [`by_machine`](Self::by_machine) does with its `splitter`.
    pub(crate) fn split_by_machine<P2>(self, splitter: P2) -> Pipeline<S, V, P2, O, M> {
        self.map(Call::ByMachine, |_, operator, merger| (splitter, operator, merger))
    }

    /// Runs `operator` in the tubes, in place of a model, trainer and predictor.
    pub fn operator<O2>(self, operator: O2) -> Pipeline<S, V, P, O2, M> {
        self.map(Call::Operator, |splitter, _, merger| (splitter, operator, merger))
    }

    /// Filters or changes the results. `merge` sees them in stream order, and may change `state`.
    pub fn merge<T, U, F>(self, state: T, merge: F) -> Pipeline<S, V, P, O, Stateful<T, F>>
    where
        P: Splitter<S, V>,
        O: Operator<S, V, P::Key>,
        F: Fn(&mut T, O::Output) -> Option<U>,
    {
        self.map(Call::Merge, |splitter, operator, _| {
            (splitter, operator, Stateful { state, function: merge })
        })
    }

    /// Like [`merge`](Self::merge), for an aggregator that emits freely, also at the end.
    pub fn merger<T>(self, state: T) -> Pipeline<S, V, P, O, Stateful<T, Itself>>
    where
        P: Splitter<S, V>,
        O: Operator<S, V, P::Key>,
        T: Merger<O::Output>,
    {
        self.map(Call::Merger, |splitter, operator, _| {
            (splitter, operator, Stateful { state, function: Itself })
        })
    }

    /// The number of tubes. With 1, the default, everything runs on the calling thread.
    ///
    /// A pipeline that a [sweep](crate::capacity::Throughput) hands out keeps the sweep's number.
    pub fn threads(mut self, threads: usize) -> Self {
        if !self.settings.is_pinned {
            self.settings.threads = threads;
        }
        self
    }

    pub(crate) fn pin_threads(mut self, threads: usize) -> Self {
        (self.settings.threads, self.settings.is_pinned) = (threads, true);
        self
    }

    /// Keeps only as many tubes as hold a reading's latency to `budget`, from one up to the
    /// number of [`threads`](Self::threads). Results are the same as with any fixed number.
    ///
    /// The run starts with all of them, until it has seen the load. It adds tubes as soon as the
    /// forecast load or the queue calls for more, and retires them once they have been spare for a
    /// second or longer.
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
    /// With [`Operator::ticks`], a key is spared those that it has no use for.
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
        self.clock_of = Box::new(move |sensor| clock_id(clock(sensor)));
        self
    }
}

/// Checkpoints hold these, so the hash has no seed.
fn clock_id(clock: impl Hash) -> ClockId {
    let mut hasher = Xxh3Default::new();
    clock.hash(&mut hasher);
    hasher.finish()
}

impl<S, V, P, O, M> Debug for Pipeline<S, V, P, O, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline").field("settings", &self.settings).finish_non_exhaustive()
    }
}
