//! Reads one row of a message, with the names that the row and its topic give a sensor.

use foldhash::HashMap;

use super::{
    Envelope, TopicNames,
    plan::{Plan, Target},
};
use crate::{
    event::Sensor,
    format::{
        Context, Decoded, Note, Table,
        printable::{list, quoted},
        table::{
            Cell, Row,
            cell::Content,
            column::{Column, DecimalMarks, Spellings, Usage, Value},
            error::RowError,
            findings::Findings,
            result,
            roles::{MAX_GUESSED_NAME_BYTES, Roles},
            schema::{MAX_NAME_BYTES, Naming, Schema, normalise},
            sensors::DEFAULT_MACHINE,
            times::RowTimes,
            vocabulary::{Meaning, eq_ignore_case, is_state_name, matches_any, matches_in_full},
        },
    },
};

/// Past about this many bytes of layouts, all are forgotten.
const MAX_BYTES: usize = 16 << 20;

/// Inferring a layout is slow, and a feed has few of them.
#[derive(Default)]
pub(super) struct LayoutCache {
    /// The key is all that a layout depends on, so no row is read by the guesses for a bad one.
    known: HashMap<Vec<u8>, RowLayout>,
    /// By a column's name, whether the vocabulary knows it.
    has_meaning: HashMap<String, bool>,
    bytes: usize,
    key: Vec<u8>,
}

impl LayoutCache {
    pub(super) fn of(
        &mut self,
        row: &impl Row,
        table: &Table,
        out: &mut Decoded<'_>,
    ) -> Result<&RowLayout, String> {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        let schema = row.schema();
        self.key.clear();
        self.key.push(u8::from(schema.naming == Naming::Keys));
        for (column, cell) in row.cells() {
            let name = schema.name(column);
            let has_meaning = self.has_meaning.get(name).copied().unwrap_or_else(|| {
                self.bytes += 64 + name.len();
                let has_meaning = schema.meaning(column) != Meaning::Other;
                *self.has_meaning.entry(name.to_owned()).or_insert(has_meaning)
            });
            let class = class(cell, has_meaning, schema.naming, table);
            self.key.extend(column.to_le_bytes());
            // No UTF-8 text holds the byte that ends the name.
            self.key.extend(name.bytes().chain([0xFF, class]));
        }
        if !self.known.contains_key(&self.key) {
            let layout = RowLayout::new(row, table)?;
            out.notes.push(Note::Understood(layout.describe(schema)));
            self.bytes += 256 + 2 * self.key.len();
            self.known.insert(self.key.clone(), layout);
        }
        Ok(&self.known[&self.key])
    }
}

/// The kind of a `cell`: all of it that a layout depends on.
#[inline]
pub(super) fn class(cell: Cell<'_>, has_meaning: bool, naming: Naming, table: &Table) -> u8 {
    match table.content_of(cell) {
        Content::Text if cell.spells_value() => 10 + u8::from(cell.text()[0].is_ascii_digit()),
        Content::Text => 1 + u8::from(cell.text().len() > MAX_GUESSED_NAME_BYTES),
        Content::Missing if has_meaning || naming == Naming::Positions => 3,
        Content::Float { whole } if has_meaning => 4 + u8::from(whole),
        Content::Time(kind) => 6 + kind as u8,
        // These share a class, or a wide row would have a layout for every mix of them.
        Content::Integer | Content::Float { .. } | Content::Missing => 0,
    }
}

/// How to read all rows that have the same columns and the same kinds of cells.
pub(super) struct RowLayout {
    roles: Roles,
    /// For each cell in the row's order, how it is read if it is a value, and those cells' columns.
    is_value: Vec<Option<Spellings>>,
    columns: Vec<usize>,
}

