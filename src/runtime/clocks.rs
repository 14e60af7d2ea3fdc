//! Event time, which passes on each machine's own clock.
//!
//! Everything here follows from the readings and their order, so ticks and evictions fall at
//! the same places in the stream on any number of threads.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    codec::forms,
    event::{Patience, Streak, Timestamp},
};

/// Names a clock: a hash that is the same in every run.
pub(crate) type ClockId = u64;

#[derive(Clone, Debug)]
struct MachineClock {
    now: Timestamp,
    /// The stream's [`Clocks::elapsed`] at this clock's latest reading.
    heard_at: Duration,
    behind: Streak,
}

/// Says which clocks have passed a multiple of a period.
///
/// A machine that falls silent no longer moves its own clock, so that clock is carried along
/// by the time that passes for the stream as a whole.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clocks {
    clocks: BTreeMap<ClockId, MachineClock>,
    /// The latest time on any clock.
    front: Option<Timestamp>,
    /// How far `front` has moved, with no step counting for more than a period. So a machine
    /// whose clock is a year ahead does not make the others look silent for a year.
    elapsed: Duration,
    /// Time that passed while the source was idle. It is taken off `front`'s next step, so that
    /// it is not counted twice.
    waited: Duration,
}

impl Clocks {
    /// Takes a reading's `time`, adds the clocks that ticked to `ticked`, and returns the time
    /// on the reading's clock.
    pub(super) fn observe(
        &mut self,
        id: ClockId,
        time: Timestamp,
        period: Duration,
        ticked: &mut Vec<(ClockId, Timestamp)>,
    ) -> Timestamp {
        let front = self.front.get_or_insert(time);
        let step = time.since(*front).saturating_sub(self.waited).min(period);
        if time > *front {
            (*front, self.waited) = (time, Duration::ZERO);
        }

        let new = MachineClock { now: time, heard_at: self.elapsed, behind: Streak::default() };
        let clock = self.clocks.entry(id).or_insert(new);
        clock.heard_at = self.elapsed.saturating_add(step);
        let before = clock.now;
        if clock.behind.sets_back(time, time < before, Patience::USUAL) || time > before {
            clock.now = time;
        }
        let now = clock.now;
        if periods(now.as_nanos().into(), period) > periods(before.as_nanos().into(), period) {
            ticked.push((id, now));
        }
        self.carry(step, period, ticked);
        now
    }

    /// Lets `span` pass while a live source hears nothing.
    pub(super) fn pass(
        &mut self,
        span: Duration,
        period: Duration,
        ticked: &mut Vec<(ClockId, Timestamp)>,
    ) {
        self.waited = self.waited.saturating_add(span);
        self.carry(span, period, ticked);
    }

    /// Lets `span` pass for the stream as a whole, which ticks the clocks of silent machines.
    fn carry(&mut self, span: Duration, period: Duration, ticked: &mut Vec<(ClockId, Timestamp)>) {
        if span.is_zero() {
            return;
        }
        let before = self.elapsed;
        self.elapsed = before.saturating_add(span);
        if self.elapsed.as_nanos() / period.as_nanos() > before.as_nanos() / period.as_nanos() {
            for (&id, clock) in &self.clocks {
                let silence = self.elapsed.saturating_sub(clock.heard_at);
                if silence > period {
                    ticked.push((id, clock.now.saturating_add(silence)));
                }
            }
        }
    }

    pub(super) fn forget(&mut self, id: ClockId) {
        self.clocks.remove(&id);
    }
}

fn periods(nanos: i128, period: Duration) -> i128 {
    nanos.div_euclid(period.as_nanos() as i128)
}

// The checkpoint that holds these has the version.
forms! {
    struct Clocks {
        clocks: BTreeMap<u64, MachineClock>,
        front: Option<Timestamp>,
        elapsed: Duration,
        waited: Duration,
    }
    struct MachineClock { now: Timestamp, heard_at: Duration, behind: Streak }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ticks, every 10 s, of a stream of (clock, second).
    fn ticks(stream: impl IntoIterator<Item = (ClockId, i64)>) -> Vec<(ClockId, i64)> {
        let (mut clocks, mut ticked) = (Clocks::default(), Vec::new());
        for (id, second) in stream {
            clocks.observe(id, Timestamp::from_secs(second), Duration::from_secs(10), &mut ticked);
        }
        ticked.into_iter().map(|(id, now)| (id, now.as_nanos() / 1_000_000_000)).collect()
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
    fn a_wait_between_live_readings_is_not_counted_twice() {
        let (mut clocks, period) = (Clocks::default(), Duration::from_secs(10));
        for second in 0..=5 {
            clocks.observe(1, Timestamp::from_secs(second), period, &mut Vec::new());
            clocks.pass(Duration::from_millis(900), period, &mut Vec::new());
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
