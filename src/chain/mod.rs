//! Pipelines in series: each one's results are the next one's readings.

mod link;

use std::{
    fmt::{self, Debug},
    panic,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use serde::{Serialize, de::DeserializeOwned};

use self::link::link;
use crate::{
    error::{Error, Result},
    event::Reading,
    learner::Operator,
    metrics::{Instruments, Monitor, Summary},
    runtime::{Flow, Merger, Pipeline, Sink, Source, Splitter, inspect, spawn_scoped},
    state::{Checkpoints, Keeping, Saved},
};

/// Pipelines that run at the same time, each on threads of its own, with a bounded queue
/// between one and the next. [`Pipeline::then`] makes one.
///
/// It takes `Reading<S, V>`s and gives `T`s, the same for any numbers of threads. A later stage's
/// event time passes only with its own readings.
///
/// A single pipeline converts into a chain too, which gives it a type that can be written down.
///
/// ```
/// use streamlearner::{Pipeline, Reading, Sensor, Timestamp, source};
///
/// let to_celsius = Pipeline::builder()
///     .round_robin(|reading| Some(reading.with_value((reading.value() - 32.0) / 1.8)))
///     .threads(3);
/// let highest = Pipeline::builder()
///     .model(|_sensor| f64::NEG_INFINITY)
///     .train(|highest, reading| *highest = highest.max(reading.value()))
///     .predict(|highest, _| Some(highest.round()))
///     .threads(2);
///
/// let oven = Sensor::new("oven-1", "air");
/// let readings = [50.0, 212.0, 68.0].map(|f| Reading::new(oven.clone(), Timestamp::default(), f));
/// let mut results = Vec::new();
/// to_celsius.then(highest).run(source::iter(readings), &mut results)?;
/// assert_eq!(results, [10.0, 100.0, 100.0]);
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[must_use = "a chain does nothing until it is run"]
pub struct Chain<'a, S, V, T> {
    run: Runner<'a, S, V, T>,
    stages: Vec<Arc<Instruments>>,
    /// The index of the first stage whose state cannot be saved.
    unsavable: Option<usize>,
}

type AnySink<'a, T> = &'a mut (dyn Sink<T> + Send);

type Runner<'a, S, V, T> =
    Box<dyn FnOnce(&mut dyn Source<S, V>, AnySink<'_, T>, Stage<'_>) -> Result<()> + Send + 'a>;

/// A stage of a running chain.
struct Stage<'a> {
    /// From 1.
    number: usize,
    /// The highest number of a stage that has failed, or 0.
    failed: &'a AtomicUsize,
    checkpoints: Option<Keeping>,
}

impl Stage<'_> {
    /// Has `run` read `source`, until that ends or a later stage fails.
    fn run<S, V>(
        self,
        source: &mut dyn Source<S, V>,
        run: impl FnOnce(&mut dyn Source<S, V>, Option<Keeping>) -> Result<Summary>,
    ) -> Result<()> {
        let Self { number, failed, checkpoints } = self;
        let mut source = inspect(source, |_, flow| {
            if failed.load(Relaxed) > number {
                *flow = Flow::Stop;
            }
        });
        let Err(error) = run(&mut source, checkpoints) else { return Ok(()) };
        match failed.fetch_max(number, Relaxed) {
            // It never started, since an earlier stage failed first.
            1.. if error.is_interrupted() => Ok(()),
            _ if number == 1 => Err(error),
            _ => Err(Error::new(error.kind(), error).at(format_args!("stage {number}"))),
        }
    }
}

/// A chain of one stage, to which a loop can add any number.
impl<'a, S, V, P, O, M> From<Pipeline<S, V, P, O, M>> for Chain<'a, S, V, M::Output>
where
    S: Debug + Send + Sync + 'a,
    V: Send + Sync + 'a,
    P: Splitter<S, V> + Send + 'a,
    O: Operator<S, V, P::Key, State: Send, Output: Send> + Send + Sync + 'a,
    M: Merger<O::Output> + Send + 'a,
{
    fn from(pipeline: Pipeline<S, V, P, O, M>) -> Self {
        Self {
            stages: vec![Arc::clone(&pipeline.instruments)],
            unsavable: Some(0),
            run: Box::new(|source, sink, stage| {
                stage.run(source, |source, _| pipeline.run(source, sink))
            }),
        }
    }
}

impl<S, V, P, O, M> Pipeline<S, V, P, O, M> {
    /// Makes this pipeline's results the readings of the `next` one, or of another [`Chain`].
    pub fn then<'a, S2: Send + 'a, V2: Send + 'a, T: 'a>(
        self,
        next: impl Into<Chain<'a, S2, V2, T>>,
    ) -> Chain<'a, S, V, T>
    where
        Self: Into<Chain<'a, S, V, Reading<S2, V2>>>,
        S: 'a,
        V: 'a,
    {
        self.into().then(next)
    }

    /// Makes it a stage whose state can be saved, for [`Chain::run_with_state`].
    pub fn savable<'a>(self) -> Chain<'a, S, V, M::Output>
    where
        S: Debug + Send + Sync + 'a,
        V: Send + Sync + 'a,
        P: Splitter<S, V, Key: Serialize + DeserializeOwned> + Saved + Send + 'a,
        O: Operator<S, V, P::Key, State: Send + Serialize + DeserializeOwned, Output: Send>,
        O: Send + Sync + 'a,
        M: Merger<O::Output> + Saved + Send + 'a,
    {
        Chain {
            stages: vec![Arc::clone(&self.instruments)],
            unsavable: None,
            run: Box::new(|source, sink, stage| {
                stage.run(source, |source, keeping| match keeping {
                    Some(it) => self.run_with_state(source, sink, Checkpoints::from_keeping(it)),
                    None => self.run(source, sink),
                })
            }),
        }
    }
}

