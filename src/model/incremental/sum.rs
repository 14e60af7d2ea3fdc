//! A running sum that does not drift.

/// Terms are scaled by this power of two, so that a whole window of them cannot overflow.
const SCALE: f64 = 1.0 / (1 << 22) as f64;

/// A sum with twice the digits of an `f64`, which is enough to be exact for real sensors, and
/// that knows when it was not.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sum {
    pub(super) high: f64,
    pub(super) low: f64,
    /// A bound on what rounding has dropped.
    pub(super) lost: f64,
}

impl Sum {
    pub(super) fn add(&mut self, term: f64) {
        let (high, carry) = two_sum(self.high, term * SCALE);
        let (low, lost) = two_sum(self.low, carry);
        *self = Self { high, low, lost: self.lost + lost.abs() };
    }

    /// Whether what was dropped could show in the mean, as after huge terms have come and gone.
    pub(super) fn has_drifted(&self) -> bool {
        self.lost > (self.high + self.low).abs() * f64::EPSILON
    }

    pub(super) fn mean(&self, count: u32) -> f64 {
        (self.high + self.low) / (f64::from(count) * SCALE)
    }
}

impl FromIterator<f64> for Sum {
    fn from_iter<I: IntoIterator<Item = f64>>(terms: I) -> Self {
        let mut sum = Self::default();
        terms.into_iter().for_each(|term| sum.add(term));
        sum
    }
}

/// The rounded sum, and exactly what rounding took from it (Knuth).
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_share = sum - a;
    (sum, (a - (sum - b_share)) + (b - b_share))
}
