//! When to commit, and so to acknowledge: seldom enough to be cheap, but before the broker waits.

use std::time::{Duration, Instant};

/// The longest that a message goes unacknowledged on a feed that never pauses.
const MAX_ACK_DELAY: Duration = Duration::from_secs(1);
/// After a pause this long, the messages so far are acknowledged.
const IDLE_ACK_DELAY: Duration = Duration::from_millis(200);
/// A broker may have a limit on unacknowledged messages that it does not announce. Once this many
/// are unacknowledged, even a short pause may mean that it is waiting, so it gets them at once.
const STALL_MESSAGES: usize = 10;
const STALL_ACK_DELAY: Duration = Duration::from_millis(5);
/// After a commit, one that is not urgent waits this many times as long as the last one took.
const COMMIT_BACKOFF: u32 = 4;

pub(super) struct AckPacing {
    unacked: usize,
    /// Whether the broker is known to be waiting.
    urgent: bool,
    oldest_unacked: Instant,
    last_arrival: Instant,
    /// When the commit that is under way was asked for.
    commit_started: Option<Instant>,
    next_commit: Instant,
}

impl AckPacing {
    pub(super) fn new() -> Self {
        let now = Instant::now();
        Self {
            unacked: 0,
            urgent: false,
            oldest_unacked: now,
            last_arrival: now,
            commit_started: None,
            next_commit: now,
        }
    }

    /// How much of `timeout` to wait for the next message.
    pub(super) fn shorten(&self, timeout: Duration) -> Duration {
        if self.unacked >= STALL_MESSAGES { timeout.min(STALL_ACK_DELAY) } else { timeout }
    }

    /// Counts a message that needs an acknowledgement.
    pub(super) fn taken(&mut self, arrived: Instant, urgent: bool) {
        if self.unacked == 0 {
            self.oldest_unacked = Instant::now();
        }
        self.unacked += 1;
        self.urgent |= urgent;
        self.last_arrival = arrived;
    }

    pub(super) fn wants_commit(&mut self, is_half_full: bool, is_drained: bool) -> bool {
        let now = Instant::now();
        let due = (is_drained && now - self.last_arrival >= self.shorten(IDLE_ACK_DELAY))
            || now - self.oldest_unacked >= MAX_ACK_DELAY;
        let wanted =
            is_half_full || self.urgent || (self.unacked > 0 && due && now >= self.next_commit);
        self.commit_started = wanted.then_some(now);
        wanted
    }

    pub(super) fn committed(&mut self) {
        (self.unacked, self.urgent) = (0, false);
        if let Some(started) = self.commit_started.take() {
            self.next_commit =
                Instant::now() + MAX_ACK_DELAY.min(started.elapsed() * COMMIT_BACKOFF);
        }
    }
}
