use std::time::Duration;

use super::Series;
use crate::{
    error::Result,
    event::{Reading, Sensor, Timestamp},
};

/// What a tube runs: a reading in, any number of results out, with one state for each key.
///
/// `S` and `V` are the readings' sensor and value types. `K` is the key that the splitter
/// returns, by default the sensor.
///
/// **Invariant:** all that changes lives in [`State`](Self::State), and results depend only
/// on it and on the arguments. That is what makes a run the same on any number of threads,
/// and lets a state be saved or moved.
///
/// ```
/// use streamlearner::generate::Factory;
/// use streamlearner::{Emitter, Ending, Operator, Pipeline, Reading, Result, Sensor};
///
/// /// Gives each sensor's number of readings, at the end.
/// struct Count;
///
/// impl Operator for Count {
///     type State = u64;
///     type Output = u64;
///
///     fn init(&self, _: &Sensor) -> Result<u64> {
///         Ok(0)
///     }
///
///     fn process(&self, count: &mut u64, _: &Reading, _: &mut Emitter<'_, u64>) -> Result<()> {
///         *count += 1;
///         Ok(())
///     }
///
///     fn finish(&self, _: &Sensor, n: u64, _: Ending, out: &mut Emitter<'_, u64>) -> Result<()> {
///         out.emit(n);
///         Ok(())
///     }
/// }
///
/// let readings = Factory::builder().sensors(2).rows(500).build()?;
/// let mut counts = Vec::new();
/// Pipeline::builder().operator(Count).run(readings, &mut counts)?;
/// assert_eq!(counts, [500, 500]);
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this pipeline's tubes cannot run `{Self}`",
    note = "a pipeline needs `.model(…)`, `.train(…)` and `.predict(…)`, or `.learner(…)`, or `.operator(…)`"
)]
pub trait Operator<S = Sensor, V = f64, K = S> {
    /// What is kept for each key.
    type State;
    /// The results.
    type Output;

    /// Makes the state of a key on first sight.
    fn init(&self, key: &K) -> Result<Self::State>;

    /// Handles the key's next reading.
    fn process(
        &self,
        state: &mut Self::State,
        reading: &Reading<S, V>,
        out: &mut Emitter<'_, Self::Output>,
    ) -> Result<()>;

    /// Whether a round is quicker if each key's readings are run together. No part of the API.
    #[doc(hidden)]
    fn prefers_series(&self) -> bool {
        false
    }

    /// Does what [`process`](Self::process) would with each reading of `series`, or else nothing
    /// at all, and says which. No part of the API.
    #[doc(hidden)]
    fn process_series(&self, _: &mut Self::State, _: Series<'_, S, V, Self::Output>) -> bool {
        false
    }

    /// Event time has reached `now` on the key's clock, whether or not the key had readings.
    ///
    /// Called only in a pipeline with a [`tick`](crate::Pipeline::tick). `now` falls when a
    /// machine's clock is set back.
    fn advance(
        &self,
        key: &K,
        state: &mut Self::State,
        now: Timestamp,
        out: &mut Emitter<'_, Self::Output>,
    ) -> Result<()> {
        let _ = (key, state, now, out);
        Ok(())
    }

    /// Which calls of [`advance`](Self::advance) the key has a use for; by default, all. It is
    /// asked once for each key. Where most keys wait for long, this spares nearly all the work.
    fn ticks(&self, key: &K) -> Ticks {
        let _ = key;
        Ticks::Always
    }

    /// The gap that may follow in event time says nothing about the key: a live source has been
    /// cut off from its broker, or the key's clock leaps over that outage, or it returns to the
    /// present after back-filled readings.
    fn interrupt(&self, key: &K, state: &mut Self::State) -> Result<()> {
        let _ = (key, state);
        Ok(())
    }

    /// The key's state has come from a checkpoint: the place to take on settings that may have
    /// changed, or to refuse a state that does not fit them.
    fn resume(&self, key: &K, state: &mut Self::State) -> Result<()> {
        let _ = (key, state);
        Ok(())
    }

    /// The key's state is about to be dropped: the last chance to emit what it holds.
    fn finish(
        &self,
        key: &K,
        state: Self::State,
        why: Ending,
        out: &mut Emitter<'_, Self::Output>,
    ) -> Result<()> {
        let _ = (key, state, why, out);
        Ok(())
    }
}

/// The ticks that a key has a use for, counted from its latest reading.
///
/// A key that waits for one tick may get others too. In particular it is told the time when its
/// clock was set back, after an [interruption](Operator::interrupt), and before its next reading
/// or its end if it has been spared ticks since the one that it waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ticks {
    /// Every tick.
    Always,
    /// No tick.
    Never,
    /// The first tick after the key has had no reading for longer than this.
    AfterSilence(Duration),
    /// The first tick from the next multiple of this length, where a tumbling window ends.
    AtWindowEnd(Duration),
}

/// Why a key's state is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// There are no more readings.
    InputEnded,
    /// The key was idle for too long.
    Evicted,
    /// The user asked for a fresh start, as after a repair.
    Reset,
}

/// Takes an [`Operator`]'s results, in order.
#[derive(Debug)]
pub struct Emitter<'a, T> {
    results: &'a mut Vec<T>,
}

impl<'a, T> Emitter<'a, T> {
    /// Appends to `results`; with this an operator can be run with no pipeline.
    pub fn new(results: &'a mut Vec<T>) -> Self {
        Self { results }
    }

    /// Passes on one result.
    #[inline]
    pub fn emit(&mut self, result: T) {
        self.results.push(result);
    }
}
