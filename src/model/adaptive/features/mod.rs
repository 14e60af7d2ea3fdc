//! Six features of a signal, each judged against its own usual range.

mod displacement;

use super::{
    cadence::Gap,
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
const TOLERANCE: f64 = 0.06;

/// Averages get a larger share, as a signal that wanders keeps taking them a little further.
const AVERAGE_TOLERANCE: f64 = 0.14;

/// Jumps get a larger share, as the largest of many varies far more than the highest value does.
const JUMP_TOLERANCE: f64 = 0.2;

/// A reading may also pass its range by this many mean steps: most of a deviation of the noise.
const READING_NOISE: f64 = 0.7;

/// An average gets more steps, because its range is learnt from fewer independent values.
const AVERAGE_NOISE: f64 = 1.5;

/// A signal that wanders takes small steps, but goes far. So the noise that is tolerated counts as
/// at least these shares of its wander: for a reading, and for an average.
const READING_WANDER: f64 = 1.0;
const AVERAGE_WANDER: f64 = 0.6;

/// One reading widens a range by at most this share, so a clear spike stands out several times.
const GROWTH: f64 = 0.25;

/// A machine's regular large jumps are single readings, far apart, so each widens the range more.
const JUMP_GROWTH: f64 = 0.5;

/// At first, any range may triple with a reading. So may that of jumps, with one from a usual value
/// to another, such as a tank's refill.
const QUICK_GROWTH: f64 = 2.0;

/// Jumps have no unit, so their range can start at the least that any noise has.
const FIRST_JUMPS: f64 = 2.0;

/// The readings that the three averages span: each four times the one before.
const SPANS: [f64; 3] = [4.0, 16.0, 64.0];

/// The share of white noise that is left in each average: `1 / sqrt(2 * span - 1)`.
const GAINS: [f64; 3] = [0.378, 0.180, 0.089];

/// After a long gap, the slow average takes this many readings to catch up with the fast one.
const CATCHING_UP: u8 = 160;

const VALUE: usize = 0;
const JUMP: usize = 1;
const FAST: usize = 2;
const MEDIUM: usize = 3;
const SLOW: usize = 4;
/// The fast average less the slow one.
const TREND: usize = 5;

/// What sets one feature apart from the others.
#[derive(Clone, Copy)]
struct Feature {
    cause: Cause,
    tolerance: f64,
    noise: f64,
    wander: f64,
    growth: f64,
}

const fn average(cause: Cause) -> Feature {
    Feature {
        cause,
        tolerance: AVERAGE_TOLERANCE,
        noise: AVERAGE_NOISE,
        wander: AVERAGE_WANDER,
        growth: GROWTH,
    }
}

const FEATURES: [Feature; 6] = [
    Feature {
        cause: Cause::Value,
        tolerance: TOLERANCE,
        noise: READING_NOISE,
        wander: READING_WANDER,
        growth: GROWTH,
    },
    Feature {
        cause: Cause::Jump,
        tolerance: JUMP_TOLERANCE,
        noise: 0.0,
        wander: 0.0,
        growth: JUMP_GROWTH,
    },
    average(Cause::Level),
    average(Cause::Level),
    average(Cause::Level),
    average(Cause::Trend),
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

impl Excess {
    /// Whether it is the value's or its jump's, and not an average's.
    pub(super) fn is_sudden(&self) -> bool {
        self.feature < FAST
    }
}

/// The value, its jump, three running averages, and their trend.
#[derive(Clone, Debug)]
pub(super) struct Features {
    pub(super) values: [f64; FEATURES.len()],
    pub(super) ranges: [Range; FEATURES.len()],
    pub(super) resolution: Resolution,
    pub(super) jump: Jump,
    /// How far the signal usually is from its best match in the history; 0 without one.
    pub(super) wander: f64,
    /// The readings since any gap, and since a long one, as far as they can be counted.
    pub(super) since_gap: u8,
    pub(super) since_long_gap: u8,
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
        let (ranges, jump) = (ranges.map(Range::new), Jump::new(median));
        Self {
            values,
            ranges,
            resolution,
            jump,
            wander: 0.0,
            since_gap: u8::MAX,
            since_long_gap: u8::MAX,
        }
    }

    /// Moves every feature on to `value` and judges it; then, given a `rate`, learns from it.
    #[inline(always)]
    pub(super) fn observe(&mut self, value: f64, gap: Gap, rate: Option<LearningRate>) -> Excess {
        let mut worst = Excess::default();
        let step = (value - self.values[VALUE]).abs();
        if rate.is_some() {
            self.resolution.learn_resolution(step);
        }
        self.advance(VALUE, value, rate, &mut worst);
        self.since_gap = self.since_gap.saturating_add(1);
        self.since_long_gap = self.since_long_gap.saturating_add(1);
        if gap != Gap::None {
            self.bridge(gap);
        }
        let jump = self.jump.measure(value, step, self.resolution.units(), rate);
        self.advance(JUMP, if self.since_gap == 0 { 0.0 } else { jump }, rate, &mut worst);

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
        if self.since_long_gap >= CATCHING_UP {
            self.advance(TREND, self.values[FAST] - self.values[SLOW], rate, &mut worst);
        }

        if let Some(rate) = rate {
            self.resolution.learn_noise(step, clipped.width, self.ranges[VALUE].experience);
            if rate.is_stride() {
                self.relax(rate);
            }
        }
        worst
    }

    /// The latest value came after a `gap`, so how far it is from the one before means nothing.
    #[cold]
    fn bridge(&mut self, gap: Gap) {
        (self.jump.level, self.since_gap) = (self.value().value, 0);
        if gap == Gap::Long {
            self.since_long_gap = 0;
        }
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
        let (Feature { tolerance, noise, wander, growth, .. }, units) =
            (FEATURES[feature], self.units(feature));
        let is_quick = feature == JUMP && self.is_jump_within_range();
        let range = &mut self.ranges[feature];
        let usual = range.usual;
        let excess = usual.excess(value);
        // An average that is returning to its range only trails an event that is over.
        if feature < FAST || excess >= usual.excess(self.values[feature]) {
            let width = max(usual.width(), units.floor);
            let noise = max(noise * units.noise, wander * self.wander);
            let tolerated = width * (tolerance + range.doubt()) + noise;
            // The evidence is infinite when a constant sensor first moves.
            let evidence = (excess - units.resolution) / tolerated;
            if evidence > worst.evidence {
                *worst = Excess { evidence, feature, usual };
            }
        }
        match rate {
            Some(rate) if rate.is_thorough() => range.include(value),
            Some(rate) if rate.is_infant() || is_quick => {
                range.stretch(value, QUICK_GROWTH, units.floor)
            }
            Some(_) => range.stretch(value, growth, units.floor),
            None => {}
        }
    }

    fn is_jump_within_range(&self) -> bool {
        let usual = self.ranges[VALUE].usual.widened(TOLERANCE * self.reach().width());
        max(usual.excess(self.jump.from), usual.excess(self.latest())) <= 0.0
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

    /// The latest value, as it was.
    pub(super) fn latest(&self) -> f64 {
        self.values[VALUE]
    }

    /// The extent of the values.
    pub(super) fn reach(&self) -> Interval {
        self.ranges[VALUE].reach
    }

    /// The medium average.
    pub(super) fn average(&self) -> f64 {
        self.values[MEDIUM]
    }

    pub(super) fn slow_average(&self) -> f64 {
        self.values[SLOW]
    }

    /// Describes the latest reading's `excess` in the sensor's own units. The range that
    /// values had `before` the event stands for the present one, which the event has stretched.
    pub(super) fn explain(&self, excess: Excess, before: Interval) -> Explanation {
        let (seen, expected) = match excess.feature {
            VALUE => (self.values[VALUE], before),
            JUMP => (self.values[VALUE], self.jump.values(excess.usual)),
            TREND => (self.values[FAST], excess.usual.shifted(self.values[SLOW])),
            feature => (self.values[feature], excess.usual),
        };
        Explanation::new(FEATURES[excess.feature].cause, seen).with_expected(expected.into())
    }
}
