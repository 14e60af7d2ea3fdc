//! A closed interval of values.

use std::ops::RangeInclusive;

/// The values from `low` to `high`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Interval {
    pub(super) low: f64,
    pub(super) high: f64,
}

impl Interval {
    pub(super) fn point(value: f64) -> Self {
        Self { low: value, high: value }
    }

    pub(super) fn width(self) -> f64 {
        self.high - self.low
    }

    /// How far outside `value` is; negative inside.
    pub(super) fn excess(self, value: f64) -> f64 {
        max(value - self.high, self.low - value)
    }

    pub(super) fn clamp(self, value: f64) -> f64 {
        min(max(value, self.low), self.high)
    }

    /// The smallest interval that holds both.
    pub(super) fn join(self, other: Self) -> Self {
        Self { low: min(self.low, other.low), high: max(self.high, other.high) }
    }

    pub(super) fn widened(self, by: f64) -> Self {
        Self { low: self.low - by, high: self.high + by }
    }

    pub(super) fn shifted(self, by: f64) -> Self {
        Self { low: self.low + by, high: self.high + by }
    }

    /// The interval with each end moved a `share` of the way to that of `target`.
    pub(super) fn towards(self, target: Self, share: f64) -> Self {
        Self {
            low: self.low + share * (target.low - self.low),
            high: self.high + share * (target.high - self.high),
        }
    }
}

impl From<Interval> for RangeInclusive<f64> {
    fn from(interval: Interval) -> Self {
        interval.low..=interval.high
    }
}

/// The larger of two numbers that are not NaN. It is one instruction; `f64::max` takes several.
pub(super) fn max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// The smaller of two numbers that are not NaN; see [`max`].
pub(super) fn min(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
