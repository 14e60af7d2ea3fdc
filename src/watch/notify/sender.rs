//! The thread that sends one receiver its notices, until it has taken them.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::{Notice, Receiver, alertmanager, receiver::Failure, webhook};
use crate::{error::Result, job::Messages, watch::site::Site};

/// How often it looks for notices. Slack takes one message a second.
const PAUSE: Duration = Duration::from_secs(1);
/// The pause doubles with each failure up to this, and a receiver may ask for up to the second.
const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);
const LONGEST_ASKED: Duration = Duration::from_secs(24 * 3600);
/// A webhook gets this many messages in a row, and then one in so long. More are summed up.
const BURST: u32 = 5;
const MESSAGE_EVERY: Duration = Duration::from_secs(12);

pub(in crate::watch) fn start(
    receiver: Receiver,
    site: Arc<Site>,
    messages: Messages,
) -> Result<()> {
    let now = Instant::now();
    let sender = Sender { receiver, site, messages, paid_until: now, refresh_at: now };
    thread::Builder::new().name("notify".into()).spawn(move || sender.run())?;
    Ok(())
}

struct Sender {
    receiver: Receiver,
    site: Arc<Site>,
    messages: Messages,
    /// When a webhook's messages so far would all have been due, at its steady rate.
    paid_until: Instant,
    /// When Alertmanager must next hear of the alerts that are still open.
    refresh_at: Instant,
}

impl Sender {
    fn run(mut self) {
        let (client, mut back_off, mut pause) = (self.receiver.client(), PAUSE, PAUSE);
        loop {
            thread::sleep(pause);
            let Some((message, next)) = self.compose() else { continue };
            let outcome = self.receiver.post(&client, &message);
            (back_off, pause) = match &outcome {
                Ok(()) => (PAUSE, PAUSE),
                Err(Failure { retry_after, .. }) => (
                    (2 * back_off).min(LONGEST_BACK_OFF),
                    back_off.max(LONGEST_ASKED.min(*retry_after)),
                ),
            };
            self.note(outcome.map(|()| next));
        }
    }

    /// The message that is due, if any, and the number of the first notice after those in it.
    fn compose(&self) -> Option<(Value, u64)> {
        let (board, now) = (self.site.board(), Instant::now());
        let channel = &board.outbox.channels[self.receiver.number - 1];
        let mut waiting: Vec<_> = board.outbox.waiting(channel).collect();
        let message = if self.receiver.is_alertmanager() {
            let is_due = board.is_ready && now >= self.refresh_at;
            let open = board.cases.values().filter(|case| is_due && case.is_open);
            alertmanager::message(&self.site, &open.map(Notice::of).collect::<Vec<_>>(), &waiting)?
        } else {
            let owed =
                self.paid_until.saturating_duration_since(now).div_duration_f64(MESSAGE_EVERY);
            let allowed = (f64::from(BURST) - owed) as usize;
            if waiting.len() <= allowed {
                waiting.truncate(1);
            }
            webhook::message(&self.site, &waiting).filter(|_| allowed > 0)?
        };
        Some((message, waiting.last().map_or(channel.next, |last| last.number + 1)))
    }

    fn note(&mut self, outcome: Result<u64, Failure>) {
        let (mut board, name, now) = (self.site.board(), self.receiver.name(), Instant::now());
        let failure = outcome.as_ref().err().map(|failure| failure.cause.clone());
        let channel = &mut board.outbox.channels[self.receiver.number - 1];
        let is_news = std::mem::replace(&mut channel.failure, failure.clone()) != failure;
        if let Ok(next) = outcome {
            board.mark_sent(self.receiver.hash(), next);
            self.paid_until = self.paid_until.max(now) + MESSAGE_EVERY;
            if board.is_ready && now >= self.refresh_at {
                self.refresh_at = now + alertmanager::REFRESH;
            }
        }
        drop(board);
        match failure {
            Some(cause) if is_news => {
                self.messages.warn(format_args!("{name}: {cause}; trying again"))
            }
            None if is_news => self.messages.say(format_args!("{name} takes messages again")),
            _ => {}
        }
    }
}
