//! A subscription's messages, and when to acknowledge them.

use std::{
    collections::BTreeMap,
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use crossbeam_channel::Receiver;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    Address, Link,
    link::LinkThread,
    protocol::{
        Delivery, Message, PROBE_EVERY, Protocol, Receipt, Session, Subscription, random_client_id,
    },
    repeats::Repeats,
};
use crate::{connector::position::StoredSubscription, error::Result, runtime::Batch};

/// The longest that a message goes unacknowledged on a feed that never pauses.
const MAX_ACK_DELAY: Duration = Duration::from_secs(1);
/// After a pause this long, the messages so far are acknowledged.
const IDLE_ACK_DELAY: Duration = Duration::from_millis(200);
/// A broker may have a limit on unacknowledged messages that it does not announce. Once this many
/// are unacknowledged, even a short pause may mean that it is waiting, so it gets them at once.
const STALL_MESSAGES: usize = 10;
const STALL_ACK_DELAY: Duration = Duration::from_millis(5);
/// A feed counts as idle, and not as cut off, only this soon after the broker has answered.
const LIVENESS: Duration = PROBE_EVERY.saturating_add(Duration::from_millis(500));
/// An MQTT session's redeliveries come first. An AMQP queue's come when the broker finds the old
/// connection dead, which is well within this time.
const REDELIVERY_WINDOW: Duration = Duration::from_secs(120);
/// After a commit, one that is not urgent waits this many times as long as the last one took.
const COMMIT_BACKOFF: u32 = 4;

/// A subscription's messages as they come. It connects when it is first asked for one.
pub(crate) struct Inbox {
    pub(super) link: Link,
    pub(super) subscription: Subscription,
    address: Address,
    protocol: Arc<dyn Protocol>,
    session: Session,
    channels: Option<Channels>,
    /// The number of the connection that the last message came by, and when its first came.
    connection: u64,
    connected: Instant,
    repeats: Repeats,
    /// The receipts of the messages taken since the last commit.
    unacked: Vec<Receipt>,
    oldest_unacked: Instant,
    last_arrival: Instant,
    /// When the commit that is under way was asked for.
    commit_started: Option<Instant>,
    next_commit: Instant,
    last_marked: Instant,
    /// If the broker was answering at the last [`mark`](Self::mark), the link's losses by then.
    listening: Option<u64>,
}

/// The source's end of the link's thread.
struct Channels {
    messages: Receiver<Message>,
    receipts: UnboundedSender<Vec<Receipt>>,
    _thread: LinkThread,
}

impl Inbox {
    pub(super) fn new(address: Address, protocol: Arc<dyn Protocol>, link: Link) -> Result<Self> {
        let subscription = protocol.subscription().map_err(|error| error.at(&address))?;
        let (client, filter) = (random_client_id(), subscription.pattern.filter());
        let session = Session { client, filter, persistent: false, has_connected: false };
        let now = Instant::now();
        Ok(Self {
            link,
            subscription,
            address,
            protocol,
            session,
            channels: None,
            connection: 0,
            connected: now,
            repeats: Repeats::default(),
            unacked: Vec::new(),
            oldest_unacked: now,
            last_arrival: now,
            commit_started: None,
            next_commit: now,
            last_marked: now,
            listening: None,
        })
    }

    fn connect(&self) -> Result<Channels> {
        let ((sender, messages), (receipts, receiver)) =
            (crossbeam_channel::unbounded(), unbounded_channel());
        let (address, protocol) = (self.address.clone(), self.protocol.clone());
        let mut delivery = Delivery {
            link: self.link.clone(),
            session: self.session.clone(),
            connection: 0,
            messages: sender,
            receipts: receiver.into(),
        };
        let _thread = self.link.spawn(async move || {
            delivery.connection += 1;
            protocol.receive(&address, &delivery).await
        })?;
        Ok(Channels { messages, receipts, _thread })
    }

    /// The next message, if one comes within `timeout`. The next commit acknowledges it.
    pub(crate) fn next(&mut self, mut timeout: Duration) -> Result<Option<Message>> {
        let channels = match &self.channels {
            Some(channels) => channels,
            None => self.channels.insert(self.connect()?),
        };
        if self.unacked.len() >= STALL_MESSAGES {
            timeout = timeout.min(STALL_ACK_DELAY);
        }
        let Ok(message) = channels.messages.recv_timeout(timeout) else {
            return self.link.check().map(|()| None);
        };
        self.link.dequeue(message.size());
        if let Some(receipt) = message.receipt {
            if mem::replace(&mut self.connection, receipt.connection) != receipt.connection {
                self.repeats.reconnected();
                self.connected = Instant::now();
            }
            if self.unacked.is_empty() {
                self.oldest_unacked = Instant::now();
            }
            self.unacked.push(receipt);
            self.last_arrival = message.arrived;
        }
        Ok(Some(message))
    }

