//! Looks past a row that could be read in two ways, for one that can be read in only one.

use std::{
    io::{self, Read},
    time::{Duration, Instant},
};

use super::{record::Parsed, records::Records};
use crate::{
    error::Result,
    format::{
        Context, Reopen,
        lines::LineBuffer,
        table::{Place, RowReader, error::Ambiguity},
    },
};

/// How much of a pipe is held until an ambiguity is settled. A file is searched to its end.
const MAX_HELD_BYTES: usize = 32 << 20;
/// How long a pipe's rows are held for a question that has a default answer. A file that is piped
/// in shows enough rows by then, and a live feed is not kept waiting.
const MAX_WAIT: Duration = Duration::from_secs(1);

/// A second cursor, which runs ahead from the ambiguous row.
#[derive(Debug)]
pub(super) struct Lookahead {
    ambiguity: Ambiguity,
    records: Records,
    /// The line of the ambiguous row, and how many bytes past its start have been searched.
    line: u64,
    offset: usize,
    rows_left: u64,
    /// When the search in a live input ends, if the ambiguity has a default.
    deadline: Option<Instant>,
}

impl Lookahead {
    /// `records` must be about to read the ambiguous row.
    pub(super) fn new(ambiguity: Ambiguity, records: Records, context: &Context) -> Self {
        let rows_left = ambiguity.max_rows(context.reopen.is_none());
        let deadline =
            (context.live && ambiguity.explain().is_none()).then(|| Instant::now() + MAX_WAIT);
        Self { ambiguity, line: records.line, records, offset: 0, rows_left, deadline }
    }

    /// Until the search has begun, what to tell a user whose pipe may give no results for a while.
    pub(super) fn warning(&self) -> Option<String> {
        let (line, (problem, flags)) = (self.line, self.ambiguity.explain()?);
        (self.offset == 0).then(|| {
            format!("on line {line}, {problem}; rows are held until one settles it ({flags} spares the wait)")
        })
    }

    /// Searches a pipe's `text`, which begins with the ambiguous row. Says whether it is settled.
    /// If the pipe is `idle`, no more text is at hand.
    pub(super) fn search_held(
        &mut self,
        text: &[u8],
        (end, idle): (bool, bool),
        reader: &mut RowReader,
    ) -> Result<bool> {
        if self.search(&mut &text[self.offset..], end, MAX_HELD_BYTES, reader)? {
            return Ok(true);
        }
        let is_late = idle && self.deadline.is_some_and(|deadline| deadline <= Instant::now());
        if end || is_late || self.offset >= MAX_HELD_BYTES {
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
            let is_row = matches!(parsed, Parsed::Row) && self.records.record.width() > 0;
            if is_row && reader.settle(&self.ambiguity, &self.records) {
                return Ok(true);
            }
            self.rows_left -= 1;
            if self.rows_left == 0 {
                return self.give_up(reader).map(|()| true);
            }
        }
        Ok(false)
    }

    fn give_up(&self, reader: &mut RowReader) -> Result<()> {
        let last = Place("line", self.records.lines.count());
        reader.give_up(&self.ambiguity, last).map_err(|error| error.on_line(self.line))
    }
}
