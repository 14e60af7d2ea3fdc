//! Recognises a message that comes again because its acknowledgement did not get through.

use std::mem;

use foldhash::HashMap;

/// The fingerprints of used messages that the broker may still hold.
#[derive(Clone, Debug, Default)]
pub(super) struct Repeats {
    pub(super) unacked: Vec<u64>,
    /// Neither protocol confirms an acknowledgement, so the latest ones may have been lost.
    pub(super) last_acked: Vec<u64>,
    /// The messages of earlier connections, each with how often it was used.
    pub(super) expected: HashMap<u64, u32>,
}

impl Repeats {
    pub(super) fn remember(&mut self, fingerprint: u64) {
        self.unacked.push(fingerprint);
    }

    pub(super) fn acknowledged(&mut self) {
        if !self.unacked.is_empty() {
            self.last_acked = mem::take(&mut self.unacked);
        }
    }

    pub(super) fn reconnected(&mut self) {
        for fingerprint in self.unacked.drain(..).chain(self.last_acked.drain(..)) {
            *self.expected.entry(fingerprint).or_default() += 1;
        }
    }

    pub(super) fn expect_no_more(&mut self) {
        self.expected.clear();
    }

    /// Whether a message that the broker marks as redelivered was used. Each use matches once.
    pub(super) fn is_repeat(&mut self, fingerprint: u64) -> bool {
        let left = self.expected.get_mut(&fingerprint).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_use_excuses_one_redelivery() {
        let mut repeats = Repeats::default();
        for batch in [&[1][..], &[2, 2], &[], &[3, 4]] {
            repeats.acknowledged();
            batch.iter().for_each(|&fingerprint| repeats.remember(fingerprint));
        }
        assert!(!repeats.is_repeat(3), "on the same connection, it is another message");
        repeats.reconnected();
        let found = [1, 2, 2, 2, 3].map(|fingerprint| repeats.is_repeat(fingerprint));
        assert_eq!(found, [false, true, true, false, true]);
        repeats.expect_no_more();
        assert!(!repeats.is_repeat(4));
    }
}
