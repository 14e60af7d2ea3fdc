//! A source of synthetic readings.

use super::{
    Fault, pump,
    schedule::{Plant, Schedule},
    signal::{Signal, random},
};
use crate::{
    error::{Result, within},
    event::{Reading, Sensor, Timestamp},
    runtime::{Batch, Flow, Source},
};

/// 2017-01-01T00:00:01Z, when the DEBS challenge's data begins too.
const FIRST_SECOND: i64 = 1_483_228_801;
const MAX_MACHINES: u64 = 100_000_000;
pub(super) const MAX_SENSORS: u64 = 100_000;
/// At one row a second, this many end well within the range of a [`Timestamp`].
const MAX_ROWS: u64 = 4_000_000_000;

/// Synthetic injection moulding machines or pumps, as a [`Source`] of readings in time order.
///
/// Every second each machine (`m1`, `m2`, …) gives a row with a reading of each of its sensors
/// (`temp_1`, `press_1`, …). The same settings always give the same readings.
///
/// ```
/// use streamlearner::generate::Factory;
///
/// let factory = Factory::builder().machines(2).sensors(8).rows(500).faults(1).build()?;
/// assert_eq!(factory.readings().count(), 2 * 8 * 500);
///
/// let spike = factory.faults().next().unwrap();
/// let readings = factory.readings().filter(|reading| reading.sensor() == spike.sensor());
/// let highest = readings.max_by(|a, b| a.value().total_cmp(&b.value())).unwrap();
/// assert_eq!(highest.time(), spike.start());
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Factory {
    pub(super) machines: usize,
    pub(super) rows: u64,
    pub(super) names: Vec<String>,
    pub(super) schedule: Schedule,
    key: u64,
    /// How many rows, of all machines together, it has given as a source.
    given: u64,
}

/// The settings of a [`Factory`].
#[derive(Clone, Debug)]
#[must_use]
pub struct FactoryBuilder {
    plant: Plant,
    machines: usize,
    sensors: usize,
    rows: u64,
    faults: Option<u64>,
    seed: u64,
}

impl FactoryBuilder {
    /// Makes the machines pumps, whose sensors depend on each other and whose faults break those
    /// relations. Every 8 sensors are one pump: `setpt_1`, `speed_1`, `flow_1`, ….
    pub fn pumps(self) -> Self {
        Self { plant: Plant::Pumps, ..self }
    }

    /// How many machines there are; 1 by default.
    pub fn machines(self, machines: usize) -> Self {
        Self { machines, ..self }
    }

    /// How many sensors each machine has; 8 by default, one of each kind.
    pub fn sensors(self, sensors: usize) -> Self {
        Self { sensors, ..self }
    }

    /// How many rows each machine gives, one a second; 1,000 by default.
    pub fn rows(self, rows: u64) -> Self {
        Self { rows, ..self }
    }

    /// How many faults are injected in all; by default one of each kind, if they fit.
    pub fn faults(self, faults: u64) -> Self {
        Self { faults: Some(faults), ..self }
    }

    /// Another seed gives other data; 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Checks the settings.
    ///
    /// # Errors
    ///
    /// If a size is zero or absurd, or the faults do not fit into the rows after warm-up.
    pub fn build(self) -> Result<Factory> {
        let Self { plant, machines, sensors, rows, faults, seed } = self;
        within("machines", machines as u64, 1..=MAX_MACHINES)?;
        let (fewest, name): (_, fn(_) -> _) = match plant {
            Plant::Moulding => (1, Signal::name),
            Plant::Pumps => (pump::SENSORS.len() as u64, pump::name),
        };
        within("sensors", sensors as u64, fewest..=MAX_SENSORS)?;
        within("rows", rows, 1..=MAX_ROWS)?;
        let faults = faults.unwrap_or(Schedule::capacity(plant, machines, rows).min(4));
        let schedule = Schedule::new(plant, random(seed, 0), faults, machines, sensors, rows)?;
        let names = (0..sensors).map(name).collect();
        Ok(Factory { machines, rows, names, schedule, key: random(seed, 1), given: 0 })
    }
}

impl Factory {
    /// The default settings, to change and then [`build`](FactoryBuilder::build).
    pub fn builder() -> FactoryBuilder {
        FactoryBuilder {
            plant: Plant::Moulding,
            machines: 1,
            sensors: 8,
            rows: 1_000,
            faults: None,
            seed: 0,
        }
    }

    /// All its readings, from the first.
    pub fn readings(&self) -> impl Iterator<Item = Reading> {
        (0..self.all_rows()).flat_map(|number| self.row(number))
    }

    /// The labels of its faults.
    pub fn faults(&self) -> impl Iterator<Item = Fault> {
        self.schedule.all().map(|fault| Fault {
            sensor: Sensor::new(&machine_name(fault.machine), &self.names[fault.sensor]),
            times: time(fault.rows.start)..time(fault.rows.end),
            kind: fault.kind,
        })
    }

    /// How many rows all machines give together.
    pub(crate) fn all_rows(&self) -> u64 {
        self.rows * self.machines as u64
    }

