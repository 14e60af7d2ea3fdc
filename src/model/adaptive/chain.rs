//! Which state follows which two: a Markov chain of the second order.

use super::{
    features::Point,
    learning_rate::LearningRate,
    states::{STATES, States},
};
use crate::{
    learner::{Cause, Explanation},
    model::interval::{Interval, max},
};

/// A state's radius as a share of the value's range, chosen so that the states just cover it.
const RADIUS: f64 = 1.0 / (STATES - 1) as f64;

/// A transition is usual once it has been seen this often. A single time may have been a fault.
const HABIT: u16 = 2;

/// After a pair of states seen fewer times than this, a transition is usual from its first time.
const WELL_KNOWN: u16 = 50;

/// A value may miss the usual successors by this share of the range, which is nearly two radii.
const TOLERANCE: f64 = 0.25;

/// This share of the usual successors' spread is tolerated too, as a loose pattern says little.
const SPREAD_TOLERANCE: f64 = 0.5;

/// An unseen transition is half as strong evidence if chance alone would have shown it this many
/// times. So noise, whose unseen transitions lead to rare states, never breaks a pattern.
const CONVINCING: f64 = 10.0;

/// The counts after a pair of states are halved when one reaches this, so that transitions that
/// have ceased are forgotten, and the counts' sum fits a `u16`.
const MOST_COUNTED: u16 = 4_096;

/// Three states in a row.
pub(super) type Path = [u8; 3];

/// A set of paths, with a bit for each.
#[derive(Clone, Debug, Default)]
pub(super) struct PathSet {
    pub(super) bits: [u64; STATES],
}

impl PathSet {
    pub(super) fn insert(&mut self, [first, second, third]: Path) {
        self.bits[usize::from(first)] |= 1 << (second * STATES as u8 + third);
    }

    pub(super) fn contains(&self, [first, second, third]: Path) -> bool {
        self.bits[usize::from(first)] & 1 << (second * STATES as u8 + third) != 0
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bits == [0; STATES]
    }
}

/// How a value fitted the two before it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Surprise {
    /// How far the value was from every usual successor, in units of what is tolerated.
    pub(super) evidence: f64,
    /// That distance in the sensor's units or, if it is more, that to the nearest state.
    pub(super) miss: f64,
    /// The probability of the value's state, given the two states before it.
    pub(super) probability: f64,
    /// The centre of the likeliest successor, give or take the radius.
    pub(super) expected: Interval,
}

impl Surprise {
    pub(super) fn explain(self, value: f64) -> Explanation {
        Explanation::new(Cause::Pattern, value)
            .with_expected(self.expected.into())
            .with_rarity(1.0 / self.probability)
    }
}

/// States of the values, and counts of the paths through them.
#[derive(Clone, Debug, Default)]
pub(super) struct Chain {
    pub(super) states: States,
    /// The states of the last three values.
    pub(super) path: Path,
    pub(super) counts: [[[u16; STATES]; STATES]; STATES],
}

impl Chain {
    /// Whether the last three states have never come in this order before.
    pub(super) fn is_path_new(&self) -> bool {
        let [first, second, third] = self.path.map(usize::from);
        self.counts[first][second][third] <= 1
    }

    /// The centre of the latest value's state.
    pub(super) fn centre(&self) -> Option<f64> {
        self.states.centres().get(usize::from(self.path[2])).copied()
    }

    /// Judges the transition to `point`; then, given a `rate`, counts it.
    #[inline(always)]
    pub(super) fn observe(&mut self, point: Point, rate: Option<LearningRate>) -> Surprise {
        let radius = RADIUS * point.width;
        let mut nearest = self.states.nearest(point.value);
        let mut surprise = self.judge(point, nearest.state);
        if self.states.len > 0 {
            surprise.miss = max(surprise.miss, nearest.distance);
        }
        if let Some(rate) = rate {
            if self.states.are_stale(nearest, radius) {
                *self = Self::default();
            }
            nearest.state = self.states.learn(point.value, nearest, radius);
            self.count(nearest.state, rate.is_thorough());
        }
        self.path = [self.path[1], self.path[2], nearest.state as u8];
        surprise
    }

    #[inline(always)]
    fn judge(&self, point: Point, state: usize) -> Surprise {
        let counts = self.successors();
        let total = sum(counts);
        // Additive smoothing, so that no transition has probability 0.
        let probability = (f64::from(counts[state]) + 1.0 / STATES as f64) / f64::from(total + 1);
        let ordinary = Surprise { probability, ..Surprise::default() };
        let least = if total < WELL_KNOWN { 1 } else { HABIT };
        if counts[state] >= least || total == 0 {
            return ordinary;
        }
        self.weigh(point, state, least).map_or(ordinary, |it| Surprise { probability, ..it })
    }

    /// Judges a transition to `state` that has been seen fewer than the `least` usual times.
    #[cold]
    fn weigh(&self, point: Point, state: usize, least: u16) -> Option<Surprise> {
        let counts = self.successors();
        let usual = || self.states.centres().iter().zip(counts).filter(|(_, n)| **n >= least);
        let (&likeliest, _) = usual().max_by_key(|(_, n)| **n)?;
        let (mut miss, mut spread) = (f64::INFINITY, Interval::point(likeliest));
        for (&centre, _) in usual() {
            miss = miss.min((point.value - centre).abs());
            spread = spread.join(Interval::point(centre));
        }
        let tolerated = TOLERANCE * point.width + SPREAD_TOLERANCE * spread.width();
        let by_chance = f64::from(sum(counts)) * self.states.share(state);
        Some(Surprise {
            evidence: miss / tolerated * by_chance / (by_chance + CONVINCING),
            miss,
            expected: Interval::point(likeliest).widened(RADIUS * point.width),
            ..Surprise::default()
        })
    }

    /// How often each state has followed the last two.
    fn successors(&self) -> &[u16; STATES] {
        &self.counts[usize::from(self.path[1])][usize::from(self.path[2])]
    }

    #[inline]
    fn count(&mut self, state: usize, thorough: bool) {
        let counts = &mut self.counts[usize::from(self.path[1])][usize::from(self.path[2])];
        // What is known to be good is usual from its first time, and stays so.
        let least = |count: u16| if thorough && count > 0 { HABIT } else { 0 };
        counts[state] = (counts[state] + 1).max(least(1));
        if counts[state] >= MOST_COUNTED {
            *counts = counts.map(|count| (count / 2).max(least(count)));
        }
    }
}

fn sum(counts: &[u16; STATES]) -> u16 {
    counts.iter().sum()
}
