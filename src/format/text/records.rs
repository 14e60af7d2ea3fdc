//! A cursor over an input's records, which presents the current one as a table's row.

use std::hash::{Hash, Hasher};

use super::{
    delimited,
    json::Json,
    record::{Field, Limits, Parsed, Record},
};
use crate::{
    error::Result,
    format::{
        lines::{Lines, trim_line_ends},
        table::{
            Cell, Origin, Place, Row,
            cell::Content,
            schema::{Naming, Schema},
            vocabulary::{MAX_LOOKUPS, Meaning, is_comment, meaning},
        },
    },
};

/// The current record, and all that is needed to read on from it.
#[derive(Clone, Debug)]
pub(crate) struct Records {
    pub(crate) record: Record,
    /// The line on which `record` begins.
    pub(crate) line: u64,
    pub(super) lines: Lines,
    /// The lines above the table, if any of them holds text.
    pub(super) title_lines: u64,
    schema: Schema,
    syntax: Syntax,
    limits: Limits,
}

#[derive(Clone, Debug)]
enum Syntax {
    Json(Json),
    Delimited(Header),
}

#[derive(Clone, Debug, Hash)]
struct Header {
    delimiter: u8,
    /// The column at each position.
    columns: Vec<usize>,
    /// How many cells a row must have: the header may end with empty ones, or with a remark.
    width: usize,
    /// The name by which a repeated header is recognised; `None` if the input has no header.
    landmark: Option<Vec<u8>>,
    /// Whether the landmark names a time column.
    timed: bool,
}

impl Records {
    fn new(syntax: Syntax, schema: Schema, lines: Lines, limits: Limits) -> Self {
        Self { record: Record::default(), line: 0, lines, title_lines: 0, schema, syntax, limits }
    }

    pub(crate) fn json(lines: Lines, limits: Limits) -> Self {
        let mut schema = Schema::default();
        schema.naming = Naming::Keys;
        Self::new(Syntax::Json(Json::default()), schema, lines, limits)
    }

    /// Delimited rows below `header`.
    pub(crate) fn below(header: &Record, delimiter: u8, lines: Lines, limits: Limits) -> Self {
        let mut schema = Schema::default();
        Self::new(
            Syntax::Delimited(Header::new(header, delimiter, &mut schema)),
            schema,
            lines,
            limits,
        )
    }

    /// Delimited rows like `first`, with no header.
    pub(crate) fn like(first: &Record, delimiter: u8, lines: Lines, limits: Limits) -> Self {
        let mut schema = Schema::default();
        schema.naming = Naming::Positions;
        let columns = schema.columns_of_header(first.texts().map(|_| &b""[..]));
        let header =
            Header { delimiter, columns, width: first.width(), landmark: None, timed: false };
        Self::new(Syntax::Delimited(header), schema, lines, limits)
    }

    pub(super) fn origin(&self) -> Origin {
        let delimiter = match &self.syntax {
            Syntax::Json(_) => None,
            Syntax::Delimited(header) => Some(char::from(header.delimiter)),
        };
        Origin {
            format: match delimiter {
                None => "JSON Lines".to_owned(),
                Some(',') => "comma-separated".to_owned(),
                Some(';') => "semicolon-separated".to_owned(),
                Some('\t') => "tab-separated".to_owned(),
                Some(' ') => "space-separated".to_owned(),
                Some(other) => format!("separated by {other:?}"),
            },
            format_of_one_column: delimiter.map(|_| "one column"),
            // Where commas separate, a point is nearly always the decimal mark.
            trust_points: matches!(delimiter, None | Some(',')),
            title: match self.title_lines {
                0 => None,
                1 => Some("line 1".to_owned()),
                last => Some(format!("lines 1 to {last}")),
            },
            units: None,
        }
    }

    /// Takes the next record from `text`; `None` if it is not all there yet.
    pub(crate) fn next(&mut self, text: &mut &[u8], end: bool) -> Result<Option<Parsed>> {
        self.line = self.lines.count() + 1;
        let Self { record, line, lines, schema, syntax, limits, .. } = self;
        let (before, columns) = (*text, schema.names().len());
        let parsed = match syntax {
            Syntax::Json(json) => json.cut(text, end, lines, (schema, *limits), record),
            Syntax::Delimited(header) => {
                delimited::cut(text, end, lines, (header.delimiter, *limits), record)
            }
        };
        let mut parsed = parsed.map_err(|error| error.on_line(*line))?;
        let mut read = &before[..before.len() - text.len()];
        if let (Syntax::Json(json), Some(_)) = (&*syntax, &parsed)
            && let Some((span, lines_before)) = json.place_in_document()
        {
            (read, *line) = (&before[span], *line + lines_before);
        }
        if !read.is_ascii() && str::from_utf8(read).is_err() {
            let cause = "expected UTF-8, like the text before it (--encoding names another)";
            parsed = Some(Parsed::Bad(cause.to_owned()));
        }
        if !matches!(parsed, Some(Parsed::Row)) {
            // The keys of a broken object must not become columns.
            schema.truncate(columns);
        }
        let (Some(Parsed::Row), Syntax::Delimited(header)) = (&parsed, syntax) else {
            return Ok(parsed);
        };
        if header.is_repeated_by(record, schema) {
            *header = Header::new(record, header.delimiter, schema);
            limits.check_columns(schema.names().len()).map_err(|error| error.on_line(*line))?;
            return Ok(Some(Parsed::Header));
        }
        Ok(Some(header.assign_columns(record)))
    }

