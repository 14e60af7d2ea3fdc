//! A round: one batch as a job for each shard, and the way back to stream order.

use std::{
    fmt::Debug,
    sync::{
        Condvar, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use super::{
    lock,
    shard::{Shard, Signal},
};
use crate::{
    error::{Error, Result, guard},
    event::Reading,
    learner::Operator,
    metrics::{Arrival, Shift},
};

pub(super) enum Work<S, V, K> {
    Read(Reading<S, V>),
    Signal(Signal<K>),
}

pub(super) struct Task<S, V, K> {
    /// Its place in the round, which is what results are ordered by.
    pub(super) position: u32,
    /// Its key's place in the shard.
    pub(super) index: u32,
    pub(super) work: Work<S, V, K>,
}

/// One shard's part of a round, and then its results. The buffers are used again.
pub(super) struct Job<S, V, K, T> {
    pub(super) tasks: Vec<Task<S, V, K>>,
    /// How many of the tasks are readings.
    pub(super) readings: usize,
    /// Since when it has waited: for a tube, and then for the merger.
    pub(super) since: Instant,
    results: Vec<T>,
    /// For each result, the position of the task that made it.
    positions: Vec<u32>,
    failure: Option<(u32, Error)>,
}

impl<S, V, K, T> Default for Job<S, V, K, T> {
    fn default() -> Self {
        Self {
            tasks: Vec::new(),
            readings: 0,
            since: Instant::now(),
            results: Vec::new(),
            positions: Vec::new(),
            failure: None,
        }
    }
}

impl<S: Debug, V, K: Debug, T> Job<S, V, K, T> {
    /// The start of a part's work on it, at `now`.
    pub(super) fn shift(&self, now: Instant) -> Shift {
        let waited = (now - self.since).as_secs_f64() * self.readings as f64;
        Shift { readings: self.readings, waited, ..Shift::default() }
    }

    /// Runs the tasks until one fails, or the run is `halted`. Says whether none failed.
    pub(super) fn run<O: Operator<S, V, K, Output = T>>(
        &mut self,
        operator: &O,
        shard: &mut Shard<K, O::State>,
        halted: &AtomicBool,
    ) -> bool {
        let mut at = 0;
        // A job is handed in whatever happens, even a panic in a reading's `drop`.
        let outcome = guard("tube", || {
            for Task { position, index, work } in self.tasks.drain(..) {
                if halted.load(Ordering::Relaxed) {
                    break;
                }
                at = position;
                let (index, results) = (index as usize, &mut self.results);
                match work {
                    Work::Read(reading) => shard.read(operator, index, &reading, results)?,
                    Work::Signal(signal) => shard.signal(operator, index, signal, results)?,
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

/// Where a round's jobs gather. The merger is woken once, by the last.
pub(super) struct Round<J> {
    pub(super) tasks: usize,
    pub(super) arrivals: Vec<Arrival>,
    jobs: usize,
    done: Mutex<Vec<J>>,
    complete: Condvar,
}

impl<J> Round<J> {
    pub(super) fn new(tasks: usize, arrivals: Vec<Arrival>, jobs: usize) -> Self {
        Self {
            tasks,
            arrivals,
            jobs,
            done: Mutex::new(Vec::with_capacity(jobs)),
            complete: Condvar::new(),
        }
    }

    pub(super) fn hand_in(&self, job: J) {
        let mut done = lock(&self.done);
        done.push(job);
        let complete = done.len() == self.jobs;
        drop(done);
        if complete {
            self.complete.notify_one();
        }
    }

    pub(super) fn wait(&self) -> Vec<J> {
        let done = self.complete.wait_while(lock(&self.done), |done| done.len() < self.jobs);
        std::mem::take(&mut done.unwrap_or_else(PoisonError::into_inner))
    }
}

/// Moves the jobs' results to `merged`, in stream order.
///
/// It stops at the earliest failure and returns it, just as a single thread would have.
pub(super) fn merge<S, V, K, T>(jobs: &mut [Job<S, V, K, T>], merged: &mut Vec<T>) -> Result<()> {
    let failures = jobs.iter_mut().filter_map(|job| job.failure.take());
    let failure = failures.min_by_key(|&(position, _)| position);
    let last = failure.as_ref().map_or(u32::MAX, |&(position, _)| position);

    let mut order = Vec::new();
    for (number, job) in (0..).zip(&mut *jobs) {
        let kept = job.positions.drain(..).take_while(|&position| position <= last);
        order.extend(kept.map(|position| u64::from(position) << 32 | number));
    }
    order.sort_unstable();
    let mut results: Vec<_> = jobs.iter_mut().map(|job| job.results.drain(..)).collect();
    merged.extend(order.into_iter().filter_map(|entry| results[entry as u32 as usize].next()));
    failure.map_or(Ok(()), |(_, error)| Err(error))
}
