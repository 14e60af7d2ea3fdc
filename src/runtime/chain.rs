//! Pipelines in series: each one's results are the next one's readings.

use std::{
    fmt::{self, Debug},
    panic,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use super::{Flow, Merger, Pipeline, Sink, Source, dealer::spawn, link::link, splitter::Splitter};
use crate::{
    error::{Error, Result, guard},
    event::Reading,
    learner::Operator,
    metrics::{Instruments, Monitor, Summary},
};

/// Pipelines that run at the same time, each on threads of its own, with a bounded queue
/// between one and the next. [`Pipeline::then`] makes one.
///
/// It takes `Reading<S, V>`s and gives `T`s, the same for any numbers of threads. A later stage's
/// event time passes only with its own readings, and a chain has no checkpoints.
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
}

type Runner<'a, S, V, T> = Box<
    dyn FnOnce(&mut dyn Source<S, V>, &mut (dyn Sink<T> + Send), Place<'_>) -> Result<()>
        + Send
        + 'a,
>;

/// Where a stage stands in a running chain.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// From 1.
    number: usize,
    /// The highest number of a stage that has failed, or 0.
    failed: &'a AtomicUsize,
}

impl Place<'_> {
    /// A later stage's failure stops this one at once. After an earlier one's, it works off
    /// its queue, but must not take that for the end of the input.
    fn must_stop(self, flow: Flow) -> bool {
        let failed = self.failed.load(Ordering::Relaxed);
        failed > self.number || (failed > 0 && flow == Flow::End)
    }

    fn fail(self, error: Error) -> Error {
        self.failed.fetch_max(self.number, Ordering::Relaxed);
        match self.number {
            1 => error,
            number => Error::new(error.kind(), error).at(format_args!("stage {number}")),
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
            run: Box::new(|source, sink, place| {
                let outcome = pipeline.run_until(source, sink, |flow| place.must_stop(flow));
                outcome.map(drop).map_err(|error| place.fail(error))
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
}

impl<'a, S: 'a, V: 'a, S2: Send + 'a, V2: Send + 'a> Chain<'a, S, V, Reading<S2, V2>> {
    /// Adds the `next` pipeline, or chain, at the end.
    pub fn then<T: 'a>(self, next: impl Into<Chain<'a, S2, V2, T>>) -> Chain<'a, S, V, T> {
        let Chain { run: run_next, stages: later } = next.into();
        let (length, mut stages) = (self.stages.len(), self.stages);
        let (mut sender, mut receiver) = link(Arc::clone(&stages[length - 1]));
        stages.extend(later);
        let run: Runner<'a, S, V, T> = Box::new(move |source, sink, place| {
            thread::scope(|scope| {
                let there = Place { number: place.number + length, ..place };
                let name = format!("stage {}", there.number);
                let next = spawn(scope, name, move || run_next(&mut receiver, sink, there))
                    .map_err(|error| there.fail(error))?;
                let outcome = (self.run)(source, &mut sender, place);
                drop(sender);
                // What a later stage failed on came earlier in the stream.
                next.join().unwrap_or_else(|panic| panic::resume_unwind(panic)).and(outcome)
            })
        });
        Chain { run, stages }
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
    pub fn run(
        self,
        mut source: impl Source<S, V>,
        mut sink: impl Sink<T> + Send,
    ) -> Result<Summary> {
        let (monitor, failed) = (Monitor::new(), &AtomicUsize::new(0));
        (self.monitor(&monitor).run)(&mut source, &mut sink, Place { number: 1, failed })?;
        guard("source", || source.commit())?;
        Ok(monitor.summary())
    }
}

impl<S, V, T> Debug for Chain<'_, S, V, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chain").field("stages", &self.stages.len()).finish_non_exhaustive()
    }
}
