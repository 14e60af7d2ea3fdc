//! The parts that compare a sensor with its past, and so take memory as that past grows.
//!
//! They work on values in a unit of their own, about the width of the sensor's range. So any scale
//! and offset fit in single precision, which halves their size.

mod calendar;
mod drift;
mod forecast;
mod gauge;
mod kernel;
mod matcher;
mod rhythm;
mod shape;
mod stored;

use self::{
    calendar::Calendar,
    drift::Drift,
    rhythm::Rhythm,
    shape::{Shape, Terms},
};
use super::{
    cadence::Gap, context::Context, evidence::Evidence, features::Features, settings::HISTORIES,
};
use crate::{
    learner::{Cause, Explanation},
    model::interval::{Interval, max},
};

const _: () =
    assert!(*HISTORIES.end() / 2 <= kernel::LAG_BITS as usize + 1, "lags must fit in keys");

/// A history starts afresh when the range has grown, shrunk or moved by this factor.
const STALE: f64 = 1e4;

/// A value is clipped this many widths outside the range, or a glitch's square would swamp the
/// distances for hundreds of readings.
const GLITCH: f64 = 2.0;

/// After a long gap, the level takes this many readings to catch up with the values.
const SETTLING: u8 = 16;

/// What the history says of a reading.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Findings {
    /// How unusual the latest readings are; see [`shape`].
    pub(super) severity: f64,
    /// How far the signal usually is from its best match, in its own units.
    pub(super) wander: f64,
    /// Whether enough has been seen for a low severity to mean that nothing is wrong.
    pub(super) is_warm: bool,
    /// Whether something this severe happens at this hour of the day or week, time after time.
    pub(super) is_habit: bool,
    /// What is off about the shape, if anything. Its strength is against the largest in training.
    pub(super) shape: Option<Evidence>,
    /// Whether an event is under way, and the shape still plainly unlike those before it.
    pub(super) is_still_off: bool,
    pub(super) rhythm: Option<Evidence>,
    pub(super) calendar: Option<Evidence>,
    pub(super) drift: Option<Evidence>,
}

/// A sensor's recent shapes, its rhythm, its hours of the week, and its level over the long run.
#[derive(Clone, Debug, Default)]
pub(super) struct History {
    origin: f64,
    unit: f64,
    shape: Shape,
    rhythm: Rhythm,
    calendar: Calendar,
    drift: Drift,
}

impl History {
    /// An empty history, for a sensor that is at `value` and whose range has that `width`.
    pub(super) fn new(value: f64, width: f64) -> Self {
        Self { origin: value, unit: width, ..Self::default() }
    }

    /// Whether the unit no longer suits a sensor with this `range`.
    #[inline]
    pub(super) fn is_stale(&self, range: Interval) -> bool {
        let width = range.width();
        let shrunk = |size: f64| size * (1.0 / STALE);
        shrunk(width) > self.unit || shrunk(max(self.unit, range.excess(self.origin))) > width
    }

    /// Judges and adds the latest value of `features`. The last `excluded` readings are an event's.
    #[inline(always)]
    pub(super) fn observe(
        &mut self,
        features: &Features,
        excluded: usize,
        context: &Context<'_>,
    ) -> Findings {
        let (origin, unit) = (self.origin, self.unit);
        let inward = |value: f64| (value - origin) / unit;
        let outward = |value: f64| origin + value * unit;
        let outward_range = |it: Interval| outward(it.low)..=outward(it.high);
        let (seen, reach) = (features.latest(), features.reach());
        let range = Interval { low: inward(reach.low), high: inward(reach.high) };
        let value = range.widened(GLITCH * range.width()).clamp(inward(seen));

        let (length, learning) = (context.settings.history, context.rate.is_some());
        let terms = Terms { length, excluded, width: range.width(), learning };
        match context.elapsed.gap {
            Gap::None => {}
            Gap::Short(missing) => self.interpolate(missing, value, terms),
            Gap::Long => self.shape.interrupt(value),
        }
        let fit = self.shape.observe(value, terms);
        let shape = fit.is_off.then(|| Evidence {
            strength: fit.over_largest,
            explanation: match fit.missed {
                Some((forecast, error)) => Explanation::new(Cause::Pattern, seen)
                    .with_expected(outward_range(Interval::point(forecast).widened(error))),
                None => Explanation::new(Cause::Shape, seen),
            },
        });

        if excluded > 0 || features.since_long_gap < SETTLING {
            self.rhythm.interrupt();
        }
        let rhythm = self.rhythm.observe(features.level().value, features.usual()[1], context);

        let unclipped = range.widened(STALE * range.width()).clamp(inward(seen));
        let tick =
            if context.is_rate { features.resolution.units().resolution / unit } else { 0.0 };
        let calendar =
            self.calendar.observe(unclipped, fit.severity, range, tick, context).map(|odd| {
                Evidence {
                    strength: odd.strength,
                    explanation: Explanation::new(Cause::Calendar, outward(odd.mean))
                        .with_expected(outward_range(odd.usual)),
                }
            });

        self.drift.observe(inward(features.average()), context.clock, range);
        let drift = self.drift.trend.and_then(|trend| {
            let (cause, sign) = [(Cause::Rising, 1.0), (Cause::Falling, -1.0)][trend.way];
            let is_new =
                learning || features.is_new_average(outward(sign * f64::from(trend.record)));
            let seconds = context.clock.since(trend.since).as_secs_f64();
            let strength = 1.0 + 10.0 * f64::from(trend.record - trend.base) / range.width();
            is_new.then_some(Evidence { strength, explanation: Explanation::new(cause, seconds) })
        });
        Findings {
            severity: fit.severity,
            wander: unit * self.shape.wander(),
            is_warm: self.shape.is_warm(),
            is_habit: self.calendar.is_habit(fit.severity),
            is_still_off: fit.is_still_off,
            shape,
            rhythm,
            calendar,
            drift,
        }
    }

    /// Makes up the `missing` readings before `value`, so that a cycle keeps its phase.
    #[cold]
    fn interpolate(&mut self, missing: u8, value: f64, terms: Terms) {
        let last = self.shape.last();
        for step in 1..=missing {
            let share = f64::from(step) / f64::from(missing + 1);
            self.shape.observe(last + share * (value - last), Terms { learning: false, ..terms });
        }
    }

    /// The bytes that it takes, its own box included.
    pub(super) fn size(&self) -> usize {
        size_of::<Self>()
            + self.shape.heap_size()
            + self.calendar.heap_size()
            + self.drift.heap_size()
    }
}
