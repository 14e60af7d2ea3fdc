//! Rows to a broker, a message each.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use super::{Broker, Link, Publisher, TERMINATION};
use crate::{
    codec::{self, Found, Tag},
    error::Result,
    format::{Encoder, Row},
    runtime::{Sink, sink::Tee},
};

/// How many anomalies were numbered. The same in version 1.
const TAG: Tag = Tag { name: "messages", version: 2 };

impl Broker {
    /// Adds to `sinks` one that sends rows here, and gives a handle on its connection.
    ///
    /// The rows are `readings` if a detector is to learn from them. They are `relayed` if they
    /// come from a broker, whose input can end only with the challenge's termination message.
    pub(crate) fn send_rows<'a, R: Row>(
        self,
        sinks: Tee<'a, R>,
        encoder: Encoder,
        #[cfg_attr(not(feature = "kafka"), expect(unused_variables))] readings: bool,
        relayed: bool,
        stop: &Arc<AtomicBool>,
    ) -> Result<(Tee<'a, R>, Link)> {
        #[cfg(feature = "kafka")]
        if self.is_kafka() {
            let sink = self.keyed_rows(encoder, readings, Arc::clone(stop))?;
            let link = sink.link();
            return Ok((sinks.and_named(link.to_string(), sink), link));
        }
        let terminates = self.challenge || (relayed && self.address.scheme.starts_with("amqp"));
        let publisher = self.publish()?.give_up_on(Arc::clone(stop));
        let link = publisher.link();
        Ok((
            sinks.and_named(
                link.to_string(),
                RowMessages { publisher, encoder, terminates, stop: Arc::clone(stop) },
            ),
            link,
        ))
    }
}

struct RowMessages {
    publisher: Publisher,
    encoder: Encoder,
    /// Whether the queue's reader expects the termination message at the end.
    terminates: bool,
    stop: Arc<AtomicBool>,
}

impl<R: Row> Sink<R> for RowMessages {
    fn write(&mut self, row: R) -> Result<()> {
        let mut payload = Vec::new();
        self.encoder.encode(&row, &mut payload);
        // A message has no final newline. N-Triples may have nothing to say of a row.
        payload.pop().map_or(Ok(()), |_| self.publisher.send(payload))
    }

    fn flush(&mut self) -> Result<()> {
        self.publisher.settle(usize::MAX)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.publisher.settle(0)?;
        TAG.encode(&self.encoder.anomalies)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.encoder.anomalies = match TAG.open(saved)? {
            Found::Own { form, .. } => codec::decode(form)?,
            Found::Untagged if let Ok(anomalies) = codec::decode(saved) => anomalies,
            // The earlier run had another kind of sink, so it may never have reached this broker.
            _ => return Ok(()),
        };
        Sink::<String>::restore(&mut self.publisher, saved)
    }

    fn close(&mut self) -> Result<()> {
        if self.terminates && !self.stop.load(Relaxed) {
            self.publisher.send(TERMINATION.into())?;
        }
        self.publisher.settle(0)
    }
}
