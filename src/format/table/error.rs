//! Why a row gave no readings, or not all of them.

use crate::{
    error::Error,
    format::{DecimalMark, time::TimeError},
};

#[derive(Debug)]
pub(crate) enum RowError {
    /// The row is malformed, for this reason. Later rows can still be read.
    Bad(String),
    /// Nothing was taken from the row. It can be read again once a later row has settled this.
    Ambiguous(Ambiguity),
    Fatal(Error),
}

/// What later rows must settle. A `cell` is given in quotes.
#[derive(Debug)]
pub(crate) enum Ambiguity {
    /// `03/04/2024`
    DateOrder { cell: String },
    /// `03.04.24`, which is read by convention unless later dates speak against that.
    UsualDateOrder,
    /// `1,234` or `1.234`
    DecimalMark { written: DecimalMark, cell: String },
    /// Whether the roles that the first row suggests give a sound result.
    Roles,
}

impl Ambiguity {
    /// The problem in words and the flags that settle it, unless there is a default to go by.
    pub(crate) fn explain(&self) -> Option<(String, &'static str)> {
        match self {
            Self::DateOrder { cell } => Some((
                format!("the date {cell} is ambiguous: day or month could be first"),
                "--date-order day-first or --date-order month-first",
            )),
            Self::DecimalMark { cell, written: DecimalMark::Comma } => Some((
                format!(
                    "the number {cell} is ambiguous: its comma could mark decimals or thousands"
                ),
                "--decimal comma or --decimal point",
            )),
            Self::DecimalMark { .. } | Self::UsualDateOrder | Self::Roles => None,
        }
    }

    /// How many rows of a file, or of a `live` input, are searched before the default holds.
    pub(crate) fn max_rows(&self, live: bool) -> u64 {
        match self {
            // Most programs write points, so a live feed does not wait for proof of that.
            Self::DecimalMark { written: DecimalMark::Point, .. } if live => 1,
            Self::DecimalMark { written: DecimalMark::Point, .. } => 10_000,
            Self::UsualDateOrder => 1_000_000,
            _ => u64::MAX,
        }
    }
}

impl RowError {
    /// Explains why `cell`, given in quotes, is no time.
    #[cold]
    pub(super) fn of_time(error: TimeError, cell: String) -> Self {
        let fatal = |cause: String| Self::Fatal(Error::input(cause));
        match error {
            TimeError::Malformed => Self::Bad(format!(
                "expected a time, found {cell} (--time-format reads other spellings)"
            )),
            TimeError::OutOfRange => Self::Bad(format!(
                "expected a time in the years 1678 to 2261, found {cell} (--epoch-unit sets a number's unit)"
            )),
            TimeError::OtherOrder => Self::Bad(format!(
                "expected day and month in the usual order of this input, found {cell} (--date-order sets it)"
            )),
            TimeError::Stray => Self::Bad(format!(
                "expected a time like those before it, found the ambiguous {cell} (--date-order settles it)"
            )),
            TimeError::DayOrMonth => Self::Ambiguous(Ambiguity::DateOrder { cell }),
            TimeError::DayOrYear => fatal(format!(
                "the date {cell} is ambiguous; pass --date-order year-first, day-first or month-first"
            )),
            TimeError::SerialOrSeconds => fatal(format!(
                "the time {cell} is ambiguous: it could be a spreadsheet's serial date, or seconds; \
             pass --epoch-unit spreadsheet or --epoch-unit s"
            )),
        }
    }
}
