//! Decodes a row however it is spelled, and says what is wrong with a bad one.

use super::{
    Dialect,
    cells::{machine_and_time, split, with_decimal_comma},
};
use crate::{
    event::Reading,
    format::{
        Decoded,
        debs::{literal, sensors::SensorSet},
        printable::quoted,
    },
};

/// Adds all of a row to `out`, or none of it.
pub(in crate::format::debs) fn decode(
    line: &[u8],
    dialect: Dialect,
    sensors: &mut SensorSet,
    out: &mut Decoded<'_>,
) -> Result<(), String> {
    if split(line, dialect.delimiter).all(<[u8]>::is_empty) {
        return Ok(());
    }
    let width = split(line, dialect.delimiter).count();
    if width != dialect.width {
        return Err(format!("expected {} cells, found {width}", dialect.width));
    }
    let cells: Vec<_> = split(line, dialect.delimiter).collect();
    let (machine, time) = machine_and_time(&cells)?;
    let Some(dimensions) = sensors.of(machine, width) else {
        out.unlisted += 1;
        return Ok(());
    };
    let before = out.readings.len();
    for dimension in dimensions {
        let cell = cells.get(dimension.number).copied().unwrap_or_default();
        let Some(value) = value(cell, dialect.delimiter) else {
            out.readings.truncate(before);
            let (number, found) = (dimension.number, quoted(cell));
            return Err(format!("expected a number for dimension {number}, found {found}"));
        };
        if value.is_finite() {
            out.readings.push(Reading::new(dimension.sensor.clone(), time, value));
        }
    }
    out.missing += (dimensions.len() - (out.readings.len() - before)) as u64;
    Ok(())
}

/// The number in a cell; NaN if it is missing.
fn value(cell: &[u8], delimiter: u8) -> Option<f64> {
    literal::value(cell).or_else(|| with_decimal_comma(cell).filter(|_| delimiter != b','))
}
