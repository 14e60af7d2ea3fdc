//! Decodes one input of delimited text or JSON Lines.

use std::hash::Hasher;

use xxhash_rust::xxh3::Xxh3Default;

use super::{
    fork::{Fork, Forked, Trace},
    header::HeaderSearch,
    lookahead::Lookahead,
    record::Parsed,
    records::Records,
};
use crate::{
    error::Result,
    format::{
        Context, Converted, Decoded, Decoder, Delimiter, FastPath, Note, Passage, Reject,
        printable::quoted,
        table::{Row, RowReader, Tally, error::RowError, schema::Naming},
    },
};

pub(crate) struct TextDecoder {
    context: Context,
    search: HeaderSearch,
    /// Set once the search has found the first row.
    rows: Option<(Records, RowReader)>,
    /// Set while a pipe's rows are held, until one of them settles an ambiguity.
    lookahead: Option<Lookahead>,
    /// How many bytes were used in earlier calls.
    offset: u64,
    /// What a workbook has to say about its text, until it is said.
    converted: Option<Converted>,
}

impl TextDecoder {
    pub(crate) fn new(context: &Context) -> Self {
        let search = HeaderSearch::new(context.reopen.is_some());
        let (mut context, converted) =
            (context.clone(), context.reopen.clone().and_then(|it| it.converted));
        if converted.is_some() {
            context.table.delimiter = Some(Delimiter(b','));
        }
        Self { context, search, rows: None, lookahead: None, offset: 0, converted }
    }

    /// Decodes from the front of `text`, and leaves the rest there.
    fn take(&mut self, text: &mut &[u8], end: bool, out: &mut Decoded<'_>) -> Result<()> {
        let Context { table, reopen, .. } = &self.context;
        let end_offset = self.offset + text.len() as u64;
        if self.rows.is_none() {
            let warning = self.converted.as_mut().and_then(|it| it.warning.take());
            out.notes.extend(warning.map(Note::Warning));
            self.search.skip(text, end, table);
            self.rows = self.search.find(text, end, table)?.map(|records| {
                let mut origin = records.origin();
                if let Some(sheet) = self.converted.take().and_then(|it| it.sheet) {
                    origin.format = format!("the sheet {}", quoted(sheet));
                    origin.format_of_one_column = None;
                }
                let mut reader = RowReader::new(&self.context, origin);
                if records.schema().naming == Naming::Header {
                    reader.expect_units();
                }
                (records, reader)
            });
        }
        let Some((records, reader)) = &mut self.rows else { return Ok(()) };
        // The rows of a document share one position, so no checkpoint may fall between them.
        while !out.is_full() || records.is_within_document() {
            if let Some(lookahead) = &mut self.lookahead {
                let warning = lookahead.warning();
                if let Some(file) = reopen {
                    lookahead.search_file(file, end_offset - text.len() as u64, reader)?;
                } else if !lookahead.search_held(text, (end, out.idle), reader)? {
                    out.notes.extend(warning.map(Note::Warning));
                    break;
                }
                self.lookahead = None;
            }
            let (start, lines, after) = (*text, records.lines.clone(), out.readings.len());
            let outcome = match records.next(text, end)? {
                None => break,
                Some(Parsed::Row) if records.record.width() == 0 => {
                    let line = &start[..start.len() - text.len()];
                    if line.iter().any(|byte| !b" \r\n".contains(byte)) {
                        reader.pass_empty_cells(out);
                    }
                    Ok(())
                }
                Some(Parsed::Row) => reader.read(records, out),
                Some(Parsed::Header) => {
                    reader.expect_units();
                    Ok(())
                }
                Some(Parsed::Bad(cause)) => Err(RowError::Bad(cause)),
            };
            match outcome {
                Ok(()) => {}
                // Comments also stand between rows, as before each table of an InfluxDB export.
                Err(RowError::Bad(_))
                    if matches!(records.source(start, text), [b'#', b' ' | b'a'..=b'z', ..]) => {}
                Err(RowError::Bad(cause)) => {
                    let text = records.source(start, text).to_vec();
                    out.rejects.push(Reject { line: records.line, cause, text, after });
                }
                Err(RowError::Ambiguous(ambiguity)) => {
                    *text = start;
                    records.step_back(lines);
                    self.lookahead =
                        Some(Lookahead::new(ambiguity, records.clone(), &self.context));
                }
                Err(RowError::Fatal(error)) => return Err(error.on_line(records.line)),
            }
        }
        Ok(())
    }
}

impl Forked for TextDecoder {
    fn knowledge(&self) -> Option<u64> {
        let (records, reader) = self.rows.as_ref().filter(|_| self.lookahead.is_none())?;
        let mut state = Xxh3Default::new();
        records.hash_knowledge(&mut state)?;
        reader.hash_knowledge(&mut state)?;
        Some(state.finish())
    }

    fn take_tally(&mut self, start: &Tally) -> Option<Tally> {
        let (records, reader) = self.rows.as_mut()?;
        records.lines.skip(0);
        Some(reader.take_tally(start))
    }
}

impl Decoder for TextDecoder {
    fn decode(&mut self, text: &[u8], end: bool, out: &mut Decoded<'_>) -> Result<usize> {
        let mut rest = text;
        self.take(&mut rest, end, out)?;
        let used = text.len() - rest.len();
        self.offset += used as u64;
        Ok(used)
    }

    fn fast_path(&self, is_utf8: bool) -> Option<Box<dyn FastPath>> {
        let knowledge = self.knowledge()?;
        let (mut records, mut reader) = self.rows.clone()?;
        records.lines.skip(0);
        let start = reader.detach();
        // With no file to look ahead in, a copy leaves every ambiguous row to the original.
        let copy = Self::new(&Context { reopen: None, ..self.context.clone() });
        let copy = Self { rows: Some((records, reader)), ..copy };
        Some(Box::new(Fork::new(copy, (knowledge, start), is_utf8)))
    }

    fn skip(&mut self, passage: &Passage) -> bool {
        let trace = passage.trace.as_ref().and_then(|trace| trace.downcast_ref::<Trace>());
        let trace = trace.filter(|trace| self.knowledge() == Some(trace.knowledge));
        let (Some(trace), Some((records, reader))) = (trace, &mut self.rows) else { return false };
        let agrees = reader.add_tally(&trace.tally);
        if agrees {
            records.lines.skip(passage.lines);
            self.offset += passage.bytes;
        }
        agrees
    }

    fn is_table(&self) -> bool {
        true
    }

    fn is_long(&self) -> bool {
        self.rows.as_ref().is_some_and(|(_, reader)| reader.is_long())
    }

    fn lines(&self) -> u64 {
        self.rows.as_ref().map_or(self.search.lines(), |(records, _)| records.lines.count())
    }
}
