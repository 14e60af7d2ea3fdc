//! How far a reading is from the level before it, against how far readings have lately been.

use super::{
    learning_rate::LearningRate,
    resolution::{Units, approach},
};
use crate::model::interval::{Interval, max, min};

/// The level is an average of this many readings: few, so that it keeps up with a wave.
const SPAN: f64 = 2.0;

/// The mean size of jumps is taken over about this many readings.
const LATELY: f64 = 32.0;

/// The yardstick includes this share of the long-run noise, so that a lull cannot shrink it to
/// nothing.
const LULL: f64 = 0.3;

/// A jump counts as at most this many yardsticks, which keeps it finite.
const LARGEST: f64 = 1e9;

/// A frozen model accepts a jump of up to this many times the largest that it was trained on.
const TRAINED: f64 = 1.1;

/// Measures jumps in *yardsticks*: the size that the sensor's jumps have had lately.
///
/// That finds a small spike which the value's range hides, as it still holds old extremes.
#[derive(Clone, Debug)]
pub(super) struct Jump {
    pub(super) level: f64,
    pub(super) from: f64,
    pub(super) yardstick: f64,
    /// The mean size of recent jumps.
    pub(super) lately: f64,
    /// The largest jump of a training period, in the sensor's units.
    pub(super) trained: f64,
}

impl Jump {
    pub(super) fn new(level: f64) -> Self {
        Self { level, from: level, yardstick: 0.0, lately: 0.0, trained: 0.0 }
    }

    /// The jump to `value`, which is a `step` from the last, in yardsticks.
    /// `units` are those of the values.
    #[inline]
    pub(super) fn measure(
        &mut self,
        value: f64,
        step: f64,
        units: Units,
        rate: Option<LearningRate>,
    ) -> f64 {
        // A yardstick made of a few jumps may be far too short.
        let infant = rate.filter(|rate| rate.is_infant());
        let yardstick = self.lately + LULL * units.noise + units.floor;
        (self.from, self.yardstick) = (self.level, if infant.is_some() { 0.0 } else { yardstick });
        let jump = value - self.level;
        let share = infant.map_or(1.0 / LATELY, |rate| 1.0 / rate.age());
        // Repeats do not shrink the yardstick, as a stuck sensor is as noisy afterwards as before.
        let share = if step > 0.0 { share } else { 0.0 };
        self.lately = approach(self.lately, jump.abs(), share, yardstick);
        self.level = approach(self.level, value, 1.0 / SPAN, yardstick);
        match rate {
            Some(rate) if rate.is_thorough() => self.trained = max(self.trained, jump.abs()),
            // The yardstick may be shorter now than when such a jump was trained on.
            None if jump.abs() <= TRAINED * self.trained => return 0.0,
            _ => {}
        }
        self.in_yardsticks(jump)
    }

    /// The latest jump's units, given those of the values. Noise is in the yardstick already.
    pub(super) fn units(&self, units: Units) -> Units {
        Units { floor: 1.0, resolution: self.in_yardsticks(units.resolution), noise: 0.0 }
    }

    fn in_yardsticks(&self, size: f64) -> f64 {
        if self.yardstick > 0.0 { max(min(size / self.yardstick, LARGEST), -LARGEST) } else { 0.0 }
    }

    /// The values that the latest jump would have reached, had it been one of `jumps`.
    pub(super) fn values(&self, jumps: Interval) -> Interval {
        let value = |jump: f64| (self.from + jump * self.yardstick).clamp(f64::MIN, f64::MAX);
        Interval { low: value(jumps.low), high: value(jumps.high) }
    }
}
