//! One machine's clock: which rows move it, and which are late or wild.
//!
//! A row is judged as it comes. One that is far off is *doubted*: it leaves the clock alone, and
//! the rows after it show whether it was a stray or the clock has jumped.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{OrderReport, Run};
use crate::event::{Patience, Reading, Sensor, Streak, Timestamp};

/// A step is a *leap* if it is longer than this, than [`LEAP_PACES`] usual steps, and than the
/// allowed lateness on top.
pub(super) const LEAP: Duration = Duration::from_secs(60);
const LEAP_PACES: u32 = 32;
/// A time is *far* if it is this long, and [`FAR_PACES`] usual steps, outside all times so far.
pub(super) const FAR: Duration = Duration::from_secs(60 * 24 * 3600);
pub(super) const FAR_PACES: u32 = 100;
/// A jump to a far time is believed sooner than a leap back, which late rows could explain.
const FAR_PATIENCE: Patience = Patience::Times(3);
/// How many rows of one sensor alone show that the input is sorted by sensor.
const SERIES_ROWS: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// The time that it stood at turned out to be wild.
    WasWild(Timestamp),
    /// It jumped for good, from the first time to the second.
    Jump(Timestamp, Timestamp),
}

/// What the rows ahead say about a row's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outlook {
    Unknown,
    Sound,
    /// The machine's next row has this time instead.
    Wild(Timestamp),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Clock {
    now: Timestamp,
    /// How many readings had the time `now`.
    witnesses: u64,
    earliest: Timestamp,
    /// The usual step forward; zero before the first.
    pace: Duration,
    /// The last row, whose verdict holds for further readings at its time.
    last: Option<(Timestamp, Timing)>,
    /// `now` and `pace` before a leap that the next row may yet take back.
    before_leap: Option<(Timestamp, Duration)>,
    doubt: Option<Doubt>,
    /// The last reading's sensor, and how many rows in a run had no other.
    series: (Sensor, u32),
    rows: u32,
}

/// A run of rows that agree with each other, but not with the clock.
#[derive(Debug, Serialize, Deserialize)]
struct Doubt {
    timing: Timing,
    first: Timestamp,
    streak: Streak,
    readings: u64,
}

impl Clock {
    pub(super) fn new(sensor: Sensor, now: Timestamp) -> Self {
        Self {
            now,
            witnesses: 0,
            earliest: now,
            pace: Duration::ZERO,
            last: None,
            before_leap: None,
            doubt: None,
            series: (sensor, 0),
            rows: 0,
        }
    }

    pub(super) fn now(&self) -> Timestamp {
        self.now
    }

    /// The longest step that is no leap.
    pub(super) fn leap(&self, lateness: Duration) -> Duration {
        LEAP.max(self.pace * LEAP_PACES).saturating_add(lateness)
    }

    /// Whether the rows ahead are worth asking about a row at `time`.
    pub(super) fn wonders_at(&self, time: Timestamp, lateness: Duration) -> bool {
        time.since(self.now) > self.leap(lateness) && self.last.is_none_or(|(at, _)| at != time)
    }

    /// Judges and counts `row`: readings at one time, which may be a part of a longer row.
    pub(super) fn judge(
        &mut self,
        row: &[Reading],
        outlook: Outlook,
        run: &mut Run,
    ) -> (Timing, Option<Reset>) {
        let (time, readings) = (row[0].time(), row.len() as u64);
        let (timing, reset) = match self.last {
            Some((at, timing)) if at == time => (timing, None),
            _ => {
                let verdict = self.step(&row[0], outlook, run);
                self.last = Some((time, verdict.0));
                self.rows = self.rows.saturating_add(1);
                self.series.1 = self.series.1.saturating_add(1);
                verdict
            }
        };
        if row.iter().any(|reading| *reading.sensor() != self.series.0) {
            self.series = (row[row.len() - 1].sensor().clone(), 0);
        }
        match (&mut self.doubt, timing) {
            (Some(doubt), _) => doubt.readings += readings,
            (None, Timing::OnTime) => self.witnesses += if time == self.now { readings } else { 0 },
            (None, Timing::Late) => run.report.count_late(readings, self.now.since(time)),
            (None, Timing::Wild) => run.report.count_wild(readings, time),
        }
        (timing, reset)
    }

    /// Counts the rows in doubt as strays.
    pub(super) fn count_doubt(&self, report: &mut OrderReport) {
        match self.doubt {
            Some(Doubt { timing: Timing::Wild, first, readings, .. }) => {
                report.count_wild(readings, first);
            }
            Some(Doubt { first, readings, .. }) => {
                report.count_late(readings, self.now.since(first));
            }
            None => {}
        }
    }

