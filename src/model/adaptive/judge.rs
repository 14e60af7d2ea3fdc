//! From the findings on a reading to its verdict: a score, and whether it is part of an event.

use super::{
    alarm::{Alarm, CLEAR, LOUDEST, ONSET},
    case::{Case, Strengths},
    context::Context,
    event::Event,
    evidence::doublings,
    learning_rate::LearningRate,
};
use crate::{
    learner::{Explanation, Verdict},
    model::interval::{max, min},
};

/// An event goes on while the signal is this share of its range's width from where it was before.
const DISPLACED: f64 = 0.2;

/// A reading this serious scores one half.
const SERIOUS: f64 = 8.0;

/// A reading of an event scores at least one half. Its odds still grow at this share of the usual
/// pace, so that such readings keep their order.
const LIFTED: f64 = 0.3;

/// A fault counts as lasting from this many readings on. A spike is shorter.
const LASTING: u64 = 8;

/// Follows events from reading to reading.
#[derive(Clone, Debug, Default)]
pub(super) struct Judge {
    pub(super) alarm: Alarm,
    pub(super) event: Event,
    /// Why the latest reading was an anomaly, if it was.
    pub(super) explanation: Option<Explanation>,
}

impl Judge {
    /// The event under way, unless it has become the new normal.
    #[inline]
    pub(super) fn ongoing(&self, context: &Context<'_>) -> Option<&Event> {
        let is_old = |rate: LearningRate| self.event.is_old(rate.readings, context.clock);
        (self.alarm.is_raised() && !context.rate.is_some_and(is_old)).then_some(&self.event)
    }

    #[inline(always)]
    pub(super) fn observe(&mut self, case: &Case<'_>, context: &Context<'_>) -> Verdict {
        let (sensitivity, was_raised) = (context.settings.sensitivity, self.alarm.is_raised());
        let strengths = case.weigh(&self.alarm, context);
        let strongest = strengths.strongest();
        let evidence = sensitivity * strongest;
        let is_odd = max(evidence, sensitivity * strengths.shape) > 1.0;
        let is_onset = evidence > 1.0 && self.alarm.is_onset(evidence);

        // The parts soon learn a fault, so it takes more than their evidence to see that it lasts.
        let displacement = |event: &Event| case.features.displacement(event.usual) / DISPLACED;
        let displaced = self.ongoing(context).map_or(0.0, displacement);
        if displaced > CLEAR {
            // So plain a fault needs no average to show it, and one would see its end late.
            self.event.average = None;
        }
        let is_still_there = displaced > 1.0
            || case.history.is_some_and(|history| history.is_still_off)
            || self.ongoing(context).is_some_and(|event| event.average.is_some());
        let wear = max(strengths.stuck, strengths.drift);
        let is_worn = sensitivity * wear > 1.0;
        let is_training = context.rate.is_some_and(|rate| rate.is_thorough());
        let is_event = !is_training && (is_odd || is_worn || is_still_there);

        self.alarm.note(is_event.then_some(evidence));
        if let Some(history) = case.history {
            self.alarm.learn(history.severity, context.rate);
        }
        if was_raised {
            self.event.follow(case.features, case.chain);
        } else if is_event {
            let average = case.features.straying(case.excess);
            self.event = Event { average, ..Event::new(case.usual, context.clock) };
        }
        self.explanation = None;
        let odds = sensitivity * odds(case.severity(), max(strongest, displaced), wear);
        if !is_event {
            return outside_events(case, odds, context);
        }
        let is_onset = is_onset && self.is_new(case, &strengths, sensitivity);
        self.event.has_lasted |= (is_worn || is_still_there) && self.event.readings > LASTING;
        let verdict = self.in_event(case, &strengths, odds, is_onset, context);
        if is_worn || self.ongoing(context).is_some() { verdict.with_lasting() } else { verdict }
    }

    #[cold]
    fn in_event(
        &mut self,
        case: &Case<'_>,
        strengths: &Strengths,
        odds: f64,
        is_onset: bool,
        context: &Context<'_>,
    ) -> Verdict {
        // After a lasting fault, it is the return to normal that breaks the pattern.
        if strengths.pattern > 1.0 && !self.event.has_lasted {
            self.event.broken.insert(case.chain.path);
        }
        let explanation = case.explain(strengths, self.event.usual, is_onset);
        if let Some(wanted) = context.settings.direction
            && !self.event.goes(wanted, explanation, case.features)
        {
            return Verdict::new(0.0, false);
        }
        self.explanation = Some(explanation);
        // With no scale to go by, a constant sensor's first tick may be its last digit flickering.
        let is_tick = case.features.is_first_tick(self.event.usual[0]) && case.other.is_none();
        let odds = if is_tick { 1.0 } else { max(odds, 1.0 + LIFTED * odds) };
        let verdict = Verdict::new(odds / (1.0 + odds), true);
        if is_onset { verdict.with_onset() } else { verdict }
    }

    /// Whether sudden evidence is a new event. On top of a lasting fault, only a plain spike or
    /// step is one, and not the step back to normal.
    fn is_new(&self, case: &Case<'_>, strengths: &Strengths, sensitivity: f64) -> bool {
        // A drift sets new records as a matter of course.
        let least = if strengths.drift > 0.0 { CLEAR } else { ONSET };
        !self.event.has_lasted
            || case.excess.is_sudden()
                && sensitivity * strengths.range > least
                && self.event.usual[0].excess(case.features.latest()) > 0.0
    }
}

/// A reading that is no part of an event is no anomaly. It may still be serious, and score over one
/// half, if the sensor has had worse.
#[inline(always)]
fn outside_events(case: &Case<'_>, odds: f64, context: &Context<'_>) -> Verdict {
    // Where the user has said what is good, or what matters, only events are serious.
    let only_events = context.settings.training.is_some()
        || context.settings.direction.is_some()
        || !(context.is_warm && case.features.resolution.has_varied());
    let score = odds / (1.0 + odds);
    Verdict::new(if only_events { min(score, 0.99) / 2.0 } else { score }, false)
}

/// The odds that give a reading's score, from its `severity`, the strongest other `evidence`, and
/// that of `wear`. Wear counts twice, because it is serious though no one reading is severe.
#[inline(always)]
fn odds(severity: f64, evidence: f64, wear: f64) -> f64 {
    let doublings = |evidence: f64| doublings(1.0 + min(evidence * evidence, LOUDEST * LOUDEST));
    let share = (severity + max(doublings(evidence) / 2.0, doublings(wear))) / SERIOUS;
    share * share * share
}
