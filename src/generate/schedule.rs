//! Where faults are injected.

use std::ops::Range;

use super::{
    FaultKind, pump,
    signal::{Signal, random},
};
use crate::error::{Error, Result};

/// No fault starts before this row, nor in the first fifth, so that models can learn first.
/// Relations take longer to learn, so pumps have none in the first half.
const WARM_UP: u64 = 120;
/// The fewest rows that hold a fault and some calm after it.
const SHORTEST_SLOT: u64 = 20;
/// The kinds of fault in their rotation, each with how many rows it lasts if there is room.
const KINDS: [(FaultKind, u64); 4] = [
    (FaultKind::Spike, 1),
    (FaultKind::LevelShift, 80),
    (FaultKind::Stuck, 250),
    (FaultKind::BrokenPattern, 80),
];

/// What a factory's machines are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Plant {
    /// Injection moulding machines, whose sensors are independent.
    Moulding,
    Pumps,
}

/// A fault, with its machine, sensor and rows as indexes.
#[derive(Debug)]
pub(super) struct Injection {
    pub(super) machine: usize,
    pub(super) sensor: usize,
    pub(super) rows: Range<u64>,
    pub(super) kind: FaultKind,
}

/// Assigns faults to the machines in turn. Each has a slot of rows to itself on its machine,
/// so none overlap and none need be stored.
#[derive(Clone, Debug)]
pub(super) struct Schedule {
    pub(super) plant: Plant,
    key: u64,
    faults: u64,
    machines: u64,
    sensors: usize,
    first_row: u64,
    slot_rows: u64,
}

impl Schedule {
    /// The most faults that fit.
    pub(super) fn capacity(plant: Plant, machines: usize, rows: u64) -> u64 {
        (rows.saturating_sub(first_row(plant, rows)) / SHORTEST_SLOT)
            .saturating_mul(machines as u64)
    }

    pub(super) fn new(
        plant: Plant,
        key: u64,
        faults: u64,
        machines: usize,
        sensors: usize,
        rows: u64,
    ) -> Result<Self> {
        let (room, first_row) = (Self::capacity(plant, machines, rows), first_row(plant, rows));
        if faults > room {
            let expected = format!(
                "at most {room} (each takes {SHORTEST_SLOT} rows of a machine, \
                 after {first_row} of warm-up)"
            );
            return Err(Error::parameter("faults", expected, faults));
        }
        let machines = machines as u64;
        let slot_rows = rows.saturating_sub(first_row) / faults.div_ceil(machines).max(1);
        Ok(Self { plant, key, faults, machines, sensors, first_row, slot_rows })
    }

    pub(super) fn all(&self) -> impl Iterator<Item = Injection> {
        (0..self.faults).map(|number| self.injection(number))
    }

    /// The fault that `machine` has in `row`.
    pub(super) fn at(&self, machine: usize, row: u64) -> Option<Injection> {
        let slot = row.checked_sub(self.first_row)? / self.slot_rows;
        let number = slot * self.machines + machine as u64;
        (number < self.faults).then(|| self.injection(number)).filter(|it| it.rows.contains(&row))
    }

    fn injection(&self, number: u64) -> Injection {
        let key = random(self.key, number);
        let (kind, sensor, length) = self.choose(number, random(key, 1));
        // The slot's last quarter stays calm.
        let usable = self.slot_rows * 3 / 4;
        let length = length.min(usable);
        let slot = self.first_row + number / self.machines * self.slot_rows;
        let start = slot + random(key, 0) % (usable - length + 1);
        let machine = (number % self.machines) as usize;
        Injection { machine, sensor, rows: start..start + length, kind }
    }

    /// A fault's kind, its sensor as `chance` has it, and how many rows it lasts if there is room.
    fn choose(&self, number: u64, chance: u64) -> (FaultKind, usize, u64) {
        if self.plant == Plant::Pumps {
            let (kind, sensor, length) = pump::FAULTS[(number % 4) as usize];
            let pumps = (self.sensors / pump::SENSORS.len()) as u64;
            return (kind, (chance % pumps) as usize * pump::SENSORS.len() + sensor, length);
        }
        let (kind, length) = KINDS[(number % 4) as usize];
        let first = (chance % self.sensors as u64) as usize;
        let mut sensors = (first..self.sensors).chain(0..first);
        // The fallback, sensor 0, is a noisy wave, on which every kind of fault shows somewhat.
        (kind, sensors.find(|&sensor| Signal::of(sensor).shows(kind)).unwrap_or(0), length)
    }
}

fn first_row(plant: Plant, rows: u64) -> u64 {
    WARM_UP.max(rows / if plant == Plant::Pumps { 2 } else { 5 })
}
