//! The splitter's side of a run on several threads: it deals out rounds, and bounds how many
//! are under way.

use std::{
    fmt::Debug,
    mem,
    sync::{Arc, Mutex, atomic::Ordering},
    thread::{self, Scope, ScopedJoinHandle},
    time::Instant,
};

use crossbeam_channel::{Receiver, Sender};

use super::{
    front::{Engine, Visit},
    lock,
    merger::Deliver,
    pipeline::Settings,
    round::{self, Job, Round, Task},
    router::{Route, Slot},
    sizer::Sizer,
    tubes::{JobOf, Tubes},
};
use crate::{
    error::{Error, Result, guard},
    event::Reading,
    learner::Operator,
};

/// A round that has left the merger: how many tasks it had, and its emptied jobs.
type Receipt<J> = Result<(usize, Vec<J>)>;

type ToMerger<J> = Sender<Arc<Round<J>>>;

pub(super) struct Dealer<'a, S: Debug, V, K: Debug, O: Operator<S, V, K>> {
    tubes: &'a Tubes<'a, S, V, K, O>,
    threads: usize,
    start_tube: Box<dyn Fn() -> Result<()> + 'a>,
    /// With the start of the run.
    sizer: Option<(Sizer, Instant)>,
    batch_size: usize,
    /// The round being dealt: a job for each shard.
    jobs: Vec<JobOf<S, V, K, O>>,
    spare: Vec<JobOf<S, V, K, O>>,
    spare_batches: Vec<Vec<Reading<S, V>>>,
    to_merger: ToMerger<JobOf<S, V, K, O>>,
    receipts: Receiver<Receipt<JobOf<S, V, K, O>>>,
    rounds_out: usize,
    tasks_out: usize,
}

impl<'a, S, V, K, O> Dealer<'a, S, V, K, O>
where
    S: Debug + Send + Sync,
    V: Send + Sync,
    K: Debug + Send,
    O: Operator<S, V, K, State: Send, Output: Send> + Sync,
{
    /// Starts the tubes and the merger. They end when the dealer is dropped.
    pub(super) fn start(
        scope: &'a Scope<'a, '_>,
        tubes: &'a Tubes<'a, S, V, K, O>,
        outlet: &'a Mutex<dyn Deliver<O::Output> + 'a>,
        settings: Settings,
        sizer: Option<Sizer>,
    ) -> Result<Self> {
        // Both channels are bounded by the count of rounds that are out.
        let (to_merger, rounds) = crossbeam_channel::unbounded();
        let (to_dealer, receipts) = crossbeam_channel::unbounded();
        let mut dealer = Self {
            tubes,
            threads: 0,
            start_tube: Box::new(move || {
                let tube = tubes.instruments.add_tube();
                spawn(scope, format!("tube {}", tube + 1), move || tubes.serve(tube)).map(drop)
            }),
            sizer: sizer.map(|sizer| (sizer, Instant::now())),
            batch_size: settings.batch_size(),
            jobs: (0..tubes.shards()).map(|_| Job::default()).collect(),
            spare_batches: Vec::new(),
            spare: Vec::new(),
            to_merger,
            receipts,
            rounds_out: 0,
            tasks_out: 0,
        };
        spawn(scope, "merger".into(), move || {
            let mut merged = Vec::new();
            for round in rounds {
                let mut jobs = round.wait();
                let began = Instant::now();
                let shift = jobs.iter().map(|job| job.shift(began)).sum();
                let outcome = guard("merger", || {
                    let outcome = round::merge(&mut jobs, &mut merged);
                    lock(outlet).deliver(&mut merged, &round.arrivals, shift, began).and(outcome)
                });
                let failed = outcome.is_err();
                if to_dealer.send(outcome.map(|()| (round.tasks, jobs))).is_err() || failed {
                    break;
                }
            }
            tubes.halted.store(true, Ordering::Relaxed);
        })?;
        dealer.resize(settings.threads)?;
        Ok(dealer)
    }
}

/// A slot's shard, and its index there. The number of `shards` is a power of two.
#[inline(always)]
fn locate(slot: Slot, shards: usize) -> (usize, u32) {
    (slot as usize & (shards - 1), slot >> shards.trailing_zeros())
}

pub(super) fn spawn<'a, T: Send + 'a>(
    scope: &'a Scope<'a, '_>,
    name: String,
    run: impl FnOnce() -> T + Send + 'a,
) -> Result<ScopedJoinHandle<'a, T>> {
    let spawned = thread::Builder::new().name(name).spawn_scoped(scope, run);
    spawned.map_err(|error| Error::from(error).at("starting a thread"))
}

