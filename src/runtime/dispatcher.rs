//! The executor for several threads: it hands rounds to the tubes, and bounds how many are under
//! way.

use std::{
    collections::VecDeque,
    fmt::Debug,
    mem,
    sync::{Arc, atomic::Ordering},
    time::Instant,
};

use crossbeam_channel::{Receiver, Sender};

use super::{
    autoscaler::Autoscaler,
    deal::locate,
    executor::{Executor, SharedOutput, Visit},
    keys::Slot,
    round::{Progress, Round},
    route::Route,
    settings::Settings,
    threads::Threads,
    tubes::{RoundOf, Tubes},
};
use crate::{
    error::{Result, guard},
    event::Reading,
    learner::Operator,
    metrics::{Role, lock},
};

/// Bounds the memory of the rounds under way, however many threads there are.
const MOST_TASKS: usize = 1 << 19;

pub(super) struct Dispatcher<'a, S: Debug, V, K: Debug, O: Operator<S, V, K>> {
    tubes: Arc<Tubes<'a, S, V, K, O>>,
    threads: usize,
    /// With the time at which the run started.
    autoscaler: Option<(Autoscaler, Instant)>,
    batch_size: usize,
    to_merger: Sender<RoundOf<S, V, K, O>>,
    /// The rounds that have left the merger, in order.
    receipts: Receiver<Result<RoundOf<S, V, K, O>>>,
    spare: Vec<RoundOf<S, V, K, O>>,
    /// How many tasks each round has that is under way, and their sum.
    rounds_out: VecDeque<usize>,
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
        let (to_merger, rounds) = crossbeam_channel::unbounded::<RoundOf<S, V, K, O>>();
        let (to_dispatcher, receipts) = crossbeam_channel::unbounded();
        let tubes = Arc::new(tubes);
        let (of_merger, of_starter) = (Arc::clone(&tubes), Arc::clone(&tubes));
        threads.spawn("merger".into(), move || {
            for round in rounds {
                let outcome = {
                    let _timer = of_merger.instruments.time_serial(Role::Merger);
                    let (outcome, mut progress) = round.wait();
                    let (Progress { results, arrivals, .. }, began) =
                        (&mut *progress, Instant::now());
                    let usage = outcome.usage(began);
                    guard("merger", || lock(&output).deliver(results, arrivals, usage, began))
                        .and(outcome.result)
                };
                let failed = outcome.is_err();
                if to_dispatcher.send(outcome.map(|()| round)).is_err() || failed {
                    break;
                }
            }
            of_merger.halted.store(true, Ordering::Relaxed);
        })?;
        let mut dispatcher = Self {
            threads: 0,
            autoscaler: autoscaler.map(|autoscaler| (autoscaler, Instant::now())),
            batch_size: settings.batch_size(),
            spare: Vec::new(),
            to_merger,
            receipts,
            rounds_out: VecDeque::new(),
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

    fn send_round(
        &mut self,
        readings: &mut Vec<Reading<S, V>>,
        route: &mut Route<K>,
        began: Instant,
    ) {
        let round = self.spare.pop().unwrap_or_else(|| Arc::new(Round::new(self.tubes.shards())));
        let tasks = readings.len() + route.signals.len();
        round.deal_mut().load(readings, route);
        {
            let mut progress = round.progress();
            mem::swap(&mut progress.arrivals, &mut route.arrivals);
            (progress.sent, progress.busy_shards) = (began, None);
        }
        self.tubes.submit(&round, tasks);
        self.rounds_out.push_back(tasks);
        self.tasks_out += tasks;
        // If the merger has failed, its error is waiting among the receipts.
        let _ = self.to_merger.send(round);
        self.tubes.instruments.dispatched(began.elapsed());
    }

    /// Takes back the rounds that are done, and waits for more while `must_wait` holds.
    fn collect(&mut self, must_wait: impl Fn(&Self) -> bool) -> Result<()> {
        while !self.receipts.is_empty() || must_wait(self) {
            // The merger goes only after a failure, and that has been returned already.
            let Ok(receipt) = self.receipts.recv() else { break };
            self.spare.push(receipt?);
            self.tasks_out -= self.rounds_out.pop_front().unwrap_or_default();
        }
        Ok(())
    }

    /// Enough is under way to keep every tube busy: more would only add to the latency.
    ///
    /// Even tiny batches get a backlog, so that other tubes have work while one reading is slow.
    fn is_saturated(&self) -> bool {
        let enough = (self.threads + 2) * self.batch_size.max(32);
        self.rounds_out.len() >= 32 * self.threads
            || self.tasks_out >= enough.min(MOST_TASKS.max(4 * self.batch_size))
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
            self.send_round(readings, route, began);
        }
        self.keep_budget()?;
        self.collect(Self::is_saturated)
    }

    fn settle(&mut self) -> Result<()> {
        self.collect(|this| !this.rounds_out.is_empty())
    }

    fn with_cell(&mut self, slot: Slot, visit: &mut Visit<'_, K, O::State>) {
        let (shard, index) = locate(slot, self.tubes.shards());
        self.tubes.with_shard(shard, |shard| visit(shard.cell(index)));
    }
}

impl<S: Debug, V, K: Debug, O: Operator<S, V, K>> Drop for Dispatcher<'_, S, V, K, O> {
    fn drop(&mut self) {
        // The merger waits for every round that is out, so the tubes must outlast them.
        let _ = self.collect(|this| !this.rounds_out.is_empty());
        let _ = self.resize(0);
    }
}
