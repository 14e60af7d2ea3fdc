//! What all the parts have found in one reading: how much each finding counts, and which to tell.

use super::{
    alarm::Alarm,
    chain::{Chain, Surprise},
    context::Context,
    dwell_time::Stay,
    evidence::{Evidence, strength},
    features::{Excess, Features},
    history::Findings,
};
use crate::{
    learner::{Cause, Explanation},
    model::interval::{Interval, max, min},
};

/// A stay is accepted as the new normal once it has lasted this many times its limit.
const ACCEPTED_AFTER: f64 = 4.0;

/// A stay's evidence keeps at least this weight, because a signal that stays put is never severe.
const STAY_WEIGHT: f64 = 2.0 / 3.0;

/// A frozen model reports a shape that is this many times as far off as any that it was trained on.
const UNTRAINED: f64 = 2.0;

/// Weaker evidence than this is no reason to give for an anomaly.
const HINT: f64 = 0.5;

/// The findings on one reading.
pub(super) struct Case<'a> {
    pub(super) features: &'a Features,
    pub(super) chain: &'a Chain,
    /// The usual ranges of the value and of the level, before this reading stretched them.
    pub(super) usual: [Interval; 2],
    pub(super) excess: Excess,
    pub(super) surprise: Surprise,
    pub(super) stay: &'a Stay,
    pub(super) repeats: &'a Stay,
    pub(super) history: Option<&'a Findings>,
    /// What speaks against the reading apart from its value: its time, or a counter's reset.
    pub(super) other: Option<&'a Evidence>,
}

/// The strength of each part's evidence, as it counts in the verdict.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Strengths {
    pub(super) range: f64,
    pub(super) pattern: f64,
    pub(super) stay: f64,
    pub(super) stuck: f64,
    pub(super) rhythm: f64,
    pub(super) calendar: f64,
    pub(super) other: f64,
    /// This comes from the severity, so it does not add to it as the others do.
    pub(super) shape: f64,
    /// This builds up slowly, so it is never the onset of a new event.
    pub(super) drift: f64,
}

impl Strengths {
    /// The strongest, but for `shape` and `drift`.
    #[inline(always)]
    pub(super) fn strongest(&self) -> f64 {
        let Self { range, pattern, stay, stuck, rhythm, calendar, other, .. } = *self;
        max(max(max(range, pattern), max(stay, stuck)), max(max(rhythm, calendar), other))
    }
}

impl Case<'_> {
    pub(super) fn severity(&self) -> f64 {
        self.history.map_or(0.0, |history| history.severity)
    }

    #[inline(always)]
    pub(super) fn weigh(&self, alarm: &Alarm, context: &Context<'_>) -> Strengths {
        let (learning, other) = (context.rate.is_some(), strength(self.other));
        if !context.is_warm {
            return Strengths { other, ..Strengths::default() };
        }
        let stay = self.stay.evidence();
        let is_accepted = learning && context.settings.sensitivity * stay > ACCEPTED_AFTER;
        // Until a sensor has varied, its every step is severe.
        let telling = self.history.filter(|it| it.is_warm && self.features.resolution.has_varied());
        let (weight, shape) = match telling {
            Some(history) if history.is_habit => (0.0, 0.0),
            Some(history) => {
                let evidence = || alarm.evidence_of(history.severity);
                match history.shape {
                    Some(shape) if !learning => (1.0, min(evidence(), shape.strength / UNTRAINED)),
                    None if !learning => (1.0, 0.0),
                    shape => (alarm.weight_by(history.severity), shape.map_or(0.0, |_| evidence())),
                }
            }
            None => (if learning { alarm.weight_by_fatigue() } else { 1.0 }, 0.0),
        };
        // The two readings after a gap do not follow those before it.
        let pattern = if self.features.since_gap < 2 { 0.0 } else { self.surprise.evidence };
        Strengths {
            // The evidence is infinite when a constant sensor first moves.
            range: weight * min(self.excess.evidence, f64::MAX),
            pattern: weight * pattern,
            stay: if is_accepted { 0.0 } else { min(max(weight, STAY_WEIGHT), 1.0) * stay },
            stuck: self.repeats.evidence(),
            rhythm: self.history.map_or(0.0, |history| strength(history.rhythm.as_ref())),
            calendar: self.history.map_or(0.0, |history| strength(history.calendar.as_ref())),
            drift: self.history.map_or(0.0, |history| strength(history.drift.as_ref())),
            other,
            shape,
        }
    }

    /// What to tell of an anomaly, given the ranges that were usual `before` its event.
    #[cold]
    pub(super) fn explain(
        &self,
        strengths: &Strengths,
        before: [Interval; 2],
        is_onset: bool,
    ) -> Explanation {
        let (features, history) = (self.features, self.history.copied().unwrap_or_default());
        let told = |evidence: Option<Evidence>| evidence.map(|it| it.explanation);
        let stuck = self.repeats.explain(Cause::Stuck);
        let lasting = if strengths.stuck > 1.0 { Some(stuck) } else { told(history.drift) };
        let most = strengths.strongest();
        let strongest = || match most {
            _ if most == strengths.range => Some(features.explain(self.excess, before[0])),
            _ if most == strengths.pattern => Some(self.surprise.explain(features.latest())),
            _ if most == strengths.stuck => Some(stuck).filter(|_| most > 1.0),
            _ if most == strengths.stay => Some(self.stay.explain(Cause::Stay)),
            _ if most == strengths.rhythm => told(history.rhythm),
            _ if most == strengths.calendar => told(history.calendar),
            _ => told(self.other.copied()),
        };
        // The more a reason says, the earlier it comes: a shape says least.
        let is_displaced = features.displacement(before) > 0.0;
        let explanation = (lasting.filter(|_| !is_onset))
            .or_else(|| strongest().filter(|_| most > 1.0))
            .or(told(history.shape).filter(|_| strengths.shape > 1.0))
            .or(is_displaced.then(|| features.explain_displacement(before)))
            .or_else(|| strongest().filter(|_| most > max(strengths.shape, HINT)))
            .or(told(history.shape))
            .unwrap_or(Explanation::new(Cause::Shape, features.latest()));
        if self.other.is_some_and(|other| other.explanation == explanation) {
            return explanation;
        }
        // Only values that have been seen are sure to be possible.
        let possible = features.reach().join(before[0]);
        let told = explanation.map_expected(|value| possible.clamp(value));
        let is_expected =
            |why: Explanation| why.expected().is_some_and(|it| it.contains(&why.seen()));
        // A forecast beyond what is possible is no reason to give.
        if is_expected(told) && !is_expected(explanation) {
            return Explanation::new(Cause::Shape, features.latest());
        }
        told
    }
}
