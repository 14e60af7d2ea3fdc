//! How a Kafka message becomes readings.

use std::mem;

use super::{affinity::PartitionAffinity, chunk::Message};
use crate::{
    connector::{Lateness, broker::Link, reject_log::RejectLog},
    error::Result,
    event::{Reading, Timestamp},
    format::{Context, Decoded, Envelope, MessageDecoder, TopicNames},
};

/// What all partitions share.
pub(super) struct Decoding {
    pub(super) link: Link,
    pub(super) topic: String,
    pub(super) rejects: RejectLog,
    pub(super) context: Context,
    pub(super) header: Option<String>,
    pub(super) lateness: Lateness,
    pub(super) max_held: usize,
    pub(super) affinity: PartitionAffinity,
    /// The names in the last message's key. They are kept for their buffers.
    pub(super) names: TopicNames,
}

impl Decoding {
    /// Adds the readings of a `message` from `partition`, whose `decoder` this is.
    pub(super) fn decode(
        &mut self,
        decoder: &mut MessageDecoder,
        partition: u32,
        message: &Message<'_>,
        readings: &mut Vec<Reading>,
    ) -> Result<()> {
        let Self { link, topic, rejects, affinity, names, .. } = self;
        let Some(payload) = message.payload else { return Ok(()) };
        if message.key != names.whole.as_bytes() {
            let key = str::from_utf8(message.key).unwrap_or_default();
            let (machine, sensor) = key.split_once('/').unwrap_or(("", key));
            machine.clone_into(&mut names.machine);
            sensor.clone_into(&mut names.sensor);
            key.clone_into(&mut names.whole);
        }
        // The message's own timestamp, unlike the time of arrival, is the same in a replay.
        let arrived = Timestamp::from_nanos(message.millis.saturating_mul(1_000_000));
        let envelope = Envelope { topic, names: mem::take(names), arrived };

        let before = readings.len();
        let mut out = Decoded::new(readings, usize::MAX);
        decoder.decode(payload, &envelope, &mut out);
        *names = envelope.names;
        if out.rejects.is_empty() {
            rejects.record_message(link.name(), before, out)?;
        } else {
            let place = format!("{link}, partition {partition}, offset {}", message.offset);
            rejects.record_message(&place, before, out).map_err(|error| error.at(place))?;
        }
        affinity.check(&readings[before..], partition, link);
        Ok(())
    }
}
