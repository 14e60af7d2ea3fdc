//! How long a regular cycle takes, however many readings that is.
//!
//! A long cycle that runs a little slow or fast looks ordinary in every short stretch, so the
//! matchers miss it.

use super::super::{context::Context, evidence::Evidence, learning_rate::LearningRate};
use crate::{
    learner::{Cause, Explanation},
    model::interval::{Interval, max, min},
};

/// In a cycle, the level goes from within this share of one end of its range to as near the other.
const END: f64 = 0.3;

/// Cycles are judged after the first number of them, by their mean over the second.
const ENOUGH: f64 = 4.0;
const MEMORY: f64 = 16.0;

/// A cycle may miss the mean by this share of it, and by so many times the second largest miss.
/// The largest is left out, so that one odd cycle excuses no other.
const TOLERANCE: f64 = 0.15;
const MISSES: f64 = 2.0;

/// A miss keeps this share of itself at each cycle.
const KEPT: f64 = 0.999;

/// A cycle that is this many times as long as usual was a stop, which other parts judge, or was
/// two cycles with a shallow turn between them.
const STOP: f64 = 1.9;

/// Cycles of fewer readings are left to the matchers, which noise does not fool.
const SHORTEST: f64 = 64.0;

/// Times the level's falls, and its rises, so that neither sign is favoured.
#[derive(Clone, Debug, Default)]
pub(super) struct Rhythm {
    /// The end that the level was last at: 0 for the low one, 1 for the high one.
    pub(super) end: Option<usize>,
    pub(super) timers: [Timer; 2],
}

/// The times from one arrival at an end to the next.
#[derive(Clone, Debug, Default)]
pub(super) struct Timer {
    /// The seconds since the last, if that was seen.
    pub(super) running: Option<f64>,
    pub(super) mean: f64,
    pub(super) count: f64,
    /// The two largest misses as shares of the mean, the largest first.
    pub(super) misses: [f64; 2],
}

impl Rhythm {
    /// Follows a `level` that moves within `range`, and judges any cycle that it completes.
    #[inline]
    pub(super) fn observe(
        &mut self,
        level: f64,
        range: Interval,
        context: &Context<'_>,
    ) -> Option<Evidence> {
        for timer in &mut self.timers {
            timer.running = timer.running.map(|seconds| seconds + context.elapsed.seconds);
        }
        let middle = range.widened(-END * range.width());
        let end = usize::from(level > middle.high);
        if middle.excess(level) <= 0.0 || self.end == Some(end) {
            return None;
        }
        let (timer, was_seen) = (&mut self.timers[end], self.end.replace(end).is_some());
        let seconds = std::mem::replace(&mut timer.running, was_seen.then_some(0.0))?;
        timer.complete(seconds, context)
    }

    /// The cycle under way says nothing of the rhythm.
    pub(super) fn interrupt(&mut self) {
        self.end = None;
        self.timers.iter_mut().for_each(|timer| timer.running = None);
    }
}

impl Timer {
    fn complete(&mut self, seconds: f64, context: &Context<'_>) -> Option<Evidence> {
        let (mean, is_known) = (self.mean, self.count >= ENOUGH);
        if seconds <= 0.0 || is_known && seconds > STOP * mean {
            return None;
        }
        let miss = if mean > 0.0 { (seconds / mean - 1.0).abs() } else { 0.0 };
        // Polling blurs each end of a cycle by an interval.
        let tolerated = TOLERANCE + MISSES * self.misses[1] + 2.0 * context.elapsed.usual / mean;
        let is_regular = self.misses[1] < TOLERANCE && mean > SHORTEST * context.elapsed.usual;
        let usual = Interval::point(mean).widened(self.misses[1] * mean);
        if let Some(rate) = context.rate {
            self.learn(if is_known && miss > tolerated { mean } else { seconds }, miss, rate);
        }
        (is_known && is_regular).then(|| Evidence {
            strength: miss / tolerated,
            explanation: Explanation::new(Cause::Cycle, seconds).with_expected(usual.into()),
        })
    }

    fn learn(&mut self, seconds: f64, miss: f64, rate: LearningRate) {
        self.count = min(self.count + 1.0, MEMORY);
        self.mean += (seconds - self.mean) / self.count;
        self.misses = match self.misses {
            [largest, _] if rate.is_thorough() => [max(largest, miss); 2],
            [first, second] => {
                [max(first, miss), max(second, min(first, miss))].map(|it| KEPT * it)
            }
        };
    }
}
