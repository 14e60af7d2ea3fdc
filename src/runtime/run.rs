//! A pipeline under way, driven one batch at a time from the calling thread.

use std::{
    fmt::Debug,
    sync::{Arc, Mutex, MutexGuard},
    thread,
};

use super::{
    Batch, Flow, Merger, Pipeline, Sink, Source,
    clocks::Clocks,
    dealer::Dealer,
    front::{Engine, Front},
    inline::Inline,
    lock,
    merger::Outlet,
    router::{Entry, Route, Router},
    shards,
    sizer::Sizer,
    splitter::Splitter,
    tubes::Tubes,
};
use crate::{
    error::{Result, guard},
    learner::{Ending, Operator},
    metrics::Summary,
};

impl<S, V, P, O, M> Pipeline<S, V, P, O, M>
where
    S: Debug + Send + Sync,
    V: Send + Sync,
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
        let summary = self.run_until(&mut source, sink, |_| false)?;
        guard("source", || source.commit())?;
        Ok(summary)
    }

    /// Runs until the source ends, short of its last commit, or until `stop` says so.
    pub(super) fn run_until(
        self,
        source: &mut dyn Source<S, V>,
        sink: impl Sink<M::Output> + Send,
        stop: impl Fn(Flow) -> bool,
    ) -> Result<Summary> {
        self.drive(sink, |run| {
            loop {
                match run.step(source)? {
                    flow if stop(flow) => return Ok(()),
                    Flow::More => {}
                    Flow::Commit => {
                        run.save_sink()?;
                        guard("source", || source.commit())?;
                    }
                    Flow::End => return run.finish().and_then(|()| run.save_sink()),
                }
            }
        })
    }

    /// Starts the threads, lets `driver` step the run, and ends them.
    pub(crate) fn drive<W: Sink<M::Output> + Send>(
        self,
        sink: W,
        driver: impl FnOnce(&mut Run<'_, S, V, P, O, M, W>) -> Result<()>,
    ) -> Result<Summary> {
        let Self { splitter, operator, merger, clock_of, settings, forecast, instruments, .. } =
            self;
        settings.check()?;
        let outlet = &Mutex::new(Outlet::new(merger, sink, Arc::clone(&instruments)));
        let instruments = &*instruments;
        let (batch, router) = (Batch::new(settings.batch_size()), Router::new(settings));
        let front = Front { batch, splitter, clock_of, router, route: Route::new(), instruments };
        let tubes = (settings.threads > 1)
            .then(|| Tubes::new(&operator, shards(settings.threads), instruments));

        let sizer = settings.budget.map(|budget| Sizer::new(budget, settings.threads, forecast));

        instruments.start(settings.threads);
        let outcome = thread::scope(|scope| {
            let back = match &tubes {
                Some(tubes) => Back::Threads(Dealer::start(scope, tubes, outlet, settings, sizer)?),
                None => Back::Inline(Inline::new(&operator, outlet, instruments)),
            };
            let mut run = Run { operator: &operator, front, back, outlet };
            driver(&mut run)?;
            run.back.engine().settle()
        });
        instruments.stop();
        outcome.map(|()| instruments.summary())
    }
}

#[expect(clippy::large_enum_variant, reason = "a run has only one")]
enum Back<'a, S: Debug, V, K: Debug, O: Operator<S, V, K>> {
    Inline(Inline<'a, S, V, K, O>),
    Threads(Dealer<'a, S, V, K, O>),
}

impl<S: Debug, V, K: Debug, O: Operator<S, V, K>> Back<'_, S, V, K, O> {
    fn engine(&mut self) -> &mut dyn Engine<S, V, K, State = O::State> {
        match self {
            Self::Inline(inline) => inline,
            Self::Threads(dealer) => dealer,
        }
    }
}

pub(crate) struct Run<'a, S: Debug, V, P: Splitter<S, V>, O: Operator<S, V, P::Key>, M, W> {
    pub(crate) operator: &'a O,
    front: Front<'a, S, V, P>,
    back: Back<'a, S, V, P::Key, O>,
    outlet: &'a Mutex<Outlet<M, W>>,
}

