//! The load on one splitter, tube or merger.

use std::{fmt, time::Duration};

/// What a [`Part`] of a pipeline does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// Takes readings from the source, which includes decoding them, and deals them out.
    Splitter,
    /// Runs the models.
    Tube,
    /// Puts the results in order, and writes them to the sink.
    Merger,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Splitter => "splitter",
            Self::Tube => "tube",
            Self::Merger => "merger",
        })
    }
}

/// The load on a splitter, a tube or a merger. It displays as its name, such as `tube 2`.
///
/// Times are on the wall clock, so they include any wait for a free core.
#[derive(Clone, Debug)]
pub struct Part {
    pub(super) role: Role,
    pub(super) number: usize,
    /// Its stage's place in a chain; `None` outside one.
    pub(super) stage: Option<usize>,
    pub(super) readings: u64,
    pub(super) busy: Duration,
    pub(super) alive: Duration,
    /// The seconds that its readings waited for it, summed over them.
    pub(super) waited: f64,
}

impl Part {
    /// What it does.
    pub fn role(&self) -> Role {
        self.role
    }

    /// Its number, from 1, among its stage's parts with the same role.
    pub fn number(&self) -> usize {
        self.number
    }

    /// Its stage's place in the chain, from 1.
    pub fn stage(&self) -> usize {
        self.stage.unwrap_or(1)
    }

    /// How many readings it has dealt with.
    pub fn readings(&self) -> u64 {
        self.readings
    }

    /// How long it has worked. Waiting for input, or for the next part to catch up, is not work.
    pub fn busy(&self) -> Duration {
        self.busy
    }

    /// How long it has existed: less than the run, for a tube that was added or retired.
    pub fn alive(&self) -> Duration {
        self.alive
    }

    /// Its mean processing time for a reading, in nanoseconds.
    pub fn nanos_per_reading(&self) -> f64 {
        self.busy.as_nanos() as f64 / self.readings.max(1) as f64
    }

    /// The share of its life that it was busy, from 0 to 1.
    pub fn utilisation(&self) -> f64 {
        self.per_second(self.busy.as_secs_f64()).min(1.0)
    }

    /// How many readings were waiting for it, on average over its life.
    pub fn queue_length(&self) -> f64 {
        // By Little's law, the mean length is the total wait over the time observed.
        self.per_second(self.waited)
    }

    fn per_second(&self, total: f64) -> f64 {
        if self.alive.is_zero() { 0.0 } else { total / self.alive.as_secs_f64() }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage = self.stage.map(|stage| format!("stage {stage} ")).unwrap_or_default();
        f.pad(&match self.role {
            Role::Tube => format!("{stage}tube {}", self.number),
            role => format!("{stage}{role}"),
        })
    }
}
