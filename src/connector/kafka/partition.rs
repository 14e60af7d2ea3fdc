//! A partition that this instance owns: a stream of its own, with its own order and clocks.

use std::{
    cell::RefCell,
    mem,
    rc::Rc,
    time::{Duration, Instant},
};

use rdkafka::{Message, message::BorrowedMessage};
use serde::{Deserialize, Serialize};

use super::shelf::Version;
use crate::{
    codec,
    connector::{InOrder, reject_log::RejectLog},
    error::Result,
    event::{Reading, Timestamp},
    format::{Decoded, Envelope, MessageDecoder, TopicNames},
    runtime::{Batch, Clocks, Flow, Source},
    state::envelope,
};

pub(super) struct Partition {
    /// The offset of the next message, once there has been one.
    pub(super) next: Option<i64>,
    pub(super) caught_up: bool,
    /// The snapshot that it goes on from, and all that are known to be in the state topic.
    pub(super) saved: Option<Version>,
    pub(super) stored: Vec<Version>,
    pub(super) clocks: Clocks,
    pub(super) source: InOrder<Feed>,
    feed: Feed,
    decoder: MessageDecoder,
}

/// What a snapshot holds ahead of the models.
#[derive(Serialize, Deserialize)]
struct Header<'a> {
    next: Option<i64>,
    decoder: &'a [u8],
    order: &'a [u8],
    clocks: Clocks,
}

impl Partition {
    pub(super) fn new(decoder: MessageDecoder, order: impl FnOnce(Feed) -> InOrder<Feed>) -> Self {
        let (feed, next, caught_up, saved, stored, clocks) = Default::default();
        Self {
            source: order(Feed::clone(&feed)),
            next,
            caught_up,
            saved,
            stored,
            clocks,
            feed,
            decoder,
        }
    }

    /// Decodes a message, and shows its readings to `check`.
    pub(super) fn read(
        &mut self,
        message: &BorrowedMessage<'_>,
        reject_log: &mut RejectLog,
        name: &str,
        check: impl FnOnce(&[Reading]),
    ) -> Result<usize> {
        // A broker may repeat messages, as may librdkafka after a reset of the offset.
        if self.next.is_some_and(|next| message.offset() < next) {
            return Ok(0);
        }
        (self.next, self.caught_up) = (Some(message.offset() + 1), false);
        let Some(payload) = message.payload() else { return Ok(0) };
        let key = message.key().and_then(|key| str::from_utf8(key).ok()).unwrap_or_default();
        let (machine, sensor) = key.split_once('/').unwrap_or(("", key));
        let names = TopicNames {
            machine: machine.into(),
            sensor: sensor.into(),
            whole: key.into(),
            ..TopicNames::default()
        };
        // The message's own timestamp, unlike the time of arrival, is the same in a replay.
        let millis = message.timestamp().to_millis().unwrap_or_default();
        let arrived = Timestamp::from_nanos(millis.saturating_mul(1_000_000));

        let waiting = &mut *self.feed.0.borrow_mut();
        waiting.since.get_or_insert_with(Instant::now);
        let before = waiting.readings.len();
        let mut out = Decoded::new(&mut waiting.readings, usize::MAX);
        self.decoder.decode(
            payload,
            &Envelope { topic: message.topic(), names, arrived },
            &mut out,
        );
        if out.rejects.is_empty() {
            reject_log.record_message(name, before, out)?;
        } else {
            let place =
                format!("{name}, partition {}, offset {}", message.partition(), message.offset());
            reject_log.record_message(&place, before, out).map_err(|error| error.at(place))?;
        }
        check(&waiting.readings[before..]);
        Ok(waiting.readings.len() - before)
    }

    /// Says whether the source has anything for the run. If it is caught up, `lap` has passed.
    pub(super) fn is_due(&mut self, lap: Duration) -> bool {
        let waiting = &mut *self.feed.0.borrow_mut();
        if waiting.readings.is_empty() && self.caught_up {
            waiting.quiet = lap;
        }
        !waiting.readings.is_empty() || !waiting.quiet.is_zero()
    }

    /// The start of a snapshot, to which the models are appended.
    pub(super) fn begin_snapshot(&mut self) -> Result<Vec<u8>> {
        let (decoder, order) = (&codec::encode(self.decoder.headers())?, &self.source.save()?);
        let mut bytes = envelope::begin();
        codec::append(
            &Header { next: self.next, decoder, order, clocks: self.clocks.clone() },
            &mut bytes,
        )?;
        Ok(bytes)
    }

    /// Takes up a snapshot's contents, and returns the rest, which are the models.
    pub(super) fn restore<'a>(&mut self, mut contents: &'a [u8]) -> Result<&'a [u8]> {
        let header: Header<'_> = codec::take(&mut contents)?;
        (self.next, self.clocks) = (header.next, header.clocks);
        *self.decoder.headers() = codec::decode(header.decoder)?;
        self.source.restore(header.order).map(|()| contents)
    }
}

/// The readings that have been decoded, as a source. It ends each lot with [`Flow::Commit`].
#[derive(Clone, Default)]
pub(super) struct Feed(Rc<RefCell<Waiting>>);

#[derive(Default)]
struct Waiting {
    readings: Vec<Reading>,
    since: Option<Instant>,
    quiet: Duration,
}

impl Source for Feed {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        let waiting = &mut *self.0.borrow_mut();
        waiting.since.take().into_iter().for_each(|since| batch.set_due(since));
        batch.extend(waiting.readings.drain(..));
        batch.quiet = mem::take(&mut waiting.quiet);
        Ok(Flow::Commit)
    }
}
