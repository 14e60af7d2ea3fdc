//! One connection of a publisher.

use std::collections::VecDeque;

use rumqttc::{
    Outgoing,
    v5::{
        Event, EventLoop,
        mqttbytes::{
            QoS,
            v5::{Packet, PubAckReason},
        },
    },
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::client::{Mqtt, SEND_WINDOW, client, close, next};
use crate::connector::broker::{Address, Disconnect, Link, SendQueue, random_client_id};

pub(super) async fn run(
    mqtt: &Mqtt,
    address: &Address,
    queue: &mut SendQueue,
) -> Result<(), Disconnect> {
    let id = mqtt.client.clone().unwrap_or_else(random_client_id);
    let (publisher, mut events) = client(mqtt.options(address, &id));
    let ((confirm, mut confirmed), link) = (unbounded_channel(), queue.link.clone());
    let feed = async {
        let mut in_flight = 0;
        loop {
            tokio::select! {
                biased;
                Some(()) = confirmed.recv() => {
                    queue.confirm();
                    in_flight -= 1;
                }
                payload = queue.next(), if in_flight < SEND_WINDOW => {
                    let Some(payload) = payload else { return Ok::<_, Disconnect>(()) };
                    publisher.publish(&mqtt.topic, QoS::AtLeastOnce, mqtt.retain, payload).await?;
                    in_flight += 1;
                }
            }
        }
    };
    let outcome = tokio::select! {
        outcome = listen(&mut events, &link, &confirm) => outcome,
        outcome = feed => outcome,
    };
    while confirmed.try_recv().is_ok() {
        queue.confirm();
    }
    outcome?;
    close(&publisher, &mut events).await;
    Ok(())
}

/// Confirms messages in the order of sending, whatever the order of the broker's answers.
async fn listen(
    events: &mut EventLoop,
    link: &Link,
    confirm: &UnboundedSender<()>,
) -> Result<(), Disconnect> {
    // The packet ids in the order of sending; `None` for one that has been answered.
    let mut sent = VecDeque::new();
    loop {
        match next(events).await? {
            Event::Incoming(Packet::ConnAck(_)) => link.up("connected"),
            Event::Outgoing(Outgoing::Publish(id)) => sent.push_back(Some(id)),
            Event::Incoming(Packet::PubAck(answer)) => {
                let refusal = || format!("the broker refused a message: {:?}", answer.reason);
                match answer.reason {
                    PubAckReason::Success | PubAckReason::NoMatchingSubscribers => {}
                    PubAckReason::NotAuthorized
                    | PubAckReason::TopicNameInvalid
                    | PubAckReason::PayloadFormatInvalid => {
                        return Err(Disconnect::Fatal(refusal()));
                    }
                    _ => return Err(Disconnect::Lost(refusal())),
                }
                sent.iter_mut().find(|id| **id == Some(answer.pkid)).map(Option::take);
                while sent.pop_front_if(|id| id.is_none()).is_some() {
                    _ = confirm.send(());
                }
            }
            _ => {}
        }
    }
}
