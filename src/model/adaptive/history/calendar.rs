//! What a sensor usually does at this hour of the day, and of the week.

use super::super::{context::Context, learning_rate::LearningRate};
use crate::model::interval::{Interval, max, min};

const HOUR: i64 = 3_600;
const DAY: usize = 24;
const WEEK: usize = 7 * DAY;

/// The hours that are kept.
pub(super) const HOURS: usize = 3 * WEEK;

/// The length of each cycle in hours, and how often a thing must have come with it to be a habit.
const CYCLES: [(usize, usize); 2] = [(DAY, 3), (WEEK, 2)];

/// A cycle judges nothing until this many hours have shown how well it predicts the sensor.
const TRIALS: f64 = 24.0;

/// An hour's mean may miss the earlier ones by this share of the values' range, by half their
/// spread, and by so many mean misses. Most hours miss by nothing, so that mean is small.
const TOLERANCE: f64 = 0.1;
const MISSES: f64 = 9.0;

/// A habit is at least this severe, and excuses this many times its severity.
const HABIT: (f64, f64) = (9.0, 1.2);

/// An hour has a mean only if its readings cover this share of it.
const COVERED: f64 = 0.75;

/// Stands for an hour that has no mean.
const UNKNOWN: f32 = f32::MAX;

/// An hour whose mean is out of the ordinary for its place in the calendar.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unseasonal {
    pub(super) strength: f64,
    pub(super) mean: f64,
    pub(super) usual: Interval,
}

/// How well the same hour of earlier days, or of earlier weeks, predicts the sensor.
#[derive(Clone, Debug, Default)]
pub(super) struct Cycle {
    /// The means that the present hour had before.
    pub(super) usual: Option<Interval>,
    /// Whether it had enough of them to be judged by.
    pub(super) is_known: bool,
    /// How far the last hour's mean was outside those that it had before.
    pub(super) last_miss: f64,
    /// The mean of such misses, and their number up to [`HOURS`].
    pub(super) mean_miss: f64,
    pub(super) trials: f64,
}

impl Cycle {
    fn tolerated(&self, usual: Interval, range: Interval) -> f64 {
        TOLERANCE * range.width() + usual.width() / 2.0 + MISSES * self.mean_miss
    }

    fn end_hour(&mut self, mean: Option<f64>, range: Interval, learning: bool) {
        let both = self.usual.zip(mean);
        self.last_miss = both.map_or(0.0, |(usual, mean)| max(usual.excess(mean), 0.0));
        if let Some((usual, _)) = both.filter(|_| learning) {
            // A fault teaches only as much as the largest ordinary miss would.
            let most =
                if self.trials < TRIALS { range.width() } else { self.tolerated(usual, range) };
            self.trials = min(self.trials + 1.0, HOURS as f64);
            self.mean_miss += (min(self.last_miss, most) - self.mean_miss) / self.trials;
        }
    }
}

/// The mean and the highest severity of each hour of the last three weeks.
#[derive(Clone, Debug, Default)]
pub(super) struct Calendar {
    /// Both are indexed by the hour's number since `first`, round and round.
    pub(super) means: Vec<f32>,
    pub(super) peaks: Vec<u8>,
    /// The first hour, and the present one, in hours since 1970 by the local clock.
    pub(super) first: i64,
    pub(super) hour: i64,
    /// The second at which the present hour began.
    pub(super) began: i64,
    /// The present hour's readings so far, and their highest severity.
    pub(super) sum: f64,
    pub(super) count: f64,
    pub(super) peak: f64,
    /// The severity that this hour has had day after day, or week after week.
    pub(super) habit: f64,
    pub(super) cycles: [Cycle; 2],
    /// How far a training period's forgotten hours may have been from those that are kept.
    pub(super) forgotten: f64,
    /// How far the mean of the kept hours has moved since the first was forgotten.
    pub(super) moved: f64,
}

