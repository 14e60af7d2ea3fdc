//! A [`Broker`] as a Kafka cluster.

use std::sync::{Arc, atomic::AtomicBool};

use super::{Broker, Link};
use crate::{
    connector::{
        KafkaGroup, KafkaProducer,
        kafka::{Cluster, KeyedRows},
    },
    error::{Error, Result},
    format::Encoder,
    state::Signature,
};

/// Of a topic that is made for output: enough to share among 1, 2, 3, 4 or 6 instances evenly.
const PARTITIONS: i32 = 12;

impl Broker {
    /// The consumer group that a Kafka URL names. Nothing is connected yet.
    ///
    /// `model` describes the model, and every setting that its state depends on. All of a group's
    /// instances must give the same.
    ///
    /// # Errors
    /// If the URL is not Kafka's, names no topic or group, or has a setting that librdkafka refuses.
    pub fn join(self, model: &str) -> Result<KafkaGroup> {
        self.join_as(Signature::named(model))
    }

    pub(crate) fn join_as(mut self, signature: Signature) -> Result<KafkaGroup> {
        let link = self.kafka_link()?;
        let log = self.reject_log(link.clone());
        KafkaGroup::new(
            &mut self.address,
            (link, log),
            (self.settings.context, self.header),
            signature,
        )
        .map_err(|error| error.at(&self.address))
    }

    /// A sink that sends to a Kafka topic, which it makes if need be.
    ///
    /// # Errors
    /// If the URL is not Kafka's or names no topic, or the broker cannot be reached.
    pub fn produce(mut self) -> Result<KafkaProducer> {
        let link = self.kafka_link()?;
        let mut open = || {
            let partitions = self.address.take("partitions", "a whole number")?;
            let replicas = self.address.take("replicas", "a whole number")?;
            KafkaProducer::open(
                &Cluster::new(&mut self.address)?,
                link.clone(),
                partitions.unwrap_or(PARTITIONS),
                replicas,
            )
        };
        open().map_err(|error| error.at(link))
    }

    /// A sink of rows, which are `readings` if a detector is to learn from them.
    pub(super) fn keyed_rows(
        mut self,
        encoder: Encoder,
        readings: bool,
        stop: Arc<AtomicBool>,
    ) -> Result<KeyedRows> {
        if readings {
            // A repeated result is known by its id, but a repeated reading would be learnt twice.
            self.address.options.insert(0, ("enable.idempotence".into(), "true".into()));
        }
        let by_sensor = match self.address.text("key")?.as_deref() {
            None | Some("machine") => false,
            Some("sensor") => true,
            Some(other) => return Err(Error::parameter("key", "machine or sensor", other)),
        };
        Ok(KeyedRows::new(self.produce()?.give_up_on(stop), encoder, by_sensor, readings))
    }

    pub(crate) fn is_kafka(&self) -> bool {
        self.protocol.is_none()
    }

    fn kafka_link(&mut self) -> Result<Link> {
        if !self.is_kafka() {
            return Err(
                Error::parameter("the scheme", "kafka", &self.address.scheme).at(&self.address)
            );
        }
        Ok(self.link())
    }
}
