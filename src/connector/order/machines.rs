//! The machines that were heard lately, and their clocks.

use foldhash::HashMap;

use super::clock::MachineClock;
use crate::event::{Sensor, Timestamp};

/// How many clocks are kept. A machine that is forgotten starts afresh, and loses no reading.
pub(super) const MAX_MACHINES: usize = 100_000;

/// Each machine keeps its slot until it is forgotten.
#[derive(Debug, Default)]
pub(super) struct Machines {
    pub(super) slots: Vec<Machine>,
    /// The slot that is next in line to be given away.
    pub(super) hand: usize,
    pub(super) by_name: HashMap<Box<str>, usize>,
    pub(super) last_found: usize,
}

#[derive(Debug)]
pub(super) struct Machine {
    /// Any sensor of the machine, which gives its name.
    pub(super) sensor: Sensor,
    /// Whether the machine has sent a new time since `hand` last passed its slot.
    pub(super) active: bool,
    pub(super) clock: MachineClock,
}

impl Machines {
    /// The slot of the machine of `sensor`.
    pub(super) fn find(&mut self, sensor: &Sensor) -> Option<usize> {
        // Machines mostly come many rows at a time, or in turn.
        let guesses = [self.last_found, self.last_found + 1];
        let fits =
            |&slot: &usize| self.slots.get(slot).is_some_and(|it| it.sensor.same_machine(sensor));
        self.last_found = match guesses.into_iter().find(fits) {
            Some(slot) => slot,
            None => *self.index().get(sensor.machine())?,
        };
        Some(self.last_found)
    }

    /// Gives a new machine a slot, and returns with it the clock that had to make way.
    pub(super) fn add(
        &mut self,
        sensor: &Sensor,
        clock: MachineClock,
    ) -> (usize, Option<MachineClock>) {
        let machine = Machine { sensor: sensor.clone(), active: false, clock };
        self.index();
        let (slot, forgotten) = if self.slots.len() < MAX_MACHINES {
            self.slots.push(machine);
            (self.slots.len() - 1, None)
        } else {
            let slot = self.idle_slot();
            let old = std::mem::replace(&mut self.slots[slot], machine);
            self.by_name.remove(old.sensor.machine());
            (slot, Some(old.clock))
        };
        self.by_name.insert(sensor.machine().into(), slot);
        (slot, forgotten)
    }

    pub(super) fn clock(&self, slot: usize) -> &MachineClock {
        &self.slots[slot].clock
    }

    /// Marks the machine as active if `time` is new, and returns its clock.
    pub(super) fn hear(&mut self, slot: usize, time: Timestamp) -> &mut MachineClock {
        let machine = &mut self.slots[slot];
        machine.active |= time != machine.clock.now();
        &mut machine.clock
    }

    pub(super) fn clocks(&self) -> impl Iterator<Item = &MachineClock> {
        self.slots.iter().map(|machine| &machine.clock)
    }

    /// The second-chance rule: one-off names make way before machines that keep sending.
    fn idle_slot(&mut self) -> usize {
        loop {
            let slot = self.hand;
            self.hand = (slot + 1) % self.slots.len();
            if !std::mem::take(&mut self.slots[slot].active) {
                return slot;
            }
        }
    }

    /// The slots by name. They are not stored, so the first call after a restore builds them.
    fn index(&mut self) -> &HashMap<Box<str>, usize> {
        if self.by_name.is_empty() {
            let names = self.slots.iter().map(|machine| machine.sensor.machine().into());
            self.by_name.extend(names.zip(0..));
        }
        &self.by_name
    }
}
