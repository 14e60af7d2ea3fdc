//! When a partition needs a snapshot.
//!
//! The input topic is a journal already: a new owner can read again all that came after the last
//! snapshot. So a large snapshot is written only once as many bytes have been read as it has, and
//! what is written follows the traffic, not the number of models.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

/// A snapshot of up to this many bytes is written at every checkpoint.
const SMALL: usize = 16 << 10;
/// Snapshots that can wait share a checkpoint only up to this many bytes.
const CHECKPOINT_BYTES: usize = 16 << 20;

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

    /// How much it needs a snapshot of about `size` bytes, of a log that begins at `first`.
    pub(super) fn need(&self, size: usize, first: i64, max_replay: Duration) -> Need {
        match self.oldest {
            _ if self.urgent => Need::Now,
            None => Need::None,
            Some((offset, read_at)) => {
                let age = read_at.elapsed();
                if size <= SMALL || offset < first || age >= max_replay {
                    Need::Now
                } else if size <= self.bytes || age >= max_replay / 2 {
                    Need::InTurn { since: read_at, size }
                } else {
                    Need::None
                }
            }
        }
    }
}

pub(super) enum Need {
    None,
    /// It can wait for other partitions, whose unsaved messages are older than `since`.
    InTurn {
        since: Instant,
        size: usize,
    },
    Now,
}

/// The partitions that get a snapshot at this checkpoint. Large ones take turns, since the stream
/// waits while they are written, and they are all in memory at once.
pub(super) fn choose(needs: impl IntoIterator<Item = (u32, Need)>) -> BTreeSet<u32> {
    let (mut chosen, mut waiting) = (BTreeSet::new(), Vec::new());
    for (partition, need) in needs {
        match need {
            Need::None => {}
            Need::InTurn { since, size } => waiting.push((since, partition, size)),
            Need::Now => _ = chosen.insert(partition),
        }
    }
    waiting.sort_unstable();
    let mut bytes = 0;
    for (place, (_, partition, size)) in waiting.into_iter().enumerate() {
        bytes += size;
        if place == 0 || bytes <= CHECKPOINT_BYTES {
            chosen.insert(partition);
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_snapshots_take_turns_unless_their_messages_are_at_risk() {
        const MB: usize = 1 << 20;
        let now = Instant::now();
        // Each partition has a snapshot's size, unsaved bytes, and their age in seconds.
        let chosen = |partitions: &[(usize, usize, u64)]| {
            let needs = partitions.iter().map(|&(size, bytes, age)| {
                let oldest = Some((0, now - Duration::from_secs(age)));
                Unsaved { bytes, oldest, urgent: false }.need(size, 0, Duration::from_secs(60))
            });
            Vec::from_iter(choose((0..).zip(needs)))
        };
        assert_eq!(chosen(&[(99 * MB, 99 * MB, 1), (99 * MB, 1, 31), (99 * MB, 1, 2)]), [1]);
        assert_eq!(chosen(&[(7 * MB, 7 * MB, 1), (7 * MB, 7 * MB, 2), (7 * MB, 1, 31)]), [1, 2]);
        assert_eq!(chosen(&[(99 * MB, 1, 61), (99 * MB, 1, 60), (SMALL, 1, 0)]), [0, 1, 2]);
        assert!(chosen(&[(MB, MB - 1, 1)]).is_empty());
    }
}
