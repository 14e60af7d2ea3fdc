//! Turns the names in a row into sensors, and caches them, since making one is slow.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::{
    Row,
    column::Notation,
    ignored::IgnoreLog,
    options::Table,
    result::unguarded,
    roles::Roles,
    schema::{MAX_NAME_BYTES, normalise},
    vocabulary::{eq_ignore_case, matches_any, matches_in_full},
};
use crate::{event::Sensor, format::debs::Metadata};

/// The machine of a single input that names none. It is fixed, so that tomorrow's file continues
/// today's.
pub(crate) const DEFAULT_MACHINE: &str = "machine";

/// About how much memory the remembered names may take. Past it they are forgotten, which costs
/// only time, so a million one-off ids do no harm.
pub(super) const MAX_BYTES: usize = 32 << 20;
const ENTRY_BYTES: usize = 80;
/// How many sensors are checked for a name that looks like another's.
const MAX_SPELLINGS: usize = 10_000;
/// Ends the machine and the sensor in a key. No UTF-8 text holds this byte.
const SEPARATOR: u8 = 0xFF;

#[derive(Clone, Debug)]
pub(super) enum Lookup {
    Sensor(Sensor),
    /// `--columns` or `--ignore` leaves the sensor out.
    Ignored,
    /// The metadata does not list the sensor.
    Unlisted(Sensor),
}

#[derive(Clone, Debug, Default)]
pub(super) struct SensorCache {
    factory: SensorFactory,
    /// Whether the input may be this program's own CSV, which guards names.
    reads_results: bool,
    /// The machine and the sensor that the current row names.
    key: Vec<u8>,
    /// The number of `key` in `key_ids`, so that the names are hashed once a row, not once a cell.
    key_id: u32,
    key_ids: HashMap<Box<[u8]>, u32>,
    /// By the key's number and the column.
    known: HashMap<(u32, u32), (Lookup, Notation)>,
    bytes: usize,
    /// How often an entry has been added or changed.
    pub(super) changes: u64,
}

#[derive(Clone, Debug, Default)]
struct SensorFactory {
    /// The machine of rows that name none.
    machine: String,
    metadata: Option<Metadata>,
    /// Patterns for the names in a sensor column.
    chosen: Vec<String>,
    /// The chosen patterns of a wide table, if some of them hold for certain machines only.
    chosen_by_machine: Vec<String>,
    ignored: Vec<String>,
    ignore_log: IgnoreLog,
    /// Sensors by their names in lower case and with no final dot, to find `lookalikes`.
    spellings: HashMap<[String; 2], Sensor>,
    lookalikes: Option<[Sensor; 2]>,
}

impl SensorCache {
    pub(super) fn new(machine: String, metadata: Option<Metadata>) -> Self {
        Self {
            factory: SensorFactory { machine, metadata, ..SensorFactory::default() },
            ..Self::default()
        }
    }

    pub(super) fn machine(&self) -> &str {
        &self.factory.machine
    }

    /// Starts afresh, because the columns have new roles.
    pub(super) fn reset(&mut self, names: &[String], table: &Table) {
        self.forget();
        let is_column = |pattern: &&String| names.iter().any(|name| eq_ignore_case(name, pattern));
        self.factory.chosen = table.chosen.iter().filter(|it| !is_column(it)).cloned().collect();
        let by_machine = self.factory.chosen.iter().any(|pattern| pattern.contains('/'));
        self.factory.chosen_by_machine = if by_machine { table.chosen.clone() } else { Vec::new() };
        self.factory.ignored.clone_from(&table.ignored);
        self.factory.ignore_log = table.ignore_log.clone();
        self.reads_results = table.results;
    }

    fn forget(&mut self) {
        self.key_ids.clear();
        self.known.clear();
        self.bytes = 0;
    }

