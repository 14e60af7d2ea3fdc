//! The URL's options, and what a subscriber's and a publisher's connections share.

use std::num::NonZeroU16;

use lapin::{
    Channel, ErrorKind as Kind, ExchangeKind,
    options::{ExchangeDeclareOptions, QueueBindOptions, QueueDeclareOptions},
    protocol::{AMQPErrorKind, AMQPHardError, AMQPSoftError, constants::REPLY_SUCCESS},
    types::FieldTable,
};
use tokio::time::timeout;

use super::transport;
use crate::connector::broker::{Address, Disconnect, Link, TIMEOUT, TopicPattern, tls};
use crate::error::{Error, ErrorKind, Result};

/// The default limit on a subscription's unacknowledged messages: enough to go on through a
/// checkpoint, and few enough to hold rows of 170 KB in N-Triples.
const IN_FLIGHT: u16 = 4096;
/// The protocol's limit on a name.
const NAME_BYTES: usize = 255;

pub(in crate::connector) struct Amqp {
    pub(super) queue: Option<String>,
    /// Empty for the default exchange.
    pub(super) exchange: String,
    pub(super) key: String,
    /// Whether a queue that has to be made is durable; if not, it goes with its last consumer.
    durable: bool,
    pub(super) in_flight: u16,
    tls: Option<tls::Tls>,
}

impl Amqp {
    pub(in crate::connector) fn new(address: &mut Address) -> Result<Self> {
        let durable = address.switch("durable")?.unwrap_or(!address.is_challenge());
        let (queue, exchange) = (address.text("queue")?, address.text("exchange")?);
        let key = address.text("routing_key")?;
        if key.is_some() && exchange.is_none() {
            return Err(Error::new(ErrorKind::Parameter, "routing_key needs an exchange"));
        }
        let names = [queue.as_ref(), exchange.as_ref(), key.as_ref(), Some(&address.path)];
        if let Some(name) = names.into_iter().flatten().find(|name| name.len() > NAME_BYTES) {
            return Err(Error::parameter("a name", "at most 255 bytes", name.len()));
        }
        let amqp = Self {
            key: key.or(queue.clone()).unwrap_or_default(),
            exchange: exchange.unwrap_or_default(),
            durable,
            queue: queue.filter(|name| !name.is_empty()),
            in_flight: address.take("in_flight", "1 to 65535")?.map_or(IN_FLIGHT, NonZeroU16::get),
            tls: tls::configure(address)?,
        };
        address.port.get_or_insert(if amqp.tls.is_some() { 5671 } else { 5672 });
        Ok(amqp)
    }

    pub(super) fn pattern(&self) -> TopicPattern {
        TopicPattern::new(&self.key, ".", "*")
    }

    /// Connects, and sees that the exchange and the queue are there, and bound.
    pub(super) async fn open(
        &self,
        address: &Address,
        link: &Link,
    ) -> Result<(lapin::Connection, Channel), Disconnect> {
        let mut connection = transport::connect(address, self.tls.as_ref()).await?;
        let mut channel = connection.create_channel().await?;
        let none = FieldTable::default;
        if !self.exchange.is_empty() {
            let options = ExchangeDeclareOptions { passive: true, ..Default::default() };
            let (name, any_kind) = (self.exchange.as_str().into(), ExchangeKind::Direct);
            let found = channel.exchange_declare(name, any_kind, options, none()).await;
            // A user who may not look may still be allowed to read or write.
            if fails_with(AMQPSoftError::ACCESSREFUSED, found)? {
                channel = connection.create_channel().await?;
            }
        }
        let Some(queue) = self.queue.as_deref() else { return Ok((connection, channel)) };

        // A queue that exists is taken as it is, whatever its kind and arguments.
        let look = QueueDeclareOptions { passive: true, ..Default::default() };
        let found = channel.queue_declare(queue.into(), look, none()).await;
        let is_missing = found.as_ref().is_err_and(|error| is(AMQPSoftError::NOTFOUND, error));
        if is_missing || fails_with(AMQPSoftError::ACCESSREFUSED, found)? {
            channel = connection.create_channel().await?;
        }
        if is_missing {
            let (durable, auto_delete) = (self.durable, !self.durable);
            let mut make = QueueDeclareOptions { durable, auto_delete, ..Default::default() };
            match channel.queue_declare(queue.into(), make, none()).await {
                // RabbitMQ 4.3 has no transient queues, and closes the connection to say so.
                Err(error) if error.to_string().contains("transient_nonexcl_queues") => {
                    connection = transport::connect(address, self.tls.as_ref()).await?;
                    (channel, make.durable) = (connection.create_channel().await?, true);
                    channel.queue_declare(queue.into(), make, none()).await?
                }
                made => made?,
            };
        }

        if !self.exchange.is_empty() {
            let (exchange, key) = (self.exchange.as_str().into(), self.pattern().filter().into());
            let options = QueueBindOptions::default();
            let bound = channel.queue_bind(queue.into(), exchange, key, options, none()).await;
            if is_missing {
                bound?;
            } else if fails_with(AMQPSoftError::ACCESSREFUSED, bound)? {
                link.warn_once("the user may not bind the queue, so it is used as it is bound");
                channel = connection.create_channel().await?;
            }
        }
        Ok((connection, channel))
    }
}

pub(super) fn is(kind: AMQPSoftError, error: &lapin::Error) -> bool {
    matches!(error.kind(), Kind::ProtocolError(it) if *it.kind() == AMQPErrorKind::Soft(kind))
}

/// Whether a request has failed in this way, which closes its channel. Other failures are passed on.
fn fails_with<T>(kind: AMQPSoftError, outcome: lapin::Result<T>) -> lapin::Result<bool> {
    match outcome {
        Err(error) if is(kind, &error) => Ok(true),
        outcome => outcome.map(|_| false),
    }
}

/// Closes the channel first: only that makes the broker handle the frames still on their way.
pub(super) async fn close(connection: lapin::Connection, channel: Channel) {
    let close = async {
        _ = channel.close(REPLY_SUCCESS, "".into()).await;
        _ = connection.close(REPLY_SUCCESS, "".into()).await;
    };
    _ = timeout(TIMEOUT, close).await;
}

impl From<lapin::Error> for Disconnect {
    fn from(error: lapin::Error) -> Self {
        match error.kind() {
            Kind::IOError(error) => error.as_ref().into(),
            Kind::ProtocolError(error) => match (error.kind(), error.get_message().to_string()) {
                (_, message) if message.contains("Login was refused") => {
                    Self::Refused("it refused the user name or password".into())
                }
                // The broker's own text for these two names the user, so it is not shown.
                (AMQPErrorKind::Soft(AMQPSoftError::ACCESSREFUSED), _) => {
                    Self::Refused("it refused access to the queue or exchange".into())
                }
                (AMQPErrorKind::Hard(AMQPHardError::NOTALLOWED), _) => {
                    Self::Refused("the virtual host does not exist, or is not the user's".into())
                }
                (AMQPErrorKind::Soft(_), message) => Self::Refused(message),
                (AMQPErrorKind::Hard(_), message) => Self::Lost(message),
            },
            _ => Self::Lost(error.to_string()),
        }
    }
}
