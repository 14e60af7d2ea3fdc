//! A machine's sensors side by side, as a model of the machine sees them.

use crate::event::{Sensor, Timestamp};

/// The lengths in rows of the fading averages of a sensor's past. The first is the row before.
/// Sums of them come close to any thermal or hydraulic lag up to a few hundred rows.
pub(super) const SPANS: [f64; 4] = [1.0, 4.0, 24.0, 128.0];

/// The latest value of each sensor of a machine, or of one group of a large machine's sensors.
///
/// A sensor that has not reported since the last row keeps its value, and a counter is given as
/// its gain in an hour. Every value is finite.
#[derive(Clone, Debug, Default)]
pub struct MachineRow {
    pub(super) time: Timestamp,
    pub(super) sensors: Vec<Sensor>,
    pub(super) values: Vec<f64>,
    pub(super) past: Vec<[f64; SPANS.len()]>,
}

impl MachineRow {
    /// The time of its latest reading.
    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// Its sensors, in order of first sight.
    pub fn sensors(&self) -> &[Sensor] {
        &self.sensors
    }

    /// A value for each sensor.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The values of the row before.
    pub fn previous(&self) -> impl ExactSizeIterator<Item = f64> {
        self.past.iter().map(|past| past[0])
    }

    /// Gives `column`, which may be the next new one, a past in which it always had `value`.
    pub(super) fn restart(&mut self, column: usize, sensor: &Sensor, value: f64) {
        if column == self.sensors.len() {
            self.sensors.push(sensor.clone());
            self.values.push(value);
            self.past.push([value; _]);
        }
        (self.values[column], self.past[column]) = (value, [value; _]);
    }

    /// Gives every sensor a past in which it always had its present value.
    pub(super) fn forget_past(&mut self) {
        self.past.iter_mut().zip(&self.values).for_each(|(past, &value)| past.fill(value));
    }

    /// Moves on to the next row, which has these `values`.
    pub(super) fn advance(&mut self, time: Timestamp, values: impl Iterator<Item = f64>) {
        self.time = time;
        for ((value, past), new) in self.values.iter_mut().zip(&mut self.past).zip(values) {
            past[0] = *value;
            for (average, span) in past.iter_mut().zip(SPANS).skip(1) {
                *average += (*value - *average) * span.recip();
            }
            *value = new;
        }
    }
}
