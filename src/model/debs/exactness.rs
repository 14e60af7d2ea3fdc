//! When a shortcut is sure to give what the rules give.
//!
//! `largest` is always a bound on the magnitude of the window's readings.

use super::plain::PRECISION;

/// Whether equal readings are sure to have a mean within [`PRECISION`] of them.
///
/// Then, with at most K distinct values, each is a centre that never moves, and there is nothing
/// to cluster. The mean of `count` readings is off by less than `count * largest * EPSILON`.
#[inline(always)]
pub(super) fn centres_stay_put(count: usize, largest: f64) -> bool {
    f64::from(count as u32) * largest < PRECISION / f64::EPSILON
}

/// A magnitude up to which the centres of `count` readings [stay put](centres_stay_put).
#[inline(always)]
pub(super) fn largest_that_stays_put(count: usize) -> f64 {
    PRECISION / f64::EPSILON / f64::from(count as u32 + 1)
}

/// The gap that neighbouring centres must exceed for clusters to be intervals.
///
/// With closer centres, a far reading's distances to both can round to the same number, which
/// sends it to the higher one even from below. If a window's sum could overflow, no gap will do.
#[inline(always)]
pub(super) fn least_gap(largest: f64) -> f64 {
    if largest < 1e290 { 4.0 * f64::EPSILON * largest } else { f64::INFINITY }
}
