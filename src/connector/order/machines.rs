//! The machines that were heard lately, and their clocks.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::clock::Clock;
use crate::event::{Sensor, Timestamp};

/// How many clocks are kept. A machine that is forgotten starts afresh, and loses no reading.
pub(super) const MAX_MACHINES: usize = 100_000;

/// Each machine keeps its slot until it is forgotten.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Machines {
    slots: Vec<Machine>,
    /// The slot that is next in line to be given away.
    hand: usize,
    #[serde(skip)]
    by_name: HashMap<Box<str>, usize>,
    #[serde(skip)]
    last_found: usize,
}

#[derive(Debug, Serialize, Deserialize)]
struct Machine {
    /// Any of its sensors, for the machine's name.
    sensor: Sensor,
    /// Whether it was heard again since the hand last passed it.
    active: bool,
    clock: Clock,
}

impl Machines {
    /// The slot of the machine of `sensor`.
    pub(super) fn find(&mut self, sensor: &Sensor) -> Option<usize> {
        // Machines mostly come in runs, or in turn.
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
    pub(super) fn add(&mut self, sensor: &Sensor, clock: Clock) -> (usize, Option<Clock>) {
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

    pub(super) fn clock(&self, slot: usize) -> &Clock {
        &self.slots[slot].clock
    }

    /// The clock, for a row of its machine at `time`.
    pub(super) fn hear(&mut self, slot: usize, time: Timestamp) -> &mut Clock {
        let machine = &mut self.slots[slot];
        machine.active |= time != machine.clock.now();
        &mut machine.clock
    }

    pub(super) fn clocks(&self) -> impl Iterator<Item = &Clock> {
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

    /// `by_name`, built anew after a restore.
    fn index(&mut self) -> &HashMap<Box<str>, usize> {
        if self.by_name.is_empty() {
            let names = self.slots.iter().map(|machine| machine.sensor.machine().into());
            self.by_name.extend(names.zip(0..));
        }
        &self.by_name
    }
}
