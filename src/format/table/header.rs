//! Finds the syntax, the delimiter and the header, below any titles.
//!
//! It stops at the first line that is surely data, so that a live feed waits for nothing.

use std::cmp::Reverse;

use super::{
    Table, delimited,
    json::Json,
    records::{Cut, Records, header_cells},
    row::Row,
    vocabulary::{MAX_WORDS, Word, is_unit, word},
};
use crate::{
    error::{Error, Result},
    format::{
        decoder::quoted,
        lines::{Lines, MAX_LINE_BYTES},
        numeral::Numeral,
        time::TimeKind,
    },
};

/// The comma is last, since it also occurs in numbers.
const DELIMITERS: [u8; 4] = *b"\t;|,";
/// How far to look for a first row of data.
const MAX_LINES: usize = 200;
const MAX_BYTES: usize = 4 * MAX_LINE_BYTES;

/// A place in the text that has been offered.
#[derive(Clone, Debug, Default)]
struct Place {
    offset: usize,
    lines: Lines,
}

/// What a line looks like under one delimiter.
#[derive(Clone, Debug, Default)]
struct Shape {
    start: Place,
    delimiter: u8,
    cells: usize,
    /// Cells up to the last that is not empty.
    width: usize,
    filled: usize,
    numbers: usize,
    times: usize,
    units: usize,
    /// How strongly its words suggest a header: 2 or more is sure.
    known: usize,
    begins_with_data: bool,
    /// A comment, or a caption such as `Exported:`.
    remark: bool,
}

impl Shape {
    fn of(row: &Row, delimiter: u8, start: Place, table: &Table) -> Self {
        let mut shape = Self {
            start,
            delimiter,
            cells: row.cells.len(),
            width: row.width(),
            ..Self::default()
        };
        let first = row.texts().next().unwrap_or_default();
        shape.remark =
            first.starts_with(b"# ") || first.starts_with(b"//") || first.ends_with(b":");
        for cell in header_cells(row).filter(|cell| !cell.is_empty()) {
            let number = Numeral::parse(cell).is_value();
            let time = TimeKind::of(cell, table.time_format.as_deref()).is_some();
            shape.begins_with_data |= shape.filled == 0 && (number || time);
            shape.filled += 1;
            if time {
                shape.times += 1;
            } else if number {
                shape.numbers += 1;
            } else if shape.filled <= MAX_WORDS {
                let name = String::from_utf8_lossy(cell);
                shape.units += usize::from(is_unit(&name));
                shape.known += match word(&name) {
                    Word::Time(_) | Word::Value => 2,
                    Word::Machine(_) | Word::Sensor(_) => 1,
                    _ => 0,
                };
            }
        }
        shape
    }

    fn has_data(&self) -> bool {
        self.numbers + self.times > 0
    }

    fn is_sure_header(&self) -> bool {
        self.known >= 2
    }

    fn fits_above(&self, row: &Self) -> bool {
        // Only the first column is often left unnamed, so a title padded with delimiters is out.
        let named = self.filled * 2 > self.width
            || self.is_sure_header()
            || self.filled + 1 == self.cells && self.width == self.cells;
        let covers = row.width <= self.width || (self.filled > 1 && row.width <= self.cells);
        self.delimiter == row.delimiter && self.width <= row.cells && covers && named
    }
}

/// A line of data, and the header above it.
type Start = (Shape, Option<Shape>);

/// The search for the start of the data.
#[derive(Debug, Default)]
pub(super) struct Search {
    /// The lines before the text.
    skipped: Lines,
    next: Place,
    seen: usize,
    first_line: Option<String>,
    headers: Vec<Shape>,
    /// The first line that may be data, but could also be a part of the title.
    doubtful: Option<Start>,
}

impl Search {
    /// Passes what needs no looking at: blank lines, and those above a header that was named.
    pub(super) fn skip(&mut self, text: &mut &[u8], end: bool, table: &Table) {
        let (mut rest, mut lines) = (*text, self.next.lines.clone());
        while self.next.offset == 0
            && let Some(line) = lines.take(&mut rest, end)
            && (line.trim_ascii().is_empty() || Some(lines.count()) < table.header_row)
        {
            (*text, self.skipped, self.next.lines) = (rest, lines.clone(), lines.clone());
        }
    }

    pub(super) fn lines(&self) -> u64 {
        self.skipped.count()
    }

    /// Looks on through `text`, which must begin as it did before. Once the syntax is found,
    /// takes what precedes the rows from it.
    pub(super) fn find(
        &mut self,
        text: &mut &[u8],
        end: bool,
        table: &Table,
    ) -> Result<Option<Records>> {
        let mut row = Row::default();
        while self.seen < MAX_LINES && self.next.offset < MAX_BYTES {
            let start = self.next.clone();
            let Some(line) = start.lines.clone().take(&mut &text[start.offset..], end) else {
                if end { break } else { return Ok(None) }
            };
            if Json::begins(line.trim_ascii())
                && table.delimiter.is_none()
                && !self.has_sure_header()
            {
                // JSON has no titles, so whatever came before is to be rejected.
                return Ok(Some(Records::json(self.skipped.clone(), table.limits())));
            }
            let Some(shapes) = self.measure(text, end, table, &mut row)? else { return Ok(None) };
            self.first_line.get_or_insert_with(|| quoted(line));
            if let Some((data, header)) = self.judge(shapes, table) {
                return settle(text, Some(&data), header.as_ref(), table).map(Some);
            }
            self.seen += 1;
        }
        let sure = self
            .headers
            .iter()
            .filter(|header| header.is_sure_header() || table.header_row.is_some());
        let sure = sure.max_by_key(|header| (header.filled, Reverse(header.start.offset)));
        match (&self.doubtful, sure, &self.first_line) {
            (Some((data, Some(header))), ..) => {
                settle(text, Some(data), Some(header), table).map(Some)
            }
            (_, Some(header), _) => settle(text, None, Some(header), table).map(Some),
            (Some((data, None)), ..) => settle(text, Some(data), None, table).map(Some),
            (None, None, None) => Ok(None),
            (None, None, Some(first)) => Err(Error::input(format!(
                "no usable reading: expected a table or JSON Lines, found no row with a number \
                 in the first {} lines, which begin {first} (--header-row and --delimiter may help)",
                self.seen
            ))),
        }
    }

