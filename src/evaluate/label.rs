//! What is known to have gone wrong, and when.

use crate::event::{Sensor, Timestamp};

/// A span of time in which an alarm is right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub(super) start: Timestamp,
    pub(super) end: Timestamp,
    pub(super) machine: Option<String>,
    pub(super) sensor: Option<String>,
}

impl Label {
    /// From `start` to `end`, both included, on each machine. An alarm on any of a machine's
    /// sensors finds it.
    pub fn new(start: Timestamp, end: Timestamp) -> Self {
        Self { start, end, machine: None, sensor: None }
    }

    /// Narrows it to one machine.
    #[must_use]
    pub fn on_machine(self, machine: &str) -> Self {
        Self { machine: Some(machine.to_owned()), ..self }
    }

    /// Narrows it to one sensor.
    #[must_use]
    pub fn on_sensor(self, sensor: &Sensor) -> Self {
        Self { sensor: Some(sensor.name().to_owned()), ..self.on_machine(sensor.machine()) }
    }
}
