//! From evidence to a verdict, in the light of recent alarms.

use serde::{Deserialize, Serialize};

use crate::{
    learner::Verdict,
    model::interval::{max, min},
};

/// After an alarm, another needs this share of its evidence. An equal event has that, even though
/// the first has been partly learnt; the aftershocks of a change do not.
const HUSH: f64 = 0.4;

/// Evidence counts towards the hush only up to this, so that a clear event always gets through.
const LOUDEST_HUSH: f64 = 8.0;

/// The hush fades over this many readings: about as long as a model takes to settle.
const HUSH_READINGS: f64 = 300.0;

/// An anomaly is a new event when its evidence is this many times the echo of earlier ones.
const ONSET: f64 = 2.0;

/// The echo fades over this many readings.
const ECHO_READINGS: f64 = 20.0;

/// Evidence is capped, so that an echo has faded within a few hundred readings.
const LOUDEST: f64 = 1_000.0;

/// The fading evidence of recent anomalies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Alarm {
    hush: f64,
    echo: f64,
}

impl Alarm {
    /// Whether every earlier anomaly has died away.
    pub(super) fn is_silent(&self) -> bool {
        self.echo == 0.0
    }

    /// Judges `evidence`, of which more than 1 is an anomaly unless it is `hushed`.
    ///
    /// Only an onset scores above one half, so that one event has one high score.
    #[inline]
    pub(super) fn judge(&mut self, evidence: f64, hushed: bool) -> Verdict {
        let evidence = min(evidence, LOUDEST);
        let needed = if hushed { max(self.hush, 1.0) } else { 1.0 };
        self.hush = max(self.hush * (1.0 - 1.0 / HUSH_READINGS), 1.0);
        let echo = self.echo;
        self.echo = if ONSET * echo > 1.0 { echo * (1.0 - 1.0 / ECHO_READINGS) } else { 0.0 };
        if evidence <= needed {
            return Verdict::new(evidence / (evidence + needed), false);
        }
        self.hush = max(self.hush, HUSH * min(evidence, LOUDEST_HUSH));
        self.echo = max(self.echo, evidence);
        if evidence > ONSET * echo {
            Verdict::new(evidence / (evidence + 1.0), true).with_onset()
        } else {
            Verdict::new(0.5, true)
        }
    }
}
