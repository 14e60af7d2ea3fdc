//! The tube threads, and the shards that they share out among themselves.
//!
//! Sensors differ widely in cost, so no shard belongs to a tube. A shard with work waits in one
//! queue for the next free tube, which runs its oldest piece. It is with one tube at a time, so a
//! key's readings keep their order, and no tube idles while a shard waits.

use std::{
    collections::VecDeque,
    fmt::Debug,
    sync::{Arc, Mutex, atomic::AtomicBool},
    time::Instant,
};

use crossbeam_channel::{Receiver, Sender};

use super::{
    executor::SharedOperator,
    round::{Round, Work},
    shard::Shard,
};
use crate::{
    learner::Operator,
    metrics::{Instruments, Usage, lock},
};

pub(super) type WorkOf<S, V, K, O> = Work<S, V, K, <O as Operator<S, V, K>>::Output>;

struct Mailbox<J> {
    pieces: VecDeque<(J, Arc<Round<J>>)>,
    /// Whether the shard is in the queue or with a tube.
    scheduled: bool,
}

/// A shard, and the work that waits for it.
struct ShardQueue<K, T, J> {
    mailbox: Mutex<Mailbox<J>>,
    /// The shard, and whether no operator has failed on it. Only its current tube locks it.
    shard: Mutex<(Shard<K, T>, bool)>,
}

type ShardQueueOf<S, V, K, O> = ShardQueue<K, <O as Operator<S, V, K>>::State, WorkOf<S, V, K, O>>;

enum Call {
    Serve(usize),
    Retire,
}

pub(super) struct Tubes<'a, S, V, K, O: Operator<S, V, K>> {
    operator: SharedOperator<'a, O>,
    pub(super) instruments: Arc<Instruments>,
    shards: Vec<ShardQueueOf<S, V, K, O>>,
    calls: (Sender<Call>, Receiver<Call>),
    /// Set once the run has failed, so that the work that is left costs nothing.
    pub(super) halted: AtomicBool,
}

impl<'a, S: Debug, V, K: Debug, O: Operator<S, V, K>> Tubes<'a, S, V, K, O> {
    pub(super) fn new(
        operator: SharedOperator<'a, O>,
        shards: usize,
        instruments: Arc<Instruments>,
    ) -> Self {
        let queue = |_| ShardQueue {
            mailbox: Mutex::new(Mailbox { pieces: VecDeque::new(), scheduled: false }),
            shard: Mutex::new((Shard::new(), true)),
        };
        Self {
            operator,
            instruments,
            shards: (0..shards).map(queue).collect(),
            // The queue holds each shard at most once, which bounds it.
            calls: crossbeam_channel::unbounded(),
            halted: AtomicBool::new(false),
        }
    }

    pub(super) fn shards(&self) -> usize {
        self.shards.len()
    }

    pub(super) fn submit(
        &self,
        shard: usize,
        work: WorkOf<S, V, K, O>,
        round: Arc<Round<WorkOf<S, V, K, O>>>,
    ) {
        let mut mailbox = lock(&self.shards[shard].mailbox);
        mailbox.pieces.push_back((work, round));
        let resting = !std::mem::replace(&mut mailbox.scheduled, true);
        drop(mailbox);
        if resting {
            self.call(Call::Serve(shard));
        }
    }

    /// Ends one tube.
    pub(super) fn retire(&self) {
        self.call(Call::Retire);
    }

    pub(super) fn with_shard(&self, shard: usize, visit: impl FnOnce(&mut Shard<K, O::State>)) {
        visit(&mut lock(&self.shards[shard].shard).0);
    }

    /// What a tube thread runs, until it is retired.
    pub(super) fn serve(&self, tube: usize) {
        while let Ok(Call::Serve(shard)) = self.calls.1.recv() {
            // With nobody waiting, keep the shard: its states are in this core's cache.
            while self.run_next(tube, &self.shards[shard]) {
                if !self.calls.1.is_empty() {
                    self.call(Call::Serve(shard));
                    break;
                }
            }
        }
        self.instruments.end_tube(tube);
    }

    /// Runs a shard's oldest piece of work, and says whether it has more.
    fn run_next(&self, tube: usize, queue: &ShardQueueOf<S, V, K, O>) -> bool {
        let next = lock(&queue.mailbox).pieces.pop_front();
        if let Some((mut work, round)) = next {
            let began = Instant::now();
            let usage = work.usage(began);
            self.instruments.dequeued(usage.readings);
            let (shard, sound) = &mut *lock(&queue.shard);
            *sound = *sound && work.run(self.operator.get(), shard, &self.halted);
            work.since = Instant::now();
            self.instruments.served(tube, Usage { busy: work.since - began, ..usage });
            round.hand_in(work);
        }
        let mut mailbox = lock(&queue.mailbox);
        mailbox.scheduled = !mailbox.pieces.is_empty();
        mailbox.scheduled
    }

    fn call(&self, call: Call) {
        self.calls.0.send(call).expect("the receiver is kept beside the sender");
    }
}
