//! AMQP 0-9-1, as RabbitMQ speaks it.

mod client;
mod message;
mod receive;
mod send;
mod stream;
mod transport;

pub(super) use self::client::Amqp;
use super::broker::{
    Address, Connection, Delivery, Protocol, SendQueue, Subscription, TERMINATION,
};
use crate::error::{Error, ErrorKind, Result};

impl Protocol for Amqp {
    fn subscription(&self) -> Result<Subscription> {
        if self.queue.is_none() {
            return Err(Error::new(ErrorKind::Parameter, "name a queue with ?queue=NAME"));
        }
        let (pattern, in_flight) = (self.pattern(), self.in_flight);
        let (filter, end_marker) = (pattern.filter(), Some(TERMINATION));
        Ok(Subscription { pattern, filter, in_flight, stable_tags: false, end_marker })
    }

    fn destination(&self) -> Result<&str> {
        if self.queue.is_none() && self.exchange.is_empty() {
            return Err(Error::new(ErrorKind::Parameter, "add ?queue=NAME or ?exchange=NAME"));
        }
        Ok(&self.key)
    }

    fn receive<'a>(&'a self, from: &'a Address, delivery: &'a Delivery) -> Connection<'a> {
        Box::pin(receive::run(self, from, delivery))
    }

    fn send<'a>(&'a self, to: &'a Address, queue: &'a mut SendQueue) -> Connection<'a> {
        Box::pin(send::run(self, to, queue))
    }
}
