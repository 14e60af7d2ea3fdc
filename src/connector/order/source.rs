//! The source that puts another in time order.

use std::{
    fmt, mem,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use super::{
    context::{Lateness, MAX_HELD, OrderContext},
    report::OrderReport,
    stages::Stages,
    stored,
};
use crate::{
    error::Result,
    runtime::{
        Batch, Flow, Source,
        source::{Journal, refuse_partitions},
    },
};

/// Puts the readings of another source in time order, as far as it is allowed to wait, and keeps
/// wrong timestamps from doing harm. It drops no reading.
///
/// Each machine has a clock of its own. A reading that is later than allowed goes on in arrival
/// order. A wild timestamp, such as 2099 amid 2024, moves no clock: the reading's
/// [`clock`](crate::Reading::clock) is where its machine's stood. A file that was saved
/// newest first is sorted. The [`report`](Self::report) counts all this.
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
    cx: OrderContext,
    stages: Stages,
    /// How long the source has given no reading.
    idle_for: Duration,
    /// What the source said last, to pass on once `ready` is empty.
    outcome: Option<Result<Flow>>,
    late: Arc<AtomicU64>,
    /// When the readings in `ready` were due, if the source said so.
    due: Option<Instant>,
}

impl<T: Source> InOrder<T> {
    /// Watches over `source`, and allows no lateness.
    pub fn new(source: T) -> Self {
        let (lateness, report) = (Lateness::default(), OrderReport::default());
        let cx = OrderContext { lateness, max_held: MAX_HELD, warn: Box::new(|_| {}), report };
        let (stages, idle_for) = (Stages::default(), Duration::ZERO);
        Self { source, cx, stages, idle_for, outcome: None, due: None, late: Arc::default() }
    }

    /// How long to wait for late readings: a [`Duration`] of event time, or [`Lateness::All`].
    #[must_use]
    pub fn max_lateness(mut self, lateness: impl Into<Lateness>) -> Self {
        self.cx.lateness = lateness.into();
        self
    }

    /// The most readings that may be held for sorting; more are an error. Four million by default.
    #[must_use]
    pub fn max_held(mut self, readings: usize) -> Self {
        self.cx.max_held = readings;
        self
    }

    /// Calls `warn` with a line for the user when a clock jumps, or a pipe comes newest first.
    #[must_use]
    pub fn on_warning(mut self, warn: impl FnMut(&str) + Send + 'static) -> Self {
        self.cx.warn = Box::new(warn);
        self
    }

    /// What it has found so far. Give a pipeline `&mut` of it, to ask afterwards.
    pub fn report(&self) -> OrderReport {
        let mut report = self.cx.report;
        self.stages.tracker.count_pending(&mut report);
        report
    }

    #[cfg(feature = "kafka")]
    pub(in crate::connector) fn source_mut(&mut self) -> &mut T {
        &mut self.source
    }

    /// The count of late readings, for another thread to watch.
    pub(crate) fn late_count(&self) -> Arc<AtomicU64> {
        self.late.clone()
    }

    /// Fills `batch` from the source, and leaves in it what may go on, however much that is.
    fn read(&mut self, batch: &mut Batch) -> Result<Flow> {
        refuse_partitions(&mut self.source, "`InOrder`")?;
        let flow = self.source.fill(batch);
        let ended = !matches!(flow, Ok(Flow::More | Flow::Commit));
        self.idle_for =
            if batch.readings.is_empty() { self.idle_for + batch.idle_for } else { Duration::ZERO };

        let mut outcome = self.stages.pass(batch, &mut self.cx);
        if ended && outcome.is_ok() {
            outcome = self.stages.finish_input(&mut batch.readings, &mut self.cx);
        }
        if outcome.is_ok() && (ended || self.idle_for > self.cx.lateness()) {
            self.stages.tracker.release(&mut batch.readings, &mut self.cx.report);
        }
        self.late.store(self.cx.report.late(), Relaxed);
        outcome.and(flow)
    }
}

impl<T: Source> Source for InOrder<T> {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        let room = batch.room();
        if self.stages.ready.is_empty() {
            let outcome = self.read(batch);
            // A source may overfill a batch a little, but a sorted file goes on in pieces.
            if batch.readings.len() <= room.saturating_mul(2) {
                return outcome;
            }
            self.stages.ready = mem::take(&mut batch.readings).into();
            batch.outline.clear();
            (self.outcome, self.due) = (Some(outcome), batch.first_due());
        }
        if let Some(due) = self.due {
            batch.set_due(due);
        }
        let ready = &mut self.stages.ready;
        batch.extend(ready.drain(..room.min(ready.len())));
        if !ready.is_empty() {
            return Ok(Flow::More);
        }
        ready.shrink_to_fit();
        self.due = None;
        self.outcome.take().unwrap_or(Ok(Flow::More))
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        stored::encode(&mut self.stages, &self.source.save()?)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let (stages, inner) = stored::decode(saved)?.unwrap_or((Stages::default(), saved));
        self.stages = stages;
        // The run that saved the state may have held readings for a lateness that this one lacks.
        if self.cx.lateness().is_zero() {
            let mut released = Vec::new();
            self.stages.tracker.release(&mut released, &mut self.cx.report);
            self.stages.ready.extend(released);
        }
        self.source.restore(inner)
    }

    fn commit(&mut self) -> Result<()> {
        self.source.commit()
    }

    fn journal(&mut self) -> Option<Journal<'_>> {
        self.source.journal()
    }
}

impl<T: fmt::Debug> fmt::Debug for InOrder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InOrder")
            .field("source", &self.source)
            .field("lateness", &self.cx.lateness)
            .finish_non_exhaustive()
    }
}
