//! The little linear algebra that the regression needs.
//!
//! Sums run in a fixed order, over lanes that the compiler can vectorise. A library would pick its
//! kernels by processor, and results would then differ from host to host.

use std::{
    iter::Sum,
    ops::{AddAssign, Mul},
};

const LANES: usize = 8;

#[inline]
pub(in super::super) fn dot<T>(a: &[T], b: &[T]) -> T
where
    T: Copy + Default + AddAssign + Mul<Output = T> + Sum,
{
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [T::default(); LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(&a, &b)| a * b)).sum()
}

/// The inverse, row after row, of the positive definite matrix whose lower triangle `entry` gives.
pub(super) fn invert(size: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    let span = |row: usize, from: usize, to: usize| row * size + from..row * size + to;
    // The Cholesky factor.
    let mut lower = vec![0.0; size * size];
    for i in 0..size {
        for j in 0..=i {
            let rest = entry(i, j) - dot(&lower[span(i, 0, j)], &lower[span(j, 0, j)]);
            // Rounding can leave a pivot just below zero.
            lower[i * size + j] =
                if i == j { rest.max(1e-12).sqrt() } else { rest / lower[j * size + j] };
        }
    }
    // The transpose of the factor's inverse.
    let mut upper = vec![0.0; size * size];
    for j in 0..size {
        for i in j..size {
            let known = dot(&lower[span(i, j, i)], &upper[span(j, j, i)]);
            upper[j * size + i] = (f64::from(i == j) - known) / lower[i * size + i];
        }
    }
    let mut inverse = lower;
    for i in 0..size {
        for j in 0..=i {
            let product = dot(&upper[span(i, i, size)], &upper[span(j, i, size)]);
            (inverse[i * size + j], inverse[j * size + i]) = (product, product);
        }
    }
    inverse
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matrix_times_its_inverse_is_the_identity() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in [1, 2, 7, 8, 9, 30] {
            let mut vector = || (0..size + 5).map(|_| random.f64() - 0.5).collect::<Vec<_>>();
            let vectors: Vec<_> = (0..size).map(|_| vector()).collect();
            let entry = |i: usize, j: usize| -> f64 {
                vectors[i].iter().zip(&vectors[j]).map(|(a, b)| a * b).sum()
            };
            let inverse = invert(size, entry);
            for (i, j) in itertools::iproduct!(0..size, 0..size) {
                let product: f64 = (0..size).map(|k| entry(i, k) * inverse[k * size + j]).sum();
                assert!((product - f64::from(i == j)).abs() < 1e-9);
            }
        }
    }
}
