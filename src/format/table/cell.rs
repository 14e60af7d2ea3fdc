//! Rows of typed cells: all that a format must provide to be read as a table.

use std::{borrow::Cow, fmt};

use super::{quantity, schema::Schema, states};
use crate::{
    event::Timestamp,
    format::{numeral::Numeral, printable::quoted, time::TimeKind},
};

/// One row of a table.
pub(crate) trait Row {
    /// The columns so far. Later rows may add to them, but each keeps its number.
    fn schema(&self) -> &Schema;

    fn place(&self) -> Place;

    /// Each cell with its column's number, in any order. A row need not have every column.
    fn cells(&self) -> impl Iterator<Item = (usize, Cell<'_>)>;

    /// The cell in `column`, which is empty if the row has none.
    fn get(&self, column: usize) -> Cell<'_>;
}

/// Where a row is, as messages name it: `line 7`, or `row 7`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place(pub(crate) &'static str, pub(crate) u64);

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.0, self.1)
    }
}

#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "parquet"), allow(dead_code, reason = "text has no typed cells"))]
pub(crate) enum Cell<'a> {
    Empty,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Time(Timestamp),
    /// What a clock showed, in a zone that the format does not know, as if that were UTC.
    LocalTime(Timestamp),
    /// A number as a program printed it, so that a point can only be a decimal point. It keeps its
    /// digits, since a float would round an id or a time.
    Literal(&'a [u8]),
    /// Trimmed text, which may spell a number or a time in any locale.
    Text(&'a [u8]),
}

impl<'a> Cell<'a> {
    /// The cell as a name, or as a message shows it.
    #[inline(always)]
    pub(crate) fn text(self) -> Cow<'a, [u8]> {
        match self {
            Self::Text(text) | Self::Literal(text) => text.into(),
            Self::Empty => Cow::Borrowed(b""),
            Self::Bool(value) => printed(value),
            Self::Integer(value) => printed(value),
            Self::Float(value) => printed(value),
            Self::Time(time) | Self::LocalTime(time) => civil(time),
        }
    }

    pub(crate) fn quoted(self) -> String {
        quoted(self.text())
    }

    /// The cell as a value.
    #[inline]
    pub(crate) fn numeral(self) -> Numeral {
        match self {
            Self::Text(text) => Numeral::parse(text),
            Self::Literal(text) => {
                Numeral::parse_plain(text).unwrap_or_else(|| Numeral::parse(text))
            }
            Self::Bool(value) => Numeral::Plain(value.into()),
            Self::Integer(value) => Numeral::Plain(value as f64),
            Self::Float(value) if value.is_finite() => Numeral::Plain(value),
            Self::Float(_) | Self::Empty => Numeral::Missing,
            Self::Time(_) | Self::LocalTime(_) => Numeral::Text,
        }
    }

    /// Whether the cell is text that spells a value: a usual state such as `OFF`, or `60.2 °C`.
    pub(crate) fn spells_value(self) -> bool {
        let Self::Text(text) = self else { return false };
        // `1A` is more likely the name of a line than a current.
        let is_code = text.iter().all(u8::is_ascii_alphanumeric) && text.len() <= 3;
        states::known(text).is_some() || (!is_code && quantity::split(text).is_some())
    }

    /// What the cell holds. The `time_format` is the user's `strftime` pattern.
    pub(crate) fn content(self, time_format: Option<&str>) -> Content {
        let text = self.text();
        let time = match self {
            Self::Time(_) | Self::LocalTime(_) => Some(TimeKind::DateTime),
            Self::Literal(text) => return Self::Text(text).content(time_format),
            // A number too may be a time: an epoch, or a date such as 20240131.
            _ => TimeKind::of(&text, time_format),
        };
        if let Some(kind) = time {
            return Content::Time(kind);
        }
        let is_float = matches!(self, Self::Float(_));
        match self.numeral() {
            Numeral::Missing => Content::Missing,
            Numeral::Text => Content::Text,
            Numeral::Plain(value) if value.fract() == 0.0 && !is_float => Content::Integer,
            _ => Content::Float { whole: text.ends_with(b".0") },
        }
    }
}

#[cold]
fn printed(value: impl fmt::Debug) -> Cow<'static, [u8]> {
    format!("{value:?}").into_bytes().into()
}

/// With no zone, so that a date can be joined to a time of day from another column.
#[cold]
fn civil(time: Timestamp) -> Cow<'static, [u8]> {
    time.to_string().replace('Z', "").into_bytes().into()
}

/// What a cell holds, however it is typed or spelled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Content {
    Time(TimeKind),
    Integer,
    Float { whole: bool },
    Missing,
    Text,
}

impl Content {
    /// Whether the cell could be an id. Data frames turn the id 7 into `7.0`.
    pub(super) fn could_identify(self) -> bool {
        self != Self::Float { whole: false }
    }

    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Float { .. } | Self::Time(TimeKind::Epoch))
    }
}
