//! A subscription's messages, and when to acknowledge them.

use std::{
    mem,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use crossbeam_channel::Receiver;
use tokio::sync::{mpsc::UnboundedSender, oneshot};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    Address, Link,
    delivery::{Acknowledgements, Delivery, Message, Receipt},
    link::LinkThread,
    liveness::Liveness,
    pacing::AckPacing,
    protocol::{Protocol, Subscription, random_client_id},
    repeats::Repeats,
};
use crate::{
    connector::subscription::{Session, StreamPosition},
    error::Result,
    runtime::{Batch, OnSafe},
};

/// An MQTT session's redeliveries come first. An AMQP queue's come when the broker finds the old
/// connection dead, which is well within this time.
const REDELIVERY_WINDOW: Duration = Duration::from_secs(120);
/// The most fingerprints that are kept, unless more messages may be in flight. It is less than the
/// number of MQTT's packet ids, so that an id which comes round again is not taken for a repeat.
const MAX_FINGERPRINTS: u16 = 60_000;

/// A subscription's messages as they come. It connects when it is first asked for one.
pub(crate) struct Inbox {
    pub(super) link: Link,
    pub(super) subscription: Subscription,
    pub(super) repeats: Repeats,
    session: Session,
    /// Whether a checkpoint holds the session, so that a later run can resume it.
    persistent: bool,
    rereads_retained: bool,
    address: Address,
    protocol: Arc<dyn Protocol>,
    channels: Option<Channels>,
    /// The number of the connection that the last message came by, and when its first came.
    connection: u64,
    connected: Instant,
    /// Whether a new message has come by that connection, after any repeats.
    caught_up: bool,
    /// The receipts of the messages taken since the last commit.
    unacked: Vec<Receipt>,
    /// What the next acknowledgements must wait for.
    safe: Option<oneshot::Receiver<()>>,
    /// [`Repeats::count`] at the last commit.
    committed: u64,
    pacing: AckPacing,
    liveness: Liveness,
}

/// The source's end of the link's thread.
struct Channels {
    messages: Receiver<Message>,
    acknowledgements: UnboundedSender<Acknowledgements>,
    /// The [`Acknowledgements::settles`] that the broker is known to have had.
    settled: Arc<AtomicU64>,
    _thread: LinkThread,
}

impl Inbox {
    pub(super) fn new(address: Address, protocol: Arc<dyn Protocol>, link: Link) -> Result<Self> {
        let subscription = protocol.subscription().map_err(|error| error.at(&address))?;
        let (client, filter) = (random_client_id(), subscription.filter.clone());
        Ok(Self {
            link,
            repeats: Repeats::new(subscription.in_flight.max(MAX_FINGERPRINTS).into()),
            subscription,
            session: Session {
                client,
                filter,
                has_connected: false,
                stream: StreamPosition::Start,
            },
            persistent: false,
            rereads_retained: false,
            address,
            protocol,
            channels: None,
            connection: 0,
            connected: Instant::now(),
            caught_up: false,
            unacked: Vec::new(),
            safe: None,
            committed: 0,
            pacing: AckPacing::new(),
            liveness: Liveness::new(),
        })
    }

    /// For a topic that holds a setting, where the latest message matters however old it is.
    pub(super) fn rereading_retained(self) -> Self {
        Self { rereads_retained: true, ..self }
    }

    fn connect(&self) -> Result<Channels> {
        let mut session = self.session.clone();
        if !self.persistent {
            // Every run would otherwise report a stream's whole history anew.
            session.stream = StreamPosition::End;
        }
        let (mut delivery, messages, acknowledgements) = Delivery::new(self.link.clone(), session);
        (delivery.persistent, delivery.rereads_retained) = (self.persistent, self.rereads_retained);
        let settled = Arc::clone(&delivery.settled);
        let (address, protocol) = (self.address.clone(), self.protocol.clone());
        let _thread = self.link.spawn(async move || {
            delivery.connection += 1;
            protocol.receive(&address, &delivery).await
        })?;
        Ok(Channels { messages, acknowledgements, settled, _thread })
    }

