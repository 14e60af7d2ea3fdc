//! One row of a machine's results: its score at a time, or a step in the life of an alert.

use std::{fmt, time::Duration};

use itertools::Itertools;

use super::{Suspect, symptoms::Symptoms};
use crate::{
    event::{Reading, Sensor, Timestamp},
    model::{Id, Reason},
};

/// An explanation tells of this many suspects.
const EXPLAINED: usize = 3;

/// What [`Alerts`](super::Alerts) made of a machine at one time.
#[derive(Clone, Debug, PartialEq)]
pub struct MachineFinding {
    /// The machine's key, the time and the score.
    pub(super) reading: Reading,
    pub(super) id: Id,
    pub(super) sensors: Vec<Sensor>,
    pub(super) alert: Option<Box<Alert>>,
    /// In a traced run, the sensors of the row that ended at this time, if one did.
    pub(super) trace: Vec<Comparison>,
}

/// A sensor's value, and what the other sensors say that it should be.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Comparison {
    pub(crate) sensor: Sensor,
    pub(crate) seen: f64,
    pub(crate) expected: f64,
    /// Whether the sensor is a counter, and the numbers are its gain in an hour.
    pub(crate) is_rate: bool,
}

impl MachineFinding {
    /// The machine's name.
    pub fn machine(&self) -> &str {
        self.key().machine()
    }

    /// The time of the latest reading that it depends on, or at which a silence was noticed.
    pub fn time(&self) -> Timestamp {
        self.reading.time()
    }

    /// From 0 to 1, and from 0.5 an anomaly. For an alert, the highest so far.
    pub fn score(&self) -> f64 {
        self.reading.value()
    }

    /// The sensors to blame, the most first. An ordinary score has none.
    pub fn sensors(&self) -> &[Sensor] {
        &self.sensors
    }

    /// The alert that it opens, updates or closes.
    pub fn alert(&self) -> Option<&Alert> {
        self.alert.as_deref()
    }

    /// The same whenever this row is produced again, in any run.
    pub fn id(&self) -> Id {
        self.id
    }

    pub(crate) fn key(&self) -> &Sensor {
        self.reading.sensor()
    }

    pub(crate) fn trace(&self) -> &[Comparison] {
        &self.trace
    }
}

/// One event on one machine, as it stood when it opened, was updated or closed.
#[derive(Clone, Debug, PartialEq)]
pub struct Alert {
    pub(super) id: Id,
    pub(super) status: AlertStatus,
    pub(super) start_time: Timestamp,
    pub(super) duration: Duration,
    pub(super) incidents: u64,
    pub(super) suspects: Vec<Suspect>,
    /// What was seen of the first suspect, at the time of this row.
    pub(super) reading: Reading,
    /// Only the row that closes it has them.
    pub(crate) symptoms: Symptoms,
}

impl Alert {
    /// What pairs its rows: the [`id`](MachineFinding::id) of the first.
    pub fn id(&self) -> Id {
        self.id
    }

    /// What has just happened to it.
    pub fn status(&self) -> AlertStatus {
        self.status
    }

    /// When it opened.
    pub fn start_time(&self) -> Timestamp {
        self.start_time
    }

    /// From then to the latest anomaly.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// How many of the sensors' own incidents it has gathered.
    pub fn incidents(&self) -> u64 {
        self.incidents
    }

    /// From one to five sensors, the most to blame first.
    pub fn suspects(&self) -> &[Suspect] {
        &self.suspects
    }

    /// A sentence on each of the first three suspects.
    pub fn explanation(&self) -> String {
        self.suspects.iter().take(EXPLAINED).join(" ")
    }

    pub(crate) fn reading(&self) -> &Reading {
        &self.reading
    }
}

/// What has just happened to an [`Alert`]. It displays as `opened`, `updated` or `closed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AlertStatus {
    /// It has begun.
    Opened,
    /// It has spread to another sensor, or become twice as severe.
    Updated,
    /// It is over.
    Closed(Reason),
}

impl AlertStatus {
    /// The word that it displays as.
    pub fn name(self) -> &'static str {
        match self {
            Self::Opened => "opened",
            Self::Updated => "updated",
            Self::Closed(_) => "closed",
        }
    }

    /// Why the alert closed, if it did.
    pub fn reason(self) -> Option<Reason> {
        if let Self::Closed(reason) = self { Some(reason) } else { None }
    }
}

impl fmt::Display for AlertStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The score of `evidence`, which is an anomaly from 1.
pub(super) fn score(evidence: f64) -> f64 {
    evidence / (1.0 + evidence)
}
