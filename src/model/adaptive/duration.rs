//! How long each value lasts, for a state that is on or off, and for a tag sent only on change.

use super::{
    cadence::{Elapsed, Gap},
    evidence::Evidence,
    extent::Extent,
    learning_rate::LearningRate,
};
use crate::{
    learner::{Cause, Explanation},
    model::interval::max,
};

/// The most values whose durations are told apart. With more, all share one extent.
const VALUES: usize = 4;

/// Learns how long a sensor keeps each of its values, in seconds.
#[derive(Clone, Debug, Default)]
pub(super) struct Durations {
    pub(super) values: [f64; VALUES],
    pub(super) extents: [Extent; VALUES],
    /// The number of different values so far; one more than [`VALUES`] stands for any more.
    pub(super) distinct: usize,
    pub(super) value: f64,
    /// How long `value` has lasted; `None` if its beginning was not seen.
    pub(super) lasted: Option<f64>,
    /// Whether two readings in a row have ever been equal.
    pub(super) has_repeated: bool,
}

impl Durations {
    /// Whether the time between readings is the signal. `has_deadband` says that no step is much
    /// smaller than the others, which tells such a tag from one that is polled at odd times.
    pub(super) fn is_sent_on_change(&self, elapsed: Elapsed, has_deadband: bool) -> bool {
        if elapsed.is_regular { self.distinct == 2 && !self.has_repeated } else { has_deadband }
    }

    /// Whether some value has come and gone often enough for its next duration to be judged.
    pub(super) fn is_warm(&self) -> bool {
        self.extents.iter().any(Extent::is_known)
    }

    /// Whether the sensor is, or may yet prove to be, one whose durations are judged.
    pub(super) fn is_of_interest(&self, on_change: bool) -> bool {
        self.distinct <= VALUES || on_change
    }

    /// Takes `value` without timing it.
    pub(super) fn skip(&mut self, value: f64) {
        (self.value, self.lasted) = (value, None);
    }

    /// Judges how long the value before `value` has lasted; then, given a `rate`, learns from it.
    pub(super) fn observe(
        &mut self,
        value: f64,
        elapsed: Elapsed,
        on_change: bool,
        rate: Option<LearningRate>,
    ) -> Option<Evidence> {
        let has_ended = self.distinct == 0 || value != self.value;
        self.has_repeated |= !has_ended;
        // A polled sensor may have changed any number of times while it was not heard.
        let is_unbroken = on_change || elapsed.gap != Gap::Long;
        self.lasted = self.lasted.filter(|_| is_unbroken).map(|lasted| lasted + elapsed.seconds);
        let (lasted, slot) = (self.lasted, self.slot(self.value).unwrap_or(0));
        let evidence = lasted.filter(|_| on_change || self.distinct == 2).and_then(|lasted| {
            // Polling blurs a duration by an interval.
            let blur = if on_change { 0.0 } else { elapsed.usual };
            judge(&self.extents[slot], lasted, blur, has_ended)
        });
        // A training period may end while a value lasts.
        if let Some(lasted) = lasted.filter(|_| rate.is_some_and(LearningRate::is_thorough)) {
            self.extents[slot].usual.high = max(self.extents[slot].usual.high, lasted);
        }
        if has_ended {
            if let (Some(lasted), Some(rate)) = (lasted, rate) {
                self.extents[slot].learn(lasted, rate.is_thorough());
            }
            (self.value, self.lasted) = (value, (self.distinct > 0 && is_unbroken).then_some(0.0));
            self.note(value);
        }
        evidence
    }

    fn slot(&self, value: f64) -> Option<usize> {
        self.values.get(..self.distinct)?.iter().position(|&known| known == value)
    }

    fn note(&mut self, value: f64) {
        if self.distinct > VALUES || self.slot(value).is_some() {
            return;
        }
        if let Some(free) = self.values.get_mut(self.distinct) {
            *free = value;
        } else {
            let seen = self.extents.into_iter().filter(|extent| extent.count > 0.0);
            let pool = |all: Extent, one: Extent| Extent {
                usual: all.usual.join(one.usual),
                count: all.count + one.count,
            };
            self.extents[0] = seen.reduce(pool).unwrap_or_default();
        }
        self.distinct += 1;
    }
}

fn judge(extent: &Extent, lasted: f64, blur: f64, has_ended: bool) -> Option<Evidence> {
    let tolerated = extent.tolerated();
    let too_short = if has_ended && lasted > 0.0 { tolerated.low / (lasted + blur) } else { 0.0 };
    let strength = max(lasted / (tolerated.high + 2.0 * blur), too_short);
    let explanation = Explanation::new(Cause::Duration, lasted).with_expected(extent.usual.into());
    extent.is_known().then_some(Evidence { strength, explanation })
}
