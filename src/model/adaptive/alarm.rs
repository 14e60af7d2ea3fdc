//! From evidence to a verdict, in the light of recent alarms.

use crate::{
    learner::Verdict,
    model::interval::{max, min},
};

/// Each recent event after the first raises the threshold by this. So a second event is never
/// held back, but the repeated alarms that follow a lasting change are.
const FATIGUE: f64 = 1.25;

/// Evidence this strong is an anomaly however many events there have been.
const CLEAR: f64 = 3.0;

/// An event is recent for about this many readings: as long as a model takes to settle.
const RECENT: f64 = 400.0;

/// Anomalies fewer readings apart than this count as one event.
const APART: u32 = 15;

/// An anomaly is an onset when its evidence is this many times [`Alarm::echo`].
const ONSET: f64 = 2.0;

/// [`Alarm::echo`] fades over this many readings.
const ECHO: f64 = 20.0;

/// Evidence is capped, so that any echo has faded within 150 readings.
const LOUDEST: f64 = 1_000.0;

/// A fading memory of recent anomalies, which adapts the threshold to the sensor.
#[derive(Clone, Debug, Default)]
pub(super) struct Alarm {
    /// The number of recent events that are over, fading.
    pub(super) events: f64,
    /// The strongest recent evidence, fading.
    pub(super) echo: f64,
    /// The evidence at the latest reading that scored above one half.
    pub(super) reported: f64,
    /// The ordinary readings that it would take to end the event under way; 0 if there is none.
    pub(super) countdown: u32,
}

impl Alarm {
    /// Whether an event is under way.
    pub(super) fn is_raised(&self) -> bool {
        self.countdown > 0
    }

    /// Judges `evidence`. The threshold is 1, or higher after recent events if it `adapts`.
    ///
    /// An anomaly scores above one half only when its event begins or has doubled.
    #[inline]
    pub(super) fn judge(&mut self, evidence: f64, adapts: bool) -> Verdict {
        let (evidence, echo) = (min(evidence, LOUDEST), self.echo);
        let fatigue = if adapts { FATIGUE * max(self.events - 1.0, 0.0) } else { 0.0 };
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
        if !is_onset && evidence <= ONSET * self.reported {
            return Verdict::new(0.5, true);
        }
        self.reported = evidence;
        let verdict = Verdict::new(evidence / (evidence + 1.0), true);
        if is_onset { verdict.with_onset() } else { verdict }
    }
}

/// Decays `amount` over so many `readings`. It drops to 0 early, as subnormal numbers are slow.
fn fade(amount: f64, readings: f64) -> f64 {
    if amount > 0.01 { amount * (1.0 - 1.0 / readings) } else { 0.0 }
}
