//! A round on its way through the tubes: dealt out by one, run by many, and gathered by the last.

use std::{
    sync::{Condvar, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
    time::Instant,
};

use super::{deal::Deal, gather::Results, sink::RowEncoder, work::Work};
use crate::{
    error::{Result, guard},
    metrics::{Arrival, Usage, lock},
};

/// The dispatcher uses a round again once the merger is done with it.
pub(super) struct Round<S, V, K, T> {
    deal: RwLock<Deal<S, V, K>>,
    progress: Mutex<Progress<T>>,
    gathered: Condvar,
}

pub(super) struct Progress<T> {
    /// When it was sent to the tubes.
    pub(super) sent: Instant,
    /// How many shards have tasks in it; `None` until it is dealt out.
    pub(super) busy_shards: Option<usize>,
    /// The work that has been handed in, and buffers for the rest.
    done: Vec<Work<T>>,
    spare: Vec<Work<T>>,
    pub(super) arrivals: Vec<Arrival>,
    pub(super) results: Results<T>,
    /// Set once the results are complete.
    outcome: Option<Outcome>,
}

pub(super) struct Outcome {
    pub(super) result: Result<()>,
    readings: usize,
    since: Instant,
}

impl Outcome {
    /// What the merger records when it takes the round up at `now`.
    pub(super) fn usage(&self, now: Instant) -> Usage {
        Usage::after_waiting(self.readings, now - self.since)
    }
}

impl<S, V, K, T> Round<S, V, K, T> {
    pub(super) fn new(shards: usize) -> Self {
        let progress = Progress {
            sent: Instant::now(),
            busy_shards: None,
            done: Vec::new(),
            spare: Vec::new(),
            arrivals: Vec::new(),
            results: Results::default(),
            outcome: None,
        };
        let deal = RwLock::new(Deal::new(shards));
        Self { deal, progress: Mutex::new(progress), gathered: Condvar::new() }
    }

    pub(super) fn deal(&self) -> RwLockReadGuard<'_, Deal<S, V, K>> {
        self.deal.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn deal_mut(&self) -> RwLockWriteGuard<'_, Deal<S, V, K>> {
        self.deal.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn progress(&self) -> MutexGuard<'_, Progress<T>> {
        lock(&self.progress)
    }

    /// Buffers for a shard's results, and when the round was sent.
    pub(super) fn take_up(&self) -> (Work<T>, Instant) {
        let mut progress = self.progress();
        (progress.spare.pop().unwrap_or_default(), progress.sent)
    }

    /// Says whether this was the last shard's `work`, in which case the caller must gather.
    pub(super) fn hand_in(&self, work: Work<T>) -> bool {
        let mut progress = self.progress();
        progress.done.push(work);
        Some(progress.done.len()) == progress.busy_shards
    }

    /// Puts the results in order and encodes them, so that the merger has only to pass them on.
    /// `record` is called just before the merger is woken.
    pub(super) fn gather(&self, encoder: Option<&dyn RowEncoder<T>>, record: impl FnOnce()) {
        let (mut deal, mut progress) = (self.deal_mut(), self.progress());
        let (Progress { done, spare, results, .. }, readings) =
            (&mut *progress, deal.readings.len());
        // The merger must be woken whatever happens, even a panic in a reading's `drop`.
        let result = guard("tube", || {
            let gathered = results.gather(&deal, done, encoder);
            deal.clear();
            gathered
        });
        spare.append(done);
        record();
        progress.outcome = Some(Outcome { result, readings, since: Instant::now() });
        drop((deal, progress));
        self.gathered.notify_one();
    }

    /// Waits until it is gathered.
    pub(super) fn wait(&self) -> (Outcome, MutexGuard<'_, Progress<T>>) {
        let mut progress = self.progress();
        loop {
            if let Some(outcome) = progress.outcome.take() {
                return (outcome, progress);
            }
            progress = self.gathered.wait(progress).unwrap_or_else(PoisonError::into_inner);
        }
    }
}
