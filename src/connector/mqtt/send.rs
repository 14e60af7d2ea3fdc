//! One connection of a publisher.

use std::collections::VecDeque;

use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::{
    client::{Events, connect},
    options::Mqtt,
    packet::{Event, Login, Request, SEND_WINDOW},
};
use crate::connector::broker::{Address, Disconnect, SendQueue, random_client_id};

/// A broker that accepts this many connections in a row, and closes each on being sent the same
/// message, is refusing that message.
const MAX_CLOSINGS: u32 = 5;

pub(super) async fn run(
    mqtt: &Mqtt,
    address: &Address,
    queue: &mut SendQueue,
) -> Result<(), Disconnect> {
    let id = mqtt.client.clone().unwrap_or_else(random_client_id);
    let (client, mut events, granted) =
        connect(mqtt, address, Login { client: &id, expiry: None }).await?;
    let (topic, retain, qos_0) = (&mqtt.topic, mqtt.retain, granted.only_qos_0);
    if retain && granted.no_retaining {
        return Err(Disconnect::Fatal("the broker retains no messages; leave out `retain`".into()));
    }
    if qos_0 {
        queue.link.warn_once("the broker takes only QoS 0, so messages can be lost");
    }
    queue.link.up(&client.announce("connected"));

    let (confirm, mut confirmed) = unbounded_channel();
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
                    client.send(Request::Publish { topic, payload, qos_0, retain }).await?;
                    in_flight += 1;
                }
            }
        }
    };
    let outcome = tokio::select! {
        outcome = listen(&mut events, &confirm) => outcome,
        outcome = feed => outcome,
    };
    while confirmed.try_recv().is_ok() {
        queue.confirm();
    }
    if matches!(outcome, Err(Disconnect::Closed)) && queue.is_awaiting() {
        queue.closed_on += 1;
        if queue.closed_on >= MAX_CLOSINGS {
            let cause = "the broker closes the connection whenever it is sent a message; it may \
                         not allow its size, its topic, QoS 1 or retaining";
            return Err(Disconnect::Fatal(cause.into()));
        }
    }
    outcome?;
    client.close(&mut events).await;
    Ok(())
}

/// Confirms messages in the order of sending, whatever the order of the broker's answers.
async fn listen(events: &mut Events, confirm: &UnboundedSender<()>) -> Result<(), Disconnect> {
    // The packet ids in the order of sending; `None` for one that needs no answer, or has had it.
    let mut sent = VecDeque::new();
    loop {
        match events.next().await? {
            Event::Sent(id) => sent.push_back((id != 0).then_some(id)),
            Event::Confirmed(id) => {
                sent.iter_mut().find(|sent| **sent == Some(id)).map(Option::take);
            }
            _ => {}
        }
        while sent.pop_front_if(|id| id.is_none()).is_some() {
            _ = confirm.send(());
        }
    }
}
