//! Copies of the rows at the start of a table, and of later ones that may begin a new series.

use std::{hash::Hasher, ops::Range};

use xxhash_rust::xxh3::Xxh3Default;

use crate::format::table::{Cell, Place, Row, schema::Schema};

/// How many rows are kept, if the first leaves no doubt and if it does.
const FEW_ROWS: usize = 1000;
const MANY_ROWS: usize = 20_000;
/// Bounds the memory of a sample of wide rows or long texts.
const MAX_CELLS: usize = 500_000;
const MAX_TEXT_BYTES: usize = 16 << 20;
/// A table sorted by series may show only one in its first rows. So this many rows are searched
/// for a change in the columns that could name one.
const MAX_SEARCHED_ROWS: u64 = 10_000_000;
/// The search keeps this many rows after each change, for as many changes.
const ROWS_AFTER_CHANGE: u64 = 100;
/// It also keeps one row in this many, to know how far each series went.
const STRIDE: u64 = 1024;

#[derive(Clone, Debug)]
pub(crate) struct Sample {
    /// The columns of the first row. Those that later rows add are in the cells, but have no name.
    pub(super) schema: Schema,
    rows: Vec<Range<usize>>,
    cells: Vec<(usize, Stored)>,
    text: Vec<u8>,
    wanted: usize,
    /// How many rows were offered.
    pub(crate) seen: u64,
    /// The columns that could name a series, and a hash of their latest cells.
    watched: Vec<usize>,
    latest: u64,
    changes: u64,
    changed_at: u64,
}

#[derive(Clone, Debug)]
enum Stored {
    Typed(Cell<'static>),
    Text(Range<usize>),
    Literal(Range<usize>),
}

impl Sample {
    /// An empty sample, which is larger if the first row is `doubtful`.
    pub(crate) fn new(schema: Schema, doubtful: bool, watched: Vec<usize>) -> Self {
        Self {
            schema,
            rows: Vec::new(),
            cells: Vec::new(),
            text: Vec::new(),
            wanted: if doubtful { MANY_ROWS } else { FEW_ROWS },
            seen: 0,
            watched,
            latest: 0,
            changes: 0,
            changed_at: 0,
        }
    }

    /// Takes the next row, and says whether the sample is complete.
    pub(crate) fn add(&mut self, row: &impl Row) -> bool {
        self.seen += 1;
        let mut hasher = Xxh3Default::new();
        self.watched.iter().for_each(|&column| hasher.write(&row.get(column).text()));
        if std::mem::replace(&mut self.latest, hasher.finish()) != self.latest {
            (self.changes, self.changed_at) = (self.changes + 1, self.seen);
        }
        let is_full = !self.is_whole();
        let is_telling =
            self.seen - self.changed_at < ROWS_AFTER_CHANGE || self.seen.is_multiple_of(STRIDE);
        if !is_full || is_telling {
            self.keep(row);
        }
        is_full
            && (self.watched.is_empty()
                || self.changes > ROWS_AFTER_CHANGE
                || self.seen >= MAX_SEARCHED_ROWS
                || self.is_larger_than(2))
    }

    /// Whether the rows ended before the sample was full.
    pub(super) fn is_whole(&self) -> bool {
        self.rows.len() < self.wanted && !self.is_larger_than(1)
    }

    fn is_larger_than(&self, limits: usize) -> bool {
        self.cells.len() > limits * MAX_CELLS || self.text.len() > limits * MAX_TEXT_BYTES
    }

    fn keep(&mut self, row: &impl Row) {
        let start = self.cells.len();
        let mut copy = |text: &[u8]| {
            self.text.extend_from_slice(text);
            self.text.len() - text.len()..self.text.len()
        };
        self.cells.extend(row.cells().map(|(column, cell)| {
            let stored = match cell {
                Cell::Text(text) => Stored::Text(copy(text)),
                Cell::Literal(text) => Stored::Literal(copy(text)),
                Cell::Empty => Stored::Typed(Cell::Empty),
                Cell::Bool(value) => Stored::Typed(Cell::Bool(value)),
                Cell::Integer(value) => Stored::Typed(Cell::Integer(value)),
                Cell::Float(value) => Stored::Typed(Cell::Float(value)),
                Cell::Time(time) => Stored::Typed(Cell::Time(time)),
                Cell::LocalTime(time) => Stored::Typed(Cell::LocalTime(time)),
            };
            (column, stored)
        }));
        // In order, so that a cell is found quickly however the row listed them.
        self.cells[start..].sort_by_key(|&(column, _)| column);
        self.rows.push(start..self.cells.len());
    }

    pub(super) fn rows(&self) -> impl ExactSizeIterator<Item = SampleRow<'_>> + Clone {
        self.rows.iter().map(|cells| SampleRow { sample: self, cells: &self.cells[cells.clone()] })
    }
}

#[derive(Clone, Copy)]
pub(super) struct SampleRow<'a> {
    sample: &'a Sample,
    cells: &'a [(usize, Stored)],
}

impl<'a> SampleRow<'a> {
    /// As [`Row::get`], but the cell outlives this handle.
    pub(super) fn cell(self, column: usize) -> Cell<'a> {
        let found = self.cells.binary_search_by_key(&column, |&(column, _)| column);
        found.map_or(Cell::Empty, |at| self.load(&self.cells[at].1))
    }

    fn load(self, stored: &Stored) -> Cell<'a> {
        match stored {
            Stored::Typed(cell) => *cell,
            Stored::Text(span) => Cell::Text(&self.sample.text[span.clone()]),
            Stored::Literal(span) => Cell::Literal(&self.sample.text[span.clone()]),
        }
    }
}

impl Row for SampleRow<'_> {
    fn schema(&self) -> &Schema {
        &self.sample.schema
    }

    fn place(&self) -> Place {
        Place("row", 0)
    }

    fn cells(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        self.cells.iter().map(|(column, stored)| (*column, self.load(stored)))
    }

    fn get(&self, column: usize) -> Cell<'_> {
        self.cell(column)
    }
}
