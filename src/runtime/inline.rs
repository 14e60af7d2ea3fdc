//! One tube on the calling thread, with no channel.

use std::{fmt::Debug, sync::Arc, time::Instant};

use super::{
    executor::{Executor, SharedOperator, SharedOutput, Visit},
    keys::Slot,
    route::Route,
    shard::Shard,
};
use crate::{
    error::Result,
    event::Reading,
    learner::Operator,
    metrics::{Instruments, Usage, lock},
};

pub(super) struct Inline<'a, S, V, K, O: Operator<S, V, K>> {
    operator: SharedOperator<'a, O>,
    output: SharedOutput<'a, O::Output>,
    instruments: Arc<Instruments>,
    tube: usize,
    shard: Shard<K, O::State>,
    results: Vec<O::Output>,
}

impl<'a, S: Debug, V, K: Debug, O: Operator<S, V, K>> Inline<'a, S, V, K, O> {
    pub(super) fn new(
        operator: SharedOperator<'a, O>,
        output: SharedOutput<'a, O::Output>,
        instruments: Arc<Instruments>,
    ) -> Self {
        let tube = instruments.add_tube();
        Self { operator, output, instruments, tube, shard: Shard::new(), results: Vec::new() }
    }

    fn serve(&mut self, readings: &[Reading<S, V>], route: &mut Route<K>) -> Result<()> {
        let mut done = 0;
        for (before, slot, signal) in route.signals.drain(..) {
            self.read(&readings[done..before], &route.slots[done..before])?;
            self.shard.signal(self.operator.get(), slot as usize, signal, &mut self.results)?;
            done = before;
        }
        self.read(&readings[done..], &route.slots[done..])
    }

    fn read(&mut self, readings: &[Reading<S, V>], slots: &[Slot]) -> Result<()> {
        let operator = self.operator.get();
        readings.iter().zip(slots).try_for_each(|(reading, &slot)| {
            self.shard.read(operator, slot as usize, reading, &mut self.results)
        })
    }
}

impl<S: Debug, V, K: Debug, O: Operator<S, V, K>> Executor<S, V, K> for Inline<'_, S, V, K, O> {
    type State = O::State;

    fn run(
        &mut self,
        readings: &mut Vec<Reading<S, V>>,
        route: &mut Route<K>,
        began: Instant,
    ) -> Result<()> {
        let usage = Usage { readings: readings.len(), ..Usage::default() };
        self.instruments.dequeued(usage.readings);
        let outcome = self.serve(readings, route);
        readings.clear();
        let now = Instant::now();
        self.instruments.served(self.tube, Usage { busy: now - began, ..usage });
        lock(&self.output).deliver(&mut self.results, &route.arrivals, usage, now).and(outcome)
    }

    fn settle(&mut self) -> Result<()> {
        Ok(())
    }

    fn with_cell(&mut self, slot: Slot, visit: &mut Visit<'_, K, O::State>) {
        visit(self.shard.cell(slot as usize));
    }
}
