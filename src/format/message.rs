//! A broker's messages to readings.
//!
//! Each message is read by itself, so a bad one cannot spoil the next, and a restart changes
//! nothing. All that is carried from one to the next is a header.

use std::{borrow::Cow, io::Read};

use super::{
    Context, Decoded, debs, refuse_binary,
    table::{Headers, MessageRows},
    unpack,
};
use crate::{
    error::{Error, Result},
    event::Timestamp,
};

/// The most text that a compressed message may hold.
const UNPACKED_BYTES: u64 = 256 << 20;
/// How much is kept of a message that is rejected as a whole.
const REJECTED_BYTES: usize = 1024;

/// What a topic says about the readings in its messages. An empty name says nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct TopicNames {
    /// If the topic is one sensor's.
    pub(crate) machine: String,
    pub(crate) sensor: String,
    /// The machine, if messages name their sensors.
    pub(crate) whole: String,
    /// Whether the user has said that this name is in the topic.
    pub(crate) fixes_machine: bool,
    pub(crate) fixes_sensor: bool,
}

/// What is known of a message besides its payload.
pub(crate) struct Envelope<'a> {
    pub(crate) topic: &'a str,
    pub(crate) names: TopicNames,
    pub(crate) arrived: Timestamp,
}

pub(crate) struct MessageDecoder {
    context: Context,
    rows: MessageRows,
}

impl MessageDecoder {
    /// `header` names the cells of rows on any topic that has not sent a header of its own.
    pub(crate) fn new(context: Context, header: Option<String>) -> Self {
        Self { rows: MessageRows::new(header), context }
    }

    /// What a checkpoint must keep.
    pub(crate) fn headers(&mut self) -> &mut Headers {
        &mut self.rows.headers
    }

    /// Reads all of `payload`, and says whether every reading had a time of its own.
    ///
    /// Whatever is wrong with it is a reject.
    pub(crate) fn decode(
        &mut self,
        payload: &[u8],
        envelope: &Envelope<'_>,
        out: &mut Decoded<'_>,
    ) -> bool {
        self.try_decode(payload, envelope, out).unwrap_or_else(|error| {
            let line = payload.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
            out.reject(1, error.to_string(), &line[..line.len().min(REJECTED_BYTES)]);
            false
        })
    }

    fn try_decode(
        &mut self,
        payload: &[u8],
        envelope: &Envelope<'_>,
        out: &mut Decoded<'_>,
    ) -> Result<bool> {
        let Context { table, metadata, .. } = &self.context;
        let mut text = Cow::Borrowed(payload);
        if !payload.is_ascii() || table.encoding.is_some() {
            let mut unpacked = Vec::new();
            unpack(payload, table.encoding)?.take(UNPACKED_BYTES).read_to_end(&mut unpacked)?;
            if unpacked.len() as u64 == UNPACKED_BYTES {
                return Err(Error::input("the message unpacks to 256 MiB or more"));
            }
            text = unpacked.into();
        }
        refuse_binary(&text)?;
        if !table.describes_columns()
            && !text.starts_with(b"{")
            && let Some(mut decoder) = debs::recognise(&text, metadata.as_ref())?
        {
            // A message is whole, so its last row is not one that was cut short.
            let text = [&text[..], b"\n"].concat();
            let (mut rest, mut rejects) = (&text[..], Vec::new());
            let outcome = loop {
                let used = decoder.decode(rest, true, out);
                // A decoder stops while there is a reject to hand over.
                let stopped = !out.rejects.is_empty();
                rejects.append(&mut out.rejects);
                match used {
                    Ok(used) if used > 0 || stopped => rest = &rest[used..],
                    outcome => break outcome,
                }
            };
            out.rejects = rejects;
            return outcome.map(|_| true);
        }
        self.rows.decode(&text, envelope, &self.context, out)
    }
}
