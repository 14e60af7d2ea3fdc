//! Six views of a signal, each judged against its own usual range.

use serde::{Deserialize, Serialize};

use super::{
    grain::{Grain, Units, approach},
    jump::Jump,
    pace::Pace,
    range::Range,
};
use crate::{
    learner::{Cause, Explanation},
    model::interval::{Interval, max},
};

/// A view may pass its range by this share of the range's width.
const TOLERANCE: f64 = 0.04;

/// Jumps get more, because the largest of many varies far more than the highest value does.
const JUMP_TOLERANCE: f64 = 0.2;

/// A reading may also pass its range by this many mean steps: most of a deviation of the noise.
const READING_NOISE: f64 = 0.7;

/// An average gets more, because its range is learnt from fewer independent values.
const AVERAGE_NOISE: f64 = 1.5;

/// One reading widens a range by at most this share, so a clear spike stands out several times.
const GROWTH: f64 = 0.25;

/// A machine's regular large jumps are single readings, far apart, so each must teach more.
const JUMP_GROWTH: f64 = 0.5;

/// At first, any range may triple with a reading.
const INFANT_GROWTH: f64 = 2.0;

/// Jumps have no unit, so their range can start at the least that any noise has.
const FIRST_JUMPS: f64 = 2.0;

/// The readings that the three averages span: each four times the one before.
const SPANS: [f64; 3] = [4.0, 16.0, 64.0];

/// How much of white noise is left in each: one over the root of twice the span less one.
const GAINS: [f64; 3] = [0.378, 0.180, 0.089];

const VALUE: usize = 0;
const JUMP: usize = 1;
const FAST: usize = 2;
const SLOW: usize = 4;
/// The fast average less the slow one.
const TREND: usize = 5;

/// What sets one view apart from the others.
#[derive(Clone, Copy)]
struct View {
    cause: Cause,
    tolerance: f64,
    noise: f64,
    growth: f64,
}

const fn view(cause: Cause, noise: f64) -> View {
    View { cause, tolerance: TOLERANCE, noise, growth: GROWTH }
}

const VIEWS: [View; 6] = [
    view(Cause::Value, READING_NOISE),
    View { cause: Cause::Jump, tolerance: JUMP_TOLERANCE, noise: 0.0, growth: JUMP_GROWTH },
    view(Cause::Level, AVERAGE_NOISE),
    view(Cause::Level, AVERAGE_NOISE),
    view(Cause::Level, AVERAGE_NOISE),
    view(Cause::Trend, AVERAGE_NOISE),
];

/// A view's latest value, with the scales that it is sorted into states by.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub(super) value: f64,
    /// The width of the view's range.
    pub(super) width: f64,
    pub(super) noise: f64,
}

/// The view that is furthest outside its range.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Excess {
    /// In units of what is tolerated.
    pub(super) evidence: f64,
    view: usize,
    usual: Interval,
}

/// The value, its jump, three running averages, and their trend.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Views {
    values: [f64; VIEWS.len()],
    ranges: [Range; VIEWS.len()],
    grain: Grain,
    jump: Jump,
}

impl Views {
    /// Starts at the median of a sensor's `first` values, which one glitch cannot move.
    pub(super) fn new(first: &mut [f64]) -> Self {
        let mut grain = Grain::default();
        first.windows(2).for_each(|pair| grain.learn_resolution((pair[1] - pair[0]).abs()));
        first.sort_by(f64::total_cmp);
        let median = first[first.len() / 2];
        let values = [median, 0.0, median, median, median, 0.0];
        let mut ranges = values.map(Interval::point);
        ranges[JUMP] = ranges[JUMP].widened(FIRST_JUMPS);
        Self { values, ranges: ranges.map(Range::new), grain, jump: Jump::new(median) }
    }

    /// Moves every view on to `value` and judges it; then, given a `pace`, learns from it.
    #[inline(always)]
    pub(super) fn observe(&mut self, value: f64, pace: Option<Pace>) -> Excess {
        let mut worst = Excess::default();
        let step = (value - self.values[VALUE]).abs();
        if pace.is_some() {
            self.grain.learn_resolution(step);
        }
        self.advance(VALUE, value, pace, &mut worst);
        let jump = self.jump.measure(value, step, self.grain.units(), pace);
        self.advance(JUMP, jump, pace, &mut worst);

        // Averages see only as much of a spike as the range has taken in, so they soon get over it.
        // A range that no longer learns takes in none of it.
        if pace.is_none() && worst.evidence > 1.0 {
            return worst;
        }
        let tamed = self.value();
        for (view, span) in (FAST..).zip(SPANS) {
            let average = approach(self.values[view], tamed.value, 1.0 / span, tamed.width);
            self.advance(view, average, pace, &mut worst);
        }
        self.advance(TREND, self.values[FAST] - self.values[SLOW], pace, &mut worst);

        if let Some(pace) = pace {
            self.grain.learn_noise(step, tamed.width, self.ranges[VALUE].experience());
            if pace.is_stride() {
                self.relax(pace);
            }
        }
        worst
    }

