//! A round's readings and signals, sorted by the shard that must run them.

use std::{mem, ops::Range, sync::Mutex};

use super::{keys::Slot, route::Route, shard::Signal};
use crate::{event::Reading, metrics::lock};

/// Sorting by key pays if a round has this many readings for each.
const SERIES_LENGTH: usize = 4;

/// A reading's place in the batch, or [`SIGNAL`] plus a signal's among the round's. Readings stay
/// where they are: moving one costs more than many a model.
pub(super) type Task = u32;
const SIGNAL: Task = 1 << 31;

/// A signal, with the number of readings before it and its slot. The tube that runs it takes it out.
type Dealt<K> = (usize, Slot, Mutex<Option<Signal<K>>>);

/// A slot's shard, and its index there. The number of `shards` is a power of two.
#[inline(always)]
pub(super) fn locate(slot: Slot, shards: usize) -> (usize, usize) {
    (slot as usize & (shards - 1), slot as usize >> shards.trailing_zeros())
}

/// What a round's tubes share. Its buffers are used again.
pub(super) struct Deal<S, V, K> {
    pub(super) readings: Vec<Reading<S, V>>,
    slots: Vec<Slot>,
    signals: Vec<Dealt<K>>,
    shards: usize,
    /// The slots that have a group of tasks each. Without them, each shard has one.
    keys: Option<Range<Slot>>,
    /// Sorted into groups. Each group is in stream order.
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

    /// Sorts the tasks by key if that is wanted and pays, and else by shard.
    pub(super) fn sort(&mut self, by_key: bool) {
        let period = by_key.then(|| self.period()).flatten();
        self.keys = by_key.then(|| self.dense_slots(period.unwrap_or(self.slots.len()))).flatten();
        self.tasks.resize(self.len(), 0);
        let Some(Range { start, end }) = self.keys else {
            let shards = self.shards;
            return self.sort_into(shards, move |slot| locate(slot, shards).0);
        };
        if period.and_then(|period| self.transpose(period, start..end)).is_none() {
            self.sort_into((end - start) as usize, move |slot| (slot - start) as usize);
        }
    }

    /// After how many readings the slots repeat, as they do if sensors report in a fixed order.
    fn period(&self) -> Option<usize> {
        let (first, rest) = self.slots.split_first().filter(|_| self.signals.is_empty())?;
        let period = 1 + rest.iter().position(|slot| slot == first)?;
        self.slots.starts_with(&self.slots[period..]).then_some(period)
    }

    /// The round's slots, all of which are in its first `period`, if each has enough readings.
    fn dense_slots(&self, period: usize) -> Option<Range<Slot>> {
        let widen = |(least, most): (Slot, Slot), slot: Slot| (least.min(slot), most.max(slot));
        let of_readings = self.slots[..period].iter().copied().fold((Slot::MAX, 0), widen);
        let (least, most) = self.signals.iter().map(|it| it.1).fold(of_readings, widen);
        let is_dense =
            |span: &Range<Slot>| (1..=self.slots.len() / SERIES_LENGTH).contains(&span.len());
        Some(least..most + 1).filter(is_dense)
    }

    /// Sorts slots that repeat by `period`, without reading them all. Fails if one comes twice in it.
    fn transpose(&mut self, period: usize, keys: Range<Slot>) -> Option<()> {
        let Self { slots, tasks, starts, .. } = self;
        starts.clear();
        starts.resize(keys.len() + 1, 0);
        for (first, slot) in slots[..period].iter().enumerate() {
            let count = (slots.len() - first).div_ceil(period) as u32;
            (mem::replace(&mut starts[(slot - keys.start) as usize + 1], count) == 0)
                .then_some(())?;
        }
        (1..=keys.len()).for_each(|group| starts[group] += starts[group - 1]);
        for (first, slot) in (0..).zip(&slots[..period]) {
            let group = (slot - keys.start) as usize;
            let tasks = &mut tasks[starts[group] as usize..starts[group + 1] as usize];
            (0..).zip(tasks).for_each(|(row, task)| *task = first + row * period as Task);
        }
        Some(())
    }

