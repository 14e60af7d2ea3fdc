//! Turns a measurement into standard deviations from what it has been so far.

use crate::model::interval::{max, min};

/// It says nothing until it has seen this many measurements.
const WARM_UP: f64 = 30.0;

/// The mean and variance are taken over at most this many measurements.
const MEMORY: f64 = 50_000.0;

/// A measurement teaches as if it were at most this many deviations from the mean.
const OUTLIER: f64 = 8.0;

/// A running mean and variance, and the largest measurement.
#[derive(Clone, Debug, Default)]
pub(super) struct Gauge {
    pub(super) count: f64,
    pub(super) mean: f64,
    pub(super) variance: f64,
    pub(super) largest: f64,
    /// What was plainly too much before the latest event, which the mean and variance take in.
    pub(super) limit: f64,
}

impl Gauge {
    pub(super) fn is_warm(&self) -> bool {
        self.count > WARM_UP
    }

    /// How many deviations above the mean `measured` is, with a deviation of at least `floor`.
    /// Then, if `learning`, it learns from it.
    #[inline]
    pub(super) fn observe(&mut self, measured: f64, floor: f64, learning: bool) -> f64 {
        let (deviation, is_warm) = (max(self.variance.sqrt(), floor), self.is_warm());
        let error = measured - self.mean;
        if learning {
            let most = OUTLIER * deviation;
            let learnt = if is_warm { max(min(error, most), -most) } else { error };
            self.count = min(self.count + 1.0, MEMORY);
            // Later measurements weigh more, because the first had little to be compared with.
            let share = 2.0 / (self.count + 1.0);
            self.mean += share * learnt;
            self.variance = (1.0 - share) * (self.variance + share * (learnt * learnt + 1e-30));
            self.largest = max(self.largest, measured);
        }
        if is_warm { error / deviation } else { 0.0 }
    }

    /// Fixes the limit at so many `deviations`, each of at least `floor`.
    pub(super) fn set_limit(&mut self, deviations: f64, floor: f64) {
        let limit = self.mean + deviations * max(self.variance.sqrt(), floor);
        self.limit = if self.is_warm() { limit } else { f64::MAX };
    }

    /// `measured` over the largest so far, which counts as at least ten `floor`s; 0 while it is young.
    pub(super) fn over_largest(&self, measured: f64, floor: f64) -> f64 {
        if self.is_warm() { measured / max(self.largest, 10.0 * floor) } else { 0.0 }
    }
}
