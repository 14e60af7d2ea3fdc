//! A round: one batch as work for each shard, and the way back to stream order.

use std::{
    fmt::Debug,
    hint::black_box,
    sync::{
        Arc, Condvar, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use super::shard::{Shard, Signal};
use crate::{
    error::{Error, Result, guard},
    event::Reading,
    learner::Operator,
    metrics::{Arrival, Usage, lock},
};

/// A reading or a signal. Readings stay where they are: moving one costs more than many a model.
#[derive(Clone, Copy)]
pub(super) struct Task {
    /// Its place in the round, which is what results are ordered by.
    pub(super) position: u32,
    /// Its key's place in the shard.
    pub(super) index: u32,
    /// Its reading's place in the batch, or [`Task::SIGNAL`] for the work's next signal.
    pub(super) reading: u32,
}

impl Task {
    pub(super) const SIGNAL: u32 = u32::MAX;
}

/// One shard's part of a round, and then its results. The buffers are used again.
pub(super) struct Work<S, V, K, T> {
    pub(super) tasks: Vec<Task>,
    pub(super) signals: Vec<Signal<K>>,
    /// The readings of the whole round.
    pub(super) batch: Option<Arc<Vec<Reading<S, V>>>>,
    /// How many of the tasks are readings.
    pub(super) readings: usize,
    /// Since when it has waited: for a tube, and then for the merger.
    pub(super) since: Instant,
    results: Vec<T>,
    /// For each result, the position of the task that made it.
    positions: Vec<u32>,
    failure: Option<(u32, Error)>,
}

impl<S, V, K, T> Default for Work<S, V, K, T> {
    fn default() -> Self {
        Self {
            tasks: Vec::new(),
            signals: Vec::new(),
            batch: None,
            readings: 0,
            since: Instant::now(),
            results: Vec::new(),
            positions: Vec::new(),
            failure: None,
        }
    }
}

impl<S: Debug, V, K: Debug, T> Work<S, V, K, T> {
    /// What a tube or the merger records when it takes this work up at `now`.
    pub(super) fn usage(&self, now: Instant) -> Usage {
        let waited = (now - self.since).as_secs_f64() * self.readings as f64;
        Usage { readings: self.readings, waited, ..Usage::default() }
    }

    /// Runs the tasks until one fails, or the run is `halted`. Says whether none failed.
    pub(super) fn run<O: Operator<S, V, K, Output = T>>(
        &mut self,
        operator: &O,
        shard: &mut Shard<K, O::State>,
        halted: &AtomicBool,
    ) -> bool {
        let mut at = 0;
        let batch = self.batch.as_deref().map_or(&[][..], Vec::as_slice);
        // The work must be handed in whatever happens, even a panic in a key's `drop`.
        let outcome = guard("tube", || {
            // The readings are in another core's cache. Fetched together, their waits overlap.
            let readings = self.tasks.iter().filter_map(|task| batch.get(task.reading as usize));
            black_box(readings.map(Reading::time).max());
            let mut signals = self.signals.drain(..);
            for Task { position, index, reading } in self.tasks.drain(..) {
                if halted.load(Ordering::Relaxed) {
                    break;
                }
                at = position;
                let (index, results) = (index as usize, &mut self.results);
                if let Some(reading) = batch.get(reading as usize) {
                    shard.read(operator, index, reading, results)?;
                } else if let Some(signal) = signals.next() {
                    shard.signal(operator, index, signal, results)?;
                }
                if self.results.len() > self.positions.len() {
                    self.positions.resize(self.results.len(), position);
                }
            }
            Ok(())
        });
        self.positions.resize(self.results.len(), at);
        self.failure = outcome.err().map(|error| (at, error));
        self.failure.is_none()
    }
}

/// Gathers a round's work as the tubes finish it. The merger is woken once, by the last piece.
pub(super) struct Round<J> {
    pub(super) tasks: usize,
    pub(super) arrivals: Vec<Arrival>,
    pieces: usize,
    done: Mutex<Vec<J>>,
    complete: Condvar,
}

impl<J> Round<J> {
    pub(super) fn new(tasks: usize, arrivals: Vec<Arrival>, pieces: usize) -> Self {
        Self {
            tasks,
            arrivals,
            pieces,
            done: Mutex::new(Vec::with_capacity(pieces)),
            complete: Condvar::new(),
        }
    }

    pub(super) fn hand_in(&self, work: J) {
        let mut done = lock(&self.done);
        done.push(work);
        let complete = done.len() == self.pieces;
        drop(done);
        if complete {
            self.complete.notify_one();
        }
    }

    pub(super) fn wait(&self) -> Vec<J> {
        let done = self.complete.wait_while(lock(&self.done), |done| done.len() < self.pieces);
        std::mem::take(&mut done.unwrap_or_else(PoisonError::into_inner))
    }
}

/// Moves a round's results to `merged`, in stream order.
///
/// It stops at the earliest failure and returns it, just as a single thread would have.
pub(super) fn merge<S, V, K, T>(
    pieces: &mut [Work<S, V, K, T>],
    merged: &mut Vec<T>,
) -> Result<()> {
    let failures = pieces.iter_mut().filter_map(|work| work.failure.take());
    let failure = failures.min_by_key(|&(position, _)| position);
    let last = failure.as_ref().map_or(u32::MAX, |&(position, _)| position);

    // For each task up to the last with a result: its piece of work, and how many results it has.
    let highest = pieces.iter().filter_map(|work| work.positions.last()).max();
    let mut tasks = vec![(0_u32, 0_u32); highest.map_or(0, |&it| it.min(last) as usize + 1)];
    for (number, work) in (0..).zip(&mut *pieces) {
        for position in work.positions.drain(..).take_while(|&position| position <= last) {
            let (owner, count) = &mut tasks[position as usize];
            (*owner, *count) = (number, *count + 1);
        }
    }
    let mut results: Vec<_> = pieces.iter_mut().map(|work| work.results.drain(..)).collect();
    for (owner, count) in tasks {
        (0..count).for_each(|_| merged.extend(results[owner as usize].next()));
    }
    failure.map_or(Ok(()), |(_, error)| Err(error))
}
