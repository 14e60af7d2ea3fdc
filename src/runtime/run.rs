//! A pipeline under way, which its caller steps.

use std::{
    fmt::{self, Debug},
    mem,
    sync::{Arc, Mutex, MutexGuard},
    thread::Scope,
    time::{Duration, Instant},
};

use super::{
    Batch, BySensor, Clocks, Flow, Merger, PassOn, Pipeline, Sink, Source, Splitter,
    autoscaler::Autoscaler,
    dispatcher::Dispatcher,
    executor::{Executor, SharedOperator},
    gather::Results,
    ingest::Ingest,
    inline::Inline,
    keys::{KeyEntry, Slot},
    output::{Deliver, Output},
    route::Route,
    router::Router,
    settings::shards,
    source,
    threads::Threads,
    tubes::Tubes,
};
use crate::{
    error::{Error, Result, guard},
    event::{Reading, Sensor},
    learner::{Emitter, Ending, Operator, Stages},
    metrics::{Instruments, Role, Summary, Usage, lock},
};

/// A [`Pipeline`] under way: push readings into it, let time pass, look at its models, save
/// [checkpoints](Self::checkpoint), and stop it. [`Pipeline::start`] makes one.
///
/// Each call takes effect at its place in the stream, so the results are the same for any number
/// of threads. After a stage or the sink has failed, every call fails.
///
/// ```
/// use std::sync::mpsc;
/// use streamlearner::{Pipeline, Reading, Sensor, Timestamp, sink};
///
/// let (sender, alarms) = mpsc::channel();
/// let mut run = Pipeline::builder()
///     .model(|_sensor| 0.0)
///     .train(|total, reading| *total += reading.value())
///     .predict(|&total, _| (total > 10.0).then_some(total))
///     .threads(2)
///     .start(sink::for_each(move |total| _ = sender.send(total)))?;
///
/// let meter = Sensor::new("press", "energy");
/// run.push([4.0, 5.0].map(|value| Reading::new(meter.clone(), Timestamp::default(), value)))?;
/// assert_eq!(run.query(&meter, |total| *total)?, Some(9.0));
///
/// run.push([Reading::new(meter, Timestamp::default(), 3.0)])?;
/// assert_eq!(run.finish()?.readings(), 3);
/// assert_eq!(Vec::from_iter(alarms), [12.0]);
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[must_use = "a run does nothing until readings are pushed into it"]
pub struct Run<'a, S = Sensor, V = f64, P = BySensor, O = Stages, M = PassOn>
where
    P: Splitter<S, V>,
    O: Operator<S, V, P::Key>,
    M: Merger<O::Output>,
{
    pub(super) ingest: Ingest<'a, S, V, P, O::State>,
    operator: SharedOperator<'a, O>,
    output: Arc<Mutex<Output<'a, M, M::Output>>>,
    failed: bool,
    /// Comes after `ingest`, so that it is dropped once the threads have ended.
    instruments: Running,
}

/// Stops the instruments' clocks however the run ends.
struct Running(Arc<Instruments>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl<S, V, P, O, M> Pipeline<S, V, P, O, M>
where
    S: Debug + Send + Sync,
    V: Send + Sync,
    P: Splitter<S, V>,
{
    /// Starts the threads, and gives the [`Run`] to the caller.
    ///
    /// # Errors
    ///
    /// If a setting is impossible, or a stage was given twice.
    pub fn start(
        self,
        sink: impl Sink<M::Output> + Send + 'static,
    ) -> Result<Run<'static, S, V, P, O, M>>
    where
        Self: 'static,
        O: Operator<S, V, P::Key, State: Send, Output: Send> + Send + Sync,
        M: Merger<O::Output> + Send,
    {
        let (pipeline, operator) = self.take_operator();
        pipeline.launch(SharedOperator(Arc::new(operator)), Box::new(sink), Threads::unscoped())
    }

    /// Like [`start`](Self::start), for stages or a sink that borrow from outside a `scope`.
    ///
    /// # Errors
    ///
    /// As `start`.
    pub fn start_scoped<'a>(
        self,
        scope: &'a Scope<'a, '_>,
        sink: impl Sink<M::Output> + Send + 'a,
    ) -> Result<Run<'a, S, V, P, O, M>>
    where
        Self: 'a,
        O: Operator<S, V, P::Key, State: Send, Output: Send> + Send + Sync,
        M: Merger<O::Output> + Send,
    {
        let (pipeline, operator) = self.take_operator();
        pipeline.launch(SharedOperator(Arc::new(operator)), Box::new(sink), Threads::scoped(scope))
    }
}

