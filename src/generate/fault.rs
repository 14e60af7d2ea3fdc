//! Where faults are injected, and their labels.

use std::{fmt, ops::Range};

use super::{random, signal::Signal};
use crate::{
    error::{Error, Result},
    event::{Sensor, Timestamp},
};

/// No fault starts before this row, nor in the first fifth, so that models can learn first.
const WARM_UP: u64 = 120;
/// The fewest rows that hold a fault and some calm after it.
const SHORTEST_SLOT: u64 = 20;

/// The label of a fault that a [`Factory`](super::Factory) injects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub(super) sensor: Sensor,
    pub(super) times: Range<Timestamp>,
    pub(super) kind: FaultKind,
}

impl Fault {
    /// The sensor that shows it.
    pub fn sensor(&self) -> &Sensor {
        &self.sensor
    }

    /// The time of the first faulty reading.
    pub fn start(&self) -> Timestamp {
        self.times.start
    }

    /// The time of the first reading that is back to normal.
    pub fn end(&self) -> Timestamp {
        self.times.end
    }

    /// What goes wrong.
    pub fn kind(&self) -> FaultKind {
        self.kind
    }
}

/// What goes wrong in a [`Fault`]. It displays as in a labels file, such as `level_shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// One reading is far above the others.
    Spike,
    /// The signal goes on as before, but above its usual range.
    LevelShift,
    /// The sensor repeats its last value.
    Stuck,
    /// Ordinary values come in a random order.
    BrokenPattern,
}

impl FaultKind {
    const ALL: [Self; 4] = [Self::Spike, Self::LevelShift, Self::Stuck, Self::BrokenPattern];

    /// How many rows it lasts, given room.
    fn rows(self) -> u64 {
        match self {
            Self::Spike => 1,
            Self::LevelShift | Self::BrokenPattern => 80,
            Self::Stuck => 250,
        }
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Spike => "spike",
            Self::LevelShift => "level_shift",
            Self::Stuck => "stuck",
            Self::BrokenPattern => "broken_pattern",
        })
    }
}

/// A fault, by numbers.
#[derive(Debug)]
pub(super) struct Injection {
    pub(super) machine: usize,
    pub(super) sensor: usize,
    pub(super) rows: Range<u64>,
    pub(super) kind: FaultKind,
}

/// Deals faults out to the machines in turn. Each has a slot of rows to itself on its machine,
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
    pub(super) fn room(machines: usize, rows: u64) -> u64 {
        (rows.saturating_sub(first_row(rows)) / SHORTEST_SLOT).saturating_mul(machines as u64)
    }

    pub(super) fn new(
        key: u64,
        faults: u64,
        machines: usize,
        sensors: usize,
        rows: u64,
    ) -> Result<Self> {
        let (room, first_row) = (Self::room(machines, rows), first_row(rows));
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
        let kind = FaultKind::ALL[(number % 4) as usize];
        // The slot's last quarter stays calm.
        let usable = self.slot_rows * 3 / 4;
        let length = kind.rows().min(usable);
        let slot = self.first_row + number / self.machines * self.slot_rows;
        let start = slot + random(key, 0) % (usable - length + 1);
        let first = (random(key, 1) % self.sensors as u64) as usize;
        let mut sensors = (first..self.sensors).chain(0..first);
        // Sensor 0 is a noisy wave, on which anything shows.
        let sensor = sensors.find(|&sensor| Signal::of(sensor).shows(kind)).unwrap_or(0);
        let machine = (number % self.machines) as usize;
        Injection { machine, sensor, rows: start..start + length, kind }
    }
}

fn first_row(rows: u64) -> u64 {
    WARM_UP.max(rows / 5)
}
