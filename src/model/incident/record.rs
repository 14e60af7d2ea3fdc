//! What is told of an incident as it opens and as it closes.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    event::Timestamp,
    learner::{Cause, Ending, Explanation},
};

/// A run of anomalies on one sensor, or its silence, as it stood when it opened or closed.
#[derive(Clone, Debug, PartialEq)]
pub struct Incident {
    pub(super) explanation: Explanation,
    pub(super) start_index: u64,
    pub(super) start_time: Timestamp,
    pub(super) duration: Duration,
    pub(super) count: u64,
    pub(super) peak: f64,
    pub(super) peak_value: Option<f64>,
    pub(super) reason: Option<Reason>,
}

impl Incident {
    /// Why it opened. Once it has closed, and if the detector explains itself, its worst reading.
    pub fn explanation(&self) -> Explanation {
        self.explanation
    }

    /// Why it closed; `None` if it has just opened.
    pub fn reason(&self) -> Option<Reason> {
        self.reason
    }

    /// Whether it has just opened.
    pub fn is_open(&self) -> bool {
        self.reason.is_none()
    }

    /// Whether it is a silence. A sensor has at most one silence and one other incident open.
    pub fn is_silence(&self) -> bool {
        self.explanation.cause() == Cause::Silence
    }

    /// The number within its sensor of the first anomaly, or of the last reading before a silence.
    pub fn start_index(&self) -> u64 {
        self.start_index
    }

    /// The time of that reading.
    pub fn start_time(&self) -> Timestamp {
        self.start_time
    }

    /// From the first anomaly to the last, or the length of the silence.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// The number of anomalous readings.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The highest score; 1 for a silence.
    pub fn peak(&self) -> f64 {
        self.peak
    }

    /// Of the anomalous readings' values, the furthest from those before the incident.
    pub fn peak_value(&self) -> Option<f64> {
        self.peak_value
    }

    pub(super) fn closed(self, reason: Reason) -> Self {
        Self { reason: Some(reason), ..self }
    }
}

/// Why an [`Incident`] closed. It displays in words, such as `input ended`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reason {
    /// The sensor is back to how it was.
    Recovered,
    /// The change has lasted, and is no longer reported.
    Accepted,
    /// The sensor was idle for so long that its model was dropped.
    Evicted,
    /// There are no more readings.
    InputEnded,
    /// The user had the sensor's model start afresh.
    Reset,
    /// The fault is still there, and a new incident has opened for a new event on top of it.
    Superseded,
    /// The user has muted the sensor or its machine.
    Muted,
    // A reason is stored by its position and its name, so new ones go here.
}

impl Reason {
    /// The words that it displays as.
    pub fn name(self) -> &'static str {
        match self {
            Self::Recovered => "recovered",
            Self::Accepted => "accepted as the new normal",
            Self::Evicted => "evicted",
            Self::InputEnded => "input ended",
            Self::Reset => "reset",
            Self::Superseded => "superseded",
            Self::Muted => "muted",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl From<Ending> for Reason {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::InputEnded => Self::InputEnded,
            Ending::Evicted => Self::Evicted,
            Ending::Reset => Self::Reset,
        }
    }
}
