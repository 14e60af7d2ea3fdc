//! Results as readings again, so that rules can run over them.
//!
//! A reading has only a sensor and a value, so a result's other cells travel in the sensor's name.

use super::Sensor;

/// No other name begins with it: cells are trimmed of it, and topics cannot hold it.
const MARK: char = '\0';

/// What a result says besides its machine and value. For a plain reading, only the sensor.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Remarks<'a> {
    pub(crate) sensor: &'a str,
    pub(crate) status: &'a str,
    pub(crate) rule: &'a str,
    pub(crate) score: Option<f64>,
}

impl<'a> Remarks<'a> {
    pub(crate) fn of(sensor: &'a Sensor) -> Self {
        let name = sensor.name();
        let Some(packed) = name.strip_prefix(MARK) else {
            return Self { sensor: name, ..Self::default() };
        };
        let mut parts = packed.splitn(4, MARK);
        let [status, rule, score, sensor] = [(); 4].map(|()| parts.next().unwrap_or_default());
        Self { sensor, status, rule, score: score.parse().ok() }
    }

    /// The sensor of `machine` that [`of`](Self::of) gives these remarks for.
    pub(crate) fn pack(&self, machine: &str) -> Sensor {
        let [status, rule] = [self.status, self.rule].map(|text| text.replace(MARK, ""));
        let (score, sensor) =
            (self.score.map(|it| format!("{it:?}")).unwrap_or_default(), self.sensor);
        Sensor::new(machine, &format!("{MARK}{status}{MARK}{rule}{MARK}{score}{MARK}{sensor}"))
    }
}
