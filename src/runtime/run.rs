//! A pipeline under way, driven one batch at a time from the calling thread.

use std::{fmt::Debug, sync::Mutex, thread, time::Instant};

use super::{
    Batch, Flow, Merger, Pipeline, Sink, Source,
    dealer::Dealer,
    inline::Inline,
    lock,
    merger::Outlet,
    pipeline::ClockOf,
    router::{Router, Signals, Slot},
    shard::{Signal, blame},
    splitter::Splitter,
    tubes::Tubes,
};
use crate::{
    error::{Error, Result, guard},
    event::Reading,
    learner::{Ending, Operator},
    metrics::Summary,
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
struct Front<S, V, P: Splitter<S, V>> {
    batch: Batch<S, V>,
    splitter: P,
    clock_of: ClockOf<S>,
    router: Router<P::Key>,
    readings: u64,
}

impl<S: Debug, V, P: Splitter<S, V>> Front<S, V, P> {
    fn step(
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

    fn drain(
        &mut self,
        source: &mut dyn Source<S, V>,
        engine: &mut impl Engine<S, V, P::Key>,
    ) -> Result<()> {
        while self.step(source, engine)? == Flow::More {}
        let mut slots = self.router.slots().into_iter();
        let closed =
            slots.try_for_each(|slot| engine.signal(slot, Signal::Close(Ending::InputEnded)));
        engine.settle().and(closed)
    }
}

impl<S, V, P, O, M> Pipeline<S, V, P, O, M>
where
    S: Debug + Send,
    V: Send,
    P: Splitter<S, V>,
    O: Operator<S, V, P::Key, State: Send, Output: Send> + Sync,
    M: Merger<O::Output> + Send,
{
    /// Runs until the source ends.
    ///
    /// The results, and their order, are the same for every number of threads.
    ///
    /// # Errors
    ///
    /// If a setting is impossible, or if the source, a stage or the sink fails or panics. The
    /// sink has then had every result from before the failure.
    pub fn run(
        self,
        mut source: impl Source<S, V>,
        sink: impl Sink<M::Output> + Send,
    ) -> Result<Summary> {
        let Self { splitter, operator, merger, clock_of, settings, .. } = self;
        settings.check()?;
        let started = Instant::now();
        let outlet = Mutex::new(Outlet { merger, sink, written: 0 });
        let (batch, router) = (Batch::new(settings.batch_size()), Router::new(settings));
        let mut front = Front { batch, splitter, clock_of, router, readings: 0 };

        if settings.threads == 1 {
            front.drain(&mut source, &mut Inline::new(&operator, &outlet))?;
        } else {
            let tubes = Tubes::new(&operator, settings.shards());
            thread::scope(|scope| {
                front.drain(&mut source, &mut Dealer::start(scope, &tubes, &outlet, settings)?)
            })?;
        }
        let mut outlet = lock(&outlet);
        outlet.pass(M::finish)?;
        Ok(Summary {
            readings: front.readings,
            sensors: front.router.opened,
            evicted: front.router.evicted,
            results: outlet.written,
            elapsed: started.elapsed(),
        })
    }
}
