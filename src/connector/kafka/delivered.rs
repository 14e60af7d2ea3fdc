//! How far a partition's results are safe. It is committed to the group, so that after a crash the
//! messages since the last snapshot can be learnt again without their results being sent again.

use super::{chunk::Message, cursor::Cursor};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Delivered {
    /// The results of all messages before this offset are safe.
    pub(super) offset: i64,
    /// The latest timestamp among those messages. A later one has replaced a truncated message.
    pub(super) millis: i64,
    /// The position of the snapshot that those results followed. So an offset that a tool has set,
    /// or one that belongs to another state topic, is not trusted.
    pub(super) snapshot: u64,
}

impl Delivered {
    /// As far as the `cursor` of a snapshot.
    pub(super) fn at(cursor: &Cursor) -> Self {
        Self {
            offset: cursor.next.unwrap_or(0),
            millis: cursor.last.map_or(0, |last| last.millis),
            snapshot: cursor.position(),
        }
    }

    pub(super) fn covers(&self, message: &Message<'_>) -> bool {
        message.offset < self.offset && message.millis <= self.millis
    }

    /// Takes note of a `message` that it does not cover, and whose results are yet to be sent.
    pub(super) fn expect(&mut self, message: &Message<'_>) {
        self.offset = self.offset.min(message.offset);
        self.millis = self.millis.max(message.millis);
    }

    /// The metadata that is committed with the offset.
    pub(super) fn note(self) -> String {
        format!("snapshot {} time {}", self.snapshot, self.millis)
    }

    pub(super) fn parse(offset: i64, note: &str) -> Option<Self> {
        let (snapshot, millis) = note.strip_prefix("snapshot ")?.split_once(" time ")?;
        Some(Self { offset, millis: millis.parse().ok()?, snapshot: snapshot.parse().ok()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_covers_nothing_from_the_first_message_that_has_replaced_another() {
        let message = |offset, millis| Message { offset, millis, key: b"", payload: None };
        let mut delivered = Delivered::parse(20, "snapshot 5 time 1000").unwrap();
        assert_eq!(Delivered::parse(20, &delivered.note()), Some(delivered));
        assert!(delivered.covers(&message(9, 1000)) && !delivered.covers(&message(20, 1000)));
        assert!(!delivered.covers(&message(10, 2000)));
        delivered.expect(&message(10, 2000));
        assert!(!delivered.covers(&message(11, 2000)));
        assert_eq!(Delivered::parse(20, ""), None);
    }
}