    /// The text of the current record, given all there was `before` it was taken and what is `left`.
    pub(crate) fn source<'a>(&self, before: &'a [u8], left: &[u8]) -> &'a [u8] {
        match &self.syntax {
            Syntax::Json(json) if let Some((span, _)) = json.place_in_document() => &before[span],
            _ => trim_line_ends(&before[..before.len() - left.len()]),
        }
    }

    /// Whether the text of the current record holds more, and so has not been used yet.
    pub(super) fn is_within_document(&self) -> bool {
        matches!(&self.syntax, Syntax::Json(json) if json.is_within_document())
    }

    /// Hashes all that earlier records have settled; `None` within a record.
    pub(super) fn hash_knowledge(&self, state: &mut impl Hasher) -> Option<()> {
        (self.schema.names(), self.schema.naming).hash(state);
        match &self.syntax {
            Syntax::Json(json) => json.knowledge()?.hash(state),
            Syntax::Delimited(header) => header.hash(state),
        }
        Some(())
    }

    /// Lets the current record come again, when its text is offered again after these `lines`.
    pub(super) fn step_back(&mut self, lines: Lines) {
        self.lines = lines;
        if let Syntax::Json(json) = &mut self.syntax {
            json.step_back();
        }
    }

    #[inline]
    fn cell(&self, field: &Field) -> Cell<'_> {
        let text = self.record.text_of(field);
        if field.literal { Cell::Literal(text) } else { Cell::Text(text) }
    }
}

impl Row for Records {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn place(&self) -> Place {
        Place("line", self.line)
    }

    #[inline]
    fn cells(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        self.record.fields.iter().map(|field| (field.column, self.cell(field)))
    }

    #[inline]
    fn get(&self, column: usize) -> Cell<'_> {
        let fields = &self.record.fields;
        let in_place = fields.get(column).filter(|field| field.column == column);
        let field = in_place.or_else(|| fields.iter().find(|field| field.column == column));
        field.map_or(Cell::Text(b""), |field| self.cell(field))
    }
}

impl Header {
    fn new(row: &Record, delimiter: u8, schema: &mut Schema) -> Self {
        let time = header_cells(row).take(MAX_LOOKUPS).find(|cell| names_a_time(cell));
        let landmark = time.or_else(|| header_cells(row).find(|cell| !cell.is_empty()));
        schema.naming = if landmark.is_some() { Naming::Header } else { Naming::Positions };
        Self {
            delimiter,
            columns: schema.columns_of_header(header_cells(row)),
            width: row.width() - usize::from(ends_with_remark(row)),
            landmark: landmark.map(<[u8]>::to_vec),
            timed: time.is_some(),
        }
    }

    #[inline]
    fn assign_columns(&self, row: &mut Record) -> Parsed {
        let (count, width) = (row.fields.len(), row.width());
        if width > 0 && (count < self.width || width > self.columns.len()) {
            return Parsed::Bad(format!("expected {} cells, found {count}", self.width));
        }
        row.fields.truncate(self.columns.len());
        for (field, &column) in row.fields.iter_mut().zip(&self.columns) {
            field.column = column;
        }
        Parsed::Row
    }

    #[inline]
    fn is_repeated_by(&self, row: &Record, schema: &Schema) -> bool {
        // Most rows begin with a digit, and few headers do.
        let digit = |cell: &[u8]| cell.first().is_some_and(u8::is_ascii_digit);
        if row.texts().next().is_some_and(digit) && !self.landmark.as_deref().is_some_and(digit) {
            return false;
        }
        let is_name = |cell: &[u8]| {
            Cell::Text(cell).content(None) == Content::Text || schema.is_in_header(cell)
        };
        let filled = || header_cells(row).filter(|cell| !cell.is_empty());
        let is_landmark =
            |cell: &[u8]| self.landmark.as_ref().is_some_and(|it| cell.eq_ignore_ascii_case(it));
        // What was read so far may have been a small table of details, above the real one.
        let brings_time = || {
            !self.timed
                && filled().all(|cell| !digit(cell) || is_name(cell))
                && filled().take(MAX_LOOKUPS).any(names_a_time)
        };
        (header_cells(row).any(is_landmark) || brings_time())
            && filled().count() >= self.width.min(2)
            && filled().all(is_name)
    }
}

/// Whether the last name in `header` is such as `Comment`, which rows often have no cell for.
pub(super) fn ends_with_remark(header: &Record) -> bool {
    let last = header.texts().take(header.width()).skip(2).last();
    last.is_some_and(|name| is_comment(&String::from_utf8_lossy(name)))
}

fn names_a_time(cell: &[u8]) -> bool {
    matches!(meaning(&String::from_utf8_lossy(cell)), Meaning::Time(_))
}

/// A header's names. Some programs write it as a comment: `# time,value`.
pub(super) fn header_cells(row: &Record) -> impl Iterator<Item = &[u8]> {
    row.texts().enumerate().map(|(position, cell)| match cell {
        [b'#', name @ ..] if position == 0 && !name.is_empty() => name.trim_ascii_start(),
        _ => cell,
    })
}
