//! Version 3.1.1 of the protocol, in which a broker that objects can only close the connection.

use rumqttc::{
    AsyncClient, ClientError, ConnectReturnCode as Code, ConnectionError, EventLoop, MqttOptions,
    Outgoing, Packet, Publish, QoS, StateError, SubscribeReasonCode, TlsError, mqttbytes,
};

use super::{
    options::{Mqtt, network},
    packet::{
        Event, Granted, Login, MAX_PACKET_BYTES, REQUESTS, Request, SEND_WINDOW, no_answer,
        wrong_login,
    },
};
use crate::connector::broker::{Address, Disconnect, TIMEOUT};

pub(super) async fn connect(
    mqtt: &Mqtt,
    address: &Address,
    login: Login<'_>,
) -> Result<(AsyncClient, EventLoop, Granted), Disconnect> {
    if login.client.is_empty() && login.expiry.is_some() {
        return Err(Disconnect::Fatal("with MQTT 3.1.1, `client` cannot be empty".into()));
    }
    let mut options = MqttOptions::new(login.client, &address.host, address.port.unwrap_or(0));
    options
        .set_transport(mqtt.transport())
        .set_keep_alive(TIMEOUT)
        .set_inflight(SEND_WINDOW)
        .set_max_packet_size(MAX_PACKET_BYTES as usize, MAX_PACKET_BYTES as usize)
        .set_clean_session(login.expiry.is_none())
        .set_manual_acks(true);
    if let Some(user) = &address.user {
        options.set_credentials(user, address.password.as_deref().unwrap_or(""));
    }
    let (client, mut events) = AsyncClient::new(options, REQUESTS);
    events.set_network_options(network());
    let rumqttc::Event::Incoming(Packet::ConnAck(answer)) = events.poll().await? else {
        return Err(no_answer());
    };
    Ok((client, events, Granted { resumed: answer.session_present, ..Granted::default() }))
}

pub(super) async fn send(client: &AsyncClient, request: Request<'_>) -> Result<(), ClientError> {
    match request {
        Request::Subscribe { filter, .. } => client.subscribe(filter, QoS::AtLeastOnce).await,
        Request::Unsubscribe(filter) => client.unsubscribe(filter).await,
        Request::Acknowledge(pkid) => {
            client.ack(&Publish { pkid, ..Publish::new("", QoS::AtLeastOnce, []) }).await
        }
        Request::Publish { topic, payload, qos_0, retain } => {
            let qos = if qos_0 { QoS::AtMostOnce } else { QoS::AtLeastOnce };
            client.publish(topic, qos, retain, payload).await
        }
        Request::Disconnect => client.disconnect().await,
    }
}

pub(super) fn event(event: rumqttc::Event) -> Result<Event, Disconnect> {
    let packet = match event {
        rumqttc::Event::Outgoing(Outgoing::Publish(id)) => return Ok(Event::Sent(id)),
        rumqttc::Event::Outgoing(_) => return Ok(Event::Said),
        rumqttc::Event::Incoming(packet) => packet,
    };
    Ok(match packet {
        Packet::Publish(Publish { topic, payload, pkid, dup, retain, .. }) => {
            Event::message(topic, &payload, pkid, dup, retain)
        }
        Packet::SubAck(answer) => match answer.return_codes.first() {
            Some(SubscribeReasonCode::Success(qos)) => {
                Event::Subscribed { only_qos_0: *qos == QoS::AtMostOnce }
            }
            _ => return Err(Disconnect::Refused("it refused the topic".into())),
        },
        Packet::UnsubAck(_) => Event::Unsubscribed,
        Packet::PubAck(answer) => Event::Confirmed(answer.pkid),
        _ => Event::Heard,
    })
}

impl From<ConnectionError> for Disconnect {
    fn from(error: ConnectionError) -> Self {
        use {ConnectionError::*, StateError::Deserialization};
        match error {
            ConnectionRefused(Code::BadUserNamePassword | Code::NotAuthorized) => wrong_login(),
            ConnectionRefused(Code::RefusedProtocolVersion) => {
                Self::Refused("it does not speak MQTT 3.1.1".into())
            }
            ConnectionRefused(code) => Self::Lost(format!("it answered {code:?}")),
            MqttState(Deserialization(mqttbytes::Error::OutgoingPacketTooLarge { .. })) => {
                Self::Fatal("a message is larger than MQTT allows".into())
            }
            Io(error)
            | Tls(TlsError::Io(error))
            | MqttState(StateError::Io(error) | Deserialization(mqttbytes::Error::Io(error))) => {
                (&error).into()
            }
            NetworkTimeout | FlushTimeout | MqttState(StateError::AwaitPingResp) => no_answer(),
            MqttState(StateError::ConnectionAborted) => Self::Closed,
            MqttState(error) => Self::Lost(error.to_string()),
            error => Self::Lost(error.to_string()),
        }
    }
}
