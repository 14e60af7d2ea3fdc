//! One tube on the calling thread, with no channel.

use std::{fmt::Debug, sync::Mutex, time::Instant};

use super::{
    front::{Engine, Visit},
    lock,
    merger::Deliver,
    router::{Route, Slot},
    shard::Shard,
};
use crate::{
    error::Result,
    event::Reading,
    learner::Operator,
    metrics::{Instruments, Shift},
};

pub(super) struct Inline<'a, S, V, K, O: Operator<S, V, K>> {
    operator: &'a O,
    outlet: &'a Mutex<dyn Deliver<O::Output> + 'a>,
    instruments: &'a Instruments,
    tube: usize,
    shard: Shard<K, O::State>,
    results: Vec<O::Output>,
}

impl<'a, S: Debug, V, K: Debug, O: Operator<S, V, K>> Inline<'a, S, V, K, O> {
    pub(super) fn new(
        operator: &'a O,
        outlet: &'a Mutex<dyn Deliver<O::Output> + 'a>,
        instruments: &'a Instruments,
    ) -> Self {
        let tube = instruments.add_tube();
        Self { operator, outlet, instruments, tube, shard: Shard::new(), results: Vec::new() }
    }

    fn serve(&mut self, readings: &[Reading<S, V>], route: &mut Route<K>) -> Result<()> {
        let mut done = 0;
        for (before, slot, signal) in route.signals.drain(..) {
            self.read(&readings[done..before], &route.slots[done..before])?;
            self.shard.signal(self.operator, slot as usize, signal, &mut self.results)?;
            done = before;
        }
        self.read(&readings[done..], &route.slots[done..])
    }

    fn read(&mut self, readings: &[Reading<S, V>], slots: &[Slot]) -> Result<()> {
        readings.iter().zip(slots).try_for_each(|(reading, &slot)| {
            self.shard.read(self.operator, slot as usize, reading, &mut self.results)
        })
    }
}

impl<S: Debug, V, K: Debug, O: Operator<S, V, K>> Engine<S, V, K> for Inline<'_, S, V, K, O> {
    type State = O::State;

    fn run(
        &mut self,
        readings: &mut Vec<Reading<S, V>>,
        route: &mut Route<K>,
        began: Instant,
    ) -> Result<()> {
        let shift = Shift { readings: readings.len(), ..Shift::default() };
        self.instruments.begin(shift.readings);
        let outcome = self.serve(readings, route);
        readings.clear();
        let now = Instant::now();
        self.instruments.served(self.tube, Shift { busy: now - began, ..shift });
        lock(self.outlet).deliver(&mut self.results, &route.arrivals, shift, now).and(outcome)
    }

    fn settle(&mut self) -> Result<()> {
        Ok(())
    }

    fn with_cell(&mut self, slot: Slot, visit: &mut Visit<'_, K, O::State>) {
        visit(self.shard.cell(slot as usize));
    }
}
