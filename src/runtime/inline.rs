//! One tube on the calling thread, with no channel.

use std::{
    fmt::Debug,
    mem, slice,
    sync::{Arc, atomic::AtomicBool},
    time::Instant,
};

use super::{
    deal::Deal,
    executor::{Executor, SharedOperator, SharedOutput, Visit},
    gather::Results,
    keys::Slot,
    route::Route,
    shard::Shard,
    sink::RowEncoder,
    work::Work,
};
use crate::{
    error::Result,
    event::Reading,
    learner::Operator,
    metrics::{Instruments, Usage, lock},
};

/// A round with fewer readings is run as it comes.
const WORTH_SORTING: usize = 256;

pub(super) struct Inline<'a, S, V, K, O: Operator<S, V, K>> {
    operator: SharedOperator<'a, O>,
    encoder: Option<Box<dyn RowEncoder<O::Output>>>,
    output: SharedOutput<'a, O::Output>,
    instruments: Arc<Instruments>,
    tube: usize,
    shard: Shard<K, O::State>,
    /// The buffers for running a round key by key.
    deal: Deal<S, V, K>,
    work: Work<O::Output>,
    results: Results<O::Output>,
}

impl<'a, S: Debug, V, K: Debug, O: Operator<S, V, K>> Inline<'a, S, V, K, O> {
    pub(super) fn new(
        operator: SharedOperator<'a, O>,
        encoder: Option<Box<dyn RowEncoder<O::Output>>>,
        output: SharedOutput<'a, O::Output>,
        instruments: Arc<Instruments>,
    ) -> Self {
        let tube = instruments.add_tube();
        let (shard, deal) = (Shard::new(), Deal::new(1));
        let (work, results) = (Work::default(), Results::default());
        Self { operator, encoder, output, instruments, tube, shard, deal, work, results }
    }

    fn serve_by_key(
        &mut self,
        readings: &mut Vec<Reading<S, V>>,
        route: &mut Route<K>,
    ) -> Result<()> {
        let Self { operator, encoder, shard, deal, work, results, .. } = self;
        deal.load(readings, route);
        deal.sort(true);
        work.run(operator.get(), (0, shard), deal, &AtomicBool::new(false));
        let outcome = results.gather(deal, slice::from_mut(work), encoder.as_deref());
        // The source gets back the buffer that is in the cache.
        mem::swap(&mut deal.readings, readings);
        deal.clear();
        outcome
    }

    fn serve_in_order(&mut self, readings: &[Reading<S, V>], route: &mut Route<K>) -> Result<()> {
        let mut done = 0;
        for (before, slot, signal) in route.signals.drain(..) {
            self.read(&readings[done..before], &route.slots[done..before])?;
            self.shard.signal(
                self.operator.get(),
                slot as usize,
                signal,
                &mut self.results.rows,
            )?;
            done = before;
        }
        self.read(&readings[done..], &route.slots[done..])
    }

    fn read(&mut self, readings: &[Reading<S, V>], slots: &[Slot]) -> Result<()> {
        let operator = self.operator.get();
        readings.iter().zip(slots).try_for_each(|(reading, &slot)| {
            self.shard.read(operator, slot as usize, reading, &mut self.results.rows)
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
        let outcome = if self.operator.get().prefers_series() && readings.len() >= WORTH_SORTING {
            self.serve_by_key(readings, route)
        } else {
            let outcome = self.serve_in_order(readings, route);
            self.results.encode(self.encoder.as_deref());
            outcome
        };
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
