//! The paper's rolling product, over every sequence in the window.

/// Sequences whose probabilities are closer than this ratio are equally likely. It is more than
/// rounding can add up to over the largest window.
const TIE: f64 = 1.0 + 1e-9;

/// 2^256: the base of the rolling product's own exponent.
const RADIX: f64 = (1u128 << 64) as f64 * (1u128 << 64) as f64 * u128::MAX as f64;

/// Where the least likely run of `length` steps starts; the latest, if several are as unlikely.
///
/// From one sequence to the next, the product gains a step and loses one. It is kept as a
/// ratio to the least so far, with a separate exponent, so that no length makes it underflow.
pub(super) fn least_likely(steps: usize, length: usize, step: impl Fn(usize) -> f64) -> usize {
    let (mut least, mut ratio, mut exponent) = (0, 1.0, 0_u32);
    for start in 1..=steps - length {
        ratio *= step(start + length - 1) / step(start - 1);
        if ratio > RADIX * RADIX {
            (ratio, exponent) = (ratio / RADIX, exponent + 1);
        } else if exponent > 0 && ratio < RADIX {
            (ratio, exponent) = (ratio * RADIX, exponent - 1);
        } else if ratio <= TIE {
            (least, ratio) = (start, 1.0);
        }
    }
    least
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_far_below_the_range_of_f64_are_still_told_apart() {
        for (second_run, least) in [(999, 0), (1000, 3000)] {
            let is_rare = |step| step < 1000 || (3000..3000 + second_run).contains(&step);
            let step = |step| if is_rare(step) { 0.003 } else { 0.7 };
            assert_eq!(least_likely(6000, 1000, step), least);
        }
    }

    #[test]
    fn a_million_steps_do_not_drift() {
        let cycle = [0.1, 1.0 / 3.0, 0.7, 0.9, 0.3, 1.0 / 7.0, 0.6];
        assert_eq!(least_likely(1_000_000, 7, |step| cycle[step % 7]), 1_000_000 - 7);
    }
}
