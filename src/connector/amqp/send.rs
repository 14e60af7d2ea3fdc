//! One connection of a publisher.

use std::{collections::VecDeque, future::pending, time::Duration};

use lapin::{
    BasicProperties, Channel, Confirmation, PublisherConfirm,
    options::{BasicPublishOptions, ConfirmSelectOptions},
};
use tokio::time::{interval, timeout};

use super::client::{Amqp, close};
use crate::connector::broker::{Address, Disconnect, SendQueue, TIMEOUT};

/// The most messages on their way at once, and so the most that a lost connection repeats.
const IN_FLIGHT: usize = 256;
/// The delivery mode of a message that a durable queue writes to disk.
const PERSISTENT: u8 = 2;

pub(super) async fn run(
    amqp: &Amqp,
    address: &Address,
    queue: &mut SendQueue,
) -> Result<(), Disconnect> {
    let (connection, channel) = timeout(TIMEOUT, amqp.open(address, &queue.link)).await??;
    timeout(TIMEOUT, channel.confirm_select(ConfirmSelectOptions::default())).await??;
    queue.link.up("connected");
    match publish(amqp, &channel, queue).await {
        Ok(()) => close(connection, channel).await,
        // The broker would refuse the same message again.
        Err(Disconnect::Refused(cause)) => return Err(Disconnect::Fatal(cause)),
        Err(disconnect) => return Err(disconnect),
    }
    Ok(())
}

async fn publish(amqp: &Amqp, channel: &Channel, queue: &mut SendQueue) -> Result<(), Disconnect> {
    // With a queue named, a message that reaches none comes back, and the queue is made anew.
    let options = BasicPublishOptions { mandatory: amqp.queue.is_some(), immediate: false };
    let properties = BasicProperties::default().with_delivery_mode(PERSISTENT);
    let (mut sent, mut health_check) = (VecDeque::new(), interval(Duration::from_millis(250)));
    loop {
        let has_room = sent.len() < IN_FLIGHT;
        tokio::select! {
            biased;
            answer = oldest(&mut sent) => match answer? {
                Confirmation::Ack(None) => queue.confirm(),
                Confirmation::Ack(Some(_)) => {
                    return Err(Disconnect::Lost("the queue has gone".into()));
                }
                _ => return Err(Disconnect::Lost("it refused a message".into())),
            },
            payload = queue.next(), if has_room => {
                let Some(payload) = payload else { return Ok(()) };
                let (exchange, key) = (amqp.exchange.as_str().into(), amqp.key.as_str().into());
                let sending =
                    channel.basic_publish(exchange, key, options, &payload, properties.clone());
                sent.push_back(sending.await?);
            }
            _ = health_check.tick() => if !channel.status().connected() {
                return Err(Disconnect::Closed);
            }
        }
    }
}

/// The broker's answer to the oldest message. Cancelling this future loses nothing.
async fn oldest(sent: &mut VecDeque<PublisherConfirm>) -> lapin::Result<Confirmation> {
    let Some(oldest) = sent.front_mut() else { return pending().await };
    let answer = oldest.await;
    sent.pop_front();
    answer
}
