//! A partition that this instance owns: a stream of its own, with its own time order.

use std::{
    collections::VecDeque,
    mem,
    time::{Duration, Instant},
};

use rdkafka::{Message, message::OwnedMessage};

use super::affinity::PartitionAffinity;
use crate::{
    codec::{self, Found, Tag},
    connector::{InOrder, Lateness, broker::Link, reject_log::RejectLog},
    error::{Error, ErrorKind, Result},
    event::{Reading, Timestamp},
    format::{Context, Decoded, Envelope, MessageDecoder, TopicNames},
    runtime::{Batch, Flow, Source},
};

const TAG: Tag = Tag { name: "kafka partition", version: 2 };

/// The next offset, the decoder's headers and the held readings. The same in version 1.
type Stored<'a> = (Option<i64>, &'a [u8], &'a [u8]);

/// How every partition's messages become readings.
pub(super) struct Decoding {
    pub(super) link: Link,
    pub(super) rejects: RejectLog,
    pub(super) context: Context,
    pub(super) header: Option<String>,
    pub(super) lateness: Lateness,
    pub(super) max_held: usize,
    pub(super) affinity: PartitionAffinity,
}

pub(super) struct Partition {
    /// The offset of the next message to decode, once there has been one.
    pub(super) next: Option<i64>,
    /// Whether the broker has no message after those that were fetched.
    pub(super) caught_up: bool,
    /// Messages that are fetched but not decoded. No checkpoint counts them.
    queue: VecDeque<OwnedMessage>,
    decoder: MessageDecoder,
    ordered: InOrder<Handover>,
    /// Whether `ordered` still has readings to give before it takes new ones.
    draining: bool,
}

impl Partition {
    /// A partition that goes on from what was `saved` of it, or else from its start.
    pub(super) fn open(decoding: &Decoding, saved: Option<&[u8]>) -> Result<Self> {
        let link = decoding.link.clone();
        let mut partition = Self {
            next: None,
            caught_up: false,
            queue: VecDeque::new(),
            decoder: MessageDecoder::new(decoding.context.clone(), decoding.header.clone()),
            ordered: InOrder::new(Handover::default())
                .max_lateness(decoding.lateness)
                .max_held(decoding.max_held)
                .on_warning(move |line| link.warn(line)),
            draining: saved.is_some(),
        };
        let Some(saved) = saved else { return Ok(partition) };
        let (next, headers, held): Stored<'_> = match TAG.open(saved)? {
            Found::Own { form, .. } => codec::decode(form)?,
            Found::Untagged => codec::decode(saved)?,
            Found::Other { name } => {
                let cause = format!("the state is that of \"{name}\", not of a Kafka partition");
                return Err(Error::new(ErrorKind::State, cause));
            }
        };
        partition.next = next;
        *partition.decoder.headers() = codec::decode(headers)?;
        partition.ordered.restore(held).map(|()| partition)
    }

    pub(super) fn save(&mut self) -> Result<Vec<u8>> {
        let (headers, held) = (codec::encode(self.decoder.headers())?, self.ordered.save()?);
        TAG.encode::<Stored<'_>>(&(self.next, &headers, &held))
    }

    pub(super) fn late(&self) -> u64 {
        self.ordered.report().late()
    }

    pub(super) fn enqueue(&mut self, message: OwnedMessage) {
        self.ordered.source_mut().due.get_or_insert_with(Instant::now);
        self.queue.push_back(message);
        self.caught_up = false;
    }

    /// Says whether it has anything for the run. If it is caught up, that is the time that passed.
    pub(super) fn prepare(&mut self, idle_for: Duration) -> bool {
        let idle = self.queue.is_empty() && self.caught_up && !idle_for.is_zero();
        if idle {
            self.ordered.source_mut().idle_for = idle_for;
        }
        idle || self.draining || !self.queue.is_empty()
    }

    /// Fills `batch` from the queue, and says whether there is more.
    pub(super) fn fill(&mut self, batch: &mut Batch, decoding: &mut Decoding) -> Result<bool> {
        let mut decoded = Ok(());
        while !self.draining
            && decoded.is_ok()
            && self.ordered.source_mut().readings.len() < batch.room()
            && let Some(message) = self.queue.pop_front()
        {
            decoded = self.decode(&message, decoding);
        }
        self.draining = self.ordered.fill(batch)? == Flow::More;
        if self.queue.is_empty() {
            self.ordered.source_mut().due = None;
        }
        decoded.map(|()| self.draining || !self.queue.is_empty())
    }

    fn decode(&mut self, message: &OwnedMessage, decoding: &mut Decoding) -> Result<()> {
        // librdkafka may repeat messages after it has reset the offset.
        if self.next.is_some_and(|next| message.offset() < next) {
            return Ok(());
        }
        self.next = Some(message.offset() + 1);
        let Some(payload) = message.payload() else { return Ok(()) };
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

        let Decoding { link, rejects, affinity, .. } = decoding;
        let readings = &mut self.ordered.source_mut().readings;
        let before = readings.len();
        let mut out = Decoded::new(readings, usize::MAX);
        self.decoder.decode(
            payload,
            &Envelope { topic: message.topic(), names, arrived },
            &mut out,
        );
        if out.rejects.is_empty() {
            rejects.record_message(link.name(), before, out)?;
        } else {
            let place =
                format!("{link}, partition {}, offset {}", message.partition(), message.offset());
            rejects.record_message(&place, before, out).map_err(|error| error.at(place))?;
        }
        affinity.check(&readings[before..], message.partition(), link);
        Ok(())
    }
}

/// Hands the readings that have just been decoded to `InOrder`. It answers [`Flow::Commit`], which
/// `InOrder` passes on once it has given all that it can.
#[derive(Default)]
struct Handover {
    readings: Vec<Reading>,
    /// When the oldest message in the queue was fetched.
    due: Option<Instant>,
    idle_for: Duration,
}

impl Source for Handover {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        if let Some(due) = self.due {
            batch.set_due(due);
        }
        batch.extend(self.readings.drain(..));
        batch.set_idle(mem::take(&mut self.idle_for));
        Ok(Flow::Commit)
    }
}
