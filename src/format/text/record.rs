//! The text of one record, whether it was a delimited row or a JSON object.

use std::ops::Range;

use crate::{
    error::{Error, Result},
    format::Table,
};

/// What was taken from the text.
#[derive(Debug)]
pub(crate) enum Parsed {
    /// A row, whose fields are in the [`Record`]. Those of a blank line are all empty.
    Row,
    /// The header again, as where files were joined. Its order of columns holds from here on.
    Header,
    Bad(String),
}

/// One record. It is reused, so that reading allocates nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    /// The fields' text, with quotes and escapes undone.
    pub(super) text: Vec<u8>,
    pub(crate) fields: Vec<Field>,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub(super) column: usize,
    /// Whether it is a bare JSON value, such as a number, rather than a string.
    pub(crate) literal: bool,
    span: Range<usize>,
}

impl Record {
    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.fields.clear();
    }

    /// Makes a field of that `span` of the text, less its padding.
    #[inline(always)]
    pub(super) fn push(&mut self, column: usize, span: Range<usize>, literal: bool) {
        let text = &self.text[span.clone()];
        let bare = matches!(text, [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] | []);
        let span = if bare { span } else { trim(text, span.start) };
        self.fields.push(Field { column, literal, span });
    }

    /// Adds a field with this `text`.
    pub(super) fn add(&mut self, column: usize, text: &[u8], literal: bool) {
        self.text.extend_from_slice(text);
        self.push(column, self.text.len() - text.len()..self.text.len(), literal);
    }

    /// Puts an empty field first, in a header that lacks one above the rows' own names.
    pub(super) fn shift_right(&mut self) {
        self.fields.insert(0, Field { column: 0, literal: false, span: 0..0 });
    }

    #[inline]
    pub(super) fn text_of(&self, field: &Field) -> &[u8] {
        &self.text[field.span.clone()]
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.fields.iter().map(|field| self.text_of(field))
    }

    /// How many fields there are, up to the last that is not empty.
    pub(crate) fn width(&self) -> usize {
        self.fields.iter().rposition(|field| !field.span.is_empty()).map_or(0, |last| last + 1)
    }
}

/// Where `text`, which is at `start`, stands without its padding.
fn trim(text: &[u8], start: usize) -> Range<usize> {
    let Ok(text) = str::from_utf8(text) else { return start..start + text.len() };
    let padding = |c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}');
    let start = start + text.len() - text.trim_start_matches(padding).len();
    start..start + text.trim_matches(padding).len()
}

/// The settings that bound the memory of one record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(super) columns: usize,
    pub(super) json_depth: usize,
    pub(super) row_lines: usize,
}

impl Limits {
    pub(crate) fn of(table: &Table) -> Self {
        Self {
            columns: table.max_columns.unwrap_or(Table::MAX_COLUMNS),
            json_depth: table.max_json_depth.unwrap_or(Table::MAX_JSON_DEPTH),
            row_lines: table.max_row_lines.unwrap_or(Table::MAX_ROW_LINES),
        }
    }

    #[inline]
    pub(crate) fn check_columns(self, count: usize) -> Result<()> {
        if count <= self.columns {
            return Ok(());
        }
        let most = self.columns;
        Err(Error::input(format!(
            "there are more than {most} columns; --max-columns raises the limit"
        )))
    }
}