impl<'a, S: 'a, V: 'a, S2: Send + 'a, V2: Send + 'a> Chain<'a, S, V, Reading<S2, V2>> {
    /// Adds the `next` pipeline, or chain, at the end.
    pub fn then<T: 'a>(self, next: impl Into<Chain<'a, S2, V2, T>>) -> Chain<'a, S, V, T> {
        let Chain { run: run_next, stages: later, unsavable } = next.into();
        let (length, mut stages) = (self.stages.len(), self.stages);
        let (mut sender, mut receiver, store) = link(Arc::clone(&stages[length - 1]));
        stages.extend(later);
        let run: Runner<'a, S, V, T> = Box::new(move |source, sink, stage| {
            thread::scope(|scope| {
                let checkpoints = stage.checkpoints.is_some().then(|| store.into_keeping());
                let next =
                    Stage { number: stage.number + length, failed: stage.failed, checkpoints };
                let name = format!("stage {}", next.number);
                let next = spawn_scoped(scope, name, move || run_next(&mut receiver, sink, next))?;
                let outcome = (self.run)(source, &mut sender, stage);
                drop(sender);
                // What a later stage failed on came earlier in the stream.
                next.join().unwrap_or_else(|panic| panic::resume_unwind(panic)).and(outcome)
            })
        });
        Chain { run, stages, unsavable: self.unsavable.or(unsavable.map(|index| length + index)) }
    }
}

impl<S, V, T> Chain<'_, S, V, T> {
    /// Lets `monitor` show the run of all the stages so far.
    pub fn monitor(self, monitor: &Monitor) -> Self {
        monitor.watch(self.stages.clone());
        self
    }

    /// Runs until the source ends, with the first stage's splitter on the calling thread.
    ///
    /// The summary has every stage's parts. Its latency is that of the readings that reach the
    /// last stage, each counted from when the oldest reading of its first round was due.
    ///
    /// # Errors
    ///
    /// As [`Pipeline::run`]: a failure or panic in any stage ends them all, and the sink has
    /// then had every result from before it.
    pub fn run(self, source: impl Source<S, V>, sink: impl Sink<T> + Send) -> Result<Summary> {
        self.run_with(source, sink, None)
    }

    /// Like [`run`](Self::run), but goes on from the last checkpoint, and saves new ones, as
    /// [`Pipeline::run_with_state`] does. A checkpoint holds every stage as the same readings left it.
    ///
    /// ```
    /// use streamlearner::{Pipeline, Reading, Sensor, Timestamp, source, state::Checkpoints};
    ///
    /// let total = || Pipeline::builder()
    ///     .model(|_sensor| 0.0)
    ///     .train(|total, reading| *total += reading.value())
    ///     .predict(|&total, reading| Some(reading.with_value(total)))
    ///     .savable();
    /// # let folder = tempfile::tempdir()?;
    /// let mut results = Vec::new();
    /// for _ in 0..3 {
    ///     let one = source::iter([Reading::new(Sensor::new("a", "b"), Timestamp::default(), 1.0)]);
    ///     let checkpoints = Checkpoints::open(&folder, "total of totals")?;
    ///     total().then(total()).run_with_state(one, &mut results, checkpoints)?;
    /// }
    /// assert_eq!(results[2].value(), 1.0 + 2.0 + 3.0);
    /// # Ok::<(), streamlearner::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As `run`; if the saved state does not fit; if a stage was not made
    /// [savable](Pipeline::savable); if the source has partitions; or if `checkpoints` asks for a
    /// reset.
    pub fn run_with_state(
        self,
        mut source: impl Source<S, V>,
        sink: impl Sink<T> + Send,
        checkpoints: Checkpoints<()>,
    ) -> Result<Summary> {
        if let Some(index) = self.unsavable {
            let cause = "its state cannot be saved; end its pipeline with `.savable()`";
            return Err(Error::usage(cause).at(format_args!("stage {}", index + 1)));
        }
        if source.partitions().is_some() {
            return Err(Error::usage(
                "a chain's later stages cannot move with a source's partitions",
            ));
        }
        let keeping = checkpoints.into_keeping();
        let keeping = keeping.ok_or_else(|| Error::usage("a chain's models cannot be reset"))?;
        let stages = self.stages.len();
        self.run_with(source, sink, Some(keeping.of_chain(stages)))
    }

    fn run_with(
        self,
        mut source: impl Source<S, V>,
        mut sink: impl Sink<T> + Send,
        checkpoints: Option<Keeping>,
    ) -> Result<Summary> {
        let (monitor, failed) = (Monitor::new(), &AtomicUsize::new(0));
        let first = Stage { number: 1, failed, checkpoints };
        (self.monitor(&monitor).run)(&mut source, &mut sink, first)?;
        Ok(monitor.summary())
    }
}

impl<S, V, T> Debug for Chain<'_, S, V, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chain").field("stages", &self.stages.len()).finish_non_exhaustive()
    }
}
