//! What the splitter says of its work.

use std::time::Duration;

use crate::event::Timestamp;

/// What a run of [`Selections`](super::Selections) did.
#[derive(Clone, Debug, Default)]
pub struct SelectionSummary {
    pub(super) readings: u64,
    pub(super) copies: u64,
    pub(super) selections: u64,
    pub(super) cut: u64,
}

impl SelectionSummary {
    /// Readings taken from the source.
    pub fn readings(&self) -> u64 {
        self.readings
    }

    /// Copies of readings sent to workers.
    pub fn copies(&self) -> u64 {
        self.copies
    }

    /// Selections opened.
    pub fn selections(&self) -> u64 {
        self.selections
    }

    /// Selections cut short, by a limit or by a clock that was set back.
    pub fn cut(&self) -> u64 {
        self.cut
    }
}

/// How the splitter dealt with one reading.
#[derive(Clone, Copy, Debug)]
pub struct Split<'a> {
    pub(in crate::cep) time: Timestamp,
    pub(in crate::cep) latency: Duration,
    /// How many selections were open before the reading, and after it.
    pub(in crate::cep) open: (usize, usize),
    pub(in crate::cep) opened: u64,
    /// The start of each selection that ended.
    pub(in crate::cep) ended: &'a [Timestamp],
    /// The start of the oldest selection that is still open.
    pub(in crate::cep) oldest: Option<Timestamp>,
}

impl Split<'_> {
    /// The stream's event time.
    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// How long the splitter took over the reading, by the wall clock.
    pub fn latency(&self) -> Duration {
        self.latency
    }

    /// How many selections were open when the reading came.
    pub fn overlap(&self) -> usize {
        self.open.0
    }
}
