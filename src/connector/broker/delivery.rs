//! The connection's end of a subscription: messages go to the source, and commands come back.

use std::{
    cell::{Cell, RefCell},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, Sender};
use tokio::{
    sync::{
        Mutex,
        mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
        oneshot,
    },
    time::timeout_at,
};

use super::Link;
use crate::connector::subscription::{Session, StreamPosition};

/// How often a subscription asks the broker for a sign of life.
pub(super) const PROBE_EVERY: Duration = Duration::from_secs(1);
/// Messages that need no acknowledgement have no flow control, and past this backlog are dropped.
const BACKLOG_BYTES: usize = 256 << 20;

/// A message as a protocol hands it over.
#[derive(Debug, Default)]
pub(crate) struct Incoming {
    pub(in crate::connector) topic: String,
    pub(crate) payload: Vec<u8>,
    /// What acknowledges it; `None` if it needs no acknowledgement.
    pub(in crate::connector) tag: Option<u64>,
    pub(in crate::connector) redelivered: bool,
    /// Whether it is a retained message that was not asked for, and is only to be acknowledged.
    pub(in crate::connector) stale: bool,
    /// Whether the broker sends nothing more until it is acknowledged.
    pub(in crate::connector) urgent: bool,
    /// Where to go on after it, if it is from a stream.
    pub(in crate::connector) position: Option<StreamPosition>,
}

#[derive(Debug)]
pub(crate) struct Message {
    pub(crate) content: Incoming,
    pub(super) arrived: Instant,
    pub(super) receipt: Option<Receipt>,
}

impl Message {
    pub(super) fn size(&self) -> usize {
        size_of::<Self>() + self.content.topic.len() + self.content.payload.len()
    }
}

/// What acknowledges a message. Its tag is valid only on the connection that delivered it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Receipt {
    pub(super) connection: u64,
    pub(super) tag: u64,
}

/// The messages of one commit.
pub(super) struct Acknowledgements {
    pub(super) receipts: Vec<Receipt>,
    /// Once the broker has these, it holds none of the first so many messages that were used.
    pub(super) settles: Option<u64>,
    /// Tells when the messages are in the journal, if they are still on their way there.
    pub(super) safe: Option<oneshot::Receiver<()>>,
}

/// What a source wants of its connection.
pub(in crate::connector) enum Command {
    /// Acknowledge the messages with these tags, which are oldest first.
    Acknowledge(Vec<u64>),
    /// Send a request that changes nothing, and give this to [`Delivery::answered`] with its answer.
    Probe(Probe),
    Close,
}

/// Neither protocol confirms an acknowledgement, but the answer to a later request does.
#[derive(Clone, Copy, Default)]
pub(in crate::connector) struct Probe {
    settles: u64,
}

pub(in crate::connector) struct Delivery {
    pub(in crate::connector) link: Link,
    /// The session as this thread's connections have left it.
    pub(in crate::connector) session: RefCell<Session>,
    /// Whether a checkpoint holds the session, so that a later run can resume it.
    pub(in crate::connector) persistent: bool,
    /// Whether a retained message is wanted on every connection, and not only on the first.
    pub(in crate::connector) rereads_retained: bool,
    /// The number of the current connection, from 1.
    pub(super) connection: u64,
    /// The [`Acknowledgements::settles`] that the broker is known to have had.
    pub(super) settled: Arc<AtomicU64>,
    /// The latest that has been sent, with the connection that it was sent on.
    sent: Cell<(u64, Probe)>,
    probed: Cell<Instant>,
    messages: Sender<Message>,
    acknowledgements: Mutex<UnboundedReceiver<Acknowledgements>>,
}

impl Delivery {
    /// Also gives the source's ends of its channels.
    pub(super) fn new(
        link: Link,
        session: Session,
    ) -> (Self, Receiver<Message>, UnboundedSender<Acknowledgements>) {
        let (messages, received) = crossbeam_channel::unbounded();
        let (acknowledge, acknowledgements) = unbounded_channel();
        let delivery = Self {
            link,
            session: session.into(),
            persistent: false,
            rereads_retained: false,
            connection: 0,
            settled: Arc::default(),
            sent: Cell::default(),
            probed: Instant::now().into(),
            messages,
            acknowledgements: acknowledgements.into(),
        };
        (delivery, received, acknowledge)
    }

    /// Hands a message to the source. It never blocks, so the connection keeps answering.
    pub(in crate::connector) fn deliver(&self, content: Incoming) {
        self.link.hear();
        if content.tag.is_none() && self.link.waiting_bytes() > BACKLOG_BYTES {
            return self.link.count_dropped();
        }
        let receipt = content.tag.map(|tag| Receipt { connection: self.connection, tag });
        let message = Message { content, arrived: Instant::now(), receipt };
        self.link.enqueue(message.size());
        // If the source has gone, the next command closes the connection.
        _ = self.messages.send(message);
    }

    /// The command to carry out before this is called again.
    pub(in crate::connector) async fn next_command(&self) -> Command {
        let (mut waiting, due) =
            (self.acknowledgements.lock().await, self.probed.get() + PROBE_EVERY);
        let Ok(next) = timeout_at(due.into(), waiting.recv()).await else {
            self.probed.set(Instant::now());
            let (connection, probe) = self.sent.get();
            return Command::Probe(if connection == self.connection {
                probe
            } else {
                Probe::default()
            });
        };
        let Some(Acknowledgements { receipts, settles, safe }) = next else {
            return Command::Close;
        };
        if let Some(safe) = safe
            && safe.await.is_err()
        {
            // The journal could not be written, which ends the run.
            return Command::Close;
        }
        // The messages of an earlier connection come again, and are acknowledged then.
        let current = receipts.iter().filter(|receipt| receipt.connection == self.connection);
        let tags: Vec<_> = current.map(|receipt| receipt.tag).collect();
        if let Some(settles) = settles.filter(|_| !tags.is_empty()) {
            self.sent.set((self.connection, Probe { settles }));
        }
        Command::Acknowledge(tags)
    }

    pub(in crate::connector) fn answered(&self, probe: Probe) {
        self.link.hear();
        self.settled.fetch_max(probe.settles, Relaxed);
    }
}