    /// The machine and its row for a `number` that counts the rows of all machines together.
    pub(super) fn locate(&self, number: u64) -> (usize, u64) {
        ((number % self.machines as u64) as usize, number / self.machines as u64)
    }

    /// Gives the value of any sensor in a row, in hundredths.
    pub(super) fn hundredths(&self, machine: usize, row: u64) -> impl Fn(usize) -> i64 + use<> {
        let (key, fault) = (random(self.key, machine as u64), self.schedule.at(machine, row));
        let plant = self.schedule.plant;
        move |sensor| {
            let fault = fault.as_ref().filter(|fault| fault.sensor == sensor);
            if plant == Plant::Pumps {
                return match fault {
                    Some(fault) => pump::faulty_value(key, sensor, row, fault.kind, &fault.rows),
                    None => pump::value(key, sensor, row),
                };
            }
            let (signal, key) = (Signal::of(sensor), random(key, sensor as u64));
            match fault {
                Some(fault) => signal.faulty_value(key, row, fault.kind, fault.rows.start),
                None => signal.value(key, row),
            }
        }
    }

    fn row(&self, number: u64) -> impl Iterator<Item = Reading> {
        let (machine, row) = self.locate(number);
        let (hundredths, machine) = (self.hundredths(machine, row), machine_name(machine));
        self.names.iter().enumerate().map(move |(sensor, name)| {
            Reading::new(Sensor::new(&machine, name), time(row), hundredths(sensor) as f64 / 100.0)
        })
    }
}

pub(super) fn machine_name(machine: usize) -> String {
    format!("m{}", machine + 1)
}

pub(super) fn time(row: u64) -> Timestamp {
    Timestamp::from_secs(FIRST_SECOND + row as i64)
}

impl Source for Factory {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        while self.given < self.all_rows() && !batch.is_full() {
            batch.extend(self.row(self.given));
            self.given += 1;
        }
        Ok(if self.given < self.all_rows() { Flow::More } else { Flow::End })
    }
}

#[cfg(test)]
mod tests {
    use super::{super::FaultKind, *};

    #[test]
    fn the_source_gives_the_readings_in_time_order() {
        let mut factory = Factory::builder().machines(3).rows(200).build().unwrap();
        let (mut batch, mut given) = (Batch::new(50), Vec::new());
        while factory.fill(&mut batch).unwrap() == Flow::More {
            given.extend(batch.drain());
        }
        given.extend(batch.drain());
        assert_eq!(given, factory.readings().collect::<Vec<_>>());
        assert!(given.is_sorted_by_key(Reading::time));
    }

    #[test]
    fn readings_differ_from_calm_ones_just_where_the_labels_say() {
        for (seed, sensors) in (0..12).zip([1, 2, 8, 20].into_iter().cycle()) {
            let settings = Factory::builder().machines(3).sensors(sensors).rows(400).seed(seed);
            let faulty = settings.clone().faults(4 + 3 * seed).build().unwrap();
            let calm = settings.faults(0).build().unwrap();
            let faults: Vec<_> = faulty.faults().collect();
            let mut shown = vec![false; faults.len()];
            for (reading, _) in faulty.readings().zip(calm.readings()).filter(|(a, b)| a != b) {
                let label = faults.iter().position(|fault| {
                    fault.sensor == *reading.sensor() && fault.times.contains(&reading.time())
                });
                shown[label.expect("a changed reading has a label")] = true;
            }
            assert!(shown.iter().all(|&shown| shown));
            assert!(faults.iter().all(|fault| fault.start() >= time(120)));
            assert!(faults.iter().all(|fault| fault.end() < time(400)));
        }
    }

    #[test]
    fn each_fault_is_what_its_label_calls_it() {
        let factory = Factory::builder().rows(3_000).build().unwrap();
        for fault in factory.faults() {
            let own = factory.readings().filter(|reading| reading.sensor() == fault.sensor());
            let (during, before): (Vec<_>, Vec<_>) = own
                .take_while(|reading| reading.time() < fault.end())
                .partition(|reading| reading.time() >= fault.start());
            let usual = before[..600].iter().map(Reading::value).fold(f64::MIN, f64::max);
            let all = |test: &dyn Fn(f64) -> bool| during.iter().map(Reading::value).all(test);
            assert!(match fault.kind() {
                FaultKind::Spike => during.len() == 1 && all(&|value| value > usual),
                FaultKind::LevelShift => during.len() > 1 && all(&|value| value > usual),
                FaultKind::Stuck => all(&|value| value == before[before.len() - 1].value()),
                FaultKind::BrokenPattern => all(&|value| value < usual * 1.01),
                FaultKind::Decoupled | FaultKind::Wear => false,
            });
        }
    }

    #[test]
    fn impossible_settings_are_refused_by_name() {
        let refusal = |settings: FactoryBuilder| settings.build().unwrap_err().to_string();
        assert!(refusal(Factory::builder().machines(0)).starts_with("machines must be"));
        assert!(refusal(Factory::builder().rows(u64::MAX)).starts_with("rows must be"));
        assert!(refusal(Factory::builder().rows(100).faults(1)).starts_with("faults must be"));
        assert_eq!(Factory::builder().rows(100).build().unwrap().faults().count(), 0);
    }
}
