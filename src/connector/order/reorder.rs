//! Holds readings for the allowed lateness, and lets them go in time order.
//!
//! A reading is *due* once its own machine's clock is the lateness past it, so no other machine's
//! clock can make it late. Machines within the lateness of the newest time *share* a clock, and
//! their readings also wait for each other. A machine that falls silent would hold up the rest,
//! so its readings are due once the stream has gone on for a while without it.

use std::{
    cmp::Ordering,
    collections::{BTreeSet, BinaryHeap, binary_heap::PeekMut},
    time::Duration,
};

use crate::event::{Reading, Timestamp};

/// A machine is silent when the stream has gone on for this many times the lateness.
const SILENCE: u32 = 3;

/// A reading's place in the output: its time, and then its number of arrival.
type Place = (Timestamp, u64);

#[derive(Debug, Default)]
pub(super) struct ReorderBuffer {
    /// One for each machine, by its slot.
    pub(super) queues: Vec<MachineQueue>,
    /// The slots that hold readings.
    pub(super) holding: BTreeSet<usize>,
    /// The first reading of each machine on the shared clock, and its slot.
    pub(super) heads: BTreeSet<(Place, usize)>,
    /// The shared clock.
    pub(super) shared: ClockMark,
    /// How long the stream has gone on, by whichever clock ran furthest.
    pub(super) elapsed: Duration,
    pub(super) next_sweep: Duration,
    pub(super) arrivals: u64,
    pub(super) held: usize,
}

#[derive(Debug, Default)]
pub(super) struct MachineQueue {
    pub(super) readings: BinaryHeap<Held>,
    pub(super) clock: ClockMark,
    pub(super) is_shared: bool,
    /// The latest time that has been released.
    pub(super) released: Option<Timestamp>,
}

/// Where a clock stands, and what had elapsed when it was last heard.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ClockMark {
    pub(super) now: Option<Timestamp>,
    pub(super) heard: Duration,
}

impl ClockMark {
    /// What has elapsed once the clock stands at `now`. A step counts for at most `most`, so that
    /// one machine's gap does not make the others seem silent.
    fn elapsed_at(self, now: Timestamp, most: Duration) -> Duration {
        let step = self.now.map_or(Duration::ZERO, |before| now.since(before));
        self.heard.saturating_add(step.min(most))
    }
}

impl ReorderBuffer {
    pub(super) fn held(&self) -> usize {
        self.held
    }

    /// Whether a reading at `time` has missed its place, because its machine had seemed silent.
    pub(super) fn has_passed(&self, slot: usize, time: Timestamp) -> bool {
        self.queues.get(slot).is_some_and(|queue| queue.released > Some(time))
    }

    /// Takes a row to be placed at `time`, from a machine whose clock is at `now`, and adds
    /// what is then due to `out`.
    pub(super) fn push(
        &mut self,
        slot: usize,
        (time, row): (Timestamp, &[Reading]),
        now: Timestamp,
        lateness: Duration,
        out: &mut Vec<Reading>,
    ) {
        if self.queues.len() <= slot {
            self.queues.resize_with(slot + 1, MachineQueue::default);
        }
        let head = self.head(slot);
        self.hear(slot, now, lateness);
        let queue = &mut self.queues[slot];
        if queue.readings.is_empty() {
            self.holding.insert(slot);
        }
        for reading in row.iter().cloned() {
            queue.readings.push(Held { place: (time, self.arrivals), reading });
            self.arrivals += 1;
        }
        self.held += row.len();
        self.move_head(slot, head);

        while !self.queues[slot].is_shared && self.is_due(slot, lateness) {
            self.release_first(slot, out);
        }
        while let Some(&(_, slot)) = self.heads.first()
            && self.is_due(slot, lateness)
        {
            self.release_first(slot, out);
        }
        if self.elapsed >= self.next_sweep {
            self.sweep(lateness, out);
        }
    }

    /// Lets go of one machine's readings, and forgets its clock.
    pub(super) fn reset(&mut self, slot: usize, out: &mut Vec<Reading>) {
        while self.holding.contains(&slot) {
            self.release_first(slot, out);
        }
        if let Some(queue) = self.queues.get_mut(slot) {
            *queue = MachineQueue::default();
        }
    }

