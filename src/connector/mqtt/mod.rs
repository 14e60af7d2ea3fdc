//! MQTT 5, at QoS 1.

mod client;
mod receive;
mod send;

use rumqttc::v5::mqttbytes;

pub(super) use self::client::Mqtt;
use super::broker::{Address, Connection, Delivery, Protocol, SendQueue, Subscription};
use crate::error::Result;

impl Protocol for Mqtt {
    fn subscription(&self) -> Result<Subscription> {
        let pattern = self.pattern();
        if !mqttbytes::valid_filter(&pattern.filter()) || pattern.filter().contains(['{', '\0']) {
            return Err(self.refuse("levels that are text, +, {machine} or {sensor}, or last #"));
        }
        Ok(Subscription { pattern, in_flight: self.in_flight, stable_tags: true, end_marker: None })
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
