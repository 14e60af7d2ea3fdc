//! Decides from the names and the first row which columns hold the time, machine, sensor and value.

use std::cmp::Reverse;

use super::{
    Layout, Table,
    records::Records,
    row::{Row, unnamed},
    summary::list,
    vocabulary::{Word, is_unit, matches_any, same, word_in},
};
use crate::{
    error::{Error, Result},
    format::{EpochUnit, decoder::quoted, numeral::Numeral, time::TimeKind},
};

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
        match (table.times.kind(cell), Numeral::parse(cell)) {
            (Some(kind), _) => Self::Time(kind),
            (None, Numeral::Missing) => Self::Missing,
            (None, Numeral::Text) => Self::Text,
            (None, Numeral::Plain(value)) if value.fract() == 0.0 => Self::Whole,
            (None, _) => Self::Fraction,
        }
    }

    pub(super) fn is_number(self) -> bool {
        matches!(self, Self::Whole | Self::Fraction | Self::Time(TimeKind::Epoch))
    }
}

/// A column that has no role yet.
#[derive(Clone, Copy)]
struct Free<'a> {
    column: usize,
    name: &'a str,
    word: Word,
    cell: &'a [u8],
    content: Content,
}

impl Free<'_> {
    fn could_be_measured(&self) -> bool {
        let aside = matches!(
            self.word,
            Word::Time(_) | Word::Label | Word::Index | Word::Remark | Word::Unit | Word::Calendar
        );
        !aside
            && (self.content.is_number()
                || (self.content == Content::Missing && self.name != unnamed(self.column + 1)))
    }

    /// How well it would serve as the time; lower is better.
    fn time_rank(&self) -> Option<u8> {
        let initial = self.name == "t" && self.column == 0;
        let named = matches!(self.word, Word::Time(_)) || initial;
        Some(match (named, self.content) {
            (true, Content::Time(TimeKind::DateAndClock)) => 0,
            (true, Content::Time(TimeKind::Epoch)) => 1,
            (true, Content::Time(TimeKind::Clock)) => 2,
            (true, Content::Time(TimeKind::Date)) => 3,
            (false, Content::Time(TimeKind::DateAndClock))
                if !Numeral::parse(self.cell).is_value() =>
            {
                4
            }
            (true, _) => 5 + u8::from(initial),
            (false, _) if !matches!(self.word, Word::Other | Word::Calendar | Word::Index) => {
                return None;
            }
            (false, Content::Time(TimeKind::Clock)) => 7,
            // Any count may look like 20240131.
            (false, Content::Time(TimeKind::Date))
                if self.column == 0 || !Numeral::parse(self.cell).is_value() =>
            {
                8
            }
            (false, Content::Time(TimeKind::Epoch | TimeKind::DateAndClock)) => 9,
            (false, _) => return None,
        })
    }
}

struct Pool<'a>(Vec<Free<'a>>);

