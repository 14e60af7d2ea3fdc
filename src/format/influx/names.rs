//! Makes a sensor of a measurement, its tags and a field.
//!
//! Every tag is a part of the name, since InfluxDB keeps series apart by all of them.

use super::line::{measurement, tags, unescape};
use crate::{
    event::Sensor,
    format::{
        Table,
        table::{
            schema::MAX_NAME_BYTES,
            vocabulary::{Meaning, eq_ignore_case, matches_any, matches_in_full, meaning},
        },
    },
};

/// The measurement of the lines that this library writes, whose tags name the sensor in full.
pub(crate) const OWN_MEASUREMENT: &str = "streamlearner";

/// The sensor of a `field` in a `series`, unless the user leaves it out. It belongs to the
/// `machine` if no tag names another.
pub(super) fn sensor(
    series: &[u8],
    field: &[u8],
    machine: &str,
    table: &Table,
) -> Result<Option<Sensor>, String> {
    let too_long = || Err(format!("a name is longer than {MAX_NAME_BYTES} bytes"));
    // Room for the tags' keys too. It bounds the work for each of a line's fields.
    if series.len() > 8 * MAX_NAME_BYTES {
        return too_long();
    }
    let mut tags: Vec<_> =
        tags(series).flatten().map(|(k, v)| (unescape(k), unescape(v))).collect();
    tags.retain(|(key, _)| !table.ignore_log.any(&table.ignored, |it| matches_any(it, key)));
    tags.sort();
    let is_among = |keys: &[String], key: &str| keys.iter().any(|it| eq_ignore_case(it, key));
    let names_machine =
        |key: &str| matches!(meaning(key), Meaning::Machine(_) | Meaning::MaybeMachine);
    let has_machine = tags.iter().any(|(key, _)| names_machine(key));
    let (of_machine, of_sensor): (Vec<_>, Vec<_>) = tags.iter().partition(|(key, _)| match key {
        _ if !table.machine_columns.is_empty() => is_among(&table.machine_columns, key),
        _ if is_among(&table.sensor_columns, key) => false,
        _ if has_machine => names_machine(key),
        _ => !matches!(meaning(key), Meaning::Sensor(_) | Meaning::MaybeSensor),
    });
    let values =
        |tags: Vec<&(String, String)>| tags.iter().map(|it| it.1.clone()).collect::<Vec<_>>();
    let tagged = values(of_machine).join(".");
    let machine = if tagged.is_empty() { machine } else { &tagged };

    let (measurement, field) = (unescape(measurement(series)), unescape(field));
    let mut parts = values(of_sensor);
    if measurement != OWN_MEASUREMENT {
        parts.insert(0, measurement);
    }
    if field != "value" || parts.is_empty() {
        parts.push(field.clone());
    }
    let name = parts.join(".");
    if machine.len().max(name.len()) > MAX_NAME_BYTES {
        return too_long();
    }
    let matches = |patterns: &[String]| {
        let matches = |it| matches_any(patterns, it) || matches_in_full(patterns, machine, it);
        matches(&name) || matches(&field)
    };
    let wanted = !table.ignore_log.any(&table.ignored, matches)
        && (table.chosen.is_empty() || matches(&table.chosen));
    Ok(wanted.then(|| Sensor::new(machine, &name)))
}
