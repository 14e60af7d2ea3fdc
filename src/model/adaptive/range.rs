//! The values that one feature of a signal usually takes.

use super::{
    learning_rate::{LearningRate, STRIDE},
    resolution::approach,
};
use crate::model::interval::{Interval, max, min};

/// A range learnt from n readings may be passed by `DOUBT / n` of its width, because ordinary
/// values often fall outside a young range.
const DOUBT: f64 = 20.0;

/// However much a range has just grown, it counts as learnt from this many readings. This bounds
/// the doubt, so that a clear event is never excused.
const LEAST_EXPERIENCE: f64 = 50.0;

/// Extremes that widen a range by this factor were an event. Lesser ones are drift or noise.
const STOOD_OUT: f64 = 1.15;

/// A range that takes in new extremes by steps and late, and forgets old ones gradually.
#[derive(Clone, Debug)]
pub(super) struct Range {
    /// The extent of the values. One reading stretches it only a little, so a glitch does no harm.
    pub(super) reach: Interval,
    /// The range that readings are judged by. It lags behind `reach`, so that a steady climb
    /// ends up outside it.
    pub(super) usual: Interval,
    /// The effective number of readings behind the range. It falls when the range grows, since
    /// growth shows that the earlier readings were not representative.
    pub(super) experience: f64,
}

impl Range {
    pub(super) fn new(usual: Interval) -> Self {
        Self { reach: usual, usual, experience: 1.0 }
    }

    /// The share of its width by which the range may be passed, because it rests on few readings.
    pub(super) fn doubt(&self) -> f64 {
        DOUBT / self.experience
    }

    /// Counts the range as learnt from no more than `readings`.
    pub(super) fn limit_experience(&mut self, readings: f64) {
        self.experience = min(self.experience, readings);
    }

    /// Stretches towards `value` by at most `growth` times its width, taken as at least `floor`.
    pub(super) fn stretch(&mut self, value: f64, growth: f64, floor: f64) {
        let width = max(self.reach.width(), floor);
        let allowed = self.reach.widened(growth * width).clamp(value);
        self.reach = self.reach.join(Interval::point(allowed));
        if self.reach.width() > width {
            let kept = (width / self.reach.width()).powi(2);
            self.experience = max(self.experience * kept, min(self.experience, LEAST_EXPERIENCE));
        }
    }

    /// Takes in `value` whole and at once.
    pub(super) fn include(&mut self, value: f64) {
        self.reach = self.reach.join(Interval::point(value));
        self.usual = self.reach;
    }

    /// Shrinks `reach` towards the latest `value`, and moves `usual` towards `reach`, by as much
    /// as [`STRIDE`] readings call for.
    #[inline]
    pub(super) fn relax(&mut self, value: f64, rate: LearningRate) {
        let readings = STRIDE as f64;
        self.experience += readings;
        let present = Interval::point(self.reach.clamp(value));
        self.reach = self.reach.towards(present, readings * rate.forgetting());
        let stood_out = self.reach.width() > STOOD_OUT * self.usual.width();
        let share = readings * rate.catching_up(stood_out && self.usual.excess(value) <= 0.0);
        let Interval { low, high } = self.reach;
        let trail = |end, target| self.reach.clamp(approach(end, target, share, high - low));
        self.usual =
            Interval { low: trail(self.usual.low, low), high: trail(self.usual.high, high) };
    }
}
