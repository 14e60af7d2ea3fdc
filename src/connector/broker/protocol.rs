//! What a protocol does on a link's thread, and how it talks to the source or sink.

use std::{
    collections::VecDeque,
    pin::Pin,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use tokio::{sync::mpsc::UnboundedReceiver, time::timeout};

use super::{Address, Disconnect, Link, Pattern};
use crate::error::Result;

/// How often an idle subscription asks the broker for a sign of life.
pub(super) const PROBE_EVERY: Duration = Duration::from_secs(1);
/// How much may wait, before messages that the broker does not limit are dropped.
const BACKLOG_BYTES: usize = 256 << 20;

/// One connection, from opening to closing. It ends well only when it has been asked to.
pub(in crate::connector) type Connection<'a> =
    Pin<Box<dyn Future<Output = Result<(), Disconnect>> + 'a>>;

pub(in crate::connector) trait Protocol: Send + Sync {
    /// What a subscription is like, if the URL allows one.
    fn subscription(&self) -> Result<Subscription>;

    /// The topic that messages are sent to, if the URL allows that.
    fn destination(&self) -> Result<&str>;

    fn receive<'a>(
        &'a self,
        to: &'a Address,
        delivery: &'a Delivery,
        commands: &'a mut Commands,
    ) -> Connection<'a>;

    fn send<'a>(&'a self, to: &'a Address, queue: &'a mut Queue) -> Connection<'a>;
}

#[derive(Debug)]
pub(in crate::connector) struct Subscription {
    pub(in crate::connector) pattern: Pattern,
    /// How many messages the broker sends before it waits for an acknowledgement.
    pub(in crate::connector) in_flight: u16,
    /// Whether a message keeps its tag when it is delivered again.
    pub(in crate::connector) lasting_tags: bool,
    /// The payload that ends the input.
    pub(in crate::connector) end_marker: Option<&'static [u8]>,
}

/// How a broker knows a subscriber again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::connector) struct Identity {
    pub(in crate::connector) client: String,
    /// What an earlier run subscribed to.
    pub(in crate::connector) filter: String,
    /// Whether it is stored, so that a later run can come back with it.
    pub(in crate::connector) lasting: bool,
    /// Whether the broker has met it.
    pub(in crate::connector) known: bool,
}

#[derive(Debug)]
pub(crate) struct Message {
    pub(crate) topic: String,
    pub(crate) payload: Vec<u8>,
    pub(crate) arrived: Instant,
    /// `None` if it needs no acknowledgement.
    pub(super) receipt: Option<Receipt>,
    pub(super) redelivered: bool,
}

impl Message {
    pub(super) fn size(&self) -> usize {
        size_of::<Self>() + self.topic.len() + self.payload.len()
    }
}

/// A tag means something only on the connection that gave it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Receipt {
    pub(super) connection: u64,
    pub(super) tag: u64,
}

/// Takes a connection's messages. It never blocks, so the connection keeps answering.
pub(in crate::connector) struct Delivery {
    pub(in crate::connector) link: Link,
    pub(in crate::connector) identity: Identity,
    /// Counts from 1.
    pub(super) connection: u64,
    pub(super) messages: crossbeam_channel::Sender<Message>,
}

impl Delivery {
    pub(in crate::connector) fn deliver(
        &self,
        topic: String,
        payload: Vec<u8>,
        tag: Option<u64>,
        redelivered: bool,
    ) {
        self.link.hear();
        if tag.is_none() && self.link.waiting_bytes() > BACKLOG_BYTES {
            return self.link.count_dropped();
        }
        let receipt = tag.map(|tag| Receipt { connection: self.connection, tag });
        let message = Message { topic, payload, arrived: Instant::now(), receipt, redelivered };
        self.link.enqueue(message.size());
        // If the source has gone, the connection is about to hear of it.
        _ = self.messages.send(message);
    }
}

pub(in crate::connector) enum Command {
    /// The tags, oldest first.
    Acknowledge(Vec<u64>),
    /// Make the broker answer.
    Probe,
    Close,
}

/// What a source wants of its connection.
pub(in crate::connector) struct Commands {
    pub(super) connection: u64,
    pub(super) receipts: UnboundedReceiver<Vec<Receipt>>,
}

impl Commands {
    pub(in crate::connector) async fn next(&mut self) -> Command {
        let Ok(receipts) = timeout(PROBE_EVERY, self.receipts.recv()).await else {
            return Command::Probe;
        };
        let Some(receipts) = receipts else { return Command::Close };
        // The messages of an earlier connection come again, and are acknowledged then.
        let current = receipts.iter().filter(|receipt| receipt.connection == self.connection);
        Command::Acknowledge(current.map(|receipt| receipt.tag).collect())
    }
}

/// A sink's messages, each kept until the broker has confirmed it.
pub(in crate::connector) struct Queue {
    pub(in crate::connector) link: Link,
    pub(super) waiting: UnboundedReceiver<Vec<u8>>,
    pub(super) unconfirmed: VecDeque<Vec<u8>>,
    /// How many of those have been sent on this connection.
    pub(super) sent: usize,
    pub(super) confirmations: crossbeam_channel::Sender<()>,
}

impl Queue {
    /// The next payload to send; `None` once the sink has gone. Cancelling it loses nothing.
    pub(in crate::connector) async fn next(&mut self) -> Option<Vec<u8>> {
        if self.sent == self.unconfirmed.len() {
            let payload = self.waiting.recv().await?;
            self.unconfirmed.push_back(payload);
        }
        self.sent += 1;
        Some(self.unconfirmed[self.sent - 1].clone())
    }

    /// The broker has taken over the oldest message.
    pub(in crate::connector) fn confirm(&mut self) {
        self.link.dequeue(self.unconfirmed.pop_front().map_or(0, |payload| payload.len()));
        self.sent -= 1;
        _ = self.confirmations.send(());
    }
}
