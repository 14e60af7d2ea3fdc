//! The thread that polls librdkafka. It keeps the member in the group while the run is busy with a
//! long restore or waits for its output, and it takes the cost of a poll off the run's thread.

use std::{collections::BTreeMap, mem, time::Duration};

use rdkafka::{
    Message as _, Offset,
    consumer::Consumer,
    error::{KafkaError, RDKafkaErrorCode as Code},
};

use super::{
    chunk::{Chunk, Message},
    client::is_final,
    inbox::CAPACITY,
    membership::Client,
};
use crate::{
    error::{Error, Result, guard},
    runtime::source::POLL_TIMEOUT,
};

/// The most messages that are gathered before the run gets any.
const MOST_MESSAGES: usize = 4096;

/// Fills the inbox until it is closed. The group expects a poll within every `max_poll_interval`.
pub(super) fn fetch(client: &Client, max_poll_interval: Duration) {
    let inbox = &client.context().role.inbox;
    loop {
        // With no room, one message now and then shows the group that this member is alive.
        let most = if inbox.wait_for_room(max_poll_interval / 4) { MOST_MESSAGES } else { 1 };
        if inbox.peek().closed {
            return;
        }
        match guard("consumer", || gather(client, most)) {
            Ok(chunks) if chunks.is_empty() => {}
            Ok(chunks) => inbox.update(|it| {
                if !it.in_doubt {
                    it.chunks.extend(chunks);
                }
            }),
            Err(error) => return inbox.update(|it| it.failure = Some(error)),
        }
    }
}

/// Up to `most` messages that are at hand, by partition. A rebalance ends the gathering.
fn gather(client: &Client, most: usize) -> Result<BTreeMap<u32, Chunk>> {
    let (context, mut chunks) = (client.context(), BTreeMap::new());
    let (mut timeout, mut messages, mut bytes) = (POLL_TIMEOUT, 0, 0);
    while messages < most
        && bytes < CAPACITY
        && let Some(polled) = client.poll(mem::take(&mut timeout))
    {
        match polled {
            Ok(polled) => {
                let message = Message {
                    offset: polled.offset(),
                    millis: polled.timestamp().to_millis().unwrap_or_default(),
                    key: polled.key().unwrap_or_default(),
                    payload: polled.payload(),
                };
                (messages, bytes) = (messages + 1, bytes + message.bytes());
                chunks.entry(polled.partition() as u32).or_insert_with(Chunk::new).push(message);
            }
            Err(KafkaError::PartitionEOF(partition)) => {
                chunks.entry(partition as u32).or_insert_with(Chunk::new).end = Some(0);
            }
            Err(error) => match error.rdkafka_error_code() {
                Some(Code::AutoOffsetReset) => {
                    context.role.doubt(&context.reason(error), &context.health)
                }
                Some(Code::UnknownTopicOrPartition) => {
                    return Err(Error::input("the topic does not exist any more"));
                }
                _ if is_final(&error) => return Err(Error::other(context.reason(error))),
                _ => {}
            },
        }
    }
    locate_ends(client, &mut chunks);
    Ok(chunks)
}

/// Says at which offset each partition has ended, which the event for its end leaves out.
fn locate_ends(client: &Client, chunks: &mut BTreeMap<u32, Chunk>) {
    if chunks.values().any(|chunk| chunk.end.is_some())
        && let Ok(positions) = client.position()
    {
        for position in positions.elements() {
            if let Some(Chunk { end: Some(end), .. }) =
                chunks.get_mut(&(position.partition() as u32))
                && let Offset::Offset(offset) = position.offset()
            {
                *end = offset;
            }
        }
    }
}
