//! Each row's time: from one cell, from two, or from its number.

use super::{reader::Fault, row::Row, scout::Question};
use crate::{
    error::Error,
    event::Timestamp,
    format::{
        decoder::quoted,
        time::{TimeFault, TimeParser, TimeStyle},
    },
};

#[derive(Debug)]
pub(super) struct Clock {
    pub(super) parser: TimeParser,
    /// The rows that were counted, and the time of the last.
    rows: i64,
    counted: Option<Timestamp>,
    /// The last text and its time: in a long table, most rows repeat it.
    text: Vec<u8>,
    time: Option<Timestamp>,
}

impl Clock {
    pub(super) fn new(style: TimeStyle) -> Self {
        Self {
            parser: TimeParser::new(style),
            rows: 0,
            counted: None,
            text: Vec::new(),
            time: None,
        }
    }

    /// The time of `row`, which is in those `columns`.
    #[inline]
    pub(super) fn time(&mut self, row: &Row, columns: &[usize]) -> Result<Timestamp, Fault> {
        match (columns, self.time) {
            ([], _) => return Ok(Timestamp::from_secs(self.rows)),
            ([column], Some(time)) if row.get(*column) == self.text => return Ok(time),
            _ => join(row, columns, &mut self.text),
        }
        let whole = columns.iter().all(|&column| !row.get(column).is_empty());
        let time = if whole { self.parser.parse(&self.text) } else { Err(TimeFault::Malformed) };
        self.time = time.ok();
        time.map_err(|fault| explain(fault, quoted(&self.text)))
    }

    /// Counts a row, and says whether it has the time of the one before.
    #[inline]
    pub(super) fn count(&mut self, time: Timestamp) -> bool {
        self.rows += 1;
        self.counted.replace(time) == Some(time)
    }

    /// Counts a row that holds nothing.
    pub(super) fn skip_row(&mut self) {
        self.rows += 1;
    }
}

/// Puts the cells of `columns` in `text`, with spaces between them.
#[inline]
pub(super) fn join(row: &Row, columns: &[usize], text: &mut Vec<u8>) {
    text.clear();
    for (at, &column) in columns.iter().enumerate() {
        if at > 0 {
            // The clock's own column overrules a midnight after the date.
            if let [date @ .., b' ' | b'T', b'0', b'0', b':', b'0', b'0', b':', b'0', b'0'] =
                &text[..]
            {
                text.truncate(date.len());
            }
            text.push(b' ');
        }
        text.extend_from_slice(row.get(column));
    }
}

#[cold]
fn explain(fault: TimeFault, cell: String) -> Fault {
    let fatal = |cause: String| Fault::Fatal(Error::input(cause));
    match fault {
        TimeFault::Malformed => Fault::Bad(format!(
            "expected a time, found {cell} (--time-format reads other spellings)"
        )),
        TimeFault::OutOfRange => Fault::Bad(format!(
            "expected a time in the years 1678 to 2261, found {cell} (--epoch-unit sets a number's unit)"
        )),
        TimeFault::OtherOrder => Fault::Bad(format!(
            "expected day and month in the usual order of this input, found {cell} (--date-order sets it)"
        )),
        TimeFault::Stray => Fault::Bad(format!(
            "expected a time like those before it, found the ambiguous {cell} (--date-order settles it)"
        )),
        TimeFault::DayOrMonth => Fault::Unsure(Question::Order { cell }),
        TimeFault::DayOrYear => fatal(format!(
            "the date {cell} is ambiguous; pass --date-order year-first, day-first or month-first"
        )),
        TimeFault::SerialOrSeconds => fatal(format!(
            "the time {cell} is ambiguous: it could be a spreadsheet's serial date, or seconds; \
             pass --epoch-unit spreadsheet or --epoch-unit s"
        )),
    }
}