impl<S: Debug, V, K: Debug, O: Operator<S, V, K>> Dealer<'_, S, V, K, O> {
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
        if let Some((sizer, started)) = &mut self.sizer {
            let threads = sizer.size(started.elapsed(), self.tubes.instruments.workload());
            if threads != self.threads {
                self.tubes.instruments.resized(threads);
                self.resize(threads)?;
            }
        }
        Ok(())
    }

    /// Makes a task of each reading and signal in `route`, and returns how many.
    fn deal(&mut self, route: &mut Route<K>) -> usize {
        let jobs = &mut self.jobs[..];
        let (mut position, mut done) = (0, 0);
        let mut signals = route.signals.drain(..);
        loop {
            let next = signals.next();
            let before = next.as_ref().map_or(route.slots.len(), |&(before, ..)| before);
            for (reading, &slot) in (done as u32..).zip(&route.slots[done..before]) {
                let (shard, index) = locate(slot, jobs.len());
                jobs[shard].tasks.push(Task { position, index, reading });
                position += 1;
            }
            let Some((_, slot, signal)) = next else { return position as usize };
            let (shard, index) = locate(slot, jobs.len());
            jobs[shard].tasks.push(Task { position, index, reading: Task::SIGNAL });
            jobs[shard].signals.push(signal);
            (position, done) = (position + 1, before);
        }
    }

    fn send_round(&mut self, batch: Vec<Reading<S, V>>, route: &mut Route<K>, began: Instant) {
        let (tasks, batch) = (self.deal(route), Arc::new(batch));
        let busy = self.jobs.iter().filter(|job| !job.tasks.is_empty()).count();
        let round = Arc::new(Round::new(tasks, mem::take(&mut route.arrivals), busy));
        let now = Instant::now();
        self.tubes.instruments.dealt(now - began);
        for (shard, job) in self.jobs.iter_mut().enumerate() {
            if !job.tasks.is_empty() {
                job.readings = job.tasks.len() - job.signals.len();
                (job.batch, job.since) = (Some(Arc::clone(&batch)), now);
                let job = mem::replace(job, self.spare.pop().unwrap_or_default());
                self.tubes.submit(shard, job, Arc::clone(&round));
            }
        }
        self.rounds_out += 1;
        self.tasks_out += tasks;
        // A merger that has gone left its reason among the receipts.
        let _ = self.to_merger.send(round);
    }

    /// Takes back the rounds that are done, and waits for more while `must_wait` holds.
    fn collect(&mut self, must_wait: impl Fn(&Self) -> bool) -> Result<()> {
        while !self.receipts.is_empty() || must_wait(self) {
            // The merger goes only after a failure, and that has been returned already.
            let Ok(receipt) = self.receipts.recv() else { break };
            let (tasks, mut jobs) = receipt?;
            // The last of the jobs gives up the batch.
            for mut batch in jobs.iter_mut().filter_map(|job| Arc::into_inner(job.batch.take()?)) {
                batch.clear();
                self.spare_batches.push(batch);
            }
            self.rounds_out -= 1;
            self.tasks_out -= tasks;
            self.spare.extend(jobs);
        }
        Ok(())
    }

    /// Enough is under way to keep every tube busy: more would only add to the latency.
    ///
    /// However small the batches, it is enough for the others to work on behind a slow reading.
    fn is_saturated(&self) -> bool {
        self.rounds_out >= 32 * self.threads
            || self.tasks_out >= (self.threads + 2) * self.batch_size.max(32)
    }
}

impl<S: Debug, V, K: Debug, O: Operator<S, V, K>> Engine<S, V, K> for Dealer<'_, S, V, K, O> {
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
        self.collect(|dealer| dealer.rounds_out > 0)
    }

    fn with_cell(&mut self, slot: Slot, visit: &mut Visit<'_, K, O::State>) {
        let (shard, index) = locate(slot, self.jobs.len());
        self.tubes.with_shard(shard, |shard| visit(shard.cell(index as usize)));
    }
}

impl<S: Debug, V, K: Debug, O: Operator<S, V, K>> Drop for Dealer<'_, S, V, K, O> {
    fn drop(&mut self) {
        // The merger waits for every round that is out, so the tubes must outlast them.
        let _ = self.collect(|dealer| dealer.rounds_out > 0);
        let _ = self.resize(0);
    }
}