    /// Takes the names from `row`, or returns the column whose name is empty or too long.
    #[inline]
    pub(super) fn begin_row(&mut self, row: &impl Row, roles: &Roles) -> Result<(), usize> {
        self.key.clear();
        for columns in [&roles.machine, &roles.sensor] {
            let start = self.key.len();
            for &column in columns {
                let name = row.get(column).text();
                let name = if self.reads_results { unguarded(&name, row.schema()) } else { &name };
                if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
                    if name.is_empty() && roles.may_be_empty(column) {
                        continue;
                    }
                    return Err(column);
                }
                if self.key.len() > start {
                    self.key.push(b'.');
                }
                self.key.extend_from_slice(name);
            }
            self.key.push(SEPARATOR);
        }
        self.key_id = match self.key_ids.get(&self.key[..]) {
            Some(&key_id) if self.bytes <= MAX_BYTES => key_id,
            _ => self.add_key(),
        };
        Ok(())
    }

    #[cold]
    fn add_key(&mut self) -> u32 {
        if self.bytes > MAX_BYTES {
            self.forget();
        }
        self.bytes += ENTRY_BYTES + self.key.len();
        self.changes += 1;
        let key_id = self.key_ids.len() as u32;
        self.key_ids.insert(self.key[..].into(), key_id);
        key_id
    }

    /// The sensor of the current row's `column`. Its `name` is the column's, or none for the
    /// value column of a long table.
    #[inline]
    pub(super) fn get<'a>(
        &mut self,
        column: usize,
        name: impl FnOnce() -> Option<&'a str>,
    ) -> &mut (Lookup, Notation) {
        match self.known.entry((self.key_id, column as u32)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let name = name();
                self.changes += 1;
                self.bytes += ENTRY_BYTES + self.key.len() + name.map_or(0, str::len);
                new.insert((self.factory.make(&self.key, name), Notation::Unknown))
            }
        }
    }

    /// What [`get`](Self::get) has found for the current row's `column`.
    #[cfg(feature = "parquet")]
    pub(super) fn known(&self, column: usize) -> Option<&Lookup> {
        self.known.get(&(self.key_id, column as u32)).map(|(lookup, _)| lookup)
    }

    /// Two sensors whose names differ only as `Pump` and `pump.` do, which may be a slip.
    #[inline]
    pub(super) fn take_lookalikes(&mut self) -> Option<[Sensor; 2]> {
        self.factory.lookalikes.take()
    }
}

impl SensorFactory {
    #[cold]
    fn make(&mut self, key: &[u8], column_name: Option<&str>) -> Lookup {
        let mut parts = key.split(|&byte| byte == SEPARATOR).map(normalise);
        let [machine, in_row] = [(); 2].map(|()| parts.next().unwrap_or_default());
        let name = match column_name {
            Some(name) if in_row.is_empty() => name.to_owned(),
            Some(name) => format!("{in_row}.{name}"),
            None if in_row.is_empty() => "value".to_owned(),
            None => in_row.clone(),
        };
        let owner = if machine.is_empty() { &self.machine } else { &machine };
        let matches = |patterns: &[String]| {
            let mut names = [&in_row, &name].into_iter().filter(|name| !name.is_empty());
            names.any(|name| matches_any(patterns, name) || matches_in_full(patterns, owner, name))
        };
        let chosen = if in_row.is_empty() { &self.chosen_by_machine } else { &self.chosen };
        if self.ignore_log.any(&self.ignored, matches) || !(chosen.is_empty() || matches(chosen)) {
            return Lookup::Ignored;
        }
        let sensor = Sensor::new(owner, &name);
        if self.metadata.as_ref().is_some_and(|metadata| metadata.get(&sensor).is_none()) {
            return Lookup::Unlisted(sensor);
        }
        if self.spellings.len() < MAX_SPELLINGS {
            self.compare_spelling(&sensor, [&machine, &in_row], column_name);
        }
        Lookup::Sensor(sensor)
    }

    /// A column's name is typed only once, so only the `names` from the row are checked for slips.
    fn compare_spelling(&mut self, sensor: &Sensor, names: [&str; 2], column: Option<&str>) {
        let plain =
            |name: &str| name.trim_end_matches('.').nfkc().collect::<String>().to_lowercase();
        let key = [plain(names[0]), plain(names[1]) + column.unwrap_or_default()];
        let first = self.spellings.entry(key).or_insert_with(|| sensor.clone());
        if first != sensor {
            self.lookalikes = Some([first.clone(), sensor.clone()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::table::{Cell, schema::Schema, tests::TypedRow};

    #[test]
    fn one_off_names_are_forgotten() {
        let mut sensors = SensorCache::new("m".to_owned(), None);
        let (roles, schema) = (Roles { sensor: vec![0], ..Roles::default() }, Schema::default());
        for id in 0..40_000 {
            let name = format!("{id:0500}");
            let row = TypedRow(&schema, &[Cell::Text(name.as_bytes())]);
            sensors.begin_row(&row, &roles).unwrap();
            assert!(matches!(&sensors.get(1, || None).0, Lookup::Sensor(s) if s.name() == name));
        }
        assert!(sensors.known.len() < MAX_BYTES / 1000);
    }
}
