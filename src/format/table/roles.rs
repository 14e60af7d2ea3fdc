//! Decides from the names and the first row which columns hold the time, machine, sensor and value.

use std::cmp::Reverse;

use jiff::tz::TimeZone;

use super::{
    Row,
    candidates::{Candidate, Candidates},
    cell::Content,
    findings::{Finding, Findings},
    options::{Layout, Table},
    schema::{Naming, Schema},
    vocabulary::{Meaning, eq_ignore_case, is_generic_value, is_unit},
};
use crate::{
    error::{Error, Result},
    format::{
        EpochUnit,
        time::{HOURS_FORMAT, TimeKind, zone_in_heading},
    },
};

/// The longest text that is guessed to be a name. A longer one is a sentence, or a one-off id.
pub(crate) const MAX_GUESSED_NAME_BYTES: usize = 31;

/// Which columns hold the time, the machine, the sensor and the value, by their numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Roles {
    /// Empty if rows are counted instead; two columns if the date and the time of day are apart.
    pub(crate) time: Vec<usize>,
    /// Whether the first three of them are the year, the month and the day.
    pub(crate) has_date_parts: bool,
    /// The time's pattern, if a survey has found it.
    pub(crate) format: Option<&'static str>,
    /// How many digits the whole numbers in the columns after the date are filled up to.
    pub(crate) clock_digits: Option<usize>,
    /// The unit and the zone that the time column's name gives.
    pub(crate) unit: Option<EpochUnit>,
    pub(crate) zone: Option<TimeZone>,
    pub(crate) machine: Vec<usize>,
    pub(crate) sensor: Vec<usize>,
    pub(crate) value: Option<usize>,
    /// Whether only the `value` column is read, even if others hold numbers.
    pub(crate) value_only: bool,
    /// The machine's and sensor's columns whose headings do not say for certain that they are.
    pub(crate) unsure: Vec<usize>,
    /// Those that were found to tell series apart.
    pub(crate) found: Vec<usize>,
}

impl Roles {
    /// Takes the roles that the user's `table` names, and guesses the others from `row` and the
    /// `findings` of a survey.
    pub(crate) fn infer(row: &impl Row, table: &Table, findings: &Findings) -> Result<Self> {
        let schema = row.schema();
        let headerless = schema.naming == Naming::Positions;
        let mut candidates = Candidates::new(row, table);
        let mut roles = Self {
            time: candidates.named(&table.time_columns, "--time-column", schema)?,
            machine: candidates.named(&table.machine_columns, "--machine-column", schema)?,
            sensor: candidates.named(&table.sensor_columns, "--sensor-column", schema)?,
            value: candidates.named(table.value_column.as_slice(), "--value-column", schema)?.pop(),
            value_only: table.value_column.is_some(),
            ..Self::default()
        };
        let given: Vec<_> = roles.keys().collect();
        candidates.remove_ignored(table);
        candidates.apply(findings);
        if roles.time.is_empty() && !table.no_time_column {
            roles.guess_time(&mut candidates);
        }
        let parts = findings.iter().filter(|it| it.1 == Finding::DatePart).map(|it| it.0);
        let parts: Vec<_> =
            parts.filter(|&it| row.cells().any(|(present, _)| present == it)).collect();
        if parts.len() == 3 {
            roles.time.splice(..0, parts);
            roles.has_date_parts = true;
        }
        if let [column] = roles.time[..]
            && let Meaning::Time(unit) = schema.meaning(column)
        {
            roles.unit = unit;
        }
        roles.zone = roles.time.iter().find_map(|&column| zone_in_heading(schema.name(column)));
        if roles.machine.is_empty() {
            roles.guess_machine(&mut candidates);
        }
        if table.layout != Some(Layout::Wide) {
            roles.guess_long(&mut candidates, headerless, table)?;
        }
        if roles.machine.is_empty() {
            roles.guess_machine_from_rest(&mut candidates, headerless);
        }
        if !roles.sensor.is_empty() && table.sensor_columns.is_empty() {
            // `machine,sensor_id,metric,value`: both names tell readings apart.
            roles
                .sensor
                .splice(..0, candidates.first(|it| matches!(it.meaning, Meaning::Sensor(_))));
        }
        let is_unsure = |column: &&usize| {
            let is_sure =
                matches!(schema.meaning(**column), Meaning::Machine(_) | Meaning::Sensor(_));
            !is_sure && !given.contains(column)
        };
        roles.unsure =
            roles.machine.iter().chain(&roles.sensor).filter(is_unsure).copied().collect();
        for (column, finding) in findings.iter() {
            match finding {
                // Under a later header, the column may be gone.
                _ if row.cells().all(|(present, _)| present != column) => {}
                Finding::Hours => roles.format = Some(HOURS_FORMAT),
                Finding::Name => roles.add_name(column, row, table),
                Finding::Clock(digits) => {
                    roles.time.push(column);
                    roles.clock_digits = Some(digits);
                }
                _ => {}
            }
        }
        Ok(roles)
    }

