//! Says in one line how a table is being read.

use super::{
    Place,
    column::Usage,
    inference::Inference,
    schema::{Naming, Schema},
};
use crate::format::{
    DateOrder, DecimalMark,
    printable::{list, quoted},
    time::TimeStyle,
};

/// What a format says about a table besides its rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    /// The format's name, such as `comma-separated`, and another for a table of just one column.
    pub(crate) format: String,
    pub(crate) format_of_one_column: Option<&'static str>,
    /// Whether `1.234` in a cell of text is a fraction with no further proof.
    pub(crate) trust_points: bool,
    /// What stood above the table, such as `lines 1 to 3`.
    pub(crate) title: Option<String>,
    /// The first row of units, once the reader has met it.
    pub(crate) units: Option<Place>,
}

/// The layout, the time column, the sensors, and what is left out and why.
pub(super) fn summary(inference: &Inference, origin: &Origin, schema: &Schema) -> String {
    let roles = &inference.roles;
    let names = |columns: &[usize]| list(columns.iter().map(|&column| roles.name(column, schema)));
    let mut sensors = Vec::new();
    let mut left_out: Vec<(&str, Vec<usize>)> = Vec::new();
    for (number, column) in inference.columns.iter().enumerate() {
        let reason = match column.usage {
            Usage::Key => continue,
            Usage::LeftOut(reason) => reason,
            Usage::Undecided if column.numbers == 0 && column.texts > 0 => "text",
            Usage::Undecided if column.numbers == 0 => "empty so far",
            Usage::Undecided | Usage::Values => {
                sensors.push(number);
                continue;
            }
        };
        match left_out.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, columns)) => columns.push(number),
            None => left_out.push((reason, vec![number])),
        }
    }
    let layout = match sensors.len() {
        _ if roles.is_long() => "long layout",
        1 if roles.machine.is_empty() && roles.sensor.is_empty() => "a single series",
        _ => "wide layout",
    };
    let format = origin
        .format_of_one_column
        .filter(|_| inference.columns.len() == 1)
        .unwrap_or(&origin.format);
    let has_commas = inference.marks.shown == Some(DecimalMark::Comma);
    let commas = if has_commas { " with decimal commas" } else { "" };
    let header = if schema.naming == Naming::Positions { ", no header" } else { "" };
    let mut parts = vec![format!("{format}{commas}{header}, {layout}")];
    let style = describe_times(&inference.times.parser.style);
    parts.push(match roles.time[..] {
        [] => "no time column, so row n is second n".to_owned(),
        _ => format!("time from {}{style}", names(&roles.time)),
    });
    parts.push(match roles.machine[..] {
        [] => format!("machine {}", quoted(inference.sensors.machine())),
        _ => format!("machines from {}", names(&roles.machine)),
    });
    parts.push(match (&roles.sensor[..], sensors.len()) {
        ([], 0) => "no sensor so far".to_owned(),
        ([], 1) => format!("1 sensor: {}", names(&sensors)),
        ([], count) => format!("{count} sensors: {}", names(&sensors)),
        (columns, _) => {
            format!("sensors from {}, values from {}", names(columns), names(&sensors))
        }
    });
    let mut left_out: Vec<_> =
        left_out.iter().map(|(why, columns)| format!("{} ({why})", names(columns))).collect();
    left_out.extend(origin.title.iter().map(|title| format!("{title} (title)")));
    left_out.extend(origin.units.map(|place| format!("{place} (units)")));
    if !left_out.is_empty() {
        parts.push(format!("left out: {}", left_out.join(", ")));
    }
    parts.join("; ")
}

fn describe_times(style: &TimeStyle) -> String {
    let order = style.order.map(|order| match order {
        DateOrder::DayFirst => "day first",
        DateOrder::MonthFirst => "month first",
        DateOrder::YearFirst => "year first",
    });
    let unit = style.unit.map(|unit| format!("{unit:?}").to_lowercase());
    let zone = style.zone.as_ref().and_then(|zone| match zone.iana_name() {
        Some(name) => Some(name.to_owned()),
        None => Some(format!("UTC{}", zone.to_fixed_offset().ok()?)),
    });
    let facts: Vec<_> = [order, unit.as_deref(), zone.as_deref()].into_iter().flatten().collect();
    if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) }
}
