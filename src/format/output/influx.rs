//! A row as a point in InfluxDB's line protocol.

use super::{Cell, Row, cell::Cells};
use crate::format::{influx::OWN_MEASUREMENT, printable};

/// InfluxDB keeps one point for each time and set of tags, so these tell the rows of one time
/// apart. Other text is in fields, which need no index.
const TAGS: [&str; 5] = ["machine", "sensor", "status", "rule", "alert"];

/// Appends the point, unless the row has no field. Its first time is the point's.
pub(super) fn write(row: &impl Row, columns: &[String], cells: &mut Cells, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(OWN_MEASUREMENT.as_bytes());
    let (mut columns, mut fields, mut time) = (columns.iter(), Vec::new(), None);
    row.cells(|cell| {
        let Some(column) = columns.next() else { return };
        match cell {
            Cell::Empty | Cell::Text("") => {}
            Cell::Number(number) if !number.is_finite() => {}
            Cell::Time(first) if time.is_none() => time = Some(first),
            Cell::Text(text) if TAGS.contains(&column.as_str()) => {
                key(b',', column, out);
                name(text, out);
            }
            Cell::Id(id) if TAGS.contains(&column.as_str()) => {
                key(b',', column, out);
                out.extend_from_slice(&id.digits());
            }
            _ => {
                key(if fields.is_empty() { b' ' } else { b',' }, column, &mut fields);
                value(cell, cells, &mut fields);
            }
        }
    });
    if fields.is_empty() {
        return out.truncate(start);
    }
    out.append(&mut fields);
    if let Some(time) = time {
        out.push(b' ');
        out.extend_from_slice(itoa::Buffer::new().format(time.as_nanos()).as_bytes());
    }
    out.push(b'\n');
}

fn key(separator: u8, key: &str, out: &mut Vec<u8>) {
    out.push(separator);
    name(key, out);
    out.push(b'=');
}

/// The protocol has no escape for a line break, nor for a backslash that ends a name.
fn name(name: &str, out: &mut Vec<u8>) {
    for byte in printable(name).bytes() {
        out.extend(b", =".contains(&byte).then_some(b'\\'));
        out.push(byte);
    }
    out.extend(if name.ends_with('\\') { &b"u{5c}"[..] } else { b"" });
}

fn value(cell: Cell<'_>, cells: &mut Cells, out: &mut Vec<u8>) {
    match cell {
        Cell::Text(text) => {
            out.push(b'"');
            for byte in printable(text).bytes() {
                out.extend(b"\"\\".contains(&byte).then_some(b'\\'));
                out.push(byte);
            }
            out.push(b'"');
        }
        Cell::Count(count) => {
            cells.csv(Cell::Count(count.min(i64::MAX as u64)), out);
            out.push(b'i');
        }
        _ => cells.json(cell, out),
    }
}
