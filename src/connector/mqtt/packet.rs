//! What is sent and received, in terms that both versions of the protocol share.

use std::time::Duration;

use crate::connector::broker::{Disconnect, Incoming};

/// The most messages that a publisher has on their way at once, if the broker allows as many.
pub(super) const SEND_WINDOW: u16 = 256;
/// The largest packet that MQTT allows. A broker silently drops what exceeds a client's limit.
pub(super) const MAX_PACKET_BYTES: u32 = (1 << 28) - 1;
/// How many requests may wait for the connection.
pub(super) const REQUESTS: usize = 1024;

/// Who connects.
#[derive(Clone, Copy)]
pub(super) struct Login<'a> {
    pub(super) client: &'a str,
    /// For how many seconds the broker is to keep the session. With `None`, it deletes any it has.
    pub(super) expiry: Option<u32>,
}

/// What the broker says on accepting a connection. Version 3.1.1 says only whether it `resumed`.
#[derive(Default)]
pub(super) struct Granted {
    pub(super) resumed: bool,
    pub(super) expiry: Option<u32>,
    pub(super) keep_alive: Duration,
    pub(super) only_qos_0: bool,
    pub(super) no_retaining: bool,
}

pub(super) enum Request<'a> {
    /// Version 3.1.1 sends retained messages whatever it is asked.
    Subscribe {
        filter: &'a str,
        retained: Retained,
    },
    Unsubscribe(&'a str),
    Acknowledge(u16),
    Publish {
        topic: &'a str,
        payload: Vec<u8>,
        qos_0: bool,
        retain: bool,
    },
    Disconnect,
}

/// When a subscription is to get the retained messages.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retained {
    Never,
    IfNew,
    Always,
}

pub(super) enum Event {
    Message {
        content: Incoming,
        retained: bool,
    },
    Subscribed {
        only_qos_0: bool,
    },
    Unsubscribed,
    /// A message has gone out under this packet id, which is 0 at QoS 0.
    Sent(u16),
    Confirmed(u16),
    /// Any other packet from the broker.
    Heard,
    /// Any other packet to it.
    Said,
}

impl Event {
    pub(super) fn message(
        topic: String,
        payload: &[u8],
        id: u16,
        dup: bool,
        retained: bool,
    ) -> Self {
        let content = Incoming {
            topic,
            payload: payload.to_vec(),
            // A message at QoS 0 has no id.
            tag: (id != 0).then_some(id.into()),
            redelivered: dup,
            ..Incoming::default()
        };
        Self::Message { content, retained }
    }
}

pub(super) fn wrong_login() -> Disconnect {
    Disconnect::Refused("it refused the user name or password".into())
}

pub(super) fn no_answer() -> Disconnect {
    Disconnect::Lost("it does not answer".into())
}
