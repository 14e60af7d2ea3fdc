//! A subscription's messages, and when to acknowledge them.

use std::{
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use crossbeam_channel::Receiver;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    Address, Link,
    link::Keeper,
    protocol::{
        Commands, Delivery, Identity, Message, PROBE_EVERY, Protocol, Receipt, Subscription,
    },
    repeats::Repeats,
};
use crate::{codec, error::Result, runtime::Batch};

/// How long a message goes unacknowledged on a feed that never pauses.
const LONGEST_DEBT: Duration = Duration::from_secs(1);
/// A pause after which it is time to acknowledge.
const LULL: Duration = Duration::from_millis(200);
/// A broker with a limit of its own, which it does not tell, is suspected of waiting for us
/// after this many messages and this pause.
const STALL: (usize, Duration) = (10, Duration::from_millis(5));
/// A feed counts as quiet only this soon after the broker has answered.
const SIGN_OF_LIFE: Duration = PROBE_EVERY.saturating_add(Duration::from_millis(500));
/// A session's redeliveries come first. A queue's come when the broker finds the old connection
/// dead, which is well within this time.
const REQUEUE: Duration = Duration::from_secs(120);
/// Commits that are not urgent take at most one part in this many of the time.
const THRIFT: u32 = 5;

/// Messages as they come. It connects when it is first asked for one.
pub(crate) struct Inbox {
    pub(super) link: Link,
    pub(super) subscription: Subscription,
    address: Address,
    protocol: Arc<dyn Protocol>,
    identity: Identity,
    line: Option<Line>,
    connection: u64,
    connected: Instant,
    repeats: Repeats,
    /// Of the messages taken since the last commit.
    owed: Vec<Receipt>,
    owed_since: Instant,
    last_arrival: Instant,
    /// When the commit that is under way was asked for.
    asked: Option<Instant>,
    rest_until: Instant,
    /// At the last mark: its time, and while the broker answered, the losses so far.
    lap: Instant,
    listening: Option<u64>,
}

struct Line {
    messages: Receiver<Message>,
    receipts: UnboundedSender<Vec<Receipt>>,
    _keeper: Keeper,
}

impl Inbox {
    pub(super) fn new(address: Address, protocol: Arc<dyn Protocol>, link: Link) -> Result<Self> {
        let subscription = protocol.subscription().map_err(|error| error.at(&address))?;
        // Every broker must take 23 letters and digits.
        let client = format!("sl{:016x}", unique());
        let identity = Identity {
            client,
            filter: subscription.pattern.filter(),
            lasting: false,
            known: false,
        };
        let now = Instant::now();
        Ok(Self {
            link,
            subscription,
            address,
            protocol,
            identity,
            line: None,
            connection: 0,
            connected: now,
            repeats: Repeats::default(),
            owed: Vec::new(),
            owed_since: now,
            last_arrival: now,
            asked: None,
            rest_until: now,
            lap: now,
            listening: None,
        })
    }

    fn connect(&self) -> Result<Line> {
        let ((sender, messages), (receipts, receiver)) =
            (crossbeam_channel::unbounded(), unbounded_channel());
        let (address, protocol) = (self.address.clone(), self.protocol.clone());
        let mut commands = Commands { connection: 0, receipts: receiver };
        let mut delivery = Delivery {
            link: self.link.clone(),
            identity: self.identity.clone(),
            connection: 0,
            messages: sender,
        };
        let _keeper = self.link.keep_up(async move || {
            delivery.connection += 1;
            commands.connection += 1;
            protocol.receive(&address, &delivery, &mut commands).await
        })?;
        Ok(Line { messages, receipts, _keeper })
    }

    /// The next message, if one comes within `patience`. The next commit acknowledges it.
    pub(crate) fn next(&mut self, mut patience: Duration) -> Result<Option<Message>> {
        let line = match &self.line {
            Some(line) => line,
            None => self.line.insert(self.connect()?),
        };
        if self.owed.len() >= STALL.0 {
            patience = patience.min(STALL.1);
        }
        let Ok(message) = line.messages.recv_timeout(patience) else {
            return self.link.check().map(|()| None);
        };
        self.link.dequeue(message.size());
        if let Some(receipt) = message.receipt {
            if mem::replace(&mut self.connection, receipt.connection) != receipt.connection {
                self.repeats.reconnected();
                self.connected = Instant::now();
            }
            if self.owed.is_empty() {
                self.owed_since = Instant::now();
            }
            self.owed.push(receipt);
            self.last_arrival = message.arrived;
        }
        Ok(Some(message))
    }

