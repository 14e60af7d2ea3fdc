//! Turns keys into dense slots, and decides when a key is opened, ticked and evicted.

use std::{hash::Hash, mem, time::Duration};

use foldhash::HashMap;

use super::{
    clocks::{ClockId, Clocks},
    settings::Settings,
    shard::Signal,
};
use crate::{
    error::{Error, Result},
    event::Timestamp,
    learner::Ending,
    metrics::Arrival,
};

/// A key's number, for as long as it has a state.
pub(super) type Slot = u32;

/// What the executor is to do in a round.
pub(super) struct Route<K> {
    /// Where each reading goes.
    pub(super) slots: Vec<Slot>,
    /// In order, each with the number of readings that come before it.
    pub(super) signals: Vec<(usize, Slot, Signal<K>)>,
    /// The due times of the readings that this round completes.
    pub(super) arrivals: Vec<Arrival>,
}

impl<K> Route<K> {
    pub(super) fn new() -> Self {
        Self { slots: Vec::new(), signals: Vec::new(), arrivals: Vec::new() }
    }

    pub(super) fn signal(&mut self, slot: Slot, signal: Signal<K>) {
        self.signals.push((self.slots.len(), slot, signal));
    }

    pub(super) fn clear(&mut self) {
        self.slots.clear();
        self.signals.clear();
        self.arrivals.clear();
    }
}

/// What the router knows of a key.
#[derive(Debug)]
pub(crate) struct KeyEntry<K> {
    pub(crate) key: K,
    /// The partition in which the key was first seen.
    pub(crate) partition: u32,
    pub(crate) clock: ClockId,
    /// The time on its clock at its latest reading. Kept only with ticks or eviction.
    pub(crate) seen: Option<Timestamp>,
}

/// The latest reading's clock and time, and where that clock then stood. More readings with the
/// same two, as from one row of a table, cannot move any clock.
#[derive(Clone, Copy)]
struct Row {
    clock: ClockId,
    time: Timestamp,
    now: Timestamp,
}

pub(super) struct Router<K> {
    slots: HashMap<K, Slot>,
    /// By slot, each with its rank in order of first sight.
    entries: Vec<Option<(u64, KeyEntry<K>)>>,
    free: Vec<Slot>,
    /// Each clock's slots, in order of first sight.
    members: HashMap<ClockId, Vec<Slot>>,
    /// The partition that is being read, and its clocks.
    partition: u32,
    clocks: Clocks,
    other_clocks: HashMap<u32, Clocks>,
    settings: Settings,
    /// How often keys are ticked or checked for eviction; `None` if neither is asked for.
    period: Option<Duration>,
    row: Option<Row>,
    pub(super) opened: u64,
    pub(super) evicted: u64,
}

impl<K: Clone + Eq + Hash> Router<K> {
    pub(super) fn new(settings: Settings) -> Self {
        let sweep = settings.evict_after.map(|idle| (idle / 4).max(Duration::from_nanos(1)));
        Self {
            slots: HashMap::default(),
            entries: Vec::new(),
            free: Vec::new(),
            members: HashMap::default(),
            partition: 0,
            other_clocks: HashMap::default(),
            clocks: Clocks::default(),
            settings,
            period: settings.tick.or(sweep),
            row: None,
            opened: 0,
            evicted: 0,
        }
    }

    /// The slot for a reading at `time`, if nothing needs to be signalled first.
    ///
    /// Sensors mostly report in the same order again and again, so a good `guess`, which saves
    /// hashing the key, is the slot after the previous reading's.
    #[inline(always)]
    pub(super) fn known(&mut self, key: &K, time: Timestamp, guess: Slot) -> Option<Slot> {
        let slot = match self.entries.get(guess as usize) {
            Some(Some((_, entry))) if entry.key == *key => guess,
            _ => *self.slots.get(key)?,
        };
        if self.period.is_some() {
            let row = self.row?;
            if (self.entry(slot).clock, time) != (row.clock, row.time)
                || self.is_idle(slot, row.now)
            {
                return None;
            }
            self.entry(slot).seen = Some(row.now);
        }
        Some(slot)
    }

    /// The slot for a reading at `time`, after signalling all that comes before it.
    #[inline(never)]
    pub(super) fn route(
        &mut self,
        key: &K,
        time: Timestamp,
        clock: impl FnOnce() -> Result<ClockId>,
        out: &mut Route<K>,
    ) -> Result<Slot> {
        let mut slot = self.slots.get(key).copied();
        let clock = match slot {
            Some(slot) => self.entry(slot).clock,
            // Partitions are read at different speeds, so they share no clock.
            None => clock()?.wrapping_add(self.partition.into()),
        };
        let mut seen = None;
        if let Some(period) = self.period {
            let mut ticked = Vec::new();
            let now = self.clocks.observe(clock, time, period, &mut ticked);
            // Sweeps are a period apart, but a key that comes back is judged to the nanosecond.
            let overdue = slot.is_some_and(|slot| self.is_idle(slot, now));
            if overdue && ticked.first().is_none_or(|&(id, _)| id != clock) {
                self.evict(clock, now, out);
            }
            self.sweep(&ticked, Some(clock), out);
            slot = slot.filter(|_| !overdue);
            seen = Some(now);
            self.row = Some(Row { clock, time, now });
        }
        if let Some(slot) = slot {
            self.entry(slot).seen = seen;
            return Ok(slot);
        }
        let slot =
            self.insert(KeyEntry { key: key.clone(), partition: self.partition, clock, seen })?;
        out.signal(slot, Signal::Open(key.clone()));
        Ok(slot)
    }

