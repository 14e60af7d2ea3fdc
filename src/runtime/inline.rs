//! One tube on the calling thread, with no channel.

use std::{fmt::Debug, sync::Mutex};

use super::{
    front::Engine,
    lock,
    merger::Deliver,
    router::{Signals, Slot},
    shard::{Shard, Signal},
};
use crate::{error::Result, event::Reading, learner::Operator};

/// Results are passed on at this many, since one tick can make a result for every key.
const MOST_RESULTS: usize = 1 << 14;

pub(super) struct Inline<'a, S, V, K, O: Operator<S, V, K>> {
    operator: &'a O,
    outlet: &'a Mutex<dyn Deliver<O::Output> + 'a>,
    shard: Shard<K, O::State>,
    results: Vec<O::Output>,
}

impl<'a, S, V, K: Debug, O: Operator<S, V, K>> Inline<'a, S, V, K, O> {
    pub(super) fn new(operator: &'a O, outlet: &'a Mutex<dyn Deliver<O::Output> + 'a>) -> Self {
        Self { operator, outlet, shard: Shard::new(), results: Vec::new() }
    }
}

impl<S: Debug, V, K: Debug, O: Operator<S, V, K>> Signals<K> for Inline<'_, S, V, K, O> {
    fn signal(&mut self, slot: Slot, signal: Signal<K>) -> Result<()> {
        if self.results.len() >= MOST_RESULTS {
            self.end_round()?;
        }
        self.shard.signal(self.operator, slot as usize, signal, &mut self.results)
    }
}

impl<S: Debug, V, K: Debug, O: Operator<S, V, K>> Engine<S, V, K> for Inline<'_, S, V, K, O> {
    type State = O::State;

    #[inline(always)]
    fn read(&mut self, slot: Slot, reading: Reading<S, V>) -> Result<()> {
        self.shard.read(self.operator, slot as usize, &reading, &mut self.results)
    }

    fn end_round(&mut self) -> Result<()> {
        lock(self.outlet).deliver(&mut self.results)
    }

    fn settle(&mut self) -> Result<()> {
        self.end_round()
    }

    fn with_cell(&mut self, slot: Slot, visit: &mut dyn FnMut(&mut Option<(K, O::State)>)) {
        visit(self.shard.cell(slot as usize));
    }
}
