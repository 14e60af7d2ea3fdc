//! The tube threads, and the shards that they share out among themselves.
//!
//! Sensors differ widely in cost, so no shard belongs to a tube. A shard with work waits in one
//! queue for the next free tube, which runs its oldest round. It is with one tube at a time, so a
//! key's readings keep their order, and no tube idles while a shard waits.

use std::{
    collections::VecDeque,
    fmt::Debug,
    mem,
    sync::{Arc, Mutex, atomic::AtomicBool},
    time::Instant,
};

use crossbeam_channel::{Receiver, Sender};

use super::{executor::SharedOperator, round::Round, shard::Shard, sink::RowEncoder};
use crate::{
    learner::Operator,
    metrics::{Instruments, Usage, lock},
};

/// A round with fewer tasks is dealt out by the splitter, which is quicker than waking a tube.
const FEW_TASKS: usize = 512;

pub(super) type RoundOf<S, V, K, O> = Arc<Round<S, V, K, <O as Operator<S, V, K>>::Output>>;

struct Mailbox<R> {
    rounds: VecDeque<R>,
    /// Whether the shard is in the queue or with a tube.
    scheduled: bool,
}

/// A shard, and the rounds that wait for it.
struct ShardQueue<K, T, R> {
    mailbox: Mutex<Mailbox<R>>,
    /// The shard, and whether no operator has failed on it. Only its current tube locks it.
    shard: Mutex<(Shard<K, T>, bool)>,
}

type ShardQueueOf<S, V, K, O> = ShardQueue<K, <O as Operator<S, V, K>>::State, RoundOf<S, V, K, O>>;
type Queue<R> = (Sender<Call<R>>, Receiver<Call<R>>);

enum Call<R> {
    Deal(R),
    Serve(usize),
    Retire,
}

pub(super) struct Tubes<'a, S, V, K, O: Operator<S, V, K>> {
    operator: SharedOperator<'a, O>,
    encoder: Option<Box<dyn RowEncoder<O::Output>>>,
    pub(super) instruments: Arc<Instruments>,
    /// Rounds are dealt out side by side, and wait here to reach the shards in order.
    dealing: Mutex<VecDeque<RoundOf<S, V, K, O>>>,
    shards: Vec<ShardQueueOf<S, V, K, O>>,
    calls: Queue<RoundOf<S, V, K, O>>,
    /// Set once the run has failed, so that the work that is left costs nothing.
    pub(super) halted: AtomicBool,
}

impl<'a, S: Debug, V, K: Debug, O: Operator<S, V, K>> Tubes<'a, S, V, K, O> {
    pub(super) fn new(
        operator: SharedOperator<'a, O>,
        encoder: Option<Box<dyn RowEncoder<O::Output>>>,
        shards: usize,
        instruments: Arc<Instruments>,
    ) -> Self {
        let queue = |_| ShardQueue {
            mailbox: Mutex::new(Mailbox { rounds: VecDeque::new(), scheduled: false }),
            shard: Mutex::new((Shard::new(), true)),
        };
        Self {
            operator,
            encoder,
            instruments,
            dealing: Mutex::default(),
            shards: (0..shards).map(queue).collect(),
            // The queue holds each shard and each round at most once, which bounds it.
            calls: crossbeam_channel::unbounded(),
            halted: AtomicBool::new(false),
        }
    }

    pub(super) fn shards(&self) -> usize {
        self.shards.len()
    }

    /// Takes the next `round`, which has so many `tasks`.
    pub(super) fn submit(&self, round: &RoundOf<S, V, K, O>, tasks: usize) {
        lock(&self.dealing).push_back(Arc::clone(round));
        if tasks < FEW_TASKS { self.deal(round) } else { self.call(Call::Deal(Arc::clone(round))) }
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
        loop {
            match self.calls.1.recv() {
                Ok(Call::Deal(round)) => {
                    let began = Instant::now();
                    self.deal(&round);
                    self.instruments.served(tube, Usage::busy_since(began));
                }
                // With nobody waiting, keep the shard: its states are in this core's cache.
                Ok(Call::Serve(shard)) => {
                    while self.run_next(tube, shard) {
                        if !self.calls.1.is_empty() {
                            self.call(Call::Serve(shard));
                            break;
                        }
                    }
                }
                Ok(Call::Retire) | Err(_) => return self.instruments.end_tube(tube),
            }
        }
    }

    /// Sorts a round's tasks, and gives the shards every round whose turn has come.
    fn deal(&self, round: &RoundOf<S, V, K, O>) {
        let busy_shards = {
            let mut deal = round.deal_mut();
            deal.sort(self.operator.get().prefers_series());
            deal.busy_shards().count()
        };
        let mut dealing = lock(&self.dealing);
        round.progress().busy_shards = Some(busy_shards);
        while let Some(round) = dealing.pop_front_if(|it| it.progress().busy_shards.is_some()) {
            // The deal is not held while tubes are woken, as the last of them needs it to itself.
            let shards: Vec<_> = round.deal().busy_shards().collect();
            for shard in shards {
                let mut mailbox = lock(&self.shards[shard].mailbox);
                mailbox.rounds.push_back(Arc::clone(&round));
                let resting = !mem::replace(&mut mailbox.scheduled, true);
                drop(mailbox);
                if resting {
                    self.call(Call::Serve(shard));
                }
            }
        }
    }

    /// Runs a shard's oldest round, and says whether it has more.
    fn run_next(&self, tube: usize, number: usize) -> bool {
        let queue = &self.shards[number];
        let Some(round) = lock(&queue.mailbox).rounds.pop_front() else { return false };
        let (began, (mut work, sent), deal) = (Instant::now(), round.take_up(), round.deal());
        let readings = deal.readings_of(number);
        self.instruments.dequeued(readings);
        {
            let (shard, sound) = &mut *lock(&queue.shard);
            *sound = *sound && work.run(self.operator.get(), (number, shard), &deal, &self.halted);
        }
        drop(deal);
        let usage = Usage::after_waiting(readings, began - sent);
        self.instruments.served(tube, Usage { busy: began.elapsed(), ..usage });

        let is_last = round.hand_in(work);
        let mut mailbox = lock(&queue.mailbox);
        let has_more = !mailbox.rounds.is_empty();
        mailbox.scheduled = has_more;
        drop(mailbox);
        if !is_last {
            return has_more;
        }
        // Gathering takes a while, during which another tube may as well have the shard.
        if has_more {
            self.call(Call::Serve(number));
        }
        let began = Instant::now();
        let record = || self.instruments.served(tube, Usage::busy_since(began));
        round.gather(self.encoder.as_deref(), record);
        false
    }

    fn call(&self, call: Call<RoundOf<S, V, K, O>>) {
        self.calls.0.send(call).expect("the receiver is kept beside the sender");
    }
}
