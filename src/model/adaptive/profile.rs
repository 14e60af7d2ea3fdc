//! All that is known of one sensor, and what speaks against its latest reading.

use serde::{Deserialize, Serialize};

use super::{
    alarm::Alarm,
    chain::{Chain, Paths, Surprise},
    pace::Pace,
    stays::{Dwell, Repeats, Stay},
    views::{Excess, Views},
};
use crate::{
    learner::{Cause, Explanation, Verdict},
    model::interval::{Interval, max},
};

/// A stay is accepted as the new normal once it has lasted this many times its limit.
const ACCEPTED_AFTER: f64 = 4.0;

/// With nothing else against them, readings rank by their transitions' improbability, up to this.
const IMPROBABILITY: f64 = 0.05;

/// The strongest evidence against a reading.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Charge {
    Range(Excess),
    Pattern(Surprise, f64),
    Stay(Stay, Cause),
}

/// How things stood when the latest trouble began.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Before {
    usual: [Interval; 2],
    /// The paths that have broken the pattern since.
    broken: Paths,
}

/// The parts that each watch a sensor for one kind of trouble.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Profile {
    views: Views,
    repeats: Repeats,
    alarm: Alarm,
    dwell: Dwell,
    chain: Chain,
    /// Against the latest reading, if it was an anomaly.
    charge: Option<Charge>,
    before: Before,
}

impl Profile {
    /// Starts from a sensor's `first` values, of which there must be an odd number.
    pub(super) fn new(first: &mut [f64]) -> Self {
        Self {
            views: Views::new(first),
            repeats: Repeats::default(),
            alarm: Alarm::default(),
            dwell: Dwell::default(),
            chain: Chain::default(),
            charge: None,
            before: Before::default(),
        }
    }

    /// Judges `value`, and learns from it given a `pace`. At `sensitivity` 0 it only learns.
    #[inline(always)]
    pub(super) fn observe(&mut self, value: f64, pace: Option<Pace>, sensitivity: f64) -> Verdict {
        let learning = pace.is_some();
        let (usual, was_raised) = (self.views.usual(), self.alarm.is_raised());
        let excess = self.views.observe(value, pace);
        let surprise = self.chain.observe(self.views.value(), learning);
        self.dwell.observe(self.views.level(), pace);
        self.repeats.observe(value, self.views.grain().is_lively(), pace);

        let (repeats, dwell) = (self.repeats.stay(), self.dwell.stay());
        let unless_accepted = |stay: Stay| {
            let accepted = learning && sensitivity * stay.evidence() > ACCEPTED_AFTER;
            if accepted { 0.0 } else { stay.evidence() }
        };
        let evidence =
            [excess.evidence, surprise.evidence, unless_accepted(repeats), unless_accepted(dwell)];
        let floor = IMPROBABILITY * (1.0 - surprise.probability);
        let strongest = evidence.into_iter().fold(0.0, |most, evidence| max(evidence, most));
        let weighed = if sensitivity > 0.0 { max(sensitivity * strongest, floor) } else { 0.0 };
        let verdict = self.alarm.judge(weighed, learning);

        self.charge = None;
        if verdict.is_anomaly() {
            let charges = [
                Charge::Range(excess),
                Charge::Pattern(surprise, value),
                Charge::Stay(repeats, Cause::Stuck),
                Charge::Stay(dwell, Cause::Stay),
            ];
            self.charge = evidence.iter().position(|&it| it == strongest).map(|at| charges[at]);
            if !was_raised {
                self.before = Before { usual, broken: Paths::default() };
            }
            if surprise.evidence == strongest {
                self.before.broken.insert(self.chain.path());
            }
        }
        // What follows a break may be no anomaly only because its context is new as well.
        if was_raised && !self.before.broken.is_empty() && self.chain.is_path_new() {
            self.before.broken.insert(self.chain.path());
        }
        verdict.with_probability(surprise.probability)
    }

    /// Why the latest reading was an anomaly, if it was.
    pub(super) fn explain(&self) -> Option<Explanation> {
        Some(match self.charge? {
            Charge::Range(excess) => self.views.explain(excess),
            Charge::Pattern(surprise, value) => surprise.explain(value),
            Charge::Stay(stay, cause) => stay.explain(cause),
        })
    }

    /// Whether the latest reading would have been odd before the latest trouble began.
    pub(super) fn has_changed(&self) -> bool {
        self.views.has_left(self.before.usual)
            || self.before.broken.contains(self.chain.path())
            || self.repeats.stay().evidence() > 1.0
            || self.dwell.stay().evidence() > 1.0
    }

    /// The centre of the latest value's state.
    pub(super) fn state(&self) -> Option<f64> {
        self.chain.centre()
    }
}
