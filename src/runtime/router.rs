//! Turns keys into dense slots, and has time pass for them before each reading.

use std::{hash::Hash, mem, time::Duration};

use foldhash::HashMap;

use super::{
    clocks::{ClockId, Clocks},
    keys::{KeyEntry, Keys, Slot},
    route::Route,
    schedule::{Schedule, Timetable},
    settings::Settings,
    shard::Signal,
};
use crate::{
    error::{Error, Result},
    event::Timestamp,
    learner::Ticks,
};

/// From this many machines that have only ever sent one time, they count as one-off names.
const ONE_OFF_MACHINES: usize = 1 << 10;

/// Says which ticks a key has a use for.
pub(super) type TicksOf<'a, K> = Box<dyn Fn(&K) -> Result<Ticks> + Send + 'a>;

/// The latest reading's clock and time, and where that clock then stood. More readings with the
/// same two, as from one row of a table, cannot move any clock.
#[derive(Clone, Copy)]
struct Row {
    clock: ClockId,
    time: Timestamp,
    now: Timestamp,
}

pub(super) struct Router<'a, K> {
    pub(super) keys: Keys<K>,
    /// The partition that is being read, and its timetable.
    partition: u32,
    table: Timetable,
    other_tables: HashMap<u32, Timetable>,
    settings: Settings,
    ticks_of: TicksOf<'a, K>,
    /// How often keys are ticked or checked for eviction; `None` if neither is asked for.
    period: Option<Duration>,
    row: Option<Row>,
    pub(super) evicted: u64,
}

impl<'a, K: Clone + Eq + Hash> Router<'a, K> {
    pub(super) fn new(settings: Settings, ticks_of: TicksOf<'a, K>) -> Self {
        let sweep = settings.evict_after.map(|idle| (idle / 4).max(Duration::from_nanos(1)));
        Self {
            keys: Keys::new(),
            partition: 0,
            table: Timetable::default(),
            other_tables: HashMap::default(),
            settings,
            ticks_of: if settings.tick.is_some() {
                ticks_of
            } else {
                Box::new(|_| Ok(Ticks::Never))
            },
            period: settings.tick.or(sweep),
            row: None,
            evicted: 0,
        }
    }

    /// Whether a reading leaves no trace here once its key has a slot, so that it need not be seen.
    pub(super) fn is_timeless(&self) -> bool {
        self.period.is_none()
    }

