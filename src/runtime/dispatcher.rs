//! The executor for several threads: it hands rounds to the tubes, and bounds how many are under
//! way.

use std::{
    fmt::Debug,
    mem,
    sync::{Arc, atomic::Ordering},
    time::Instant,
};

use crossbeam_channel::{Receiver, Sender};

use super::{
    autoscaler::Autoscaler,
    executor::{Executor, SharedOutput, Visit},
    keys::Slot,
    round::{self, Round, Task, Work},
    route::Route,
    settings::Settings,
    threads::Threads,
    tubes::{Tubes, WorkOf},
};
use crate::{
    error::{Result, guard},
    event::Reading,
    learner::Operator,
    metrics::lock,
};

/// A round that has left the merger: how many tasks it had, and its emptied buffers.
type Receipt<W> = Result<(usize, Vec<W>)>;

type ToMerger<W> = Sender<Arc<Round<W>>>;

pub(super) struct Dispatcher<'a, S: Debug, V, K: Debug, O: Operator<S, V, K>> {
    tubes: Arc<Tubes<'a, S, V, K, O>>,
    threads: usize,
    /// With the time at which the run started.
    autoscaler: Option<(Autoscaler, Instant)>,
    batch_size: usize,
    /// The round that is being made: a piece of work for each shard.
    pieces: Vec<WorkOf<S, V, K, O>>,
    spare: Vec<WorkOf<S, V, K, O>>,
    spare_batches: Vec<Vec<Reading<S, V>>>,
    to_merger: ToMerger<WorkOf<S, V, K, O>>,
    receipts: Receiver<Receipt<WorkOf<S, V, K, O>>>,
    rounds_out: usize,
    tasks_out: usize,
    /// Owns the threads and waits for them when dropped, so it must come after `to_merger`.
    start_tube: Box<dyn Fn() -> Result<()> + Send + 'a>,
}

impl<'a, S, V, K, O> Dispatcher<'a, S, V, K, O>
where
    S: Debug + Send + Sync + 'a,
    V: Send + Sync + 'a,
    K: Debug + Send + 'a,
    O: Operator<S, V, K, State: Send, Output: Send> + 'a,
{
    /// Starts the tubes and the merger. They end when the dispatcher is dropped.
    pub(super) fn start(
        threads: Threads<'a>,
        tubes: Tubes<'a, S, V, K, O>,
        output: SharedOutput<'a, O::Output>,
        settings: Settings,
        autoscaler: Option<Autoscaler>,
    ) -> Result<Self> {
        // Both channels are bounded by the count of rounds that are out.
        let (to_merger, rounds) = crossbeam_channel::unbounded::<Arc<Round<WorkOf<S, V, K, O>>>>();
        let (to_dispatcher, receipts) = crossbeam_channel::unbounded();
        let tubes = Arc::new(tubes);
        let (of_merger, of_starter) = (Arc::clone(&tubes), Arc::clone(&tubes));
        threads.spawn("merger".into(), move || {
            let mut merged = Vec::new();
            for round in rounds {
                let mut pieces = round.wait();
                let began = Instant::now();
                let usage = pieces.iter().map(|work| work.usage(began)).sum();
                let outcome = guard("merger", || {
                    let outcome = round::merge(&mut pieces, &mut merged);
                    lock(&output).deliver(&mut merged, &round.arrivals, usage, began).and(outcome)
                });
                let failed = outcome.is_err();
                if to_dispatcher.send(outcome.map(|()| (round.tasks, pieces))).is_err() || failed {
                    break;
                }
            }
            of_merger.halted.store(true, Ordering::Relaxed);
        })?;
        let mut dispatcher = Self {
            threads: 0,
            autoscaler: autoscaler.map(|autoscaler| (autoscaler, Instant::now())),
            batch_size: settings.batch_size(),
            pieces: (0..tubes.shards()).map(|_| Work::default()).collect(),
            spare_batches: Vec::new(),
            spare: Vec::new(),
            to_merger,
            receipts,
            rounds_out: 0,
            tasks_out: 0,
            start_tube: Box::new(move || {
                let (tubes, tube) = (Arc::clone(&of_starter), of_starter.instruments.add_tube());
                threads.spawn(format!("tube {}", tube + 1), move || tubes.serve(tube))
            }),
            tubes,
        };
        dispatcher.resize(settings.threads)?;
        Ok(dispatcher)
    }
}

/// A slot's shard, and its index there. The number of `shards` is a power of two.
#[inline(always)]
fn locate(slot: Slot, shards: usize) -> (usize, u32) {
    (slot as usize & (shards - 1), slot >> shards.trailing_zeros())
}

