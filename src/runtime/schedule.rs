//! Ticks and evicts the keys of one partition. It visits only those that are due.

use std::{collections::BTreeSet, hash::Hash, time::Duration};

use foldhash::HashMap;

use super::{
    clocks::{ClockId, Clocks, Detour, Tick},
    keys::{KeyEntry, Keys, Slot},
    route::Route,
    shard::Signal,
    timer::{Timer, longer_than},
};
use crate::{
    event::Timestamp,
    learner::{Ending, Ticks},
};

/// A partition's clocks, and what is due on each.
#[derive(Default)]
pub(super) struct Timetable {
    pub(super) clocks: Clocks,
    /// Every key of each clock, by [`Timer::listed`].
    pub(super) agendas: HashMap<ClockId, BTreeSet<(Timestamp, Slot)>>,
}

/// All that it takes to let time pass in a partition.
pub(super) struct Schedule<'a, K> {
    pub(super) table: &'a mut Timetable,
    pub(super) keys: &'a mut Keys<K>,
    pub(super) period: Duration,
    pub(super) evict_after: Option<Duration>,
    pub(super) evicted: &'a mut u64,
    pub(super) out: &'a mut Route<K>,
}

impl<K: Clone + Eq + Hash> Schedule<'_, K> {
    /// Moves `clock` by a reading at `time`, signals what that makes due, and returns the clock's
    /// time. The reading's key, if it has a `slot`, may be evicted meanwhile, and then has none.
    pub(super) fn observe(
        &mut self,
        clock: ClockId,
        time: Timestamp,
        slot: &mut Option<Slot>,
    ) -> Timestamp {
        let mut ticks = Vec::new();
        let movement = self.table.clocks.observe(clock, time, self.period, &mut ticks);
        if let Some(detour) = movement.returned {
            self.end_detour(clock, detour);
        }
        if movement.spans_outage {
            self.members(clock).into_iter().for_each(|slot| self.interrupt(slot));
        }
        // Ticks are a period apart, but a key that comes back is judged to the nanosecond.
        let is_overdue = slot.is_some_and(|slot| self.is_idle(slot, movement.now));
        if ticks.first().is_none_or(|tick| tick.clock != clock)
            && let Some(slot) = slot.filter(|_| is_overdue)
        {
            self.evict(slot, self.table.clocks.own_tick(clock));
        }
        slot.take_if(|_| is_overdue);
        self.serve(&ticks, Some(clock));
        movement.now
    }

    /// Lets time pass on every clock, while a live source hears nothing.
    pub(super) fn pass(&mut self, span: Duration) {
        let mut ticks = Vec::new();
        self.table.clocks.pass(span, self.period, &mut ticks);
        self.serve(&ticks, None);
    }

    /// The key is about to get a reading, and its clock stands at `now`.
    pub(super) fn hear(&mut self, slot: Slot, now: Timestamp) {
        let (clock, timer) = (self.keys.get(slot).entry.clock, *self.keys.timer(slot));
        if timer.since.is_some_and(|since| now < since) {
            // The key learns that its clock was set back only if it has a reading on the new time.
            if !matches!(timer.ticks, Ticks::Always | Ticks::Never) {
                self.out.signal(slot, Signal::Advance(now));
            }
        } else {
            self.catch_up(slot, self.table.clocks.own_tick(clock));
        }
        self.keys.get(slot).entry.seen = Some(now);
        *self.keys.timer(slot) = Timer { since: Some(now), has_fired: false, ..timer };
        if timer.is_put_off_by(now) { self.set_alarm(clock) } else { self.list(slot, now) }
    }

    /// Gives a key that has a use for these `ticks` its place on the agenda.
    pub(super) fn plan(&mut self, slot: Slot, ticks: Ticks) {
        let entry = &self.keys.get(slot).entry;
        let (seen, ticked) = (entry.seen, self.table.clocks.latest_tick(entry.clock, self.period));
        let timer = self.keys.timer(slot);
        (timer.ticks, timer.since) = (ticks, timer.since.or(seen));
        timer.has_fired = ticks != Ticks::Always && timer.since.is_some() && timer.due() <= ticked;
        self.list(slot, ticked);
    }

    /// Tells a key that the gap that may follow says nothing about it. It waits anew from then on.
    pub(super) fn interrupt(&mut self, slot: Slot) {
        self.out.signal(slot, Signal::Interrupt);
        let timer = self.keys.timer(slot);
        (timer.since, timer.has_fired) = (None, false);
        self.list(slot, Timestamp::MIN);
    }

    /// Gives a key that is spared further ticks the latest one, so that it knows for how long.
    pub(super) fn catch_up(&mut self, slot: Slot, ticked: Timestamp) {
        let timer = self.keys.timer(slot);
        if timer.has_fired && timer.due() <= ticked {
            self.out.signal(slot, Signal::Advance(ticked));
        }
    }

    /// Evicts the machine with the earliest time of those that have only ever sent one, if that is
    /// long before `now`, and `is_crowded` holds for their number. Says whether it did.
    ///
    /// New machines move no time, as their clocks may just differ. So where every machine is a
    /// one-off name, nothing else would bound the number of keys.
    pub(super) fn evict_one_off(
        &mut self,
        now: Timestamp,
        is_crowded: impl Fn(usize) -> bool,
    ) -> bool {
        let (Some(idle), Some((count, time, clock))) =
            (self.evict_after, self.table.clocks.unmoved())
        else {
            return false;
        };
        let is_due = is_crowded(count) && now.since(time) > idle;
        if is_due {
            self.members(clock).into_iter().for_each(|slot| self.evict(slot, time));
            self.table.clocks.forget(clock);
        }
        is_due
    }

    /// The clock has jumped back to the present, so the keys that went along were back-filled.
    /// The jump is no gap of theirs.
    fn end_detour(&mut self, clock: ClockId, Detour { left, start, end }: Detour) {
        for slot in self.members(clock) {
            let seen = &mut self.keys.get(slot).entry.seen;
            if seen.is_some_and(|seen| (start..=end).contains(&seen)) {
                *seen = Some(left);
                self.interrupt(slot);
                self.tick(slot, left);
            }
        }
    }

    /// Evicts and ticks the keys that are due. The `heard` clock is about to get a reading, so it
    /// is kept even if it has no keys left.
    fn serve(&mut self, ticks: &[Tick], heard: Option<ClockId>) {
        for &Tick { clock, now, unaltered, previous } in ticks {
            let agenda = self.table.agendas.get(&clock).into_iter();
            let listed = agenda.flat_map(|agenda| agenda.range(..=(unaltered, Slot::MAX)));
            let stands_at = self.table.clocks.now(clock);
            let mut due: Vec<_> = listed
                .map(|&(_, slot)| {
                    let now =
                        if self.keys.get(slot).entry.seen > stands_at { unaltered } else { now };
                    (self.keys.get(slot).rank, slot, now)
                })
                .collect();
            due.sort_unstable();
            due.retain(|&(_, slot, now)| {
                self.keys.get(slot).entry.seen.get_or_insert(now);
                let is_idle = self.is_idle(slot, now);
                if is_idle {
                    self.evict(slot, previous);
                }
                !is_idle
            });
            due.into_iter().for_each(|(_, slot, now)| self.tick(slot, now));
            if self.table.agendas.contains_key(&clock) {
                self.set_alarm(clock);
            } else if heard != Some(clock) {
                self.table.clocks.forget(clock);
            }
        }
    }

    /// Signals the time if the key has a use for it, and moves the key on in the agenda.
    fn tick(&mut self, slot: Slot, now: Timestamp) {
        let timer = self.keys.timer(slot);
        let (ticks, is_due) = (timer.ticks, timer.due() <= now);
        timer.has_fired |= is_due && timer.since.is_some() && ticks != Ticks::Always;
        timer.since.get_or_insert(now);
        if is_due && ticks != Ticks::Never {
            self.out.signal(slot, Signal::Advance(now));
        }
        if ticks != Ticks::Always {
            self.list(slot, now);
        }
    }

    fn evict(&mut self, slot: Slot, ticked: Timestamp) {
        self.catch_up(slot, ticked);
        self.out.signal(slot, Signal::Close(Ending::Evicted));
        let clock = self.keys.get(slot).entry.clock;
        if let Some(agenda) = self.table.agendas.get_mut(&clock) {
            agenda.remove(&(self.keys.timer(slot).listed, slot));
            if agenda.is_empty() {
                self.table.agendas.remove(&clock);
            }
        }
        self.keys.remove(slot);
        *self.evicted += 1;
    }

    /// Lists the key under the time of its next tick or its eviction. Its clock last `ticked` then.
    fn list(&mut self, slot: Slot, ticked: Timestamp) {
        let KeyEntry { clock, seen, .. } = self.keys.get(slot).entry;
        let expiry = match (seen, self.evict_after) {
            // A key that was saved by a run with no ticks counts as seen at the first.
            (None, _) => Timestamp::MIN,
            (Some(seen), Some(idle)) => longer_than(idle, seen),
            (Some(_), None) => Timestamp::MAX,
        };
        let timer = self.keys.timer(slot);
        let due = timer.next(ticked, self.table.clocks.carried_to(clock)).min(expiry);
        let agenda = self.table.agendas.entry(clock).or_default();
        if due != timer.listed || due == Timestamp::MAX {
            agenda.remove(&(timer.listed, slot));
            agenda.insert((due, slot));
            timer.listed = due;
        }
        self.set_alarm(clock);
    }

    fn set_alarm(&mut self, clock: ClockId) {
        let first = self.table.agendas.get(&clock).and_then(BTreeSet::first);
        if let Some(&(due, _)) = first.filter(|(due, _)| *due < Timestamp::MAX) {
            self.table.clocks.set_alarm(clock, due, self.period);
        }
    }

    fn is_idle(&mut self, slot: Slot, now: Timestamp) -> bool {
        let seen = self.keys.get(slot).entry.seen;
        self.evict_after.zip(seen).is_some_and(|(idle, seen)| now.since(seen) > idle)
    }

    /// The clock's keys, in order of first sight.
    fn members(&mut self, clock: ClockId) -> Vec<Slot> {
        let agenda = self.table.agendas.get(&clock).into_iter().flatten();
        let mut slots: Vec<_> = agenda.map(|&(_, slot)| slot).collect();
        slots.sort_unstable_by_key(|&slot| self.keys.get(slot).rank);
        slots
    }
}
