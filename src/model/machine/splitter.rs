//! Sends all of a machine's readings to one model.

use std::borrow::Cow;

use crate::{
    event::{Reading, Sensor},
    runtime::{Pipeline, Splitter},
};

/// The splitter that keeps one model a machine. Its key is a [`Sensor`] of that machine whose name
/// is empty.
#[derive(Clone, Debug, Default)]
pub struct ByMachine {
    /// The latest key. A machine's readings mostly come together, and making a key takes time.
    latest: Option<Sensor>,
}

impl<V> Splitter<Sensor, V> for ByMachine {
    type Key = Sensor;

    #[inline]
    fn key<'a>(&mut self, reading: &'a Reading<Sensor, V>) -> Cow<'a, Sensor> {
        let sensor = reading.sensor();
        self.latest.take_if(|latest| !latest.same_machine(sensor));
        Cow::Owned(self.latest.get_or_insert_with(|| Sensor::new(sensor.machine(), "")).clone())
    }
}

impl<V, P, O, M> Pipeline<Sensor, V, P, O, M> {
    /// Keeps one model for each machine, in place of one for each sensor, as
    /// [`Alerts`](super::Alerts) needs.
    pub fn by_machine(self) -> Pipeline<Sensor, V, ByMachine, O, M> {
        self.split_by_machine(ByMachine::default())
    }
}
