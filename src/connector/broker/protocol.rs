//! What a protocol does on a link's thread, and how it talks to the source or sink.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, RandomState},
    pin::Pin,
    time::{Duration, Instant},
};

use tokio::{
    sync::{Mutex, mpsc::UnboundedReceiver},
    time::timeout,
};

use super::{Address, Disconnect, Link, TopicPattern};
use crate::error::Result;

/// The payload that ends a queue in the DEBS 2017 challenge.
pub(crate) const TERMINATION: &[u8] = b"~~Termination Message~~";
/// How often an idle subscription asks the broker for a sign of life.
pub(super) const PROBE_EVERY: Duration = Duration::from_secs(1);
/// Messages that need no acknowledgement have no flow control, and past this backlog are dropped.
const BACKLOG_BYTES: usize = 256 << 20;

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
    /// How many messages the broker sends before it waits for an acknowledgement.
    pub(in crate::connector) in_flight: u16,
    /// Whether a message keeps its tag when it is delivered again.
    pub(in crate::connector) stable_tags: bool,
    /// The payload that ends the input.
    pub(in crate::connector) end_marker: Option<&'static [u8]>,
}

/// What lets a broker recognise a subscriber that comes back.
#[derive(Clone, Debug)]
pub(in crate::connector) struct Session {
    pub(in crate::connector) client: String,
    /// The topic filter that the broker holds, which may be an earlier run's.
    pub(in crate::connector) filter: String,
    /// Whether a checkpoint holds the session, so that a later run can resume it.
    pub(in crate::connector) persistent: bool,
    pub(in crate::connector) has_connected: bool,
}

/// A client id that no other process is likely to choose. Every broker takes 23 letters and digits.
pub(in crate::connector) fn random_client_id() -> String {
    format!("sl{:016x}", RandomState::new().hash_one(std::process::id()))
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

/// What acknowledges a message. Its tag is valid only on the connection that delivered it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Receipt {
    pub(super) connection: u64,
    pub(super) tag: u64,
}

/// The connection's end of a subscription: messages go to the source, and commands come back.
pub(in crate::connector) struct Delivery {
    pub(in crate::connector) link: Link,
    pub(in crate::connector) session: Session,
    /// The number of the current connection, from 1.
    pub(super) connection: u64,
    pub(super) messages: crossbeam_channel::Sender<Message>,
    pub(super) receipts: Mutex<UnboundedReceiver<Vec<Receipt>>>,
}

impl Delivery {
    /// Hands a message to the source. It never blocks, so the connection keeps answering.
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
        // If the source has gone, the next command closes the connection.
        _ = self.messages.send(message);
    }

    pub(in crate::connector) async fn next_command(&self) -> Command {
        let Ok(receipts) = timeout(PROBE_EVERY, self.receipts.lock().await.recv()).await else {
            return Command::Probe;
        };
        let Some(receipts) = receipts else { return Command::Close };
        // The messages of an earlier connection come again, and are acknowledged then.
        let current = receipts.iter().filter(|receipt| receipt.connection == self.connection);
        Command::Acknowledge(current.map(|receipt| receipt.tag).collect())
    }
}

/// What a source wants of its connection.
pub(in crate::connector) enum Command {
    /// Acknowledge the messages with these tags, which are oldest first.
    Acknowledge(Vec<u64>),
    /// Send a request that changes nothing, to see that the broker still answers.
    Probe,
    Close,
}

/// A sink's messages, each kept until the broker has confirmed it.
pub(in crate::connector) struct SendQueue {
    pub(in crate::connector) link: Link,
    pub(super) waiting: UnboundedReceiver<Vec<u8>>,
    pub(super) unconfirmed: VecDeque<Vec<u8>>,
    /// How many of the unconfirmed messages have been sent on this connection.
    pub(super) sent: usize,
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

    /// Drops the oldest message, which the broker has confirmed.
    pub(in crate::connector) fn confirm(&mut self) {
        self.link.dequeue(self.unconfirmed.pop_front().map_or(0, |payload| payload.len()));
        self.sent -= 1;
        _ = self.confirmations.send(());
    }
}
