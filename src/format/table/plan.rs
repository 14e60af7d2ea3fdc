//! Decides from the names and the first row which columns hold the time, machine, sensor and value.

use std::cmp::Reverse;

use super::{
    Layout, Table,
    pool::{Free, Pool},
    records::Records,
    row::Row,
    summary::list,
    vocabulary::{Word, is_unit, same, word_in},
};
use crate::{
    error::{Error, Result},
    format::{EpochUnit, decoder::quoted, numeral::Numeral, time::TimeKind},
};

/// A longer text is no name, but a sentence, or an id that each message gets anew.
pub(super) const LONGEST_KEY: usize = 31;

/// The columns that say what a row is about.
#[derive(Clone, Debug, Default)]
pub(super) struct Plan {
    /// None if rows are counted, and two if the date and the clock are apart.
    pub(super) time: Vec<usize>,
    /// The unit that the time column's name gives.
    pub(super) unit: Option<EpochUnit>,
    pub(super) machine: Vec<usize>,
    pub(super) sensor: Vec<usize>,
    pub(super) value: Option<usize>,
    /// Whether other columns with numbers are left out.
    pub(super) value_only: bool,
}

/// What a cell holds, as far as roles go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Content {
    Time(TimeKind),
    Whole,
    Fraction,
    Missing,
    Text,
}

impl Content {
    pub(super) fn of(cell: &[u8], table: &Table) -> Self {
        match (TimeKind::of(cell, table.time_format.as_deref()), Numeral::parse(cell)) {
            (Some(kind), _) => Self::Time(kind),
            (None, Numeral::Missing) => Self::Missing,
            (None, Numeral::Text) => Self::Text,
            (None, Numeral::Plain(value)) if value.fract() == 0.0 => Self::Whole,
            (None, _) => Self::Fraction,
        }
    }

    /// Whether `cell`, which holds this, could be an id. Data frames write 7 as `7.0`.
    pub(super) fn could_identify(self, cell: &[u8]) -> bool {
        self != Self::Fraction || cell.ends_with(b".0")
    }

    pub(super) fn is_number(self) -> bool {
        matches!(self, Self::Whole | Self::Fraction | Self::Time(TimeKind::Epoch))
    }
}

pub(super) fn no_such_column(flag: &str, wanted: &str, names: &[String]) -> Error {
    let (wanted, names) = (quoted(wanted.as_bytes()), list(names.iter().map(String::as_str)));
    Error::input(format!("{flag} names {wanted}, but the columns are {names}"))
}

impl Plan {
    pub(super) fn new(row: &Row, records: &Records, table: &Table) -> Result<Self> {
        let names = records.names.all();
        let mut pool = Pool::new(row, records, table);
        let mut plan = Self {
            time: pool.named(&table.time_columns, "--time-column", names)?,
            unit: None,
            machine: pool.named(&table.machine_columns, "--machine-column", names)?,
            sensor: pool.named(&table.sensor_columns, "--sensor-column", names)?,
            value: pool.named(table.value_column.as_slice(), "--value-column", names)?.pop(),
            value_only: table.value_column.is_some(),
        };
        pool.remove_ignored(table);
        if plan.time.is_empty() && !table.no_time_column {
            plan.guess_time(&mut pool);
        }
        if let [column] = plan.time[..]
            && let Word::Time(unit) = word_in(&names[column], records.is_json())
        {
            plan.unit = unit;
        }
        if plan.machine.is_empty() {
            plan.guess_machine(&mut pool);
        }
        if table.layout != Some(Layout::Wide) {
            plan.guess_long(&mut pool, records.is_headerless(), table)?;
        }
        if plan.machine.is_empty() {
            plan.guess_machine_from_rest(&mut pool, records.is_headerless());
        }
        if !plan.sensor.is_empty() && table.sensor_columns.is_empty() {
            // `machine,sensor_id,metric,value`: both names tell readings apart.
            plan.sensor.splice(..0, pool.first(|free| matches!(free.word, Word::Sensor(_))));
        }
        Ok(plan)
    }

    /// Whether a row holds one reading, of a sensor that it names.
    pub(super) fn is_long(&self) -> bool {
        !self.sensor.is_empty() && self.value.is_some()
    }

