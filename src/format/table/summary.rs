//! Says in one line how a table is being read.

use super::{column::Use, reader::Reader, records::Records};
use crate::format::{DateOrder, DecimalMark, decoder::quoted};

/// Names for a message: the first few, quoted where they would not read as one.
pub(super) fn list<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 8;
    let spell = |name: &str| {
        let plain = name.chars().all(|c| c.is_alphanumeric() || "_.-/[]".contains(c));
        if plain && (1..=40).contains(&name.len()) {
            name.to_owned()
        } else {
            quoted(name.as_bytes())
        }
    };
    let more = names.len().saturating_sub(SHOWN);
    let shown = names.take(SHOWN).map(spell).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

impl Reader {
    /// The layout, the time column, the sensors, and what is left out and why.
    pub(super) fn summary(&self, records: &Records) -> String {
        let plan = &self.plan;
        let names =
            |columns: &[usize]| list(columns.iter().map(|&column| plan.name(column, records)));
        let mut sensors = Vec::new();
        let mut left_out: Vec<(&str, Vec<usize>)> = Vec::new();
        for (number, column) in self.columns.iter().enumerate() {
            let reason = match column.usage {
                Use::Key => continue,
                Use::LeftOut(reason) => reason,
                Use::Open if column.numbers == 0 && column.texts > 0 => "text",
                Use::Open if column.numbers == 0 => "empty so far",
                Use::Open | Use::Values => {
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
            _ if plan.is_long() => "long layout",
            1 if plan.machine.is_empty() && plan.sensor.is_empty() => "a single series",
            _ => "wide layout",
        };
        let mut parts = vec![format!("{}, {layout}", self.syntax(records))];
        parts.push(match plan.time[..] {
            [] => "no time column, so row n is second n".to_owned(),
            _ => format!("time from {}{}", names(&plan.time), self.time_style()),
        });
        parts.push(match plan.machine[..] {
            [] => format!("machine {}", quoted(self.sensors.machine().as_bytes())),
            _ => format!("machines from {}", names(&plan.machine)),
        });
        parts.push(match (&plan.sensor[..], sensors.len()) {
            ([], 0) => "no sensor so far".to_owned(),
            ([], 1) => format!("1 sensor: {}", names(&sensors)),
            ([], count) => format!("{count} sensors: {}", names(&sensors)),
            (columns, _) => {
                format!("sensors from {}, values from {}", names(columns), names(&sensors))
            }
        });
        let mut left_out: Vec<_> =
            left_out.iter().map(|(why, columns)| format!("{} ({why})", names(columns))).collect();
        match records.title_lines {
            0 => {}
            1 => left_out.push("line 1 (title)".to_owned()),
            last => left_out.push(format!("lines 1 to {last} (title)")),
        }
        left_out.extend(self.units_line.map(|line| format!("line {line} (units)")));
        if !left_out.is_empty() {
            parts.push(format!("left out: {}", left_out.join(", ")));
        }
        parts.join("; ")
    }

    fn syntax(&self, records: &Records) -> String {
        let mut text = match records.delimiter() {
            None => "JSON Lines".to_owned(),
            Some(_) if self.columns.len() == 1 => "one column".to_owned(),
            Some(b',') => "comma-separated".to_owned(),
            Some(b';') => "semicolon-separated".to_owned(),
            Some(b'\t') => "tab-separated".to_owned(),
            Some(other) => format!("separated by {:?}", char::from(other)),
        };
        if self.marks.shown == Some(DecimalMark::Comma) {
            text.push_str(" with decimal commas");
        }
        if records.is_headerless() {
            text.push_str(", no header");
        }
        text
    }

    fn time_style(&self) -> String {
        let style = &self.clock.parser.style;
        let order = style.order.map(|order| match order {
            DateOrder::DayFirst => "day first",
            DateOrder::MonthFirst => "month first",
            DateOrder::YearFirst => "year first",
        });
        let unit = style.unit.map(|unit| format!("{unit:?}").to_lowercase());
        let zone = style.zone.as_ref().and_then(|zone| zone.iana_name());
        let facts: Vec<_> = [order, unit.as_deref(), zone].into_iter().flatten().collect();
        if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) }
    }
}