    /// The next message, if one comes within `timeout`. The next commit acknowledges it.
    pub(crate) fn next(&mut self, timeout: Duration) -> Result<Option<Message>> {
        let channels = match &self.channels {
            Some(channels) => channels,
            None => self.channels.insert(self.connect()?),
        };
        let Ok(mut message) = channels.messages.recv_timeout(self.pacing.shorten(timeout)) else {
            return self.link.check().map(|()| None);
        };
        self.link.dequeue(message.size());
        if let Some(receipt) = message.receipt {
            if mem::replace(&mut self.connection, receipt.connection) != receipt.connection {
                self.repeats.reconnected();
                (self.connected, self.caught_up) = (Instant::now(), false);
            }
            self.unacked.push(receipt);
            self.pacing.taken(message.arrived, message.content.urgent);
        }
        if let Some(position) = message.content.position.take() {
            self.session.stream = position;
        }
        Ok(Some(message))
    }

    /// Calls `take`, unless `message` was used before.
    ///
    /// `take` says whether the payload is unique, as it is with a time in it. If it is not, and
    /// tags are not stable, a repeat cannot be told from a new message and is used again.
    pub(super) fn deduplicate(&mut self, message: &Message, take: impl FnOnce() -> bool) {
        let (content, stable_tags) = (&message.content, self.subscription.stable_tags);
        let take = || !content.stale && take();
        let Some(receipt) = message.receipt else {
            take();
            return;
        };
        let seed = if stable_tags { receipt.tag } else { 0 };
        let seed = xxh3_64_with_seed(content.topic.as_bytes(), seed);
        let fingerprint = xxh3_64_with_seed(&content.payload, seed);
        if content.redelivered && self.repeats.is_repeat(fingerprint) {
            // With no order among redeliveries, the first use may have been forgotten by now.
            if !stable_tags && self.caught_up {
                self.repeats.remember(fingerprint);
            }
            return;
        }
        self.caught_up = true;
        if stable_tags || (!content.redelivered && self.connected.elapsed() > REDELIVERY_WINDOW) {
            self.repeats.expect_no_more();
        }
        if take() || stable_tags {
            self.repeats.remember(fingerprint);
        }
    }

    /// Whether `message` ends the input.
    pub(super) fn is_last(&self, message: &Message) -> bool {
        self.subscription.end_marker == Some(message.content.payload.trim_ascii())
    }

    /// Whether to commit now, while the broker still has room to send.
    pub(super) fn is_half_full(&self) -> bool {
        self.unacked.len() * 2 >= self.subscription.in_flight.into()
    }

    /// Whether to return [`Flow::Commit`](crate::Flow::Commit).
    pub(super) fn wants_commit(&mut self) -> bool {
        self.pacing.wants_commit(self.is_half_full(), self.is_drained())
    }

    /// Has the next acknowledgements wait until the result is called.
    pub(super) fn hold_commit(&mut self) -> OnSafe {
        let (tell, safe) = oneshot::channel();
        // Entries become safe in order, so this one stands for any before it.
        self.safe = Some(safe);
        Box::new(|| _ = tell.send(()))
    }

    /// Acknowledges every message that has been taken.
    pub(crate) fn commit(&mut self) {
        self.pacing.committed();
        let Some(channels) = &self.channels else { return };
        self.repeats.forget_first(channels.settled.load(Relaxed));
        if self.unacked.is_empty() {
            return;
        }
        // The latest round is remembered even so, since a broker that stops may lose its effects.
        let before = mem::replace(&mut self.committed, self.repeats.count());
        let settles = self.caught_up.then_some(before);
        let (receipts, safe) = (mem::take(&mut self.unacked), self.safe.take());
        // If the connection has been given up, `next` says so.
        _ = channels.acknowledgements.send(Acknowledgements { receipts, settles, safe });
    }

    /// Tells `batch` whether the feed has been cut off, or else for how long it has been idle.
    pub(super) fn mark<S, V>(&mut self, batch: &mut Batch<S, V>) {
        let is_drained = self.is_drained();
        self.liveness.mark(&self.link, is_drained, batch);
    }

    fn is_drained(&self) -> bool {
        self.channels.as_ref().is_none_or(|channels| channels.messages.is_empty())
    }

    /// The session as it is now.
    pub(super) fn session(&mut self) -> &Session {
        if self.link.is_up() {
            self.session.filter.clone_from(&self.subscription.filter);
            self.session.has_connected = true;
        }
        &self.session
    }

    /// Asks the broker to keep the session for a later run. Once connected, that comes too late.
    pub(super) fn persist(&mut self) {
        self.persistent |= self.channels.is_none();
    }

    pub(super) fn restore(&mut self, session: Session) {
        if session.has_connected {
            self.link.trust();
        }
        self.session = session;
    }
}
