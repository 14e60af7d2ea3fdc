//! What the router decides for a round.

use super::{keys::Slot, shard::Signal};
use crate::metrics::Arrival;

/// What the executor is to do in a round.
pub(super) struct Route<K> {
    /// Where each reading goes.
    pub(super) slots: Vec<Slot>,
    /// In order, each with the number of readings that come before it.
    pub(super) signals: Vec<(usize, Slot, Signal<K>)>,
    /// The due times of the readings that this round completes.
    pub(super) arrivals: Vec<Arrival>,
}

impl<K> Route<K> {
    pub(super) fn new() -> Self {
        Self { slots: Vec::new(), signals: Vec::new(), arrivals: Vec::new() }
    }

    pub(super) fn signal(&mut self, slot: Slot, signal: Signal<K>) {
        self.signals.push((self.slots.len(), slot, signal));
    }

    pub(super) fn clear(&mut self) {
        self.slots.clear();
        self.signals.clear();
        self.arrivals.clear();
    }
}
