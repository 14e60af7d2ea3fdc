//! When one key needs its next tick.

use std::time::Duration;

use crate::{event::Timestamp, learner::Ticks};

/// None of this is stored: it follows from the key's latest reading and from its clock.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timer {
    pub(super) ticks: Ticks,
    /// The time that its wait counts from. If there is none, the next tick gives it one.
    pub(super) since: Option<Timestamp>,
    /// Whether the tick that it waited for has come.
    pub(super) has_fired: bool,
    /// The time under which the key is on its clock's agenda. Readings only put off what is due,
    /// so they leave this alone, and the key is moved on when the time comes.
    pub(super) listed: Timestamp,
}

impl Default for Timer {
    fn default() -> Self {
        Self { ticks: Ticks::Never, since: None, has_fired: false, listed: Timestamp::MAX }
    }
}

impl Timer {
    /// The time from which the key has a use for a tick.
    pub(super) fn due(&self) -> Timestamp {
        match (self.ticks, self.since) {
            (Ticks::Never, _) => Timestamp::MAX,
            (_, None) => Timestamp::MIN,
            (_, Some(since)) => due_after(self.ticks, since),
        }
    }

    /// When the key needs a tick, if its clock's latest was at `ticked`.
    ///
    /// A silent clock may have been `carried_to` a later time than its next readings then had.
    /// Those count in the window of that time, so its end needs a tick too.
    pub(super) fn next(&self, ticked: Timestamp, carried_to: Timestamp) -> Timestamp {
        match self.ticks {
            Ticks::Always => Timestamp::MIN,
            _ if !self.has_fired => self.due(),
            Ticks::AtWindowEnd(_) if due_after(self.ticks, carried_to) > ticked => {
                due_after(self.ticks, carried_to)
            }
            _ => Timestamp::MAX,
        }
    }

    /// Whether a reading at `now` can only put off what is due.
    #[inline(always)]
    pub(super) fn is_put_off_by(&self, now: Timestamp) -> bool {
        !self.has_fired && self.since.is_some_and(|since| since <= now)
    }
}

fn due_after(ticks: Ticks, time: Timestamp) -> Timestamp {
    match ticks {
        Ticks::Always => Timestamp::MIN,
        Ticks::Never => Timestamp::MAX,
        Ticks::AfterSilence(limit) => longer_than(limit, time),
        Ticks::AtWindowEnd(length) => time.next_multiple(length),
    }
}

/// The first instant that is more than `span` after `time`.
pub(super) fn longer_than(span: Duration, time: Timestamp) -> Timestamp {
    time.saturating_add(span).saturating_add(Duration::from_nanos(1))
}
