//! Looks past a row that could be read in two ways, for one that can be read in only one.

use std::io::{self, Read};

use super::{record::Parsed, records::Records};
use crate::{
    error::{Error, Result},
    format::{
        DecimalMark, Reopen,
        lines::LineBuffer,
        table::{RowReader, error::Ambiguity},
    },
};

/// How much of a pipe is held until an ambiguity is settled. A file is searched to its end.
const MAX_HELD_BYTES: usize = 32 << 20;
/// How many rows of a file are searched for a decimal comma, before `1.234` is a fraction.
const POINT_ROWS: u64 = 10_000;

/// A second cursor, which runs ahead from the ambiguous row.
#[derive(Debug)]
pub(super) struct Lookahead {
    ambiguity: Ambiguity,
    records: Records,
    /// The line of the ambiguous row, and how many bytes past its start have been searched.
    line: u64,
    offset: usize,
    /// For `1.234`, how many more rows are searched before it is taken for a fraction.
    rows_left: Option<u64>,
}

impl Lookahead {
    /// `records` must be about to read the ambiguous row.
    pub(super) fn new(ambiguity: Ambiguity, records: Records, live: bool) -> Self {
        // Most programs write points, so a live feed does not wait for proof of that.
        let point = matches!(ambiguity, Ambiguity::DecimalMark { written: DecimalMark::Point, .. });
        let rows_left = point.then_some(if live { 1 } else { POINT_ROWS });
        Self { ambiguity, line: records.line, records, offset: 0, rows_left }
    }

    /// Until the search has begun, what to tell a user whose pipe may give no results for a while.
    pub(super) fn warning(&self) -> Option<String> {
        (self.offset == 0 && self.rows_left.is_none()).then(|| {
            let (line, (problem, flags)) = (self.line, self.ambiguity.explain());
            format!("on line {line}, {problem}; rows are held until one settles it ({flags} spares the wait)")
        })
    }

    /// Searches a pipe's `text`, which begins with the ambiguous row. Says whether it is settled.
    pub(super) fn search_held(
        &mut self,
        text: &[u8],
        end: bool,
        reader: &mut RowReader,
    ) -> Result<bool> {
        if self.search(&mut &text[self.offset..], end, MAX_HELD_BYTES, reader)? {
            return Ok(true);
        }
        if end || self.offset >= MAX_HELD_BYTES {
            return self.give_up(reader).map(|()| true);
        }
        Ok(false)
    }

    /// Opens a file a second time, and searches from the ambiguous row, which is at `offset`.
    pub(super) fn search_file(
        &mut self,
        reopen: &Reopen,
        offset: u64,
        reader: &mut RowReader,
    ) -> Result<()> {
        let mut file = reopen.open()?;
        io::copy(&mut file.by_ref().take(offset), &mut io::sink())?;
        let mut buffer = LineBuffer::new(reopen.max_line_bytes);
        // Damage further on ends the search; the decoder will report it, if it gets there.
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
        reader: &mut RowReader,
    ) -> Result<bool> {
        while self.offset < limit {
            let length = text.len();
            let parsed = match self.records.next(text, end) {
                Ok(Some(parsed)) => parsed,
                Ok(None) => break,
                Err(_) => return self.give_up(reader).map(|()| true),
            };
            self.offset += length - text.len();
            if matches!(parsed, Parsed::Row) && reader.settle(&self.ambiguity, &self.records) {
                return Ok(true);
            }
            self.rows_left = self.rows_left.map(|rows| rows - 1);
            if self.rows_left == Some(0) {
                return self.give_up(reader).map(|()| true);
            }
        }
        Ok(false)
    }

    fn give_up(&self, reader: &mut RowReader) -> Result<()> {
        if self.rows_left.is_some() {
            reader.trust_points();
            return Ok(());
        }
        let (problem, flags) = self.ambiguity.explain();
        let last = self.records.lines.count();
        let cause = format!("{problem}, and no row up to line {last} settles it; pass {flags}");
        Err(Error::input(cause).on_line(self.line))
    }
}
