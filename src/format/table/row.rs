//! A record's cells, whichever syntax it had, and the names of their columns.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

/// Every sensor keeps its names, so without a bound a few of them could fill the memory.
pub(super) const MAX_NAME_BYTES: usize = 512;

/// One record. It is reused, so that reading allocates nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Row {
    /// The cells' text, with quotes and escapes undone.
    pub(super) text: Vec<u8>,
    pub(super) cells: Vec<Cell>,
}

#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub(super) column: usize,
    /// A JSON number, whose point can only be a decimal point.
    pub(super) literal: bool,
    span: Range<usize>,
}

impl Row {
    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.cells.clear();
    }

    /// Makes a cell of that `span` of the text, less its padding.
    #[inline(always)]
    pub(super) fn push(&mut self, column: usize, span: Range<usize>, literal: bool) {
        let text = &self.text[span.clone()];
        let bare = matches!(text, [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] | []);
        let span = if bare { span } else { trim(text, span.start) };
        self.cells.push(Cell { column, literal, span });
    }

    #[inline]
    pub(super) fn text_of(&self, cell: &Cell) -> &[u8] {
        &self.text[cell.span.clone()]
    }

    pub(super) fn texts(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        self.cells.iter().map(|cell| self.text_of(cell))
    }

    /// The text in `column`; empty if the row has no such cell.
    #[inline]
    pub(super) fn get(&self, column: usize) -> &[u8] {
        let in_place = self.cells.get(column).filter(|cell| cell.column == column);
        let cell = in_place.or_else(|| self.cells.iter().find(|cell| cell.column == column));
        cell.map_or(&[], |cell| self.text_of(cell))
    }

    /// How many cells there are, up to the last that is not empty.
    pub(super) fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.span.is_empty()).map_or(0, |last| last + 1)
    }
}

/// Where `text`, which is at `start`, stands without its padding.
fn trim(text: &[u8], start: usize) -> Range<usize> {
    let Ok(text) = str::from_utf8(text) else { return start..start + text.len() };
    let padding = |c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}');
    let start = start + text.len() - text.trim_start_matches(padding).len();
    start..start + text.trim_matches(padding).len()
}

/// A name in Unicode's composed form, so that `é` is the same however it was typed.
pub(super) fn name_from(text: &[u8]) -> String {
    let name = String::from_utf8_lossy(text);
    if name.is_ascii() { name.into_owned() } else { name.nfc().collect() }
}

/// The columns that an input has shown so far. Each keeps its number.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    names: Vec<String>,
    /// A JSON key as it is written, or a header's name in lower case.
    keys: Vec<Vec<u8>>,
    numbers: HashMap<Vec<u8>, usize>,
}

impl Names {
    pub(super) fn all(&self) -> &[String] {
        &self.names
    }

    /// The column of a JSON key, which is added if it is new. Keys mostly keep their `position`.
    #[inline]
    pub(super) fn of_key(&mut self, key: &[u8], position: usize) -> usize {
        if self.keys.get(position).is_some_and(|known| known == key) {
            return position;
        }
        self.numbers.get(key).copied().unwrap_or_else(|| self.add(key, name_from(key)))
    }

    /// The columns that a header names. A name that is empty or taken gets its position.
    pub(super) fn of_header<'a>(&mut self, cells: impl Iterator<Item = &'a [u8]>) -> Vec<usize> {
        let mut taken = HashSet::default();
        let columns = cells.zip(1..).map(|(cell, position): (_, usize)| {
            let mut name = if cell.is_empty() { unnamed(position) } else { name_from(cell) };
            name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
            let mut key = name.to_lowercase();
            if taken.contains(&key) && name != key && !taken.contains(&name) {
                // `p` and `P` in one header are two sensors.
                key.clone_from(&name);
            }
            while !taken.insert(key.clone()) {
                name = format!("{name}_{position}");
                key = name.to_lowercase();
            }
            self.numbers
                .get(key.as_bytes())
                .copied()
                .unwrap_or_else(|| self.add(key.as_bytes(), name))
        });
        columns.collect()
    }

    pub(super) fn is_in_header(&self, cell: &[u8]) -> bool {
        self.numbers.contains_key(name_from(cell).to_lowercase().as_bytes())
    }

    /// Forgets all but the first `count` columns.
    pub(super) fn truncate(&mut self, count: usize) {
        self.names.truncate(count);
        self.keys.drain(count..).for_each(|key| _ = self.numbers.remove(&key));
    }

    fn add(&mut self, key: &[u8], name: String) -> usize {
        self.numbers.insert(key.to_vec(), self.names.len());
        self.keys.push(key.to_vec());
        self.names.push(name);
        self.names.len() - 1
    }
}

/// What the column at `position`, from 1, is called if the header does not say.
pub(super) fn unnamed(position: usize) -> String {
    format!("column_{position}")
}
