//! One connection of a subscription.

use lapin::{
    Channel, Consumer,
    options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions},
    types::FieldTable,
};
use tokio::time::timeout;
use tokio_stream::StreamExt;

use super::client::{Amqp, close};
use crate::connector::broker::{Address, Command, Delivery, Disconnect, TIMEOUT};

pub(super) async fn run(
    amqp: &Amqp,
    address: &Address,
    delivery: &Delivery,
) -> Result<(), Disconnect> {
    let (connection, channel) = timeout(TIMEOUT, amqp.open(address)).await??;
    limit(amqp, &channel).await?;
    let queue = amqp.queue.as_deref().unwrap_or_default().into();
    let (options, arguments) = (BasicConsumeOptions::default(), FieldTable::default());
    let consumer = channel.basic_consume(queue, "".into(), options, arguments);
    let mut consumer = timeout(TIMEOUT, consumer).await??;
    delivery.link.up("subscribed");

    let answer = async {
        loop {
            match delivery.next_command().await {
                Command::Acknowledge(tags) => {
                    let Some(&last) = tags.last() else { continue };
                    channel.basic_ack(last, BasicAckOptions { multiple: true }).await?;
                }
                Command::Probe => limit(amqp, &channel).await.map(|()| delivery.link.hear())?,
                Command::Close => return Ok::<_, Disconnect>(()),
            }
        }
    };
    tokio::select! {
        outcome = listen(&mut consumer, delivery) => outcome?,
        outcome = answer => outcome?,
    }
    close(connection, channel).await;
    Ok(())
}

/// Sets how many messages may be in flight. Setting it again is harmless, so it serves as a probe.
async fn limit(amqp: &Amqp, channel: &Channel) -> Result<(), Disconnect> {
    Ok(timeout(TIMEOUT, channel.basic_qos(amqp.in_flight, BasicQosOptions::default())).await??)
}

async fn listen(consumer: &mut Consumer, delivery: &Delivery) -> Result<(), Disconnect> {
    while let Some(it) = consumer.next().await.transpose()? {
        // Through the default exchange, the key is only the queue's name.
        let key = if it.exchange.as_str().is_empty() { "" } else { it.routing_key.as_str() };
        delivery.deliver(key.to_owned(), it.data, Some(it.delivery_tag), it.redelivered);
    }
    Err(Disconnect::Lost("it ended the subscription".into()))
}
