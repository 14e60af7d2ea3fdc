//! Testing a block of values at once: with AVX-512 or AVX2 where there is one, else one by one.
//!
//! The kernels are written once, over [`Lanes`], and [`dispatch`] compiles them for each. Only what
//! is inlined into it may use vectors, which is why they are so full of `#[inline(always)]`.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;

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
pub(super) trait Lanes: Copy {
    /// The vectors to calculate with, which hold at most four values.
    type Arithmetic: pulp::Simd;

    fn arithmetic(self) -> Self::Arithmetic;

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

impl Lanes for pulp::Scalar {
    type Arithmetic = Self;

    #[inline(always)]
    fn arithmetic(self) -> Self {
        self
    }
}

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
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4($lanes) => $crate::model::debs::lanes::with_avx512(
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

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn with_avx512<T>(simd: pulp::x86::V4, kernel: impl FnOnce() -> T) -> T {
    simd.vectorize(kernel)
}

/// Keeps the portable kernel out of line, so that it does not bloat the vector paths.
#[inline(never)]
pub(super) fn portably<T>(kernel: impl FnOnce(pulp::Scalar) -> T) -> T {
    kernel(pulp::Scalar)
}
