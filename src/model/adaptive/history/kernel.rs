//! The inner loop of matching: one pass over the past values and their running distances.
//!
//! Both versions do the same single-precision operations on each element, with no fused
//! multiply-add and no sum across elements, so they give the same bits on every processor.

/// A distance keeps this share of itself at each value, so it spans about [`SPAN`] of them.
const KEPT: f32 = 1.0 - 1.0 / SPAN as f32;

/// The length of the stretch that is compared.
pub(super) const SPAN: usize = 16;

/// Distances fade no further than this, because subnormal numbers are slow.
const LEAST: f32 = 1e-30;

/// A key's last bits hold the lag, so that the least key tells where the least distance is.
pub(super) const LAG_BITS: u32 = (1 << 14) - 1;

/// Adds to each of `distances` how far `value` is from its `past` value. The first is at `lag`.
/// Returns the least key, of which [`LAG_BITS`] are the lag; `u32::MAX` if there is none.
#[inline]
pub(super) fn update(value: f32, past: &[f32], distances: &mut [f32], lag: u32) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        return simd.vectorize(avx2::Update { simd, value, past, distances, lag });
    }
    plain(value, past, distances, lag)
}

#[inline(always)]
fn plain(value: f32, past: &[f32], distances: &mut [f32], lag: u32) -> u32 {
    let mut least = u32::MAX;
    for ((distance, past), lag) in distances.iter_mut().zip(past).zip(lag..) {
        let miss = value - past;
        *distance = (*distance * KEPT + miss * miss).max(LEAST);
        // Positive numbers are in the same order as their bits.
        least = least.min(distance.to_bits() & !LAG_BITS | lag);
    }
    least
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::__m256;

    use pulp::{NullaryFnOnce, cast, x86::V3};

    use super::{KEPT, LAG_BITS, LEAST, plain};

    pub(super) struct Update<'a> {
        pub(super) simd: V3,
        pub(super) value: f32,
        pub(super) past: &'a [f32],
        pub(super) distances: &'a mut [f32],
        pub(super) lag: u32,
    }

    impl NullaryFnOnce for Update<'_> {
        type Output = u32;

        #[inline(always)]
        fn call(self) -> u32 {
            let Self { simd: V3 { avx, avx2, .. }, value, past, distances, lag } = self;
            let (past, last_past) = past.as_chunks::<8>();
            let (distances, last_distances) = distances.as_chunks_mut::<8>();
            let [values, kept, floor] = [value, KEPT, LEAST].map(|it| avx._mm256_set1_ps(it));
            let [mut least, eight, high_bits] =
                [u32::MAX, 8, !LAG_BITS].map(|it| avx._mm256_set1_epi32(it.cast_signed()));
            let mut lags = cast([0, 1, 2, 3, 4, 5, 6, 7].map(|lane: u32| lag + lane));
            for (distance, &past) in distances.iter_mut().zip(past) {
                let miss = avx._mm256_sub_ps(values, cast!(past));
                let faded = avx._mm256_mul_ps(cast!(*distance), kept);
                let sum = avx._mm256_add_ps(faded, avx._mm256_mul_ps(miss, miss));
                let sum: __m256 = avx._mm256_max_ps(sum, floor);
                *distance = cast!(sum);
                let key = avx2._mm256_or_si256(avx2._mm256_and_si256(cast!(sum), high_bits), lags);
                least = avx2._mm256_min_epu32(least, key);
                lags = avx2._mm256_add_epi32(lags, eight);
            }
            let rest = plain(value, last_past, last_distances, lag + 8 * past.len() as u32);
            cast::<_, [u32; 8]>(least).into_iter().fold(rest, u32::min)
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[test]
    fn the_vectorised_pass_gives_the_plain_ones_bits() {
        let mut random = Rng::with_seed(1);
        for length in 0..70 {
            // Few different values, so that distances tie and fade to their floor.
            let scale = [1e-14, 1.0, 1e7][length % 3];
            let mut value = || scale * f32::from(random.u8(..3));
            let (mut fast, mut slow) = (vec![0.0; length], vec![0.0; length]);
            for lag in 0..40 {
                let (past, value): (Vec<_>, _) = ((0..length).map(|_| value()).collect(), value());
                assert_eq!(
                    update(value, &past, &mut fast, lag),
                    plain(value, &past, &mut slow, lag)
                );
                assert_eq!(fast, slow);
            }
        }
    }
}
