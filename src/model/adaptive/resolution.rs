//! The finest detail that a sensor shows.

use crate::model::interval::{max, min};

/// Values are clamped to this, so that sums and differences of a few stay finite.
pub(super) const LARGEST: f64 = 1e305;

/// The smallest step passes for the sensor's resolution after this many changes. Until then, a
/// constant sensor's first few spikes would each look like a flicker of its last digit.
const CHANGES_TO_TRUST: u32 = 7;

/// A sensor counts as coarse only if this share of its readings are repeats. A machine that
/// alternates between two levels takes only large steps, but its sensor is not coarse.
const COARSE: f64 = 0.03;

/// Noise's mean step is at most about this share of its range. Larger steps are a pattern's.
const NOISIEST: f64 = 0.25;

/// Noise is the mean step over at most this many readings.
const NOISE_MEMORY: f64 = 1_000.0;

/// An average is finer than the sensor's resolution only if the value changes at least once in so
/// many readings. With rarer changes, the average moves in the same whole steps as the value.
const DITHER: f64 = 4.0;

/// A sensor's resolution and noise. Every tolerance is in these units or in a range's, never in
/// absolute ones, so scaling or shifting the values changes nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Resolution {
    /// The smallest change between successive readings; 0 until the value has changed.
    pub(super) smallest_step: f64,
    /// The smallest step, but 0 until the value has changed twice.
    pub(super) floor: f64,
    pub(super) changes: u32,
    pub(super) noise: f64,
    /// The share of readings that equal the one before.
    pub(super) repeats: f64,
}

/// The [`Resolution`] of one feature of the signal.
#[derive(Clone, Copy, Debug)]
pub(super) struct Units {
    /// The least width that the feature's range is taken to have.
    pub(super) floor: f64,
    /// The step between neighbouring values of the feature; 0 while unknown.
    pub(super) resolution: f64,
    /// The mean size of a step from one reading to the next, as far as noise makes it.
    pub(super) noise: f64,
}

impl Units {
    /// The units of an average that leaves a share `gain` of the noise, if the values span `width`.
    #[inline]
    pub(super) fn averaged(self, gain: f64, width: f64) -> Self {
        // The average of a two-valued signal is its duty cycle, which has no such steps.
        let stair = min(self.resolution - DITHER * self.noise, width - self.resolution);
        Self {
            floor: gain * self.floor,
            resolution: max(gain * self.resolution, stair),
            noise: gain * self.noise,
        }
    }
}

impl Resolution {
    /// The units of the raw values.
    #[inline]
    pub(super) fn units(&self) -> Units {
        let is_coarse = self.has_varied() & (self.repeats > COARSE);
        let resolution = if is_coarse { self.smallest_step } else { 0.0 };
        Units { floor: self.floor, resolution, noise: self.noise }
    }

    /// Whether the value has changed often enough to tell what is usual for it.
    pub(super) fn has_varied(&self) -> bool {
        self.changes >= CHANGES_TO_TRUST
    }

    /// Whether no step has been much smaller than the mean one.
    pub(super) fn has_deadband(&self) -> bool {
        self.smallest_step > self.noise / 4.0
    }

    #[inline]
    pub(super) fn learn_resolution(&mut self, step: f64) {
        let before = self.smallest_step;
        if (step > 0.0) & ((step < before) | (before == 0.0)) {
            self.smallest_step = step;
        }
        self.changes = (self.changes + u32::from(step > 0.0)).min(CHANGES_TO_TRUST);
        // A first step says nothing about scale by itself: it may be a machine being switched on.
        self.floor = min(before, self.smallest_step);
    }

    /// Adds a `step` between values that span `width`, to means learnt from so many `readings`.
    #[inline]
    pub(super) fn learn_noise(&mut self, step: f64, width: f64, readings: f64) {
        let share = 1.0 / min(readings, NOISE_MEMORY);
        let noise = approach(self.noise, min(step, width), share, self.smallest_step);
        self.noise = min(noise, NOISIEST * width);
        self.repeats = approach(self.repeats, f64::from(step == 0.0), share, 1.0);
    }
}

/// Moves a running mean a `share` of the way to `target`, or all the way if that is a negligible
/// part of `scale`. Without that, rounding would decide where the mean comes to rest, and on the
/// way to zero it would turn subnormal, which is slow.
#[inline]
pub(super) fn approach(mean: f64, target: f64, share: f64, scale: f64) -> f64 {
    const NEGLIGIBLE: f64 = 1e-6;
    let gap = target - mean;
    if gap.abs() <= NEGLIGIBLE * scale { target } else { mean + share * gap }
}
