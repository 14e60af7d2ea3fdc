//! Reads rows of typed cells whose names have been seen before, with one look-up for the row.
//!
//! It only repeats what the plain path has worked out for an earlier row with those names, and
//! leaves every row to that path which could show something new.

use foldhash::HashMap;

use super::{
    Cell, Row,
    column::Usage,
    inference::Inference,
    sensors::{Lookup, MAX_BYTES},
};
use crate::{
    event::{Reading, Sensor, Timestamp},
    format::Decoded,
};

/// A row of a table in which all rows have the same columns, and each column has one type.
pub(crate) trait TypedRow: Row {
    /// The number in `column`, which is NaN if the cell is empty; `None` for any other cell.
    fn number(&self, column: usize) -> Option<f64>;

    /// A number that only the equal cells of `column` have, if the format has one at hand.
    fn code(&self, column: usize) -> Option<u64>;

    /// Codes keep their meaning for as long as this stays the same.
    fn generation(&self) -> usize;
}

/// The codes of a row's names.
type Key = (u64, u64, u64);

#[derive(Clone, Debug, Default)]
pub(super) struct FastPath {
    /// The columns that name the machine and the sensor, and those that are read.
    names: Vec<usize>,
    values: Vec<usize>,
    /// The sensor of each column that is read; `None` if the user leaves it out.
    sensors: HashMap<Key, Box<[Option<Sensor>]>>,
    generation: usize,
    bytes: usize,
}

impl FastPath {
    /// `None` if rows have no single time, have too many names, or may be results.
    pub(super) fn new(Inference { roles, columns, table, .. }: &Inference) -> Option<Self> {
        if roles.time.len() != 1 || roles.machine.len() + roles.sensor.len() > 3 || table.results {
            return None;
        }
        let names = roles.machine.iter().chain(&roles.sensor).copied().collect();
        let values = (0..columns.len()).filter(|&it| columns[it].is_read()).collect();
        Some(Self { names, values, ..Self::default() })
    }

    /// Adds the readings of `row` to `out` and returns its time, or else adds nothing.
    #[inline(always)]
    pub(super) fn read(
        &self,
        row: &impl TypedRow,
        Inference { roles, columns, times, .. }: &mut Inference,
        out: &mut Decoded<'_>,
    ) -> Option<Timestamp> {
        let sensors =
            self.sensors.get(&self.key(row)?).filter(|_| self.generation == row.generation())?;
        let time = match row.get(roles.time[0]) {
            Cell::Time(time) => time,
            Cell::LocalTime(time) if times.parser.style.zone.is_none() => time,
            _ => times.time(row, roles).ok()?,
        };
        let (before, mut has_gaps) = (out.readings.len(), false);
        for (&column, sensor) in self.values.iter().zip(sensors) {
            match (row.number(column), sensor) {
                (Some(value), _) if !value.is_finite() => has_gaps = true,
                (Some(value), Some(sensor)) if columns[column].numbers > 0 => {
                    out.readings.push(Reading::new(sensor.clone(), time, value));
                }
                (Some(_), None) if columns[column].numbers > 0 => {}
                _ => {
                    out.readings.truncate(before);
                    return None;
                }
            }
        }
        if has_gaps {
            for (&number, sensor) in self.values.iter().zip(sensors) {
                let is_gap = sensor.is_some() && !row.number(number).is_some_and(f64::is_finite);
                let column = &mut columns[number];
                let is_sensor = column.numbers > 0 || column.usage == Usage::Values;
                *if is_sensor { &mut out.missing } else { &mut column.early_gaps } +=
                    u64::from(is_gap);
            }
        }
        Some(time)
    }

    /// Remembers the sensors of `row`, which the plain path has just read.
    pub(super) fn learn(&mut self, row: &impl TypedRow, inference: &Inference) {
        if self.generation != row.generation() {
            self.sensors.clear();
            (self.generation, self.bytes) = (row.generation(), 0);
        }
        // Past the limit, further names take the plain path.
        let is_wanted = |key: &Key| self.bytes < MAX_BYTES && !self.sensors.contains_key(key);
        let Some(key) = self.key(row).filter(is_wanted) else { return };
        let sensors = self.values.iter().map(|&column| match inference.sensors.known(column)? {
            Lookup::Sensor(sensor) => Some(Some(sensor.clone())),
            Lookup::Ignored => Some(None),
            Lookup::Unlisted(_) => None,
        });
        if let Some(sensors) = sensors.collect::<Option<Box<[_]>>>() {
            let names = sensors.iter().flatten().map(|it| it.machine().len() + it.name().len());
            self.bytes += 64 * (1 + sensors.len()) + names.sum::<usize>();
            self.sensors.insert(key, sensors);
        }
    }

    #[inline(always)]
    fn key(&self, row: &impl TypedRow) -> Option<Key> {
        Some(match self.names[..] {
            [] => (0, 0, 0),
            [one] => (row.code(one)?, 0, 0),
            [one, two] => (row.code(one)?, row.code(two)?, 0),
            [one, two, three] => (row.code(one)?, row.code(two)?, row.code(three)?),
            _ => return None,
        })
    }
}