impl<S, V, P, M> Pipeline<S, V, P, (), M>
where
    S: Debug + Send + Sync,
    V: Send + Sync,
    P: Splitter<S, V>,
{
    /// Starts a pipeline whose `operator` has been taken out.
    pub(super) fn launch<'a, O>(
        self,
        operator: SharedOperator<'a, O>,
        sink: Box<dyn Sink<M::Output> + Send + 'a>,
        threads: Threads<'a>,
    ) -> Result<Run<'a, S, V, P, O, M>>
    where
        Self: 'a,
        O: Operator<S, V, P::Key, State: Send, Output: Send> + 'a,
        M: Merger<O::Output> + Send,
    {
        let Self { splitter, merger, clock_of, settings, calls, forecast, instruments, .. } = self;
        settings.check().and(calls.check())?;
        instruments.start(settings.threads);
        let running = Running(Arc::clone(&instruments));
        let encoder = sink.encoder().and_then(|encoder| merger.delegate(encoder));
        let output =
            Output { merger, sink, written: 0, to_skip: 0, instruments: Arc::clone(&instruments) };
        let output = Arc::new(Mutex::new(output));

        let executor: Box<dyn Executor<S, V, P::Key, State = O::State> + Send> = if settings.threads
            == 1
        {
            Box::new(Inline::new(operator.clone(), encoder, output.clone(), instruments.clone()))
        } else {
            let shards = shards(settings.threads);
            let tubes = Tubes::new(operator.clone(), encoder, shards, instruments.clone());
            let autoscaler =
                (settings.budget).map(|budget| Autoscaler::new(budget, settings.threads, forecast));
            Box::new(Dispatcher::start(threads, tubes, output.clone(), settings, autoscaler)?)
        };
        let of_router = operator.clone();
        let ticks_of = move |key: &P::Key| guard("operator", || Ok(of_router.get().ticks(key)));
        let (batch, router) =
            (Batch::new(settings.batch_size()), Router::new(settings, Box::new(ticks_of)));
        let ingest = Ingest {
            batch,
            splitter,
            by_sensor: calls.split_by_sensor(),
            clock_of,
            router,
            route: Route::new(),
            executor,
            instruments,
            snapshot: None,
        };
        Ok(Run { ingest, operator, output, failed: false, instruments: running })
    }
}

