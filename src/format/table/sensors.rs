//! Turns the names in a row into sensors, each made once.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::{
    Table,
    plan::Plan,
    row::{MAX_NAME_BYTES, Row, name_from},
    vocabulary::{matches_any, same},
};
use crate::{event::Sensor, format::debs::Metadata};

/// About how much memory the remembered names may take. Past it they are forgotten, which costs
/// only time, so a million one-off ids do no harm.
const MAX_BYTES: usize = 32 << 20;
const BYTES_AN_ENTRY: usize = 80;
/// How many sensors' spellings are compared.
const MAX_SPELLINGS: usize = 10_000;
/// No UTF-8 text holds this byte.
const BETWEEN: u8 = 0xFF;

#[derive(Debug)]
pub(super) enum Named {
    Sensor(Sensor),
    /// The user does not want it.
    Ignored,
    /// The metadata does not list it.
    Unlisted(Sensor),
}

#[derive(Debug)]
pub(super) struct Sensors {
    maker: Maker,
    /// The current row's machine and sensor, and their number among `subjects`.
    key: Vec<u8>,
    subject: u32,
    subjects: HashMap<Box<[u8]>, u32>,
    /// By subject and column.
    known: HashMap<(u32, u32), Named>,
    bytes: usize,
}

#[derive(Debug, Default)]
struct Maker {
    /// For rows that name none.
    machine: String,
    metadata: Option<Metadata>,
    /// Patterns for the names in a sensor column.
    chosen: Vec<String>,
    ignored: Vec<String>,
    /// Sensors by their names' plainest spelling, and the latest two that share one.
    spellings: HashMap<[String; 2], Sensor>,
    twins: Option<[Sensor; 2]>,
}

impl Sensors {
    pub(super) fn new(machine: String, metadata: Option<Metadata>) -> Self {
        let maker = Maker { machine, metadata, ..Maker::default() };
        let (key, subjects, known) = Default::default();
        Self { maker, key, subject: 0, subjects, known, bytes: 0 }
    }

    pub(super) fn machine(&self) -> &str {
        &self.maker.machine
    }

    /// Starts afresh under a new plan.
    pub(super) fn reset(&mut self, names: &[String], table: &Table) {
        self.forget();
        let is_column = |pattern: &&String| names.iter().any(|name| same(name, pattern));
        self.maker.chosen = table.chosen.iter().filter(|it| !is_column(it)).cloned().collect();
        self.maker.ignored.clone_from(&table.ignored);
    }

    fn forget(&mut self) {
        self.subjects.clear();
        self.known.clear();
        self.bytes = 0;
    }

    /// Takes the names from `row`, or returns the column whose name is empty or too long.
    #[inline]
    pub(super) fn begin_row(&mut self, row: &Row, plan: &Plan) -> Result<(), usize> {
        self.key.clear();
        for columns in [&plan.machine, &plan.sensor] {
            for (at, &column) in columns.iter().enumerate() {
                let name = row.get(column);
                if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
                    return Err(column);
                }
                if at > 0 {
                    self.key.push(b'.');
                }
                self.key.extend_from_slice(name);
            }
            self.key.push(BETWEEN);
        }
        self.subject = match self.subjects.get(&self.key[..]) {
            Some(&subject) if self.bytes <= MAX_BYTES => subject,
            _ => self.add_subject(),
        };
        Ok(())
    }

    #[cold]
    fn add_subject(&mut self) -> u32 {
        if self.bytes > MAX_BYTES {
            self.forget();
        }
        self.bytes += BYTES_AN_ENTRY + self.key.len();
        let subject = self.subjects.len() as u32;
        self.subjects.insert(self.key[..].into(), subject);
        subject
    }

    /// The sensor of the current row's `column`. Its `name` is the column's, or none for the
    /// value column of a long table.
    #[inline]
    pub(super) fn get<'a>(
        &mut self,
        column: usize,
        name: impl FnOnce() -> Option<&'a str>,
    ) -> &Named {
        match self.known.entry((self.subject, column as u32)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let name = name();
                self.bytes += BYTES_AN_ENTRY + self.key.len() + name.map_or(0, str::len);
                new.insert(self.maker.make(&self.key, name))
            }
        }
    }

    /// Two sensors whose names differ only as `Pump` and `pump.` do, which may be a slip.
    #[inline]
    pub(super) fn take_twins(&mut self) -> Option<[Sensor; 2]> {
        self.maker.twins.take()
    }
}

impl Maker {
    #[cold]
    fn make(&mut self, key: &[u8], column_name: Option<&str>) -> Named {
        let mut parts = key.split(|&byte| byte == BETWEEN).map(name_from);
        let [machine, in_row] = [(); 2].map(|()| parts.next().unwrap_or_default());
        let name = match column_name {
            Some(name) if in_row.is_empty() => name.to_owned(),
            Some(name) => format!("{in_row}.{name}"),
            None => in_row.clone(),
        };
        let matches = |patterns| matches_any(patterns, &in_row) || matches_any(patterns, &name);
        let unwanted = matches(&self.ignored) || !(self.chosen.is_empty() || matches(&self.chosen));
        if unwanted && !in_row.is_empty() {
            return Named::Ignored;
        }
        let sensor = Sensor::new(if machine.is_empty() { &self.machine } else { &machine }, &name);
        if self.metadata.as_ref().is_some_and(|metadata| metadata.get(&sensor).is_none()) {
            return Named::Unlisted(sensor);
        }
        if self.spellings.len() < MAX_SPELLINGS {
            self.compare_spelling(&sensor, [&machine, &in_row], column_name);
        }
        Named::Sensor(sensor)
    }

    /// Columns are spelled once, so only the `names` from the row can slip.
    fn compare_spelling(&mut self, sensor: &Sensor, names: [&str; 2], column: Option<&str>) {
        let plain =
            |name: &str| name.trim_end_matches('.').nfkc().collect::<String>().to_lowercase();
        let key = [plain(names[0]), plain(names[1]) + column.unwrap_or_default()];
        let first = self.spellings.entry(key).or_insert_with(|| sensor.clone());
        if first != sensor {
            self.twins = Some([first.clone(), sensor.clone()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_off_names_are_forgotten() {
        let mut sensors = Sensors::new("m".to_owned(), None);
        let (plan, mut row) = (Plan { sensor: vec![0], ..Plan::default() }, Row::default());
        for id in 0..40_000 {
            let name = format!("{id:0500}");
            row.clear();
            row.text.extend_from_slice(name.as_bytes());
            row.push(0, 0..name.len(), false);
            sensors.begin_row(&row, &plan).unwrap();
            assert!(matches!(sensors.get(1, || None), Named::Sensor(s) if s.name() == name));
        }
        assert!(sensors.known.len() < MAX_BYTES / 1000);
    }
}
