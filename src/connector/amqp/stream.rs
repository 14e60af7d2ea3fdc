//! RabbitMQ's stream queues, in which a reader must keep its own place.

use lapin::{
    Channel, Consumer,
    options::BasicAckOptions,
    types::{AMQPValue, FieldTable},
};
use tokio::time::timeout;

use super::message::{incoming, next, number};
use crate::connector::{
    broker::{Delivery, Disconnect, Incoming, TIMEOUT},
    subscription::StreamPosition,
};

/// A consumer's argument for where to begin, and a message's header for where it is.
const OFFSET: &str = "x-stream-offset";

/// The offset of the last message that was taken from `queue`.
fn last_offset(queue: &str, delivery: &Delivery) -> Option<u64> {
    match &delivery.session.borrow().stream {
        StreamPosition::After { queue: read, offset } if read == queue => Some(*offset),
        _ => None,
    }
}

/// Where to begin. The last message is asked for again, to see that the stream still has it.
pub(super) fn arguments(queue: &str, delivery: &Delivery) -> FieldTable {
    let from_end = delivery.session.borrow().stream == StreamPosition::End;
    let start = match last_offset(queue, delivery) {
        Some(offset) => AMQPValue::LongLongInt(offset.cast_signed()),
        None => AMQPValue::LongString(if from_end { "next" } else { "first" }.into()),
    };
    let mut arguments = FieldTable::default();
    arguments.insert(OFFSET.into(), start);
    arguments
}

pub(super) async fn listen(
    channel: &Channel,
    mut consumer: Consumer,
    queue: &str,
    delivery: &Delivery,
) -> Result<(), Disconnect> {
    let deliver = |message| {
        let position = number(&message, OFFSET)
            .map(|offset| StreamPosition::After { queue: queue.to_owned(), offset });
        if let Some(position) = &position {
            delivery.session.borrow_mut().stream.clone_from(position);
        }
        delivery.deliver(Incoming { position, ..incoming(message) });
    };
    if let Some(last) = last_offset(queue, delivery) {
        // Given an offset beyond its end, a stream passes over every message until it gets there.
        let Ok(first) = timeout(TIMEOUT, next(&mut consumer)).await else {
            return start_again(channel, last, delivery).await;
        };
        let first = first?;
        match number(&first, OFFSET).map_or(Some(0), |offset| offset.checked_sub(last + 1)) {
            None => channel.basic_ack(first.delivery_tag, BasicAckOptions::default()).await?,
            Some(0) => deliver(first),
            Some(missed) => {
                let (from, to) = (last + 1, last + missed);
                delivery
                    .link
                    .warn(&format!("the stream has dropped offsets {from} to {to} unread"));
                deliver(first);
            }
        }
    }
    loop {
        deliver(next(&mut consumer).await?);
    }
}

/// Has the next connection read from the start, unless it was the broker that did not answer.
async fn start_again(channel: &Channel, last: u64, delivery: &Delivery) -> Result<(), Disconnect> {
    timeout(TIMEOUT, channel.basic_qos(1, Default::default())).await??;
    delivery.session.borrow_mut().stream = StreamPosition::Start;
    Err(Disconnect::Lost(format!(
        "the stream no longer reaches offset {last}, so it was made anew and is read from its start"
    )))
}
