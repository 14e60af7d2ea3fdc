//! What it takes to raise an alarm, in the light of the sensor's earlier events.

use super::learning_rate::{LearningRate, STRIDE};
use crate::model::interval::{max, min};

/// Each recent event after the first raises the threshold by this. So a second event is never
/// held back, but the repeated alarms that follow a lasting change are.
const FATIGUE: f64 = 1.25;

/// Evidence this strong is an anomaly however many events there have been.
pub(super) const CLEAR: f64 = 3.0;

/// An event is recent for about this many readings: as long as a model takes to settle.
const RECENT: f64 = 400.0;

/// Anomalies fewer readings apart than this count as one event.
const APART: u32 = 15;

/// An anomaly is an onset when its evidence is this many times [`Alarm::echo`].
pub(super) const ONSET: f64 = 2.0;

/// [`Alarm::echo`] fades over this many readings.
const ECHO: f64 = 20.0;

/// Evidence is capped, so that any echo has faded within 150 readings.
pub(super) const LOUDEST: f64 = 1_000.0;

/// A severity stands out when it is this many times the second highest peak so far. The highest
/// is left out, so that one event excuses no other.
const STANDS_OUT: f64 = 1.2;

/// Noise rarely reaches the first severity, and all but never the second.
const NOTABLE: f64 = 5.0;
const SEVERE: f64 = 9.0;

/// The least and the most that evidence weighs, by the severity of its reading.
const WEIGHTS: (f64, f64) = (0.6, 2.0);

/// A peak of severity is over after this many lower readings, by when its trace has faded.
const TRACE: u8 = 100;

/// Peaks fade this much more slowly than ranges do, because severity is a logarithm.
const PEAK_FADING: f64 = 0.15;

/// A fading memory of anomalies and of severities, which adapts the threshold to the sensor.
#[derive(Clone, Debug, Default)]
pub(super) struct Alarm {
    /// The number of recent events that are over, fading.
    pub(super) events: f64,
    /// The strongest recent evidence, fading.
    pub(super) echo: f64,
    /// The ordinary readings that it would take to end the event under way; 0 if there is none.
    pub(super) countdown: u32,
    pub(super) peaks: Peaks,
}

/// The highest severities that a sensor has had.
#[derive(Clone, Debug, Default)]
pub(super) struct Peaks {
    /// The two highest that are over, fading; the highest first.
    pub(super) records: [f64; 2],
    /// The one under way, which must not raise the threshold against itself.
    pub(super) latest: f64,
    pub(super) since_latest: u8,
}

impl Alarm {
    /// Whether an event is under way.
    pub(super) fn is_raised(&self) -> bool {
        self.countdown > 0
    }

    /// Whether events have come so fast that their peaks have had no time to count.
    fn is_flooded(&self) -> bool {
        self.events > 1.5 && !self.is_raised()
    }

    /// The weight of evidence where there is no severity to go by: less after recent events.
    #[inline]
    pub(super) fn weight_by_fatigue(&self) -> f64 {
        if self.events > 1.0 { 1.0 / min(1.0 + FATIGUE * (self.events - 1.0), CLEAR) } else { 1.0 }
    }

    /// The evidence that a reading's `severity` gives by itself. The trace of a peak gives none.
    pub(super) fn evidence_of(&self, severity: f64) -> f64 {
        let is_trace = !self.is_raised() && severity < self.peaks.latest;
        let share = severity / max(SEVERE, STANDS_OUT * self.peaks.records[1]);
        if is_trace || self.is_flooded() { 0.0 } else { share * share * share }
    }

    /// The weight of evidence: more if the reading's `severity` is high for this sensor, and less
    /// if it is not and would open an event.
    #[inline]
    pub(super) fn weight_by(&self, severity: f64) -> f64 {
        let share = severity / max(NOTABLE, STANDS_OUT * self.peaks.records[1]);
        let most = if self.is_flooded() { self.weight_by_fatigue() } else { WEIGHTS.1 };
        min(max(share, if self.is_raised() { 1.0 } else { WEIGHTS.0 }), most)
    }

    /// Whether `evidence` stands out from that of the readings before, as a new event's does.
    pub(super) fn is_onset(&self, evidence: f64) -> bool {
        min(evidence, LOUDEST) > ONSET * self.echo
    }

    /// Remembers a reading's `evidence`, which is `None` unless it is part of an event.
    #[inline]
    pub(super) fn note(&mut self, evidence: Option<f64>) {
        self.events = fade(self.events, RECENT);
        self.echo = fade(self.echo, ECHO);
        if let Some(evidence) = evidence {
            (self.echo, self.countdown) = (max(self.echo, min(evidence, LOUDEST)), APART);
        } else {
            self.events += f64::from(self.countdown == 1);
            self.countdown = self.countdown.saturating_sub(1);
        }
    }

    /// Remembers a reading's `severity`: for good, given a `rate`, and else while its trace lasts.
    #[inline]
    pub(super) fn learn(&mut self, severity: f64, rate: Option<LearningRate>) {
        let is_raised = self.is_raised();
        let Peaks { records, latest, since_latest } = &mut self.peaks;
        *since_latest = since_latest.saturating_add(1);
        if severity > *latest {
            (*latest, *since_latest) = (severity, 0);
        } else if *since_latest >= TRACE && severity < min(*latest / 2.0, SEVERE) && !is_raised {
            let ([first, second], peak) = (*records, std::mem::take(latest));
            if rate.is_some() {
                *records = [max(first, peak), max(second, min(first, peak))];
            }
        }
        if let Some(rate) = rate.filter(|rate| rate.is_stride()) {
            let kept = 1.0 - PEAK_FADING * STRIDE as f64 * rate.forgetting();
            *records = records.map(|record| record * kept);
        }
    }
}

/// Decays `amount` over so many `readings`. It drops to 0 early, as subnormal numbers are slow.
fn fade(amount: f64, readings: f64) -> f64 {
    if amount > 0.01 { amount * (1.0 - 1.0 / readings) } else { 0.0 }
}
