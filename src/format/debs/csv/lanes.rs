//! Finds a row's cells and parses its numbers, several at a time where the processor has AVX2.

use crate::format::number::{self, each};

/// The last eight bytes of a number, and how many of them are its digits and point.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Numbers {
    pub(super) tails: [[u8; 8]; 4],
    /// With [`NEGATIVE`] added for a number that has a minus sign.
    pub(super) lengths: [u64; 4],
}

/// It is the sign bit of an `f64`.
pub(super) const NEGATIVE: u64 = 1 << 63;

/// An instruction set. The provided methods are the portable ones.
pub(super) trait Lanes: Copy {
    /// A bit for each byte that is `wanted`.
    #[inline(always)]
    fn find(self, block: &[u8; 32], wanted: u8) -> [u8; 4] {
        bytemuck::cast::<_, [[u8; 8]; 4]>(*block).map(|word| {
            let word = u64::from_le_bytes(word) ^ each(wanted);
            let zeros = !(((word & each(0x7f)) + each(0x7f)) | word) & each(0x80);
            // The multiplication gathers the top bits of all eight bytes in the highest byte.
            (zeros.wrapping_mul(0x0002_0408_1020_4081) >> 56) as u8
        })
    }

    /// What [`number::short`] makes of each, or NaN.
    #[inline(always)]
    fn parse(self, Numbers { tails, lengths }: &Numbers) -> [f64; 4] {
        std::array::from_fn(|lane| {
            let (length, negative) = (lengths[lane] & !NEGATIVE, lengths[lane] >= NEGATIVE);
            number::short(tails[lane], length as usize, negative).unwrap_or(f64::NAN)
        })
    }
}

impl Lanes for pulp::Scalar {}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{__m256d, __m256i};

    use pulp::{cast, x86::V3};

    use super::{Lanes, NEGATIVE, Numbers, each};

    #[inline(always)]
    fn splat(word: u64) -> __m256i {
        cast([word; 4])
    }

    impl Lanes for V3 {
        #[inline(always)]
        fn find(self, block: &[u8; 32], wanted: u8) -> [u8; 4] {
            let equal = self.avx2._mm256_cmpeq_epi8(cast(*block), splat(each(wanted)));
            self.avx2._mm256_movemask_epi8(equal).to_le_bytes()
        }

        /// It takes the same steps as the portable one, with a number in each 64-bit lane.
        #[inline(always)]
        fn parse(self, Numbers { tails, lengths }: &Numbers) -> [f64; 4] {
            let (x, zero) = (self.avx2, splat(0));
            let sign = x._mm256_and_si256(cast(*lengths), splat(NEGATIVE));
            let length = x._mm256_xor_si256(cast(*lengths), sign);
            let unused = x._mm256_sub_epi64(splat(64), x._mm256_slli_epi64::<3>(length));
            let text = x._mm256_xor_si256(cast(*tails), splat(each(b'0')));
            let text = x._mm256_and_si256(text, x._mm256_sllv_epi64(splat(u64::MAX), unused));

            let is_point = x._mm256_cmpeq_epi8(text, splat(each(b'.' ^ b'0')));
            let digits = x._mm256_andnot_si256(is_point, text);
            let point = x._mm256_and_si256(is_point, splat(each(1)));
            let no_point = x._mm256_cmpeq_epi64(point, zero);
            let before = x._mm256_andnot_si256(no_point, x._mm256_sub_epi64(point, splat(1)));

            let no_digit = x._mm256_subs_epu8(digits, splat(each(9)));
            let strays = x._mm256_or_si256(no_digit, x._mm256_and_si256(point, before));
            let has_digits = x._mm256_cmpgt_epi64(length, x._mm256_add_epi64(splat(1), no_point));
            let fits = x._mm256_and_si256(has_digits, x._mm256_cmpgt_epi64(splat(9), length));
            let is_number = x._mm256_and_si256(fits, x._mm256_cmpeq_epi64(strays, zero));

            // The digits before the point move up into its place.
            let whole = x._mm256_and_si256(digits, before);
            let digits = x._mm256_xor_si256(digits, whole);
            let digits = x._mm256_or_si256(digits, x._mm256_slli_epi64::<8>(whole));
            // Read as digits, a 1 in the point's place is the power of ten to divide by.
            let power = x._mm256_or_si256(point, x._mm256_and_si256(no_point, splat(1 << 56)));
            let value = self.avx._mm256_div_pd(integers(self, digits), integers(self, power));
            // With all its bits set, a float is NaN.
            let flags = x._mm256_or_si256(sign, x._mm256_cmpeq_epi64(is_number, zero));
            cast(x._mm256_or_si256(cast(value), flags))
        }
    }

    /// The values of eight digits each, the first in the lowest byte.
    #[inline(always)]
    fn integers(simd: V3, digits: __m256i) -> __m256d {
        /// In this float's lowest bits, a whole number is simply added to it.
        const OFFSET: f64 = (1_u64 << 52) as f64;
        let x = simd.avx2;
        let pairs = x._mm256_maddubs_epi16(digits, cast([[10_u8, 1]; 16]));
        let fours = x._mm256_madd_epi16(pairs, cast([[100_u16, 1]; 8]));
        let high = x._mm256_mul_epu32(fours, splat(10_000));
        let integers = x._mm256_add_epi64(high, x._mm256_srli_epi64::<32>(fours));
        let offset = splat(OFFSET.to_bits());
        simd.avx._mm256_sub_pd(cast(x._mm256_or_si256(integers, offset)), cast(offset))
    }

    #[test]
    fn agrees_with_the_portable_way() {
        let Some(simd) = V3::try_new() else { return };
        let (mut random, mut numbers) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..30_000 {
            let block = [(); 32].map(|()| match random.u8(..40) {
                0 => random.u8(..),
                1 => *random.choice(b"-+e/: ,").unwrap(),
                2..7 => b'.',
                _ => random.u8(b'0'..=b'9'),
            });
            assert_eq!(simd.find(&block, b'.'), pulp::Scalar.find(&block, b'.'));
            let lengths = [(); 4].map(|()| random.u64(..11) | random.u64(..) & NEGATIVE);
            let four = Numbers { tails: cast(block), lengths };
            let bits = |value: f64| (!value.is_nan()).then(|| value.to_bits());
            let expected = pulp::Scalar.parse(&four).map(bits);
            assert_eq!(simd.parse(&four).map(bits), expected, "{four:?}");
            numbers += expected.iter().flatten().count();
        }
        assert!(numbers > 50_000, "{numbers}");
    }
}
