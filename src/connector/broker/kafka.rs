//! A [`Broker`] as a Kafka cluster.

use super::{Broker, Link};
use crate::{
    connector::{KafkaGroup, KafkaProducer, kafka::Cluster},
    error::{Error, Result},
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
    pub fn join(mut self, model: &str) -> Result<KafkaGroup> {
        let link = self.kafka_link()?;
        let log = self.reject_log(link.clone());
        KafkaGroup::new(&mut self.address, (link, log), (self.settings.context, self.header), model)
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
            KafkaProducer::open(
                &Cluster::new(&mut self.address)?,
                link.clone(),
                partitions.unwrap_or(PARTITIONS),
            )
        };
        open().map_err(|error| error.at(link))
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
