//! All that is known of one signal: the parts that each watch it for one kind of trouble.

use super::{
    case::Case,
    chain::Chain,
    context::Context,
    dwell_time::{DwellTime, Repeats},
    evidence::Evidence,
    features::Features,
    history::{Findings, History},
    judge::Judge,
    learning_rate::LearningRate,
};
use crate::{learner::Verdict, model::interval::max};

/// A frozen model accepts a miss of the pattern up to this many times one that it was trained on.
const GOOD_MISSES: f64 = 1.5;

/// The parts, and the judge that weighs what they find.
#[derive(Clone, Debug)]
pub(super) struct Profile {
    pub(super) features: Features,
    pub(super) repeats: Repeats,
    pub(super) dwell: DwellTime,
    pub(super) chain: Chain,
    /// The furthest that a value of the training period missed the pattern by. States move and
    /// are found afresh, so the chain's counts alone would not accept all of that period.
    pub(super) good_miss: f64,
    /// `None` until the value has changed, and with a history of 0.
    pub(super) history: Option<Box<History>>,
    pub(super) judge: Judge,
}

impl Profile {
    /// Starts from a signal's `first` values, of which there must be an odd number.
    pub(super) fn new(first: &mut [f64]) -> Self {
        Self {
            features: Features::new(first),
            repeats: Repeats::default(),
            dwell: DwellTime::default(),
            chain: Chain::default(),
            good_miss: 0.0,
            history: None,
            judge: Judge::default(),
        }
    }

    /// Judges `value`, together with any `other` evidence against its reading, and learns from it.
    #[inline(always)]
    pub(super) fn observe(
        &mut self,
        value: f64,
        other: Option<&Evidence>,
        context: &Context<'_>,
    ) -> Verdict {
        let (rate, usual) = (context.rate, self.features.usual());
        let excess = self.features.observe(value, context.elapsed.gap, rate);
        let mut surprise = self.chain.observe(self.features.value(), rate);
        if rate.is_some_and(LearningRate::is_thorough) {
            self.good_miss = max(self.good_miss, surprise.miss);
        } else if rate.is_none() && surprise.miss < GOOD_MISSES * self.good_miss {
            surprise.evidence = 0.0;
        }
        self.dwell.observe(self.features.level(), rate);
        // A counter that keeps one rate is not stuck, unless that rate is 0.
        let can_stick = self.features.resolution.has_varied() && (!context.is_rate || value == 0.0);
        self.repeats.observe(value, can_stick, rate);
        let findings = if context.settings.history > 0 { self.compare(context) } else { None };
        self.features.wander = findings.as_ref().map_or(0.0, |it| it.wander);
        let case = Case {
            features: &self.features,
            chain: &self.chain,
            usual,
            excess,
            surprise,
            stay: &self.dwell.stay,
            repeats: &self.repeats.stay,
            history: findings.as_ref(),
            other,
        };
        self.judge.observe(&case, context).with_probability(surprise.probability)
    }

    /// Compares the latest value with the history, which starts once there is a scale to go by.
    #[inline(always)]
    fn compare(&mut self, context: &Context<'_>) -> Option<Findings> {
        let reach = self.features.reach();
        let is_missing = self.history.as_ref().is_none_or(|history| history.is_stale(reach));
        if is_missing && context.rate.is_some() && reach.width() > 0.0 {
            self.history = Some(Box::new(History::new(self.features.value().value, reach.width())));
            self.judge.alarm.peaks = Default::default();
        }
        let excluded = self.judge.ongoing(context).map_or(0, |event| event.readings as usize);
        Some(self.history.as_mut()?.observe(&self.features, excluded, context))
    }

    /// Whether the latest reading would have been odd before the latest alarm was raised.
    pub(super) fn has_changed(&self) -> bool {
        self.features.has_left(self.judge.event.usual)
            || self.judge.event.broken.contains(self.chain.path)
            || self.repeats.stay.evidence() > 1.0
            || self.dwell.stay.evidence() > 1.0
    }

    /// The bytes that it takes, its own box included.
    pub(super) fn size(&self) -> usize {
        size_of::<Self>() + self.history.as_deref().map_or(0, History::size)
    }
}
