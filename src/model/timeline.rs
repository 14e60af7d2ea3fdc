//! When a window's readings came, and so which of them must leave.

use std::{collections::VecDeque, time::Duration};

use super::{Parameters, Window};
use crate::{
    event::{Patience, Sample, Streak, Timestamp},
    learner::Verdict,
};

/// The extent of a window. The model keeps the readings themselves.
#[derive(Clone, Debug, Default)]
pub(super) struct Timeline {
    /// How many readings have ever been admitted.
    pub(super) seen: u64,
    /// How many of them are in the window.
    pub(super) held: usize,
    /// When the readings came, if the window is by time.
    pub(super) ages: Option<Box<Ages>>,
}

impl Timeline {
    /// Admits a sample, and says how many of the oldest readings leave to make room for it.
    #[inline]
    pub(super) fn admit(&mut self, sample: Sample, parameters: &Parameters) -> usize {
        let leaving = match parameters.window() {
            Window::Count(count) => usize::from(self.held == count),
            Window::Time(length) => self.ages.get_or_insert_default().admit(sample.clock(), length),
        };
        self.seen += 1;
        self.held = self.held + 1 - leaving;
        leaving
    }

    /// Whether the window has warmed up, and holds a whole sequence.
    #[inline]
    pub(super) fn is_ready(&self, parameters: &Parameters) -> bool {
        match parameters.window() {
            Window::Count(count) => self.held == count,
            Window::Time(_) => self.seen > self.held as u64 && self.held > parameters.transitions(),
        }
    }

    /// Where in the window, from 0 for the oldest, the last N transitions start.
    #[inline]
    pub(super) fn last_sequence(&self, parameters: &Parameters) -> usize {
        self.held - parameters.transitions() - 1
    }

    /// The verdict on a sequence that starts at this position in the window, and this time.
    #[inline]
    pub(super) fn verdict(
        &self,
        probability: f64,
        (start, time): (usize, Timestamp),
        parameters: &Parameters,
    ) -> Verdict {
        Verdict::new(1.0 - probability, probability < parameters.threshold())
            .with_probability(probability)
            .with_start(self.seen - (self.held - start) as u64, time)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Ages {
    pub(super) stopwatch: Stopwatch,
    /// What the stopwatch showed as each reading in the window came.
    pub(super) arrivals: VecDeque<u64>,
}

impl Ages {
    #[inline(never)]
    fn admit(&mut self, clock: Timestamp, length: Duration) -> usize {
        let now = self.stopwatch.read(clock);
        let is_old = |&&then: &&u64| Duration::from_nanos(now.wrapping_sub(then)) >= length;
        let old = self.arrivals.iter().take_while(is_old).count();
        let leaving = old.max(usize::from(self.arrivals.len() == Window::MAX_TIMED));
        self.arrivals.drain(..leaving);
        self.arrivals.push_back(now);
        leaving
    }
}

/// Turns a sensor's clock, which may go back, into elapsed time, which never does.
///
/// A late reading counts as coming now. Several in a row mean that the clock was set back, and
/// time then passes on the new clock. If they were only a backlog, the return to the old clock
/// is not mistaken for a gap.
#[derive(Clone, Debug, Default)]
pub(super) struct Stopwatch {
    /// Nanoseconds so far. Only differences matter, so it may wrap.
    pub(super) elapsed: u64,
    /// Where the clock stands.
    pub(super) now: Option<Timestamp>,
    /// Where the clock stood before it was set back, until it gets there again.
    pub(super) former: Option<Timestamp>,
    pub(super) late: Streak,
}

impl Stopwatch {
    /// The results of `debs` and `incremental` depend on this, so it must not change.
    const PATIENCE: Patience = Patience::Readings(4);

    fn read(&mut self, clock: Timestamp) -> u64 {
        let now = self.now.unwrap_or(clock);
        if self.late.sets_back(clock, clock < now, Self::PATIENCE) {
            (self.former, self.now) = (Some(now), Some(clock));
        } else if clock >= now {
            let since = self.former.take_if(|former| clock >= *former).unwrap_or(now);
            self.elapsed = self.elapsed.wrapping_add(clock.as_nanos().abs_diff(since.as_nanos()));
            self.now = Some(clock);
        }
        self.elapsed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After each of these seconds, what a window of 10 s holds, and whether it is ready.
    fn run(seconds: impl IntoIterator<Item = i64>) -> (Vec<usize>, Vec<bool>) {
        let parameters = Parameters::builder().window(Duration::from_secs(10)).build().unwrap();
        let mut timeline = Timeline::default();
        let step = |second| {
            timeline.admit(Sample::new(Timestamp::from_secs(second), 0.0), &parameters);
            (timeline.held, timeline.is_ready(&parameters))
        };
        seconds.into_iter().map(step).unzip()
    }

    #[test]
    fn it_warms_up_when_the_first_reading_leaves() {
        let (held, ready) = run(0..12);
        assert_eq!(held, [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10]);
        assert_eq!(ready.iter().position(|&ready| ready), Some(10));
    }

    #[test]
    fn after_a_gap_it_waits_for_a_whole_sequence() {
        let (held, ready) = run((0..20).chain(100..106));
        assert_eq!(held[20..], [1, 2, 3, 4, 5, 6]);
        assert_eq!(ready[19..], [true, false, false, false, false, false, true]);
    }

    #[test]
    fn equal_times_leave_together_and_are_bounded() {
        assert_eq!(run([0, 0, 0, 5, 10]).0, [1, 2, 3, 4, 2]);
        let (held, ready) = run(std::iter::repeat_n(7, Window::MAX_TIMED + 5));
        assert_eq!((held.last(), ready.last()), (Some(&Window::MAX_TIMED), Some(&true)));
    }

    #[test]
    fn a_late_reading_counts_as_coming_now() {
        let (held, _) = run((100..120).chain([3]).chain(120..131));
        assert_eq!(held[19..], [10, 11, 11, 11, 11, 11, 11, 11, 11, 11, 11, 10, 10]);
    }

    #[test]
    fn neither_a_repeated_hour_nor_a_backlog_upsets_it() {
        for (held, _) in
            [run((0..3600).chain(0..7200)), run((90..120).chain(0..20).chain(120..150))]
        {
            assert!(held[10..].iter().all(|held| (10..=14).contains(held)));
            assert_eq!(held.last(), Some(&10));
        }
    }

    #[test]
    fn the_ends_of_time_do_not_overflow() {
        assert_eq!(run([i64::MIN, i64::MAX, i64::MIN]).0, [1, 1, 2]);
    }
}
