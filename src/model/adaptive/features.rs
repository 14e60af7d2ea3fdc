//! Six features of a signal, each judged against its own usual range.

use super::{
    jump::Jump,
    learning_rate::LearningRate,
    range::Range,
    resolution::{Resolution, Units, approach},
};
use crate::{
    learner::{Cause, Explanation},
    model::interval::{Interval, max},
};

/// A feature may pass its range by this share of the range's width.
const TOLERANCE: f64 = 0.04;

/// Jumps get a larger share, as the largest of many varies far more than the highest value does.
const JUMP_TOLERANCE: f64 = 0.2;

/// A reading may also pass its range by this many mean steps: most of a deviation of the noise.
const READING_NOISE: f64 = 0.7;

/// An average gets more steps, because its range is learnt from fewer independent values.
const AVERAGE_NOISE: f64 = 1.5;

/// One reading widens a range by at most this share, so a clear spike stands out several times.
const GROWTH: f64 = 0.25;

/// A machine's regular large jumps are single readings, far apart, so each widens the range more.
const JUMP_GROWTH: f64 = 0.5;

/// At first, any range may triple with a reading.
const INFANT_GROWTH: f64 = 2.0;

/// Jumps have no unit, so their range can start at the least that any noise has.
const FIRST_JUMPS: f64 = 2.0;

/// The readings that the three averages span: each four times the one before.
const SPANS: [f64; 3] = [4.0, 16.0, 64.0];

/// The share of white noise that is left in each average: `1 / sqrt(2 * span - 1)`.
const GAINS: [f64; 3] = [0.378, 0.180, 0.089];

const VALUE: usize = 0;
const JUMP: usize = 1;
const FAST: usize = 2;
const SLOW: usize = 4;
/// The fast average less the slow one.
const TREND: usize = 5;

/// What sets one feature apart from the others.
#[derive(Clone, Copy)]
struct Feature {
    cause: Cause,
    tolerance: f64,
    noise: f64,
    growth: f64,
}

const fn feature(cause: Cause, noise: f64) -> Feature {
    Feature { cause, tolerance: TOLERANCE, noise, growth: GROWTH }
}

const FEATURES: [Feature; 6] = [
    feature(Cause::Value, READING_NOISE),
    Feature { cause: Cause::Jump, tolerance: JUMP_TOLERANCE, noise: 0.0, growth: JUMP_GROWTH },
    feature(Cause::Level, AVERAGE_NOISE),
    feature(Cause::Level, AVERAGE_NOISE),
    feature(Cause::Level, AVERAGE_NOISE),
    feature(Cause::Trend, AVERAGE_NOISE),
];

/// A feature's latest value, with the scales that it is sorted into states by.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub(super) value: f64,
    /// The width of the feature's range.
    pub(super) width: f64,
    pub(super) noise: f64,
}

/// The feature that is furthest outside its range.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Excess {
    /// In units of what is tolerated.
    pub(super) evidence: f64,
    pub(super) feature: usize,
    pub(super) usual: Interval,
}

/// The value, its jump, three running averages, and their trend.
#[derive(Clone, Debug)]
pub(super) struct Features {
    pub(super) values: [f64; FEATURES.len()],
    pub(super) ranges: [Range; FEATURES.len()],
    pub(super) resolution: Resolution,
    pub(super) jump: Jump,
}

impl Features {
    /// Starts at the median of a sensor's `first` values, which one glitch cannot move.
    pub(super) fn new(first: &mut [f64]) -> Self {
        let mut resolution = Resolution::default();
        first.windows(2).for_each(|pair| resolution.learn_resolution((pair[1] - pair[0]).abs()));
        first.sort_by(f64::total_cmp);
        let median = first[first.len() / 2];
        let values = [median, 0.0, median, median, median, 0.0];
        let mut ranges = values.map(Interval::point);
        ranges[JUMP] = ranges[JUMP].widened(FIRST_JUMPS);
        Self { values, ranges: ranges.map(Range::new), resolution, jump: Jump::new(median) }
    }

