//! What speaks against a reading.

use crate::learner::Explanation;

/// One part's case against a reading.
#[derive(Clone, Copy, Debug)]
pub(super) struct Evidence {
    /// In units of what that part tolerates, so more than 1 is odd.
    pub(super) strength: f64,
    pub(super) explanation: Explanation,
}

/// The strength of `evidence`; 0 if there is none.
pub(super) fn strength(evidence: Option<&Evidence>) -> f64 {
    evidence.map_or(0.0, |evidence| evidence.strength)
}

/// The base-2 logarithm of a `number` of at least 1, with straight lines between the powers of two.
/// Unlike `f64::log2`, it gives the same bits on every system.
#[inline]
pub(super) fn doublings(number: f64) -> f64 {
    (number.to_bits().cast_signed() - 1.0_f64.to_bits().cast_signed()) as f64 / (1_u64 << 52) as f64
}