    /// Makes `column` a part of the sensor's name if nothing else says what is measured, and
    /// otherwise of the machine's.
    fn add_name(&mut self, column: usize, row: &impl Row, table: &Table) {
        let (schema, meaning) = (row.schema(), row.schema().meaning(column));
        let may_name_sensor = table.sensor_columns.is_empty() && table.layout != Some(Layout::Wide);
        let may_name_machine = table.machine_columns.is_empty() && table.machine.is_none();
        let mut generic =
            row.cells().map(|(it, _)| it).filter(|&it| is_generic_value(schema.name(it)));
        let value = self.value.or(generic.next().filter(|_| generic.next().is_none()));
        let says_what = matches!(meaning, Meaning::Sensor(_) | Meaning::MaybeSensor);
        let says_whose = matches!(meaning, Meaning::Machine(_) | Meaning::MaybeMachine);
        self.found.push(column);
        if !may_name_sensor {
            self.machine.push(column);
        } else if value.is_some() && value != Some(column) && self.sensor.is_empty() && !says_whose
        {
            (self.value, self.value_only) = (value, true);
            self.sensor.push(column);
        } else if self.is_long() && says_what && self.machine.is_empty() && may_name_machine {
            // `sensor_id,_field,_value`: each device has several fields.
            self.machine = std::mem::replace(&mut self.sensor, vec![column]);
        } else if !may_name_machine || (self.is_long() && !says_whose && !self.machine.is_empty()) {
            self.sensor.push(column);
        } else {
            self.machine.push(column);
        }
    }

    /// The columns of the time that come after its date.
    pub(crate) fn clock(&self) -> &[usize] {
        self.time.get(if self.has_date_parts { 3 } else { 1 }..).unwrap_or_default()
    }

    /// Whether a row may lack this part of a name, as where devices of several kinds are logged.
    pub(crate) fn may_be_empty(&self, column: usize) -> bool {
        self.found.contains(&column) || (!self.found.is_empty() && self.unsure.contains(&column))
    }

    /// Whether a row holds one reading, of a sensor that it names.
    pub(crate) fn is_long(&self) -> bool {
        !self.sensor.is_empty() && self.value.is_some()
    }

