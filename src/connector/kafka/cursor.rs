//! A place in a partition's log, with the evidence that it is still the same log.
//!
//! An offset alone is not enough. A topic can be made anew, and an unclean election truncates a
//! log, after which other messages have the offsets that were read.

use xxhash_rust::xxh3::xxh3_64;

use super::chunk::Message;
use crate::codec::forms;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Cursor {
    /// The offset of the next message to read, once there has been one.
    pub(super) next: Option<i64>,
    pub(super) last: Option<Fingerprint>,
    /// How far it has been moved back in all. Its position must never fall, or an older snapshot
    /// would pass for the newest.
    rewound: i64,
}

/// Tells the last message that was read from another at its offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Fingerprint {
    pub(super) offset: i64,
    pub(super) millis: i64,
    hash: u64,
}

forms! {
    struct Cursor { next: Option<i64>, last: Option<Fingerprint>, rewound: i64 }
    struct Fingerprint { offset: i64, millis: i64, hash: u64 }
}

/// What a message is to a [`Cursor`].
#[derive(Debug, PartialEq)]
pub(super) enum Seen {
    New,
    Again,
    /// It is not what the log held at its offset before.
    Replaced,
}

impl Cursor {
    pub(super) fn at(next: Option<i64>) -> Self {
        Self { next, ..Self::default() }
    }

    /// How far the partition has been read. It is the next offset, unless the log was replaced.
    pub(super) fn position(&self) -> u64 {
        (self.next.unwrap_or(0) + self.rewound).unsigned_abs()
    }

    /// Where to fetch from in a log that begins at `first`: at the last message, to compare it.
    pub(super) fn start(&self, first: i64) -> Option<i64> {
        self.last.map(|last| last.offset).filter(|&offset| offset >= first).or(self.next)
    }

    /// Moves past `message` if it is new.
    pub(super) fn read(&mut self, message: &Message<'_>) -> Seen {
        let &Message { offset, millis, payload, .. } = message;
        let found = Fingerprint { offset, millis, hash: xxh3_64(payload.unwrap_or_default()) };
        if self.next.is_none_or(|next| offset >= next) {
            (self.next, self.last) = (Some(offset + 1), Some(found));
            Seen::New
        } else if self.last.is_some_and(|last| offset >= last.offset && found != last) {
            Seen::Replaced
        } else {
            Seen::Again
        }
    }

    /// Moves on to `offset`, over markers of transactions or over messages that have expired.
    /// Returns the first offset that it has skipped, if any.
    pub(super) fn skip_to(&mut self, offset: i64) -> Option<i64> {
        if offset > self.next.unwrap_or(0) { self.next.replace(offset).or(Some(0)) } else { None }
    }

    /// Goes on at `offset` of a log that has replaced the one that it was reading.
    pub(super) fn restart_at(&mut self, offset: i64) {
        let rewound = self.position() as i64 + 1 - offset;
        *self = Self { next: Some(offset), last: None, rewound };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(offset: i64, millis: i64, payload: &str) -> Message<'_> {
        Message { offset, millis, key: b"", payload: Some(payload.as_bytes()) }
    }

    #[test]
    fn another_message_at_an_offset_that_was_read_is_noticed() {
        let mut cursor = Cursor::default();
        assert_eq!(cursor.read(&message(7, 100, "a")), Seen::New);
        cursor.skip_to(9);
        assert_eq!((cursor.start(7), cursor.start(8)), (Some(7), Some(9)));
        assert_eq!(cursor.read(&message(6, 90, "z")), Seen::Again);
        assert_eq!(cursor.read(&message(7, 100, "a")), Seen::Again);
        for other in [message(7, 100, "b"), message(7, 101, "a"), message(8, 100, "a")] {
            assert_eq!(cursor.read(&other), Seen::Replaced);
        }
        assert_eq!(cursor.read(&message(9, 100, "a")), Seen::New);
    }

    #[test]
    fn the_position_rises_wherever_it_restarts() {
        let mut cursor = Cursor::at(Some(50));
        for offset in [0, 20, 900, 3] {
            let before = cursor.position();
            cursor.restart_at(offset);
            assert_eq!(cursor.read(&message(offset, 0, "a")), Seen::New);
            assert_eq!(cursor.position(), before + 2);
        }
    }
}
