//! The columns that have no role yet.

use super::{
    Cell, Row,
    cell::Content,
    findings::{Finding, Findings},
    options::Table,
    schema::{Schema, default_name},
    vocabulary::{Meaning, eq_ignore_case, matches_any},
};
use crate::{
    error::{Error, Result},
    format::{
        printable::{list, quoted},
        time::{TimeKind, bare_date},
    },
};

/// A column with no role, and its cell in the first row.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub(super) column: usize,
    pub(super) name: &'a str,
    pub(super) meaning: Meaning,
    pub(super) cell: Cell<'a>,
    pub(super) content: Content,
    /// Whether its text is a state or a quantity, and so no name unless the heading says so.
    pub(super) spells_value: bool,
}

impl Candidate<'_> {
    /// Whether the column could hold a sensor's values.
    pub(super) fn could_be_measured(&self) -> bool {
        use Meaning::*;
        let is_annotation =
            matches!(self.meaning, Time(_) | Label | Index | Remark | Unit | Calendar);
        let begins_empty =
            self.content == Content::Missing && self.name != default_name(self.column + 1);
        !is_annotation && (self.content.is_number() || begins_empty)
    }

    fn names_date(&self) -> bool {
        matches!(self.meaning, Meaning::Time(_)) && self.name.to_lowercase().contains("dat")
    }

    /// How well the column would serve as the time; lower is better.
    pub(super) fn time_rank(&self) -> Option<u8> {
        use TimeKind::*;
        // Only a first column in lower case is a time; any other `t` is likely a temperature.
        let initial = self.name == "t" && self.column == 0;
        if initial || matches!(self.meaning, Meaning::Time(_)) {
            return Some(match self.content {
                Content::Time(DateTime) => 0,
                Content::Time(Epoch) => 1,
                Content::Time(TimeOfDay) => 2,
                Content::Time(Date) => 3,
                _ => 5 + u8::from(initial),
            });
        }
        let Content::Time(kind) = self.content else { return None };
        // A counter may happen to look like 20240131, so a date that is a number is weak evidence.
        let written = !self.cell.numeral().is_value();
        match kind {
            DateTime if written => Some(4),
            _ if !matches!(self.meaning, Meaning::Other | Meaning::Calendar | Meaning::Index) => {
                None
            }
            TimeOfDay => Some(7),
            Date => (written || self.column == 0).then_some(8),
            DateTime | Epoch => Some(9),
        }
    }
}

pub(super) struct Candidates<'a>(Vec<Candidate<'a>>);

impl<'a> Candidates<'a> {
    pub(super) fn new(row: &'a impl Row, table: &Table) -> Self {
        let candidates = row.cells().map(|(column, cell)| Candidate {
            column,
            name: row.schema().name(column),
            meaning: row.schema().meaning(column),
            cell,
            content: if row.schema().is_label(column) {
                Content::Text
            } else {
                table.content_of(cell)
            },
            spells_value: cell.spells_value() && !row.schema().is_label(column),
        });
        let mut candidates = Self(candidates.collect());
        candidates.find_dotted_clock();
        candidates.find_serial_date();
        candidates
    }

    /// Beside a date, `18.00.00` is a time of day.
    fn find_dotted_clock(&mut self) {
        let is_clock = |it: &Candidate<'_>| {
            let is_named = matches!(it.meaning, Meaning::Time(_)) && !it.names_date();
            TimeKind::of_dotted_clock(&it.cell.text()).is_some_and(|is_date| is_named || !is_date)
        };
        let is_date = |it: &Candidate<'_>| it.content == Content::Time(TimeKind::Date);
        if let Some(clock) = self.0.iter().rposition(is_clock)
            && self.0.iter().enumerate().any(|(at, it)| at != clock && is_date(it))
        {
            self.0[clock].content = Content::Time(TimeKind::TimeOfDay);
        }
    }

    /// Beside a time of day, `45365` under a date's heading is a spreadsheet's date.
    fn find_serial_date(&mut self) {
        if self.0.iter().any(|it| it.content == Content::Time(TimeKind::TimeOfDay)) {
            for it in self.0.iter_mut().filter(|it| it.content == Content::Integer) {
                if it.names_date() && bare_date(&it.cell.text()).is_some() {
                    it.content = Content::Time(TimeKind::Date);
                }
            }
        }
    }

    /// Keeps each column from the roles that the `findings` rule out.
    pub(super) fn apply(&mut self, findings: &Findings) {
        for it in &mut self.0 {
            if findings.has(it.column, Finding::Time) {
                it.meaning = Meaning::Time(None);
            }
            it.spells_value &= !findings.has(it.column, Finding::PlainText);
            it.spells_value |= findings.has(it.column, Finding::OtherUnit);
        }
        let is_out = |column| {
            let ruled_out = [
                Finding::NotTime,
                Finding::NotName,
                Finding::States,
                Finding::Name,
                Finding::DatePart,
            ];
            ruled_out.into_iter().any(|finding| findings.has(column, finding))
        };
        self.0.retain(|it| !is_out(it.column));
    }

    pub(super) fn remove_ignored(&mut self, table: &Table) {
        self.0.retain(|it| !matches_any(&table.ignored, it.name));
    }

    /// How many columns could hold values.
    pub(super) fn measured(&self) -> usize {
        self.0.iter().filter(|it| it.could_be_measured()).count()
    }

    /// Removes the first of the columns with the lowest `rank`. One with no rank is never taken.
    pub(super) fn take_best<R: Ord>(
        &mut self,
        rank: impl Fn(&Candidate<'a>) -> Option<R>,
    ) -> Option<Candidate<'a>> {
        let ranked = self.0.iter().enumerate().filter_map(|(at, it)| Some((rank(it)?, at)));
        Some(self.0.remove(ranked.min()?.1))
    }

    /// As [`take_best`](Self::take_best), for the column's number alone.
    pub(super) fn best<R: Ord>(
        &mut self,
        rank: impl Fn(&Candidate<'a>) -> Option<R>,
    ) -> Option<usize> {
        self.take_best(rank).map(|it| it.column)
    }

    /// Removes the first column that is `wanted`.
    pub(super) fn first(&mut self, wanted: impl Fn(&Candidate<'a>) -> bool) -> Option<usize> {
        self.best(|it| wanted(it).then_some(()))
    }

    /// Removes the columns that the setting `flag` names.
    pub(super) fn named(
        &mut self,
        wanted: &[String],
        flag: &str,
        schema: &Schema,
    ) -> Result<Vec<usize>> {
        let find = |wanted: &String| {
            let found = self.best(|it| {
                let by_number = wanted.parse() == Ok(it.column + 1);
                [it.name == wanted, eq_ignore_case(it.name, wanted), by_number]
                    .iter()
                    .position(|&is| is)
            });
            found.ok_or_else(|| no_such_column(flag, wanted, schema))
        };
        wanted.iter().map(find).collect()
    }
}

pub(super) fn no_such_column(flag: &str, wanted: &str, schema: &Schema) -> Error {
    let names = list(schema.names().iter().map(String::as_str));
    Error::input(NoSuchColumn { flag: flag.into(), wanted: wanted.into(), names })
}

/// A `flag` names a column that the input does not have.
#[derive(Debug)]
pub(crate) struct NoSuchColumn {
    flag: String,
    pub(crate) wanted: String,
    names: String,
}

impl std::fmt::Display for NoSuchColumn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { flag, wanted, names } = self;
        write!(f, "{flag} names {}, but the columns are {names}", quoted(wanted))
    }
}

impl std::error::Error for NoSuchColumn {}
