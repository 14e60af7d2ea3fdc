//! The labels of injected faults.

use std::{fmt, ops::Range};

use crate::event::{Sensor, Timestamp};

/// The label of a fault that a [`Factory`](super::Factory) injects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub(super) sensor: Sensor,
    pub(super) times: Range<Timestamp>,
    pub(super) kind: FaultKind,
}

impl Fault {
    /// The sensor that shows it.
    pub fn sensor(&self) -> &Sensor {
        &self.sensor
    }

    /// The time of the first faulty reading.
    pub fn start(&self) -> Timestamp {
        self.times.start
    }

    /// The time of the first reading that is back to normal.
    pub fn end(&self) -> Timestamp {
        self.times.end
    }

    /// What goes wrong.
    pub fn kind(&self) -> FaultKind {
        self.kind
    }
}

/// What goes wrong in a [`Fault`]. It displays as in a labels file, such as `level_shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// One reading is far above the others.
    Spike,
    /// The signal goes on as before, but above its usual range.
    LevelShift,
    /// The sensor repeats its last value.
    Stuck,
    /// Ordinary values come in a random order.
    BrokenPattern,
    /// A pump's sensor shows a fifth less than the others imply.
    Decoupled,
    /// A pump's vibration rises steadily, by half in the end.
    Wear,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Spike => "spike",
            Self::LevelShift => "level_shift",
            Self::Stuck => "stuck",
            Self::BrokenPattern => "broken_pattern",
            Self::Decoupled => "decoupled",
            Self::Wear => "wear",
        })
    }
}
