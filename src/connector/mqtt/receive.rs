//! One connection of a subscription.

use std::{cell::Cell, time::Instant};

use rumqttc::v5::{
    AsyncClient, Event, EventLoop,
    mqttbytes::{
        QoS,
        v5::{Filter, Packet, Publish, RetainForwardRule, SubscribeReasonCode},
    },
};

use super::client::{Mqtt, client, close, next};
use crate::connector::broker::{Address, Command, Delivery, Disconnect, TIMEOUT};

/// For how many seconds the broker keeps messages for a later run.
const PERSISTENT_EXPIRY: u32 = 14 * 24 * 3600;
/// With no later run to come, a session need only outlast a lost connection.
const TRANSIENT_EXPIRY: u32 = 300;
/// Unsubscribing from this filter changes nothing but gets an answer. rumqttc has no call to ping.
const PROBE: &str = "streamlearner/probe/+";

pub(super) async fn run(
    mqtt: &Mqtt,
    address: &Address,
    delivery: &Delivery,
) -> Result<(), Disconnect> {
    let id = mqtt.client.as_ref().unwrap_or(&delivery.session.client);
    let persistent = mqtt.client.is_some() || delivery.session.persistent;
    let mut options = mqtt.options(address, id);
    options
        .set_clean_start(false)
        .set_session_expiry_interval(Some(if persistent {
            PERSISTENT_EXPIRY
        } else {
            TRANSIENT_EXPIRY
        }))
        .set_receive_maximum(Some(mqtt.in_flight))
        .set_manual_acks(true);
    let (subscriber, mut events) = client(options);

    let filter = mqtt.pattern().filter();
    if delivery.session.filter != filter {
        subscriber.unsubscribe(format!("{}{}", mqtt.share, delivery.session.filter)).await?;
    }
    // A retained message is an old reading, unless it is asked for.
    let retain_forward_rule =
        if mqtt.retain { RetainForwardRule::OnEverySubscribe } else { RetainForwardRule::Never };
    let filter = Filter::new(format!("{}{filter}", mqtt.share), QoS::AtLeastOnce);
    subscriber.subscribe_many([Filter { retain_forward_rule, ..filter }]).await?;

    let heard = Cell::new(Instant::now());
    tokio::select! {
        outcome = listen(&mut events, delivery, &heard) => outcome?,
        outcome = answer(&subscriber, delivery, &heard) => outcome?,
    }
    close(&subscriber, &mut events).await;
    if !persistent {
        // A clean start with no expiry deletes the session.
        let (cleaner, mut events) = client(mqtt.options(address, id));
        close(&cleaner, &mut events).await;
    }
    Ok(())
}

async fn listen(
    events: &mut EventLoop,
    delivery: &Delivery,
    heard: &Cell<Instant>,
) -> Result<(), Disconnect> {
    let mut resumed = false;
    loop {
        let Event::Incoming(packet) = next(events).await? else { continue };
        heard.set(Instant::now());
        match packet {
            Packet::Publish(Publish { topic, payload, qos, pkid, dup, .. }) => {
                let tag = (qos != QoS::AtMostOnce).then_some(pkid.into());
                delivery.deliver(
                    String::from_utf8_lossy(&topic).into(),
                    payload.to_vec(),
                    tag,
                    dup,
                );
            }
            Packet::ConnAck(answer) => resumed = answer.session_present,
            Packet::SubAck(answer) => match answer.return_codes.first() {
                Some(SubscribeReasonCode::Success(qos)) => {
                    if *qos == QoS::AtMostOnce {
                        delivery.link.warn("the broker grants only QoS 0, so messages can be lost");
                    }
                    if !resumed && (delivery.session.has_connected || delivery.link.losses() > 0) {
                        delivery.link.warn("the broker has forgotten the session and its messages");
                    }
                    delivery.link.up("subscribed");
                }
                refusal => {
                    let refusal = refusal.unwrap_or(&SubscribeReasonCode::Unspecified);
                    return Err(Disconnect::Refused(format!("it refused the topic: {refusal:?}")));
                }
            },
            _ => delivery.link.hear(),
        }
    }
}

async fn answer(
    client: &AsyncClient,
    delivery: &Delivery,
    heard: &Cell<Instant>,
) -> Result<(), Disconnect> {
    let mut unanswered = 0;
    let mut probed = Instant::now();
    loop {
        match delivery.next_command().await {
            Command::Acknowledge(tags) => {
                for pkid in tags.into_iter().map(|tag| tag as u16) {
                    let message = Publish { pkid, qos: QoS::AtLeastOnce, ..Publish::default() };
                    client.ack(&message).await?;
                }
            }
            Command::Probe => {
                // Probes are counted, not seconds: it may be this process that was held up.
                unanswered = if heard.get() > probed { 0 } else { unanswered + 1 };
                if unanswered > TIMEOUT.as_secs() {
                    return Err(Disconnect::Lost("it does not answer".into()));
                }
                probed = Instant::now();
                client.unsubscribe(PROBE).await?;
            }
            Command::Close => return Ok(()),
        }
    }
}
