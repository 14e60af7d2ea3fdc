//! A message as it comes from a queue.

use lapin::{Consumer, message::Delivery as Received};
use tokio_stream::StreamExt;

use crate::connector::broker::{Disconnect, Incoming};

pub(super) async fn next(consumer: &mut Consumer) -> Result<Received, Disconnect> {
    let message = consumer.next().await.transpose()?;
    message.ok_or_else(|| Disconnect::Lost("it ended the subscription".into()))
}

/// The value of a `header` that the broker has set.
pub(super) fn number(message: &Received, header: &str) -> Option<u64> {
    let value = message.properties.headers().as_ref()?.inner().get(header)?;
    value.as_long_long_int()?.try_into().ok()
}

pub(super) fn incoming(message: Received) -> Incoming {
    // Through the default exchange, the key is only the queue's name.
    let key = if message.exchange.as_str().is_empty() { "" } else { message.routing_key.as_str() };
    Incoming {
        topic: key.to_owned(),
        payload: message.data,
        tag: Some(message.delivery_tag),
        redelivered: message.redelivered,
        ..Incoming::default()
    }
}
