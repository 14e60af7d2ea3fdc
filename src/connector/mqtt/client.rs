//! The URL's options, and what a subscriber's and a publisher's connections share.

use std::{num::NonZeroU16, time::Duration};

use rumqttc::{
    NetworkOptions, TlsConfiguration, TlsError, Transport,
    v5::{
        AsyncClient, ConnectionError, Event, EventLoop, MqttOptions, StateError,
        mqttbytes::{self, v5::ConnectReturnCode as Code},
    },
};
use tokio::time::timeout;

use crate::connector::broker::{Address, Disconnect, TIMEOUT, TopicPattern, tls};
use crate::error::{Error, Result};

/// The default limit on a subscription's unacknowledged messages: nearly all that packet ids allow,
/// because Mosquitto drops what is beyond this and its own queue.
const IN_FLIGHT: u16 = 60_000;
/// The most messages that a publisher has on their way at once, if the broker allows as many.
pub(super) const SEND_WINDOW: u16 = 256;
/// The largest packet that MQTT allows. A broker silently drops what exceeds a client's limit.
const MAX_PACKET_BYTES: u32 = (1 << 28) - 1;

pub(in crate::connector) struct Mqtt {
    /// `$share/GROUP/`, or nothing.
    pub(super) share: String,
    pub(super) topic: String,
    pub(super) client: Option<String>,
    pub(super) retain: bool,
    pub(super) in_flight: u16,
    tls: Option<tls::Tls>,
}

impl Mqtt {
    pub(in crate::connector) fn new(address: &mut Address) -> Result<Self> {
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

    pub(super) fn pattern(&self) -> TopicPattern {
        TopicPattern::new(&self.topic, "/", "+")
    }

    pub(super) fn options(&self, address: &Address, client: &str) -> MqttOptions {
        let mut network = NetworkOptions::new();
        network.set_tcp_nodelay(true);
        let mut options = MqttOptions::new(client, &address.host, address.port.unwrap_or_default());
        options
            .set_network_options(network)
            .set_connection_timeout(TIMEOUT.as_secs())
            .set_keep_alive(TIMEOUT)
            .set_outgoing_inflight_upper_limit(SEND_WINDOW)
            .set_max_packet_size(Some(MAX_PACKET_BYTES));
        if let Some(user) = &address.user {
            options.set_credentials(user, address.password.as_deref().unwrap_or(""));
        }
        if let Some(tls) = &self.tls {
            options.set_transport(Transport::Tls(TlsConfiguration::Rustls(tls.clone())));
        }
        options
    }

    pub(super) fn refuse(&self, expected: &str) -> Error {
        Error::parameter("the topic", expected, format_args!("{:?}", self.topic))
    }
}

/// Each connection has its own client, so that nothing meant for one goes out on the next.
pub(super) fn client(options: MqttOptions) -> (AsyncClient, EventLoop) {
    AsyncClient::new(options, 1024)
}

/// Waits for the broker to close the connection. Closing it first could discard what the broker
/// has not read yet.
pub(super) async fn close(client: &AsyncClient, events: &mut EventLoop) {
    let ended = async { while events.poll().await.is_ok() {} };
    _ = timeout(Duration::from_secs(1), async { tokio::join!(client.disconnect(), ended) }).await;
}

/// The next event. Cancelling this future can lose a packet.
pub(super) async fn next(events: &mut EventLoop) -> Result<Event, Disconnect> {
    // Pings are events too, so the timeout passes only if the broker has stopped reading.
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
