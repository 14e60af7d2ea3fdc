//! Time order. Readings pass the [`sorter`], and then the [`timekeeper`], which judges each row
//! by its machine's [`clock`], with some [`lookahead`], and hands it to [`reorder`].

mod clock;
mod lateness;
mod lookahead;
mod machines;
mod reorder;
mod report;
mod sorter;
#[cfg(test)]
mod tests;
mod timekeeper;

use std::{
    collections::VecDeque,
    fmt, mem,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

pub use lateness::Lateness;
pub use report::OrderReport;

use self::{lookahead::Sight, sorter::Sorter, timekeeper::Timekeeper};
use crate::{
    codec,
    error::{Error, Result},
    event::Reading,
    runtime::{Batch, Flow, Source},
};

/// The most readings of a file that are read ahead, to see which way its time runs or whether a
/// timestamp is wild.
const LOOKAHEAD: usize = 1 << 17;

/// The default of [`InOrder::max_held`]. With their buffers' slack, they fit well into 1 GB.
pub(crate) const MAX_HELD: usize = 4_000_000;

/// Puts the readings of another source in time order, as far as it is allowed to wait, and keeps
/// wrong timestamps from doing harm. It drops no reading.
///
/// Each machine has a clock of its own. A reading that is later than allowed goes on in arrival
/// order. A wild timestamp, such as 2099 amid 2024, moves no clock: the reading's
/// [`clock`](Reading::clock) is where its machine's stood. A file of [`Files`](super::Files) that
/// was saved newest first is sorted. The [`report`](Self::report) counts all this.
///
/// ```
/// use std::time::Duration;
/// use streamlearner::{Batch, Flow, Reading, Sensor, Source, Timestamp, connector::InOrder, source};
///
/// let reading = |second| Reading::new(Sensor::new("pump", "flow"), Timestamp::from_secs(second), 0.0);
/// let readings = source::iter([1, 2, 5, 3, 4].map(reading));
/// let mut source = InOrder::new(readings).max_lateness(Duration::from_secs(2));
///
/// let mut batch = Batch::new(100);
/// assert_eq!(source.fill(&mut batch)?, Flow::End);
/// assert_eq!(batch.readings(), [1, 2, 3, 4, 5].map(reading));
/// assert_eq!(source.report().late(), 0);
/// # Ok::<(), streamlearner::Error>(())
/// ```
pub struct InOrder<T> {
    source: T,
    run: Run,
    state: State,
    /// How long the source has been quiet.
    quiet: Duration,
    /// What the source said last, to pass on once `ready` is empty.
    outcome: Option<Result<Flow>>,
    late: Arc<AtomicU64>,
    /// When the readings in `ready` were due, if the source said so.
    due: Option<Instant>,
}

/// All that a checkpoint keeps.
#[derive(Debug, Default, Serialize, Deserialize)]
struct State {
    sorter: Sorter,
    timekeeper: Timekeeper,
    /// Readings that did not fit into the batch.
    ready: VecDeque<Reading>,
    /// Whether the input at hand may be read ahead.
    reads_ahead: bool,
}

/// The settings and findings of this run.
struct Run {
    lateness: Lateness,
    max_held: usize,
    warn: Box<dyn FnMut(&str) + Send>,
    report: OrderReport,
}

impl<T: Source> InOrder<T> {
    /// Watches over `source`, and allows no lateness.
    pub fn new(source: T) -> Self {
        let (lateness, report, state, quiet) = Default::default();
        let run = Run { lateness, max_held: MAX_HELD, warn: Box::new(|_| {}), report };
        Self { source, run, state, quiet, outcome: None, due: None, late: Arc::default() }
    }

    /// How long to wait for late readings: a [`Duration`] of event time, or [`Lateness::All`].
    #[must_use]
    pub fn max_lateness(mut self, lateness: impl Into<Lateness>) -> Self {
        self.run.lateness = lateness.into();
        self
    }

    /// The most readings that may be held for sorting; more are an error. Four million by default.
    #[must_use]
    pub fn max_held(mut self, readings: usize) -> Self {
        self.run.max_held = readings;
        self
    }

    /// Calls `warn` with a line for the user when a clock jumps, or a pipe comes newest first.
    #[must_use]
    pub fn on_warning(mut self, warn: impl FnMut(&str) + Send + 'static) -> Self {
        self.run.warn = Box::new(warn);
        self
    }

    /// What it has found so far. Give a pipeline `&mut` of it, to ask afterwards.
    pub fn report(&self) -> OrderReport {
        let mut report = self.run.report;
        self.state.timekeeper.count_doubts(&mut report);
        report
    }

    /// The count of late readings, for another thread to watch.
    pub(crate) fn late_count(&self) -> Arc<AtomicU64> {
        self.late.clone()
    }

    /// Stops waiting for late readings: those held go into the next batches, as when a live feed
    /// has gone quiet. [`Lateness::All`] still waits for the end.
    fn release(&mut self) {
        let mut released = Vec::new();
        self.state.timekeeper.release(&mut released, &mut self.run.report);
        self.state.ready.extend(released);
    }

    /// Fills `batch` from the source, and leaves in it what may go on, however much that is.
    fn read(&mut self, batch: &mut Batch) -> Result<Flow> {
        let flow = self.source.fill(batch);
        let ended = !matches!(flow, Ok(Flow::More | Flow::Commit));
        self.quiet =
            if batch.readings.is_empty() { self.quiet + batch.quiet } else { Duration::ZERO };

        let mut outcome = self.state.pass(batch, &mut self.run);
        if ended && outcome.is_ok() {
            outcome = self.state.finish_input(&mut batch.readings, &mut self.run);
        }
        if outcome.is_ok() && (ended || self.quiet > self.run.lateness()) {
            self.state.timekeeper.release(&mut batch.readings, &mut self.run.report);
        }
        self.late.store(self.run.report.late(), Relaxed);
        outcome.and(flow)
    }
}

impl State {
    fn pass(&mut self, batch: &mut Batch, run: &mut Run) -> Result<()> {
        if batch.readings.is_empty() {
            return Ok(());
        }
        let reads_ahead = batch.origin.stored || run.sorts_all();
        let mut before = Vec::new();
        let mut outcome = Ok(());
        if mem::replace(&mut self.reads_ahead, reads_ahead) && !reads_ahead {
            outcome = self.finish_input(&mut before, run);
        }
        self.sorter.pass(&mut batch.readings, batch.origin, run);
        let sight = if reads_ahead { Sight::Growing } else { Sight::None };
        outcome = outcome.and(self.timekeeper.pass(&mut batch.readings, sight, run));
        batch.readings.splice(..0, before);
        outcome.and_then(|()| run.check_held(self.sorter.sorting(run)))
    }

    /// Adds to `out` what was held only because more of the input was to come.
    fn finish_input(&mut self, out: &mut Vec<Reading>, run: &mut Run) -> Result<()> {
        let mut rest = Vec::new();
        self.sorter.finish(&mut rest, run);
        let outcome = self.timekeeper.pass(&mut rest, Sight::Whole, run);
        append(out, &mut rest);
        outcome
    }
}

impl<T: Source> Source for InOrder<T> {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        let room = batch.room();
        if self.state.ready.is_empty() {
            let outcome = self.read(batch);
            // A source may overfill a batch a little, but a sorted file goes on in pieces.
            if batch.readings.len() <= room.saturating_mul(2) {
                return outcome;
            }
            self.state.ready = mem::take(&mut batch.readings).into();
            (self.outcome, self.due) = (Some(outcome), batch.first_due());
        }
        self.due.into_iter().for_each(|due| batch.set_due(due));
        let ready = &mut self.state.ready;
        batch.extend(ready.drain(..room.min(ready.len())));
        if !ready.is_empty() {
            return Ok(Flow::More);
        }
        ready.shrink_to_fit();
        self.due = None;
        self.outcome.take().unwrap_or(Ok(Flow::More))
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        codec::encode(&(&self.state, self.source.save()?))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let (state, source): (State, Vec<u8>) = codec::decode(saved)?;
        self.state = state;
        // The run that saved it may have allowed a lateness.
        if self.run.lateness().is_zero() {
            self.release();
        }
        self.source.restore(&source)
    }

    fn commit(&mut self) -> Result<()> {
        self.source.commit()
    }
}

