//! From the source to the engine: the splitter's loop.

use std::fmt::Debug;

use super::{
    Batch, Flow, Source,
    pipeline::ClockOf,
    router::{Router, Signals, Slot},
    shard::blame,
    splitter::Splitter,
};
use crate::{
    error::{Error, Result, guard},
    event::Reading,
};

/// What runs the operator: the calling thread itself, or tubes behind a dealer.
pub(super) trait Engine<S, V, K>: Signals<K> {
    type State;

    fn read(&mut self, slot: Slot, reading: Reading<S, V>) -> Result<()>;

    /// Sends what it was given on its way.
    fn end_round(&mut self) -> Result<()>;

    /// Waits until all that it was given has reached the sink.
    fn settle(&mut self) -> Result<()>;

    /// Visits a slot's state. Only for a settled engine.
    fn with_cell(&mut self, slot: Slot, visit: &mut dyn FnMut(&mut Option<(K, Self::State)>));
}

/// The splitter's thread: everything between the source and the engine.
pub(super) struct Front<S, V, P: Splitter<S, V>> {
    pub(super) batch: Batch<S, V>,
    pub(super) splitter: P,
    pub(super) clock_of: ClockOf<S>,
    pub(super) router: Router<P::Key>,
    pub(super) readings: u64,
}

impl<S: Debug, V, P: Splitter<S, V>> Front<S, V, P> {
    /// Takes one batch from the source, and sends it on its way.
    pub(super) fn step(
        &mut self,
        source: &mut dyn Source<S, V>,
        engine: &mut impl Engine<S, V, P::Key>,
    ) -> Result<Flow> {
        let flow = guard("source", || source.fill(&mut self.batch));
        match self.split(engine).and(flow) {
            Ok(flow) => engine.end_round().map(|()| flow),
            // What came before the failure is kept, and an earlier failure comes first.
            Err(error) => engine.settle().and(Err(error)),
        }
    }

    fn split(&mut self, engine: &mut impl Engine<S, V, P::Key>) -> Result<()> {
        let Self { batch, splitter, clock_of, router, readings } = self;
        *readings += batch.readings.len() as u64;
        for reading in batch.readings.drain(..) {
            let blame = |error: Error| blame(error, reading.sensor());
            let key = guard("splitter", || Ok(splitter.key(&reading))).map_err(blame)?;
            let slot = match router.known(&key) {
                Some(slot) => slot,
                None => {
                    let clock = || guard("clock", || Ok(clock_of(reading.sensor()))).map_err(blame);
                    router.route(&key, reading.clock(), clock, engine)?
                }
            };
            drop(key);
            engine.read(slot, reading)?;
        }
        router.pass(std::mem::take(&mut batch.quiet), engine)
    }
}
