//! Finds out whether a sensor is a counter, and turns its totals into rates.

use super::{evidence::Evidence, extent::Extent, learning_rate::LearningRate, resolution::LARGEST};
use crate::{
    learner::{Cause, Explanation},
    model::interval::{max, min},
};

/// A counter has taken at least this many steps forward. Noise never takes so many in a row.
const STEPS_TO_TRUST: f64 = 24.0;

/// A counter takes this many steps forward for each small one back, such as a corrected total.
const STEPS_PER_SLIP: f64 = 64.0;

/// A step back is a reset if it undoes this many steps forward. So it takes as many for each.
const STEPS_PER_RESET: f64 = 8.0;

/// The counts are halved at this total, so that a sensor that is rewired is found out.
const MOST_COUNTED: f64 = 4_096.0;

/// The evidence that a counter's first reset gives: enough, whatever came before.
const FIRST_RESET: f64 = 4.0;

/// Rates are per hour, which turns kWh into kW.
const HOUR: f64 = 3_600.0;

/// The steps that a sensor has taken one way, up or down.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Steps {
    pub(super) small: f64,
    /// Those that undid many steps the other way.
    pub(super) large: f64,
    /// The mean size of the recent small ones.
    pub(super) mean: f64,
}

/// Watches which way a sensor steps, and follows it through resets if it is a counter.
#[derive(Clone, Debug, Default)]
pub(super) struct Counter {
    /// Upward steps, and downward ones.
    pub(super) steps: [Steps; 2],
    /// Which of the two it counts in, if it is a counter.
    pub(super) forward: Option<usize>,
    pub(super) rate: f64,
    /// How far it has gone back since its last step forward. That was a reset, unless the next
    /// step makes it good, as after a logger wrote 0 for no answer.
    pub(super) fallen: f64,
    /// The seconds since then.
    pub(super) fallen_for: f64,
    /// How far it falls when it is reset.
    pub(super) resets: Extent,
}

impl Counter {
    /// Counts a `step`, and says whether that changes the answer to [`is_counter`](Self::is_counter).
    #[inline]
    pub(super) fn classify(&mut self, step: f64) -> bool {
        if step == 0.0 {
            return false;
        }
        let way = usize::from(step < 0.0);
        let (other, steps) = (self.steps[1 - way], &mut self.steps[way]);
        if other.small > steps.small + STEPS_PER_RESET && step.abs() > STEPS_PER_RESET * other.mean
        {
            steps.large += 1.0;
        } else {
            steps.small += 1.0;
            // The return from a dropout is no ordinary step.
            let size =
                if steps.small > 4.0 { min(step.abs(), 4.0 * steps.mean) } else { step.abs() };
            steps.mean += (size - steps.mean) / min(steps.small, STEPS_TO_TRUST);
        }
        if steps.small >= MOST_COUNTED {
            self.steps =
                self.steps.map(|it| Steps { small: it.small / 2.0, large: it.large / 2.0, ..it });
        }
        // It takes twice as much to become a counter as to remain one, so that it does not flap.
        let caution = if self.is_counter() { 1.0 } else { 2.0 };
        let forward = (0..2).find(|&way| {
            let (ahead, back) = (self.steps[way].small, self.steps[1 - way]);
            ahead >= STEPS_TO_TRUST
                && ahead >= caution * (STEPS_PER_SLIP * back.small + STEPS_PER_RESET * back.large)
        });
        std::mem::replace(&mut self.forward, forward) != forward
    }

    pub(super) fn is_counter(&self) -> bool {
        self.forward.is_some()
    }

    /// The rate after a `step` to `total` that took so many `seconds`, and what speaks against a
    /// step back. Where there is no new rate, the last one stands in.
    pub(super) fn observe(
        &mut self,
        total: f64,
        step: f64,
        seconds: f64,
        learning: Option<LearningRate>,
    ) -> (f64, Option<Evidence>) {
        let forward = self.forward.unwrap_or_default();
        let sign = if forward == 0 { 1.0 } else { -1.0 };
        let (mut gain, mut seconds) = (sign * step, seconds);
        if gain < 0.0 {
            self.fallen -= gain;
            let is_reset = -gain > STEPS_PER_RESET * self.steps[forward].mean;
            if is_reset && learning.is_some_and(LearningRate::is_thorough) {
                self.resets.learn(self.fallen, true);
            }
            return (self.rate, is_reset.then(|| self.judge_reset(total, total - step)));
        }
        if self.fallen > 0.0 {
            self.fallen_for += seconds;
            if gain > self.fallen / 2.0 {
                (gain, seconds) = (max(gain - self.fallen, 0.0), seconds + self.fallen_for);
            } else if gain > 0.0 && learning.is_some_and(|rate| !rate.is_thorough()) {
                self.resets.learn(self.fallen, false);
            }
            if step != 0.0 {
                (self.fallen, self.fallen_for) = (0.0, 0.0);
            }
        }
        if seconds > 0.0 {
            // Equal steps differ in their last bits, by the rounding of the totals.
            let rounding = 8.0 * f64::EPSILON * total.abs();
            if (sign * gain - self.rate * seconds / HOUR).abs() > rounding {
                self.rate = (sign * gain / seconds * HOUR).clamp(-LARGEST, LARGEST);
            }
        }
        (self.rate, None)
    }

    fn judge_reset(&self, total: f64, before: f64) -> Evidence {
        let tolerated = self.resets.tolerated();
        let unlike = max(self.fallen / tolerated.high, tolerated.low / self.fallen);
        Evidence {
            strength: if self.resets.count == 0.0 { FIRST_RESET } else { unlike },
            explanation: Explanation::new(Cause::Jump, total).with_expected(before..=before),
        }
    }
}
