//! Reads the formats that have typed rows and no text, by passing each row to a table's reader.

use itertools::Itertools;

use super::{
    Context, Decoded, Decoder, Note, Reject, printable,
    table::{
        Origin, RowReader,
        error::{Ambiguity, RowError},
        fast::TypedRow,
    },
    text::record::Limits,
};
use crate::error::Result;

/// Rows that give no reading must not keep a run from hearing that it should stop.
const MAX_ROWS_A_CALL: u64 = 1 << 16;

/// Goes through a table's rows, and presents the current one. It begins before the first.
pub(super) trait Cursor: TypedRow + Send {
    /// Goes to the next row, if there is one.
    fn advance(&mut self) -> Result<bool>;

    /// Goes back to the row of that `number`.
    fn rewind(&mut self, number: u64) -> Result<()>;

    /// How many rows there are.
    fn count(&self) -> u64;

    /// The current row's number, from 1.
    fn row_number(&self) -> u64 {
        self.place().1
    }

    /// The current row's cells, with commas between them.
    fn line(&self) -> Vec<u8> {
        self.cells()
            .map(|(_, cell)| printable(&String::from_utf8_lossy(&cell.text())))
            .join(",")
            .into()
    }
}

pub(super) struct TypedDecoder<R> {
    rows: R,
    reader: RowReader,
    warning: Option<String>,
}

impl<R: Cursor> TypedDecoder<R> {
    pub(super) fn new(
        rows: R,
        origin: Origin,
        warning: Option<String>,
        context: &Context,
    ) -> Result<Self> {
        Limits::of(&context.table).check_columns(rows.schema().names().len())?;
        Ok(Self { rows, reader: RowReader::new(context, origin), warning })
    }

    /// Shows the reader the rows from the current one on, until the `ambiguity` is settled.
    #[cold]
    fn look_ahead(&mut self, ambiguity: &Ambiguity) -> Result<()> {
        let (start, mut is_settled) =
            (self.rows.row_number(), self.reader.settle(ambiguity, &self.rows));
        let end = start.saturating_add(ambiguity.max_rows(false));
        // Damage further on ends the search; the decoder will report it, if it gets there.
        while !is_settled
            && self.rows.row_number() + 1 < end
            && self.rows.advance().unwrap_or(false)
        {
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
                    out.rejects.push(Reject { line: self.rows.row_number(), cause, text, after });
                    return Ok(());
                }
            }
        }
    }
}

/// It reads its rows itself, so it is given no text. A line is a row.
impl<R: Cursor> Decoder for TypedDecoder<R> {
    fn decode(&mut self, _: &[u8], _: bool, out: &mut Decoded<'_>) -> Result<usize> {
        out.notes.extend(self.warning.take().map(Note::Warning));
        let end = self.rows.row_number() + MAX_ROWS_A_CALL;
        while !out.is_full() && self.rows.row_number() < end && self.rows.advance()? {
            self.read_row(out).map_err(|error| error.on_line(self.rows.row_number()))?;
        }
        Ok(0)
    }

    fn lines(&self) -> u64 {
        self.rows.row_number()
    }

    fn position(&self, _: u64) -> u64 {
        self.rows.row_number()
    }

    fn share_read(&self) -> f64 {
        self.rows.row_number() as f64 / self.rows.count().max(1) as f64
    }

    fn is_long(&self) -> bool {
        self.reader.is_long()
    }

    fn is_table(&self) -> bool {
        true
    }
}
