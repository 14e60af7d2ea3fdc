//! Recognises a message that comes again because its acknowledgement did not get through.

use std::collections::VecDeque;

use foldhash::HashMap;

/// The fingerprints of used messages that the broker may still hold.
#[derive(Debug)]
pub(super) struct Repeats {
    /// Oldest first. A message stays until the broker is known to have had its acknowledgement.
    used: VecDeque<u64>,
    /// At least as many as the broker can have unacknowledged.
    limit: usize,
    /// How many have been remembered in all, and how many of those a checkpoint or the journal has.
    count: u64,
    saved: u64,
    /// The messages of earlier connections, each with how often it was used.
    expected: HashMap<u64, u32>,
}

impl Repeats {
    pub(super) fn new(limit: usize) -> Self {
        Self { used: VecDeque::new(), limit, count: 0, saved: 0, expected: HashMap::default() }
    }

    /// How many messages have been remembered in all.
    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn remember(&mut self, fingerprint: u64) {
        self.used.push_back(fingerprint);
        self.count += 1;
        self.keep_last(self.limit);
    }

    /// Forgets the messages that had been remembered when [`count`](Self::count) was this.
    pub(super) fn forget_first(&mut self, count: u64) {
        self.keep_last((self.count - count) as usize);
    }

    fn keep_last(&mut self, count: usize) {
        self.used.drain(..self.used.len().saturating_sub(count));
    }

    pub(super) fn reconnected(&mut self) {
        let mut uses = HashMap::default();
        self.used.iter().for_each(|&fingerprint| *uses.entry(fingerprint).or_default() += 1);
        self.expected.extend(uses);
    }

    pub(super) fn expect_no_more(&mut self) {
        self.expected = HashMap::default();
    }

    /// Whether a message that the broker marks as redelivered was used. Each use matches once.
    pub(super) fn is_repeat(&mut self, fingerprint: u64) -> bool {
        let left = self.expected.get_mut(&fingerprint).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    }

    /// All the fingerprints, for a checkpoint.
    pub(super) fn save(&mut self) -> Vec<u64> {
        self.saved = self.count;
        self.used.iter().copied().collect()
    }

    /// For the journal: how many of the saved fingerprints stay, and those that follow them.
    pub(super) fn save_new(&mut self) -> (usize, Vec<u64>) {
        let kept = self.used.len().saturating_sub((self.count - self.saved) as usize);
        self.saved = self.count;
        (kept, self.used.range(kept..).copied().collect())
    }

    /// Takes up what [`save_new`](Self::save_new) gave, or with none `kept`, what `save` gave.
    pub(super) fn restore(&mut self, kept: usize, new: Vec<u64>) {
        self.keep_last(kept);
        self.count += new.len() as u64;
        self.saved = self.count;
        self.used.extend(new);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_use_excuses_one_redelivery() {
        let mut repeats = Repeats::new(9);
        [1, 2, 2, 3, 4].into_iter().for_each(|fingerprint| repeats.remember(fingerprint));
        repeats.forget_first(1);
        assert!(!repeats.is_repeat(3), "on the same connection, it is another message");
        for _ in 0..2 {
            repeats.reconnected();
            let found = [1, 2, 2, 2, 3].map(|fingerprint| repeats.is_repeat(fingerprint));
            assert_eq!(found, [false, true, true, false, true]);
        }
        repeats.expect_no_more();
        assert!(!repeats.is_repeat(4));
    }

    #[test]
    fn the_journal_restores_what_a_checkpoint_would() {
        let (mut live, mut restored) = (Repeats::new(8), Repeats::new(8));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            (0..random.u8(..12)).for_each(|_| live.remember(random.u64(..)));
            live.forget_first(live.count().saturating_sub(random.u64(..16)));
            let (kept, new) = live.save_new();
            restored.restore(kept, new);
            assert_eq!(restored.used, live.used);
        }
    }
}
