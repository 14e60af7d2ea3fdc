//! The one rule for telling a clock that was set back from readings that are merely late.

use std::time::Duration;

use super::Timestamp;

/// Readings from before an open incident say nothing about its end. After this many in a row they
/// are no longer taken for back-fill, but for the present on a clock that was set back for good.
pub(crate) const LONGEST_BACKFILL: u64 = 10_000;

/// How long readings must disagree with a clock before the clock is set to their time.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Patience {
    /// So many rising times. Equal times count once, as a machine's sensors share them.
    Times(u32),
    /// So many readings, whatever their times.
    Readings(u32),
}

impl Patience {
    pub(crate) const USUAL: Self = Self::Times(8);
}

/// Successive readings that disagree with a clock. A short streak is late, but one that lasts
/// shows that the clock itself has changed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Streak {
    pub(crate) latest: Timestamp,
    /// 0 while the readings agree with the clock.
    pub(crate) length: u32,
}

impl Streak {
    /// Takes the next reading's `time`, and says whether the clock must be set back to it.
    #[inline]
    pub(crate) fn sets_back(&mut self, time: Timestamp, is_late: bool, patience: Patience) -> bool {
        if !is_late {
            self.length = 0;
            return false;
        }
        match patience {
            Patience::Readings(_) => self.length = self.length.saturating_add(1),
            Patience::Times(_) if self.admits(time, Duration::ZERO) => self.extend(time),
            Patience::Times(_) => *self = Self::starting_at(time),
        }
        let has_lasted = self.has_lasted(patience);
        if has_lasted {
            self.length = 0;
        }
        has_lasted
    }

    pub(crate) fn starting_at(time: Timestamp) -> Self {
        Self { latest: time, length: 1 }
    }

    /// Whether `time` goes on with the streak, whose times may be out of order by `lateness`.
    pub(crate) fn admits(&self, time: Timestamp, lateness: Duration) -> bool {
        self.length > 0 && self.latest.since(time) <= lateness
    }

    /// Counts `time`, if it is later than any in the streak.
    pub(crate) fn extend(&mut self, time: Timestamp) {
        if time > self.latest {
            *self = Self { latest: time, length: self.length.saturating_add(1) };
        }
    }

    pub(crate) fn has_lasted(&self, patience: Patience) -> bool {
        let (Patience::Times(length) | Patience::Readings(length)) = patience;
        self.length >= length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_streak_that_outlasts_the_patience_sets_the_clock_back() {
        let set_back_at = |patience, seconds: [i64; 6]| {
            let mut streak = Streak::default();
            let sets_back = |at| streak.sets_back(Timestamp::from_secs(at), at < 100, patience);
            seconds.into_iter().position(sets_back)
        };
        assert_eq!(set_back_at(Patience::Times(3), [5, 1, 1, 2, 3, 4]), Some(4));
        assert_eq!(set_back_at(Patience::Readings(3), [5, 1, 1, 2, 3, 4]), Some(2));
        assert_eq!(set_back_at(Patience::Times(3), [1, 2, 100, 3, 4, 101]), None);
    }
}
