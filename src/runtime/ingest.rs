//! The splitter's work on a batch: it finds each reading's slot, and hands rounds to the executor.

use std::{borrow::Cow, fmt::Debug, mem, sync::Arc, time::Instant};

use super::{
    Batch,
    executor::Executor,
    keys::Slot,
    pipeline::ClockOf,
    route::Route,
    router::Router,
    shard::{Signal, blame},
    snapshot::Snapshot,
    splitter::Splitter,
};
use crate::{
    error::{Error, Result, guard},
    event::{Reading, Timestamp},
    learner::Ending,
    metrics::{Instruments, Usage},
};

/// A round is cut short at this many signals, since every reading may tick every key.
const MOST_SIGNALS: usize = 1 << 13;

/// How many readings the inner routing loop takes at a time.
const STRETCH: usize = 128;

/// The slot that the next reading probably has. A wrong guess costs time, so none is made unless
/// the last two readings had consecutive slots.
#[derive(Clone, Copy, Default)]
struct Guess {
    slot: Slot,
    in_turn: Slot,
}

impl Guess {
    #[inline(always)]
    fn after(self, slot: Slot) -> Self {
        Self { slot: if slot == self.in_turn { slot + 1 } else { Slot::MAX }, in_turn: slot + 1 }
    }
}

/// All that the calling thread holds of a run. `T` is the state of a key.
pub(super) struct Ingest<'a, S, V, P: Splitter<S, V>, T> {
    pub(super) batch: Batch<S, V>,
    pub(super) splitter: P,
    /// Whether each reading's key is its sensor.
    pub(super) by_sensor: bool,
    pub(super) clock_of: ClockOf<S>,
    pub(super) router: Router<'a, P::Key>,
    pub(super) route: Route<P::Key>,
    pub(super) executor: Box<dyn Executor<S, V, P::Key, State = T> + Send + 'a>,
    pub(super) instruments: Arc<Instruments>,
    /// The snapshot that is under way, and the size that batches go back to after it.
    pub(super) snapshot: Option<(Snapshot<P::Key, T>, usize)>,
}

