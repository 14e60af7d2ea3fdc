//! A round's readings and signals, sorted by the shard that must run them.

use std::{mem, ops::Range, sync::Mutex};

use itertools::Itertools;

use super::{keys::Slot, route::Route, shard::Signal};
use crate::{event::Reading, metrics::lock};

/// Sorting by key pays if a round has this many readings for each.
const SERIES_LENGTH: usize = 4;

/// A reading's place in the batch, or [`SIGNAL`] plus a signal's among the round's. Readings stay
/// where they are: moving one costs more than many a model.
pub(super) type Task = u32;
pub(super) const SIGNAL: Task = 1 << 31;

/// A slot's shard, and its index there. The number of `shards` is a power of two.
#[inline(always)]
pub(super) fn locate(slot: Slot, shards: usize) -> (usize, usize) {
    (slot as usize & (shards - 1), slot as usize >> shards.trailing_zeros())
}

/// What a round's tubes share. Its buffers are used again.
pub(super) struct Deal<S, V, K> {
    pub(super) readings: Vec<Reading<S, V>>,
    slots: Vec<Slot>,
    /// Each with the number of readings before it. The tube that runs one takes it out.
    signals: Vec<(usize, Slot, Mutex<Option<Signal<K>>>)>,
    shards: usize,
    /// The indices that have a group of tasks in each shard, if the tasks are sorted by key.
    keys: Option<Range<usize>>,
    /// Sorted into groups, by shard and perhaps by key. Each group is in stream order.
    tasks: Vec<Task>,
    /// Where each group starts, and then where the last one ends.
    starts: Vec<u32>,
}

/// Tasks of one shard, in stream order.
pub(super) struct Group<'a> {
    /// The index of the key that they all have, if they do.
    pub(super) index: Option<usize>,
    pub(super) tasks: &'a [Task],
}

/// The slots of a round, if it has enough readings of each to run them key by key.
pub(super) fn dense_slots(slots: &[Slot], signalled: impl Iterator<Item = Slot>) -> Option<Range<Slot>> {
    let widen = |(least, most): (Slot, Slot), slot: Slot| (least.min(slot), most.max(slot));
    let (least, most) = signalled.fold(slots.iter().copied().fold((Slot::MAX, 0), widen), widen);
    Some(least..most + 1).filter(|span| (1..=slots.len() / SERIES_LENGTH).contains(&span.len()))
}

impl<S, V, K> Deal<S, V, K> {
    pub(super) fn new(shards: usize) -> Self {
        let (readings, slots, signals) = (Vec::new(), Vec::new(), Vec::new());
        Self { readings, slots, signals, shards, keys: None, tasks: Vec::new(), starts: Vec::new() }
    }

    /// Takes a round's `readings` and their `route`, and leaves empty buffers in their place.
    pub(super) fn load(&mut self, readings: &mut Vec<Reading<S, V>>, route: &mut Route<K>) {
        mem::swap(&mut self.readings, readings);
        mem::swap(&mut self.slots, &mut route.slots);
        let signals = route.signals.drain(..);
        self.signals.extend(signals.map(|(before, slot, it)| (before, slot, Mutex::new(Some(it)))));
    }

    /// Drops the round's readings and signals.
    pub(super) fn clear(&mut self) {
        self.readings.clear();
        self.slots.clear();
        self.signals.clear();
    }

    /// The number of tasks.
    pub(super) fn len(&self) -> usize {
        self.slots.len() + self.signals.len()
    }

    /// Sorts the tasks by shard, and also by key if that is wanted and pays.
    pub(super) fn sort(&mut self, by_key: bool) {
        let (shards, signalled) = (self.shards, self.signals.iter().map(|&(_, slot, _)| slot));
        let slots = by_key.then(|| dense_slots(&self.slots, signalled)).flatten();
        self.keys = slots.map(|it| locate(it.start, shards).1..locate(it.end - 1, shards).1 + 1);
        match self.keys.clone() {
            None => self.sort_into(shards, |slot| locate(slot, shards).0),
            Some(keys) => self.sort_into(shards * keys.len(), |slot| {
                let (shard, index) = locate(slot, shards);
                shard * (keys.end - keys.start) + index - keys.start
            }),
        }
    }

    /// A counting sort, which is stable.
    #[inline(always)]
    fn sort_into(&mut self, groups: usize, group_of: impl Fn(Slot) -> usize) {
        self.tasks.resize(self.len(), 0);
        self.starts.clear();
        self.starts.resize(groups + 2, 0);
        let Self { slots, signals, tasks, starts, .. } = self;
        let (tasks, starts) = (&mut tasks[..], &mut starts[..]);
        let signalled = signals.iter().map(|(_, slot, _)| slot);
        slots.iter().chain(signalled).for_each(|&slot| starts[group_of(slot) + 2] += 1);
        (2..groups + 2).for_each(|group| starts[group] += starts[group - 1]);

        // Filling a group moves its entry on to the start of the next, which is where it belongs.
        let mut place = |task: Task, slot: Slot| {
            let next = &mut starts[group_of(slot) + 1];
            tasks[*next as usize] = task;
            *next += 1;
        };
        let mut done = 0;
        for (signal, &(before, slot, _)) in (SIGNAL..).zip(&*signals) {
            (done..before).for_each(|reading| place(reading as Task, slots[reading]));
            place(signal, slot);
            done = before;
        }
        (done as Task..).zip(&slots[done..]).for_each(|(reading, &slot)| place(reading, slot));
    }

    /// Where the groups of `shard` start, and where the last ends.
    fn starts_of(&self, shard: usize) -> &[u32] {
        let groups = self.keys.as_ref().map_or(1, Range::len);
        &self.starts[shard * groups..=(shard + 1) * groups]
    }

    /// All tasks of `shard`.
    pub(super) fn tasks_of(&self, shard: usize) -> &[Task] {
        let starts = self.starts_of(shard);
        &self.tasks[starts[0] as usize..starts[starts.len() - 1] as usize]
    }

    pub(super) fn groups_of(&self, shard: usize) -> impl Iterator<Item = Group<'_>> {
        let bounds = self.starts_of(shard).iter().tuple_windows().enumerate();
        bounds.map(|(number, (&start, &end))| Group {
            index: self.keys.as_ref().map(|keys| keys.start + number),
            tasks: &self.tasks[start as usize..end as usize],
        })
    }

    /// The index of a task's key in its shard.
    #[inline(always)]
    pub(super) fn index(&self, task: Task) -> usize {
        let slot = self.slots.get(task as usize).copied();
        locate(slot.unwrap_or_else(|| self.signals[(task - SIGNAL) as usize].1), self.shards).1
    }

    pub(super) fn take_signal(&self, task: Task) -> Option<Signal<K>> {
        lock(&self.signals[(task - SIGNAL) as usize].2).take()
    }

    /// How many of the round's tasks come before this one in the stream.
    #[inline]
    pub(super) fn position(&self, task: Task) -> u32 {
        match task.checked_sub(SIGNAL) {
            Some(number) => self.signals[number as usize].0 as u32 + number,
            None => task + self.signals.partition_point(|it| it.0 <= task as usize) as u32,
        }
    }
}