    /// The slot for a reading at `time`, if nothing needs to be signalled first.
    ///
    /// Sensors mostly report in the same order again and again, so a good `guess`, which saves
    /// hashing the key, is the slot after the previous reading's.
    #[inline(always)]
    pub(super) fn known(&mut self, key: &K, time: Timestamp, guess: Slot) -> Option<Slot> {
        let slot = self.keys.find(key, guess)?;
        if self.period.is_some() {
            let Row { clock, time: row_time, now } = self.row?;
            let entry = &self.keys.get(slot).entry;
            let idle_for = now.since(entry.seen?);
            if (entry.clock, time) != (clock, row_time)
                || self.settings.evict_after.is_some_and(|idle| idle_for > idle)
                || !self.keys.timer(slot).is_put_off_by(now)
            {
                return None;
            }
            self.keys.timer(slot).since = Some(now);
            self.entry(slot).seen = Some(now);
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
        let mut slot = self.slot_of(key);
        let clock = match slot {
            Some(slot) => self.entry(slot).clock,
            // Partitions are read at different speeds, so they share no clock.
            None => clock()?.wrapping_add(self.partition.into()),
        };
        let limit = self.limit();
        let mut seen = None;
        if let Some(mut schedule) = self.schedule(out) {
            let now = schedule.observe(clock, time, &mut slot);
            if let Some(slot) = slot {
                schedule.hear(slot, now);
            }
            while slot.is_none() {
                let is_full = schedule.keys.len() >= limit;
                if !schedule.evict_one_off(now, |count| is_full || count > ONE_OFF_MACHINES) {
                    break;
                }
            }
            (seen, self.row) = (Some(now), Some(Row { clock, time, now }));
        }
        if let Some(slot) = slot {
            self.entry(slot).seen = seen;
            return Ok(slot);
        }
        let ticks = (self.ticks_of)(key)?;
        let slot =
            self.add(KeyEntry { key: key.clone(), partition: self.partition, clock, seen })?;
        out.signal(slot, Signal::Open(key.clone()));
        if let Some(mut schedule) = self.schedule(out) {
            schedule.plan(slot, ticks);
        }
        Ok(slot)
    }

    /// Lets time pass on every clock, while a live source hears nothing.
    pub(super) fn pass(&mut self, span: Duration, out: &mut Route<K>) {
        self.row = None;
        if let Some(mut schedule) = self.schedule(out) {
            schedule.pass(span);
        }
    }

    /// Tells the partition's keys that the input was cut off.
    pub(super) fn interrupt(&mut self, out: &mut Route<K>) {
        self.table.clocks.interrupt();
        for slot in self.slots_of_partition() {
            match self.schedule(out) {
                Some(mut schedule) => schedule.interrupt(slot),
                None => out.signal(slot, Signal::Interrupt),
            }
        }
    }

    /// Signals what a key must know before it is closed.
    pub(super) fn before_close(&mut self, slot: Slot, out: &mut Route<K>) -> Result<()> {
        let &mut KeyEntry { partition, clock, .. } = self.entry(slot);
        self.begin(partition, out)?;
        if let Some(mut schedule) = self.schedule(out) {
            schedule.catch_up(slot, schedule.table.clocks.latest_tick(clock, schedule.period));
        }
        Ok(())
    }

    /// The slots in use, in order of first sight.
    pub(super) fn slots(&self) -> Vec<Slot> {
        self.keys.slots()
    }

    /// The slots of the `chosen` keys, in order of first sight.
    pub(super) fn slots_where(&mut self, chosen: impl Fn(&KeyEntry<K>) -> bool) -> Vec<Slot> {
        let mut slots = self.slots();
        slots.retain(|&slot| chosen(self.entry(slot)));
        slots
    }

    pub(super) fn entry(&mut self, slot: Slot) -> &mut KeyEntry<K> {
        &mut self.keys.get(slot).entry
    }

    pub(super) fn slot_of(&self, key: &K) -> Option<Slot> {
        self.keys.find(key, Slot::MAX)
    }

    /// Turns to a partition, and gives its clocks.
    pub(super) fn select(&mut self, partition: u32) -> &mut Clocks {
        if partition != self.partition {
            let table = self.other_tables.remove(&partition).unwrap_or_default();
            self.other_tables.insert(self.partition, mem::replace(&mut self.table, table));
            (self.partition, self.row) = (partition, None);
        }
        &mut self.table.clocks
    }

    /// Turns to the partition that the next readings are from. If its keys or its clocks have been
    /// changed from outside, this works out anew what is due.
    pub(super) fn begin(&mut self, partition: u32, out: &mut Route<K>) -> Result<()> {
        if mem::replace(&mut self.select(partition).has_alarms, true) || self.period.is_none() {
            return Ok(());
        }
        self.table.agendas.clear();
        for slot in self.slots_of_partition() {
            let ticks = (self.ticks_of)(&self.keys.get(slot).entry.key)?;
            self.keys.timer(slot).listed = Timestamp::MAX;
            if let Some(mut schedule) = self.schedule(out) {
                schedule.plan(slot, ticks);
            }
        }
        let Timetable { clocks, agendas } = &mut self.table;
        let unused = clocks.ids().into_iter().filter(|clock| !agendas.contains_key(clock));
        unused.for_each(|clock| clocks.forget(clock));
        Ok(())
    }

    /// What is due must be worked out anew, in every partition.
    pub(super) fn replan(&mut self) {
        let tables = self.other_tables.values_mut().chain([&mut self.table]);
        tables.for_each(|table| table.clocks.has_alarms = false);
    }

    /// Adds a key from a checkpoint.
    pub(super) fn insert(&mut self, entry: KeyEntry<K>) -> Result<Slot> {
        self.select(entry.partition).has_alarms = false;
        self.add(entry)
    }

    /// Forgets keys, with no signal.
    pub(super) fn remove(&mut self, slots: &[Slot]) {
        for &slot in slots {
            let partition = self.entry(slot).partition;
            self.select(partition).has_alarms = false;
            self.keys.remove(slot);
        }
    }

    fn add(&mut self, entry: KeyEntry<K>) -> Result<Slot> {
        let limit = self.limit();
        if self.keys.len() >= limit {
            return Err(Error::input(format!(
                "the input has more than {limit} sensors; raise --max-sensors, \
                 or drop idle ones with --evict-after"
            )));
        }
        Ok(self.keys.insert(entry))
    }

    fn limit(&self) -> usize {
        self.settings.max_sensors.min(Slot::MAX as usize)
    }

    fn slots_of_partition(&mut self) -> Vec<Slot> {
        let partition = self.partition;
        self.slots_where(|entry| entry.partition == partition)
    }

    fn schedule<'b>(&'b mut self, out: &'b mut Route<K>) -> Option<Schedule<'b, K>> {
        let Self { keys, table, settings, period, evicted, .. } = self;
        let evict_after = settings.evict_after;
        period.map(|period| Schedule { table, keys, period, evict_after, evicted, out })
    }
}