    /// What a column is called. With no header, the one that holds the values is `value`.
    pub(crate) fn name<'a>(&self, column: usize, schema: &'a Schema) -> &'a str {
        let lone = schema.naming == Naming::Positions && self.value == Some(column);
        if lone { "value" } else { schema.name(column) }
    }

    /// The columns that say when and whose a reading is.
    pub(crate) fn keys(&self) -> impl Iterator<Item = usize> {
        [&self.time, &self.machine, &self.sensor].into_iter().flatten().copied()
    }

    /// All columns that have a role.
    pub(crate) fn columns(&self) -> impl Iterator<Item = usize> {
        self.keys().chain(self.value)
    }

    /// Whether the role that a name with this `meaning` suggests is still unfilled.
    pub(crate) fn lacks(&self, meaning: Meaning) -> bool {
        match meaning {
            Meaning::Time(_) => self.time.is_empty(),
            Meaning::Machine(_) => self.machine.is_empty(),
            Meaning::Sensor(_) => self.sensor.is_empty(),
            Meaning::Value => self.value.is_none(),
            _ => false,
        }
    }

    fn guess_time(&mut self, candidates: &mut Candidates<'_>) {
        let Some(best) = candidates.take_best(Candidate::time_rank) else { return };
        // A spreadsheet writes a bare date with a midnight after it.
        let midnight = best.cell.text().ends_with(b"00:00:00")
            && ["date", "datum"].iter().any(|name| eq_ignore_case(name, best.name));
        let mut partner = |kind| {
            candidates.best(|it| {
                it.time_rank().filter(|_| {
                    it.content == Content::Time(kind) && (!midnight || it.meaning != Meaning::Other)
                })
            })
        };
        let columns = match best.content {
            Content::Time(TimeKind::TimeOfDay) if !midnight => {
                [partner(TimeKind::Date), Some(best.column)]
            }
            Content::Time(kind) if kind == TimeKind::Date || midnight => {
                [Some(best.column), partner(TimeKind::TimeOfDay)]
            }
            _ => [Some(best.column), None],
        };
        self.time.extend(columns.into_iter().flatten());
    }

    fn guess_machine(&mut self, candidates: &mut Candidates<'_>) {
        self.machine.extend(candidates.best(|it| match it.meaning {
            Meaning::Machine(rank) if it.content.could_identify() => Some(rank),
            _ => None,
        }));
    }

    /// Looks for a sensor column and a value column.
    fn guess_long(
        &mut self,
        candidates: &mut Candidates<'_>,
        headerless: bool,
        table: &Table,
    ) -> Result<()> {
        let long = table.layout == Some(Layout::Long);
        self.value = self.value.or_else(|| candidates.first(|it| it.meaning == Meaning::Value));
        let named_value = self.value.is_some();
        if self.sensor.is_empty() {
            let several = candidates.measured() > 1;
            self.sensor.extend(candidates.best(|it| match (it.meaning, it.content) {
                // Beside a value column, even numbers such as 1.1 are names.
                (Meaning::Sensor(rank), _) if named_value => Some((0, rank)),
                (Meaning::Sensor(rank), Content::Text) => Some((0, rank)),
                (Meaning::Sensor(rank), Content::Integer | Content::Missing) if several => {
                    Some((0, rank))
                }
                (Meaning::MaybeSensor, Content::Text) if named_value || !it.spells_value => {
                    Some((1, 0))
                }
                (Meaning::MaybeSensor, Content::Integer) if named_value => Some((2, 0)),
                _ => None,
            }));
        }
        if !named_value
            && (long || (candidates.measured() == 1 && (headerless || !self.sensor.is_empty())))
        {
            self.value = candidates.best(|it| it.could_be_measured().then_some(Reverse(it.column)));
        }
        if self.sensor.is_empty() && (long || candidates.measured() == 0) {
            let found =
                self.unlabelled_names(candidates, if long { Some(usize::MAX) } else { self.value });
            self.sensor.extend(found);
        }
        if long && self.sensor.is_empty() {
            return Err(Error::input("no column names the sensor; pass --sensor-column"));
        }
        if long && self.value.is_none() {
            return Err(Error::input("no column holds the value; pass --value-column"));
        }
        if self.value.is_none() && self.machine.is_empty() && table.sensor_columns.is_empty() {
            // `time,sensor_id,heat,damp`: each row is a device with several sensors.
            self.machine = std::mem::take(&mut self.sensor);
        }
        self.value_only |= long || (named_value && !self.sensor.is_empty());
        Ok(())
    }

    /// The last column before `limit` whose cell looks like a name, though its heading is unknown.
    fn unlabelled_names(
        &self,
        candidates: &mut Candidates<'_>,
        limit: Option<usize>,
    ) -> Option<usize> {
        let has_value = self.value.is_some();
        let after_time = |column| self.time.first().is_some_and(|&time| time < column);
        candidates.best(|it| {
            let is_key = match (it.meaning, it.content) {
                // Before a value, `10 m` says where it was measured.
                (Meaning::Other, Content::Text) => {
                    !it.spells_value || (has_value && it.cell.text()[0].is_ascii_digit())
                }
                (Meaning::Index, Content::Text | Content::Integer) => {
                    eq_ignore_case(it.name, "id") && after_time(it.column)
                }
                _ => false,
            };
            (is_key && it.cell.text().len() <= MAX_GUESSED_NAME_BYTES && Some(it.column) < limit)
                .then_some(Reverse(it.column))
        })
    }

    /// Looks for a machine under a name that does not say so for certain.
    fn guess_machine_from_rest(&mut self, candidates: &mut Candidates<'_>, headerless: bool) {
        let numbered = |cell: &[u8]| {
            cell.last().is_some_and(u8::is_ascii_digit) && !is_unit(&String::from_utf8_lossy(cell))
        };
        let has_values = self.value.is_some() || candidates.measured() > 1;
        let named = candidates.best(|it| match (it.meaning, it.content) {
            (Meaning::Sensor(_), Content::Text) => Some(0),
            (Meaning::Sensor(_), Content::Integer) if has_values => Some(0),
            (Meaning::MaybeMachine, Content::Text) if !it.spells_value => Some(1),
            (Meaning::MaybeMachine, Content::Integer) if self.value_only => Some(2),
            // Beside a value, "1" is the unit of a ratio.
            (Meaning::Unit, _)
                if numbered(&it.cell.text())
                    && (self.value.is_none() || *it.cell.text() != *b"1") =>
            {
                Some(3)
            }
            _ => None,
        });
        let limit = if headerless { Some(usize::MAX) } else { self.sensor.first().copied() };
        let found = named.or_else(|| self.unlabelled_names(candidates, limit));
        self.machine.extend(found);
    }
}
