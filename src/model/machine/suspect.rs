//! A sensor that an alert blames, and what is wrong with it in its own units.

use std::fmt;

use crate::{event::Sensor, learner::Explanation};

/// A sensor that an [`Alert`](super::Alert) blames, at its worst so far.
///
/// It displays as a sentence, such as `flow is 96, but 120 is usual when speed is 1450.`
#[derive(Clone, Debug, PartialEq)]
pub struct Suspect {
    pub(super) sensor: Sensor,
    pub(super) misfit: Misfit,
    /// Whether the sensor is a counter, and the numbers are its gain in an hour.
    pub(super) is_rate: bool,
    /// The sensor that says most about this one, and its value.
    pub(super) basis: Option<(Sensor, f64)>,
}

/// How a sensor differs from what was expected.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Misfit {
    /// Its value is not what the other sensors say.
    Value { seen: f64, expected: f64 },
    /// Its recent average is not what they say.
    Average { seen: f64, expected: f64 },
    /// Its value is not what was forecast.
    Forecast { seen: f64, expected: f64 },
    /// Its own detector objects.
    Incident(Explanation),
}

impl Suspect {
    /// The sensor.
    pub fn sensor(&self) -> &Sensor {
        &self.sensor
    }

    /// Its value or recent average, or a counter's gain in an hour. For an incident of the sensor's
    /// own, it is [that of the incident](Explanation::seen).
    pub fn seen(&self) -> f64 {
        match self.misfit {
            Misfit::Value { seen, .. }
            | Misfit::Average { seen, .. }
            | Misfit::Forecast { seen, .. } => seen,
            Misfit::Incident(explanation) => explanation.seen(),
        }
    }

    /// What the machine's model expected in its place; `None` for an incident of the sensor's own.
    pub fn expected(&self) -> Option<f64> {
        match self.misfit {
            Misfit::Value { expected, .. }
            | Misfit::Average { expected, .. }
            | Misfit::Forecast { expected, .. } => Some(expected),
            Misfit::Incident(_) => None,
        }
    }
}

impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, seen, expected) = (self.sensor.name(), self.seen(), self.expected());
        let (verb, unit) = match self.misfit {
            Misfit::Incident(explanation) => return write!(f, "{name}: {explanation}"),
            _ if self.is_rate => ("gains", " an hour"),
            Misfit::Average { .. } => ("averages", ""),
            _ => ("is", ""),
        };
        let expected = expected.unwrap_or(seen);
        let gap = (seen - expected).abs();
        let [seen, expected] = [seen, expected].map(|number| rounded(number, gap));
        write!(f, "{name} {verb} {seen}{unit}, but {expected} ")?;
        match (&self.misfit, &self.basis) {
            (Misfit::Forecast { .. }, _) => f.write_str("was expected from the readings before."),
            (_, Some((other, value))) => {
                write!(f, "is usual when {} is {}.", other.name(), rounded(*value, value / 100.0))
            }
            (_, None) => f.write_str("is usual with the other sensors as they are."),
        }
    }
}

/// `number`, to the decimal place of the second digit of `gap`.
pub(crate) fn rounded(number: f64, gap: f64) -> String {
    let decimals = if gap == 0.0 { 2.0 } else { 1.0 - gap.abs().log10().floor() };
    if decimals > 9.0 || number.abs() >= 1e15 {
        let digits = (number.abs().log10().floor() + decimals).clamp(0.0, 16.0) as usize;
        return format!("{number:.digits$e}");
    }
    let scale = 10_f64.powf(decimals.max(0.0));
    // Adding zero turns -0 into 0.
    ((number * scale).round() / scale + 0.0).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_the_digits_that_tell_them_apart() {
        let sentence = |seen, expected| {
            let (sensor, basis) = (Sensor::new("p", "flow"), (Sensor::new("p", "speed"), 1449.7));
            let misfit = Misfit::Value { seen, expected };
            Suspect { sensor, misfit, is_rate: false, basis: Some(basis) }.to_string()
        };
        assert_eq!(sentence(96.2, 119.97), "flow is 96, but 120 is usual when speed is 1450.");
        assert!(sentence(5.001_23, 5.0).starts_with("flow is 5.0012, but 5 is"));
        assert!(sentence(-0.01, 40.0).starts_with("flow is 0, but 40 is"));
        assert!(sentence(3.21e-20, 1e-20).starts_with("flow is 3.2e-20, but 1.0e-20 is"));
    }
}