    /// A counting sort, which is stable.
    #[inline(always)]
    fn sort_into(&mut self, groups: usize, group_of: impl Fn(Slot) -> usize) {
        self.starts.clear();
        self.starts.resize(groups + 2, 0);
        let Self { slots, signals, tasks, starts, .. } = self;
        let (tasks, starts) = (&mut tasks[..], &mut starts[..]);
        for &slot in &*slots {
            starts[group_of(slot) + 2] += 1;
        }
        signals.iter().for_each(|&(_, slot, _)| starts[group_of(slot) + 2] += 1);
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

    /// The groups of `shard` that have tasks.
    pub(super) fn groups_of(&self, shard: usize) -> impl Iterator<Item = Group<'_>> {
        let (first, groups) = match &self.keys {
            Some(keys) => (keys.start as usize, keys.len()),
            None => (0, self.shards),
        };
        let own = (shard.wrapping_sub(first) & (self.shards - 1)..groups).step_by(self.shards);
        let groups = own.map(move |group| Group {
            index: self.keys.as_ref().map(|_| locate((first + group) as Slot, self.shards).1),
            tasks: &self.tasks[self.starts[group] as usize..self.starts[group + 1] as usize],
        });
        groups.filter(|group| !group.tasks.is_empty())
    }

    /// The shards that have tasks.
    pub(super) fn busy_shards(&self) -> impl Iterator<Item = usize> {
        (0..self.shards).filter(|&shard| self.groups_of(shard).next().is_some())
    }

    /// How many of the tasks of `shard` are readings.
    pub(super) fn readings_of(&self, shard: usize) -> usize {
        let count = |Group { tasks, .. }| match self.signals[..] {
            [] => tasks.len(),
            _ => tasks.iter().filter(|&&task| task < SIGNAL).count(),
        };
        self.groups_of(shard).map(count).sum()
    }

    /// The readings among `tasks`.
    pub(super) fn readings_in(&self, tasks: &[Task]) -> impl Iterator<Item = &Reading<S, V>> {
        tasks.iter().filter_map(|&task| self.readings.get(task as usize))
    }

    /// How many readings `tasks` begin with.
    #[inline]
    pub(super) fn leading_readings(&self, tasks: &[Task]) -> usize {
        if self.signals.is_empty() {
            return tasks.len();
        }
        tasks.iter().take_while(|&&task| task < SIGNAL).count()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_keeps_its_order_however_the_tasks_are_sorted() {
        let (mut random, mut sorted_by_key) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let lowest = random.u32(..20);
            let pattern: Vec<_> =
                (0..random.usize(1..8)).map(|_| lowest + random.u32(..9)).collect();
            let (mut route, mut stream) = (Route::<()>::new(), Vec::new());
            let noise = random.choice([0, 0, 5]).unwrap();
            for &usual in pattern.iter().cycle().take(random.usize(1..120)) {
                let slot = if random.u8(..100) < noise { random.u32(..30) } else { usual };
                match random.u8(..100) < noise {
                    true => route.signal(slot, Signal::Interrupt),
                    false => route.slots.push(slot),
                }
                stream.push(slot);
            }
            let shards = 1 << random.u32(..4);
            let mut deal = Deal::<(), (), ()>::new(shards);
            let readings = route.slots.len();
            deal.load(&mut Vec::new(), &mut route);
            deal.sort(random.u8(..4) > 0);
            sorted_by_key += usize::from(deal.keys.is_some());

            let mut positions = Vec::new();
            for shard in deal.busy_shards() {
                for Group { index, tasks } in deal.groups_of(shard) {
                    assert!(tasks.iter().map(|&task| deal.position(task)).is_sorted());
                    for &task in tasks {
                        let slot = stream[deal.position(task) as usize];
                        assert_eq!(
                            locate(slot, shards),
                            (shard, index.unwrap_or(deal.index(task)))
                        );
                        positions.push(deal.position(task) as usize);
                    }
                }
            }
            positions.sort_unstable();
            assert!(positions.into_iter().eq(0..stream.len()));
            assert_eq!((0..shards).map(|it| deal.readings_of(it)).sum::<usize>(), readings);
        }
        assert!(sorted_by_key > 500, "{sorted_by_key}");
    }
}
