//! One machine's clock: which rows move it, and which are late or wild.
//!
//! A row is judged as it comes. One that is far off starts a *pending jump*: it leaves the clock
//! alone, and the rows after it show whether it was a stray or the clock has jumped.

use std::time::Duration;

use super::{OrderReport, context::OrderContext};
use crate::event::{Patience, Reading, Sensor, Streak, Timestamp};

/// A step is a *leap* if it is longer than this, than [`LEAP_INTERVALS`] usual steps, and than the
/// allowed lateness on top.
pub(super) const LEAP: Duration = Duration::from_secs(60);
const LEAP_INTERVALS: u32 = 32;
/// A time is *far* if it is this long, and [`FAR_INTERVALS`] usual steps, outside all times so far.
pub(super) const FAR: Duration = Duration::from_secs(60 * 24 * 3600);
pub(super) const FAR_INTERVALS: u32 = 100;
/// A jump to a far time is believed sooner than a leap back, which late rows could explain.
const FAR_PATIENCE: Patience = Patience::Times(3);
/// How many rows of one sensor alone show that the input is sorted by sensor.
const SERIES_ROWS: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Timing {
    OnTime,
    Late,
    Wild,
}

/// Why a clock was set to another time.
#[derive(Clone, Copy, Debug)]
pub(super) enum Reset {
    /// The next sensor's series begins, in an input that is sorted by sensor.
    NextSeries,
    /// The time that the clock stood at turned out to be wild.
    WasWild(Timestamp),
    /// The clock jumped for good, from the first time to the second.
    Jump(Timestamp, Timestamp),
}

/// What the rows ahead say about a row's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hint {
    Unknown,
    Sound,
    /// The row's time is wild, and its machine's next row has this one.
    Wild(Timestamp),
}

#[derive(Debug)]
pub(super) struct MachineClock {
    pub(super) now: Timestamp,
    /// How many readings had the time `now`.
    pub(super) readings_now: u64,
    pub(super) earliest: Timestamp,
    /// The usual step forward; zero before the first.
    pub(super) interval: Duration,
    /// The last row's time and timing, which holds for further readings at that time.
    pub(super) last: Option<(Timestamp, Timing)>,
    /// `now` and `interval` before a leap that the next row may yet take back.
    pub(super) before_leap: Option<(Timestamp, Duration)>,
    pub(super) pending: Option<PendingJump>,
    /// The last reading's sensor, and how many successive rows had only that sensor.
    pub(super) series: (Sensor, u32),
    /// How many rows there have been, since the start or the last change of series.
    pub(super) rows: u32,
}

/// Successive rows that agree with each other, but not with the clock.
#[derive(Debug)]
pub(super) struct PendingJump {
    pub(super) timing: Timing,
    pub(super) first: Timestamp,
    pub(super) streak: Streak,
    pub(super) readings: u64,
}

impl MachineClock {
    pub(super) fn new(sensor: Sensor, now: Timestamp) -> Self {
        Self {
            now,
            readings_now: 0,
            earliest: now,
            interval: Duration::ZERO,
            last: None,
            before_leap: None,
            pending: None,
            series: (sensor, 0),
            rows: 0,
        }
    }

    pub(super) fn now(&self) -> Timestamp {
        self.now
    }

    /// The longest step that is no leap.
    pub(super) fn leap(&self, lateness: Duration) -> Duration {
        LEAP.max(self.interval * LEAP_INTERVALS).saturating_add(lateness)
    }

    /// Whether the rows ahead are worth asking about a row at `time`.
    pub(super) fn is_surprised_by(&self, time: Timestamp, lateness: Duration) -> bool {
        time.since(self.now) > self.leap(lateness) && self.last.is_none_or(|(at, _)| at != time)
    }

    /// Judges and counts `row`: readings at one time, which may be a part of a longer row.
    pub(super) fn judge(
        &mut self,
        row: &[Reading],
        hint: Hint,
        cx: &mut OrderContext,
    ) -> (Timing, Option<Reset>) {
        let (time, readings) = (row[0].time(), row.len() as u64);
        let (timing, reset) = match self.last {
            Some((at, timing)) if at == time => (timing, None),
            _ => {
                let verdict = self.step(&row[0], hint, cx);
                self.last = Some((time, verdict.0));
                self.rows = self.rows.saturating_add(1);
                self.series.1 = self.series.1.saturating_add(1);
                verdict
            }
        };
        if row.iter().any(|reading| *reading.sensor() != self.series.0) {
            self.series = (row[row.len() - 1].sensor().clone(), 0);
        }
        match (&mut self.pending, timing) {
            (Some(pending), _) => pending.readings += readings,
            (None, Timing::OnTime) => {
                self.readings_now += if time == self.now { readings } else { 0 }
            }
            (None, Timing::Late) => cx.report.count_late(readings, self.now.since(time)),
            (None, Timing::Wild) => cx.report.count_wild(readings, time),
        }
        (timing, reset)
    }

