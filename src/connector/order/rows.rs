//! Helpers for runs of readings.

use std::mem;

use crate::event::Reading;

/// Whether two readings are of one machine at one time, as those of a row are.
#[inline]
pub(super) fn same_moment(a: &Reading, b: &Reading) -> bool {
    a.time() == b.time() && a.sensor().same_machine(b.sensor())
}

/// Like [`Vec::append`], but it frees `from`, and spares the copy where it can.
pub(super) fn append(to: &mut Vec<Reading>, from: &mut Vec<Reading>) {
    let from = mem::take(from);
    if to.is_empty() && !from.is_empty() { *to = from } else { to.extend(from) }
}
