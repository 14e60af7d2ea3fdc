//! An input's records, with each cell in its named column.

use super::{
    delimited,
    json::Json,
    options::Limits,
    row::{Names, Row, unnamed},
    vocabulary::{MAX_WORDS, Word, word},
};
use crate::{
    error::Result,
    format::{lines::Lines, numeral::Numeral, time::TimeKind},
};

/// What was taken from the text.
#[derive(Debug)]
pub(super) enum Cut {
    /// The cells are in the row; a blank line has none with any text.
    Row,
    /// The header again, as where files were joined. Its order of columns holds from now on.
    Header,
    Bad(String),
}

/// A position in an input, and all that is needed to read on from there.
#[derive(Clone, Debug)]
pub(super) struct Records {
    pub(super) lines: Lines,
    pub(super) names: Names,
    /// The lines above the table, if any of them holds text.
    pub(super) title_lines: u64,
    syntax: Syntax,
    limits: Limits,
}

#[derive(Clone, Debug)]
enum Syntax {
    Json(Json),
    Delimited(Header),
}

#[derive(Clone, Debug)]
struct Header {
    delimiter: u8,
    /// The column at each position.
    columns: Vec<usize>,
    /// How many cells a row must have: the header may end with empty ones.
    width: usize,
    /// The name by which a header is known again; none if the input has no header.
    landmark: Option<Vec<u8>>,
    /// Whether that is the name of a time.
    timed: bool,
}

impl Records {
    pub(super) fn json(lines: Lines, limits: Limits) -> Self {
        Self {
            lines,
            title_lines: 0,
            names: Names::default(),
            syntax: Syntax::Json(Json::default()),
            limits,
        }
    }

    /// Rows below `header`.
    pub(super) fn below(header: &Row, delimiter: u8, lines: Lines, limits: Limits) -> Self {
        let mut names = Names::default();
        let syntax = Syntax::Delimited(Header::new(header, delimiter, &mut names));
        Self { lines, title_lines: 0, names, syntax, limits }
    }

    /// Rows like `first`, with no header.
    pub(super) fn like(first: &Row, delimiter: u8, lines: Lines, limits: Limits) -> Self {
        let mut names = Names::default();
        let made_up: Vec<_> = (1..=first.cells.len()).map(unnamed).collect();
        let columns = names.of_header(made_up.iter().map(String::as_bytes));
        let header =
            Header { delimiter, columns, width: first.width(), landmark: None, timed: false };
        Self { lines, title_lines: 0, names, syntax: Syntax::Delimited(header), limits }
    }

    /// None for JSON.
    pub(super) fn delimiter(&self) -> Option<u8> {
        match &self.syntax {
            Syntax::Json(_) => None,
            Syntax::Delimited(header) => Some(header.delimiter),
        }
    }

    pub(super) fn is_json(&self) -> bool {
        self.delimiter().is_none()
    }

    pub(super) fn is_headerless(&self) -> bool {
        matches!(self.syntax, Syntax::Delimited(Header { landmark: None, .. }))
    }

    /// Takes the next record from `text`; `None` if it is not all there yet.
    pub(super) fn next(
        &mut self,
        text: &mut &[u8],
        end: bool,
        row: &mut Row,
    ) -> Result<Option<Cut>> {
        let (Self { lines, names, syntax, limits, .. }, before) = (self, *text);
        let (line, columns) = (lines.count() + 1, names.all().len());
        let cut = match syntax {
            Syntax::Json(json) => json.cut(text, end, lines, (names, *limits), row),
            Syntax::Delimited(header) => {
                delimited::cut(text, end, lines, (header.delimiter, *limits), row)
            }
        };
        let mut cut = cut.map_err(|error| error.on_line(line))?;
        let read = &before[..before.len() - text.len()];
        if !read.is_ascii() && str::from_utf8(read).is_err() {
            let cause = "expected UTF-8, like the text before it (--encoding names another)";
            cut = Some(Cut::Bad(cause.to_owned()));
        }
        if !matches!(cut, Some(Cut::Row)) {
            // The keys of a broken object are no columns.
            names.truncate(columns);
        }
        let (Some(Cut::Row), Syntax::Delimited(header)) = (&cut, syntax) else { return Ok(cut) };
        if header.is_repeated_by(row, names) {
            *header = Header::new(row, header.delimiter, names);
            limits.check_columns(names.all().len()).map_err(|error| error.on_line(line))?;
            return Ok(Some(Cut::Header));
        }
        Ok(Some(header.place(row)))
    }
}

impl Header {
    fn new(row: &Row, delimiter: u8, names: &mut Names) -> Self {
        let time = header_cells(row).take(MAX_WORDS).find(|cell| names_a_time(cell));
        let landmark = time.or_else(|| header_cells(row).find(|cell| !cell.is_empty()));
        Self {
            delimiter,
            columns: names.of_header(header_cells(row)),
            width: row.width(),
            landmark: landmark.map(<[u8]>::to_vec),
            timed: time.is_some(),
        }
    }

    #[inline]
    fn place(&self, row: &mut Row) -> Cut {
        let (count, width) = (row.cells.len(), row.width());
        if width > 0 && (count < self.width || width > self.columns.len()) {
            return Cut::Bad(format!("expected {} cells, found {count}", self.width));
        }
        row.cells.truncate(self.columns.len());
        row.cells.iter_mut().zip(&self.columns).for_each(|(cell, &column)| cell.column = column);
        Cut::Row
    }

    #[inline]
    fn is_repeated_by(&self, row: &Row, names: &Names) -> bool {
        // Most rows begin with a digit, and few headers do.
        let digit = |cell: &[u8]| cell.first().is_some_and(u8::is_ascii_digit);
        if row.texts().next().is_some_and(digit) && !self.landmark.as_deref().is_some_and(digit) {
            return false;
        }
        let is_name = |cell: &[u8]| {
            let is_text =
                Numeral::parse(cell) == Numeral::Text && TimeKind::of(cell, None).is_none();
            is_text || names.is_in_header(cell)
        };
        let filled = || header_cells(row).filter(|cell| !cell.is_empty());
        let is_landmark =
            |cell: &[u8]| self.landmark.as_ref().is_some_and(|it| cell.eq_ignore_ascii_case(it));
        // What was read so far may have been a small table of details, above the real one.
        let brings_time = || {
            !self.timed
                && filled().all(|cell| !digit(cell))
                && filled().take(MAX_WORDS).any(names_a_time)
        };
        (header_cells(row).any(is_landmark) || brings_time())
            && filled().count() >= self.width.min(2)
            && filled().all(is_name)
    }
}

fn names_a_time(cell: &[u8]) -> bool {
    matches!(word(&String::from_utf8_lossy(cell)), Word::Time(_))
}

/// A header's names. Some programs write it as a comment: `# time,value`.
pub(super) fn header_cells(row: &Row) -> impl Iterator<Item = &[u8]> {
    row.texts().enumerate().map(|(position, cell)| match cell {
        [b'#', name @ ..] if position == 0 && !name.is_empty() => name.trim_ascii_start(),
        _ => cell,
    })
}
