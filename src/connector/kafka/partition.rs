//! A partition that this instance owns: a stream of its own, with its own time order.

use std::{
    collections::VecDeque,
    mem,
    time::{Duration, Instant},
};

use super::{
    chunk::Chunk,
    cursor::{Cursor, Seen},
    decoding::Decoding,
    delivered::Delivered,
    schedule::Unsaved,
};
use crate::{
    codec::{self, Found, Tag},
    connector::InOrder,
    error::{Error, ErrorKind, Result},
    event::Reading,
    format::MessageDecoder,
    runtime::{Batch, Flow, Source},
};

const TAG: Tag = Tag { name: "kafka partition", version: 3 };

/// The cursor, the decoder's headers and the held readings.
type Stored<'a> = (Cursor, &'a [u8], &'a [u8]);
/// Versions 1 and 2 had only the next offset for a cursor.
type StoredV2<'a> = (Option<i64>, &'a [u8], &'a [u8]);

pub(super) struct Partition {
    pub(super) number: u32,
    pub(super) cursor: Cursor,
    /// Whether the broker has no message after those that were read.
    pub(super) caught_up: bool,
    /// Whether a message has shown that the log is not the one that the cursor was in.
    pub(super) replaced: bool,
    pub(super) unsaved: Unsaved,
    /// How far results have been passed on. While the cursor is behind this, a former owner has
    /// delivered them, and messages are read only for the models' sake.
    pub(super) delivered: Delivered,
    /// Messages that are fetched but not decoded. No checkpoint counts them.
    queue: VecDeque<Chunk>,
    decoder: MessageDecoder,
    ordered: InOrder<Handover>,
    /// Whether `ordered` still has readings to give before it takes new ones.
    draining: bool,
    /// Whether the results of the readings in `ordered` have been delivered before.
    replaying: bool,
}

impl Partition {
    /// A partition that goes on from what was `saved` of it, or else from its start.
    pub(super) fn open(number: u32, decoding: &Decoding, saved: Option<&[u8]>) -> Result<Self> {
        let link = decoding.link.clone();
        let mut decoder = MessageDecoder::new(decoding.context.clone(), decoding.header.clone());
        let mut ordered = InOrder::new(Handover::default())
            .max_lateness(decoding.lateness)
            .max_held(decoding.max_held)
            .on_warning(move |line| link.warn(line));
        let mut cursor = Cursor::default();
        if let Some((stored, headers, held)) = saved.map(load).transpose()? {
            (cursor, *decoder.headers()) = (stored, codec::decode(headers)?);
            ordered.restore(held)?;
        }
        Ok(Self {
            number,
            cursor,
            caught_up: false,
            replaced: false,
            unsaved: Unsaved::default(),
            delivered: Delivered::at(&cursor),
            queue: VecDeque::new(),
            decoder,
            ordered,
            draining: saved.is_some(),
            replaying: false,
        })
    }

    pub(super) fn save(&mut self) -> Result<Vec<u8>> {
        (self.unsaved, self.delivered.snapshot) = (Unsaved::default(), self.cursor.position());
        let (headers, held) = (codec::encode(self.decoder.headers())?, self.ordered.save()?);
        TAG.encode::<Stored<'_>>(&(self.cursor, &headers, &held))
    }

    pub(super) fn late(&self) -> u64 {
        self.ordered.report().late()
    }

    /// Goes on at `offset` of a log that has replaced the one that it was reading.
    pub(super) fn restart_at(&mut self, offset: i64) {
        self.cursor.restart_at(offset);
        (self.delivered.offset, self.unsaved.urgent) = (offset, true);
    }

    pub(super) fn enqueue(&mut self, chunk: Chunk) {
        if !self.replaced {
            self.queue.push_back(chunk);
            self.caught_up = false;
        }
    }

    /// Says whether it has anything for the run. If it is caught up, that is the time that passed.
    pub(super) fn prepare(&mut self, idle_for: Duration) -> bool {
        let idle = self.caught_up && !idle_for.is_zero();
        if idle {
            self.ordered.source_mut().idle_for = idle_for;
        }
        idle || self.draining || !self.queue.is_empty()
    }

