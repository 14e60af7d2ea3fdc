//! Six views of a signal, each judged against its own usual range.

use serde::{Deserialize, Serialize};

use super::{
    grain::{Grain, approach},
    pace::Pace,
    range::Range,
};
use crate::{
    learner::{Cause, Explanation},
    model::interval::{Interval, max},
};

/// A view may pass its range by this share of the range's width.
const TOLERANCE: f64 = 0.04;

/// Steps get more, because the largest of many varies far more than the highest value does.
const STEP_TOLERANCE: f64 = 0.2;

/// A reading may also pass its range by this many mean steps: about one deviation of white noise.
const READING_NOISE: f64 = 0.8;

/// An average gets more, because its range is learnt from fewer independent values.
const AVERAGE_NOISE: f64 = 1.5;

/// One reading widens a range by at most this share, so a clear spike stands out several times.
const GROWTH: f64 = 0.25;

/// A machine's regular large steps are single readings, far apart, so each must teach more.
const STEP_GROWTH: f64 = 0.5;

/// The readings that the three averages span: each four times the one before.
const SPANS: [f64; 3] = [4.0, 16.0, 64.0];

/// How much of white noise is left in each: one over the root of twice the span less one.
const GAINS: [f64; 3] = [0.378, 0.180, 0.089];

const VALUE: usize = 0;
const STEP: usize = 1;
const FAST: usize = 2;
const SLOW: usize = 4;
/// The fast average less the slow one.
const TREND: usize = 5;

/// What sets one view apart from the others.
struct View {
    cause: Cause,
    tolerance: f64,
    noise: f64,
    growth: f64,
    gain: f64,
}

const fn smooth(cause: Cause, gain: f64) -> View {
    View { cause, tolerance: TOLERANCE, noise: AVERAGE_NOISE, growth: GROWTH, gain }
}

const VIEWS: [View; 6] = [
    View { noise: READING_NOISE, ..smooth(Cause::Value, 1.0) },
    View {
        tolerance: STEP_TOLERANCE,
        growth: STEP_GROWTH,
        noise: READING_NOISE,
        ..smooth(Cause::Step, 1.0)
    },
    smooth(Cause::Level, GAINS[0]),
    smooth(Cause::Level, GAINS[1]),
    smooth(Cause::Level, GAINS[2]),
    smooth(Cause::Trend, GAINS[0]),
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

/// The value, its step, three running averages, and their trend.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Views {
    values: [f64; VIEWS.len()],
    ranges: [Range; VIEWS.len()],
    grain: Grain,
}

impl Views {
    /// Starts at the median of a sensor's `first` values, which one glitch cannot move.
    pub(super) fn new(first: &mut [f64]) -> Self {
        let mut grain = Grain::default();
        first.windows(2).for_each(|pair| grain.learn_resolution(pair[1] - pair[0]));
        first.sort_by(f64::total_cmp);
        let median = first[first.len() / 2];
        let values = [median, 0.0, median, median, median, 0.0];
        Self { values, ranges: values.map(Range::new), grain }
    }

    /// Moves every view on to `value` and judges it; then, given a `pace`, learns from it.
    #[inline]
    pub(super) fn observe(&mut self, value: f64, pace: Option<&Pace>) -> Excess {
        let mut worst = Excess::default();
        let step = value - self.values[VALUE];
        if pace.is_some() {
            self.grain.learn_resolution(step);
        }
        self.advance(VALUE, value, pace, &mut worst);
        self.advance(STEP, step, pace, &mut worst);
        // Averages see only as much of a spike as the range has taken in, so they soon get over it.
        let tamed = self.value();
        for (view, span) in (FAST..).zip(SPANS) {
            let average = approach(self.values[view], tamed.value, 1.0 / span, tamed.width);
            self.advance(view, average, pace, &mut worst);
        }
        self.advance(TREND, self.values[FAST] - self.values[SLOW], pace, &mut worst);
        if pace.is_some() {
            let step = self.ranges[STEP].reach().clamp(step);
            self.grain.learn_noise(step, self.ranges[VALUE].experience());
        }
        worst
    }

    #[inline(always)]
    fn advance(&mut self, view: usize, value: f64, pace: Option<&Pace>, worst: &mut Excess) {
        let usual = self.ranges[view].usual();
        let excess = usual.excess(value);
        // An average that is on its way back tells of something that is over.
        if excess > 0.0 && (view < FAST || excess >= usual.excess(self.values[view])) {
            let evidence = self.evidence(view, excess);
            if evidence > worst.evidence {
                *worst = Excess { evidence, view, usual };
            }
        }
        self.values[view] = value;
        if let Some(pace) = pace {
            let View { growth, gain, .. } = VIEWS[view];
            self.ranges[view].learn(value, growth, gain * self.grain.floor(), pace);
            // When the values themselves have changed, no view of them is as sure as it was.
            let experience = self.ranges[VALUE].experience();
            self.ranges[view].limit_experience(experience);
        }
    }

    /// `excess` over what is tolerated; infinite when a constant sensor first moves.
    fn evidence(&self, view: usize, excess: f64) -> f64 {
        let (View { tolerance, noise, gain, .. }, range) = (&VIEWS[view], &self.ranges[view]);
        let width = max(range.usual().width(), gain * self.grain.floor());
        let tolerated = width * (tolerance + range.doubt()) + noise * gain * self.grain.noise();
        (excess - gain * self.grain.resolution()) / tolerated
    }

    /// The latest value, as far as its range has taken it in.
    #[inline]
    pub(super) fn value(&self) -> Point {
        self.point(VALUE)
    }

    /// The fast average.
    #[inline]
    pub(super) fn level(&self) -> Point {
        self.point(FAST)
    }

    #[inline]
    fn point(&self, view: usize) -> Point {
        let (reach, gain) = (self.ranges[view].reach(), VIEWS[view].gain);
        Point {
            value: reach.clamp(self.values[view]),
            width: max(reach.width(), gain * self.grain.floor()),
            noise: gain * self.grain.noise(),
        }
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
        let room = TOLERANCE * self.value().width;
        [VALUE, FAST]
            .into_iter()
            .zip(usual)
            .any(|(view, usual)| usual.excess(self.values[view]) > room)
    }

    /// Tells of the latest reading's `excess` in the sensor's own units.
    pub(super) fn explain(&self, excess: Excess) -> Explanation {
        let (seen, base) = match excess.view {
            STEP => (self.values[VALUE], self.values[VALUE] - self.values[STEP]),
            TREND => (self.values[FAST], self.values[SLOW]),
            view => (self.values[view], 0.0),
        };
        Explanation::new(VIEWS[excess.view].cause, seen)
            .expecting(excess.usual.shifted(base).into())
    }
}
