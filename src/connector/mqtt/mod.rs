//! MQTT 5, at QoS 1.

mod receive;
mod send;

use std::{num::NonZeroU16, time::Duration};

use rumqttc::{
    NetworkOptions, TlsConfiguration, TlsError, Transport,
    v5::{
        AsyncClient, ConnectionError, Event, EventLoop, MqttOptions, StateError,
        mqttbytes::{self, v5::ConnectReturnCode as Code},
    },
};
use tokio::time::timeout;

use super::broker::{
    Address, Commands, Connection, Delivery, Disconnect, Pattern, Protocol, Queue, Subscription,
    TIMEOUT, tls,
};
use crate::error::{Error, Result};

/// Nearly all that packet ids allow. Mosquitto drops only what is beyond this and its own queue.
const IN_FLIGHT: u16 = 60_000;
/// The most that the protocol allows. A broker silently drops what exceeds a client's limit.
const MAX_PACKET_BYTES: u32 = (1 << 28) - 1;

pub(super) struct Mqtt {
    /// `$share/GROUP/`, or nothing.
    share: String,
    topic: String,
    client: Option<String>,
    retain: bool,
    in_flight: u16,
    tls: Option<tls::Tls>,
}

impl Mqtt {
    pub(super) fn new(address: &mut Address) -> Result<Self> {
        let mut levels = address.path.splitn(3, '/');
        let (share, topic) = match (levels.next(), levels.next(), levels.next()) {
            (Some("$share"), Some(group), Some(topic)) => (format!("$share/{group}/"), topic),
            _ => (String::new(), &*address.path),
        };
        let mqtt = Self {
            share,
            topic: topic.to_owned(),
            client: address.text("client")?,
            retain: address.switch("retain")?.unwrap_or(false),
            in_flight: address.take("in_flight", "1 to 65535")?.map_or(IN_FLIGHT, NonZeroU16::get),
            tls: tls::configure(address)?,
        };
        address.port.get_or_insert(if mqtt.tls.is_some() { 8883 } else { 1883 });
        Ok(mqtt)
    }

    fn pattern(&self) -> Pattern {
        Pattern::new(&self.topic, "/", "+")
    }

    fn options(&self, address: &Address, client: &str) -> MqttOptions {
        let mut network = NetworkOptions::new();
        network.set_tcp_nodelay(true);
        let mut options = MqttOptions::new(client, &address.host, address.port.unwrap_or_default());
        options
            .set_network_options(network)
            .set_connection_timeout(TIMEOUT.as_secs())
            .set_keep_alive(TIMEOUT)
            .set_outgoing_inflight_upper_limit(send::IN_FLIGHT)
            .set_max_packet_size(Some(MAX_PACKET_BYTES));
        if let Some(user) = &address.user {
            options.set_credentials(user, address.password.as_deref().unwrap_or(""));
        }
        if let Some(tls) = &self.tls {
            options.set_transport(Transport::Tls(TlsConfiguration::Rustls(tls.clone())));
        }
        options
    }

    fn refuse(&self, expected: &str) -> Error {
        Error::parameter("the topic", expected, format_args!("{:?}", self.topic))
    }
}

impl Protocol for Mqtt {
    fn subscription(&self) -> Result<Subscription> {
        let pattern = self.pattern();
        if !mqttbytes::valid_filter(&pattern.filter()) || pattern.filter().contains(['{', '\0']) {
            return Err(self.refuse("levels that are text, +, {machine} or {sensor}, or last #"));
        }
        Ok(Subscription {
            pattern,
            in_flight: self.in_flight,
            lasting_tags: true,
            end_marker: None,
        })
    }

    fn destination(&self) -> Result<&str> {
        if self.topic.is_empty() || self.topic.contains(['+', '#', '{', '\0']) {
            return Err(self.refuse("a name with no wildcard"));
        }
        Ok(&self.topic)
    }

    fn receive<'a>(
        &'a self,
        to: &'a Address,
        delivery: &'a Delivery,
        commands: &'a mut Commands,
    ) -> Connection<'a> {
        Box::pin(receive::run(self, to, delivery, commands))
    }

    fn send<'a>(&'a self, to: &'a Address, queue: &'a mut Queue) -> Connection<'a> {
        Box::pin(send::run(self, to, queue))
    }
}

/// Each connection has its own client, so that nothing meant for one goes out on the next.
fn client(options: MqttOptions) -> (AsyncClient, EventLoop) {
    AsyncClient::new(options, 1024)
}

/// Waits for the broker to close the connection. Closing it first could discard what the broker
/// has not read yet.
async fn leave(client: &AsyncClient, events: &mut EventLoop) {
    let ended = async { while events.poll().await.is_ok() {} };
    _ = timeout(Duration::from_secs(1), async { tokio::join!(client.disconnect(), ended) }).await;
}

/// Cancelling it can lose a packet.
async fn next(events: &mut EventLoop) -> Result<Event, Disconnect> {
    // Pings are events too, so this is only reached if the broker has stopped reading.
    Ok(timeout(TIMEOUT * 3, events.poll()).await??)
}

impl From<ConnectionError> for Disconnect {
    fn from(error: ConnectionError) -> Self {
        use {ConnectionError::*, StateError::Deserialization};
        let lost = |cause: &str| Self::Lost(cause.into());
        match error {
            ConnectionRefused(Code::BadUserNamePassword | Code::NotAuthorized) => {
                Self::Refused("it refused the user name or password".into())
            }
            ConnectionRefused(Code::UnsupportedProtocolVersion)
            | MqttState(Deserialization(mqttbytes::Error::InvalidConnectReturnCode(1))) => {
                Self::Refused("it does not speak MQTT 5".into())
            }
            ConnectionRefused(code) => Self::Lost(format!("it answered {code:?}")),
            MqttState(Deserialization(error @ mqttbytes::Error::OutgoingPacketTooLarge { .. })) => {
                Self::Fatal(error.to_string())
            }
            Io(error)
            | Tls(TlsError::Io(error))
            | MqttState(StateError::Io(error) | Deserialization(mqttbytes::Error::Io(error))) => {
                (&error).into()
            }
            Timeout(_) | MqttState(StateError::AwaitPingResp) => lost("it does not answer"),
            MqttState(StateError::ConnectionAborted) => lost("it closed the connection"),
            MqttState(error) => lost(&error.to_string()),
            error => lost(&error.to_string()),
        }
    }
}

impl From<rumqttc::v5::ClientError> for Disconnect {
    fn from(error: rumqttc::v5::ClientError) -> Self {
        Self::Fatal(error.to_string())
    }
}