    fn has_sure_header(&self) -> bool {
        self.headers
            .iter()
            .any(|header| header.is_sure_header() && header.filled > 1 && !header.remark)
    }

    /// The next line's shape under each delimiter that can cut it; `None` if it is not all there.
    fn measure(
        &mut self,
        text: &[u8],
        end: bool,
        table: &Table,
        row: &mut Row,
    ) -> Result<Option<Vec<Shape>>> {
        let (mut shapes, mut next) = (Vec::new(), self.next.clone());
        for &delimiter in
            table.delimiter.as_ref().map_or(&DELIMITERS[..], |it| std::slice::from_ref(&it.0))
        {
            let (mut rest, mut lines) = (&text[self.next.offset..], self.next.lines.clone());
            let cut = delimited::cut(&mut rest, end, &mut lines, (delimiter, table.limits()), row);
            match cut.map_err(|error| error.on_line(self.next.lines.count() + 1))? {
                None => return Ok(None),
                Some(Cut::Row) => shapes.push(Shape::of(row, delimiter, self.next.clone(), table)),
                Some(_) => {}
            }
            if text.len() - rest.len() > next.offset {
                next = Place { offset: text.len() - rest.len(), lines };
            }
        }
        self.next = next;
        Ok(Some(shapes))
    }

    /// Notes what a line could be, and says so if it is surely data.
    fn judge(&mut self, mut shapes: Vec<Shape>, table: &Table) -> Option<Start> {
        // Uncut, `a;1` would pass for the header of one column. Not so `1,5`, which is a number.
        if shapes.iter().any(|shape| shape.cells > 1) {
            shapes.retain(|shape| shape.cells > 1 || shape.begins_with_data);
        }
        let is_header = match table.header_row {
            Some(line) => line > 0 && self.seen == 0,
            None => looks_like_header(&shapes),
        };
        if is_header {
            self.headers.extend(shapes.into_iter().filter(|shape| shape.filled > 0));
            return None;
        }
        let data = shapes.into_iter().filter(|shape| shape.has_data() && !shape.remark);
        let starts = data.map(|data| (self.header_above(&data).cloned(), data));
        // The delimiter that gives the best header, and then the most numbers.
        let (header, data) = starts.min_by_key(|(header, data)| {
            let known = header.as_ref().map(|header| (header.is_sure_header(), header.filled > 1));
            Reverse((known, data.times > 0, data.numbers + data.times))
        })?;
        let sure = self.is_sure(&data, header.as_ref()) || table.header_row == Some(0);
        if !sure && self.doubtful.as_ref().is_none_or(|(_, had)| had.is_none() && header.is_some())
        {
            self.doubtful = Some((data, header));
            return None;
        }
        sure.then_some((data, header))
    }

    /// Whether `data` cannot be a part of the title, as `Interval,10` or a lone date can.
    fn is_sure(&self, data: &Shape, header: Option<&Shape>) -> bool {
        let row_like = data.begins_with_data || (data.times > 0 && data.numbers > 0);
        if let Some(header) = header {
            return header.is_sure_header() || data.width > 2 || (row_like && data.numbers > 0);
        }
        let alone = data.filled == 1 && (data.times == 1 || data.cells > 1);
        // Below a header that it does not fit, it may be a damaged first row.
        let misfit = |header: &Shape| {
            header.is_sure_header() || (header.filled > 1 && header.delimiter == data.delimiter)
        };
        row_like && !alone && !self.headers.iter().any(misfit)
    }

    /// Of a row of group names, the header and a row of units, picks the header.
    fn header_above(&self, data: &Shape) -> Option<&Shape> {
        self.headers.iter().filter(|header| header.fits_above(data)).max_by_key(|header| {
            let (sure, offset) = (header.is_sure_header(), header.start.offset as isize);
            let units = !sure && header.units * 2 > header.filled;
            (sure, !units, header.filled, if sure { -offset } else { offset })
        })
    }
}

/// Sensors may have numbers for names, if a word marks the line as the header.
fn looks_like_header(shapes: &[Shape]) -> bool {
    let row_like = |shape: &Shape| shape.times > 0 || shape.begins_with_data || shape.remark;
    !shapes.iter().any(Shape::has_data)
        || (shapes.iter().any(Shape::is_sure_header) && !shapes.iter().any(row_like))
}

/// Takes all before the rows from `text`: up to the end of the `header`, or else up to `data`.
fn settle(
    text: &mut &[u8],
    data: Option<&Shape>,
    header: Option<&Shape>,
    table: &Table,
) -> Result<Records> {
    let shape = header.or(data).expect("one of them is given");
    let (Place { offset, lines }, delimiter) = (&shape.start, shape.delimiter);
    *text = &text[*offset..];
    let (mut rest, mut after, mut row) = (*text, lines.clone(), Row::default());
    delimited::cut(&mut rest, true, &mut after, (delimiter, table.limits()), &mut row)?;
    let mut records = if header.is_some() {
        *text = rest;
        Records::below(&row, delimiter, after, table.limits())
    } else {
        Records::like(&row, delimiter, lines.clone(), table.limits())
    };
    records.title_lines = if *offset > 0 { lines.count() } else { 0 };
    Ok(records)
}
