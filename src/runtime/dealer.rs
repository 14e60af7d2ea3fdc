//! The splitter's side of a run on several threads: it deals out rounds, and bounds how many
//! are under way.

use std::{
    fmt::Debug,
    mem,
    sync::{Arc, Mutex, atomic::Ordering},
    thread::{self, Scope, ScopedJoinHandle},
    time::Instant,
    vec::Drain,
};

use crossbeam_channel::{Receiver, Sender};

use super::{
    front::Engine,
    lock,
    merger::Deliver,
    pipeline::Settings,
    round::{self, Job, Round, Task, Work},
    router::{Route, Slot},
    sizer::Sizer,
    tubes::{JobOf, Tubes},
};
use crate::{
    error::{Error, Result, guard},
    event::Reading,
    learner::Operator,
    metrics::Arrival,
};

/// A round that has left the merger: how many tasks it had, and its emptied jobs.
type Receipt<J> = Result<(usize, Vec<J>)>;

pub(super) struct Dealer<'a, S: Debug, V, K: Debug, O: Operator<S, V, K>> {
    tubes: &'a Tubes<'a, S, V, K, O>,
    threads: usize,
    start_tube: Box<dyn Fn() -> Result<()> + 'a>,
    /// With the start of the run.
    sizer: Option<(Sizer, Instant)>,
    batch_size: usize,
    /// The round being dealt: a job for each shard, and their tasks in all.
    jobs: Vec<JobOf<S, V, K, O>>,
    tasks: usize,
    spare: Vec<JobOf<S, V, K, O>>,
    to_merger: Sender<Arc<Round<JobOf<S, V, K, O>>>>,
    receipts: Receiver<Receipt<JobOf<S, V, K, O>>>,
    rounds_out: usize,
    tasks_out: usize,
}

impl<'a, S, V, K, O> Dealer<'a, S, V, K, O>
where
    S: Debug + Send,
    V: Send,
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
            tasks: 0,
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

    /// A slot's shard, and its index there. The number of shards is a power of two.
    #[inline(always)]
    fn locate(&self, slot: Slot) -> (usize, u32) {
        (slot as usize & (self.jobs.len() - 1), slot >> self.jobs.len().trailing_zeros())
    }

    #[inline(always)]
    fn deal(&mut self, slot: Slot, work: Work<S, V, K>) {
        let (shard, index) = self.locate(slot);
        let job = &mut self.jobs[shard];
        job.readings += usize::from(matches!(work, Work::Read(_)));
        job.tasks.push(Task { position: self.tasks as u32, index, work });
        self.tasks += 1;
    }

    fn send_round(&mut self, arrivals: Vec<Arrival>, now: Instant) {
        let busy = self.jobs.iter().filter(|job| !job.tasks.is_empty()).count();
        let round = Arc::new(Round::new(mem::take(&mut self.tasks), arrivals, busy));
        for (shard, job) in self.jobs.iter_mut().enumerate() {
            if !job.tasks.is_empty() {
                job.since = now;
                let job = mem::replace(job, self.spare.pop().unwrap_or_default());
                self.tubes.submit(shard, job, Arc::clone(&round));
            }
        }
        self.rounds_out += 1;
        self.tasks_out += round.tasks;
        // A merger that has gone left its reason among the receipts.
        let _ = self.to_merger.send(round);
    }

    /// Takes back the rounds that are done, and waits for more while `must_wait` holds.
    fn collect(&mut self, must_wait: impl Fn(&Self) -> bool) -> Result<()> {
        while !self.receipts.is_empty() || must_wait(self) {
            // The merger goes only after a failure, and that has been returned already.
            let Ok(receipt) = self.receipts.recv() else { break };
            let (tasks, mut jobs) = receipt?;
            jobs.iter_mut().for_each(|job| job.readings = 0);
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
        readings: Drain<'_, Reading<S, V>>,
        route: &mut Route<K>,
        began: Instant,
    ) -> Result<()> {
        let mut readings = route.slots.iter().zip(readings);
        let mut done = 0;
        for (before, slot, signal) in route.signals.drain(..) {
            for (&slot, reading) in readings.by_ref().take(before - done) {
                self.deal(slot, Work::Read(reading));
            }
            self.deal(slot, Work::Signal(signal));
            done = before;
        }
        readings.for_each(|(&slot, reading)| self.deal(slot, Work::Read(reading)));
        if self.tasks > 0 {
            let now = Instant::now();
            self.tubes.instruments.dealt(now - began);
            self.send_round(mem::take(&mut route.arrivals), now);
        }
        self.keep_budget()?;
        self.collect(Self::is_saturated)
    }

    fn settle(&mut self) -> Result<()> {
        self.collect(|dealer| dealer.rounds_out > 0)
    }

    fn with_cell(&mut self, slot: Slot, visit: &mut dyn FnMut(&mut Option<(K, O::State)>)) {
        let (shard, index) = self.locate(slot);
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
