//! A broker's messages as readings.

use std::{
    fmt, mem,
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant, SystemTime},
};

use super::{Link, inbox::Inbox, protocol::Message};
use crate::{
    connector::{
        Progress,
        position::{Position, StoredSubscription},
        reject_log::RejectLog,
    },
    error::Result,
    event::Timestamp,
    format::{Decoded, Envelope, MessageDecoder},
    runtime::{Batch, Flow, Source},
};

/// How long [`Source::fill`] waits for a message, and the longest that it gathers them.
const POLL_TIMEOUT: Duration = Duration::from_millis(50);

/// A [`Source`] of the readings in a broker's messages, each delivered at least once.
///
/// Made by [`Broker::subscribe`](super::Broker::subscribe). It connects when the run starts, and
/// again whenever the broker is lost. A message is acknowledged once its results, and with
/// [`Checkpoints`](crate::state::Checkpoints) its effects on the models, are safe.
///
/// A bad message is skipped, counted in the [`Progress`] and reported as a
/// [`Notice`](crate::connector::Notice).
pub struct Subscriber {
    inbox: Inbox,
    decoder: MessageDecoder,
    log: RejectLog,
    /// The topic of the run's own results.
    skipped: Option<String>,
    messages: u64,
    last_arrival: Timestamp,
    ended: bool,
}

impl Subscriber {
    pub(super) fn new(
        inbox: Inbox,
        decoder: MessageDecoder,
        log: RejectLog,
        skipped: Option<String>,
    ) -> Self {
        let last_arrival = Timestamp::default();
        Self { inbox, decoder, log, skipped, messages: 0, last_arrival, ended: false }
    }

    /// A handle on its counts, which stays current after the source is given to a pipeline.
    pub fn progress(&self) -> Progress {
        self.log.progress.clone()
    }

    /// A handle on the connection, which stays current as well.
    pub fn link(&self) -> Link {
        self.inbox.link.clone()
    }

    fn read(&mut self, message: &Message, batch: &mut Batch) -> Result<()> {
        let Self { inbox, decoder, log, .. } = self;
        self.messages += 1;
        log.progress.0.bytes_read.fetch_add(message.payload.len() as u64, Relaxed);
        // The time of arrival comes from two clocks, whose jitter must not reorder messages.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let arrived =
            Timestamp::default().saturating_add(now).saturating_sub(message.arrived.elapsed());
        let next = self.last_arrival.saturating_add(Duration::from_nanos(1));
        self.last_arrival =
            if next.since(arrived) < POLL_TIMEOUT { arrived.max(next) } else { arrived };
        let names = inbox.subscription.pattern.names(&message.topic);
        let envelope = Envelope { topic: &message.topic, names, arrived: self.last_arrival };

        batch.set_due(message.arrived);
        let before = batch.readings.len();
        let mut out = Decoded::new(&mut batch.readings, usize::MAX);
        inbox.deduplicate(message, || decoder.decode(&message.payload, &envelope, &mut out));
        if out.rejects.is_empty() {
            return log.record_message(inbox.link.name(), before, out);
        }
        let mut place = format!("{}, message {}", inbox.link, self.messages);
        if !message.topic.is_empty() {
            place = format!("{place} on {}", message.topic.escape_debug());
        }
        log.record_message(&place, before, out).map_err(|error| error.at(place))
    }
}

impl Source for Subscriber {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        let deadline = Instant::now() + POLL_TIMEOUT;
        let mut timeout = POLL_TIMEOUT;
        while !(self.ended || batch.is_full() || self.inbox.is_half_full())
            && Instant::now() < deadline
        {
            let Some(message) = self.inbox.next(mem::take(&mut timeout))? else {
                break;
            };
            self.ended = self.inbox.is_last(&message);
            if !self.ended && self.skipped.as_ref() != Some(&message.topic) {
                self.read(&message, batch)?;
            }
        }
        self.inbox.mark(batch);
        if self.ended {
            return Ok(Flow::End);
        }
        Ok(if self.inbox.wants_commit() { Flow::Commit } else { Flow::More })
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.inbox.save(self.decoder.headers().clone()).encode()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        if let Some(mut saved) = StoredSubscription::find(saved, |it| self.inbox.link.warn(it))? {
            *self.decoder.headers() = mem::take(&mut saved.headers);
            self.inbox.restore(saved);
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        self.inbox.commit();
        Ok(())
    }
}

impl fmt::Debug for Subscriber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscriber").field("link", &self.inbox.link).finish_non_exhaustive()
    }
}
