//! Forecasts the next value, by least squares on a few other guesses at it.

use crate::model::interval::min;

/// The guesses: the second and third last values, the long average, and the best match's sequel.
const INPUTS: usize = 4;

/// The weights are worked out afresh once in so many readings.
const REFIT: u64 = 32;

/// The sums fade over about this many readings.
const MEMORY: f64 = 8_000.0;

/// An error of more than this many times the usual teaches only as much as one of that size.
const OUTLIER: f64 = 4.0;

/// The usual error is taken over at most this many readings.
const ERROR_MEMORY: f64 = 1_000.0;

/// This share of the inputs' variance is added to each, so that inputs that agree do no harm.
const RIDGE: f64 = 1e-4;

/// A linear forecast of the step from the last value to the next.
#[derive(Clone, Debug, Default)]
pub(super) struct Forecast {
    /// The last three values, the latest first.
    pub(super) last: [f64; 3],
    /// The normal equations: each input's products with every input, and with the step.
    pub(super) sums: [[f64; INPUTS + 1]; INPUTS],
    pub(super) weights: [f64; INPUTS],
    pub(super) mean_square_error: f64,
    pub(super) count: u64,
}

impl Forecast {
    /// The next value has nothing to do with those before it, and will be `value`.
    pub(super) fn interrupt(&mut self, value: f64) {
        self.last = [value; 3];
    }

    /// What was forecast in place of `value`, given the signal's `average` and what followed the
    /// best match. Then, if `learning`, it learns from the difference.
    #[inline]
    pub(super) fn observe(
        &mut self,
        value: f64,
        average: f64,
        matched: Option<f64>,
        learning: bool,
    ) -> f64 {
        let [last, second, third] = self.last;
        self.last = [value, last, second];
        let row = [second, third, average, matched.unwrap_or(last), value].map(|it| it - last);
        let step: f64 = self.weights.iter().zip(row).map(|(weight, input)| weight * input).sum();
        if learning {
            self.learn(row, row[INPUTS] - step);
        }
        last + step
    }

    #[inline]
    fn learn(&mut self, row: [f64; INPUTS + 1], error: f64) {
        self.count += 1;
        let (square, most) = (error * error, OUTLIER * OUTLIER * self.mean_square_error + 1e-12);
        let weight = if square > most && self.count > REFIT { most / square } else { 1.0 };
        self.mean_square_error += (weight * square + 1e-18 - self.mean_square_error)
            / min(self.count as f64, ERROR_MEMORY);
        for (sums, input) in self.sums.iter_mut().zip(row) {
            for (sum, other) in sums.iter_mut().zip(row) {
                *sum += weight * input * other;
            }
        }
        if self.count.is_multiple_of(REFIT) {
            self.refit();
        }
    }

    /// Solves the normal equations by Gaussian elimination, which needs no pivoting for them.
    #[cold]
    fn refit(&mut self) {
        let mut rows = self.sums;
        let variance = (0..INPUTS).map(|at| rows[at][at]).sum::<f64>() / INPUTS as f64;
        (0..INPUTS).for_each(|at| rows[at][at] += RIDGE * variance + 1e-12);
        for at in 0..INPUTS {
            let pivot = rows[at].map(|sum| sum / rows[at][at]);
            rows =
                rows.map(|row| std::array::from_fn(|column| row[column] - row[at] * pivot[column]));
            rows[at] = pivot;
        }
        self.weights = rows.map(|row| row[INPUTS]);
        // A signal that has gone flat would fade the sums to subnormal numbers, which are slow.
        if variance > 1e-12 {
            self.sums = self.sums.map(|row| row.map(|sum| sum * (1.0 - REFIT as f64 / MEMORY)));
        }
    }
}