impl<'a> Pool<'a> {
    /// Removes the first column of the lowest rank.
    fn best<R: Ord>(&mut self, rank: impl Fn(&Free<'a>) -> Option<R>) -> Option<Free<'a>> {
        let ranked = self.0.iter().enumerate().filter_map(|(at, free)| Some((rank(free)?, at)));
        Some(self.0.remove(ranked.min()?.1))
    }

    fn first(&mut self, wanted: impl Fn(&Free<'a>) -> bool) -> Option<usize> {
        self.best(|free| wanted(free).then_some(())).map(|free| free.column)
    }

    /// The columns that the setting `flag` names.
    fn named(&mut self, wanted: &[String], flag: &str, names: &[String]) -> Result<Vec<usize>> {
        let find = |wanted: &String| {
            let found = self.best(|free| match () {
                () if free.name == wanted => Some(0),
                () if same(free.name, wanted) => Some(1),
                () => (wanted.parse() == Ok(free.column + 1)).then_some(2),
            });
            found.map(|free| free.column).ok_or_else(|| no_such_column(flag, wanted, names))
        };
        wanted.iter().map(find).collect()
    }

    fn sensor(&mut self) -> Option<usize> {
        let found = self.best(|free| match (free.word, free.content) {
            (Word::Sensor(rank), Content::Text | Content::Whole | Content::Missing) => {
                Some((0, rank))
            }
            (Word::MaybeSensor, Content::Text) => Some((1, 0)),
            _ => None,
        });
        found.map(|free| free.column)
    }
}

pub(super) fn no_such_column(flag: &str, wanted: &str, names: &[String]) -> Error {
    let (wanted, names) = (quoted(wanted.as_bytes()), list(names.iter().map(String::as_str)));
    Error::input(format!("{flag} names {wanted}, but the columns are {names}"))
}

impl Plan {
    pub(super) fn new(row: &Row, records: &Records, table: &Table) -> Result<Self> {
        let names = records.names.all();
        let free = row.cells.iter().map(|cell| {
            let (column, name, cell) = (cell.column, &*names[cell.column], row.text_of(cell));
            Free {
                column,
                name,
                word: word_in(name, records.is_json()),
                cell,
                content: Content::of(cell, table),
            }
        });
        let mut pool = Pool(free.collect());
        let mut plan = Self {
            time: pool.named(&table.time_columns, "--time-column", names)?,
            unit: None,
            machine: pool.named(&table.machine_columns, "--machine-column", names)?,
            sensor: pool.named(&table.sensor_columns, "--sensor-column", names)?,
            value: pool.named(table.value_column.as_slice(), "--value-column", names)?.pop(),
            value_only: table.value_column.is_some(),
        };
        pool.0.retain(|free| !matches_any(&table.ignored, free.name));
        if plan.time.is_empty() && !table.row_times {
            plan.guess_time(&mut pool);
        }
        if let [column] = plan.time[..]
            && let Word::Time(unit) = word_in(&names[column], records.is_json())
        {
            plan.unit = unit;
        }
        plan.guess_machine(&mut pool);
        if table.layout != Some(Layout::Wide) {
            plan.guess_long(&mut pool, records.is_headerless(), table)?;
        }
        if plan.machine.is_empty() {
            plan.guess_machine_from_rest(&mut pool);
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

    pub(super) fn keys(&self) -> impl Iterator<Item = usize> {
        [&self.time, &self.machine, &self.sensor].into_iter().flatten().copied()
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
        let Some(best) = pool.best(Free::time_rank) else { return };
        let mut partner = |kinds: &[TimeKind]| {
            let fits = |free: &Free<'_>| matches!(free.content, Content::Time(kind) if kinds.contains(&kind));
            pool.best(|free| free.time_rank().filter(|_| fits(free))).map(|free| free.column)
        };
        // A spreadsheet writes a bare date with a midnight after it.
        let midnight = best.cell.ends_with(b"00:00:00")
            && best.name.to_lowercase().starts_with("dat")
            && best.name.len() <= 5;
        self.time = match best.content {
            Content::Time(TimeKind::Clock) => {
                partner(&[TimeKind::Date]).into_iter().chain([best.column]).collect()
            }
            Content::Time(kind) if kind == TimeKind::Date || midnight => {
                [best.column].into_iter().chain(partner(&[TimeKind::Clock])).collect()
            }
            _ => vec![best.column],
        };
    }

    fn guess_machine(&mut self, pool: &mut Pool<'_>) {
        if self.machine.is_empty() {
            let whole =
                |free: &Free<'_>| free.content != Content::Fraction || free.cell.ends_with(b".0");
            let found = pool.best(|free| match free.word {
                Word::Machine(rank) if whole(free) => Some(rank),
                _ => None,
            });
            self.machine.extend(found.map(|free| free.column));
        }
    }

    fn guess_long(&mut self, pool: &mut Pool<'_>, headerless: bool, table: &Table) -> Result<()> {
        let long = table.layout == Some(Layout::Long);
        if self.value.is_none() {
            self.value = pool.first(|free| free.word == Word::Value);
        }
        let named_value = self.value.is_some();
        if self.sensor.is_empty() {
            // Beside a value column, even numbers such as 1.1 are names.
            let named = pool.best(|free| match free.word {
                Word::Sensor(rank) if named_value => Some((0, rank)),
                Word::MaybeSensor if named_value && free.content == Content::Whole => Some((2, 0)),
                Word::MaybeSensor if named_value && free.content == Content::Text => Some((1, 0)),
                _ => None,
            });
            self.sensor.extend(named.map(|free| free.column).or_else(|| pool.sensor()));
        }
        let measured = pool.0.iter().filter(|free| free.could_be_measured()).count();
        if !named_value && (long || (measured == 1 && (headerless || !self.sensor.is_empty()))) {
            self.value = pool
                .best(|free| free.could_be_measured().then_some(Reverse(free.column)))
                .map(|free| free.column);
        }
        if self.sensor.is_empty() && (long || measured == usize::from(!named_value)) {
            let found = self.nameless_key(pool, if long { Some(usize::MAX) } else { self.value });
            self.sensor.extend(found);
        }
        if self.value.is_none() && self.machine.is_empty() && table.sensor_columns.is_empty() {
            // `time,sensor_id,heat,damp`: each row is a device with several sensors.
            self.machine = std::mem::take(&mut self.sensor);
        }
        self.value_only |= long || (named_value && !self.sensor.is_empty());
        match () {
            () if long && self.sensor.is_empty() => {
                Err(Error::input("no column names the sensor; pass --sensor-column"))
            }
            () if long && self.value.is_none() => {
                Err(Error::input("no column holds the value; pass --value-column"))
            }
            () => Ok(()),
        }
    }

    /// The last column before `limit` that holds a name, under a heading that says nothing.
    fn nameless_key(&self, pool: &mut Pool<'_>, limit: Option<usize>) -> Option<usize> {
        // A longer text is a sentence, or an id that each message gets anew.
        const LONGEST: usize = 31;
        let after_time = |column| self.time.first().is_some_and(|&time| time < column);
        let found = pool.best(|free| {
            let is_key = match (free.word, free.content) {
                (Word::Other, Content::Text) => free.cell.len() <= LONGEST,
                (Word::Index, Content::Text | Content::Whole) => {
                    same(free.name, "id") && after_time(free.column)
                }
                _ => false,
            };
            (is_key && Some(free.column) < limit).then_some(Reverse(free.column))
        });
        found.map(|free| free.column)
    }

    fn guess_machine_from_rest(&mut self, pool: &mut Pool<'_>) {
        let wide = self.value.is_none();
        let numbered = |cell: &[u8]| {
            cell.last().is_some_and(u8::is_ascii_digit) && !is_unit(&String::from_utf8_lossy(cell))
        };
        let named = pool.best(|free| match (free.word, free.content) {
            (Word::Sensor(_), Content::Text | Content::Whole) => Some(0),
            (Word::MaybeMachine, Content::Text) => Some(1),
            (Word::MaybeMachine, Content::Whole) if self.value_only => Some(2),
            (Word::Unit, Content::Text | Content::Whole)
                if (wide || free.cell.len() > 1) && numbered(free.cell) =>
            {
                Some(3)
            }
            _ => None,
        });
        let before_sensor = self.sensor.first().copied();
        let found =
            named.map(|free| free.column).or_else(|| self.nameless_key(pool, before_sensor));
        self.machine.extend(found);
    }
}
