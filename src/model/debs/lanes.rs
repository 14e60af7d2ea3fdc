//! Testing a block of values at once: with AVX2 where the processor has it, else one by one.
//!
//! The kernels are written once, over [`Lanes`], and [`dispatch`] compiles them for both. Only what
//! is inlined into it may use AVX2, which is why they are so full of `#[inline(always)]`.

use std::hint::select_unpredictable;

use crate::model::clustering::goes_down;

/// Values in a block.
pub(super) const LANES: usize = 16;

/// Bytes in a block.
pub(super) const BYTES: usize = 32;

pub(super) type Block<T = f64> = [T; LANES];

/// The block that starts at `start`.
#[inline(always)]
pub(super) fn block(values: &[f64], start: usize) -> &Block {
    values[start..start + LANES].as_array().expect("a whole block")
}

/// Chooses without a branch. The compiler only promises that for integers.
#[inline(always)]
pub(super) fn choose(condition: bool, yes: f64, no: f64) -> f64 {
    let mask = u64::from(condition).wrapping_neg();
    f64::from_bits(yes.to_bits() & mask | no.to_bits() & !mask)
}

/// A question about a value. Its kind is always known at compile time.
#[derive(Clone, Copy)]
pub(super) enum Predicate {
    IsNan,
    Equal(f64),
    Below(f64),
    AtMost(f64),
    /// Whether it is at least the first bound, and below the second.
    Within(f64, f64),
    /// Whether it is nearer to the first of two centres; see [`goes_down`].
    GoesDown(f64, f64),
}

impl Predicate {
    #[inline(always)]
    pub(super) fn passes(self, value: f64) -> bool {
        match self {
            Self::IsNan => value.is_nan(),
            Self::Equal(other) => value == other,
            Self::Below(limit) => value < limit,
            Self::AtMost(limit) => value <= limit,
            Self::Within(low, high) => (low <= value) & (value < high),
            Self::GoesDown(lower, upper) => goes_down(value, lower, upper),
        }
    }
}

/// An instruction set. The provided methods are the portable ones.
pub(super) trait Lanes: pulp::Simd {
    /// A bit for each value that passes.
    #[inline(always)]
    fn mask(self, block: &Block, predicate: Predicate) -> u16 {
        block.iter().rev().fold(0, |mask, &value| mask << 1 | u16::from(predicate.passes(value)))
    }

    /// How many values pass.
    #[inline(always)]
    fn count(self, block: &Block, predicate: Predicate) -> usize {
        block.iter().filter(|&&value| predicate.passes(value)).count()
    }

    /// 1 where two blocks are equal, and 0 elsewhere.
    #[inline(always)]
    fn equal(self, one: &Block, other: &Block) -> Block<u8> {
        std::array::from_fn(|lane| u8::from(one[lane] == other[lane]))
    }

    /// A bit for each byte that is `wanted`.
    #[inline(always)]
    fn byte_mask(self, block: &[u8; BYTES], wanted: u8) -> u32 {
        block.iter().rev().fold(0, |mask, &byte| mask << 1 | u32::from(byte == wanted))
    }

    /// How many values pass a test that holds for a prefix of them. They must be ascending, and
    /// end in a block of infinities, which the test must fail.
    #[inline(always)]
    fn partition_point(self, values: &[f64], predicate: Predicate) -> usize {
        let (mut start, mut size) = (0, values.len() - LANES);
        while size > LANES {
            let half = size / 2;
            start =
                select_unpredictable(predicate.passes(values[start + half]), start + half, start);
            size -= half;
        }
        start + self.count(block(values, start), predicate)
    }
}

impl Lanes for pulp::Scalar {}

/// Evaluates `$kernel` with `$lanes` bound to the instruction set that a [`pulp::Arch`] names.
macro_rules! dispatch {
    ($arch:expr, |$lanes:ident| $kernel:expr) => {
        match $arch {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3($lanes) => $crate::model::debs::lanes::with_avx2(
                $lanes,
                #[inline(always)]
                move || $kernel,
            ),
            _ => $crate::model::debs::lanes::portably(move |$lanes| $kernel),
        }
    };
}
pub(super) use dispatch;

