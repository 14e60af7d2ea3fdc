use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::event::Timestamp;

/// What an [`InOrder`](super::InOrder) has found out about the times in its stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OrderReport {
    late: u64,
    worst_lateness: Duration,
    wild: u64,
    first_wild: Option<Timestamp>,
    pub(super) jumps: u64,
    pub(super) newest_first: u64,
    pub(super) out_of_order: bool,
}

impl OrderReport {
    /// How many readings came later than allowed. They were passed on in arrival order.
    pub fn late(&self) -> u64 {
        self.late
    }

    /// The furthest that a late reading was behind its machine's clock.
    pub fn worst_lateness(&self) -> Duration {
        self.worst_lateness
    }

    /// How many readings had a wild timestamp. They were passed on, and moved no clock.
    pub fn wild(&self) -> u64 {
        self.wild
    }

    /// The first wild timestamp, by which to find its row.
    pub fn first_wild(&self) -> Option<Timestamp> {
        self.first_wild
    }

    /// How often a machine's clock jumped for good, and was reset.
    pub fn jumps(&self) -> u64 {
        self.jumps
    }

    /// How many inputs were saved newest first, and so were sorted.
    pub fn newest_first(&self) -> u64 {
        self.newest_first
    }

    /// Whether the readings were passed on in time order, wild ones aside.
    pub fn is_in_order(&self) -> bool {
        !self.out_of_order
    }

    pub(super) fn count_late(&mut self, readings: u64, by: Duration) {
        self.late += readings;
        self.worst_lateness = self.worst_lateness.max(by);
    }

    pub(super) fn count_wild(&mut self, readings: u64, time: Timestamp) {
        self.wild += readings;
        self.first_wild.get_or_insert(time);
    }
}
