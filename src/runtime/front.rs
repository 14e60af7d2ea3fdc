//! From the source to the engine: the splitter's loop.

use std::{fmt::Debug, mem, time::Instant};

use super::{
    Batch, Flow, Source,
    pipeline::ClockOf,
    router::{Route, Router, Slot},
    shard::{Signal, blame},
    splitter::Splitter,
};
use crate::{
    error::{Error, Result, guard},
    event::Reading,
    learner::Ending,
    metrics::{Instruments, Shift},
};

/// A round is cut short at this many signals, since every reading may tick every key.
const MOST_SIGNALS: usize = 1 << 13;

/// Room is made for this many slots at a time.
const STRETCH: usize = 128;

/// What runs the operator: the calling thread itself, or tubes behind a dealer.
pub(super) trait Engine<S, V, K> {
    type State;

    /// Sends a round on its way, as from `now`. It takes the readings, for each of which
    /// `route` has a slot.
    fn run(
        &mut self,
        readings: &mut Vec<Reading<S, V>>,
        route: &mut Route<K>,
        now: Instant,
    ) -> Result<()>;

    /// Waits until all that it was given has reached the sink.
    fn settle(&mut self) -> Result<()>;

    /// Visits a slot's state. Only for a settled engine.
    fn with_cell(&mut self, slot: Slot, visit: &mut Visit<'_, K, Self::State>);
}

/// What is done with a slot, which holds a key and its state or is free.
pub(super) type Visit<'a, K, T> = dyn FnMut(&mut Option<(K, T)>) + 'a;

type AnyEngine<'a, S, V, K, T> = dyn Engine<S, V, K, State = T> + 'a;

/// The slot that the next reading probably has. A wrong guess costs time, so there is one only
/// while slots come in turn.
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

/// The splitter's thread: everything between the source and the engine.
pub(super) struct Front<'a, S, V, P: Splitter<S, V>> {
    pub(super) batch: Batch<S, V>,
    pub(super) splitter: P,
    pub(super) clock_of: ClockOf<S>,
    pub(super) router: Router<P::Key>,
    pub(super) route: Route<P::Key>,
    pub(super) instruments: &'a Instruments,
}

impl<S: Debug, V, P: Splitter<S, V>> Front<'_, S, V, P> {
    /// Takes one batch from the source, and sends it on its way.
    pub(super) fn step<T>(
        &mut self,
        source: &mut dyn Source<S, V>,
        engine: &mut AnyEngine<'_, S, V, P::Key, T>,
    ) -> Result<Flow> {
        let asked = Instant::now();
        let flow = guard("source", || self.batch.fill_from(source, asked));
        // What came before a failure is kept, and an earlier failure comes first.
        self.split(asked, engine).and(flow).or_else(|error| engine.settle().and(Err(error)))
    }

    /// Finishes and drops the states in `slots`.
    pub(super) fn close<T>(
        &mut self,
        slots: &[Slot],
        why: Ending,
        engine: &mut AnyEngine<'_, S, V, P::Key, T>,
    ) -> Result<()> {
        let closed = slots.chunks(MOST_SIGNALS).try_for_each(|slots| {
            let close = |&slot| self.route.signal(slot, Signal::Close(why));
            slots.iter().for_each(close);
            self.send(engine, Instant::now())
        });
        engine.settle().and(closed)
    }

    fn split<T>(
        &mut self,
        asked: Instant,
        engine: &mut AnyEngine<'_, S, V, P::Key, T>,
    ) -> Result<()> {
        if mem::take(&mut self.batch.interrupted) {
            let slots = self.router.slots().into_iter();
            slots.for_each(|slot| self.route.signal(slot, Signal::Interrupt));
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
            let routed = self.route_readings();
            let readings = self.route.slots.len();
            let last = readings == self.batch.readings.len();
            if last {
                self.router.pass(mem::take(&mut self.batch.quiet), &mut self.route);
                self.route.arrivals = mem::take(&mut arrivals);
            }
            let now = Instant::now();
            let shift = Shift { readings, busy: now - began, waited: mem::take(&mut waited) };
            self.instruments.split(shift, overdue, self.router.opened, self.router.evicted);
            self.send(engine, now).and(routed)?;
            if last {
                return Ok(());
            }
            began = Instant::now();
        }
    }

    /// Finds the slots of the batch's readings, or of as many as make a round.
    fn route_readings(&mut self) -> Result<()> {
        let Self { batch, splitter, clock_of, router, route, .. } = self;
        let (mut rest, mut guess) = (&batch.readings[..], Guess::default());
        while !rest.is_empty() && route.signals.len() < MOST_SIGNALS {
            // The inner loop calls nothing but the splitter, so that it runs from registers.
            let (from, mut found) = (route.slots.len(), 0);
            route.slots.resize(from + rest.len().min(STRETCH), 0);
            let mut unknown = None;
            for (reading, slot) in rest.iter().zip(&mut route.slots[from..]) {
                let key = guard("splitter", || Ok(splitter.key(reading)));
                match key
                    .as_ref()
                    .ok()
                    .and_then(|key| router.known(key, reading.clock(), guess.slot))
                {
                    Some(known) => (*slot, guess, found) = (known, guess.after(known), found + 1),
                    None => {
                        unknown = Some((reading, key));
                        break;
                    }
                }
            }
            route.slots.truncate(from + found);
            if let Some((reading, key)) = unknown {
                let blame = |error: Error| blame(error, reading.sensor());
                let clock = || guard("clock", || Ok(clock_of(reading.sensor()))).map_err(blame);
                let slot = router.route(&*key.map_err(blame)?, reading.clock(), clock, route)?;
                route.slots.push(slot);
                guess = guess.after(slot);
            }
            rest = &batch.readings[route.slots.len()..];
        }
        Ok(())
    }

    fn send<T>(&mut self, engine: &mut AnyEngine<'_, S, V, P::Key, T>, now: Instant) -> Result<()> {
        let (readings, routed) = (&mut self.batch.readings, self.route.slots.len());
        let outcome = if routed == readings.len() {
            engine.run(readings, &mut self.route, now)
        } else {
            engine.run(&mut readings.drain(..routed).collect(), &mut self.route, now)
        };
        self.route.clear();
        outcome
    }
}