    /// What a column is called. With no header, the one that holds the values is `value`.
    pub(super) fn name<'a>(&self, column: usize, records: &'a Records) -> &'a str {
        let lone = records.is_headerless() && self.value == Some(column);
        if lone { "value" } else { &records.names.all()[column] }
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = usize> {
        [&self.time, &self.machine, &self.sensor].into_iter().flatten().copied()
    }

    pub(super) fn roles(&self) -> impl Iterator<Item = usize> {
        self.keys().chain(self.value)
    }

    /// Whether a column with such a name would have had a role, had it been there from the start.
    pub(super) fn lacks(&self, word: Word) -> bool {
        match word {
            Word::Time(_) => self.time.is_empty(),
            Word::Machine(_) => self.machine.is_empty(),
            Word::Sensor(_) => self.sensor.is_empty(),
            Word::Value => self.value.is_none(),
            _ => false,
        }
    }

    fn guess_time(&mut self, pool: &mut Pool<'_>) {
        let Some(best) = pool.take_best(Free::time_rank) else { return };
        // A spreadsheet writes a bare date with a midnight after it.
        let midnight = best.cell.ends_with(b"00:00:00")
            && ["date", "datum"].iter().any(|name| same(name, best.name));
        let mut partner = |kind| {
            pool.best(|free| {
                free.time_rank().filter(|_| {
                    free.content == Content::Time(kind) && (!midnight || free.word != Word::Other)
                })
            })
        };
        let columns = match best.content {
            Content::Time(TimeKind::Clock) if !midnight => {
                [partner(TimeKind::Date), Some(best.column)]
            }
            Content::Time(kind) if kind == TimeKind::Date || midnight => {
                [Some(best.column), partner(TimeKind::Clock)]
            }
            _ => [Some(best.column), None],
        };
        self.time.extend(columns.into_iter().flatten());
    }

    fn guess_machine(&mut self, pool: &mut Pool<'_>) {
        self.machine.extend(pool.best(|free| match free.word {
            Word::Machine(rank) if free.content.could_identify(free.cell) => Some(rank),
            _ => None,
        }));
    }

    /// Looks for a sensor column and a value column.
    fn guess_long(&mut self, pool: &mut Pool<'_>, headerless: bool, table: &Table) -> Result<()> {
        let long = table.layout == Some(Layout::Long);
        self.value = self.value.or_else(|| pool.first(|free| free.word == Word::Value));
        let named_value = self.value.is_some();
        if self.sensor.is_empty() {
            let several = pool.measured() > 1;
            self.sensor.extend(pool.best(|free| match (free.word, free.content) {
                // Beside a value column, even numbers such as 1.1 are names.
                (Word::Sensor(rank), _) if named_value => Some((0, rank)),
                (Word::Sensor(rank), Content::Text) => Some((0, rank)),
                (Word::Sensor(rank), Content::Whole | Content::Missing) if several => {
                    Some((0, rank))
                }
                (Word::MaybeSensor, Content::Text) => Some((1, 0)),
                (Word::MaybeSensor, Content::Whole) if named_value => Some((2, 0)),
                _ => None,
            }));
        }
        if !named_value
            && (long || (pool.measured() == 1 && (headerless || !self.sensor.is_empty())))
        {
            self.value = pool.best(|free| free.could_be_measured().then_some(Reverse(free.column)));
        }
        if self.sensor.is_empty() && (long || pool.measured() == 0) {
            let found = self.nameless_key(pool, if long { Some(usize::MAX) } else { self.value });
            self.sensor.extend(found);
        }
        if long && self.sensor.is_empty() {
            return Err(Error::input("no column names the sensor; pass --sensor-column"));
        }
        if long && self.value.is_none() {
            return Err(Error::input("no column holds the value; pass --value-column"));
        }
        if self.value.is_none() && self.machine.is_empty() && table.sensor_columns.is_empty() {
            // `time,sensor_id,heat,damp`: each row is a device with several sensors.
            self.machine = std::mem::take(&mut self.sensor);
        }
        self.value_only |= long || (named_value && !self.sensor.is_empty());
        Ok(())
    }

    /// The last column before `limit` that holds a name, under a heading that says nothing.
    fn nameless_key(&self, pool: &mut Pool<'_>, limit: Option<usize>) -> Option<usize> {
        let after_time = |column| self.time.first().is_some_and(|&time| time < column);
        pool.best(|free| {
            let is_key = match (free.word, free.content) {
                (Word::Other, Content::Text) => true,
                (Word::Index, Content::Text | Content::Whole) => {
                    same(free.name, "id") && after_time(free.column)
                }
                _ => false,
            };
            (is_key && free.cell.len() <= LONGEST_KEY && Some(free.column) < limit)
                .then_some(Reverse(free.column))
        })
    }

    /// Looks for a machine under a name that does not say so for certain.
    fn guess_machine_from_rest(&mut self, pool: &mut Pool<'_>, headerless: bool) {
        let numbered = |cell: &[u8]| {
            cell.last().is_some_and(u8::is_ascii_digit) && !is_unit(&String::from_utf8_lossy(cell))
        };
        let has_values = self.value.is_some() || pool.measured() > 1;
        let named = pool.best(|free| match (free.word, free.content) {
            (Word::Sensor(_), Content::Text) => Some(0),
            (Word::Sensor(_), Content::Whole) if has_values => Some(0),
            (Word::MaybeMachine, Content::Text) => Some(1),
            (Word::MaybeMachine, Content::Whole) if self.value_only => Some(2),
            // Beside a value, "1" is the unit of a ratio.
            (Word::Unit, _)
                if numbered(free.cell) && (self.value.is_none() || free.cell != b"1") =>
            {
                Some(3)
            }
            _ => None,
        });
        let limit = if headerless { Some(usize::MAX) } else { self.sensor.first().copied() };
        let found = named.or_else(|| self.nameless_key(pool, limit));
        self.machine.extend(found);
    }
}
