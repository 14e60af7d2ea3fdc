//! Version 5 of the protocol, in which a broker states its limits and its reasons.

use std::time::Duration;

use rumqttc::{
    Outgoing, TlsError,
    v5::{
        self, AsyncClient, ClientError, ConnectionError, EventLoop, MqttOptions, StateError,
        mqttbytes::{
            self, QoS,
            v5::{
                ConnectReturnCode as Code, DisconnectReasonCode as Reason, Filter, Packet,
                PubAckReason, Publish, RetainForwardRule, SubscribeReasonCode,
            },
        },
    },
};

use super::{
    options::{Mqtt, network},
    packet::{
        Event, Granted, Login, MAX_PACKET_BYTES, REQUESTS, Request, Retained, SEND_WINDOW,
        no_answer, wrong_login,
    },
};
use crate::connector::broker::{Address, Disconnect, TIMEOUT};

/// The reason "packet too large", which Mosquitto also gives where the standard has no such reason.
const TOO_LARGE: u8 = 0x95;

pub(super) async fn connect(
    mqtt: &Mqtt,
    address: &Address,
    login: Login<'_>,
) -> Result<(AsyncClient, EventLoop, Granted), Disconnect> {
    let mut options = MqttOptions::new(login.client, &address.host, address.port.unwrap_or(0));
    options
        .set_transport(mqtt.transport())
        .set_network_options(network())
        .set_connection_timeout(TIMEOUT.as_secs())
        .set_keep_alive(TIMEOUT)
        .set_outgoing_inflight_upper_limit(SEND_WINDOW)
        .set_max_packet_size(Some(MAX_PACKET_BYTES))
        .set_clean_start(login.expiry.is_none())
        .set_session_expiry_interval(login.expiry)
        .set_receive_maximum(Some(mqtt.in_flight))
        .set_manual_acks(true);
    if let Some(user) = &address.user {
        options.set_credentials(user, address.password.as_deref().unwrap_or(""));
    }
    let (client, mut events) = AsyncClient::new(options, REQUESTS);
    let v5::Event::Incoming(Packet::ConnAck(answer)) = events.poll().await? else {
        return Err(no_answer());
    };
    // The broker's keep-alive is a limit, and 0 is none. Pinging sooner finds a lost broker sooner.
    let keep_alive = events.options.keep_alive();
    if keep_alive > TIMEOUT || keep_alive == Duration::ZERO {
        events.options.set_keep_alive(TIMEOUT);
    }
    let limits = answer.properties.as_ref();
    let granted = Granted {
        resumed: answer.session_present,
        expiry: limits.and_then(|it| it.session_expiry_interval),
        keep_alive,
        only_qos_0: limits.is_some_and(|it| it.max_qos == Some(0)),
        no_retaining: limits.is_some_and(|it| it.retain_available == Some(0)),
    };
    Ok((client, events, granted))
}

pub(super) async fn send(client: &AsyncClient, request: Request<'_>) -> Result<(), ClientError> {
    match request {
        Request::Subscribe { filter, retained } => {
            let retain_forward_rule = match retained {
                Retained::Never => RetainForwardRule::Never,
                Retained::IfNew => RetainForwardRule::OnNewSubscribe,
                Retained::Always => RetainForwardRule::OnEverySubscribe,
            };
            let filter = Filter::new(filter, QoS::AtLeastOnce);
            client.subscribe_many([Filter { retain_forward_rule, ..filter }]).await
        }
        Request::Unsubscribe(filter) => client.unsubscribe(filter).await,
        Request::Acknowledge(pkid) => {
            client.ack(&Publish { pkid, qos: QoS::AtLeastOnce, ..Publish::default() }).await
        }
        Request::Publish { topic, payload, qos_0, retain } => {
            let qos = if qos_0 { QoS::AtMostOnce } else { QoS::AtLeastOnce };
            client.publish(topic, qos, retain, payload).await
        }
        Request::Disconnect => client.disconnect().await,
    }
}

pub(super) fn event(event: v5::Event) -> Result<Event, Disconnect> {
    let packet = match event {
        v5::Event::Outgoing(Outgoing::Publish(id)) => return Ok(Event::Sent(id)),
        v5::Event::Outgoing(_) => return Ok(Event::Said),
        v5::Event::Incoming(packet) => packet,
    };
    Ok(match packet {
        Packet::Publish(Publish { topic, payload, pkid, dup, retain, .. }) => {
            Event::message(String::from_utf8_lossy(&topic).into(), &payload, pkid, dup, retain)
        }
        Packet::SubAck(answer) => match answer.return_codes.first() {
            Some(SubscribeReasonCode::Success(qos)) => {
                Event::Subscribed { only_qos_0: *qos == QoS::AtMostOnce }
            }
            refusal => {
                let refusal = refusal.unwrap_or(&SubscribeReasonCode::Unspecified);
                return Err(Disconnect::Refused(format!("it refused the topic: {refusal:?}")));
            }
        },
        Packet::UnsubAck(_) => Event::Unsubscribed,
        Packet::PubAck(answer) => match answer.reason {
            PubAckReason::Success | PubAckReason::NoMatchingSubscribers => {
                Event::Confirmed(answer.pkid)
            }
            reason @ (PubAckReason::NotAuthorized
            | PubAckReason::TopicNameInvalid
            | PubAckReason::PayloadFormatInvalid) => {
                return Err(Disconnect::Fatal(format!("the broker refused a message: {reason:?}")));
            }
            reason => return Err(Disconnect::Lost(format!("it refused a message: {reason:?}"))),
        },
        _ => Event::Heard,
    })
}

impl From<ConnectionError> for Disconnect {
    fn from(error: ConnectionError) -> Self {
        use {
            ConnectionError::*,
            StateError::{Deserialization, ServerDisconnect},
            mqttbytes::Error::{InvalidConnectReturnCode as UnknownCode, OutgoingPacketTooLarge},
        };
        match error {
            ConnectionRefused(Code::BadUserNamePassword | Code::NotAuthorized) => wrong_login(),
            // Most brokers that lack version 5 just close the connection.
            ConnectionRefused(Code::UnsupportedProtocolVersion)
            | MqttState(Deserialization(UnknownCode(1)) | StateError::ConnectionAborted) => {
                Self::Closed
            }
            ConnectionRefused(code) => Self::Lost(format!("it answered {code:?}")),
            MqttState(
                Deserialization(OutgoingPacketTooLarge { .. } | UnknownCode(TOO_LARGE))
                | ServerDisconnect { reason_code: Reason::PacketTooLarge, .. },
            ) => Self::Fatal("a message is larger than the broker allows".into()),
            MqttState(ServerDisconnect {
                reason_code:
                    reason @ (Reason::RetainNotSupported
                    | Reason::QoSNotSupported
                    | Reason::TopicNameInvalid
                    | Reason::PayloadFormatInvalid),
                ..
            }) => Self::Fatal(format!("the broker refused a message: {reason:?}")),
            MqttState(ServerDisconnect { reason_code, .. }) => {
                Self::Lost(format!("it closed the connection: {reason_code:?}"))
            }
            Io(error)
            | Tls(TlsError::Io(error))
            | MqttState(StateError::Io(error) | Deserialization(mqttbytes::Error::Io(error))) => {
                (&error).into()
            }
            Timeout(_) | MqttState(StateError::AwaitPingResp) => no_answer(),
            MqttState(error) => Self::Lost(error.to_string()),
            error => Self::Lost(error.to_string()),
        }
    }
}
