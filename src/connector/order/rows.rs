//! Joins runs of readings.

use std::mem;

use crate::event::Reading;

/// Like [`Vec::append`], but it frees `from`, and spares the copy where it can.
pub(super) fn append(to: &mut Vec<Reading>, from: &mut Vec<Reading>) {
    let from = mem::take(from);
    if to.is_empty() && !from.is_empty() { *to = from } else { to.extend(from) }
}
