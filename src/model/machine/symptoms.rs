//! How a machine's sensors were off during an event, by which the same event is known again.

use std::{collections::BTreeMap, time::Duration};

use crate::{event::Sensor, model::Id};

/// An event is the same as an earlier one until it is this many times as large, or as long.
const LEEWAY: u32 = 2;

/// How one sensor was off, in its own units.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Symptom {
    /// How far it was below what the other sensors say, how far above, and how far from forecasts.
    pub(super) below: f64,
    pub(super) above: f64,
    pub(super) error: f64,
    /// The lowest and highest of its values, if its own detector raised the alert.
    pub(super) values: Option<(f64, f64)>,
    pub(super) is_silent: bool,
}

impl Symptom {
    fn join(self, other: Self) -> Self {
        let values = self.values.into_iter().chain(other.values);
        Self {
            below: self.below.max(other.below),
            above: self.above.max(other.above),
            error: self.error.max(other.error),
            values: values.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
            is_silent: self.is_silent || other.is_silent,
        }
    }

    fn covers(self, new: Self) -> bool {
        let leeway = f64::from(LEEWAY);
        let holds = |(lowest, highest): (f64, f64)| {
            self.values.is_some_and(|(low, high)| {
                let room = (leeway - 1.0) * (high - low);
                low - room <= lowest && highest <= high + room
            })
        };
        new.below <= leeway * self.below
            && new.above <= leeway * self.above
            && new.error <= leeway * self.error
            && new.values.is_none_or(holds)
            && (self.is_silent || !new.is_silent)
    }
}

/// The worst that each sensor has shown in one event.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Symptoms {
    pub(super) sensors: BTreeMap<Sensor, Symptom>,
}

impl Symptoms {
    pub(super) fn add(&mut self, sensor: &Sensor, symptom: Symptom) {
        let worst = self.sensors.entry(sensor.clone()).or_default();
        *worst = worst.join(symptom);
    }
}

/// An alert that the user has called normal.
#[derive(Clone, Debug)]
pub(super) struct Precedent {
    pub(super) alert: Id,
    pub(super) symptoms: Symptoms,
    /// How long it lasted; `None` if it was not over, and so may be there to stay.
    pub(super) lasted: Option<Duration>,
}

impl Precedent {
    /// Whether an event with these `symptoms`, which has `lasted` so far, is the same again.
    pub(super) fn covers(&self, symptoms: &[(&Sensor, Symptom)], lasted: Duration) -> bool {
        let is_known = |(sensor, new): &(&Sensor, Symptom)| {
            self.symptoms.sensors.get(sensor).is_some_and(|old| old.covers(*new))
        };
        self.lasted.is_none_or(|before| lasted <= before.saturating_mul(LEEWAY))
            && symptoms.iter().all(is_known)
    }
}
