//! Event time, which passes on each machine's own clock.
//!
//! Everything here follows from the readings and their order, so ticks and evictions fall at
//! the same places in the stream on any number of threads.

mod machine;
mod stored;

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    time::Duration,
};

use self::machine::MachineClock;
pub(super) use self::machine::{Detour, Movement};
pub(crate) use self::stored::ClocksV2;
use crate::event::Timestamp;

/// Names a clock: a hash that is the same in every run.
pub(crate) type ClockId = u64;

/// A clock has reached a time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tick {
    pub(super) clock: ClockId,
    pub(super) now: Timestamp,
    /// For a silent clock that was set back: the time for keys last heard before that.
    pub(super) unaltered: Timestamp,
    /// The time of the clock's tick before this one.
    pub(super) previous: Timestamp,
}

/// Says which clocks have passed a multiple of a period.
///
/// A machine that falls silent no longer moves its own clock, so that clock is carried along
/// by the time that passes for the stream as a whole.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clocks {
    clocks: BTreeMap<ClockId, MachineClock>,
    /// The latest time that any clock has stepped to.
    front: Option<Timestamp>,
    /// How much time has passed for the stream. Only a machine's step from one of its readings to
    /// the next shows that time passes: the distance between two machines' clocks shows nothing.
    elapsed: Duration,
    /// What `elapsed` was when it last passed a multiple of the period.
    carried_at: Duration,
    /// The clocks that have an alarm, soonest first.
    alarms: BTreeSet<(Duration, ClockId)>,
    /// The clocks that have never moved, earliest first.
    unmoved: BTreeSet<(Timestamp, ClockId)>,
    /// False until the router has set the alarms, which are not stored.
    pub(super) has_alarms: bool,
}

impl Clocks {
    /// Takes a reading's `time`, and adds the `ticks` that it causes.
    pub(super) fn observe(
        &mut self,
        id: ClockId,
        time: Timestamp,
        period: Duration,
        ticks: &mut Vec<Tick>,
    ) -> Movement {
        let front = self.front.get_or_insert(time);
        let clock = self.clocks.entry(id).or_insert_with(|| {
            self.unmoved.insert((time, id));
            MachineClock::new(time, self.elapsed)
        });
        let carried = carried(clock, self.carried_at, period);
        clock.carried_to = clock.carried_to.max(carried.unwrap_or(Timestamp::MIN));
        let previous = carried.unwrap_or(clock.ticked);
        let (before, had_moved) = (clock.now, clock.standing > 0);
        let movement = clock.observe(time, period);
        if clock.standing > 0 && !had_moved {
            self.unmoved.remove(&(before, id));
        }
        if movement.has_ticked {
            ticks.push(Tick { clock: id, now: time, unaltered: time, previous });
        }

        // The step counts as far as other machines' steps have not covered it. Unless the clock
        // keeps pace, it counts only beyond the front, since a file that is sorted by machine goes
        // over the same time again. And it counts for at most a period, since a clock that jumps
        // ahead silences no other.
        let uncovered = clock.heard_at.saturating_add(movement.step).saturating_sub(self.elapsed);
        let keeps_pace =
            clock.keeps_pace(movement.step, self.elapsed.saturating_sub(clock.heard_at), period);
        let passed =
            uncovered.min(if keeps_pace { period } else { time.since(*front).min(period) });
        if !movement.step.is_zero() {
            *front = time.max(*front);
        }
        clock.heard_at = self.elapsed.saturating_add(passed);
        self.pass(passed, period, ticks);
        movement
    }

    /// Lets `span` pass for the stream as a whole, which ticks the silent clocks whose alarm is due.
    pub(super) fn pass(&mut self, span: Duration, period: Duration, ticks: &mut Vec<Tick>) {
        let before = self.elapsed;
        self.elapsed = before.saturating_add(span);
        if span.is_zero()
            || self.elapsed.as_nanos() / period.as_nanos() == before.as_nanos() / period.as_nanos()
        {
            return;
        }
        let last_carried_at = mem::replace(&mut self.carried_at, self.elapsed);
        let start = ticks.len();
        self.alarms
            .extract_if(..=(self.elapsed, ClockId::MAX), |&(_, id)| {
                let Some(clock) = self.clocks.get_mut(&id) else { return true };
                let Some(now) = carried(clock, self.carried_at, period) else { return false };
                clock.alarm = None;
                let unaltered = now.saturating_add(clock.set_back_by());
                let previous = carried(clock, last_carried_at, period).unwrap_or(clock.ticked);
                ticks.push(Tick { clock: id, now, unaltered, previous });
                true
            })
            .for_each(drop);
        ticks[start..].sort_unstable_by_key(|tick| tick.clock);
    }

    /// Makes sure that the clock ticks once it has reached `due`, even if its machine is silent.
    pub(super) fn set_alarm(&mut self, id: ClockId, due: Timestamp, period: Duration) {
        let Some(clock) = self.clocks.get_mut(&id) else { return };
        let wait = due.since(clock.now).saturating_sub(clock.set_back_by()).max(period);
        let alarm = clock.heard_at.saturating_add(wait);
        // An alarm that is too early does no harm, so most readings need not move it.
        if clock.alarm.is_none_or(|set| alarm < set) {
            if let Some(set) = clock.alarm.replace(alarm) {
                self.alarms.remove(&(set, id));
            }
            self.alarms.insert((alarm, id));
        }
    }

