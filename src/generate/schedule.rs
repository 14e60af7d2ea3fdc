//! Where faults are injected.

use std::ops::Range;

use super::{
    FaultKind,
    signal::{Signal, random},
};
use crate::error::{Error, Result};

/// No fault starts before this row, nor in the first fifth, so that models can learn first.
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
    key: u64,
    faults: u64,
    machines: u64,
    sensors: usize,
    first_row: u64,
    slot_rows: u64,
}

impl Schedule {
    /// The most faults that fit.
    pub(super) fn capacity(machines: usize, rows: u64) -> u64 {
        (rows.saturating_sub(first_row(rows)) / SHORTEST_SLOT).saturating_mul(machines as u64)
    }

    pub(super) fn new(
        key: u64,
        faults: u64,
        machines: usize,
        sensors: usize,
        rows: u64,
    ) -> Result<Self> {
        let (room, first_row) = (Self::capacity(machines, rows), first_row(rows));
        if faults > room {
            let expected = format!(
                "at most {room} (each takes {SHORTEST_SLOT} rows of a machine, \
                 after {first_row} of warm-up)"
            );
            return Err(Error::parameter("faults", expected, faults));
        }
        let machines = machines as u64;
        let slot_rows = rows.saturating_sub(first_row) / faults.div_ceil(machines).max(1);
        Ok(Self { key, faults, machines, sensors, first_row, slot_rows })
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
        let (kind, length) = KINDS[(number % 4) as usize];
        // The slot's last quarter stays calm.
        let usable = self.slot_rows * 3 / 4;
        let length = length.min(usable);
        let slot = self.first_row + number / self.machines * self.slot_rows;
        let start = slot + random(key, 0) % (usable - length + 1);
        let first = (random(key, 1) % self.sensors as u64) as usize;
        let mut sensors = (first..self.sensors).chain(0..first);
        // The fallback, sensor 0, is a noisy wave, on which every kind of fault shows somewhat.
        let sensor = sensors.find(|&sensor| Signal::of(sensor).shows(kind)).unwrap_or(0);
        let machine = (number % self.machines) as usize;
        Injection { machine, sensor, rows: start..start + length, kind }
    }
}

fn first_row(rows: u64) -> u64 {
    WARM_UP.max(rows / 5)
}
