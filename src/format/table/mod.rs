//! Users' own data: delimited text and JSON Lines, in any layout.
//!
//! `header` finds the syntax, and `records` cuts rows by it. `plan` gives columns their roles, and
//! `reader` makes readings. Each guess is made when a row first needs it, from that row and the
//! text in order, so none depends on how the text arrives. If the row could be read in two ways,
//! `scout` looks further.

mod clock;
mod column;
mod delimited;
mod header;
mod json;
#[cfg(feature = "_broker")]
mod message;
mod options;
mod plan;
mod pool;
mod reader;
mod records;
pub(super) mod result;
mod row;
mod scout;
mod sensors;
#[cfg(feature = "_broker")]
mod shape;
mod summary;
#[cfg(test)]
mod tests;
mod vocabulary;
mod warnings;

#[cfg(feature = "_broker")]
pub(super) use self::message::{Headers, MessageRows};
pub(crate) use self::options::Delimiter;
pub use self::options::{Layout, Table};
use self::{
    header::Search,
    reader::{Fault, Reader},
    records::{Cut, Records},
    row::Row,
    scout::Scout,
    sensors::Sensors,
};
use super::{Context, Decoded, Decoder, Note, Reject, Reopen};
use crate::error::Result;

/// The machine of a single input that names none. It is fixed, so that tomorrow's file continues
/// today's.
const MACHINE: &str = "machine";

/// Decodes one table.
pub(crate) struct TableDecoder {
    search: Search,
    /// Known once the search is over.
    records: Option<Records>,
    reader: Reader,
    reopen: Option<Reopen>,
    /// Set while a pipe's rows are held.
    scout: Option<Scout>,
    /// How many bytes were used in earlier calls.
    offset: u64,
    row: Row,
}

impl TableDecoder {
    pub(crate) fn new(context: &Context) -> Self {
        let machine = context.table.machine.as_ref().or(context.machine.as_ref());
        let machine = machine.map_or(MACHINE, String::as_str).to_owned();
        Self {
            search: Search::default(),
            records: None,
            reader: Reader::new(
                context.table.clone(),
                Sensors::new(machine, context.metadata.clone()),
            ),
            reopen: context.reopen.clone(),
            scout: None,
            offset: 0,
            row: Row::default(),
        }
    }

    /// Decodes from the front of `text`, and leaves the rest there.
    fn take(&mut self, text: &mut &[u8], end: bool, out: &mut Decoded<'_>) -> Result<()> {
        let Self { search, reader, row, .. } = self;
        let end_offset = self.offset + text.len() as u64;
        if self.records.is_none() {
            search.skip(text, end, &reader.table);
            self.records = search.find(text, end, &reader.table)?;
            if self
                .records
                .as_ref()
                .is_some_and(|records| !records.is_json() && !records.is_headerless())
            {
                reader.after_header();
            }
        }
        let Some(records) = &mut self.records else { return Ok(()) };
        while !out.is_full() {
            if let Some(scout) = &mut self.scout {
                let first_look = !scout.has_begun();
                match &self.reopen {
                    Some(reopen) => {
                        scout.search_file(reopen, end_offset - text.len() as u64, reader)?
                    }
                    None if scout.search_held(text, end, reader)? => {}
                    None => {
                        out.notes.extend(scout.excuse().filter(|_| first_look).map(Note::Warning));
                        break;
                    }
                }
                self.scout = None;
            }
            let (start, lines, after) = (*text, records.lines.clone(), out.readings.len());
            let line = lines.count() + 1;
            let outcome = match records.next(text, end, row)? {
                None => break,
                Some(Cut::Row) if row.width() == 0 => Ok(()),
                Some(Cut::Row) => reader.read(row, line, records, out),
                Some(Cut::Header) => {
                    reader.after_header();
                    Ok(())
                }
                Some(Cut::Bad(cause)) => Err(Fault::Bad(cause)),
            };
            match outcome {
                Ok(()) => {}
                Err(Fault::Bad(cause)) => {
                    let text = without_line_ends(&start[..start.len() - text.len()]).to_vec();
                    out.rejects.push(Reject { line, cause, text, after });
                }
                Err(Fault::Unsure(question)) => {
                    (*text, records.lines) = (start, lines);
                    self.scout = Some(Scout::new(question, records.clone(), self.reopen.is_none()));
                }
                Err(Fault::Fatal(error)) => return Err(error.on_line(line)),
            }
        }
        Ok(())
    }
}

impl Decoder for TableDecoder {
    fn decode(&mut self, text: &[u8], end: bool, out: &mut Decoded<'_>) -> Result<usize> {
        let mut rest = text;
        self.take(&mut rest, end, out)?;
        let used = text.len() - rest.len();
        self.offset += used as u64;
        Ok(used)
    }

    fn is_table(&self) -> bool {
        true
    }

    fn is_long(&self) -> bool {
        self.reader.plan.is_long()
    }

    fn lines(&self) -> u64 {
        self.records.as_ref().map_or(self.search.lines(), |records| records.lines.count())
    }
}

/// A piece may begin with the second half of a CRLF.
fn without_line_ends(mut text: &[u8]) -> &[u8] {
    while let [b'\n' | b'\r', rest @ ..] | [rest @ .., b'\n' | b'\r'] = text {
        text = rest;
    }
    text
}