impl Calendar {
    /// Adds `value` to its hour, and judges the hour so far. The sensor's values span `range`, and
    /// one `tick` of a counter adds so much to one of them.
    #[inline]
    pub(super) fn observe(
        &mut self,
        value: f64,
        severity: f64,
        range: Interval,
        tick: f64,
        context: &Context<'_>,
    ) -> Option<Unseasonal> {
        let second = context.clock.as_nanos().div_euclid(1_000_000_000);
        if self.count == 0.0 || !(0..HOUR).contains(&second.wrapping_sub(self.began)) {
            self.turn(second, range, context);
        }
        self.sum += value;
        self.count += 1.0;
        self.peak = max(self.peak, severity);
        // A mean of readings that come at odd times is not the mean of the hour.
        if self.cycles[0].trials < TRIALS || !context.elapsed.is_regular {
            return None;
        }
        let (mean, covered) = (self.sum / self.count, self.covered(context));
        let ending = |rest: f64| covered * mean + (1.0 - covered) * rest;
        let judge = |cycle: &Cycle| {
            let usual = cycle.usual.filter(|_| cycle.is_known && cycle.trials >= TRIALS)?;
            // The hour is odd as soon as no ordinary values in the rest of it could make its mean
            // usual. And one that starts as badly as the last one ended is odd from its start.
            let certain = max(usual.low - ending(range.high), ending(range.low) - usual.high);
            let miss = max(certain, min(usual.excess(mean), cycle.last_miss));
            // A tick may fall on either side of the hour's end.
            let blur = tick * context.elapsed.usual / HOUR as f64;
            let strength = miss / (cycle.tolerated(usual, range) + self.forgotten + blur);
            (miss > 0.0).then_some(Unseasonal { strength, mean, usual })
        };
        self.cycles.iter().filter_map(judge).max_by(|a, b| a.strength.total_cmp(&b.strength))
    }

    /// Whether the present hour is known for events of this `severity`, such as a nightly job.
    pub(super) fn is_habit(&self, severity: f64) -> bool {
        self.habit > HABIT.0 && severity < HABIT.1 * self.habit
    }

    /// The share of the present hour that its readings cover.
    fn covered(&self, context: &Context<'_>) -> f64 {
        min(self.count * context.elapsed.usual / HOUR as f64, 1.0)
    }

    /// Ends the present hour, and begins the one that holds `second`.
    #[cold]
    fn turn(&mut self, second: i64, range: Interval, context: &Context<'_>) {
        let offset = context.zone.zip(jiff::Timestamp::from_second(second).ok());
        let local = second + offset.map_or(0, |(zone, at)| i64::from(zone.to_offset(at).seconds()));
        let hour = local.div_euclid(HOUR);
        if self.count == 0.0 {
            self.first = hour;
        }
        let mean = (self.covered(context) > COVERED).then(|| self.sum / self.count);
        self.cycles
            .iter_mut()
            .for_each(|cycle| cycle.end_hour(mean, range, context.rate.is_some()));
        if let Some((mean, rate)) = mean.zip(context.rate) {
            self.keep(mean, rate);
        }
        (self.hour, self.began) = (hour, second - local.rem_euclid(HOUR));
        (self.sum, self.count, self.peak, self.habit) = (0.0, 0.0, 0.0, 0.0);

        let slot = self.slot();
        for (cycle, (length, times)) in self.cycles.iter_mut().zip(CYCLES) {
            let earlier =
                (length..=HOURS).step_by(length).map(|back| (slot + HOURS - back) % HOURS);
            let known = |&at: &usize| self.means.get(at).is_some_and(|&mean| mean != UNKNOWN);
            let means =
                earlier.clone().filter(known).map(|at| Interval::point(self.means[at].into()));
            cycle.is_known = means.clone().count() >= times;
            cycle.usual = means.reduce(Interval::join);
            let peaks = earlier.take(times).map(|at| self.peaks.get(at).copied().unwrap_or(0));
            self.habit = max(self.habit, peaks.min().unwrap_or(0).into());
        }
    }

    fn keep(&mut self, mean: f64, rate: LearningRate) {
        let slot = self.slot();
        if slot >= self.means.len() {
            let length = (slot + 1).next_multiple_of(DAY);
            self.means.reserve_exact(length - self.means.len());
            self.peaks.reserve_exact(length - self.peaks.len());
            self.means.resize(length, UNKNOWN);
            self.peaks.resize(length, 0);
        }
        // What is about to be forgotten must still be accepted, if it was trained on.
        if rate.is_thorough() && self.means[slot] != UNKNOWN {
            let change = mean - f64::from(self.means[slot]);
            self.forgotten = max(self.forgotten, change.abs() + self.moved.abs());
            self.moved += change / HOURS as f64;
        }
        (self.means[slot], self.peaks[slot]) = (mean as f32, self.peak as u8);
    }

    fn slot(&self) -> usize {
        self.hour.wrapping_sub(self.first).rem_euclid(HOURS as i64) as usize
    }

    pub(super) fn heap_size(&self) -> usize {
        self.means.capacity() * size_of::<f32>() + self.peaks.capacity()
    }
}
