//! One connection of a subscription.

use lapin::{
    Channel, Consumer,
    message::Delivery as Received,
    options::{BasicAckOptions, BasicCancelOptions, BasicConsumeOptions, BasicQosOptions},
    protocol::AMQPSoftError,
    types::FieldTable,
};
use tokio::time::timeout;

use super::{
    client::{Amqp, close, is},
    message::{incoming, next, number},
    stream,
};
use crate::connector::broker::{Address, Command, Delivery, Disconnect, Incoming, TIMEOUT};

/// A message that has been returned to its queue this often is taken by itself. One restart
/// returns all that were in flight, and is no cause to slow down.
const SUSPECT_RETURNS: u64 = 2;

enum Kind {
    Classic,
    Quorum,
    /// Or any queue of a broker that ignores arguments which it does not know.
    Stream,
}

pub(super) async fn run(
    amqp: &Amqp,
    address: &Address,
    delivery: &Delivery,
) -> Result<(), Disconnect> {
    let (connection, mut channel) = timeout(TIMEOUT, amqp.open(address, &delivery.link)).await??;
    let queue = amqp.queue.as_deref().unwrap_or_default();
    // Only a stream takes an offset, and only the refusal tells a client what other kind of queue it has.
    let from_offset = consume(&channel, queue, amqp.in_flight, stream::arguments(queue, delivery));
    let (mut consumer, kind) = match timeout(TIMEOUT, from_offset).await? {
        Err(error) if is(AMQPSoftError::PRECONDITIONFAILED, &error) => {
            let is_classic = error.to_string().contains("rabbit_classic_queue");
            let (kind, in_flight) =
                if is_classic { (Kind::Classic, amqp.in_flight) } else { (Kind::Quorum, 1) };
            channel = timeout(TIMEOUT, connection.create_channel()).await??;
            let consumer = consume(&channel, queue, in_flight, FieldTable::default());
            (timeout(TIMEOUT, consumer).await??, kind)
        }
        consumer => (consumer?, Kind::Stream),
    };
    delivery.link.up("subscribed");

    let listen = async {
        match kind {
            Kind::Stream => return stream::listen(&channel, consumer, queue, delivery).await,
            Kind::Quorum => consumer = widen(amqp, &channel, consumer, delivery).await?,
            Kind::Classic => {}
        }
        loop {
            delivery.deliver(incoming(next(&mut consumer).await?));
        }
    };
    tokio::select! {
        outcome = listen => outcome?,
        outcome = answer(amqp, &channel, delivery) => outcome?,
    }
    close(connection, channel).await;
    Ok(())
}

async fn consume(
    channel: &Channel,
    queue: &str,
    in_flight: u16,
    arguments: FieldTable,
) -> lapin::Result<Consumer> {
    channel.basic_qos(in_flight, BasicQosOptions::default()).await?;
    channel.basic_consume(queue.into(), "".into(), BasicConsumeOptions::default(), arguments).await
}

/// Takes messages one at a time while they are suspect, and then gives a consumer that takes many.
///
/// A quorum queue drops a message that has been returned too often, and a run that fails returns
/// all that it has in flight. So a run that fails again and again must have only one in flight.
async fn widen(
    amqp: &Amqp,
    channel: &Channel,
    mut narrow: Consumer,
    delivery: &Delivery,
) -> Result<Consumer, Disconnect> {
    let returns = |message: &Received| number(message, "x-delivery-count").unwrap_or(0);
    let mut message = next(&mut narrow).await?;
    if returns(&message) >= SUSPECT_RETURNS {
        delivery.link.warn(&format!(
            "the next message has been returned to the queue {} times, and will be dropped at the \
             queue's delivery-limit; such messages are taken one at a time",
            returns(&message)
        ));
    }
    while returns(&message) >= SUSPECT_RETURNS {
        delivery.deliver(Incoming { urgent: true, ..incoming(message) });
        message = next(&mut narrow).await?;
    }
    // A consumer's limit is fixed, so it takes a new one to raise it.
    let replace = async {
        let queue = narrow.queue();
        let wide = consume(channel, queue.as_str(), amqp.in_flight, FieldTable::default()).await?;
        channel.basic_cancel(narrow.tag(), BasicCancelOptions::default()).await.map(|()| wide)
    };
    let wide = timeout(TIMEOUT, replace).await??;
    // A queue with a single active consumer turns to the new one only once this is acknowledged.
    delivery.deliver(Incoming { urgent: true, ..incoming(message) });
    Ok(wide)
}

async fn answer(amqp: &Amqp, channel: &Channel, delivery: &Delivery) -> Result<(), Disconnect> {
    loop {
        match delivery.next_command().await {
            Command::Acknowledge(tags) => {
                let Some(&last) = tags.last() else { continue };
                channel.basic_ack(last, BasicAckOptions { multiple: true }).await?;
            }
            Command::Probe(probe) => {
                // This sets the limit of later consumers only.
                let request = channel.basic_qos(amqp.in_flight, BasicQosOptions::default());
                timeout(TIMEOUT, request).await??;
                delivery.answered(probe);
            }
            Command::Close => return Ok(()),
        }
    }
}
