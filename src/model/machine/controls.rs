//! What a user has told a machine's model: mutes, a freeze, and the events that are normal.

use std::time::Duration;

use super::symptoms::{Precedent, Symptoms};
use crate::{
    event::{Sensor, Timestamp},
    model::Id,
};

/// A user's command to one machine's model. A sensor of `None` means the whole machine.
#[derive(Clone, Debug)]
pub(crate) enum Control {
    /// Plans a mute, in place of any other of the same sensor.
    Mute {
        sensor: Option<String>,
        from: Timestamp,
        until: Option<Timestamp>,
    },
    Unmute {
        sensor: Option<String>,
    },
    /// The wall clock shows this time, so mutes may begin and end.
    Clock(Timestamp),
    Freeze,
    Resume,
    /// Calls an alert normal. One that is still open has its own symptoms, and has not ended.
    Excuse {
        alert: Id,
        symptoms: Symptoms,
        lasted: Option<Duration>,
    },
    Unexcuse {
        alert: Id,
    },
}

/// A time in which a sensor's readings, or all of a machine's, are left out.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mute {
    pub(crate) sensor: Option<String>,
    /// By the wall clock, since a machine's own stands still while it is switched off.
    pub(crate) from: Timestamp,
    pub(crate) until: Option<Timestamp>,
    pub(crate) is_active: bool,
}

impl Mute {
    pub(super) fn is_over(&self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| until <= now)
    }

    /// Whether it has to begin or end at this time.
    pub(crate) fn is_due(&self, now: Timestamp) -> bool {
        self.is_over(now) || (!self.is_active && self.from <= now)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Controls {
    pub(super) is_frozen: bool,
    pub(super) mutes: Vec<Mute>,
    /// How many readings the mutes have left out.
    pub(super) left_out: u64,
    pub(super) precedents: Vec<Precedent>,
    /// For each track: its open alert's symptoms, and since when a precedent has kept one away.
    pub(super) symptoms: [Symptoms; 2],
    pub(super) excused_since: [Option<Timestamp>; 2],
}

impl Controls {
    #[inline]
    pub(super) fn is_muted(&self, sensor: &Sensor) -> bool {
        let covers = |mute: &Mute| mute.sensor.as_ref().is_none_or(|name| name == sensor.name());
        self.mutes.iter().any(|mute| mute.is_active && covers(mute))
    }
}
