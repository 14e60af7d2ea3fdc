//! Numbers and times as the data spells them, whatever datatype they claim.

use jiff::{civil::DateTime, tz::Offset};

use crate::{
    event::Timestamp,
    format::{number, numeral::Numeral},
};

/// A number; NaN if the literal is empty, or a usual way to say "no value".
#[inline]
pub(super) fn value(literal: &[u8]) -> Option<f64> {
    let text = literal.trim_ascii();
    number::parse(text).or_else(|| (Numeral::parse(text) == Numeral::Missing).then_some(f64::NAN))
}

/// An `xsd:dateTime`, in UTC if it names no zone.
pub(super) fn time(literal: &[u8]) -> Option<Timestamp> {
    let text = str::from_utf8(literal.trim_ascii()).ok()?;
    let instant = text
        .parse::<jiff::Timestamp>()
        .or_else(|_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?));
    Some(Timestamp::from_nanos(instant.ok()?.as_nanosecond().try_into().ok()?))
}
