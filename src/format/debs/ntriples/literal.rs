//! The values of literals, whatever datatype they claim.

use jiff::{civil::DateTime, tz::Offset};

use crate::{event::Timestamp, format::number};

/// A number; NaN if the literal is empty.
#[inline]
pub(super) fn value(literal: &[u8]) -> Option<f64> {
    match literal.trim_ascii() {
        [] => Some(f64::NAN),
        text => number::parse(text),
    }
}

/// An `xsd:dateTime`, in UTC if it names no zone.
pub(super) fn time(literal: &[u8]) -> Option<Timestamp> {
    let text = str::from_utf8(literal.trim_ascii()).ok()?;
    let instant = text
        .parse::<jiff::Timestamp>()
        .or_else(|_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?));
    Some(Timestamp::from_nanos(instant.ok()?.as_nanosecond().try_into().ok()?))
}
