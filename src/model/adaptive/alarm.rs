//! From evidence to a verdict, in the light of recent alarms.

use serde::{Deserialize, Serialize};

use crate::{
    learner::Verdict,
    model::interval::{max, min},
};

/// Each recent event but one adds this to the evidence that the next needs. So a second event is
/// never held back, but the aftershocks of a lasting change are.
const FATIGUE: f64 = 1.25;

/// Evidence this strong is an anomaly however many there have been.
const CLEAR: f64 = 3.0;

/// An event is recent for about this many readings: as long as a model takes to settle.
const RECENT: f64 = 400.0;

/// Anomalies fewer readings apart than this count as one event.
const APART: u32 = 15;

/// An anomaly is an onset when its evidence is this many times the echo of earlier ones.
const ONSET: f64 = 2.0;

/// The echo fades over this many readings.
const ECHO: f64 = 20.0;

/// Evidence is capped, so that any echo has faded within 150 readings.
const LOUDEST: f64 = 1_000.0;

/// What is left of recent anomalies. It calibrates the threshold to the sensor.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Alarm {
    /// The number of recent events that are over, fading.
    events: f64,
    /// The strongest recent evidence, fading.
    echo: f64,
    /// The evidence of the latest score above one half.
    told: f64,
    /// The ordinary readings that it would take to end the event under way; 0 if there is none.
    countdown: u32,
}

impl Alarm {
    /// Whether an event is under way.
    pub(super) fn is_raised(&self) -> bool {
        self.countdown > 0
    }

    /// Judges `evidence`, of which more than 1 is an anomaly, unless the alarm `tires`.
    ///
    /// An anomaly scores above one half only when its event begins or has doubled.
    #[inline]
    pub(super) fn judge(&mut self, evidence: f64, tires: bool) -> Verdict {
        let (evidence, echo) = (min(evidence, LOUDEST), self.echo);
        let fatigue = if tires { FATIGUE * max(self.events - 1.0, 0.0) } else { 0.0 };
        let needed = min(1.0 + fatigue, CLEAR);
        self.events = fade(self.events, RECENT);
        self.echo = fade(echo, ECHO);
        if evidence <= needed {
            self.events += f64::from(self.countdown == 1);
            self.countdown = self.countdown.saturating_sub(1);
            return Verdict::new(evidence / (evidence + needed), false);
        }
        (self.echo, self.countdown) = (max(self.echo, evidence), APART);
        let is_onset = evidence > ONSET * echo;
        if !is_onset && evidence <= ONSET * self.told {
            return Verdict::new(0.5, true);
        }
        self.told = evidence;
        let verdict = Verdict::new(evidence / (evidence + 1.0), true);
        if is_onset { verdict.with_onset() } else { verdict }
    }
}

/// Lets `amount` fade over so many `readings`, and end rather than turn subnormal.
fn fade(amount: f64, readings: f64) -> f64 {
    if amount > 0.01 { amount * (1.0 - 1.0 / readings) } else { 0.0 }
}
