//! The rows of one message: JSON objects, delimited text, or a bare number.

use std::collections::BTreeMap;

use super::{
    Table,
    clock::Clock,
    column::{Marks, Value},
    json::Json,
    plan::Content,
    reader::Fault,
    records::{Cut, Records},
    row::Row,
    shape::Shapes,
    vocabulary::{Word, same, word},
    without_line_ends,
};
use crate::{
    error::{Error, Result},
    event::Reading,
    format::{Context, DecimalMark, Decoded, Envelope, decoder::quoted, lines::Lines},
};

/// Past this many bytes of headers, all are forgotten.
const MAX_BYTES: usize = 16 << 20;

/// By topic, the last header that came.
pub(crate) type Headers = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub(in crate::format) struct MessageRows {
    pub(in crate::format) headers: Headers,
    header_bytes: usize,
    default_header: Option<Vec<u8>>,
    shapes: Shapes,
}

impl MessageRows {
    pub(in crate::format) fn new(header: Option<String>) -> Self {
        Self { default_header: header.map(String::into_bytes), ..Self::default() }
    }

    /// Says whether every reading had a time of its own.
    pub(in crate::format) fn decode(
        &mut self,
        text: &[u8],
        envelope: &Envelope<'_>,
        context: &Context,
        out: &mut Decoded<'_>,
    ) -> Result<bool> {
        let (mut text, mut row, mut timed) = (text.trim_ascii(), Row::default(), true);
        out.missing += u64::from(text.is_empty());
        let mut records = self.begin(&mut text, envelope.topic, &context.table, &mut row)?;
        loop {
            let (start, line) = (text, records.lines.count() + 1);
            let outcome = match records.next(&mut text, true, &mut row)? {
                None => return Ok(timed),
                Some(Cut::Header) => continue,
                Some(Cut::Row)
                    if row.cells.iter().all(|cell| !cell.literal) && row.width() == 0 =>
                {
                    continue;
                }
                Some(Cut::Row) => self.read(&row, &records, envelope, context, out),
                Some(Cut::Bad(cause)) => Err(cause),
            };
            match outcome {
                Ok(own_time) => timed &= own_time,
                Err(cause) => {
                    out.reject(line, cause, without_line_ends(&start[..start.len() - text.len()]));
                }
            }
        }
    }

    /// Finds the syntax, and takes a header off `text` if it has one.
    fn begin(
        &mut self,
        text: &mut &[u8],
        topic: &str,
        table: &Table,
        row: &mut Row,
    ) -> Result<Records> {
        let line = text.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
        if Json::begins(line) {
            return Ok(Records::json(Lines::default(), table.limits()));
        }
        if matches!(line, [b'[' | b'<', ..]) {
            let found = quoted(line);
            return Err(Error::input(format!(
                "expected an object, a row or a number, found {found}"
            )));
        }
        let (delimiter, mut lines, mut rest) = (delimiter(line, table), Lines::default(), *text);
        super::delimited::cut(&mut rest, true, &mut lines, (delimiter, table.limits()), row)?;
        let (names, lasts) = (is_names(row, table), is_header(row, table));
        if lasts {
            self.remember(topic, line);
        }
        if lasts || (names && !rest.is_empty()) {
            *text = rest;
            return Ok(Records::below(row, delimiter, lines, table.limits()));
        }
        // A bare number stands for itself under any header.
        let header = self.headers.get(topic).or(self.default_header.as_ref());
        let Some(header) = header.filter(|_| row.cells.len() > 1) else {
            return Ok(Records::like(row, delimiter, Lines::default(), table.limits()));
        };
        let syntax = (self::delimiter(header, table), table.limits());
        super::delimited::cut(&mut &header[..], true, &mut Lines::default(), syntax, row)?;
        Ok(Records::below(row, delimiter, Lines::default(), table.limits()))
    }

    fn remember(&mut self, topic: &str, header: &[u8]) {
        if self.headers.get(topic).is_none_or(|known| known != header) {
            self.header_bytes += topic.len() + header.len();
            if self.header_bytes > MAX_BYTES {
                (self.headers, self.header_bytes) = Default::default();
            }
            self.headers.insert(topic.to_owned(), header.to_vec());
        }
    }

    /// Says whether the row had a time of its own, or else why it is bad.
    fn read(
        &mut self,
        row: &Row,
        records: &Records,
        envelope: &Envelope<'_>,
        Context { table, metadata, .. }: &Context,
        out: &mut Decoded<'_>,
    ) -> Result<bool, String> {
        let shape = self.shapes.of(row, records, table, out)?;
        let mut clock = Clock::new(table.time_style());
        clock.parser.style.unit = table.epoch_unit.or(shape.plan.unit);
        let time = match &shape.plan.time[..] {
            [] => envelope.arrived,
            columns => clock.time(row, columns).map_err(|fault| match fault {
                Fault::Bad(cause) => cause,
                Fault::Fatal(error) => error.to_string(),
                Fault::Unsure(_) => "the date is ambiguous; pass --date-order".to_owned(),
            })?,
        };
        if table.results
            && let Some(result) = super::result::read(row, records, time)
        {
            out.readings.push(result);
            return Ok(true);
        }
        let owner = shape.owner(row, records, &envelope.names, table)?;
        let mut marks = Marks { shown: table.decimal, trust_points: true };
        for cell in shape.values.iter().map(|&position| &row.cells[position]) {
            let (text, mut mark) = (row.text_of(cell), table.decimal);
            let value = match marks.read(text, cell.literal, &mut mark) {
                Ok(Value::Number(value)) => value,
                Ok(Value::Missing) => {
                    out.missing += 1;
                    continue;
                }
                Ok(Value::Text) => {
                    return Err(format!("expected a number, found {}", quoted(text)));
                }
                _ => return Err(format!("pass --decimal to say how to read {}", quoted(text))),
            };
            let column = (shape.plan.value != Some(cell.column)).then_some(cell.column);
            match owner.sensor(column.map(|column| &*records.names.all()[column]), table) {
                Some(sensor) if metadata.as_ref().is_some_and(|it| it.get(&sensor).is_none()) => {
                    out.unlisted += 1;
                }
                Some(sensor) => out.readings.push(Reading::new(sensor, time, value)),
                None => {}
            }
        }
        Ok(!shape.plan.time.is_empty())
    }
}

fn delimiter(line: &[u8], table: &Table) -> u8 {
    let usual = if table.decimal == Some(DecimalMark::Comma) { b';' } else { b',' };
    let seen = [b'\t', b';'].into_iter().find(|delimiter| line.contains(delimiter));
    table.delimiter.map(|it| it.0).or(seen).unwrap_or(usual)
}

fn is_names(row: &Row, table: &Table) -> bool {
    let is_name = |cell: &[u8]| cell.is_empty() || Content::of(cell, table) == Content::Text;
    row.width() > 0 && row.texts().all(is_name)
}

/// Whether it is a header for later messages too. A stray line of text must not be taken for one.
fn is_header(row: &Row, table: &Table) -> bool {
    let names = || row.texts().map(String::from_utf8_lossy);
    let has = |wanted: fn(Word) -> bool| names().any(|name| wanted(word(&name)));
    row.width() >= 2
        && is_names(row, table)
        && (has(|word| matches!(word, Word::Time(_)))
            || names().any(|name| table.time_columns.iter().any(|time| same(time, &name)))
            || (has(|word| word == Word::Value) && has(|word| matches!(word, Word::Sensor(_)))))
}