    /// Lets go of everything, in time order.
    pub(super) fn release_all(&mut self, out: &mut Vec<Reading>) {
        out.reserve_exact(self.held);
        for &slot in &self.holding {
            self.queues[slot].is_shared = true;
            self.heads.extend(self.queues[slot].readings.peek().map(|held| (held.place, slot)));
        }
        while let Some(&(_, slot)) = self.heads.first() {
            self.release_first(slot, out);
        }
    }

    fn hear(&mut self, slot: usize, now: Timestamp, lateness: Duration) {
        let queue = &mut self.queues[slot];
        queue.is_shared = self.shared.now.is_none_or(|shared| shared.since(now) <= lateness);
        if !queue.is_shared {
            self.elapsed = self.elapsed.max(queue.clock.elapsed_at(now, lateness));
        } else if Some(now) > self.shared.now {
            // A newcomer that is ahead may just have a clock of its own.
            let most = if queue.clock.now.is_some() { lateness } else { lateness / 64 };
            self.elapsed = self.elapsed.max(self.shared.elapsed_at(now, most));
            self.shared = ClockMark { now: Some(now), heard: self.elapsed };
        }
        queue.clock = ClockMark { now: Some(now), heard: self.elapsed };
    }

    /// Whether the machine's first reading, if it has one, has waited long enough.
    fn is_due(&self, slot: usize, lateness: Duration) -> bool {
        let MachineQueue { readings, clock, .. } = &self.queues[slot];
        readings.peek().is_some_and(|Held { place: (time, _), .. }| {
            clock.now.is_some_and(|now| now.since(*time) >= lateness)
                || self.elapsed - clock.heard > lateness.saturating_mul(SILENCE)
        })
    }

    /// Releases silent machines that have clocks of their own, and sets the shared clock by
    /// the machines that still hold readings, so that one which has gone does not keep it ahead.
    fn sweep(&mut self, lateness: Duration, out: &mut Vec<Reading>) {
        for slot in Vec::from_iter(self.holding.iter().copied()) {
            while !self.queues[slot].is_shared && self.is_due(slot, lateness) {
                self.release_first(slot, out);
            }
        }
        self.shared.now = self.holding.iter().filter_map(|&slot| self.queues[slot].clock.now).max();
        self.next_sweep = self.elapsed.saturating_add(lateness);
    }

    /// Lets go of a machine's first reading, and of those that nothing can come between.
    fn release_first(&mut self, slot: usize, out: &mut Vec<Reading>) {
        let head = self.head(slot);
        let queue = &mut self.queues[slot];
        let Some(&Held { place: (time, mut arrival), .. }) = queue.readings.peek() else { return };
        while let Some(next) = queue.readings.peek_mut().filter(|it| it.place == (time, arrival)) {
            out.push(PeekMut::pop(next).reading);
            (arrival, self.held) = (arrival + 1, self.held - 1);
        }
        queue.released = queue.released.max(Some(time));
        if queue.readings.is_empty() {
            queue.readings.shrink_to_fit();
            self.holding.remove(&slot);
        }
        self.move_head(slot, head);
    }

    /// The machine's entry in `heads`.
    fn head(&self, slot: usize) -> Option<(Place, usize)> {
        let queue = &self.queues[slot];
        queue.readings.peek().filter(|_| queue.is_shared).map(|held| (held.place, slot))
    }

    fn move_head(&mut self, slot: usize, old: Option<(Place, usize)>) {
        let new = self.head(slot);
        if new != old {
            if let Some(old) = old {
                self.heads.remove(&old);
            }
            self.heads.extend(new);
        }
    }
}

/// A held reading. The earliest compares as the greatest, so that it is on top of the heap.
#[derive(Debug)]
pub(super) struct Held {
    pub(super) place: Place,
    pub(super) reading: Reading,
}

impl Ord for Held {
    fn cmp(&self, other: &Self) -> Ordering {
        other.place.cmp(&self.place)
    }
}

impl PartialOrd for Held {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Held {
    fn eq(&self, other: &Self) -> bool {
        self.place == other.place
    }
}

impl Eq for Held {}