impl RowLayout {
    fn new(row: &impl Row, table: &Table) -> Result<Self, String> {
        let headerless = row.schema().naming == Naming::Positions;
        // A message stands alone, so there are no other rows to survey.
        let findings = &Findings::default();
        let mut roles = match row.cells().count() {
            // A bare number is a value, even if it looks like a time.
            1 if headerless => Roles { value: Some(0), ..Roles::default() },
            _ => Roles::infer(row, table, findings).map_err(|error| error.to_string())?,
        };
        let (mut is_value, mut columns) = (Vec::new(), Vec::new());
        for (column, cell) in row.cells() {
            let content = table.content_of(cell);
            let Column { usage, spellings, .. } =
                Column::new(column, cell, &roles, row.schema(), (table, findings));
            let is_spelled = spellings != Spellings::None && cell.spells_value();
            let is_text = content != Content::Missing && !content.is_number() && !is_spelled;
            let is_read = match usage {
                // With no names to go by, a damaged time would pass for a remark.
                Usage::Undecided if is_text && headerless && roles.time.is_empty() => {
                    return Err(format!("expected a time or a number, found {}", cell.quoted()));
                }
                Usage::Undecided => !is_text,
                usage => usage == Usage::Values,
            };
            is_value.push(is_read.then_some(spellings));
            columns.extend(is_read.then_some(column));
        }
        match columns[..] {
            [] if table.chosen.is_empty() && table.ignored.is_empty() => {
                return Err("expected a number to read, found none".to_owned());
            }
            [only] if headerless => roles.value = Some(only),
            _ => {}
        }
        Ok(Self { roles, is_value, columns })
    }

    fn describe(&self, schema: &Schema) -> String {
        let from = |columns: &[usize], or: &str| match columns {
            [] => or.to_owned(),
            _ => list(columns.iter().map(|&column| schema.name(column))),
        };
        let Roles { time, machine, sensor, value, .. } = &self.roles;
        let unnamed = if value.is_some() { "the topic" } else { "the values' names" };
        format!(
            "{}; time from {}; machine from {}; sensor from {}; values from {}",
            if schema.naming == Naming::Keys { "JSON" } else { "text" },
            from(time, "arrival"),
            from(machine, "the topic"),
            from(sensor, unnamed),
            from(&self.columns, "nothing"),
        )
    }

    /// Adds the readings of `row` to `out`. Says whether it had its own time, or why it is bad.
    pub(super) fn read(
        &self,
        row: &impl Row,
        envelope: &Envelope<'_>,
        context: &Context,
        out: &mut Decoded<'_>,
    ) -> Result<bool, String> {
        let table = &context.table;
        let time = match &self.roles.time[..] {
            [] => envelope.arrived,
            _ => self.times(table).time(row, &self.roles).map_err(|error| match error {
                RowError::Bad(cause) => cause,
                RowError::Fatal(error) => error.to_string(),
                RowError::Ambiguous(_) => "the date is ambiguous; pass --date-order".to_owned(),
            })?,
        };
        if table.results
            && let Some(result) = result::read(row, time)
        {
            out.readings.push(result);
            return Ok(true);
        }
        let names = self.names(row, &envelope.names, table)?;
        let mut marks = DecimalMarks { shown: table.decimal, trust_points: true };
        for ((column, cell), spellings) in row.cells().zip(&self.is_value) {
            let Some(spellings) = *spellings else { continue };
            let mut mark = table.decimal;
            // No earlier message shows whether the sensor sends numbers, and `error` in their place.
            let is_failure = || {
                cell.text().eq_ignore_ascii_case(b"error")
                    && ![row.schema().name(column), &names.sensor].into_iter().any(is_state_name)
            };
            let value = match marks.read(cell, &mut mark, spellings) {
                Ok(Value::Number(value) | Value::Quantity(value, _)) => value,
                Ok(Value::State(number)) if !is_failure() => number.into(),
                Ok(Value::Missing | Value::State(_)) => {
                    out.missing += 1;
                    continue;
                }
                Ok(Value::Text) => {
                    return Err(format!("expected a number, found {}", cell.quoted()));
                }
                _ => return Err(format!("pass --decimal to say how to read {}", cell.quoted())),
            };
            self.target(&names, row, column, context).take(time, value, out);
        }
        Ok(!self.roles.time.is_empty())
    }

    /// The columns whose text decides which sensors a row is about.
    pub(super) fn name_columns(&self) -> impl Iterator<Item = usize> {
        self.roles.machine.iter().chain(&self.roles.sensor).copied()
    }

