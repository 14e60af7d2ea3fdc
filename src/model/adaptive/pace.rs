//! How quickly a model of a given age learns and forgets.

use crate::model::interval::min;

/// Up to this age, a model is finding the signal's scale.
const INFANCY: f64 = 40.0;

/// Ranges relax once in so many readings, which is far cheaper than a little at each. A prime, so
/// as not to keep step with a machine's cycle.
pub(super) const STRIDE: u64 = 7;

/// A new extreme becomes usual over about this many readings.
const LAG: f64 = 50.0;

/// An event that has passed takes this many times as long, so that an equal one is still reported.
const PASSED: f64 = 4.0;

/// A younger model lags by only this share of its age, as it has yet to see most of what is usual.
const YOUNG_LAG: f64 = 0.08;

/// The readings over which a new model forgets an extreme.
const FIRST_MEMORY: f64 = 7_000.0;

/// Memory grows by this with every reading, which is why false alarms get rarer with age.
const MEMORY_GROWTH: f64 = 1.5;

/// About two days at one reading a second: longer than a daily cycle, shorter than a season.
const LONGEST_MEMORY: f64 = 200_000.0;

/// The rates of learning, each as a share for one reading, of a model that has seen so many.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace(pub(super) u64);

impl Pace {
    pub(super) fn age(self) -> f64 {
        self.0 as f64
    }

    pub(super) fn is_infant(self) -> bool {
        self.age() < INFANCY
    }

    /// Whether ranges relax at this reading.
    pub(super) fn is_stride(self) -> bool {
        self.0.is_multiple_of(STRIDE)
    }

    /// How much of what is remembered fades.
    pub(super) fn forgetting(self) -> f64 {
        1.0 / min(FIRST_MEMORY + MEMORY_GROWTH * self.age(), LONGEST_MEMORY)
    }

    /// How much of a new extreme becomes usual, or of an event that has `passed`.
    pub(super) fn catching_up(self, passed: bool) -> f64 {
        let lag = 1.0 + min(YOUNG_LAG * self.age(), LAG);
        1.0 / if passed && !self.is_infant() { PASSED * lag } else { lag }
    }
}
