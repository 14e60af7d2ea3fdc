//! MQTT 5 and 3.1.1, at QoS 1.

mod client;
mod options;
mod packet;
mod receive;
mod send;
mod v3;
mod v5;

use rumqttc::v5::mqttbytes;

pub(super) use self::options::Mqtt;
use super::broker::{Address, Connection, Delivery, Protocol, SendQueue, Subscription};
use crate::error::Result;

impl Protocol for Mqtt {
    fn subscription(&self) -> Result<Subscription> {
        let pattern = self.pattern();
        if !mqttbytes::valid_filter(&pattern.filter()) || pattern.filter().contains(['{', '\0']) {
            return Err(self.refuse("levels that are text, +, {machine} or {sensor}, or last #"));
        }
        let (filter, in_flight) = (self.filter(), self.in_flight);
        Ok(Subscription { pattern, filter, in_flight, stable_tags: true, end_marker: None })
    }

    fn destination(&self) -> Result<&str> {
        if self.topic.is_empty() || self.topic.contains(['+', '#', '{', '\0']) {
            return Err(self.refuse("a name with no wildcard"));
        }
        Ok(&self.topic)
    }

    fn receive<'a>(&'a self, from: &'a Address, delivery: &'a Delivery) -> Connection<'a> {
        Box::pin(receive::run(self, from, delivery))
    }

    fn send<'a>(&'a self, to: &'a Address, queue: &'a mut SendQueue) -> Connection<'a> {
        Box::pin(send::run(self, to, queue))
    }
}
