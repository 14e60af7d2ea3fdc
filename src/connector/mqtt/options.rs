//! The URL's options.

use std::{num::NonZeroU16, str::FromStr, sync::OnceLock};

use rumqttc::{NetworkOptions, TlsConfiguration, Transport};

use crate::connector::broker::{Address, TIMEOUT, TopicPattern, tls};
use crate::error::{Error, Result};

/// The default limit on a subscription's unacknowledged messages: nearly all that packet ids allow,
/// because Mosquitto drops what is beyond this and its own queue.
const IN_FLIGHT: u16 = 60_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Version {
    V3,
    V5,
}

impl FromStr for Version {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match text {
            "3.1.1" => Ok(Self::V3),
            "5" => Ok(Self::V5),
            _ => Err(()),
        }
    }
}

pub(in crate::connector) struct Mqtt {
    /// `$share/GROUP/`, or nothing.
    pub(super) share: String,
    pub(super) topic: String,
    pub(super) client: Option<String>,
    pub(super) retain: bool,
    pub(super) in_flight: u16,
    /// The only version to try: the one that was asked for, or 5 once the broker has spoken it.
    pub(super) version: OnceLock<Version>,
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
            version: (address.take::<Version>("version", "5 or 3.1.1")?)
                .map_or_else(OnceLock::new, OnceLock::from),
            tls: tls::configure(address)?,
        };
        address.port.get_or_insert(if mqtt.tls.is_some() { 8883 } else { 1883 });
        Ok(mqtt)
    }

    pub(super) fn pattern(&self) -> TopicPattern {
        TopicPattern::new(&self.topic, "/", "+")
    }

    /// What to subscribe to.
    pub(super) fn filter(&self) -> String {
        format!("{}{}", self.share, self.pattern().filter())
    }

    pub(super) fn transport(&self) -> Transport {
        let with_tls = |tls| Transport::Tls(TlsConfiguration::Rustls(tls));
        self.tls.clone().map_or(Transport::Tcp, with_tls)
    }

    pub(super) fn refuse(&self, expected: &str) -> Error {
        Error::parameter("the topic", expected, format_args!("{:?}", self.topic))
    }
}

pub(super) fn network() -> NetworkOptions {
    let mut network = NetworkOptions::new();
    network.set_tcp_nodelay(true);
    network.set_connection_timeout(TIMEOUT.as_secs());
    network
}
