//! The finest detail that a sensor shows.

use serde::{Deserialize, Serialize};

use crate::model::interval::min;

/// The smallest step passes for the sensor's resolution after this many changes. Until then, a
/// constant sensor's first few spikes would each look like a flicker of its last digit.
const CHANGES_TO_TRUST: u32 = 7;

/// Noise is the mean step over at most this many readings.
const NOISE_MEMORY: f64 = 2_000.0;

/// A sensor's resolution and noise. Every tolerance is in these units or in a range's, never in
/// absolute ones, so scaling or shifting the values changes nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Grain {
    smallest_step: f64,
    changes: u32,
    noise: f64,
}

impl Grain {
    /// The least width that any range is taken to have.
    ///
    /// A first step says nothing about scale: it may be a machine being switched on.
    pub(super) fn floor(&self) -> f64 {
        if self.changes > 1 { self.smallest_step } else { 0.0 }
    }

    /// Whether the value has changed often enough to tell what is usual for it.
    pub(super) fn is_lively(&self) -> bool {
        self.changes >= CHANGES_TO_TRUST
    }

    /// The step between neighbouring values that the sensor can show; 0 while unknown.
    pub(super) fn resolution(&self) -> f64 {
        if self.is_lively() { self.smallest_step } else { 0.0 }
    }

    /// The mean size of a step from one reading to the next.
    pub(super) fn noise(&self) -> f64 {
        self.noise
    }

    #[inline]
    pub(super) fn learn_resolution(&mut self, step: f64) {
        if step != 0.0 {
            let size = step.abs();
            self.smallest_step =
                if self.changes == 0 { size } else { min(self.smallest_step, size) };
            self.changes = self.changes.saturating_add(1);
        }
    }

    /// Adds `step` to a mean that is as good as learnt from `readings`.
    #[inline]
    pub(super) fn learn_noise(&mut self, step: f64, readings: f64) {
        self.noise =
            approach(self.noise, step.abs(), 1.0 / min(readings, NOISE_MEMORY), self.floor());
    }
}

/// Moves a running mean a `share` of the way to `target`, or all the way if that is a negligible
/// part of `scale`. Else rounding would decide where it comes to rest, and on the way to zero it
/// would turn subnormal, which is slow.
#[inline]
pub(super) fn approach(mean: f64, target: f64, share: f64, scale: f64) -> f64 {
    const NEGLIGIBLE: f64 = 1e-6;
    let gap = target - mean;
    if gap.abs() <= NEGLIGIBLE * scale { target } else { mean + share * gap }
}
