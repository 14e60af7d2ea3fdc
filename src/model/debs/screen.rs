//! Finds, for many successive small windows at once, the few that need a closer look.
//!
//! With nothing to cluster, a window's probability follows from which of its readings are equal.
//! That is counted here for a whole stretch of windows side by side, a byte for each, in loops that
//! the compiler turns into vector instructions. No result comes from here: a window that is not
//! clearly ordinary goes to the kernel.

use super::{
    exactness::centres_stay_put,
    lanes::{LANES, Lanes, block},
};
use crate::model::Parameters;

/// How many windows are screened at once.
pub(super) const STRETCH: usize = 32;

/// A stretch's values, after a block that ends with the window before it.
pub(super) type Values = [f64; LANES + STRETCH];

/// A number for each window of a stretch.
type Counts = [u8; STRETCH];

/// Covers the rounding of products in `f32`, many times over.
const MARGIN: f32 = 1.001;

/// For each distance, whether each value equals the one that far before it: 1 or 0.
struct Equalities([[u8; LANES + STRETCH]; LANES]);

impl Equalities {
    #[inline(always)]
    fn new(lanes: impl Lanes, values: &Values, window: usize) -> Self {
        let mut padded = [0.0; 2 * LANES + STRETCH];
        padded[LANES..].copy_from_slice(values);
        let mut equal = [[1; LANES + STRETCH]; LANES];
        for (distance, equal) in equal.iter_mut().enumerate().take(window).skip(1) {
            for (number, flags) in equal.as_chunks_mut().0.iter_mut().enumerate() {
                let start = (number + 1) * LANES;
                *flags = lanes.equal(block(&padded, start), block(&padded, start - distance));
            }
        }
        Self(equal)
    }

    /// For each window, how many of its readings equal an older one.
    #[inline(always)]
    fn repeats(&self, window: usize) -> Counts {
        let (mut is_repeat, mut repeats) = ([0; LANES + STRETCH], [0; STRETCH]);
        for reach in 1..window {
            is_repeat.iter_mut().zip(&self.0[reach % LANES]).for_each(|(any, equal)| *any |= equal);
            let reaching = at_age(&is_repeat, window - 1 - reach);
            repeats
                .iter_mut()
                .zip(reaching)
                .for_each(|(sum, it)| *sum = u8::wrapping_add(*sum, *it));
        }
        repeats
    }
}

/// For each window, the entry of its reading of that `age`. The newest has age 0.
#[inline(always)]
fn at_age(by_value: &[u8; LANES + STRETCH], age: usize) -> &Counts {
    by_value[LANES - age % LANES..].first_chunk().expect("a whole stretch")
}

/// For each window of the stretch, false if it is surely no anomaly.
#[inline(always)]
pub(super) fn suspects(
    lanes: impl Lanes,
    values: &Values,
    window: usize,
    parameters: &Parameters,
) -> [bool; STRETCH] {
    let (mut is_constant, mut is_modest) = (true, true);
    for value in values {
        is_constant &= *value == values[0];
        is_modest &= centres_stay_put(LANES, value.abs());
    }
    if is_constant || parameters.clusters() == 1 {
        return [false; STRETCH];
    }

    let equal = Equalities::new(lanes, values, window);
    let mut suspects = [!is_modest; STRETCH];
    if let Some(fewest @ 1..) = window.checked_sub(parameters.clusters()) {
        for (suspect, repeats) in suspects.iter_mut().zip(equal.repeats(window)) {
            *suspect |= repeats < fewest as u8;
        }
    }

    // The probability is the product of the one count over that of the other.
    let (mut all_same, mut all_leaving) = ([1.0_f32; STRETCH], [1.0_f32; STRETCH]);
    for from in 1..=parameters.transitions() {
        let (mut same, mut leaving): (Counts, Counts) = ([0; STRETCH], [0; STRETCH]);
        for age in 1..window {
            let (equal, newer) = (&equal.0[age.abs_diff(from) % LANES], age.min(from));
            let (leaves, arrives) = (at_age(equal, newer), at_age(equal, newer - 1));
            for lane in 0..STRETCH {
                leaving[lane] = leaving[lane].wrapping_add(leaves[lane]);
                same[lane] = same[lane].wrapping_add(leaves[lane] & arrives[lane]);
            }
        }
        for lane in 0..STRETCH {
            all_same[lane] *= f32::from(same[lane]);
            all_leaving[lane] *= f32::from(leaving[lane]);
        }
    }
    let limit = MARGIN * parameters.threshold() as f32;
    for lane in 0..STRETCH {
        suspects[lane] |= all_same[lane] < limit * all_leaving[lane];
    }
    suspects
}