    /// Calls `take`, unless `message` was used before.
    ///
    /// `take` says whether the payload is one of a kind, as it is with a time in it. If it is
    /// not, and tags do not last, a repeat cannot be told from a new message and is used again.
    pub(crate) fn once(&mut self, message: &Message, take: impl FnOnce() -> bool) {
        let Some(receipt) = message.receipt else {
            take();
            return;
        };
        let seed = if self.subscription.lasting_tags { receipt.tag } else { 0 };
        let seed = xxh3_64_with_seed(message.topic.as_bytes(), seed);
        let fingerprint = xxh3_64_with_seed(&message.payload, seed);
        let repeat = message.redelivered && self.repeats.is_repeat(fingerprint);
        if !message.redelivered
            && (self.subscription.lasting_tags || self.connected.elapsed() > REQUEUE)
        {
            self.repeats.expect_no_more();
        }
        if repeat || take() || self.subscription.lasting_tags {
            self.repeats.remember(fingerprint);
        }
    }

    /// Whether `message` ends the input.
    pub(crate) fn is_last(&self, message: &Message) -> bool {
        self.subscription.end_marker == Some(message.payload.trim_ascii())
    }

    /// Whether to commit now, while the broker still has room to send.
    pub(crate) fn is_half_full(&self) -> bool {
        self.owed.len() * 2 >= self.subscription.in_flight.into()
    }

    /// Whether to return [`Flow::Commit`](crate::Flow::Commit).
    pub(crate) fn wants_commit(&mut self) -> bool {
        let now = Instant::now();
        let pause = if self.owed.len() >= STALL.0 { STALL.1 } else { LULL };
        let due = (self.is_drained() && now - self.last_arrival >= pause)
            || now - self.owed_since >= LONGEST_DEBT;
        let wanted =
            self.is_half_full() || (!self.owed.is_empty() && due && now >= self.rest_until);
        self.asked = wanted.then_some(now);
        wanted
    }

    /// Acknowledges every message that has been taken.
    pub(crate) fn commit(&mut self) {
        if let Some(asked) = self.asked.take() {
            self.rest_until = Instant::now() + LONGEST_DEBT.min(asked.elapsed() * (THRIFT - 1));
        }
        if let Some(line) = self.line.as_ref().filter(|_| !self.owed.is_empty()) {
            // If the connection has been given up, `next` says so.
            _ = line.receipts.send(mem::take(&mut self.owed));
        }
        self.repeats.acknowledged();
    }

    /// Tells `batch` whether the feed has been cut off, or else for how long it has been quiet.
    pub(crate) fn mark<S, V>(&mut self, batch: &mut Batch<S, V>) {
        let lap = mem::replace(&mut self.lap, Instant::now()).elapsed();
        let listening = lap < SIGN_OF_LIFE && self.link.was_heard_within(SIGN_OF_LIFE);
        let losses = self.link.losses();
        let before = mem::replace(&mut self.listening, listening.then_some(losses));
        batch.interrupted = before != self.listening || !(listening || batch.readings.is_empty());
        if listening && !batch.interrupted && batch.readings.is_empty() && self.is_drained() {
            batch.quiet = lap;
        }
    }

    fn is_drained(&self) -> bool {
        self.line.as_ref().is_none_or(|line| line.messages.is_empty())
    }

    pub(crate) fn save(&mut self) -> Result<Vec<u8>> {
        self.identity.lasting |= self.line.is_none();
        let identity = &mut self.identity;
        if self.link.is_up() {
            (identity.filter, identity.known) = (self.subscription.pattern.filter(), true);
        }
        codec::encode(&(identity, &self.repeats))
    }

    pub(crate) fn restore(&mut self, saved: &[u8]) -> Result<()> {
        (self.identity, self.repeats) = codec::decode(saved)?;
        self.identity.lasting = true;
        if self.identity.known {
            self.link.trust();
        }
        Ok(())
    }
}

/// A number that no other process is likely to choose.
pub(in crate::connector) fn unique() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(std::process::id())
}
