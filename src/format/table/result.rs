//! The rows that `detect` and `rules` write, read back with all that a rule can ask of them.
//!
//! A reading has only a sensor and a value, so a row's other cells travel in the sensor's name.

use super::{
    records::Records,
    row::{MAX_NAME_BYTES, Row, name_from},
};
use crate::event::{Reading, Sensor, Timestamp};

/// No other name begins with it: cells are trimmed of it, and topics cannot hold it.
const MARK: char = '\0';

const OF_DETECT: &[&str] = &["timestamp", "machine", "sensor", "index", "value", "score"];
/// The columns that `rules` writes.
pub(crate) const OF_RULES: &[&str] = &["timestamp", "machine", "sensor", "value", "rule", "id"];

/// What a result says besides its machine and value. For a plain reading, only the sensor.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Remarks<'a> {
    pub(crate) sensor: &'a str,
    pub(crate) status: &'a str,
    pub(crate) rule: &'a str,
    pub(crate) score: Option<f64>,
}

impl<'a> Remarks<'a> {
    pub(crate) fn of(sensor: &'a Sensor) -> Self {
        let name = sensor.name();
        let Some(packed) = name.strip_prefix(MARK) else {
            return Self { sensor: name, ..Self::default() };
        };
        let mut parts = packed.splitn(4, MARK);
        let [status, rule, score, sensor] = [(); 4].map(|()| parts.next().unwrap_or_default());
        Self { sensor, status, rule, score: score.parse().ok() }
    }
}

/// `row` as a reading, if it is a sound result. Its value is NaN if it has none, as in a silence.
pub(super) fn read(row: &Row, records: &Records, time: Timestamp) -> Option<Reading> {
    let columns = records.names.all();
    let begins_with = |known: &&[&str]| {
        let names = row.cells.iter().map(|cell| &columns[cell.column]);
        names.take(known.len()).eq(known.iter())
    };
    [OF_DETECT, OF_RULES].into_iter().find(begins_with)?;
    let cell = |name| {
        let text = columns.iter().position(|it| it == name).map_or(&[][..], |at| row.get(at));
        let text = if records.is_json() { text } else { unguarded(text) };
        (text.len() <= 2 * MAX_NAME_BYTES).then(|| name_from(text))
    };
    let optional = |name| cell(name).map(|text| text.replace(MARK, ""));
    let named = |name| cell(name).filter(|text| !text.is_empty());
    let value = match &*optional("value")? {
        "" | "null" => f64::NAN,
        text => text.parse().ok()?,
    };
    let (status, score) = (optional("status")?, optional("score")?);
    let (rule, sensor) = (optional("rule")?, named("sensor")?);
    let name = format!("{MARK}{status}{MARK}{rule}{MARK}{score}{MARK}{sensor}");
    Some(Reading::new(Sensor::new(&named("machine")?, &name), time, value))
}

/// Takes off the apostrophe that keeps a spreadsheet from running a name.
fn unguarded(text: &[u8]) -> &[u8] {
    match text {
        [b'\'', rest @ ..] if matches!(rest, [b'=' | b'+' | b'-' | b'@', ..]) => rest,
        _ => text,
    }
}
