//! Each row's time: from one cell, from a date and a time of day, or from the row's number.

use super::{Cell, Row, error::RowError};
use crate::{
    event::Timestamp,
    format::{
        printable::quoted,
        time::{TimeError, TimeParser, TimeStyle},
    },
};

#[derive(Debug, Default)]
pub(crate) struct RowTimes {
    pub(crate) parser: TimeParser,
    /// How many rows were counted, which is the next row's second if there is no time column.
    pub(super) rows: i64,
    /// The time of the last row that was counted.
    previous: Option<Timestamp>,
    /// The last text that was parsed, and its time: in a long table, most rows repeat it.
    text: Vec<u8>,
    parsed: Option<Timestamp>,
}

impl RowTimes {
    pub(crate) fn new(style: TimeStyle) -> Self {
        Self { parser: TimeParser::new(style), ..Self::default() }
    }

    /// The time of `row`, which is in those `columns`.
    #[inline]
    pub(crate) fn time(
        &mut self,
        row: &impl Row,
        columns: &[usize],
    ) -> Result<Timestamp, RowError> {
        let Some(&first) = columns.first() else { return Ok(Timestamp::from_secs(self.rows)) };
        match (columns.len(), row.get(first), self.parsed) {
            (1, Cell::Time(time), _) => return Ok(time),
            (1, Cell::Text(text) | Cell::Literal(text), Some(time)) if text == self.text => {
                return Ok(time);
            }
            _ => {}
        }
        let whole = join(row, columns, &mut self.text);
        let time = if whole { self.parser.parse(&self.text) } else { Err(TimeError::Malformed) };
        self.parsed = time.ok();
        time.map_err(|error| RowError::of_time(error, quoted(&self.text)))
    }

    /// Counts a row, and says whether it has the time of the one before.
    #[inline]
    pub(super) fn count(&mut self, time: Timestamp) -> bool {
        self.rows += 1;
        self.previous.replace(time) == Some(time)
    }
}

/// Puts the cells of `columns` in `text` with spaces between them, and says whether none is empty.
#[inline]
pub(super) fn join(row: &impl Row, columns: &[usize], text: &mut Vec<u8>) -> bool {
    text.clear();
    let mut whole = true;
    for (at, &column) in columns.iter().enumerate() {
        if at > 0 {
            // Spreadsheets write a midnight after a bare date. The time of day takes its place.
            if let Some([date @ .., b' ' | b'T']) = text.strip_suffix(b"00:00:00") {
                text.truncate(date.len());
            }
            text.push(b' ');
        }
        let cell = row.get(column).text();
        whole &= !cell.is_empty();
        text.extend_from_slice(&cell);
    }
    whole
}
