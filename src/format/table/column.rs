//! What is known of each column, and how its numbers are written.

use super::{
    Table,
    plan::{Content, Plan},
    records::Records,
    row::unnamed,
    vocabulary::{Word, matches_any, same, word_in},
};
use crate::format::{DecimalMark, numeral::Numeral};

/// What becomes of a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Use {
    /// It holds the time, or names the machine or sensor.
    Key,
    /// For this reason.
    LeftOut(&'static str),
    /// It holds values, so text in it is an error.
    Values,
    /// It is a sensor from its first number on.
    Open,
}

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub(super) usage: Use,
    /// What its own numbers have shown.
    pub(super) mark: Option<DecimalMark>,
    pub(super) numbers: u64,
    pub(super) texts: u64,
    /// Cells with no value that came before its first number.
    pub(super) early_gaps: u64,
}

impl Column {
    /// The column `number`, whose first cell is `cell`.
    pub(super) fn new(
        number: usize,
        cell: &[u8],
        plan: &Plan,
        records: &Records,
        table: &Table,
    ) -> Self {
        let name = &records.names.all()[number];
        let content = Content::of(cell, table);
        let counts = content.could_identify(cell);
        let pandas_index = number == 0 && !records.is_headerless() && *name == unnamed(1);
        let usage = match word_in(name, records.is_json()) {
            _ if plan.keys().any(|key| key == number) => Use::Key,
            _ if matches_any(&table.ignored, name) => Use::LeftOut("ignored"),
            _ if table.chosen.iter().any(|chosen| same(chosen, name)) => Use::Values,
            _ if plan.sensor.is_empty()
                && !table.chosen.is_empty()
                && !matches_any(&table.chosen, name) =>
            {
                Use::LeftOut("not chosen")
            }
            _ if plan.value == Some(number) => Use::Values,
            Word::Label => Use::LeftOut("label"),
            Word::Time(_) => Use::LeftOut("time"),
            Word::Calendar if counts => Use::LeftOut("time"),
            Word::Index | Word::Machine(_) if counts => Use::LeftOut("id"),
            _ if pandas_index && counts => Use::LeftOut("id"),
            Word::Remark | Word::Unit if plan.value.is_some() => Use::LeftOut("not the value"),
            _ if plan.value_only => Use::LeftOut("not the value"),
            _ => Use::Open,
        };
        Self { usage, mark: table.decimal, numbers: 0, texts: 0, early_gaps: 0 }
    }

    pub(super) fn is_read(&self) -> bool {
        matches!(self.usage, Use::Values | Use::Open)
    }

    /// Whether text in it is a damaged number, rather than what it usually holds.
    pub(super) fn expects_numbers(&self) -> bool {
        self.usage == Use::Values || self.numbers > self.texts
    }
}

/// What a cell gave.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Number(f64),
    Missing,
    Text,
    /// A number, but not under its column's decimal mark.
    OtherMark,
}

/// What the input as a whole has shown about its decimal mark.
#[derive(Clone, Copy, Debug)]
pub(super) struct Marks {
    /// The first that any number proved.
    pub(super) shown: Option<DecimalMark>,
    /// Whether `1.234` is a fraction with no more proof.
    pub(super) trust_points: bool,
}

impl Marks {
    /// Reads a cell of a column whose mark so far is `own`. Fails with the mark that is written
    /// in a number such as `1,234`, if nothing settles it yet.
    #[inline]
    pub(super) fn read(
        &mut self,
        cell: &[u8],
        literal: bool,
        own: &mut Option<DecimalMark>,
    ) -> Result<Value, DecimalMark> {
        let plain =
            (literal || *own == Some(DecimalMark::Point)).then(|| Numeral::parse_plain(cell));
        Ok(match plain.flatten().unwrap_or_else(|| Numeral::parse(cell)) {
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