    /// Moves every feature on to `value` and judges it; then, given a `rate`, learns from it.
    #[inline(always)]
    pub(super) fn observe(&mut self, value: f64, rate: Option<LearningRate>) -> Excess {
        let mut worst = Excess::default();
        let step = (value - self.values[VALUE]).abs();
        if rate.is_some() {
            self.resolution.learn_resolution(step);
        }
        self.advance(VALUE, value, rate, &mut worst);
        let jump = self.jump.measure(value, step, self.resolution.units(), rate);
        self.advance(JUMP, jump, rate, &mut worst);

        // Averages are fed the value clipped to its range, so that a spike does not linger in them.
        // Once learning has stopped, they skip an anomalous value altogether.
        if rate.is_none() && worst.evidence > 1.0 {
            return worst;
        }
        let clipped = self.value();
        for (feature, span) in (FAST..).zip(SPANS) {
            let average = approach(self.values[feature], clipped.value, 1.0 / span, clipped.width);
            self.advance(feature, average, rate, &mut worst);
        }
        self.advance(TREND, self.values[FAST] - self.values[SLOW], rate, &mut worst);

        if let Some(rate) = rate {
            self.resolution.learn_noise(step, clipped.width, self.ranges[VALUE].experience);
            if rate.is_stride() {
                self.relax(rate);
            }
        }
        worst
    }

    #[inline(always)]
    fn advance(
        &mut self,
        feature: usize,
        value: f64,
        rate: Option<LearningRate>,
        worst: &mut Excess,
    ) {
        if self.ranges[feature].usual.excess(value) > 0.0 {
            self.outside(feature, value, rate, worst);
        }
        self.values[feature] = value;
    }

    /// Judges a `value` outside its feature's usual range, and stretches the range towards it.
    fn outside(
        &mut self,
        feature: usize,
        value: f64,
        rate: Option<LearningRate>,
        worst: &mut Excess,
    ) {
        let (Feature { tolerance, noise, growth, .. }, units) =
            (FEATURES[feature], self.units(feature));
        let range = &mut self.ranges[feature];
        let usual = range.usual;
        let excess = usual.excess(value);
        // An average that is returning to its range only trails an event that is over.
        if feature < FAST || excess >= usual.excess(self.values[feature]) {
            let width = max(usual.width(), units.floor);
            let tolerated = width * (tolerance + range.doubt()) + noise * units.noise;
            // The evidence is infinite when a constant sensor first moves.
            let evidence = (excess - units.resolution) / tolerated;
            if evidence > worst.evidence {
                *worst = Excess { evidence, feature, usual };
            }
        }
        if let Some(rate) = rate {
            let growth = if rate.is_infant() { INFANT_GROWTH } else { growth };
            range.stretch(value, growth, units.floor);
        }
    }

    fn relax(&mut self, rate: LearningRate) {
        for (range, &value) in self.ranges.iter_mut().zip(&self.values) {
            range.relax(value, rate);
        }
        // A change in the values makes the ranges of their averages just as uncertain.
        let experience = self.ranges[VALUE].experience;
        self.ranges[FAST..].iter_mut().for_each(|range| range.limit_experience(experience));
    }

    #[inline(always)]
    fn units(&self, feature: usize) -> Units {
        let units = self.resolution.units();
        let averaged = |gain| units.averaged(gain, self.ranges[VALUE].reach.width());
        match feature {
            VALUE => units,
            JUMP => self.jump.units(units),
            TREND => averaged(GAINS[0]),
            _ => averaged(GAINS[feature - FAST]),
        }
    }

    /// The latest value, clipped to its range.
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
    fn point(&self, feature: usize) -> Point {
        let (reach, units) = (self.ranges[feature].reach, self.units(feature));
        let width = max(reach.width(), units.floor);
        Point { value: reach.clamp(self.values[feature]), width, noise: units.noise }
    }

    /// The usual ranges of the value and of the level, as they stand.
    pub(super) fn usual(&self) -> [Interval; 2] {
        [VALUE, FAST].map(|feature| self.ranges[feature].usual)
    }

    /// Whether the value or the level is outside ranges that [`usual`](Self::usual) gave earlier.
    pub(super) fn has_left(&self, usual: [Interval; 2]) -> bool {
        // An average never quite reaches a constant value, so some tolerance is needed.
        let room = TOLERANCE * self.ranges[VALUE].reach.width();
        [VALUE, FAST]
            .into_iter()
            .zip(usual)
            .any(|(feature, usual)| usual.excess(self.values[feature]) > room)
    }

    /// Describes the latest reading's `excess` in the sensor's own units.
    pub(super) fn explain(&self, excess: Excess) -> Explanation {
        let (seen, expected) = match excess.feature {
            JUMP => (self.values[VALUE], self.jump.values(excess.usual)),
            TREND => (self.values[FAST], excess.usual.shifted(self.values[SLOW])),
            feature => (self.values[feature], excess.usual),
        };
        Explanation::new(FEATURES[excess.feature].cause, seen).with_expected(expected.into())
    }
}