impl<'a, S, V, P, O, M> Run<'a, S, V, P, O, M>
where
    S: Debug,
    P: Splitter<S, V>,
    O: Operator<S, V, P::Key>,
    M: Merger<O::Output>,
{
    /// Sends readings on their way. With several threads, their results may reach the sink later.
    pub fn push(&mut self, readings: impl IntoIterator<Item = Reading<S, V>>) -> Result<()> {
        let mut source = source::iter(readings);
        while self.step(&mut source)? == Flow::More {}
        Ok(())
    }

    /// Like [`push`](Self::push), with one batch of `source`. Says what follows that batch.
    pub fn step(&mut self, source: &mut dyn Source<S, V>) -> Result<Flow> {
        let output = Arc::clone(&self.output);
        self.attempt(|ingest| {
            let _timer = ingest.instruments.time_serial(Role::Splitter);
            let asked = Instant::now();
            let flow = ingest.batch.fill_from(source, asked);
            if mem::take(&mut ingest.batch.replayed) {
                ingest.executor.settle()?;
                lock(&output).to_skip = u64::MAX;
                let outcome = ingest.split(asked).and(ingest.executor.settle());
                lock(&output).to_skip = 0;
                return outcome.and(flow);
            }
            // The readings before a source's failure still count, and one of them may fail first.
            ingest.split(asked).and(flow).or_else(|error| ingest.executor.settle().and(Err(error)))
        })
    }

    /// Lets `span` of event time pass on every clock with no reading, as while a live feed is
    /// quiet. Keys are [ticked](Pipeline::tick) and [evicted](Pipeline::evict_after) as is due.
    pub fn tick(&mut self, span: Duration) -> Result<()> {
        self.ingest.batch.set_idle(span);
        self.push([])
    }

    /// Waits until the sink has had the results of every reading so far.
    pub fn flush(&mut self) -> Result<()> {
        self.attempt(|ingest| ingest.executor.settle())
    }

    /// Calls `look` with the model of `key` as every reading so far has left it, if there is one.
    pub fn query<R>(
        &mut self,
        key: &P::Key,
        look: impl FnOnce(&mut O::State) -> R,
    ) -> Result<Option<R>> {
        self.flush()?;
        Ok(self.ingest.router.slot_of(key).and_then(|slot| self.with_state(slot, |_, it| look(it))))
    }

    /// Like [`query`](Self::query), for a `change` that needs the operator or has results.
    pub(crate) fn update<R>(
        &mut self,
        key: &P::Key,
        change: impl FnOnce(&O, &mut O::State, &mut Emitter<'_, O::Output>) -> R,
    ) -> Result<Option<R>>
    where
        M: Send,
    {
        let (operator, mut results) = (self.operator.clone(), Results::default());
        let outcome = self.query(key, |state| {
            change(operator.get(), state, &mut Emitter::new(&mut results.rows))
        })?;
        self.output().deliver(&mut results, &[], Usage::default(), Instant::now())?;
        Ok(outcome)
    }

    /// The keys that have a model, in order of first sight.
    pub fn keys(&mut self) -> Vec<P::Key> {
        let router = &mut self.ingest.router;
        router.slots().into_iter().map(|slot| router.entry(slot).key.clone()).collect()
    }

    /// Finishes and drops the models of the `chosen` keys, as after a repair, and counts them.
    pub fn reset(&mut self, chosen: impl Fn(&P::Key) -> bool) -> Result<u64> {
        self.reset_entries(|entry| chosen(&entry.key))
    }

    /// The run so far.
    pub fn summary(&self) -> Summary {
        self.instruments.0.summary()
    }

    /// Tells the models, the merger and the sink that the input has ended, and stops.
    pub fn finish(mut self) -> Result<Summary> {
        self.finish_models()?;
        self.save_sink()?;
        self.close_sink()?;
        self.into_summary()
    }

    /// Makes the results so far safe, and ends the threads. No model is told that the input has
    /// ended, so open incidents stay open for a run that goes on from a checkpoint.
    pub fn stop(mut self) -> Result<Summary> {
        self.save_sink()?;
        self.into_summary()
    }

    pub(crate) fn fail(&mut self) {
        self.failed = true;
    }

    /// Does `work`, unless a failure has left the models half changed.
    fn attempt<R>(
        &mut self,
        work: impl FnOnce(&mut Ingest<'a, S, V, P, O::State>) -> Result<R>,
    ) -> Result<R> {
        if self.failed {
            return Err(Error::other("the run has failed already"));
        }
        work(&mut self.ingest).inspect_err(|_| self.failed = true)
    }

    fn with_state<R>(
        &mut self,
        slot: Slot,
        visit: impl FnOnce(&KeyEntry<P::Key>, &mut O::State) -> R,
    ) -> Option<R> {
        let (entry, mut visit, mut found) = (&*self.ingest.router.entry(slot), Some(visit), None);
        self.ingest.executor.with_cell(slot, &mut |cell| {
            found = cell.as_mut().zip(visit.take()).map(|((_, state), visit)| visit(entry, state));
        });
        found
    }

    pub(super) fn into_summary(mut self) -> Result<Summary> {
        self.flush()?;
        let instruments = Arc::clone(&self.instruments.0);
        drop(self);
        Ok(instruments.summary())
    }

    pub(super) fn finish_models(&mut self) -> Result<()> {
        self.attempt(|ingest| ingest.close(&ingest.router.slots(), Ending::InputEnded))?;
        self.output().finish()
    }

    pub(super) fn close_sink(&mut self) -> Result<()> {
        guard("sink", || self.output().sink.close())
    }

    /// Waits until every result so far is safe, and returns what a checkpoint keeps of the sink.
    pub(crate) fn save_sink(&mut self) -> Result<Vec<u8>> {
        self.flush()?;
        guard("sink", || self.output().sink.save())
    }

    pub(crate) fn reset_entries(
        &mut self,
        chosen: impl Fn(&KeyEntry<P::Key>) -> bool,
    ) -> Result<u64> {
        self.attempt(|ingest| {
            let slots = ingest.router.slots_where(chosen);
            let closed = ingest.close(&slots, Ending::Reset);
            ingest.router.remove(&slots);
            closed.map(|()| slots.len() as u64)
        })
    }

    /// Drops the models and clocks of partitions that have moved away, with no word to the models.
    pub(super) fn discard(&mut self, partitions: &[u32]) -> Result<()> {
        self.flush()?;
        let slots = self.ingest.router.slots_where(|entry| partitions.contains(&entry.partition));
        self.ingest.router.remove(&slots);
        for slot in slots {
            self.ingest.executor.with_cell(slot, &mut |cell| *cell = None);
        }
        partitions.iter().for_each(|&partition| *self.clocks(partition) = Clocks::default());
        Ok(())
    }

    /// Visits each key's state, in order of first sight.
    pub(crate) fn try_for_each(
        &mut self,
        mut visit: impl FnMut(&KeyEntry<P::Key>, &mut O::State) -> Result<()>,
    ) -> Result<()> {
        self.flush()?;
        let mut slots = self.ingest.router.slots().into_iter();
        slots.try_for_each(|slot| self.with_state(slot, &mut visit).unwrap_or(Ok(())))
    }

    /// Adds the restored state of a key, unless the key has one already.
    pub(crate) fn insert(&mut self, entry: KeyEntry<P::Key>, state: O::State) -> Result<()> {
        self.flush()?;
        if self.ingest.router.slot_of(&entry.key).is_none() {
            let mut filled = Some((entry.key.clone(), state));
            let slot = self.ingest.router.insert(entry)?;
            self.ingest.executor.with_cell(slot, &mut |cell| *cell = filled.take());
        }
        Ok(())
    }

    pub(crate) fn clocks(&mut self, partition: u32) -> &mut Clocks {
        self.ingest.router.select(partition)
    }

    pub(crate) fn with_stages<R>(&mut self, visit: impl FnOnce(&mut P, &mut M) -> R) -> R {
        visit(&mut self.ingest.splitter, &mut lock(&self.output).merger)
    }

    pub(crate) fn restore_sink(&mut self, saved: &[u8]) -> Result<()> {
        guard("sink", || self.output().sink.restore(saved))
    }

    pub(crate) fn operator(&self) -> &O {
        self.operator.get()
    }

    pub(super) fn output(&self) -> MutexGuard<'_, Output<'a, M, M::Output>> {
        lock(&self.output)
    }
}

impl<S, V, P, O, M> Debug for Run<'_, S, V, P, O, M>
where
    P: Splitter<S, V>,
    O: Operator<S, V, P::Key>,
    M: Merger<O::Output>,
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("failed", &self.failed).finish_non_exhaustive()
    }
}
