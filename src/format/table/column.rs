//! What is known of each column, and how its numbers are written.

use super::{
    Cell,
    cell::Content,
    findings::{Finding, Findings},
    options::Table,
    quantity::{self, Unit},
    roles::Roles,
    schema::{Naming, Schema, default_name},
    states,
    vocabulary::{Meaning, eq_ignore_case, matches_any, may_match},
};
use crate::format::{DecimalMark, numeral::Numeral};

/// What is done with a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Usage {
    /// It holds the time, or names the machine or sensor.
    Key,
    /// It is not read, for the reason that the summary gives.
    LeftOut(&'static str),
    /// It holds values, so text in it is an error.
    Values,
    /// It becomes a sensor with its first number, if it ever has one.
    Undecided,
}

/// Which of a column's texts are values.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) enum Spellings {
    None,
    Quantities,
    /// Quantities, and the usual names of states.
    Usual,
    /// Quantities in any unit.
    AnyUnit,
    /// Every word, as a state.
    AnyWord,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub(crate) usage: Usage,
    pub(crate) spellings: Spellings,
    /// The decimal mark that this column's numbers have proved.
    pub(crate) mark: Option<DecimalMark>,
    /// How many of its cells held a number, and how many held text.
    pub(crate) numbers: u64,
    pub(crate) texts: u64,
    /// Cells before its first number. They count as missing only once it proves to be a sensor.
    pub(crate) early_gaps: u64,
}

impl Column {
    /// The column `number`, whose first cell is `cell`.
    pub(crate) fn new(
        number: usize,
        cell: Cell<'_>,
        roles: &Roles,
        schema: &Schema,
        (table, findings): (&Table, &Findings),
    ) -> Self {
        let name = schema.name(number);
        let could_identify = table.content_of(cell).could_identify();
        let pandas_index =
            number == 0 && schema.naming != Naming::Positions && name == default_name(1);
        let is_named = table.chosen.iter().any(|chosen| eq_ignore_case(chosen, name));
        let is_ignored = table.ignore_log.any(&table.ignored, |it| matches_any(it, name));
        let usage = match schema.meaning(number) {
            _ if roles.keys().any(|key| key == number) => Usage::Key,
            _ if is_ignored => Usage::LeftOut("ignored"),
            _ if is_named => Usage::Values,
            _ if roles.sensor.is_empty()
                && !table.chosen.is_empty()
                && !may_match(&table.chosen, name) =>
            {
                Usage::LeftOut("not chosen")
            }
            _ if roles.value == Some(number) => Usage::Values,
            _ if schema.is_label(number) => Usage::LeftOut("about the series"),
            Meaning::Label => Usage::LeftOut("label"),
            Meaning::Time(_) if !findings.has(number, Finding::NotTime) => Usage::LeftOut("time"),
            Meaning::Calendar if could_identify => Usage::LeftOut("time"),
            Meaning::Index | Meaning::Machine(_) if could_identify => Usage::LeftOut("id"),
            _ if pandas_index && could_identify => Usage::LeftOut("id"),
            Meaning::Remark | Meaning::Unit if roles.value.is_some() => {
                Usage::LeftOut("not the value")
            }
            _ if roles.value_only => Usage::LeftOut("not the value"),
            _ => Usage::Undecided,
        };
        let spellings = match usage {
            _ if roles.is_long() && roles.value == Some(number) => Spellings::Usual,
            // Beside a long table's value, text is a remark on it.
            Usage::Undecided if roles.is_long() => Spellings::None,
            _ if findings.has(number, Finding::States) => Spellings::AnyWord,
            _ if findings.has(number, Finding::OtherUnit) => Spellings::AnyUnit,
            _ if findings.has(number, Finding::PlainText) => Spellings::None,
            _ if table.content_of(cell) != Content::Text || cell.spells_value() => Spellings::Usual,
            _ if is_named && roles.value != Some(number) => Spellings::AnyWord,
            Usage::Undecided => Spellings::Quantities,
            _ => Spellings::Usual,
        };
        Self { usage, spellings, mark: table.decimal, numbers: 0, texts: 0, early_gaps: 0 }
    }

    pub(crate) fn is_read(&self) -> bool {
        matches!(self.usage, Usage::Values | Usage::Undecided)
    }

    /// Whether text in the column is a damaged number, rather than what the column usually holds.
    pub(crate) fn expects_numbers(&self) -> bool {
        self.usage == Usage::Values || self.numbers > self.texts
    }
}

