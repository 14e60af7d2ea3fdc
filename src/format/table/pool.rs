//! The columns that have no role yet, from which a plan picks.

use super::{
    Table,
    plan::{Content, no_such_column},
    records::Records,
    row::{Row, unnamed},
    vocabulary::{Word, matches_any, same, word_in},
};
use crate::{
    error::Result,
    format::{numeral::Numeral, time::TimeKind},
};

/// A column, with its cell in the first row.
#[derive(Clone, Copy)]
pub(super) struct Free<'a> {
    pub(super) column: usize,
    pub(super) name: &'a str,
    pub(super) word: Word,
    pub(super) cell: &'a [u8],
    pub(super) content: Content,
}

impl Free<'_> {
    pub(super) fn could_be_measured(&self) -> bool {
        use Word::*;
        let aside = matches!(self.word, Time(_) | Label | Index | Remark | Unit | Calendar);
        let awaited = self.content == Content::Missing && self.name != unnamed(self.column + 1);
        !aside && (self.content.is_number() || awaited)
    }

    /// How well it would serve as the time; lower is better.
    pub(super) fn time_rank(&self) -> Option<u8> {
        use TimeKind::*;
        // Anywhere else, or as a capital, `t` is more likely a temperature.
        let initial = self.name == "t" && self.column == 0;
        if initial || matches!(self.word, Word::Time(_)) {
            return Some(match self.content {
                Content::Time(DateAndClock) => 0,
                Content::Time(Epoch) => 1,
                Content::Time(Clock) => 2,
                Content::Time(Date) => 3,
                _ => 5 + u8::from(initial),
            });
        }
        let Content::Time(kind) = self.content else { return None };
        // Any count may look like 20240131.
        let written = !Numeral::parse(self.cell).is_value();
        match kind {
            DateAndClock if written => Some(4),
            _ if !matches!(self.word, Word::Other | Word::Calendar | Word::Index) => None,
            Clock => Some(7),
            Date => (written || self.column == 0).then_some(8),
            DateAndClock | Epoch => Some(9),
        }
    }
}

pub(super) struct Pool<'a>(Vec<Free<'a>>);

impl<'a> Pool<'a> {
    pub(super) fn new(row: &'a Row, records: &'a Records, table: &Table) -> Self {
        let free = row.cells.iter().map(|cell| {
            let (column, cell) = (cell.column, row.text_of(cell));
            let name = &records.names.all()[column];
            let (word, content) = (word_in(name, records.is_json()), Content::of(cell, table));
            Free { column, name, word, cell, content }
        });
        Self(free.collect())
    }

    pub(super) fn remove_ignored(&mut self, table: &Table) {
        self.0.retain(|free| !matches_any(&table.ignored, free.name));
    }

    /// How many could be sensors.
    pub(super) fn measured(&self) -> usize {
        self.0.iter().filter(|free| free.could_be_measured()).count()
    }

    /// Removes the first of those with the lowest rank.
    pub(super) fn take_best<R: Ord>(
        &mut self,
        rank: impl Fn(&Free<'a>) -> Option<R>,
    ) -> Option<Free<'a>> {
        let ranked = self.0.iter().enumerate().filter_map(|(at, free)| Some((rank(free)?, at)));
        Some(self.0.remove(ranked.min()?.1))
    }

    /// As [`take_best`](Self::take_best), for the column's number alone.
    pub(super) fn best<R: Ord>(&mut self, rank: impl Fn(&Free<'a>) -> Option<R>) -> Option<usize> {
        self.take_best(rank).map(|free| free.column)
    }

    /// Removes the first that is `wanted`.
    pub(super) fn first(&mut self, wanted: impl Fn(&Free<'a>) -> bool) -> Option<usize> {
        self.best(|free| wanted(free).then_some(()))
    }

    /// Removes the columns that the setting `flag` names.
    pub(super) fn named(
        &mut self,
        wanted: &[String],
        flag: &str,
        names: &[String],
    ) -> Result<Vec<usize>> {
        let find = |wanted: &String| {
            let found = self.best(|free| {
                let by_number = wanted.parse() == Ok(free.column + 1);
                [free.name == wanted, same(free.name, wanted), by_number].iter().position(|&is| is)
            });
            found.ok_or_else(|| no_such_column(flag, wanted, names))
        };
        wanted.iter().map(find).collect()
    }
}