    /// Fills `batch` from the queue, and says whether there is more.
    pub(super) fn fill(&mut self, batch: &mut Batch, decoding: &mut Decoding) -> Result<bool> {
        let decoded = if self.draining { Ok(()) } else { self.decode(batch.room(), decoding) };
        batch.set_partition(self.number);
        batch.replayed = self.replaying;
        self.draining = self.ordered.fill(batch)? == Flow::More;
        if !self.draining {
            self.delivered.offset = self.delivered.offset.max(self.cursor.next.unwrap_or(0));
        }
        decoded.map(|()| self.draining || !self.queue.is_empty())
    }

    /// Decodes about `room` readings, which are either all replayed or all new.
    fn decode(&mut self, room: usize, decoding: &mut Decoding) -> Result<()> {
        let Handover { readings, due, .. } = self.ordered.source_mut();
        *due = self.queue.front().map(|chunk| chunk.fetched_at);
        let next = self.queue.iter().find_map(Chunk::peek);
        self.replaying = next.is_some_and(|message| self.delivered.covers(&message));
        while readings.len() < room
            && let Some(chunk) = self.queue.front_mut()
        {
            if self.replaying && chunk.peek().is_some_and(|it| !self.delivered.covers(&it)) {
                break;
            }
            let Some(message) = chunk.pop() else {
                if let Some(marker) = self.cursor.skip_to(chunk.end.unwrap_or(0)) {
                    self.unsaved.add(marker, 0);
                }
                self.caught_up = chunk.end.is_some() && self.queue.len() == 1;
                self.queue.pop_front();
                continue;
            };
            match self.cursor.read(&message) {
                Seen::New => {
                    if !self.replaying {
                        self.delivered.expect(&message);
                    }
                    self.unsaved.add(message.offset, message.bytes());
                    decoding.decode(&mut self.decoder, self.number, &message, readings)?;
                }
                Seen::Again => {}
                Seen::Replaced => {
                    self.replaced = true;
                    self.queue.clear();
                }
            }
        }
        Ok(())
    }
}

fn load(saved: &[u8]) -> Result<Stored<'_>> {
    let (next, headers, held): StoredV2<'_> = match TAG.open(saved)? {
        Found::Own { version: 3, form } => return codec::decode(form),
        Found::Own { form, .. } => codec::decode(form)?,
        Found::Untagged => codec::decode(saved)?,
        Found::Other { name } => {
            let cause = format!("the state is that of \"{name}\", not of a Kafka partition");
            return Err(Error::new(ErrorKind::State, cause));
        }
    };
    Ok((Cursor::at(next), headers, held))
}

/// Hands the readings that have just been decoded to `InOrder`. It answers [`Flow::Commit`], which
/// `InOrder` passes on once it has given all that it can.
#[derive(Default)]
struct Handover {
    readings: Vec<Reading>,
    /// When the oldest of them was fetched.
    due: Option<Instant>,
    idle_for: Duration,
}

impl Source for Handover {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        if let Some(due) = self.due.take() {
            batch.set_due(due);
        }
        batch.extend(self.readings.drain(..));
        batch.set_idle(mem::take(&mut self.idle_for));
        Ok(Flow::Commit)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::chunk::Message, *};

    #[test]
    fn version_3_opens() {
        let saved = include_bytes!("../../../tests/fixtures/parts/kafka-partition-v3");
        let (mut cursor, headers, held) = load(saved).unwrap();
        assert_eq!((cursor.next, cursor.position()), (Some(8), 52));
        assert_eq!((headers, held), (&b"headers"[..], &b"held"[..]));
        let last = |payload| Message { offset: 7, millis: 1_700_000_000_000, key: b"", payload };
        assert_eq!(cursor.read(&last(Some(b"61.5"))), Seen::Again);
        assert_eq!(cursor.read(&last(Some(b"61.6"))), Seen::Replaced);
    }
}
