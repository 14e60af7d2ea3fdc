//! Tells a feed that is idle from one that has been cut off.

use std::{
    mem,
    time::{Duration, Instant},
};

use super::{Link, delivery::PROBE_EVERY};
use crate::runtime::Batch;

/// A feed counts as idle, and not as cut off, only this soon after the broker has answered.
const LIVENESS: Duration = PROBE_EVERY.saturating_add(Duration::from_millis(500));
/// Idle time passes in whole steps, so that the journal can keep a long wait as a count.
const IDLE_STEP_MILLIS: u64 = 50;

pub(super) struct Liveness {
    last_marked: Instant,
    /// If the broker was answering at the last [`mark`](Self::mark), the link's losses by then.
    listening: Option<u64>,
    /// The idle time that did not make a whole step.
    left_over: Duration,
}

impl Liveness {
    pub(super) fn new() -> Self {
        Self { last_marked: Instant::now(), listening: None, left_over: Duration::ZERO }
    }

    /// Tells `batch` whether the feed has been cut off, or else for how long it has been idle.
    pub(super) fn mark<S, V>(&mut self, link: &Link, is_drained: bool, batch: &mut Batch<S, V>) {
        let elapsed = mem::replace(&mut self.last_marked, Instant::now()).elapsed();
        let listening = elapsed < LIVENESS && link.was_heard_within(LIVENESS);
        let before = mem::replace(&mut self.listening, listening.then_some(link.losses()));
        batch.interrupted = before != self.listening || !(listening || batch.readings.is_empty());
        if listening && !batch.interrupted && batch.readings.is_empty() && is_drained {
            let idle = self.left_over + elapsed;
            let millis = idle.as_millis() as u64;
            batch.idle_for = Duration::from_millis(millis - millis % IDLE_STEP_MILLIS);
            self.left_over = idle - batch.idle_for;
        }
    }
}