impl<S: Debug, V, K: Debug, O: Operator<S, V, K>> Dispatcher<'_, S, V, K, O> {
    /// No shard belongs to a tube, so tubes can come and go at any moment.
    fn resize(&mut self, threads: usize) -> Result<()> {
        while self.threads < threads {
            (self.start_tube)()?;
            self.threads += 1;
        }
        (threads..self.threads).for_each(|_| self.tubes.retire());
        self.threads = threads;
        Ok(())
    }

    fn keep_budget(&mut self) -> Result<()> {
        if let Some((autoscaler, started)) = &mut self.autoscaler {
            let threads = autoscaler.size(started.elapsed(), self.tubes.instruments.workload());
            if threads != self.threads {
                self.tubes.instruments.resized(threads);
                self.resize(threads)?;
            }
        }
        Ok(())
    }

    /// Makes a task of each reading and signal in `route`, and returns how many.
    fn assign_tasks(&mut self, route: &mut Route<K>) -> usize {
        let pieces = &mut self.pieces[..];
        let (mut position, mut done) = (0, 0);
        let mut signals = route.signals.drain(..);
        loop {
            let next = signals.next();
            let before = next.as_ref().map_or(route.slots.len(), |&(before, ..)| before);
            for (reading, &slot) in (done as u32..).zip(&route.slots[done..before]) {
                let (shard, index) = locate(slot, pieces.len());
                pieces[shard].tasks.push(Task { position, index, reading });
                position += 1;
            }
            let Some((_, slot, signal)) = next else { return position as usize };
            let (shard, index) = locate(slot, pieces.len());
            pieces[shard].tasks.push(Task { position, index, reading: Task::SIGNAL });
            pieces[shard].signals.push(signal);
            (position, done) = (position + 1, before);
        }
    }

    fn send_round(&mut self, batch: Vec<Reading<S, V>>, route: &mut Route<K>, began: Instant) {
        let (tasks, batch) = (self.assign_tasks(route), Arc::new(batch));
        let busy = self.pieces.iter().filter(|work| !work.tasks.is_empty()).count();
        let round = Arc::new(Round::new(tasks, mem::take(&mut route.arrivals), busy));
        let now = Instant::now();
        self.tubes.instruments.dispatched(now - began);
        for (shard, work) in self.pieces.iter_mut().enumerate() {
            if !work.tasks.is_empty() {
                work.readings = work.tasks.len() - work.signals.len();
                (work.batch, work.since) = (Some(Arc::clone(&batch)), now);
                let work = mem::replace(work, self.spare.pop().unwrap_or_default());
                self.tubes.submit(shard, work, Arc::clone(&round));
            }
        }
        self.rounds_out += 1;
        self.tasks_out += tasks;
        // If the merger has failed, its error is waiting among the receipts.
        let _ = self.to_merger.send(round);
    }

    /// Takes back the rounds that are done, and waits for more while `must_wait` holds.
    fn collect(&mut self, must_wait: impl Fn(&Self) -> bool) -> Result<()> {
        while !self.receipts.is_empty() || must_wait(self) {
            // The merger goes only after a failure, and that has been returned already.
            let Ok(receipt) = self.receipts.recv() else { break };
            let (tasks, mut pieces) = receipt?;
            // The pieces share the batch, so only the last one gets it back.
            for mut batch in
                pieces.iter_mut().filter_map(|work| Arc::into_inner(work.batch.take()?))
            {
                batch.clear();
                self.spare_batches.push(batch);
            }
            self.rounds_out -= 1;
            self.tasks_out -= tasks;
            self.spare.extend(pieces);
        }
        Ok(())
    }

    /// Enough is under way to keep every tube busy: more would only add to the latency.
    ///
    /// Even tiny batches get a backlog, so that other tubes have work while one reading is slow.
    fn is_saturated(&self) -> bool {
        self.rounds_out >= 32 * self.threads
            || self.tasks_out >= (self.threads + 2) * self.batch_size.max(32)
    }
}

impl<S: Debug, V, K: Debug, O: Operator<S, V, K>> Executor<S, V, K> for Dispatcher<'_, S, V, K, O> {
    type State = O::State;

    fn run(
        &mut self,
        readings: &mut Vec<Reading<S, V>>,
        route: &mut Route<K>,
        began: Instant,
    ) -> Result<()> {
        if !(readings.is_empty() && route.signals.is_empty()) {
            let batch = mem::replace(readings, self.spare_batches.pop().unwrap_or_default());
            self.send_round(batch, route, began);
        }
        self.keep_budget()?;
        self.collect(Self::is_saturated)
    }

    fn settle(&mut self) -> Result<()> {
        self.collect(|this| this.rounds_out > 0)
    }

    fn with_cell(&mut self, slot: Slot, visit: &mut Visit<'_, K, O::State>) {
        let (shard, index) = locate(slot, self.pieces.len());
        self.tubes.with_shard(shard, |shard| visit(shard.cell(index as usize)));
    }
}

impl<S: Debug, V, K: Debug, O: Operator<S, V, K>> Drop for Dispatcher<'_, S, V, K, O> {
    fn drop(&mut self) {
        // The merger waits for every round that is out, so the tubes must outlast them.
        let _ = self.collect(|this| this.rounds_out > 0);
        let _ = self.resize(0);
    }
}
