//! Writes a sheet's cells as CSV, with a line for each row, so that messages give rows' numbers.

use std::io::Write;

use calamine::{Data, ExcelDateTime};

use super::bounds::KIND;
use crate::{
    error::{Error, Result},
    format::damage::damaged,
};

/// The size of a sheet in Excel.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;
/// Every row is filled up to the widest, so a small file could make a vast text.
const MAX_CELLS: u64 = 200_000_000;
/// No name or value is longer, and one shared text may be in any number of cells.
const MAX_TEXT_BYTES: usize = 1024;

pub(super) struct CsvWriter<W> {
    out: W,
    /// The cell that the text has got to.
    row: u32,
    column: u32,
    is_filled: bool,
    /// The last column that any row has reached.
    last_column: u32,
    decimal_comma: bool,
}

impl<W: Write> CsvWriter<W> {
    /// The sheet says that it goes up to `last_column`. With `decimal_comma`, the user has said
    /// that numbers typed as text have one, so the others must too.
    pub(super) fn new(out: W, last_column: u32, decimal_comma: bool) -> Self {
        // Formatting alone can make a sheet say that it has every column.
        let last_column = last_column.min(255);
        Self { out, row: 0, column: 0, is_filled: false, last_column, decimal_comma }
    }

    pub(super) fn write(&mut self, (row, column): (u32, u32), value: &Data) -> Result<()> {
        if *value == Data::Empty {
            return Ok(());
        }
        let is_next = (row, column) >= (self.row, self.column + u32::from(self.is_filled));
        if !is_next || row >= MAX_ROWS || column >= MAX_COLUMNS {
            return Err(damaged(KIND, "a cell is out of its place"));
        }
        if u64::from(row) * u64::from(self.last_column) > MAX_CELLS {
            return Err(Error::input("the sheet spans more than 200,000,000 cells"));
        }
        while self.row < row {
            self.end_row()?;
        }
        self.last_column = self.last_column.max(column);
        self.go_to(column)?;
        self.is_filled = true;
        Ok(match value {
            Data::Float(number) if self.decimal_comma => {
                self.text(&number.to_string().replace('.', ","))
            }
            Data::String(text) | Data::DateTimeIso(text) => self.text(text),
            Data::DateTime(time) => self.time(time),
            Data::Error(_) => self.text("#N/A"),
            _ => self.text(&value.to_string()),
        }?)
    }

    pub(super) fn finish(mut self) -> Result<()> {
        self.end_row()?;
        Ok(self.out.flush()?)
    }

    fn go_to(&mut self, column: u32) -> std::io::Result<()> {
        (std::mem::replace(&mut self.column, column)..column)
            .try_for_each(|_| self.out.write_all(b","))
    }

    fn end_row(&mut self) -> std::io::Result<()> {
        if std::mem::take(&mut self.is_filled) {
            self.go_to(self.last_column)?;
        }
        (self.row, self.column) = (self.row + 1, 0);
        self.out.write_all(b"\n")
    }

    fn text(&mut self, text: &str) -> std::io::Result<()> {
        let text = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
        if !text.contains([',', '"', '\n', '\r']) {
            return self.out.write_all(text.as_bytes());
        }
        write!(
            self.out,
            "\"{}\"",
            text.replace('"', "\"\"").replace("\r\n", " ").replace(['\n', '\r'], " ")
        )
    }

    /// A sheet keeps a date, a time of day and both as one kind of number: days, in no zone.
    fn time(&mut self, time: &ExcelDateTime) -> std::io::Result<()> {
        let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
        let has_date = time.is_datetime() && time.as_f64() >= 1.0;
        let has_clock = !has_date || (hour, minute, second, milli) != (0, 0, 0, 0);
        if has_date {
            write!(self.out, "{year:04}-{month:02}-{day:02}{}", if has_clock { " " } else { "" })?;
        }
        if has_clock {
            // A duration may be longer than a day.
            let days = if has_date { 0 } else { (time.as_f64() + 0.5e-3 / 86_400.0) as u32 };
            let hour = 24 * u64::from(days) + u64::from(hour);
            write!(self.out, "{hour:02}:{minute:02}:{second:02}.{milli:03}")?;
        }
        Ok(())
    }
}