/// What a cell in a column of values gave.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Value {
    Number(f64),
    Quantity(f64, Unit),
    /// The number of a word.
    State(u32),
    Missing,
    Text,
    /// A number, but not under its column's decimal mark.
    OtherMark,
}

/// How one sensor's values are written, as its first one showed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Notation {
    #[default]
    Unknown,
    States,
    Numbers,
    In(Unit),
}

impl Notation {
    /// The number that `value` stands for, unless it does not go with the sensor's earlier ones.
    ///
    /// So `OPEN` from a broken thermocouple is no temperature of 1, and `1.2 kW` after `980 W` is
    /// 1200.
    #[inline]
    pub(super) fn number(&mut self, value: Value) -> Option<f64> {
        let (notation, number) = match (*self, value) {
            (Self::Numbers | Self::In(_), Value::Number(number)) => return Some(number),
            (Self::In(first), Value::Quantity(number, unit)) => return unit.convert(number, first),
            (Self::States, Value::Number(number @ (0.0 | 1.0))) => return Some(number),
            (_, Value::Number(number)) => (Self::Numbers, number),
            (Self::Unknown | Self::States, Value::State(number)) => (Self::States, number.into()),
            (Self::Unknown | Self::States, Value::Quantity(number, unit)) => {
                (Self::In(unit), number)
            }
            _ => return None,
        };
        *self = notation;
        Some(number)
    }
}

/// What the input as a whole has shown about its decimal mark.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DecimalMarks {
    /// The first mark that any number proved.
    pub(crate) shown: Option<DecimalMark>,
    /// Whether `1.234` is a fraction with no more proof.
    pub(crate) trust_points: bool,
}

impl DecimalMarks {
    /// Reads a cell of a column whose mark so far is `own`. Fails with the mark that is written
    /// in a number such as `1,234`, if nothing settles it yet.
    #[inline]
    pub(crate) fn read(
        &mut self,
        cell: Cell<'_>,
        own: &mut Option<DecimalMark>,
        spellings: Spellings,
    ) -> Result<Value, DecimalMark> {
        match (self.read_number(cell, own)?, cell) {
            (Value::Text, Cell::Text(text)) if spellings != Spellings::None => {
                self.read_text(text, own, spellings)
            }
            (value, _) => Ok(value),
        }
    }

    fn read_text(
        &mut self,
        text: &[u8],
        own: &mut Option<DecimalMark>,
        spellings: Spellings,
    ) -> Result<Value, DecimalMark> {
        // It is not among the usual spellings of a missing value, since a machine may be called so.
        if text.eq_ignore_ascii_case(b"unknown") {
            return Ok(Value::Missing);
        }
        if spellings == Spellings::AnyWord {
            return Ok(Value::State(states::number(text)));
        }
        let in_any_unit = || {
            let (number, symbol) =
                quantity::split_any(text).filter(|_| spellings == Spellings::AnyUnit)?;
            Some((number, Unit::named(symbol)))
        };
        Ok(match quantity::split(text).or_else(in_any_unit) {
            Some((number, unit)) => match self.read_number(Cell::Text(number), own)? {
                Value::Number(value) => Value::Quantity(value, unit),
                other => other,
            },
            None if spellings != Spellings::Usual => Value::Text,
            None => states::known(text).map_or(Value::Text, Value::State),
        })
    }

    #[inline]
    fn read_number(
        &mut self,
        cell: Cell<'_>,
        own: &mut Option<DecimalMark>,
    ) -> Result<Value, DecimalMark> {
        let cell = match cell {
            // Once the mark is known to be the point, most numbers can take the fast path.
            Cell::Text(text) if *own == Some(DecimalMark::Point) => Cell::Literal(text),
            _ => cell,
        };
        Ok(match cell.numeral() {
            Numeral::Plain(value) => Value::Number(value),
            Numeral::Marked(value, mark) if *own.get_or_insert(mark) == mark => {
                self.shown.get_or_insert(mark);
                Value::Number(value)
            }
            Numeral::Marked(..) => Value::OtherMark,
            Numeral::Either { written, fraction, whole } => {
                let trusted =
                    (written == DecimalMark::Point && self.trust_points).then_some(written);
                let mark = *own.insert(own.or(trusted).or(self.shown).ok_or(written)?);
                Value::Number(if mark == written { fraction } else { whole })
            }
            Numeral::Missing => Value::Missing,
            Numeral::Text => Value::Text,
        })
    }
}
