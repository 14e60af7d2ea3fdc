//! The rows that `detect` and `rules` write, read back with all that a rule can ask of them.

use super::{
    Row,
    schema::{MAX_NAME_BYTES, Naming, Schema, normalise},
};
use crate::event::{Attributes, Reading, Sensor, Timestamp};

const OF_DETECT: &[&str] = &["timestamp", "machine", "sensor", "index", "value", "score"];
/// The columns that `rules` writes.
pub(crate) const OF_RULES: &[&str] = &["timestamp", "machine", "sensor", "value", "rule", "id"];

/// Whether `row` has the columns of a result.
pub(crate) fn could_be(row: &impl Row) -> bool {
    [OF_DETECT, OF_RULES].into_iter().any(|known| {
        let names = row.cells().map(|(column, _)| &row.schema().names()[column]);
        names.take(known.len()).eq(known)
    })
}

/// `row` as a reading, if it is a valid result. Its value is NaN if it has none, as in a silence.
pub(crate) fn read(row: &impl Row, time: Timestamp) -> Option<Reading> {
    if !could_be(row) {
        return None;
    }
    let columns = row.schema().names();
    let cell = |name| {
        let text = columns.iter().position(|it| it == name).map(|at| row.get(at).text());
        let text = unguarded(text.as_deref().unwrap_or_default(), row.schema());
        (text.len() <= 2 * MAX_NAME_BYTES).then(|| normalise(text))
    };
    let named = |name| cell(name).filter(|text| !text.is_empty());
    let value = match &*cell("value")? {
        "" | "null" => f64::NAN,
        text => text.parse().ok()?,
    };
    let (status, rule) = (cell("status")?.to_string(), cell("rule")?.to_string());
    let attributes = Attributes { status, rule, score: cell("score")?.parse().ok() };
    let sensor = Sensor::new(&named("machine")?, &named("sensor")?);
    Some(Reading::new(sensor, time, value).with_attributes(attributes))
}

/// Takes off the apostrophe that the CSV writer adds, lest a spreadsheet run a name as a formula.
pub(crate) fn unguarded<'a>(text: &'a [u8], schema: &Schema) -> &'a [u8] {
    match text {
        [b'\'', rest @ ..] if schema.naming != Naming::Keys => match rest.trim_ascii_start() {
            [b'=' | b'+' | b'-' | b'@', ..] => rest,
            _ => text,
        },
        _ => text,
    }
}
