//! Rows to a Kafka topic, keyed so that a sensor's stay in one partition and in order.

use super::KafkaProducer;
use crate::{
    connector::Link,
    error::Result,
    event::Timestamp,
    format::{Encoder, Row},
    runtime::Sink,
};

/// A message takes no further row once it is this long; brokers refuse 1 MB by default.
const PACKED_BYTES: usize = 1 << 17;

pub(in crate::connector) struct KeyedRows {
    producer: KafkaProducer,
    encoder: Encoder,
    by_sensor: bool,
    /// Whether successive rows with one key and one time share a message, a line each.
    packs: bool,
    /// The message that is being filled.
    key: (String, Timestamp),
    payload: Vec<u8>,
}

impl KeyedRows {
    pub(in crate::connector) fn new(
        producer: KafkaProducer,
        encoder: Encoder,
        by_sensor: bool,
        packs: bool,
    ) -> Self {
        let key = (String::new(), Timestamp::default());
        Self { producer, encoder, by_sensor, packs, key, payload: Vec::new() }
    }

    pub(in crate::connector) fn link(&self) -> Link {
        self.producer.link()
    }

    fn send(&mut self) -> Result<()> {
        // A message has no final newline. N-Triples may have nothing to say of a row.
        let sent = self
            .payload
            .pop()
            .map_or(Ok(()), |_| self.producer.write((&self.key.0, &self.payload)));
        self.payload.clear();
        sent
    }
}

impl<R: Row> Sink<R> for KeyedRows {
    fn write(&mut self, row: R) -> Result<()> {
        let key =
            row.about().map_or_else(Default::default, |(sensor, time)| match self.by_sensor {
                true => ([sensor.machine(), sensor.name()].join("/"), time),
                false => (sensor.machine().to_owned(), time),
            });
        if !self.packs || key != self.key || self.payload.len() >= PACKED_BYTES {
            self.send()?;
            self.key = key;
        }
        self.encoder.encode(&row, &mut self.payload);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.send()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.send().and_then(|()| self.producer.settle()).map(|()| Vec::new())
    }
}
