//! When a partition needs a snapshot.
//!
//! The input topic is a journal already: a new owner can read again all that came after the last
//! snapshot. So a large snapshot is written only once as many bytes have been read as it has, and
//! what is written follows the traffic, not the number of models.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

/// A snapshot of up to this many bytes is written at every checkpoint.
const SMALL: usize = 16 << 10;

/// By partition, the size of its latest snapshot. The store keeps it current.
pub(super) type SnapshotSizes = Arc<Mutex<BTreeMap<u32, usize>>>;

/// What a new owner would have to read again: a partition's messages since its last snapshot.
#[derive(Default)]
pub(super) struct Unsaved {
    bytes: usize,
    /// The first one's offset, and when it was read.
    oldest: Option<(i64, Instant)>,
    /// Whether something has happened that reading again would not bring back.
    pub(super) urgent: bool,
}

impl Unsaved {
    pub(super) fn add(&mut self, offset: i64, bytes: usize) {
        self.bytes += bytes;
        self.oldest.get_or_insert_with(|| (offset, Instant::now()));
    }

    /// Whether it is time for a snapshot of about `size` bytes, of a log that begins at `first`.
    pub(super) fn is_due(&self, size: usize, first: i64, max_replay: Duration) -> bool {
        let Some((offset, read_at)) = self.oldest else { return self.urgent };
        let is_at_risk = offset < first || read_at.elapsed() >= max_replay;
        self.urgent || is_at_risk || size <= self.bytes.max(SMALL)
    }
}
