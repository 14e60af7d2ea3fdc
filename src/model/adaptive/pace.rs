//! How quickly a model of a given age learns and forgets.

use crate::model::interval::min;

/// Up to this age, ranges may triple with a reading, so that they find the signal's scale.
pub(super) const INFANCY: f64 = 40.0;

/// New extremes become usual over about this many readings: more than the 40 after which an equal
/// spike must still stand out, and few enough that a lasting change is soon accepted.
const LAG: f64 = 50.0;

/// An extreme that has passed takes this many times as long, so that a second is still reported.
const PASSED: f64 = 4.0;

/// A younger model lags by only this share of its age, as it has yet to see most of what is usual.
const YOUNG_LAG: f64 = 0.08;

/// The readings over which a new model forgets an extreme.
const FIRST_MEMORY: f64 = 7_000.0;

/// Memory grows by this with every reading, which is why false alarms get rarer with age.
const MEMORY_GROWTH: f64 = 1.5;

/// About two days at one reading a second: longer than a daily cycle, shorter than a season.
const LONGEST_MEMORY: f64 = 200_000.0;

/// The rates of learning for one reading.
#[derive(Debug)]
pub(super) struct Pace {
    /// The number of readings learnt from.
    pub(super) age: f64,
    /// The share of what is remembered that fades.
    pub(super) forgetting: f64,
    /// The share of a new extreme that becomes usual while it lasts.
    pub(super) catching_up: f64,
    /// The same, once it has passed.
    pub(super) catching_up_later: f64,
    /// The share of its width by which any range may grow.
    pub(super) least_growth: f64,
}

impl Pace {
    #[inline]
    pub(super) fn at(age: u64) -> Self {
        let age = age as f64;
        let catching_up = 1.0 / (1.0 + min(YOUNG_LAG * age, LAG));
        Self {
            age,
            forgetting: 1.0 / min(FIRST_MEMORY + MEMORY_GROWTH * age, LONGEST_MEMORY),
            catching_up,
            catching_up_later: catching_up * if age < INFANCY { 1.0 } else { 1.0 / PASSED },
            least_growth: if age < INFANCY { 2.0 } else { 0.0 },
        }
    }
}
