//! Finds the syntax of a message's rows, and remembers each topic's header for later messages.

use std::collections::BTreeMap;

use crate::{
    error::{Error, Result},
    format::{
        DecimalMark, Table,
        lines::Lines,
        printable::quoted,
        table::{
            Cell,
            cell::Content,
            vocabulary::{Meaning, eq_ignore_case, meaning},
        },
        text::{
            delimited,
            json::Json,
            record::{Limits, Record},
            records::Records,
        },
    },
};

/// Past this many bytes of headers, all are forgotten.
const MAX_BYTES: usize = 16 << 20;

/// By topic, the last header that came.
pub(crate) type Headers = BTreeMap<String, Vec<u8>>;

pub(super) struct TopicHeaders {
    pub(super) by_topic: Headers,
    bytes: usize,
    /// The user's header, for topics that have sent none.
    default: Option<Vec<u8>>,
}

impl TopicHeaders {
    pub(super) fn new(default: Option<String>) -> Self {
        Self { by_topic: Headers::new(), bytes: 0, default: default.map(String::into_bytes) }
    }

    /// Finds the syntax, and takes a header off `text` if it has one.
    pub(super) fn begin(
        &mut self,
        text: &mut &[u8],
        topic: &str,
        table: &Table,
    ) -> Result<Records> {
        let (limits, row) = (Limits::of(table), &mut Record::default());
        let line = text.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
        if Json::begins(line) {
            return Ok(Records::json(Lines::default(), limits));
        }
        if matches!(line, [b'[' | b'<', ..]) {
            let found = quoted(line);
            return Err(Error::input(format!(
                "expected an object, a row or a number, found {found}"
            )));
        }
        let (delimiter, mut lines, mut rest) = (delimiter(line, table), Lines::default(), *text);
        delimited::cut(&mut rest, true, &mut lines, (delimiter, limits), row)?;
        let (names, lasting) = (is_names(row, table), is_header(row, table));
        if lasting {
            self.remember(topic, line);
        }
        if lasting || (names && !rest.is_empty()) {
            *text = rest;
            return Ok(Records::below(row, delimiter, lines, limits));
        }
        // A bare number stands for itself under any header.
        let header = self.by_topic.get(topic).or(self.default.as_ref());
        let Some(header) = header.filter(|_| row.fields.len() > 1) else {
            return Ok(Records::like(row, delimiter, Lines::default(), limits));
        };
        let syntax = (self::delimiter(header, table), limits);
        delimited::cut(&mut &header[..], true, &mut Lines::default(), syntax, row)?;
        Ok(Records::below(row, delimiter, Lines::default(), limits))
    }

    fn remember(&mut self, topic: &str, header: &[u8]) {
        if self.by_topic.get(topic).is_none_or(|known| known != header) {
            self.bytes += topic.len() + header.len();
            if self.bytes > MAX_BYTES {
                (self.by_topic, self.bytes) = (Headers::new(), 0);
            }
            self.by_topic.insert(topic.to_owned(), header.to_vec());
        }
    }
}

fn delimiter(line: &[u8], table: &Table) -> u8 {
    let usual = if table.decimal == Some(DecimalMark::Comma) { b';' } else { b',' };
    let seen = [b'\t', b';'].into_iter().find(|delimiter| line.contains(delimiter));
    table.delimiter.map(|it| it.0).or(seen).unwrap_or(usual)
}

fn is_names(row: &Record, table: &Table) -> bool {
    let is_name =
        |cell: &[u8]| cell.is_empty() || table.content_of(Cell::Text(cell)) == Content::Text;
    row.width() > 0 && row.texts().all(is_name)
}

/// Whether `row` is a header for later messages too. It must have known names, so that a stray
/// line of text is not taken for one.
fn is_header(row: &Record, table: &Table) -> bool {
    let names = || row.texts().map(String::from_utf8_lossy);
    let has = |wanted: fn(Meaning) -> bool| names().any(|name| wanted(meaning(&name)));
    row.width() >= 2
        && is_names(row, table)
        && (has(|it| matches!(it, Meaning::Time(_)))
            || names()
                .any(|name| table.time_columns.iter().any(|time| eq_ignore_case(time, &name)))
            || (has(|it| it == Meaning::Value) && has(|it| matches!(it, Meaning::Sensor(_)))))
}