    /// Calls `take`, unless `message` was used before.
    ///
    /// `take` says whether the payload is unique, as it is with a time in it. If it is not, and
    /// tags are not stable, a repeat cannot be told from a new message and is used again.
    pub(crate) fn deduplicate(&mut self, message: &Message, take: impl FnOnce() -> bool) {
        let Some(receipt) = message.receipt else {
            take();
            return;
        };
        let seed = if self.subscription.stable_tags { receipt.tag } else { 0 };
        let seed = xxh3_64_with_seed(message.topic.as_bytes(), seed);
        let fingerprint = xxh3_64_with_seed(&message.payload, seed);
        let repeat = message.redelivered && self.repeats.is_repeat(fingerprint);
        if !message.redelivered
            && (self.subscription.stable_tags || self.connected.elapsed() > REDELIVERY_WINDOW)
        {
            self.repeats.expect_no_more();
        }
        if repeat || take() || self.subscription.stable_tags {
            self.repeats.remember(fingerprint);
        }
    }

    /// Whether `message` ends the input.
    pub(crate) fn is_last(&self, message: &Message) -> bool {
        self.subscription.end_marker == Some(message.payload.trim_ascii())
    }

    /// Whether to commit now, while the broker still has room to send.
    pub(crate) fn is_half_full(&self) -> bool {
        self.unacked.len() * 2 >= self.subscription.in_flight.into()
    }

    /// Whether to return [`Flow::Commit`](crate::Flow::Commit).
    pub(crate) fn wants_commit(&mut self) -> bool {
        let now = Instant::now();
        let pause =
            if self.unacked.len() >= STALL_MESSAGES { STALL_ACK_DELAY } else { IDLE_ACK_DELAY };
        let due = (self.is_drained() && now - self.last_arrival >= pause)
            || now - self.oldest_unacked >= MAX_ACK_DELAY;
        let wanted =
            self.is_half_full() || (!self.unacked.is_empty() && due && now >= self.next_commit);
        self.commit_started = wanted.then_some(now);
        wanted
    }

    /// Acknowledges every message that has been taken.
    pub(crate) fn commit(&mut self) {
        if let Some(started) = self.commit_started.take() {
            self.next_commit =
                Instant::now() + MAX_ACK_DELAY.min(started.elapsed() * COMMIT_BACKOFF);
        }
        if let Some(channels) = self.channels.as_ref().filter(|_| !self.unacked.is_empty()) {
            // If the connection has been given up, `next` says so.
            _ = channels.receipts.send(mem::take(&mut self.unacked));
        }
        self.repeats.acknowledged();
    }

    /// Tells `batch` whether the feed has been cut off, or else for how long it has been idle.
    pub(crate) fn mark<S, V>(&mut self, batch: &mut Batch<S, V>) {
        let elapsed = mem::replace(&mut self.last_marked, Instant::now()).elapsed();
        let listening = elapsed < LIVENESS && self.link.was_heard_within(LIVENESS);
        let losses = self.link.losses();
        let before = mem::replace(&mut self.listening, listening.then_some(losses));
        batch.interrupted = before != self.listening || !(listening || batch.readings.is_empty());
        if listening && !batch.interrupted && batch.readings.is_empty() && self.is_drained() {
            batch.idle_for = elapsed;
        }
    }

    fn is_drained(&self) -> bool {
        self.channels.as_ref().is_none_or(|channels| channels.messages.is_empty())
    }

    pub(super) fn save(&mut self, headers: BTreeMap<String, Vec<u8>>) -> StoredSubscription {
        // A run with checkpoints saves before it connects, which is when the expiry is chosen.
        self.session.persistent |= self.channels.is_none();
        if self.link.is_up() {
            self.session.filter = self.subscription.pattern.filter();
            self.session.has_connected = true;
        }
        let Session { client, filter, persistent, has_connected } = self.session.clone();
        let Repeats { unacked, last_acked, expected } = self.repeats.clone();
        let repeats = (unacked, last_acked, expected);
        StoredSubscription { client, filter, persistent, has_connected, repeats, headers }
    }

    pub(super) fn restore(&mut self, saved: StoredSubscription) {
        let StoredSubscription { client, filter, has_connected, .. } = saved;
        self.session = Session { client, filter, persistent: true, has_connected };
        let (unacked, last_acked, expected) = saved.repeats;
        self.repeats = Repeats { unacked, last_acked, expected };
        if has_connected {
            self.link.trust();
        }
    }
}