    #[inline(always)]
    fn advance(&mut self, view: usize, value: f64, pace: Option<Pace>, worst: &mut Excess) {
        if self.ranges[view].usual().excess(value) > 0.0 {
            self.outside(view, value, pace, worst);
        }
        self.values[view] = value;
    }

    /// Judges a `value` outside its view's usual range, and stretches the range towards it.
    fn outside(&mut self, view: usize, value: f64, pace: Option<Pace>, worst: &mut Excess) {
        let (View { tolerance, noise, growth, .. }, units) = (VIEWS[view], self.units(view));
        let range = &mut self.ranges[view];
        let usual = range.usual();
        let excess = usual.excess(value);
        // An average that is on its way back tells of something that is over.
        if view < FAST || excess >= usual.excess(self.values[view]) {
            let width = max(usual.width(), units.floor);
            let tolerated = width * (tolerance + range.doubt()) + noise * units.noise;
            // Infinite when a constant sensor first moves.
            let evidence = (excess - units.resolution) / tolerated;
            if evidence > worst.evidence {
                *worst = Excess { evidence, view, usual };
            }
        }
        if let Some(pace) = pace {
            let growth = if pace.is_infant() { INFANT_GROWTH } else { growth };
            range.stretch(value, growth, units.floor);
        }
    }

    fn relax(&mut self, pace: Pace) {
        for (range, &value) in self.ranges.iter_mut().zip(&self.values) {
            range.relax(value, pace);
        }
        // When the values themselves have changed, no average of them is as sure as it was.
        let experience = self.ranges[VALUE].experience();
        self.ranges[FAST..].iter_mut().for_each(|range| range.limit_experience(experience));
    }

    #[inline(always)]
    fn units(&self, view: usize) -> Units {
        let units = self.grain.units();
        let averaged = |gain| units.averaged(gain, self.ranges[VALUE].reach().width());
        match view {
            VALUE => units,
            JUMP => self.jump.units(units),
            TREND => averaged(GAINS[0]),
            _ => averaged(GAINS[view - FAST]),
        }
    }

    /// The latest value, as far as its range has taken it in.
    #[inline(always)]
    pub(super) fn value(&self) -> Point {
        self.point(VALUE)
    }

    /// The fast average.
    #[inline(always)]
    pub(super) fn level(&self) -> Point {
        self.point(FAST)
    }

    #[inline(always)]
    fn point(&self, view: usize) -> Point {
        let (reach, units) = (self.ranges[view].reach(), self.units(view));
        let width = max(reach.width(), units.floor);
        Point { value: reach.clamp(self.values[view]), width, noise: units.noise }
    }

    pub(super) fn grain(&self) -> &Grain {
        &self.grain
    }

    /// The usual ranges of the value and of the level, as they stand.
    pub(super) fn usual(&self) -> [Interval; 2] {
        [VALUE, FAST].map(|view| self.ranges[view].usual())
    }

    /// Whether the value or the level is outside what was [`usual`](Self::usual) once.
    pub(super) fn has_left(&self, usual: [Interval; 2]) -> bool {
        // The level only nears a constant value, and for that it needs some room.
        let room = TOLERANCE * self.ranges[VALUE].reach().width();
        [VALUE, FAST]
            .into_iter()
            .zip(usual)
            .any(|(view, usual)| usual.excess(self.values[view]) > room)
    }

    /// Tells of the latest reading's `excess` in the sensor's own units.
    pub(super) fn explain(&self, excess: Excess) -> Explanation {
        let (seen, expected) = match excess.view {
            JUMP => (self.values[VALUE], self.jump.values(excess.usual)),
            TREND => (self.values[FAST], excess.usual.shifted(self.values[SLOW])),
            view => (self.values[view], excess.usual),
        };
        Explanation::new(VIEWS[excess.view].cause, seen).with_expected(expected.into())
    }
}