impl<T: fmt::Debug> fmt::Debug for InOrder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { source, run: Run { lateness, .. }, .. } = self;
        f.debug_struct("InOrder")
            .field("source", source)
            .field("lateness", lateness)
            .finish_non_exhaustive()
    }
}

impl Run {
    fn sorts_all(&self) -> bool {
        self.lateness == Lateness::All
    }

    /// How long the timekeeper waits. After a whole sort it need not.
    fn lateness(&self) -> Duration {
        match self.lateness {
            Lateness::Within(span) => span,
            Lateness::All => Duration::ZERO,
        }
    }

    fn check_held(&self, held: usize) -> Result<()> {
        if held <= self.max_held {
            return Ok(());
        }
        Err(Error::input(format!(
            "putting the input in time order would hold more than {} readings in memory; \
             --max-held raises the limit, or sort the input oldest first beforehand",
            self.max_held
        )))
    }
}

/// Whether two readings are of one machine at one time, as those of a row are.
#[inline]
fn same_moment(a: &Reading, b: &Reading) -> bool {
    a.time() == b.time() && a.sensor().same_machine(b.sensor())
}

/// Like [`Vec::append`], but it frees `from`, and spares the copy where it can.
fn append(to: &mut Vec<Reading>, from: &mut Vec<Reading>) {
    let from = mem::take(from);
    if to.is_empty() && !from.is_empty() { *to = from } else { to.extend(from) }
}
