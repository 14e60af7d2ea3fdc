//! Opens a file, and passes its rows to a table's reader.

use std::{path::Path, sync::Arc};

use super::{contents::Contents, rows::Rows};
use crate::{
    error::Result,
    format::{
        Context, Decoded, Decoder, Note, Reject,
        printable::list,
        table::{
            Origin, Row, RowReader,
            error::{Ambiguity, RowError},
        },
        text::record::Limits,
    },
};

/// Rows that give no reading must not keep a run from hearing that it should stop.
const MAX_ROWS_A_CALL: u64 = 1 << 16;

pub(crate) struct ParquetDecoder {
    contents: Arc<Contents>,
    rows: Rows,
    reader: RowReader,
    warning: Option<String>,
}

pub(crate) fn open(path: &Path, context: &Context) -> Result<ParquetDecoder> {
    let contents = Arc::new(Contents::open(path)?);
    Limits::of(&context.table).check_columns(contents.columns.len())?;
    let warning = (!contents.others.is_empty()).then(|| {
        let names = list(contents.others.iter().map(String::as_str));
        format!("lists, half-precision numbers and other such types are left out: {names}")
    });
    let origin = Origin { format: "Parquet".to_owned(), trust_points: true, ..Origin::default() };
    let (rows, reader) = (Rows::new(Arc::clone(&contents)), RowReader::new(context, origin));
    Ok(ParquetDecoder { contents, rows, reader, warning })
}

impl ParquetDecoder {
    /// Shows the reader the rows from the current one on, until the `ambiguity` is settled.
    #[cold]
    fn look_ahead(&mut self, ambiguity: &Ambiguity) -> Result<()> {
        let (start, mut is_settled) = (self.rows.number, self.reader.settle(ambiguity, &self.rows));
        let end = start.saturating_add(ambiguity.max_rows(false));
        // Damage further on ends the search; the decoder will report it, if it gets there.
        while !is_settled && self.rows.number + 1 < end && self.rows.advance().unwrap_or(false) {
            is_settled = self.reader.settle(ambiguity, &self.rows);
        }
        let last = self.rows.place();
        self.rows.rewind(start)?;
        if is_settled { Ok(()) } else { self.reader.give_up(ambiguity, last) }
    }

    #[inline(always)]
    fn read_row(&mut self, out: &mut Decoded<'_>) -> Result<()> {
        let after = out.readings.len();
        loop {
            match self.reader.read_typed(&self.rows, out) {
                Ok(()) => return Ok(()),
                Err(RowError::Ambiguous(ambiguity)) => self.look_ahead(&ambiguity)?,
                Err(RowError::Fatal(error)) => return Err(error),
                Err(RowError::Bad(cause)) => {
                    let text = self.rows.line();
                    out.rejects.push(Reject { line: self.rows.number, cause, text, after });
                    return Ok(());
                }
            }
        }
    }
}

/// It reads its file itself, so it is given no text. A line is a row.
impl Decoder for ParquetDecoder {
    fn decode(&mut self, _: &[u8], _: bool, out: &mut Decoded<'_>) -> Result<usize> {
        out.notes.extend(self.warning.take().map(Note::Warning));
        let end = self.rows.number + MAX_ROWS_A_CALL;
        while !out.is_full() && self.rows.number < end && self.rows.advance()? {
            self.read_row(out).map_err(|error| error.on_line(self.rows.number))?;
        }
        Ok(0)
    }

    fn lines(&self) -> u64 {
        self.rows.number
    }

    fn position(&self, _: u64) -> u64 {
        self.rows.number
    }

    fn share_read(&self) -> f64 {
        self.rows.number as f64 / self.contents.metadata.file_metadata().num_rows().max(1) as f64
    }

    fn is_long(&self) -> bool {
        self.reader.is_long()
    }

    fn is_table(&self) -> bool {
        true
    }
}