impl<S: Debug, V, P: Splitter<S, V>, O: Operator<S, V, P::Key>, M, W> Run<'_, S, V, P, O, M, W> {
    /// Takes one batch from the source, and sends it on its way.
    pub(crate) fn step(&mut self, source: &mut dyn Source<S, V>) -> Result<Flow> {
        self.front.step(source, self.back.engine())
    }

    /// Like [`step`](Self::step), for one `part` of the input, which has its own `clocks`.
    #[cfg(feature = "kafka")]
    pub(crate) fn step_part(
        &mut self,
        part: u32,
        clocks: &mut Clocks,
        source: &mut dyn Source<S, V>,
    ) -> Result<Flow> {
        self.front.router.part = part;
        std::mem::swap(&mut self.front.router.clocks, clocks);
        let flow = self.step(source);
        std::mem::swap(&mut self.front.router.clocks, clocks);
        flow
    }

    /// Tells every key, and then the merger, that the input has ended.
    pub(crate) fn finish(&mut self) -> Result<()>
    where
        M: Merger<O::Output>,
        W: Sink<M::Output>,
    {
        self.front.close(&self.front.router.slots(), Ending::InputEnded, self.back.engine())?;
        lock(self.outlet).finish()
    }

    /// Finishes and drops the states of the `chosen` keys, and says how many there were.
    pub(crate) fn reset(&mut self, chosen: impl Fn(&P::Key) -> bool) -> Result<u64> {
        let slots = self.front.router.retain(|entry| !chosen(&entry.key));
        self.front.close(&slots, Ending::Reset, self.back.engine())?;
        Ok(slots.len() as u64)
    }

    fn save_sink<T>(&mut self) -> Result<()>
    where
        W: Sink<T>,
    {
        let mut paused = self.pause()?;
        guard("sink", || paused.outlet.sink.save()).map(drop)
    }

    /// Waits for every round that is under way: the barrier at which checkpoints are cut.
    pub(crate) fn pause(&mut self) -> Result<Paused<'_, S, V, P, O::State, M, W>> {
        let engine = self.back.engine();
        engine.settle()?;
        let Front { splitter, router, .. } = &mut self.front;
        Ok(Paused { splitter, outlet: lock(self.outlet), router, engine })
    }
}

/// Every part of a run, at rest. `T` is the state of a key.
pub(crate) struct Paused<'a, S, V, P: Splitter<S, V>, T, M, W> {
    pub(crate) splitter: &'a mut P,
    pub(crate) outlet: MutexGuard<'a, Outlet<M, W>>,
    router: &'a mut Router<P::Key>,
    engine: &'a mut dyn Engine<S, V, P::Key, State = T>,
}

impl<S, V, P: Splitter<S, V>, T, M, W> Paused<'_, S, V, P, T, M, W> {
    pub(crate) fn clocks(&mut self) -> &mut Clocks {
        &mut self.router.clocks
    }

    /// Visits each key's state, in order of first sight.
    pub(crate) fn try_for_each(
        &mut self,
        mut visit: impl FnMut(&Entry<P::Key>, &T) -> Result<()>,
    ) -> Result<()> {
        self.router.slots().into_iter().try_for_each(|slot| {
            let (entry, mut outcome) = (&*self.router.entry(slot), Ok(()));
            self.engine.with_cell(slot, &mut |cell| {
                outcome = cell.iter().try_for_each(|(_, state)| visit(entry, state));
            });
            outcome
        })
    }

    /// Adds the state of a key, unless it has one already.
    pub(crate) fn insert(&mut self, entry: Entry<P::Key>, state: T) -> Result<()> {
        if self.router.contains(&entry.key) {
            return Ok(());
        }
        let mut filled = Some((entry.key.clone(), state));
        let slot = self.router.insert(entry)?;
        self.engine.with_cell(slot, &mut |cell| *cell = filled.take());
        Ok(())
    }

    /// Drops the states of the keys that are not to be kept, with no word to the operator.
    #[cfg(feature = "kafka")]
    pub(crate) fn retain(&mut self, keep: impl FnMut(&Entry<P::Key>) -> bool) {
        for slot in self.router.retain(keep) {
            self.engine.with_cell(slot, &mut |cell| *cell = None);
        }
    }
}
