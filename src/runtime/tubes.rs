//! The tube threads, and the shards that they share out among themselves.
//!
//! Sensors differ widely in cost, so no shard belongs to a tube. A shard with jobs waits in one
//! queue for the next free tube, which runs its oldest job. It is with one tube at a time, so a
//! key's readings keep their order, and no tube idles while a shard waits.

use std::{
    collections::VecDeque,
    fmt::Debug,
    sync::{Arc, Mutex, atomic::AtomicBool},
    time::Instant,
};

use crossbeam_channel::{Receiver, Sender};

use super::{
    lock,
    round::{Job, Round},
    shard::Shard,
};
use crate::{
    learner::Operator,
    metrics::{Instruments, Shift},
};

pub(super) type JobOf<S, V, K, O> = Job<S, V, K, <O as Operator<S, V, K>>::Output>;

struct Mailbox<J> {
    jobs: VecDeque<(J, Arc<Round<J>>)>,
    /// Whether the shard is in the queue or with a tube.
    scheduled: bool,
}

/// A shard, and the jobs that wait for it.
struct Desk<K, T, J> {
    mailbox: Mutex<Mailbox<J>>,
    /// The shard, and whether its states are still sound. Only its current tube locks it.
    shard: Mutex<(Shard<K, T>, bool)>,
}

type DeskOf<S, V, K, O> = Desk<K, <O as Operator<S, V, K>>::State, JobOf<S, V, K, O>>;

enum Call {
    Serve(usize),
    Retire,
}

pub(super) struct Tubes<'a, S, V, K, O: Operator<S, V, K>> {
    operator: &'a O,
    pub(super) instruments: &'a Instruments,
    desks: Vec<DeskOf<S, V, K, O>>,
    queue: (Sender<Call>, Receiver<Call>),
    /// Set once the run has failed, so that the jobs that are left cost nothing.
    pub(super) halted: AtomicBool,
}

impl<'a, S: Debug, V, K: Debug, O: Operator<S, V, K>> Tubes<'a, S, V, K, O> {
    pub(super) fn new(operator: &'a O, shards: usize, instruments: &'a Instruments) -> Self {
        let desk = |_| Desk {
            mailbox: Mutex::new(Mailbox { jobs: VecDeque::new(), scheduled: false }),
            shard: Mutex::new((Shard::new(), true)),
        };
        Self {
            operator,
            instruments,
            desks: (0..shards).map(desk).collect(),
            // It holds a shard at most once.
            queue: crossbeam_channel::unbounded(),
            halted: AtomicBool::new(false),
        }
    }

    pub(super) fn shards(&self) -> usize {
        self.desks.len()
    }

    pub(super) fn submit(
        &self,
        shard: usize,
        job: JobOf<S, V, K, O>,
        round: Arc<Round<JobOf<S, V, K, O>>>,
    ) {
        let mut mailbox = lock(&self.desks[shard].mailbox);
        mailbox.jobs.push_back((job, round));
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
        visit(&mut lock(&self.desks[shard].shard).0);
    }

    /// The life of one tube.
    pub(super) fn serve(&self, tube: usize) {
        while let Ok(Call::Serve(shard)) = self.queue.1.recv() {
            // With nobody waiting, keep the shard: its states are in this core's cache.
            while self.run_next(tube, &self.desks[shard]) {
                if !self.queue.1.is_empty() {
                    self.call(Call::Serve(shard));
                    break;
                }
            }
        }
        self.instruments.end_tube(tube);
    }

    /// Runs a shard's oldest job, and says whether it has more.
    fn run_next(&self, tube: usize, desk: &DeskOf<S, V, K, O>) -> bool {
        let next = lock(&desk.mailbox).jobs.pop_front();
        if let Some((mut job, round)) = next {
            let began = Instant::now();
            let shift = job.shift(began);
            self.instruments.begin(shift.readings);
            let (shard, sound) = &mut *lock(&desk.shard);
            *sound = *sound && job.run(self.operator, shard, &self.halted);
            job.since = Instant::now();
            self.instruments.served(tube, Shift { busy: job.since - began, ..shift });
            round.hand_in(job);
        }
        let mut mailbox = lock(&desk.mailbox);
        mailbox.scheduled = !mailbox.jobs.is_empty();
        mailbox.scheduled
    }

    fn call(&self, call: Call) {
        self.queue.0.send(call).expect("the receiver is kept beside the sender");
    }
}
