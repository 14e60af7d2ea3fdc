//! One machine's clock, which its readings move on, set back and bring back again.

use std::time::Duration;

use crate::event::{Patience, Streak, Timestamp};

/// The standing of a clock that has shown that it runs beside the others.
const TRUSTED: u8 = 9;
/// A step of more periods than this is a gap. Silences are checked as often within their limit.
const GAP_PERIODS: u32 = 4;

#[derive(Clone, Debug)]
pub(super) struct MachineClock {
    pub(super) now: Timestamp,
    /// How much time had passed for the stream at this clock's latest reading.
    pub(super) heard_at: Duration,
    pub(super) behind: Streak,
    /// 0 until the clock has moved, which shows that its machine is no one-off name. Then 1, and
    /// one more for each step in a row that it has kept pace with the stream, up to [`TRUSTED`].
    pub(super) standing: u8,
    /// The time of the latest tick that the clock's own readings caused.
    pub(super) ticked: Timestamp,
    /// The latest time that the clock was carried to while its machine was silent.
    pub(super) carried_to: Timestamp,
    pub(super) detour: Option<Detour>,
    /// The latest step forward, once there has been one in this run.
    pub(super) step: Option<Duration>,
    /// Whether the input was cut off, and the clock has yet to leap over that outage.
    pub(super) awaits_leap: bool,
    /// How much time must have passed for the stream before the clock is worth carrying along.
    pub(super) alarm: Option<Duration>,
}

/// A clock that was set back. Only a return to the time that it left can show that the readings
/// in between were back-filled, so that time is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::runtime) struct Detour {
    pub(in crate::runtime) left: Timestamp,
    /// The earliest time that the clock was set back to.
    pub(in crate::runtime) start: Timestamp,
    /// Where the clock stands on the detour.
    pub(in crate::runtime) end: Timestamp,
}

/// What a reading did to its machine's clock.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::runtime) struct Movement {
    pub(in crate::runtime) now: Timestamp,
    /// How much time has passed for the machine since its previous reading.
    pub(super) step: Duration,
    pub(super) has_ticked: bool,
    /// The detour that the clock has jumped back from, to the time that it had left.
    pub(in crate::runtime) returned: Option<Detour>,
    /// Whether the step spans the outage of an input that was cut off.
    pub(in crate::runtime) spans_outage: bool,
}

impl MachineClock {
    pub(super) fn new(now: Timestamp, heard_at: Duration) -> Self {
        Self {
            now,
            heard_at,
            behind: Streak::default(),
            standing: 0,
            ticked: Timestamp::MIN,
            carried_to: Timestamp::MIN,
            detour: None,
            step: None,
            awaits_leap: false,
            alarm: None,
        }
    }

    /// Takes a reading's `time`. The clock ticks when it passes a multiple of `period`.
    pub(super) fn observe(&mut self, time: Timestamp, period: Duration) -> Movement {
        let before = self.now;
        let mut movement = Movement { now: before, ..Movement::default() };
        if self.behind.sets_back(time, time < before, Patience::USUAL) {
            let detour = self.detour.get_or_insert(Detour { left: before, start: time, end: time });
            detour.start = detour.start.min(time);
        } else if time > before {
            let ended = self.detour.take_if(|detour| time >= detour.left);
            movement.step = time.since(ended.map_or(before, |detour| detour.left));
            // A clock that gets there step by step was set back for good, as after summer time.
            movement.returned = ended.filter(|detour| detour.left.since(before) > period);
            movement.spans_outage = self.spans_outage(movement.step, period);
            movement.has_ticked = time.next_multiple(period) > before.next_multiple(period);
        } else {
            return movement;
        }
        (self.now, self.standing) = (time, self.standing.max(1));
        if let Some(detour) = &mut self.detour {
            detour.end = time;
        }
        if movement.has_ticked || time < before {
            self.ticked = time;
        }
        Movement { now: time, ..movement }
    }

    /// Takes the clock's latest `step`, during which `passed` went by for the stream. Says whether
    /// the clock runs beside the others, rather than going over their past as a backlog does.
    pub(super) fn keeps_pace(
        &mut self,
        step: Duration,
        passed: Duration,
        period: Duration,
    ) -> bool {
        if step.is_zero() {
            return false;
        }
        self.standing = match self.standing {
            _ if passed > step.saturating_add(period) => 1,
            TRUSTED.. => TRUSTED,
            standing if passed >= step / 2 => standing + 1,
            _ => 1,
        };
        self.standing == TRUSTED && step / GAP_PERIODS <= period
    }

    /// How far the clock is behind the time that it left when it was set back.
    pub(super) fn set_back_by(&self) -> Duration {
        self.detour.map_or(Duration::ZERO, |detour| detour.left.since(self.now))
    }

    /// After a reconnection a broker first delivers what it had queued, so the gap of an outage
    /// may come many readings later. It is the first step that is unusually long.
    fn spans_outage(&mut self, step: Duration, period: Duration) -> bool {
        let usual = self.step.replace(step);
        let is_leap = self.awaits_leap && step / 2 > usual.unwrap_or_default().max(period);
        // With no step to compare it with, this one may be ordinary, and the gap still to come.
        self.awaits_leap &= !is_leap || usual.is_none();
        is_leap
    }
}
