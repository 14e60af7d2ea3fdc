//! A connection in whichever version of the protocol the broker speaks.
//!
//! Each connection has its own client, so that nothing meant for one goes out on the next.

use std::time::Duration;

use tokio::time::timeout;

use super::{
    options::{Mqtt, Version},
    packet::{Event, Granted, Login, Request},
    v3, v5,
};
use crate::connector::broker::{Address, Disconnect, TIMEOUT};

pub(super) enum Client {
    V3(rumqttc::AsyncClient),
    V5(rumqttc::v5::AsyncClient),
}

pub(super) struct Events {
    event_loop: EventLoop,
    /// Pings are events too, so this long without any means that the broker has stopped reading.
    timeout: Duration,
}

enum EventLoop {
    V3(Box<rumqttc::EventLoop>),
    V5(Box<rumqttc::v5::EventLoop>),
}

/// Connects with version 5, or else with 3.1.1.
pub(super) async fn connect(
    mqtt: &Mqtt,
    address: &Address,
    login: Login<'_>,
) -> Result<(Client, Events, Granted), Disconnect> {
    let connected = |client, event_loop, granted: Granted| {
        let timeout = TIMEOUT * 3 + granted.keep_alive;
        Ok((client, Events { event_loop, timeout }, granted))
    };
    if mqtt.version.get() != Some(&Version::V3) {
        match v5::connect(mqtt, address, login).await {
            Ok((client, events, granted)) => {
                mqtt.version.get_or_init(|| Version::V5);
                return connected(Client::V5(client), EventLoop::V5(events.into()), granted);
            }
            // That is how an older broker answers.
            Err(Disconnect::Closed) if mqtt.version.get().is_none() => {}
            Err(disconnect) => return Err(disconnect),
        }
    }
    let (client, events, granted) = v3::connect(mqtt, address, login).await?;
    connected(Client::V3(client), EventLoop::V3(events.into()), granted)
}

impl Client {
    pub(super) fn version(&self) -> Version {
        match self {
            Self::V3(_) => Version::V3,
            Self::V5(_) => Version::V5,
        }
    }

    /// What to tell the user once the connection is `ready`.
    pub(super) fn announce(&self, ready: &str) -> String {
        format!("{ready}{}", if self.version() == Version::V3 { " with MQTT 3.1.1" } else { "" })
    }

    pub(super) async fn send(&self, request: Request<'_>) -> Result<(), Disconnect> {
        match self {
            Self::V3(client) => v3::send(client, request).await.map_err(|it| it.to_string()),
            Self::V5(client) => v5::send(client, request).await.map_err(|it| it.to_string()),
        }
        .map_err(Disconnect::Fatal)
    }

    /// Waits for the broker to close the connection. Closing it first could discard what the broker
    /// has not read yet.
    pub(super) async fn close(&self, events: &mut Events) {
        let ended = async { while events.next().await.is_ok() {} };
        let closed = async { tokio::join!(self.send(Request::Disconnect), ended) };
        _ = timeout(Duration::from_secs(1), closed).await;
    }
}

impl Events {
    /// Cancelling this future can lose a packet.
    pub(super) async fn next(&mut self) -> Result<Event, Disconnect> {
        match &mut self.event_loop {
            EventLoop::V3(events) => v3::event(timeout(self.timeout, events.poll()).await??),
            EventLoop::V5(events) => v5::event(timeout(self.timeout, events.poll()).await??),
        }
    }
}
