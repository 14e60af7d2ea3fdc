//! Asking for memory before it is needed.

/// Starts to bring `items` into this core's cache, without waiting for them.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn prefetch<'a, T: 'a>(items: impl Iterator<Item = &'a T>) {
    use std::{arch::x86_64::_MM_HINT_T0, ptr};

    let Some(simd) = pulp::x86::V3::try_new() else { return };
    for item in items {
        // An item may lie across two cache lines.
        let first = ptr::from_ref(item).cast::<i8>();
        simd.sse._mm_prefetch::<_MM_HINT_T0>(first);
        simd.sse._mm_prefetch::<_MM_HINT_T0>(first.wrapping_add(size_of::<T>()).wrapping_sub(1));
    }
}

/// Stable Rust has no such hint for other processors.
#[cfg(not(target_arch = "x86_64"))]
pub(super) fn prefetch<'a, T: 'a>(_: impl Iterator<Item = &'a T>) {}