impl<S: Debug, V, P: Splitter<S, V>, T> Ingest<'_, S, V, P, T> {
    /// Finishes and drops the states in `slots`.
    pub(super) fn close(&mut self, slots: &[Slot], why: Ending) -> Result<()> {
        let closed = slots.chunks(MOST_SIGNALS).try_for_each(|slots| {
            for &slot in slots {
                self.router.before_close(slot, &mut self.route)?;
                self.route.signal(slot, Signal::Close(why));
            }
            self.send(Instant::now())
        });
        self.executor.settle().and(closed)
    }

    /// Sends the batch, which the source was `asked` for at that time, on its way.
    pub(super) fn split(&mut self, asked: Instant) -> Result<()> {
        if mem::take(&mut self.batch.changes_ticks) {
            self.router.replan();
        }
        self.router.begin(self.batch.partition, &mut self.route)?;
        if mem::take(&mut self.batch.interrupted) {
            self.router.interrupt(&mut self.route);
        }
        let (mut overdue, mut waited) = (0, 0.0);
        for arrival in self.batch.arrivals().filter(|arrival| arrival.due < asked) {
            overdue += arrival.readings;
            waited += (asked - arrival.due).as_secs_f64() * arrival.readings as f64;
        }
        let mut arrivals = mem::take(&mut self.route.arrivals);
        arrivals.extend(self.batch.arrivals());
        let mut began = asked + self.batch.waited.unwrap_or_default();
        loop {
            let routed = self.route_rows();
            let readings = self.route.slots.len();
            let last = readings == self.batch.readings.len();
            if last {
                self.router.pass(mem::take(&mut self.batch.idle_for), &mut self.route);
                self.route.arrivals = mem::take(&mut arrivals);
            }
            let now = Instant::now();
            let usage = Usage { readings, busy: now - began, waited: mem::take(&mut waited) };
            self.instruments.split(usage, overdue, self.router.keys.opened, self.router.evicted);
            self.send(now).and(routed)?;
            if last {
                return Ok(());
            }
            began = Instant::now();
        }
    }

    /// Finds the slots of the batch's readings, or of as many as make a round.
    fn route_rows(&mut self) -> Result<()> {
        let mut outline = mem::take(&mut self.batch.outline);
        let rows = if self.by_sensor && self.router.is_timeless() { outline.rows() } else { &[] };
        for (row, model) in rows.iter().filter_map(|row| Some((row.range(), row.model()?))) {
            if self.route.slots.len() < row.start {
                self.route_readings(row.start)?;
                if self.route.slots.len() < row.start {
                    break;
                }
            }
            self.route.slots.extend_from_within(model);
            debug_assert!(row.into_iter().all(|at| {
                let key = self.splitter.key(&self.batch.readings[at]);
                self.router.slot_of(&key) == Some(self.route.slots[at])
            }));
        }
        outline.clear();
        self.batch.outline = outline;
        self.route_readings(self.batch.readings.len())
    }

    /// Goes on reading by reading, up to the `end` or until the round is full.
    fn route_readings(&mut self, end: usize) -> Result<()> {
        let Self { batch, splitter, clock_of, router, route, .. } = self;
        let (mut rest, mut guess) = (&batch.readings[route.slots.len()..end], Guess::default());
        while !rest.is_empty() && route.signals.len() < MOST_SIGNALS {
            let (from, mut found) = (route.slots.len(), 0);
            route.slots.resize(from + rest.len().min(STRETCH), 0);
            let stretch = (rest, &mut route.slots[from..], &mut found);
            let unknown = guard("splitter", || {
                Ok(if router.is_timeless() {
                    let keys = &router.keys;
                    route_known(splitter, stretch, &mut guess, |key, _, slot| keys.find(key, slot))
                } else {
                    let known = |key: &_, time, slot| router.known(key, time, slot);
                    route_known(splitter, stretch, &mut guess, known)
                })
            });
            route.slots.truncate(from + found);
            if let Some(key) = unknown.transpose() {
                let reading = &rest[found];
                let blame = |error: Error| blame(error, reading.sensor());
                let clock = || guard("clock", || Ok(clock_of(reading.sensor()))).map_err(blame);
                let slot = router.route(&*key.map_err(blame)?, reading.clock(), clock, route)?;
                route.slots.push(slot);
                guess = guess.after(slot);
            }
            rest = &batch.readings[route.slots.len()..end];
        }
        Ok(())
    }

    fn send(&mut self, now: Instant) -> Result<()> {
        if let Some((snapshot, _)) = &mut self.snapshot {
            snapshot.copy_before(&self.route, &mut *self.executor)?;
        }
        let (readings, routed) = (&mut self.batch.readings, self.route.slots.len());
        let outcome = if routed == readings.len() {
            self.executor.run(readings, &mut self.route, now)
        } else {
            self.executor.run(&mut readings.drain(..routed).collect(), &mut self.route, now)
        };
        self.route.clear();
        outcome
    }
}

/// Fills in the `slots` of `readings` for as long as they are `known`, and counts them in `found`.
/// Gives the key that is not. It is a function of its own, so that the loop runs from registers.
#[inline(never)]
fn route_known<'a, S, V, P: Splitter<S, V>>(
    splitter: &mut P,
    (readings, slots, found): (&'a [Reading<S, V>], &mut [Slot], &mut usize),
    guess: &mut Guess,
    mut known: impl FnMut(&P::Key, Timestamp, Slot) -> Option<Slot>,
) -> Option<Cow<'a, P::Key>> {
    for (reading, slot) in readings.iter().zip(slots) {
        let key = splitter.key(reading);
        let Some(known) = known(&key, reading.clock(), guess.slot) else { return Some(key) };
        (*slot, *guess, *found) = (known, guess.after(known), *found + 1);
    }
    None
}
