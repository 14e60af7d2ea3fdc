//! All that is known of one sensor, and what speaks against its latest reading.

use super::{
    alarm::Alarm,
    chain::{Chain, PathSet, Surprise},
    dwell_time::{DwellTime, Repeats, Stay},
    features::{Excess, Features},
    learning_rate::LearningRate,
};
use crate::{
    learner::{Cause, Explanation, Verdict},
    model::interval::{Interval, max},
};

/// A stay is accepted as the new normal once it has lasted this many times its limit.
const ACCEPTED_AFTER: f64 = 4.0;

/// The most evidence that an improbable transition gives by itself. It ranks ordinary readings.
const IMPROBABILITY: f64 = 0.05;

/// The strongest evidence against a reading.
#[derive(Clone, Copy, Debug)]
pub(super) enum Evidence {
    Range(Excess),
    Pattern(Surprise, f64),
    Stay(Stay, Cause),
}

/// What was usual when the latest alarm was raised, to tell a recovery from a lasting change.
#[derive(Clone, Debug, Default)]
pub(super) struct Baseline {
    pub(super) usual: [Interval; 2],
    /// The paths that have broken the pattern since.
    pub(super) broken: PathSet,
}

/// The parts that each watch a sensor for one kind of trouble.
#[derive(Clone, Debug)]
pub(super) struct Profile {
    pub(super) features: Features,
    pub(super) repeats: Repeats,
    pub(super) alarm: Alarm,
    pub(super) dwell: DwellTime,
    pub(super) chain: Chain,
    /// The strongest evidence against the latest reading, if that was an anomaly.
    pub(super) evidence: Option<Evidence>,
    pub(super) before: Baseline,
}

impl Profile {
    /// Starts from a sensor's `first` values, of which there must be an odd number.
    pub(super) fn new(first: &mut [f64]) -> Self {
        Self {
            features: Features::new(first),
            repeats: Repeats::default(),
            alarm: Alarm::default(),
            dwell: DwellTime::default(),
            chain: Chain::default(),
            evidence: None,
            before: Baseline::default(),
        }
    }

    /// Judges `value`, and learns from it given a `rate`. At `sensitivity` 0 it only learns.
    #[inline(always)]
    pub(super) fn observe(
        &mut self,
        value: f64,
        rate: Option<LearningRate>,
        sensitivity: f64,
    ) -> Verdict {
        let learning = rate.is_some();
        let (usual, was_raised) = (self.features.usual(), self.alarm.is_raised());
        let excess = self.features.observe(value, rate);
        let surprise = self.chain.observe(self.features.value(), learning);
        self.dwell.observe(self.features.level(), rate);
        self.repeats.observe(value, self.features.resolution.has_varied(), rate);

        let (repeats, dwell) = (self.repeats.stay, self.dwell.stay);
        let unless_accepted = |stay: Stay| {
            let accepted = learning && sensitivity * stay.evidence() > ACCEPTED_AFTER;
            if accepted { 0.0 } else { stay.evidence() }
        };
        let strengths =
            [excess.evidence, surprise.evidence, unless_accepted(repeats), unless_accepted(dwell)];
        let floor = IMPROBABILITY * (1.0 - surprise.probability);
        let strongest = strengths.into_iter().fold(0.0, |most, strength| max(strength, most));
        let weighed = if sensitivity > 0.0 { max(sensitivity * strongest, floor) } else { 0.0 };
        let verdict = self.alarm.judge(weighed, learning);

        self.evidence = None;
        if verdict.is_anomaly() {
            let kinds = [
                Evidence::Range(excess),
                Evidence::Pattern(surprise, value),
                Evidence::Stay(repeats, Cause::Stuck),
                Evidence::Stay(dwell, Cause::Stay),
            ];
            self.evidence = strengths.iter().position(|&it| it == strongest).map(|at| kinds[at]);
            if !was_raised {
                self.before = Baseline { usual, broken: PathSet::default() };
            }
            if surprise.evidence == strongest {
                self.before.broken.insert(self.chain.path);
            }
        }
        // The paths just after a break look ordinary only because nothing is known of their first
        // two states, so they count as part of the break.
        if was_raised && !self.before.broken.is_empty() && self.chain.is_path_new() {
            self.before.broken.insert(self.chain.path);
        }
        verdict.with_probability(surprise.probability)
    }

    /// Why the latest reading was an anomaly, if it was.
    pub(super) fn explain(&self) -> Option<Explanation> {
        Some(match self.evidence? {
            Evidence::Range(excess) => self.features.explain(excess),
            Evidence::Pattern(surprise, value) => surprise.explain(value),
            Evidence::Stay(stay, cause) => stay.explain(cause),
        })
    }

    /// Whether the latest reading would have been odd before the latest alarm was raised.
    pub(super) fn has_changed(&self) -> bool {
        self.features.has_left(self.before.usual)
            || self.before.broken.contains(self.chain.path)
            || self.repeats.stay.evidence() > 1.0
            || self.dwell.stay.evidence() > 1.0
    }
}
