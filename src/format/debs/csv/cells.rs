//! Splits a row, and parses its machine and time.

use jiff::{civil::DateTime, tz::Offset};

use crate::{
    event::Timestamp,
    format::{number, printable::quoted},
};

/// The CSV names no zone. This is the one in the matching N-Triples.
const ZONE: Offset = Offset::constant(1);

/// The cells of a line, without padding or the quotes around them.
pub(super) fn split(line: &[u8], delimiter: u8) -> impl Iterator<Item = &[u8]> {
    let mut in_quotes = false;
    let ends_cell = move |&byte: &u8| {
        in_quotes ^= byte == b'"';
        byte == delimiter && !in_quotes
    };
    line.split(ends_cell).map(|cell| match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner.trim_ascii(),
        bare => bare,
    })
}

/// Reads the first three cells.
pub(super) fn machine_and_time(cells: &[&[u8]]) -> Result<(u64, Timestamp), String> {
    let [machine, date, clock, ..] = cells else {
        return Err("expected a machine, a date and a time".to_owned());
    };
    let machine = whole(machine)
        .ok_or_else(|| format!("expected a machine's number, found {}", quoted(machine)))?;
    let time = whole(date).and_then(|date| time(date, clock)).ok_or_else(|| {
        let (date, clock) = (quoted(date), quoted(clock));
        format!("expected a date and time such as 20170101, 01:00:01, found {date}, {clock}")
    })?;
    Ok((machine, time))
}

#[inline]
pub(super) fn time(date: u64, clock: &[u8]) -> Option<Timestamp> {
    let ([hour @ .., b':', m1, m2, b':', s1, s2], 10_000_000..100_000_000) = (clock, date) else {
        return None;
    };
    let part = |digits: &[u8]| i8::try_from(number::whole(digits)?).ok();
    let (year, month, day) = ((date / 10_000) as i16, (date / 100 % 100) as i8, (date % 100) as i8);
    let (hour, minute, second) = (part(hour)?, part(&[*m1, *m2])?, part(&[*s1, *s2])?);
    let civil = DateTime::new(year, month, day, hour, minute, second, 0).ok()?;
    Some(Timestamp::from_nanos(ZONE.to_timestamp(civil).ok()?.as_nanosecond().try_into().ok()?))
}

/// A whole number, also as tools save it that hold every number as a float: `59.0`, `5,9E1`.
pub(super) fn whole(cell: &[u8]) -> Option<u64> {
    let exact = |value: &f64| value.fract() == 0.0 && (0.0..1e15).contains(value);
    let float = || number::parse(cell).or_else(|| with_decimal_comma(cell));
    number::whole(cell).or_else(|| Some(float().filter(exact)? as u64))
}

/// Spreadsheets that save with semicolons also write decimal commas.
pub(super) fn with_decimal_comma(cell: &[u8]) -> Option<f64> {
    let comma = cell.iter().position(|&byte| byte == b',')?;
    number::parse(&[&cell[..comma], b".", &cell[comma + 1..]].concat())
}
