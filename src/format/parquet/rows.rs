//! A cursor over a file's rows, which presents the current one as a table's row.

use std::sync::Arc;

use parquet::errors::ParquetError;

use super::{
    budget::Budget,
    column::Column,
    contents::{Contents, KIND, explain},
    pages::Chunk,
};
use crate::{
    error::Result,
    format::{
        damage::contain,
        table::{Cell, Place, Row, fast::TypedRow, schema::Schema},
        typed::Cursor,
    },
};

/// How many rows are decoded at a time: enough for most surveys, unless they have too many cells.
const STRETCH_ROWS: usize = 2048;
const STRETCH_CELLS: usize = 1 << 18;

pub(super) struct Rows {
    contents: Arc<Contents>,
    budget: Budget,
    next_group: usize,
    /// The current row group's columns, and how many of its rows they have yet to decode.
    columns: Vec<Column>,
    undecoded: usize,
    /// The current row's place in the columns' stretches, and their length.
    at: usize,
    length: usize,
    /// The current row's number in the file, from 1.
    number: u64,
}

impl Rows {
    /// A cursor before the first row.
    pub(super) fn new(contents: Arc<Contents>) -> Self {
        let (budget, columns) = (Budget::default(), Vec::new());
        Self { contents, budget, next_group: 0, columns, undecoded: 0, at: 0, length: 0, number: 0 }
    }

    #[cold]
    fn next_stretch(&mut self) -> Result<()> {
        contain(KIND, || self.decode().map_err(explain))
    }

    fn decode(&mut self) -> Result<(), ParquetError> {
        let Contents { metadata, columns, .. } = &*self.contents;
        (self.at, self.length) = (0, 0);
        while self.undecoded == 0 {
            self.columns.clear();
            let group = self.next_group;
            let Some(facts) = metadata.row_groups().get(group) else { return Ok(()) };
            (self.next_group, self.undecoded) = (group + 1, facts.num_rows().try_into()?);
            for &(column, kind) in columns {
                let (contents, budget) = (Arc::clone(&self.contents), self.budget.clone());
                self.columns.push(Column::open(Chunk { contents, budget, group, column }, kind)?);
            }
        }
        let rows = self.undecoded.min((STRETCH_CELLS / columns.len()).clamp(32, STRETCH_ROWS));
        self.columns.iter_mut().try_for_each(|column| column.read(rows))?;
        (self.length, self.undecoded) = (rows, self.undecoded - rows);
        Ok(())
    }
}

impl Cursor for Rows {
    #[inline(always)]
    fn advance(&mut self) -> Result<bool> {
        self.at += 1;
        if self.at >= self.length {
            self.next_stretch()?;
        }
        self.number += u64::from(self.length > 0);
        Ok(self.length > 0)
    }

    /// If the row is in an earlier stretch, those before it are decoded again.
    fn rewind(&mut self, number: u64) -> Result<()> {
        let steps = self.number - number;
        if self.length > 0 && steps <= self.at as u64 {
            (self.at, self.number) = (self.at - steps as usize, number);
            return Ok(());
        }
        *self = Self::new(Arc::clone(&self.contents));
        while self.number < number && self.advance()? {}
        Ok(())
    }

    fn count(&self) -> u64 {
        self.contents.metadata.file_metadata().num_rows().try_into().unwrap_or(0)
    }
}

impl Row for Rows {
    fn schema(&self) -> &Schema {
        &self.contents.schema
    }

    fn place(&self) -> Place {
        Place("row", self.number)
    }

    #[inline]
    fn cells(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        self.columns.iter().map(|column| column.cell(self.at)).enumerate()
    }

    #[inline(always)]
    fn get(&self, column: usize) -> Cell<'_> {
        self.columns[column].cell(self.at)
    }
}

impl TypedRow for Rows {
    #[inline(always)]
    fn number(&self, column: usize) -> Option<f64> {
        self.columns[column].number(self.at)
    }

    #[inline(always)]
    fn code(&self, column: usize) -> Option<u64> {
        self.columns[column].code(self.at)
    }

    /// Each row group has dictionaries of its own.
    fn generation(&self) -> usize {
        self.next_group
    }
}
