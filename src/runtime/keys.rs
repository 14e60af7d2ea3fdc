//! The keys that have a state, each under a dense number.

use std::hash::Hash;

use foldhash::HashMap;

use super::{clocks::ClockId, timer::Timer};
use crate::event::Timestamp;

/// A key's number, for as long as it has a state.
pub(super) type Slot = u32;

/// What a checkpoint keeps of a key, besides its state.
#[derive(Clone, Debug)]
pub(crate) struct KeyEntry<K> {
    pub(crate) key: K,
    /// The partition in which the key was first seen.
    pub(crate) partition: u32,
    pub(crate) clock: ClockId,
    /// The time on its clock at its latest reading. Kept only with ticks or eviction.
    pub(crate) seen: Option<Timestamp>,
}

/// All that the router knows of a key.
pub(super) struct Key<K> {
    pub(super) entry: KeyEntry<K>,
    /// Its place in the order of first sight.
    pub(super) rank: u64,
}

pub(super) struct Keys<K> {
    slots: HashMap<K, Slot>,
    keys: Vec<Option<Key<K>>>,
    /// By slot, as far as any key has had one. They are apart, as most runs have no use for them.
    timers: Vec<Timer>,
    free: Vec<Slot>,
    /// How many keys there have been.
    pub(super) opened: u64,
}

impl<K: Clone + Eq + Hash> Keys<K> {
    pub(super) fn new() -> Self {
        let (keys, timers, free) = (Vec::new(), Vec::new(), Vec::new());
        Self { slots: HashMap::default(), keys, timers, free, opened: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    /// The slot of `key`. If it is the `guess`, the key need not be hashed.
    #[inline(always)]
    pub(super) fn find(&self, key: &K, guess: Slot) -> Option<Slot> {
        match self.keys.get(guess as usize) {
            Some(Some(found)) if found.entry.key == *key => Some(guess),
            _ => self.slots.get(key).copied(),
        }
    }

    #[inline(always)]
    pub(super) fn get(&mut self, slot: Slot) -> &mut Key<K> {
        self.keys[slot as usize].as_mut().expect("the slot is in use")
    }

    #[inline(always)]
    pub(super) fn timer(&mut self, slot: Slot) -> &mut Timer {
        if self.timers.len() <= slot as usize {
            self.timers.resize(self.keys.len(), Timer::default());
        }
        &mut self.timers[slot as usize]
    }

    /// The slots in use, in order of first sight.
    pub(super) fn slots(&self) -> Vec<Slot> {
        let ranked = (0..).zip(&self.keys).filter_map(|(slot, it)| Some((it.as_ref()?.rank, slot)));
        let mut slots: Vec<_> = ranked.collect();
        slots.sort_unstable();
        slots.into_iter().map(|(_, slot)| slot).collect()
    }

    pub(super) fn insert(&mut self, entry: KeyEntry<K>) -> Slot {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.keys.push(None);
            (self.keys.len() - 1) as Slot
        });
        self.slots.insert(entry.key.clone(), slot);
        self.keys[slot as usize] = Some(Key { entry, rank: self.opened });
        self.opened += 1;
        slot
    }

    pub(super) fn remove(&mut self, slot: Slot) {
        if let Some(Key { entry, .. }) = self.keys[slot as usize].take() {
            self.slots.remove(&entry.key);
            self.free.push(slot);
        }
        if let Some(timer) = self.timers.get_mut(slot as usize) {
            *timer = Timer::default();
        }
    }
}
