//! Successive messages of one partition in one buffer, so that a message costs no allocation.

use std::time::Instant;

pub(super) struct Message<'a> {
    pub(super) offset: i64,
    /// Kafka's timestamp, in milliseconds since 1970.
    pub(super) millis: i64,
    pub(super) key: &'a [u8],
    /// `None` for a tombstone.
    pub(super) payload: Option<&'a [u8]>,
}

impl Message<'_> {
    pub(super) fn bytes(&self) -> usize {
        self.key.len() + self.payload.map_or(0, <[u8]>::len)
    }
}

pub(super) struct Chunk {
    pub(super) fetched_at: Instant,
    /// If the partition had nothing after these messages, the offset at which it ended. That may
    /// be beyond the last message, since a transaction's marker takes an offset too.
    pub(super) end: Option<i64>,
    /// Each message's key and then its payload.
    bytes: Vec<u8>,
    headers: Vec<Header>,
    taken: usize,
}

struct Header {
    offset: i64,
    millis: i64,
    /// Places in the chunk's bytes.
    key_start: usize,
    key_end: usize,
    payload_end: Option<usize>,
}

impl Chunk {
    pub(super) fn new() -> Self {
        let fetched_at = Instant::now();
        Self { fetched_at, end: None, bytes: Vec::new(), headers: Vec::new(), taken: 0 }
    }

    /// The memory that its messages take.
    pub(super) fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.headers[..])
    }

    pub(super) fn push(&mut self, Message { offset, millis, key, payload }: Message<'_>) {
        let key_start = self.bytes.len();
        self.bytes.extend_from_slice(key);
        let key_end = self.bytes.len();
        self.bytes.extend_from_slice(payload.unwrap_or_default());
        let payload_end = payload.map(|_| self.bytes.len());
        self.headers.push(Header { offset, millis, key_start, key_end, payload_end });
        self.end = None;
    }

    /// The oldest message.
    pub(super) fn peek(&self) -> Option<Message<'_>> {
        self.get(self.taken)
    }

    /// Takes the oldest message.
    pub(super) fn pop(&mut self) -> Option<Message<'_>> {
        self.taken += 1;
        self.get(self.taken - 1)
    }

    fn get(&self, at: usize) -> Option<Message<'_>> {
        let &Header { offset, millis, key_start, key_end, payload_end } = self.headers.get(at)?;
        let payload = payload_end.map(|end| &self.bytes[key_end..end]);
        Some(Message { offset, millis, key: &self.bytes[key_start..key_end], payload })
    }
}
