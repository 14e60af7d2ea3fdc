//! What the judge knows of one sensor, and can say about it.

use super::{
    super::{learner::Expected, suspect::Misfit, symptoms::Symptom},
    lasting::Offsets,
    pace::ratio,
    spread::Spread,
    sudden::ForecastErrors,
};

/// A sensor is judged once its errors have been learnt for this many rows. One that comes late waits
/// for half as many as the others have had, up to so many, since it has met few of their modes.
pub(in super::super) const SETTLED: u64 = 168;
const LONGEST_WAIT: u64 = 5_000;
/// A value is an anomaly by itself at this many times the furthest that there has been.
const RECORD: f64 = 3.0;
/// A step is sharp if it is this many times the sensor's usual offset.
const SHARP: f64 = 20.0;

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub(super) spread: Spread,
    pub(super) errors: ForecastErrors,
    pub(super) offsets: Offsets,
    /// The rows whose errors it has learnt, and after how many it is judged.
    pub(super) rows: u64,
    pub(super) warm_up: u64,
}

impl Column {
    /// For a sensor that joins others which have had so many `rows`.
    pub(super) fn new(value: f64, rows: u64) -> Self {
        let offsets = Offsets { value, expected: value, ..Offsets::default() };
        let (spread, errors) = (Spread::new(value), ForecastErrors::default());
        Self { spread, errors, offsets, rows: 0, warm_up: (rows / 2).clamp(SETTLED, LONGEST_WAIT) }
    }

    pub(super) fn is_settled(&self) -> bool {
        self.rows >= self.warm_up
    }

    /// Whether it has made a sharp and routine leap, and the other sensors say that it should have.
    pub(super) fn has_followed(&self, value: f64, previous: f64, expected: f64) -> bool {
        let step = (value - previous).abs();
        self.spread.is_leap(value, previous)
            && step * step > SHARP * SHARP * self.offsets.noise
            && (value - expected).abs() < 0.3 * step
            // The end of a spike is as expected too, but there the expectation has not moved.
            && (expected - self.offsets.expected).abs() > 0.5 * step
    }

    /// The evidence of a `value` that is far beyond all before it, and was not `expected` there.
    pub(super) fn record(&self, value: f64, expected: Expected) -> f64 {
        let Spread { mean, farthest, .. } = self.spread;
        let error = (value - expected.forecast).abs().min((value - expected.from_others).abs());
        let distance = (value - mean).abs().min(2.0 * error);
        if distance > farthest && farthest > 0.0 { ratio(distance, RECORD * farthest) } else { 0.0 }
    }

    /// How many of its usual errors it is off by. Its offset counts if the trouble `is_lasting`.
    pub(super) fn blame(&self, is_lasting: bool) -> f64 {
        let Offsets { average, limit, unit, .. } = self.offsets;
        let lasting = if is_lasting && limit > 0.0 { ratio(average.abs(), unit) } else { 0.0 };
        if self.is_settled() { lasting.max(self.errors.recent.sqrt()) } else { 0.0 }
    }

    /// The plainest way to say what is wrong with its `value`.
    pub(super) fn misfit(&self, value: f64, expected: Expected, is_lasting: bool) -> Misfit {
        // A regression does not know that a flow or a vibration cannot be negative.
        let possible = |value: f64| if self.spread.low >= 0.0 { value.max(0.0) } else { value };
        if (value - expected.from_others).abs() > 4.0 * self.offsets.noise.sqrt() {
            Misfit::Value { seen: value, expected: possible(expected.from_others) }
        } else if self.blame(is_lasting) > self.blame(false) {
            Misfit::Average { seen: self.offsets.value, expected: possible(self.offsets.expected) }
        } else {
            Misfit::Forecast { seen: value, expected: possible(expected.forecast) }
        }
    }

    /// How it is off, in a row with this `offset` from what the others say.
    pub(super) fn symptom(&self, offset: f64) -> Symptom {
        // The average shows a small offset best, but takes many rows to reach a large one.
        let (average, noise) = (self.offsets.average, 4.0 * self.offsets.noise.sqrt());
        Symptom {
            below: (-average).max(-offset - noise).max(0.0),
            above: average.max(offset - noise).max(0.0),
            error: self.errors.recent.sqrt() * self.errors.unit,
            ..Symptom::default()
        }
    }

    pub(super) fn beyond_noise(&self, symptom: Symptom) -> Symptom {
        let [below, above] = [symptom.below, symptom.above].map(|it| it - self.offsets.limit);
        Symptom { below, above, error: symptom.error - self.errors.unit, ..symptom }
    }

    /// Its usual offset from what the other sensors say, if they say much about it.
    pub(super) fn precision(&self) -> Option<f64> {
        let noise = self.offsets.noise.sqrt();
        (self.is_settled() && noise < self.spread.deviation / 2.0).then_some(noise)
    }

    /// Whether the other sensors say much about this one, and its `value` is as they `expected`.
    pub(super) fn is_explained(&self, value: f64, expected: f64) -> bool {
        let is_near =
            |noise| (value - expected).abs() <= 4.0 * noise + self.spread.deviation / 20.0;
        self.precision().is_some_and(is_near)
    }

    /// Whether `value` is one at which a healthy sensor may rest: zero, or an end of its range.
    pub(super) fn may_rest_at(&self, value: f64) -> bool {
        value == 0.0 || value == self.spread.low || value == self.spread.high
    }
}