    /// Counts the rows of a pending jump as late or wild, as they are if it does not last.
    pub(super) fn count_pending(&self, report: &mut OrderReport) {
        match self.pending {
            Some(PendingJump { timing: Timing::Wild, first, readings, .. }) => {
                report.count_wild(readings, first);
            }
            Some(PendingJump { first, readings, .. }) => {
                report.count_late(readings, self.now.since(first));
            }
            None => {}
        }
    }

    fn dismiss_pending(&mut self, report: &mut OrderReport) {
        self.count_pending(report);
        self.pending = None;
    }

    fn step(
        &mut self,
        first: &Reading,
        hint: Hint,
        cx: &mut OrderContext,
    ) -> (Timing, Option<Reset>) {
        let (time, lateness) = (first.time(), cx.lateness());
        let before_leap = self.before_leap.take();
        if let Hint::Wild(_) = hint {
            self.dismiss_pending(&mut cx.report);
            return (Timing::Wild, None);
        }
        let far = FAR.max(self.interval * FAR_INTERVALS).saturating_add(lateness);
        if time.since(self.now) > far || self.earliest.since(time) > far {
            return self.consider_jump(time, Timing::Wild, cx);
        }
        self.earliest = self.earliest.min(time);

        let (behind, mut reset) = (self.now.since(time), None);
        if behind > lateness && self.is_next_series(first.sensor()) {
            (self.series, self.rows) = ((first.sensor().clone(), 0), 0);
            self.dismiss_pending(&mut cx.report);
            self.set(time);
            return (Timing::OnTime, Some(Reset::NextSeries));
        }
        if let Some((before, interval)) = before_leap
            && before.since(time) <= lateness
            && time.since(before) * LEAP_INTERVALS < behind
        {
            cx.report.count_wild(self.readings_now, self.now);
            reset = Some(Reset::WasWild(self.now));
            self.interval = interval;
            self.set(before);
        } else if behind > self.leap(lateness) {
            return self.consider_jump(time, Timing::Late, cx);
        }
        self.dismiss_pending(&mut cx.report);
        if time > self.now {
            self.advance(time, hint, lateness);
        }
        (if self.now.since(time) > lateness { Timing::Late } else { Timing::OnTime }, reset)
    }

    fn is_next_series(&self, sensor: &Sensor) -> bool {
        *sensor != self.series.0 && self.series.1 >= self.rows.clamp(2, SERIES_ROWS)
    }

    fn advance(&mut self, time: Timestamp, hint: Hint, lateness: Duration) {
        let step = time.since(self.now);
        if hint == Hint::Unknown && step > self.leap(lateness) {
            self.before_leap = Some((self.now, self.interval));
        }
        self.interval = if self.interval.is_zero() {
            step
        } else {
            self.interval - self.interval / 8 + step / 8
        };
        self.set(time);
    }

    fn set(&mut self, now: Timestamp) {
        (self.now, self.readings_now) = (now, 0);
    }

    /// Adds a row to the pending jump, and moves the clock if that has lasted. Until then, the row
    /// is judged as `timing`.
    fn consider_jump(
        &mut self,
        time: Timestamp,
        timing: Timing,
        cx: &mut OrderContext,
    ) -> (Timing, Option<Reset>) {
        let follows = |pending: &PendingJump| {
            pending.timing == timing
                && pending.streak.admits(time, cx.lateness())
                && time.since(pending.streak.latest) < distance(self.now, time)
        };
        if !self.pending.as_ref().is_some_and(follows) {
            self.dismiss_pending(&mut cx.report);
        }
        let fresh =
            PendingJump { timing, first: time, streak: Streak::starting_at(time), readings: 0 };
        let pending = self.pending.get_or_insert(fresh);
        pending.streak.extend(time);

        let (from, to, far) = (self.now, pending.first, timing == Timing::Wild);
        let interval = pending.streak.latest.since(to) / (pending.streak.length - 1).max(1);
        let abrupt = distance(from, to) > interval * FAR_INTERVALS;
        // A clock that has never stepped rests on one row, which may itself be the stray.
        let lone = self.interval.is_zero();
        let patience = match (lone, far) {
            (true, true) if is_unlikely(from) && !is_unlikely(time) => Patience::Times(1),
            (true, _) if far || abrupt => Patience::Times(2),
            (_, true) => FAR_PATIENCE,
            (_, false) => Patience::USUAL,
        };
        if !pending.streak.has_lasted(patience) {
            return (timing, None);
        }

        let reset = if lone && abrupt {
            cx.report.count_wild(self.readings_now, from);
            self.earliest = to;
            Some(Reset::WasWild(from))
        } else {
            // A step forward no longer than those after it is no jump: the rows are merely sparse.
            (abrupt || to < from).then_some(Reset::Jump(from, to))
        };
        (self.pending, self.interval, self.earliest) = (None, interval, self.earliest.min(to));
        self.set(time);
        (Timing::OnTime, reset)
    }
}

pub(super) fn distance(a: Timestamp, b: Timestamp) -> Duration {
    a.max(b).since(a.min(b))
}

/// Whether `time` is one that unset or broken clocks show: before 1971, or from 2090.
fn is_unlikely(time: Timestamp) -> bool {
    !(Timestamp::from_secs(31_536_000)..Timestamp::from_secs(3_786_912_000)).contains(&time)
}
