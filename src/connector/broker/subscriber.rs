//! A broker's messages as readings.

use std::{
    collections::BTreeMap,
    fmt, mem,
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant, SystemTime},
};

use super::{Link, delivery::Message, inbox::Inbox};
use crate::{
    connector::{
        Progress,
        position::Position,
        recorder::Recorder,
        reject_log::RejectLog,
        subscription::{Session, StoredSubscription, SubscriptionChange},
    },
    error::Result,
    event::Timestamp,
    format::{Decoded, Envelope, MessageDecoder},
    runtime::{Batch, Flow, Journaling, OnSafe, Recording, Source, source::Journal},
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
    recorder: Recorder,
    /// The session and the number of messages as they were last saved, if the run has checkpoints.
    saved: Option<(Session, u64)>,
    /// The topics whose header has changed since then, each with its header.
    new_headers: BTreeMap<String, Vec<u8>>,
}

impl Subscriber {
    pub(super) fn new(
        inbox: Inbox,
        decoder: MessageDecoder,
        log: RejectLog,
        skipped: Option<String>,
    ) -> Self {
        Self {
            inbox,
            decoder,
            log,
            skipped,
            messages: 0,
            last_arrival: Timestamp::default(),
            ended: false,
            recorder: Recorder::default(),
            saved: None,
            new_headers: BTreeMap::new(),
        }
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
        let (topic, payload) = (&message.content.topic, &message.content.payload);
        self.messages += 1;
        log.progress.0.bytes_read.fetch_add(payload.len() as u64, Relaxed);
        // The time of arrival comes from two clocks, whose jitter must not reorder messages.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let arrived =
            Timestamp::default().saturating_add(now).saturating_sub(message.arrived.elapsed());
        let next = self.last_arrival.saturating_add(Duration::from_nanos(1));
        self.last_arrival =
            if next.since(arrived) < POLL_TIMEOUT { arrived.max(next) } else { arrived };
        let names = inbox.subscription.pattern.names(topic);
        let envelope = Envelope { topic, names, arrived: self.last_arrival };

        batch.set_due(message.arrived);
        let before = batch.readings.len();
        let mut out = Decoded::new(&mut batch.readings, usize::MAX);
        let header = decoder.headers().get(topic).cloned();
        inbox.deduplicate(message, || decoder.decode(payload, &envelope, &mut out));
        if let Some(new) = decoder.headers().get(topic).filter(|&it| Some(it) != header.as_ref())
            && self.saved.is_some()
        {
            self.new_headers.insert(topic.clone(), new.clone());
        }
        if out.rejects.is_empty() {
            return log.record_message(inbox.link.name(), before, out);
        }
        let mut place = format!("{}, message {}", inbox.link, self.messages);
        if !topic.is_empty() {
            place = format!("{place} on {}", topic.escape_debug());
        }
        log.record_message(&place, before, out).map_err(|error| error.at(place))
    }

    /// Notes that all so far is in a checkpoint or in the journal, and gives the session there.
    fn mark_saved(&mut self) -> Session {
        self.inbox.persist();
        self.saved.insert((self.inbox.session().clone(), self.messages)).0.clone()
    }

    /// Whether the broker now holds a subscription that the saved state does not know of.
    fn has_subscribed(&mut self) -> bool {
        let Some((saved, _)) = &self.saved else { return false };
        let now = self.inbox.session();
        (&now.filter, now.has_connected) != (&saved.filter, saved.has_connected)
    }

    /// Goes on from `saved`, which continues the last `kept` fingerprints.
    fn take_up(&mut self, saved: StoredSubscription, kept: usize) {
        self.decoder.headers().extend(saved.headers);
        self.inbox.repeats.restore(kept, saved.used);
        self.inbox.restore(saved.session);
        self.mark_saved();
    }
}

impl Source for Subscriber {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        if let Some(flow) = self.recorder.fill(batch) {
            return Ok(flow);
        }
        let deadline = Instant::now() + POLL_TIMEOUT;
        let mut timeout = POLL_TIMEOUT;
        while !(self.ended || batch.is_full() || self.inbox.is_half_full())
            && Instant::now() < deadline
        {
            let Some(message) = self.inbox.next(mem::take(&mut timeout))? else {
                break;
            };
            self.ended = self.inbox.is_last(&message);
            if !self.ended && self.skipped.as_ref() != Some(&message.content.topic) {
                self.read(&message, batch)?;
            }
        }
        self.inbox.mark(batch);
        self.recorder.record(batch);
        if self.ended {
            return Ok(Flow::End);
        }
        let commit = self.inbox.wants_commit() || self.recorder.is_full() || self.has_subscribed();
        Ok(if commit { Flow::Commit } else { Flow::More })
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.recorder.restart();
        self.new_headers.clear();
        let (session, used) = (self.mark_saved(), self.inbox.repeats.save());
        StoredSubscription { session, used, headers: self.decoder.headers().clone() }.encode()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.recorder.restart();
        if let Some(saved) = StoredSubscription::find(saved, |it| self.inbox.link.warn(it))? {
            self.take_up(saved, 0);
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        self.inbox.commit();
        Ok(())
    }

    fn journal(&mut self) -> Option<Journal<'_>> {
        Some(Journal(self))
    }
}

impl Journaling for Subscriber {
    fn is_complete(&mut self) -> bool {
        self.recorder.is_on()
    }

    fn take(&mut self, had_effects: bool) -> Result<Option<Recording>> {
        let before = self.saved.take();
        let session = self.mark_saved();
        if before == self.saved && !had_effects && !self.recorder.is_full() {
            return Ok(None);
        }
        let ((kept, used), headers) =
            (self.inbox.repeats.save_new(), mem::take(&mut self.new_headers));
        let change =
            SubscriptionChange { kept, new: StoredSubscription { session, used, headers } };
        self.recorder.take(&change.encode()?).map(Some)
    }

    fn hold_commit(&mut self) -> OnSafe {
        self.inbox.hold_commit()
    }

    fn replay(&mut self, recording: &[u8]) -> Result<()> {
        if let Some(change) = SubscriptionChange::decode(self.recorder.replay(recording)?)? {
            self.take_up(change.new, change.kept);
        }
        Ok(())
    }
}

impl fmt::Debug for Subscriber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscriber").field("link", &self.inbox.link).finish_non_exhaustive()
    }
}