    /// What [`read`](Self::read) would do with any row that has the names of this `row`, whose
    /// columns are in order. `None` if that cannot be said in advance.
    pub(super) fn plan(
        &self,
        row: &impl Row,
        topic: &TopicNames,
        context: &Context,
    ) -> Option<Plan> {
        let table = &context.table;
        let time = match self.roles.time[..] {
            _ if table.results && result::could_be(row) => return None,
            [] => None,
            [column] => Some((column, self.times(table).parser)),
            _ => return None,
        };
        let names = self.names(row, topic, table).ok()?;
        let values = self.is_value.iter().enumerate().filter_map(|(column, spellings)| {
            Some((column, (*spellings)?, self.target(&names, row, column, context)))
        });
        Some(Plan { time, values: values.collect() })
    }

    fn times(&self, table: &Table) -> RowTimes {
        RowTimes::new(table.time_style()).under(&self.roles, table)
    }

    fn target(&self, names: &RowNames, row: &impl Row, column: usize, context: &Context) -> Target {
        let name = (self.roles.value != Some(column)).then(|| row.schema().name(column));
        let is_unlisted =
            |sensor: &Sensor| context.metadata.as_ref().is_some_and(|it| it.get(sensor).is_none());
        match names.sensor(name, &context.table) {
            Some(sensor) if is_unlisted(&sensor) => Target::Unlisted,
            Some(sensor) => Target::Sensor(sensor),
            None => Target::Ignored,
        }
    }

    /// The machine and the sensor that the user, the row or the topic names.
    fn names(&self, row: &impl Row, topic: &TopicNames, table: &Table) -> Result<RowNames, String> {
        let schema = row.schema();
        let named = |columns: &[usize]| {
            let cells = columns.iter().map(|&column| match &*row.get(column).text() {
                [] => {
                    Err(format!("expected a name in {}, found none", quoted(schema.name(column))))
                }
                cell if table.results => Ok(normalise(result::unguarded(cell, schema))),
                cell => Ok(normalise(cell)),
            });
            cells.collect::<Result<Vec<_>, _>>().map(|cells| cells.join("."))
        };
        let (machine, mut sensor) = (named(&self.roles.machine)?, named(&self.roles.sensor)?);
        if topic.fixes_sensor || (sensor.is_empty() && self.roles.value.is_some()) {
            sensor.clone_from(&topic.sensor);
        }
        let is_sensors_topic = !sensor.is_empty() && sensor == topic.sensor;
        let in_topic = if is_sensors_topic { &topic.machine } else { &topic.whole };
        let fixed = if topic.fixes_machine { &topic.machine } else { "" };
        let choices = [fixed, &machine, table.machine.as_deref().unwrap_or(""), in_topic];
        let machine = choices.into_iter().find(|name| !name.is_empty()).unwrap_or(DEFAULT_MACHINE);
        if machine.len().max(sensor.len()) > MAX_NAME_BYTES {
            return Err(format!("a name is longer than {MAX_NAME_BYTES} bytes"));
        }
        let is_column =
            |name: &String| schema.names().iter().any(|column| eq_ignore_case(column, name));
        let by_machine = table.chosen.iter().any(|it| it.contains('/') && !is_column(it));
        let chooses =
            by_machine || (!self.roles.sensor.is_empty() && !table.chosen.iter().all(is_column));
        Ok(RowNames { machine: machine.to_owned(), sensor, chooses })
    }
}

struct RowNames {
    machine: String,
    /// Empty if each value's column names its sensor.
    sensor: String,
    /// Whether the user has chosen among sensors, rather than among columns.
    chooses: bool,
}

impl RowNames {
    /// The sensor of the value column, or of another `column`; `None` if the user leaves it out.
    fn sensor(&self, column: Option<&str>, table: &Table) -> Option<Sensor> {
        let name = match (&*self.sensor, column) {
            ("", column) => column.unwrap_or("value"),
            (sensor, None) => sensor,
            (sensor, Some(column)) => &format!("{sensor}.{column}"),
        };
        let matches = |patterns: &[String]| {
            let matches =
                |it| matches_any(patterns, it) || matches_in_full(patterns, &self.machine, it);
            matches(name) || matches(&self.sensor)
        };
        let wanted = !table.ignore_log.any(&table.ignored, matches)
            && (!self.chooses || matches(&table.chosen));
        wanted.then(|| Sensor::new(&self.machine, name))
    }
}
