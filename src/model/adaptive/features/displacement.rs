//! How the features stand against the ranges that were usual before an event.

use super::{Excess, FAST, Features, MEDIUM, SLOW, TOLERANCE, VALUE};
use crate::{
    learner::{Cause, Explanation},
    model::interval::{Interval, max, min},
};

/// An average is back in its range once it is within this share of the values' range of it.
const FINEST: f64 = 0.02;

impl Features {
    /// The average to watch through an event that begins with this `excess`, and the range that it
    /// must return to: the one that is out of range, or the slow one if it has been creeping out.
    pub(in crate::model::adaptive) fn straying(&self, excess: Excess) -> Option<(usize, Interval)> {
        let slow = self.ranges[SLOW].usual;
        let (feature, usual) = match excess.feature {
            FAST..=SLOW => (excess.feature, excess.usual),
            _ if slow.excess(self.values[SLOW]) > 0.0 => (SLOW, slow),
            _ => return None,
        };
        // An average never quite gets back to a constant value.
        Some((feature, usual.widened(FINEST * self.reach().width())))
    }

    /// Whether the medium average has never been at `level`, or near it.
    pub(in crate::model::adaptive) fn is_new_average(&self, level: f64) -> bool {
        self.ranges[MEDIUM].usual.excess(level) > TOLERANCE * self.reach().width()
    }

    /// Whether the latest value is only a step away from a `usual` range that has no scale yet.
    pub(in crate::model::adaptive) fn is_first_tick(&self, usual: Interval) -> bool {
        let step = 1.5 * self.resolution.smallest_step;
        !self.resolution.has_varied() && usual.width() < step && usual.excess(self.latest()) < step
    }

    /// How far both the value and the level are outside the level's range, in widths of the
    /// value's. The ranges are those that [`usual`](Self::usual) gave earlier.
    pub(in crate::model::adaptive) fn displacement(&self, [values, levels]: [Interval; 2]) -> f64 {
        let excess = min(levels.excess(self.values[VALUE]), levels.excess(self.values[FAST]));
        let width = max(values.width(), self.resolution.units().resolution);
        if excess > 0.0 { excess / width } else { 0.0 }
    }

    /// Describes that displacement.
    pub(in crate::model::adaptive) fn explain_displacement(
        &self,
        [values, levels]: [Interval; 2],
    ) -> Explanation {
        let (cause, seen, expected) = match self.values[VALUE] {
            value if values.excess(value) > 0.0 => (Cause::Value, value, values),
            _ => (Cause::Level, self.values[FAST], levels),
        };
        Explanation::new(cause, seen).with_expected(expected.into())
    }

    /// The usual ranges of the value and of the level, as they stand.
    pub(in crate::model::adaptive) fn usual(&self) -> [Interval; 2] {
        [VALUE, FAST].map(|feature| self.ranges[feature].usual)
    }

    /// Whether the value or the level is outside ranges that [`usual`](Self::usual) gave earlier.
    pub(in crate::model::adaptive) fn has_left(&self, usual: [Interval; 2]) -> bool {
        // An average never quite reaches a constant value, so some tolerance is needed.
        let room = TOLERANCE * self.ranges[VALUE].reach.width();
        [VALUE, FAST]
            .into_iter()
            .zip(usual)
            .any(|(feature, usual)| usual.excess(self.values[feature]) > room)
    }
}
