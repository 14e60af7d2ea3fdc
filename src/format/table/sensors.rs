//! Turns the names in a row into sensors, each made once.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::{
    Table,
    plan::Plan,
    row::{Row, name_from},
    vocabulary::{matches_any, same},
};
use crate::{event::Sensor, format::debs::Metadata};

/// About how much memory the remembered names may take. Past it they are forgotten, which costs
/// only time, so a million one-off ids do no harm.
const MAX_BYTES: usize = 32 << 20;
const BYTES_AN_ENTRY: usize = 128;
const MAX_SPELLINGS: usize = 10_000;
/// No UTF-8 text holds this byte.
const BETWEEN: u8 = 0xFF;

#[derive(Clone, Debug)]
pub(super) enum Named {
    Sensor(Sensor),
    /// The user does not want it.
    Ignored,
    /// The metadata does not list it.
    Unlisted(Sensor),
}

#[derive(Debug)]
pub(super) struct Sensors {
    /// For rows that name none.
    machine: String,
    metadata: Option<Metadata>,
    /// Patterns for the names in a sensor column.
    chosen: Vec<String>,
    ignored: Vec<String>,
    /// The current row's machine and sensor; then the column, while one is looked up.
    key: Vec<u8>,
    known: HashMap<Box<[u8]>, Named>,
    bytes: usize,
    /// A short cut where rows name nothing.
    by_column: Vec<Option<Named>>,
    /// The first sensors by their names' plainest spelling, and the latest two that share one.
    spellings: HashMap<[String; 2], Sensor>,
    twins: Option<[Sensor; 2]>,
}

impl Sensors {
    pub(super) fn new(machine: String, metadata: Option<Metadata>) -> Self {
        let (chosen, ignored, key, known, by_column, spellings) = Default::default();
        Self {
            machine,
            metadata,
            chosen,
            ignored,
            key,
            known,
            bytes: 0,
            by_column,
            spellings,
            twins: None,
        }
    }

    pub(super) fn machine(&self) -> &str {
        &self.machine
    }

    /// Starts afresh under a new plan.
    pub(super) fn reset(&mut self, names: &[String], table: &Table) {
        *self = Self::new(std::mem::take(&mut self.machine), self.metadata.take());
        let is_column = |pattern: &&String| names.iter().any(|name| same(name, pattern));
        self.chosen.extend(table.chosen.iter().filter(|pattern| !is_column(pattern)).cloned());
        self.ignored.clone_from(&table.ignored);
    }

    /// Takes the names from `row`, or returns the column that lacks one.
    #[inline]
    pub(super) fn begin_row(&mut self, row: &Row, plan: &Plan) -> Result<(), usize> {
        self.key.clear();
        for columns in [&plan.machine, &plan.sensor] {
            for (at, &column) in columns.iter().enumerate() {
                let name = Some(row.get(column)).filter(|name| !name.is_empty()).ok_or(column)?;
                self.key.extend((at > 0).then_some(b'.'));
                self.key.extend_from_slice(name);
            }
            self.key.push(BETWEEN);
        }
        Ok(())
    }

    /// The sensor of the current row's `column`, which has that `name` unless it is the value
    /// column of a long table.
    #[inline]
    pub(super) fn get(&mut self, column: usize, name: Option<&str>) -> Named {
        let length = self.key.len();
        if length == 2 {
            if self.by_column.len() <= column {
                self.by_column.resize(column + 1, None);
            }
            return match &self.by_column[column] {
                Some(named) => named.clone(),
                None => {
                    let named = self.make(name);
                    self.by_column[column].insert(named).clone()
                }
            };
        }
        self.key.extend_from_slice(&(column as u32).to_le_bytes());
        let named = self.known.get(&self.key[..]).cloned().unwrap_or_else(|| self.remember(name));
        self.key.truncate(length);
        named
    }

    #[cold]
    fn remember(&mut self, name: Option<&str>) -> Named {
        self.bytes += BYTES_AN_ENTRY + 2 * self.key.len() + name.map_or(0, str::len);
        if self.bytes > MAX_BYTES {
            self.known.clear();
            self.bytes = 0;
        }
        let named = self.make(name);
        if let Named::Sensor(sensor) = &named {
            self.compare_spelling(sensor);
        }
        self.known.insert(self.key[..].into(), named.clone());
        named
    }

    /// Two sensors whose names differ only as `Pump` and `pump.` do, which may be a slip.
    #[inline]
    pub(super) fn take_twins(&mut self) -> Option<[Sensor; 2]> {
        self.twins.take()
    }

    fn compare_spelling(&mut self, sensor: &Sensor) {
        let names = [sensor.machine(), sensor.name()];
        if self.spellings.len() < MAX_SPELLINGS && names.iter().all(|name| name.len() <= 256) {
            let plain =
                |name: &str| name.trim_end_matches('.').nfkc().collect::<String>().to_lowercase();
            let first = self.spellings.entry(names.map(plain)).or_insert_with(|| sensor.clone());
            if first != sensor {
                self.twins = Some([first.clone(), sensor.clone()]);
            }
        }
    }

    #[cold]
    fn make(&self, column_name: Option<&str>) -> Named {
        let mut parts = self.key.split(|&byte| byte == BETWEEN).map(name_from);
        let [machine, in_row] = [(); 2].map(|()| parts.next().unwrap_or_default());
        let name = match column_name {
            Some(name) if in_row.is_empty() => name.to_owned(),
            Some(name) => format!("{in_row}.{name}"),
            None => in_row.clone(),
        };
        let matches = |patterns| matches_any(patterns, &in_row) || matches_any(patterns, &name);
        let unwanted = matches(&self.ignored) || !(self.chosen.is_empty() || matches(&self.chosen));
        let sensor = Sensor::new(if machine.is_empty() { &self.machine } else { &machine }, &name);
        match &self.metadata {
            _ if unwanted && !in_row.is_empty() => Named::Ignored,
            Some(metadata) if metadata.get(&sensor).is_none() => Named::Unlisted(sensor),
            _ => Named::Sensor(sensor),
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
        let name = |id| format!("{id:01000}");
        for id in 0..40_000 {
            row.clear();
            row.text.extend(name(id).bytes());
            row.push(0, 0..1000, false);
            sensors.begin_row(&row, &plan).unwrap();
            assert!(matches!(sensors.get(1, None), Named::Sensor(s) if s.name() == name(id)));
        }
        assert!(sensors.known.len() < MAX_BYTES / 2000);
    }
}
