//! A block as two vectors of AVX-512, whose comparisons give a bit for each value.

use pulp::{
    cast, f64x8,
    x86::{V3, V4},
};

use super::{BYTES, Block, Lanes, Predicate};

impl Lanes for V4 {
    /// With the usual few clusters, eight values at a time measured slower than four.
    type Arithmetic = V3;

    #[inline(always)]
    fn arithmetic(self) -> Self::Arithmetic {
        *self
    }

    #[inline(always)]
    fn mask(self, block: &Block, predicate: Predicate) -> u16 {
        let [low, high] = cast(*block);
        u16::from_le_bytes([passes(self, low, predicate), passes(self, high, predicate)])
    }

    #[inline(always)]
    fn count(self, block: &Block, predicate: Predicate) -> usize {
        self.mask(block, predicate).count_ones() as usize
    }

    #[inline(always)]
    fn equal(self, one: &Block, other: &Block) -> Block<u8> {
        let ([a, b], [c, d]) = (cast(*one), cast(*other));
        let mask = u16::from_le_bytes([self.cmp_eq_f64x8(a, c).0, self.cmp_eq_f64x8(b, d).0]);
        cast(self.avx512bw._mm_maskz_set1_epi8(mask, 1))
    }

    #[inline(always)]
    fn byte_mask(self, block: &[u8; BYTES], wanted: u8) -> u32 {
        Lanes::byte_mask(*self, block, wanted)
    }
}

#[inline(always)]
fn passes(simd: V4, values: f64x8, predicate: Predicate) -> u8 {
    let all = |value| cast::<_, f64x8>([value; 8]);
    match predicate {
        Predicate::IsNan => simd.is_nan_f64x8(values).0,
        Predicate::Equal(other) => simd.cmp_eq_f64x8(values, all(other)).0,
        Predicate::Below(limit) => simd.cmp_lt_f64x8(values, all(limit)).0,
        Predicate::AtMost(limit) => simd.cmp_le_f64x8(values, all(limit)).0,
        Predicate::Within(low, high) => {
            simd.cmp_le_f64x8(all(low), values).0 & simd.cmp_lt_f64x8(values, all(high)).0
        }
        Predicate::GoesDown(lower, upper) => {
            let (down, up) =
                (simd.sub_f64x8(values, all(lower)), simd.sub_f64x8(all(upper), values));
            simd.cmp_lt_f64x8(down, up).0
        }
    }
}
