//! What a protocol does on a link's thread, and how it talks to the source or sink.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, RandomState},
    pin::Pin,
};

use tokio::sync::mpsc::UnboundedReceiver;

use super::{Address, Delivery, Disconnect, Link, TopicPattern};
use crate::error::Result;

/// The payload that ends a queue in the DEBS 2017 challenge.
pub(crate) const TERMINATION: &[u8] = b"~~Termination Message~~";

/// One connection, from opening to closing. It returns `Ok` only if it was told to close.
pub(in crate::connector) type Connection<'a> =
    Pin<Box<dyn Future<Output = Result<(), Disconnect>> + 'a>>;

pub(in crate::connector) trait Protocol: Send + Sync {
    /// The subscription that the URL describes, if it describes one.
    fn subscription(&self) -> Result<Subscription>;

    /// The topic that messages are sent to, if the URL allows that.
    fn destination(&self) -> Result<&str>;

    fn receive<'a>(&'a self, from: &'a Address, delivery: &'a Delivery) -> Connection<'a>;

    fn send<'a>(&'a self, to: &'a Address, queue: &'a mut SendQueue) -> Connection<'a>;
}

#[derive(Debug)]
pub(in crate::connector) struct Subscription {
    pub(in crate::connector) pattern: TopicPattern,
    /// The filter that the broker is given.
    pub(in crate::connector) filter: String,
    /// How many messages the broker sends before it waits for an acknowledgement.
    pub(in crate::connector) in_flight: u16,
    /// Whether a message keeps its tag when it is delivered again.
    pub(in crate::connector) stable_tags: bool,
    /// The payload that ends the input.
    pub(in crate::connector) end_marker: Option<&'static [u8]>,
}

/// A client id that no other process is likely to choose. Every broker takes 23 letters and digits.
pub(in crate::connector) fn random_client_id() -> String {
    format!("sl{:016x}", RandomState::new().hash_one(std::process::id()))
}

/// A sink's messages, each kept until the broker has confirmed it.
pub(in crate::connector) struct SendQueue {
    pub(in crate::connector) link: Link,
    pub(super) waiting: UnboundedReceiver<Vec<u8>>,
    pub(super) unconfirmed: VecDeque<Vec<u8>>,
    /// How many of the unconfirmed messages have been sent on this connection.
    pub(super) sent: usize,
    /// How many connections in a row the broker has closed with no message confirmed.
    pub(in crate::connector) closed_on: u32,
    pub(super) confirmations: crossbeam_channel::Sender<()>,
}

impl SendQueue {
    /// The next payload to send; `None` once the sink has gone. Cancelling it loses nothing.
    pub(in crate::connector) async fn next(&mut self) -> Option<Vec<u8>> {
        if self.sent == self.unconfirmed.len() {
            let payload = self.waiting.recv().await?;
            self.unconfirmed.push_back(payload);
        }
        self.sent += 1;
        Some(self.unconfirmed[self.sent - 1].clone())
    }

    /// Whether a message has been sent on this connection that is not confirmed.
    pub(in crate::connector) fn is_awaiting(&self) -> bool {
        self.sent > 0
    }

    /// Drops the oldest message, which the broker has confirmed.
    pub(in crate::connector) fn confirm(&mut self) {
        self.link.dequeue(self.unconfirmed.pop_front().map_or(0, |payload| payload.len()));
        (self.sent, self.closed_on) = (self.sent - 1, 0);
        _ = self.confirmations.send(());
    }
}