    /// The time of the clock's latest tick, whether or not any key was due at it.
    pub(super) fn latest_tick(&self, id: ClockId, period: Duration) -> Timestamp {
        let latest = |clock| carried(clock, self.carried_at, period).unwrap_or(clock.ticked);
        self.clocks.get(&id).map_or(Timestamp::MIN, latest)
    }

    /// The time of the latest tick that the clock's own readings caused.
    pub(super) fn own_tick(&self, id: ClockId) -> Timestamp {
        self.clocks.get(&id).map_or(Timestamp::MIN, |clock| clock.ticked)
    }

    /// The latest time that the clock was carried to, before its machine was last heard.
    pub(super) fn carried_to(&self, id: ClockId) -> Timestamp {
        self.clocks.get(&id).map_or(Timestamp::MIN, |clock| clock.carried_to)
    }

    /// Where the clock's own readings have left it.
    pub(super) fn now(&self, id: ClockId) -> Option<Timestamp> {
        self.clocks.get(&id).map(|clock| clock.now)
    }

    /// The input was cut off.
    pub(super) fn interrupt(&mut self) {
        self.clocks.values_mut().for_each(|clock| clock.awaits_leap = true);
    }

    /// How many clocks have never moved, and the one with the earliest time.
    pub(super) fn unmoved(&self) -> Option<(usize, Timestamp, ClockId)> {
        self.unmoved.first().map(|&(time, id)| (self.unmoved.len(), time, id))
    }

    pub(super) fn ids(&self) -> Vec<ClockId> {
        self.clocks.keys().copied().collect()
    }

    pub(super) fn forget(&mut self, id: ClockId) {
        if let Some(clock) = self.clocks.remove(&id) {
            self.unmoved.remove(&(clock.now, id));
            self.alarms.remove(&(clock.alarm.unwrap_or_default(), id));
        }
    }
}

/// Where `clock` stood when `elapsed` had passed for the stream, if it was silent by then.
fn carried(clock: &MachineClock, elapsed: Duration, period: Duration) -> Option<Timestamp> {
    let silence = elapsed.saturating_sub(clock.heard_at);
    (silence > period).then(|| clock.now.saturating_add(silence))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_secs(10);

    /// The ticks, every 10 s, of a stream of (clock, second).
    fn ticks(stream: impl IntoIterator<Item = (ClockId, i64)>) -> Vec<(ClockId, i64)> {
        let (mut clocks, mut ticks) = (Clocks::default(), Vec::new());
        for (id, second) in stream {
            clocks.observe(id, Timestamp::from_secs(second), PERIOD, &mut ticks);
            clocks.ids().into_iter().for_each(|id| clocks.set_alarm(id, Timestamp::MIN, PERIOD));
        }
        ticks.into_iter().map(|tick| (tick.clock, tick.now.as_nanos() / 1_000_000_000)).collect()
    }

    #[test]
    fn each_machine_ticks_on_its_own_clock() {
        let stream = (0..25).flat_map(|second| [(1, second), (2, 1_000_005 + second)]);
        assert_eq!(ticks(stream), [(2, 1_000_010), (1, 10), (2, 1_000_020), (1, 20)]);
    }

    #[test]
    fn a_silent_machine_is_carried_along() {
        let stream = [(1, 0)].into_iter().chain((0..=30).map(|second| (2, second)));
        assert_eq!(ticks(stream), [(2, 10), (2, 20), (1, 20), (2, 30), (1, 30)]);
    }

    #[test]
    fn the_distance_between_clocks_is_no_time() {
        for apart in [1, 7, 60, 3600] {
            let mut clocks = Clocks::default();
            for (second, id) in itertools::iproduct!(0..5, 0..50) {
                let time = Timestamp::from_secs(second + apart * id as i64);
                clocks.observe(id, time, PERIOD, &mut Vec::new());
            }
            assert_eq!(clocks.elapsed, Duration::from_secs(4));
        }
    }

    #[test]
    fn a_backlog_is_no_time_however_it_is_mixed_with_live_readings() {
        let mut clocks = Clocks::default();
        let mut hear =
            |id, second| clocks.observe(id, Timestamp::from_secs(second), PERIOD, &mut Vec::new());
        for second in 0..1000 {
            hear(1, second);
            // The second machine is cut off for a while, and then sends 30 rows for each new one.
            let backlog = 20 + (second - 900) * 30..second.min(50 + (second - 900) * 30);
            for old in if second < 20 { second..second + 1 } else { backlog } {
                if !(20..900).contains(&second) {
                    hear(2, old);
                }
            }
        }
        assert_eq!(clocks.elapsed, Duration::from_secs(999));
    }

    #[test]
    fn a_wait_between_live_readings_is_not_counted_twice() {
        let mut clocks = Clocks::default();
        for second in 0..=5 {
            clocks.observe(1, Timestamp::from_secs(second), PERIOD, &mut Vec::new());
            clocks.pass(Duration::from_millis(900), PERIOD, &mut Vec::new());
        }
        assert_eq!(clocks.elapsed, Duration::from_millis(5900));
    }

    #[test]
    fn a_late_reading_moves_nothing_but_a_lasting_jump_sets_the_clock_back() {
        assert_eq!(ticks([(1, 105), (1, 3), (1, 106), (1, 110)]), [(1, 110)]);
        let stream = [(1, 105)].into_iter().chain((0..=20).map(|second| (1, second)));
        assert_eq!(ticks(stream), [(1, 10), (1, 20)]);
    }
}
