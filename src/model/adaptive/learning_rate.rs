//! How quickly a model of a given age learns and forgets.

use crate::model::interval::min;

/// For this many readings, a model is finding the signal's scale.
const INFANCY: f64 = 40.0;

/// Ranges relax once in so many readings, which is far cheaper than a little at each. A prime, so
/// as not to keep step with a machine's cycle.
pub(super) const STRIDE: u64 = 7;

/// A new extreme becomes usual over about this many readings.
const LAG: f64 = 50.0;

/// The extreme of an event that is over takes this many times as long to become usual, so that a
/// second event like it is still reported.
const PASSED: f64 = 4.0;

/// A younger model lags by only this share of its age, as it has yet to see most of what is usual.
const YOUNG_LAG: f64 = 0.08;

/// The readings over which a new model forgets an extreme.
const FIRST_MEMORY: f64 = 7_000.0;

/// Memory grows by this with every reading, which is why false alarms get rarer with age.
const MEMORY_GROWTH: f64 = 1.5;

/// Memory stops growing at about two days of one reading a second, which outlasts a daily cycle.
const LONGEST_MEMORY: f64 = 200_000.0;

/// The learning rates of a model. Each is a share per reading.
#[derive(Clone, Copy, Debug)]
pub(super) struct LearningRate {
    pub(super) readings: u64,
    pub(super) thorough: bool,
}

impl LearningRate {
    pub(super) fn age(self) -> f64 {
        self.readings as f64
    }

    /// Whether this is a training period, whose readings are all known to be good. Each is then
    /// learnt whole and at once, and none is forgotten.
    pub(super) fn is_thorough(self) -> bool {
        self.thorough
    }

    pub(super) fn is_infant(self) -> bool {
        self.age() < INFANCY
    }

    /// Whether ranges relax at this reading.
    pub(super) fn is_stride(self) -> bool {
        self.readings.is_multiple_of(STRIDE)
    }

    /// The share of a remembered extreme that fades at each reading.
    pub(super) fn forgetting(self) -> f64 {
        f64::from(!self.thorough) / min(FIRST_MEMORY + MEMORY_GROWTH * self.age(), LONGEST_MEMORY)
    }

    /// The share of a new extreme that becomes usual at each reading; less if it has `passed`.
    pub(super) fn catching_up(self, passed: bool) -> f64 {
        let lag = 1.0 + min(YOUNG_LAG * self.age(), LAG);
        1.0 / if passed && !self.is_infant() { PASSED * lag } else { lag }
    }
}