/// The `FnOnce` bound matters: without it the closure is called through a shim that may not be
/// inlined, and every vector instruction becomes a call.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn with_avx2<T>(simd: pulp::x86::V3, kernel: impl FnOnce() -> T) -> T {
    simd.vectorize(kernel)
}

/// Keeps the portable kernel out of line, so that it does not bloat the AVX2 path.
#[inline(never)]
pub(super) fn portably<T>(kernel: impl FnOnce(pulp::Scalar) -> T) -> T {
    kernel(pulp::Scalar)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use pulp::{cast, f64x4, m64x4, x86::V3};

    use super::{BYTES, Block, Lanes, Predicate};

    impl Lanes for V3 {
        #[inline(always)]
        fn mask(self, block: &Block, predicate: Predicate) -> u16 {
            let mut mask = 0;
            for (quarter, values) in block.as_chunks::<4>().0.iter().enumerate() {
                let passed = cast(passes(self, cast(*values), predicate));
                mask |= self.avx._mm256_movemask_pd(passed) << (4 * quarter);
            }
            mask as u16
        }

        #[inline(always)]
        fn count(self, block: &Block, predicate: Predicate) -> usize {
            // Packing is quicker than masking, but shuffles the lanes and leaves two bytes of each.
            let ([a, b, c, d], avx2): ([f64x4; 4], _) = (cast(*block), self.avx2);
            let (a, b) = (cast(passes(self, a, predicate)), cast(passes(self, b, predicate)));
            let (c, d) = (cast(passes(self, c, predicate)), cast(passes(self, d, predicate)));
            let (ab, cd) = (avx2._mm256_packs_epi32(a, b), avx2._mm256_packs_epi32(c, d));
            avx2._mm256_movemask_epi8(avx2._mm256_packs_epi32(ab, cd)).count_ones() as usize / 2
        }

        #[inline(always)]
        fn equal(self, one: &Block, other: &Block) -> Block<u8> {
            let (one, other): ([f64x4; 4], [f64x4; 4]) = (cast(*one), cast(*other));
            let (avx2, sse2) = (self.avx2, self.sse2);
            let (a, b) = (self.cmp_eq_f64x4(one[0], other[0]), self.cmp_eq_f64x4(one[1], other[1]));
            let (c, d) = (self.cmp_eq_f64x4(one[2], other[2]), self.cmp_eq_f64x4(one[3], other[3]));
            let ab = avx2._mm256_packs_epi32(cast(a), cast(b));
            let cd = avx2._mm256_packs_epi32(cast(c), cast(d));
            // Packing works within each half, so the halves' pairs must be dealt back into order.
            let [low, high] = cast(avx2._mm256_packs_epi32(ab, cd));
            let (first, last) =
                (sse2._mm_unpacklo_epi32(low, high), sse2._mm_unpackhi_epi32(low, high));
            cast(sse2._mm_and_si128(sse2._mm_packs_epi16(first, last), sse2._mm_set1_epi8(1)))
        }

        #[inline(always)]
        fn byte_mask(self, block: &[u8; BYTES], wanted: u8) -> u32 {
            let equal = self.cmp_eq_u8x32(cast(*block), self.splat_u8x32(wanted));
            self.avx2._mm256_movemask_epi8(cast(equal)).cast_unsigned()
        }
    }

    #[inline(always)]
    fn passes(simd: V3, values: f64x4, predicate: Predicate) -> m64x4 {
        match predicate {
            Predicate::IsNan => simd.is_nan_f64x4(values),
            Predicate::Equal(other) => simd.cmp_eq_f64x4(values, simd.splat_f64x4(other)),
            Predicate::Below(limit) => simd.cmp_lt_f64x4(values, simd.splat_f64x4(limit)),
            Predicate::AtMost(limit) => simd.cmp_le_f64x4(values, simd.splat_f64x4(limit)),
            Predicate::Within(low, high) => simd.and_m64x4(
                simd.cmp_le_f64x4(simd.splat_f64x4(low), values),
                simd.cmp_lt_f64x4(values, simd.splat_f64x4(high)),
            ),
            Predicate::GoesDown(lower, upper) => simd.cmp_lt_f64x4(
                simd.sub_f64x4(values, simd.splat_f64x4(lower)),
                simd.sub_f64x4(simd.splat_f64x4(upper), values),
            ),
        }
    }
}