    fn end_doubt(&mut self, report: &mut OrderReport) {
        self.count_doubt(report);
        self.doubt = None;
    }

    fn step(
        &mut self,
        first: &Reading,
        outlook: Outlook,
        run: &mut Run,
    ) -> (Timing, Option<Reset>) {
        let (time, lateness) = (first.time(), run.lateness());
        let before_leap = self.before_leap.take();
        if let Outlook::Wild(_) = outlook {
            self.end_doubt(&mut run.report);
            return (Timing::Wild, None);
        }
        let far = FAR.max(self.pace * FAR_PACES).saturating_add(lateness);
        if time.since(self.now) > far || self.earliest.since(time) > far {
            return self.doubt(time, Timing::Wild, run);
        }
        self.earliest = self.earliest.min(time);

        let (behind, mut reset) = (self.now.since(time), None);
        if behind > lateness && self.is_next_series(first.sensor()) {
            (self.series, self.rows) = ((first.sensor().clone(), 0), 0);
            self.end_doubt(&mut run.report);
            self.set(time);
            return (Timing::OnTime, Some(Reset::NextSeries));
        }
        if let Some((before, pace)) = before_leap
            && before.since(time) <= lateness
            && time.since(before) * LEAP_PACES < behind
        {
            run.report.count_wild(self.witnesses, self.now);
            reset = Some(Reset::WasWild(self.now));
            self.pace = pace;
            self.set(before);
        } else if behind > self.leap(lateness) {
            return self.doubt(time, Timing::Late, run);
        }
        self.end_doubt(&mut run.report);
        if time > self.now {
            self.advance(time, outlook, lateness);
        }
        (if self.now.since(time) > lateness { Timing::Late } else { Timing::OnTime }, reset)
    }

    fn is_next_series(&self, sensor: &Sensor) -> bool {
        *sensor != self.series.0 && self.series.1 >= self.rows.clamp(2, SERIES_ROWS)
    }

    fn advance(&mut self, time: Timestamp, outlook: Outlook, lateness: Duration) {
        let step = time.since(self.now);
        if outlook == Outlook::Unknown && step > self.leap(lateness) {
            self.before_leap = Some((self.now, self.pace));
        }
        self.pace = if self.pace.is_zero() { step } else { self.pace - self.pace / 8 + step / 8 };
        self.set(time);
    }

    fn set(&mut self, now: Timestamp) {
        (self.now, self.witnesses) = (now, 0);
    }

    /// Takes a row that is `timing` if it is a stray, and follows such rows if they last.
    fn doubt(&mut self, time: Timestamp, timing: Timing, run: &mut Run) -> (Timing, Option<Reset>) {
        let follows = |doubt: &Doubt| {
            doubt.timing == timing
                && doubt.streak.admits(time, run.lateness())
                && time.since(doubt.streak.latest) < distance(self.now, time)
        };
        if !self.doubt.as_ref().is_some_and(follows) {
            self.end_doubt(&mut run.report);
        }
        let fresh = Doubt { timing, first: time, streak: Streak::starting_at(time), readings: 0 };
        let doubt = self.doubt.get_or_insert(fresh);
        doubt.streak.extend(time);

        let (from, to, far) = (self.now, doubt.first, timing == Timing::Wild);
        let pace = doubt.streak.latest.since(to) / (doubt.streak.length - 1).max(1);
        let abrupt = distance(from, to) > pace * FAR_PACES;
        // A clock that has never stepped rests on one row, which may itself be the stray.
        let lone = self.pace.is_zero();
        let patience = match (lone, far) {
            (true, true) if is_unlikely(from) && !is_unlikely(time) => Patience::Times(1),
            (true, _) if far || abrupt => Patience::Times(2),
            (_, true) => FAR_PATIENCE,
            (_, false) => Patience::USUAL,
        };
        if !doubt.streak.has_lasted(patience) {
            return (timing, None);
        }

        let reset = if lone && abrupt {
            run.report.count_wild(self.witnesses, from);
            self.earliest = to;
            Some(Reset::WasWild(from))
        } else {
            // Rows that are as far from each other are merely sparse.
            (abrupt || to < from).then_some(Reset::Jump(from, to))
        };
        (self.doubt, self.pace, self.earliest) = (None, pace, self.earliest.min(to));
        self.set(time);
        (Timing::OnTime, reset)
    }
}

pub(super) fn distance(a: Timestamp, b: Timestamp) -> Duration {
    a.max(b).since(a.min(b))
}

/// Whether it is a time that unset or broken clocks show: before 1971, or from 2090.
fn is_unlikely(time: Timestamp) -> bool {
    !(Timestamp::from_secs(31_536_000)..Timestamp::from_secs(3_786_912_000)).contains(&time)
}
