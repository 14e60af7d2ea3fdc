//! Turns lines into readings.

use std::mem;

use foldhash::HashMap;

use super::{
    line::{Line, Value, measurement, unescape},
    names::{self, OWN_MEASUREMENT},
};
use crate::{
    error::Result,
    event::{Reading, Sensor, Timestamp},
    format::{
        Context, Decoded, Decoder, EpochUnit, Note, Table,
        lines::{Lines, non_blank_lines},
        printable::quoted,
        table::{sensors::DEFAULT_MACHINE, states},
        time::{TimeKind, TimeParser, TimeStyle},
    },
};

/// How many lines are looked at to recognise the format.
const SAMPLE: usize = 16;
/// Past about this many bytes of names, the sensors are forgotten, which costs only time.
const MAX_BYTES: usize = 32 << 20;

pub(crate) struct LineProtocol {
    context: Context,
    lines: Lines,
    /// By the default machine and the series, and then by the field.
    sensors: HashMap<Vec<u8>, HashMap<Vec<u8>, Option<Field>>>,
    key: Vec<u8>,
    bytes: usize,
    summarised: bool,
    saw_text: bool,
}

struct Field {
    sensor: Sensor,
    has_had_value: bool,
}

impl LineProtocol {
    pub(crate) fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            lines: Lines::default(),
            sensors: HashMap::default(),
            key: Vec::new(),
            bytes: 0,
            summarised: false,
            saw_text: false,
        }
    }

    /// Whether a text that begins with `head` is line protocol. Any line may be malformed.
    pub(crate) fn recognises(head: &[u8], context: &Context) -> bool {
        if head.starts_with(b"{") || !head.contains(&b'=') {
            return false;
        }
        let lines = non_blank_lines(head).filter(|line| !is_comment(line)).take(SAMPLE);
        // A log's `2024-03-14T08:00:00Z oil=60.2` would make a sensor of each time.
        let is_named = |line: Line<'_>| TimeKind::of(measurement(line.series), None).is_none();
        let vote = |line: &[u8]| {
            if Line::parse(line.trim_ascii()).is_ok_and(is_named) { 1 } else { -1 }
        };
        context.table.delimiter.is_none() && lines.map(vote).sum::<i32>() > 0
    }

    /// Reads a broker's message, and says whether every line had its own time. The others get the
    /// time at which it `arrived`, and those with no tag for a machine get `machine`.
    #[cfg(feature = "_broker")]
    pub(crate) fn read_message(
        &mut self,
        mut text: &[u8],
        (arrived, machine): (Timestamp, &str),
        out: &mut Decoded<'_>,
    ) -> bool {
        let (mut lines, mut timed) = (Lines::default(), true);
        while let Some(line) = lines.take(&mut text, true) {
            match self.read(line, (arrived, machine), out) {
                Ok(own_time) => timed &= own_time,
                Err(cause) => out.reject(lines.count(), cause, line),
            }
        }
        timed
    }

    /// Adds the readings of a `line`, and says whether it had its own time.
    fn read(
        &mut self,
        line: &[u8],
        (default_time, machine): (Timestamp, &str),
        out: &mut Decoded<'_>,
    ) -> Result<bool, String> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if line.is_empty() || is_comment(line) {
            return Ok(true);
        }
        if str::from_utf8(line).is_err() {
            return Err("expected UTF-8, like the text before it (--encoding names another)".into());
        }
        let line = Line::parse(line)?;
        let time = line.time.map_or(Ok(default_time), |text| self.time(text, line.series))?;
        if !mem::replace(&mut self.summarised, true) {
            let time = if line.time.is_some() { "" } else { " with no times" };
            out.notes.push(Note::Understood(format!(
                "InfluxDB line protocol{time}; machines from tags; sensors from measurements and fields"
            )));
        }
        let Context { table, metadata, .. } = &self.context;
        let machine = [table.machine.as_deref().unwrap_or(""), machine, DEFAULT_MACHINE];
        let machine = machine.into_iter().find(|name| !name.is_empty()).unwrap_or_default();
        if self.bytes > MAX_BYTES {
            (self.sensors, self.bytes) = (HashMap::default(), 0);
        }
        self.key.clear();
        self.key.extend([machine.as_bytes(), b"\n", line.series].into_iter().flatten());
        let sensors = match self.sensors.get_mut(&self.key) {
            Some(sensors) => sensors,
            None => {
                self.bytes += 128 + self.key.len();
                self.sensors.entry(self.key.clone()).or_default()
            }
        };
        if line.fields.len() > table.max_columns.unwrap_or(Table::MAX_COLUMNS) {
            return Err("the line has too many fields; --max-columns raises the limit".to_owned());
        }
        for &(field, value) in &line.fields {
            let known = match sensors.get_mut(field) {
                Some(known) => known,
                None => {
                    self.bytes += 128 + self.key.len() + 2 * field.len();
                    let sensor = names::sensor(line.series, field, machine, table)?;
                    let new = sensor.map(|sensor| Field { sensor, has_had_value: false });
                    sensors.entry(field.to_vec()).or_insert(new)
                }
            };
            let Some(Field { sensor, has_had_value }) = known else { continue };
            let value = match value {
                Value::Number(number) => Some(number),
                Value::Text(word) if is_named(table, field) => Some(states::number(word).into()),
                Value::Text(word) => states::known(word).map(f64::from),
            };
            *has_had_value |= value.is_some();
            out.missing += u64::from(value.is_none() && *has_had_value);
            match value {
                None if mem::replace(&mut self.saw_text, true) => {}
                None => out.notes.push(Note::Warning(format!(
                    "fields of text that is no usual state are left out; the first is {} \
                     (--columns reads one as a state)",
                    quoted(field)
                ))),
                Some(value) if !value.is_finite() => out.missing += 1,
                Some(_) if metadata.as_ref().is_some_and(|it| it.get(sensor).is_none()) => {
                    out.unlisted += 1;
                }
                Some(value) => out.readings.push(Reading::new(sensor.clone(), time, value)),
            }
        }
        Ok(line.time.is_some())
    }

    /// The precision is not in the line. It is nanoseconds, unless another gives a recent time.
    fn time(&self, text: &[u8], series: &[u8]) -> Result<Timestamp, String> {
        let is_own = measurement(series) == OWN_MEASUREMENT.as_bytes();
        let unit = self.context.table.epoch_unit.or_else(|| {
            (is_own || TimeKind::of(text, None) != Some(TimeKind::Epoch))
                .then_some(EpochUnit::Nanoseconds)
        });
        TimeParser::new(TimeStyle { unit, ..TimeStyle::default() }).parse(text).map_err(|_| {
            format!("expected a time in the years 1678 to 2261, found {}", quoted(text))
        })
    }
}

impl Decoder for LineProtocol {
    fn decode(&mut self, text: &[u8], end: bool, out: &mut Decoded<'_>) -> Result<usize> {
        let (mut rest, machine) = (text, self.context.machine.clone().unwrap_or_default());
        while !out.is_full() {
            let second = Timestamp::from_secs(self.lines.count() as i64);
            let Some(line) = self.lines.take(&mut rest, end) else { break };
            if let Err(cause) = self.read(line, (second, &machine), out) {
                out.reject(self.lines.count(), cause, line);
            }
        }
        Ok(text.len() - rest.len())
    }

    fn lines(&self) -> u64 {
        self.lines.count()
    }

    fn is_table(&self) -> bool {
        true
    }
}

/// An export of InfluxDB 1 begins with a statement that creates its database.
fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"#") || line.starts_with(b"CREATE DATABASE ")
}

fn is_named(table: &Table, field: &[u8]) -> bool {
    !table.chosen.is_empty() && table.chosen.contains(&unescape(field))
}
