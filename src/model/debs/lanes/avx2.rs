//! A block as four vectors of AVX2.

use pulp::{cast, f64x4, m64x4, x86::V3};

use super::{BYTES, Block, Lanes, Predicate};

impl Lanes for V3 {
    type Arithmetic = Self;

    #[inline(always)]
    fn arithmetic(self) -> Self {
        self
    }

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
