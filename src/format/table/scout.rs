//! Looks past a row that could be read in two ways, for one that can be read in only one.

use std::io::{self, Read};

use super::{
    clock::join,
    reader::Reader,
    records::{Cut, Records},
    row::Row,
};
use crate::{
    error::{Error, Result},
    format::{DecimalMark, Reopen, lines::LineBuffer, numeral::Numeral, time::TimeStyle},
};

/// How much of a pipe is held while a question is open. A file is searched to its end.
const MAX_HELD_BYTES: usize = 32 << 20;
/// How many rows of a file are searched for a decimal comma, before `1.234` is a fraction.
const POINT_ROWS: u64 = 10_000;

/// What is ambiguous, with the cell that raised it, in quotes.
#[derive(Debug)]
pub(super) enum Question {
    Order { cell: String },
    Mark { written: DecimalMark, cell: String },
}

impl Question {
    fn doubt(&self) -> String {
        match self {
            Self::Order { cell } => {
                format!("the date {cell} is ambiguous: day or month could be first")
            }
            Self::Mark { cell, .. } => {
                format!(
                    "the number {cell} is ambiguous: its comma could mark decimals or thousands"
                )
            }
        }
    }

    fn remedy(&self) -> &'static str {
        match self {
            Self::Order { .. } => "--date-order day-first or --date-order month-first",
            Self::Mark { .. } => "--decimal comma or --decimal point",
        }
    }
}

/// A second reader that runs ahead, from the row that raised the question.
#[derive(Debug)]
pub(super) struct Scout {
    question: Question,
    records: Records,
    line: u64,
    /// How far past that row's start it has read.
    offset: usize,
    /// Set if the question has an answer to fall back on.
    rows_left: Option<u64>,
}

impl Scout {
    /// `records` stands before the row.
    pub(super) fn new(question: Question, records: Records, live: bool) -> Self {
        // Most programs write points, so a live feed does not wait for proof of that.
        let point = matches!(question, Question::Mark { written: DecimalMark::Point, .. });
        let rows_left = point.then_some(if live { 1 } else { POINT_ROWS });
        Self { question, line: records.lines.count() + 1, records, offset: 0, rows_left }
    }

    pub(super) fn has_begun(&self) -> bool {
        self.offset > 0
    }

    /// What to tell a user whose pipe now gives no results for a while.
    pub(super) fn excuse(&self) -> Option<String> {
        let (line, doubt, remedy) = (self.line, self.question.doubt(), self.question.remedy());
        self.rows_left.is_none().then(|| {
            format!("on line {line}, {doubt}; rows are held until one settles it ({remedy} spares the wait)")
        })
    }

    /// Reads on in a pipe's `text`, which begins with the row. Says whether it is settled now.
    pub(super) fn search_held(
        &mut self,
        text: &[u8],
        end: bool,
        reader: &mut Reader,
    ) -> Result<bool> {
        if self.search(&mut &text[self.offset..], end, MAX_HELD_BYTES, reader)? {
            return Ok(true);
        }
        if end || self.offset >= MAX_HELD_BYTES {
            return self.give_up(reader).map(|()| true);
        }
        Ok(false)
    }

    /// Opens a file a second time, and reads on from the row, which is at `offset`.
    pub(super) fn search_file(
        &mut self,
        reopen: &Reopen,
        offset: u64,
        reader: &mut Reader,
    ) -> Result<()> {
        let mut file = reopen.open()?;
        io::copy(&mut file.by_ref().take(offset), &mut io::sink())?;
        let mut buffer = LineBuffer::new(reopen.max_line_bytes);
        // Damage further on ends the search; the first reader will report it, if it gets there.
        let mut readable = true;
        while readable && !buffer.has_ended() {
            readable = buffer.read_from(&mut file).is_ok();
            let mut text = buffer.lines();
            if self.search(&mut text, buffer.has_ended(), usize::MAX, reader)? {
                return Ok(());
            }
            buffer.consume(buffer.lines().len() - text.len());
        }
        self.give_up(reader)
    }

    fn search(
        &mut self,
        text: &mut &[u8],
        end: bool,
        limit: usize,
        reader: &mut Reader,
    ) -> Result<bool> {
        let (mut row, mut time) = (Row::default(), Vec::new());
        while self.offset < limit {
            let length = text.len();
            let cut = match self.records.next(text, end, &mut row) {
                Ok(Some(cut)) => cut,
                Ok(None) => break,
                Err(_) => return self.give_up(reader).map(|()| true),
            };
            self.offset += length - text.len();
            if matches!(cut, Cut::Row) && self.is_settled_by(&row, &mut time, reader) {
                return Ok(true);
            }
            self.rows_left = self.rows_left.map(|rows| rows - 1);
            if self.rows_left == Some(0) {
                return self.give_up(reader).map(|()| true);
            }
        }
        Ok(false)
    }

    fn is_settled_by(&self, row: &Row, time: &mut Vec<u8>, reader: &mut Reader) -> bool {
        if let Question::Order { .. } = self.question {
            join(row, &reader.plan.time, time);
            reader.clock.parser.style.order = TimeStyle::order_shown_by(time);
            return reader.clock.parser.style.order.is_some();
        }
        let is_read =
            |column: usize| reader.columns.get(column).is_some_and(|column| column.is_read());
        let cells = row.cells.iter().filter(|cell| !cell.literal && is_read(cell.column));
        reader.marks.shown =
            cells.map(|cell| Numeral::parse(row.text_of(cell))).find_map(|numeral| match numeral {
                Numeral::Marked(_, mark) => Some(mark),
                _ => None,
            });
        reader.marks.shown.is_some()
    }

    fn give_up(&self, reader: &mut Reader) -> Result<()> {
        if self.rows_left.is_some() {
            reader.marks.trust_points = true;
            return Ok(());
        }
        let (doubt, remedy) = (self.question.doubt(), self.question.remedy());
        let last = self.records.lines.count();
        let cause = format!("{doubt}, and no row up to line {last} settles it; pass {remedy}");
        Err(Error::input(cause).on_line(self.line))
    }
}
