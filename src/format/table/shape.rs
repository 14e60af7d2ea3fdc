//! The roles of a message's cells, and the names that its row and its topic give a sensor.

use foldhash::HashMap;

use super::{
    MACHINE, Table,
    column::{Column, Use},
    plan::{Content, LONGEST_KEY, Plan},
    records::Records,
    row::{MAX_NAME_BYTES, Row, name_from},
    summary::list,
    vocabulary::{Word, matches_any, same, word_in},
};
use crate::{
    event::Sensor,
    format::{Decoded, Note, TopicNames, decoder::quoted},
};

/// Past about this many bytes of shapes, all are forgotten.
const MAX_BYTES: usize = 16 << 20;

/// Giving columns their roles is slow, and few kinds of row recur.
#[derive(Default)]
pub(super) struct Shapes {
    /// By all that a shape depends on, so that no row is read by the guesses made for a bad one.
    known: HashMap<Vec<u8>, Shape>,
    /// Whether a name has a meaning.
    telling: HashMap<String, bool>,
    bytes: usize,
    key: Vec<u8>,
}

impl Shapes {
    pub(super) fn of(
        &mut self,
        row: &Row,
        records: &Records,
        table: &Table,
        out: &mut Decoded<'_>,
    ) -> Result<&Shape, String> {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        self.key.clear();
        self.key.push(u8::from(records.is_json()));
        for cell in &row.cells {
            let (name, text) = (&records.names.all()[cell.column], row.text_of(cell));
            let telling = self.telling.get(name).copied().unwrap_or_else(|| {
                self.bytes += 64 + name.len();
                *self
                    .telling
                    .entry(name.clone())
                    .or_insert(word_in(name, records.is_json()) != Word::Other)
            });
            let class = match Content::of(text, table) {
                Content::Text => 1 + u8::from(text.len() > LONGEST_KEY),
                Content::Missing if telling || records.is_headerless() => 3,
                Content::Fraction if telling => 4 + u8::from(text.ends_with(b".0")),
                Content::Time(kind) => 6 + kind as u8,
                // Else a wide row would have a shape for every mix of these.
                Content::Whole | Content::Fraction | Content::Missing => 0,
            };
            self.key.extend(cell.column.to_le_bytes());
            // No UTF-8 text holds the byte that ends the name.
            self.key.extend(name.bytes().chain([0xFF, class]));
        }
        if !self.known.contains_key(&self.key) {
            let shape = Shape::new(row, records, table)?;
            out.notes.push(Note::Understood(shape.describe(records)));
            self.bytes += 256 + 2 * self.key.len();
            self.known.insert(self.key.clone(), shape);
        }
        Ok(&self.known[&self.key])
    }
}

pub(super) struct Shape {
    pub(super) plan: Plan,
    /// The positions of the cells that are read.
    pub(super) values: Vec<usize>,
    columns: Vec<usize>,
}

impl Shape {
    fn new(row: &Row, records: &Records, table: &Table) -> Result<Self, String> {
        let mut plan = match row.cells.len() {
            // A bare number is a value, even if it looks like a time.
            1 if records.is_headerless() => Plan { value: Some(0), ..Plan::default() },
            _ => Plan::new(row, records, table).map_err(|error| error.to_string())?,
        };
        let (mut values, mut columns) = (Vec::new(), Vec::new());
        for (position, cell) in row.cells.iter().enumerate() {
            let text = row.text_of(cell);
            let is_text = matches!(Content::of(text, table), Content::Text | Content::Time(_))
                && !Content::of(text, table).is_number();
            match Column::new(cell.column, text, &plan, records, table).usage {
                // With no names to go by, a damaged time would pass for a remark.
                Use::Open if is_text && records.is_headerless() && plan.time.is_empty() => {
                    return Err(format!("expected a time or a number, found {}", quoted(text)));
                }
                Use::Open if is_text => {}
                Use::Open | Use::Values => {
                    values.push(position);
                    columns.push(cell.column);
                }
                Use::Key | Use::LeftOut(_) => {}
            }
        }
        match columns[..] {
            [] if table.chosen.is_empty() && table.ignored.is_empty() => {
                return Err("expected a number to read, found none".to_owned());
            }
            [only] if records.is_headerless() => plan.value = Some(only),
            _ => {}
        }
        Ok(Self { plan, values, columns })
    }

    fn describe(&self, records: &Records) -> String {
        let from = |columns: &[usize], or: &str| match columns {
            [] => or.to_owned(),
            _ => list(columns.iter().map(|&column| &*records.names.all()[column])),
        };
        let Plan { time, machine, sensor, value, .. } = &self.plan;
        let unnamed = if value.is_some() { "the topic" } else { "the values' names" };
        format!(
            "{}; time from {}; machine from {}; sensor from {}; values from {}",
            if records.is_json() { "JSON" } else { "text" },
            from(time, "arrival"),
            from(machine, "the topic"),
            from(sensor, unnamed),
            from(&self.columns, "nothing"),
        )
    }

    /// Whose values `row` holds.
    pub(super) fn owner(
        &self,
        row: &Row,
        records: &Records,
        topic: &TopicNames,
        table: &Table,
    ) -> Result<Owner, String> {
        let named = |columns: &[usize]| {
            let cells = columns.iter().map(|&column| match row.get(column) {
                [] => {
                    let name = quoted(records.names.all()[column].as_bytes());
                    Err(format!("expected a name in {name}, found none"))
                }
                cell => Ok(name_from(cell)),
            });
            cells.collect::<Result<Vec<_>, _>>().map(|cells| cells.join("."))
        };
        let (machine, mut sensor) = (named(&self.plan.machine)?, named(&self.plan.sensor)?);
        if topic.fixes_sensor || (sensor.is_empty() && self.plan.value.is_some()) {
            sensor.clone_from(&topic.sensor);
        }
        let is_sensors_topic = !sensor.is_empty() && sensor == topic.sensor;
        let in_topic = if is_sensors_topic { &topic.machine } else { &topic.whole };
        let fixed = if topic.fixes_machine { &topic.machine } else { "" };
        let choices = [fixed, &machine, table.machine.as_deref().unwrap_or(""), in_topic];
        let machine = choices.into_iter().find(|name| !name.is_empty()).unwrap_or(MACHINE);
        if machine.len().max(sensor.len()) > MAX_NAME_BYTES {
            return Err(format!("a name is longer than {MAX_NAME_BYTES} bytes"));
        }
        let is_column = |name: &String| records.names.all().iter().any(|column| same(column, name));
        let chooses = !self.plan.sensor.is_empty() && !table.chosen.iter().all(is_column);
        Ok(Owner { machine: machine.to_owned(), sensor, chooses })
    }
}

pub(super) struct Owner {
    machine: String,
    /// Empty if each value's name is its sensor's.
    sensor: String,
    /// Whether the user has chosen among sensors, rather than among columns.
    chooses: bool,
}

impl Owner {
    /// The sensor of the value, or of another `column`; none if the user does not want it.
    pub(super) fn sensor(&self, column: Option<&str>, table: &Table) -> Option<Sensor> {
        let name = match (&*self.sensor, column) {
            ("", column) => column.unwrap_or("value"),
            (sensor, None) => sensor,
            (sensor, Some(column)) => &format!("{sensor}.{column}"),
        };
        let matches = |patterns| matches_any(patterns, name) || matches_any(patterns, &self.sensor);
        let wanted = !matches(&table.ignored) && (!self.chooses || matches(&table.chosen));
        wanted.then(|| Sensor::new(&self.machine, name))
    }
}
