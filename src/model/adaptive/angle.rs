//! Values that wrap around, such as a heading, on which 359 and 1 are neighbours.

use crate::model::interval::min;

/// The centre follows the mean of at most this many readings.
const MEMORY: f64 = 10_000.0;

/// The shortest way round that amounts to `step`, if values wrap at `turn`.
pub(super) fn shortest(step: f64, turn: f64) -> f64 {
    step - turn * (step / turn).round()
}

/// Lays a circle out as a line, cut open opposite the values' mean, where they are rarest.
#[derive(Clone, Debug, Default)]
pub(super) struct Angle {
    pub(super) centre: f64,
    pub(super) count: f64,
    /// The latest value, on the line.
    pub(super) latest: f64,
    /// Whether the sensor tells angles from minus half a turn, and not from 0.
    pub(super) is_signed: bool,
}

impl Angle {
    /// `value` on the line, and whether it has crossed the cut to get there.
    pub(super) fn unwrap(&mut self, value: f64, turn: f64, learning: bool) -> (f64, bool) {
        if self.count == 0.0 {
            (self.centre, self.latest) = (value, value);
        }
        self.is_signed |= value < 0.0;
        let unwrapped = value - turn * ((value - self.centre) / turn).round();
        if learning {
            self.count = min(self.count + 1.0, MEMORY);
            self.centre += (unwrapped - self.centre) / self.count;
        }
        let step = unwrapped - std::mem::replace(&mut self.latest, unwrapped);
        (unwrapped, step.abs() > turn / 2.0)
    }

    /// A `value` on the line, as the sensor would tell it.
    pub(super) fn wrap(&self, value: f64, turn: f64) -> f64 {
        if self.is_signed { shortest(value, turn) } else { value.rem_euclid(turn) }
    }
}
