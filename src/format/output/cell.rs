//! One value, in CSV or JSON. Text stays text in both.

use serde::{Serialize, Serializer};

use super::time::TimeWriter;
use crate::{event::Timestamp, format::printable, model::Id};

/// One value of a [`Row`](super::Row). It serialises as JSON Lines spell it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// No value.
    Empty,
    /// Text, which is quoted and escaped as the format needs.
    Text(&'a str),
    /// A whole number.
    Count(u64),
    /// Written with all its digits; empty unless it is finite.
    Number(f64),
    /// Written as RFC 3339.
    Time(Timestamp),
    /// Written as 16 hexadecimal digits.
    Id(Id),
}

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Text(text) => serializer.serialize_str(text),
            Self::Count(count) => serializer.serialize_u64(count),
            Self::Number(number) if number.is_finite() => serializer.serialize_f64(number),
            Self::Time(time) => serializer.collect_str(&time),
            Self::Id(id) => serializer.collect_str(&id),
            Self::Empty | Self::Number(_) => serializer.serialize_none(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cells {
    times: TimeWriter,
    pub(super) terminal: bool,
}

impl Cells {
    #[inline(always)]
    pub(super) fn csv(&mut self, cell: Cell<'_>, out: &mut Vec<u8>) {
        match cell {
            Cell::Text(text) if self.terminal => csv_text(&printable(text), out),
            Cell::Text(text) => csv_text(text, out),
            Cell::Count(count) => out.extend_from_slice(itoa::Buffer::new().format(count).as_ref()),
            Cell::Number(number) if number.is_finite() => {
                out.extend_from_slice(zmij::Buffer::new().format_finite(number).as_ref());
            }
            Cell::Time(time) => self.times.write(time, out),
            Cell::Id(id) => out.extend_from_slice(&id.digits()),
            Cell::Empty | Cell::Number(_) => {}
        }
    }

    #[inline]
    pub(super) fn json(&mut self, cell: Cell<'_>, out: &mut Vec<u8>) {
        match cell {
            Cell::Text(text) => json_text(text, out),
            Cell::Count(_) => self.csv(cell, out),
            Cell::Number(number) if number.is_finite() => self.csv(cell, out),
            Cell::Time(_) | Cell::Id(_) => {
                out.push(b'"');
                self.csv(cell, out);
                out.push(b'"');
            }
            Cell::Empty | Cell::Number(_) => out.extend_from_slice(b"null"),
        }
    }
}

/// A spreadsheet would run text that begins like a formula, so that gets a leading apostrophe.
pub(crate) fn csv_text(text: &str, out: &mut Vec<u8>) {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return out.extend_from_slice(text.as_bytes());
    }
    let formula = (text.trim_start().starts_with(['=', '+', '-', '@'])
        || text.starts_with(['\t', '\r']))
        && !text.parse().is_ok_and(f64::is_finite);
    // Spreadsheets in some countries split at semicolons or tabs.
    let quoted = text.contains([',', ';', '\t', '"', '\n', '\r']) || text.trim() != text;
    out.extend(quoted.then_some(b'"'));
    out.extend(formula.then_some(b'\''));
    for byte in text.bytes() {
        out.push(byte);
        out.extend((byte == b'"').then_some(byte));
    }
    out.extend(quoted.then_some(b'"'));
}

/// Escapes every control character, also those that JSON would allow but a terminal obeys.
fn json_text(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend_from_slice(&[b'\\', character as u8]),
            ' '..='~' => out.push(character as u8),
            _ if character.is_control() => {
                out.extend_from_slice(format!("\\u{:04x}", u32::from(character)).as_bytes());
            }
            _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    out.push(b'"');
}

#[cfg(test)]
mod tests {
    use super::*;

    fn csv(text: &str, terminal: bool) -> String {
        let mut out = Vec::new();
        Cells { terminal, ..Cells::default() }.csv(Cell::Text(text), &mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn formulas_and_escape_codes_stay_text() {
        assert_eq!(csv("=SUM(A1)", false), "'=SUM(A1)");
        assert_eq!(csv(" @x;y", false), "\"' @x;y\"");
        assert_eq!(csv("-5", false), "-5");
        assert_eq!(csv("\x1b[2J\n", true), r"\u{1b}[2J\n");
    }

    #[test]
    fn any_text_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<_> = "a1 ,;\"\\\n\r\t\0\x1b\u{7f}\u{9b}é😀".chars().collect();
        for _ in 0..2000 {
            let letters = (0..random.u8(..8)).map(|_| *random.choice(&alphabet).unwrap());
            let text: String = ['x'].into_iter().chain(letters).collect();

            let line = csv(&text, false);
            let mut reader =
                csv::ReaderBuilder::new().has_headers(false).from_reader(line.as_bytes());
            assert_eq!(reader.records().next().unwrap().unwrap(), vec![text.as_str()]);

            let mut json = Vec::new();
            json_text(&text, &mut json);
            assert_eq!(serde_json::from_slice::<String>(&json).unwrap(), text);
            assert!(!String::from_utf8(json).unwrap().contains(char::is_control));
        }
    }
}