    /// Lets time pass on every clock, while a live source hears nothing.
    pub(super) fn pass(&mut self, span: Duration, out: &mut Route<K>) {
        self.row = None;
        let mut ticked = Vec::new();
        if let Some(period) = self.period {
            self.clocks.pass(span, period, &mut ticked);
        }
        self.sweep(&ticked, None, out);
    }

    /// The slots in use, in order of first sight.
    pub(super) fn slots(&self) -> Vec<Slot> {
        let ranked = (0..).zip(&self.entries).filter_map(|(slot, it)| Some((it.as_ref()?.0, slot)));
        let mut slots: Vec<_> = ranked.collect();
        slots.sort_unstable();
        slots.into_iter().map(|(_, slot)| slot).collect()
    }

    pub(super) fn entry(&mut self, slot: Slot) -> &mut KeyEntry<K> {
        &mut self.entries[slot as usize].as_mut().expect("the slot is in use").1
    }

    pub(super) fn slot_of(&self, key: &K) -> Option<Slot> {
        self.slots.get(key).copied()
    }

    /// Turns to the partition that the next readings are from, and gives its clocks.
    pub(super) fn select(&mut self, partition: u32) -> &mut Clocks {
        if partition != self.partition {
            let clocks = self.other_clocks.remove(&partition).unwrap_or_default();
            self.other_clocks.insert(self.partition, mem::replace(&mut self.clocks, clocks));
            (self.partition, self.row) = (partition, None);
        }
        &mut self.clocks
    }

    pub(super) fn insert(&mut self, entry: KeyEntry<K>) -> Result<Slot> {
        let limit = self.settings.max_sensors.min(Slot::MAX as usize);
        if self.slots.len() >= limit {
            return Err(Error::input(format!(
                "the input has more than {limit} sensors; raise --max-sensors, \
                 or drop idle ones with --evict-after"
            )));
        }
        let slot = self.free.pop().unwrap_or_else(|| {
            self.entries.push(None);
            (self.entries.len() - 1) as Slot
        });
        self.slots.insert(entry.key.clone(), slot);
        self.members.entry(entry.clock).or_default().push(slot);
        self.entries[slot as usize] = Some((self.opened, entry));
        self.opened += 1;
        Ok(slot)
    }

    /// Frees a slot that is among no clock's members.
    fn release(&mut self, slot: Slot) {
        if let Some((_, entry)) = self.entries[slot as usize].take() {
            self.slots.remove(&entry.key);
            self.free.push(slot);
        }
    }

    /// Forgets the `chosen` keys, with no signal, and returns their slots.
    pub(super) fn remove(&mut self, chosen: impl Fn(&KeyEntry<K>) -> bool) -> Vec<Slot> {
        let mut gone = self.slots();
        gone.retain(|&slot| chosen(self.entry(slot)));
        gone.iter().for_each(|&slot| self.release(slot));
        self.members.retain(|_, members| {
            members.retain(|&slot| self.entries[slot as usize].is_some());
            !members.is_empty()
        });
        gone
    }

    fn is_idle(&mut self, slot: Slot, now: Timestamp) -> bool {
        let seen = *self.entry(slot).seen.get_or_insert(now);
        self.settings.evict_after.is_some_and(|idle| now.since(seen) > idle)
    }

    /// Evicts and ticks the keys of the clocks that ticked. The `heard` clock is about to get
    /// a reading, so it is kept even if it has no keys left.
    fn sweep(
        &mut self,
        ticked: &[(ClockId, Timestamp)],
        heard: Option<ClockId>,
        out: &mut Route<K>,
    ) {
        for &(clock, now) in ticked {
            self.evict(clock, now, out);
            match self.members.get(&clock) {
                Some(members) if self.settings.tick.is_some() => {
                    members.iter().for_each(|&slot| out.signal(slot, Signal::Advance(now)));
                }
                None if heard != Some(clock) => self.clocks.forget(clock),
                _ => {}
            }
        }
    }

    fn evict(&mut self, clock: ClockId, now: Timestamp, out: &mut Route<K>) {
        let mut members = self.members.remove(&clock).unwrap_or_default();
        let idle: Vec<_> = members.extract_if(.., |&mut slot| self.is_idle(slot, now)).collect();
        if !members.is_empty() {
            self.members.insert(clock, members);
        }
        for slot in idle {
            self.release(slot);
            self.evicted += 1;
            out.signal(slot, Signal::Close(Ending::Evicted));
        }
    }
}
