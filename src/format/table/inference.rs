//! All that has been inferred about one table, and how later rows add to it.

use super::{
    Cell, Row,
    candidates::no_such_column,
    cell::Content,
    column::{Column, DecimalMarks},
    error::{Ambiguity, RowError},
    findings::Findings,
    options::Table,
    quantity, result,
    roles::Roles,
    schema::Naming,
    sensors::{DEFAULT_MACHINE, SensorCache},
    survey::{self, Sample},
    times::{RowTimes, join},
    vocabulary::{Meaning, clock_part, is_identifier, is_state_name, matches_any, may_match},
};
use crate::{
    error::Result,
    event::Timestamp,
    format::{
        Context, Note,
        numeral::Numeral,
        time::{OrderEvidence, TimeKind},
    },
};

/// How often columns that appear late may change the roles.
const MAX_REVISIONS: u8 = 8;

#[derive(Clone, Debug)]
pub(super) struct Inference {
    pub(super) table: Table,
    pub(super) roles: Roles,
    /// How often `roles` has been set.
    pub(super) revisions: u8,
    /// Empty until the first row has given the roles.
    pub(super) columns: Vec<Column>,
    pub(super) times: RowTimes,
    pub(super) marks: DecimalMarks,
    pub(super) sensors: SensorCache,
    /// Whether later rows are at hand, as a file's are, so that every guess is worth checking.
    is_stored: bool,
    /// What later rows have shown about the dates, once they were asked for.
    dates: Option<OrderEvidence>,
    /// The roles that are about to be set, while their time's dates are being looked at.
    proposed: Option<Roles>,
    /// The rows that were gathered to check the roles that are about to be set.
    sample: Option<Sample>,
    findings: Findings,
    /// How many rows the last survey saw, and what it has to tell the user.
    pub(super) surveyed: u64,
    pub(super) notes: Vec<Note>,
}

impl Inference {
    pub(super) fn new(context: &Context, trust_points: bool) -> Self {
        let table = &context.table;
        let machine = table.machine.as_deref().or(context.machine.as_deref());
        Self {
            table: table.clone(),
            roles: Roles::default(),
            revisions: 0,
            columns: Vec::new(),
            times: RowTimes::new(table.time_style()),
            marks: DecimalMarks { shown: table.decimal, trust_points },
            sensors: SensorCache::new(
                machine.unwrap_or(DEFAULT_MACHINE).to_owned(),
                context.metadata.clone(),
            ),
            is_stored: context.reopen.is_some(),
            dates: None,
            proposed: None,
            sample: None,
            findings: Findings::default(),
            surveyed: 0,
            notes: Vec::new(),
        }
    }

    /// Adds the columns that `row` is the first to have, and returns the number of the first one.
    /// If the roles have changed, that is 0, since all columns are judged anew.
    pub(super) fn add_columns(&mut self, row: &impl Row) -> Result<usize, RowError> {
        let schema = row.schema();
        let roles = match self.columns[..] {
            [] => Some(self.first_roles(row).map_err(|error| match schema.naming {
                // The next row may have the key that this one lacks.
                Naming::Keys => RowError::Bad(error.to_string()),
                _ => RowError::Fatal(error),
            })?),
            _ => self.better_roles(row),
        };
        if let Some(roles) = roles {
            let roles = self.check(roles, row)?;
            self.times = self.times.under(&roles, &self.table);
            self.sensors.reset(schema.names(), &self.table);
            self.columns.clear();
            (self.roles, self.revisions) = (roles, self.revisions + 1);
        }
        let known = self.columns.len();
        let mut cells = vec![Cell::Empty; schema.names().len() - known];
        for (column, cell) in row.cells().filter(|&(column, _)| column >= known) {
            cells[column - known] = cell;
        }
        let settings = (&self.table, &self.findings);
        let column = |(number, cell)| Column::new(number, cell, &self.roles, schema, settings);
        self.columns.extend((known..).zip(cells).map(column));
        Ok(known)
    }

    fn first_roles(&self, row: &impl Row) -> Result<Roles> {
        let (roles, schema) = (Roles::infer(row, &self.table, &self.findings)?, row.schema());
        let unmatched = |pattern: &&String| {
            !schema.names().iter().any(|name| may_match(std::slice::from_ref(pattern), name))
        };
        match self.table.chosen.iter().find(unmatched) {
            // Only where all sensors are known from the start is such a pattern surely a mistake.
            Some(pattern) if roles.sensor.is_empty() && schema.naming != Naming::Keys => {
                Err(no_such_column("--columns", pattern, schema))
            }
            _ => Ok(roles),
        }
    }

    /// New roles, if the new columns fill one that was open, or a new header has dropped one.
    fn better_roles(&self, row: &impl Row) -> Option<Roles> {
        let schema = row.schema();
        let is_gone = |column| row.cells().all(|(present, _)| present != column);
        let superseded = schema.naming != Naming::Keys && self.roles.columns().any(is_gone);
        let mut new = self.columns.len()..schema.names().len();
        let promising = superseded || new.any(|column| self.roles.lacks(schema.meaning(column)));
        if !promising || self.revisions >= MAX_REVISIONS {
            return None;
        }
        let roles = Roles::infer(row, &self.table, &self.findings).ok()?;
        (superseded || roles.columns().count() > self.roles.columns().count()).then_some(roles)
    }

    /// The `roles` that `row` suggests, corrected by later rows. Asks for those if it needs them.
    fn check(&mut self, roles: Roles, row: &impl Row) -> Result<Roles, RowError> {
        if self.dates.is_none()
            && let Some(doubt) = self.times.doubt(row, &roles)
        {
            (self.proposed, self.dates) = (Some(roles), Some(OrderEvidence::default()));
            return Err(RowError::Ambiguous(doubt));
        }
        self.proposed = None;
        if let Some(sample) = self.sample.take() {
            let Self { table, times, findings, .. } = self;
            let notes = survey::check(&sample, row, table, times, findings);
            (self.notes, self.surveyed) = (notes.map_err(RowError::Fatal)?, sample.seen);
            return Roles::infer(row, table, findings).map_err(RowError::Fatal);
        }
        let (doubtful, watched) = self.doubts(&roles, row);
        let is_result = self.table.results && result::read(row, Timestamp::MIN).is_some();
        if is_result || !(doubtful || self.is_stored) {
            return Ok(roles);
        }
        self.sample = Some(Sample::new(row.schema().clone(), doubtful, watched));
        Err(RowError::Ambiguous(Ambiguity::Roles))
    }

    /// Whether `row` itself gives cause to doubt the `roles`, and which columns may be names.
    fn doubts(&self, roles: &Roles, row: &impl Row) -> (bool, Vec<usize>) {
        use Meaning::*;
        let (mut doubtful, mut watched) = (!roles.unsure.is_empty(), Vec::new());
        doubtful |= matches!(roles.time[..], [time] if survey::is_hour(row.get(time)));
        doubtful |= row.schema().naming == Naming::Positions
            && row.schema().names().len() > survey::MANY_SENSORS;
        for (column, cell) in row.cells().filter(|&(it, _)| roles.columns().all(|role| role != it))
        {
            let (name, content) = (row.schema().name(column), self.table.content_of(cell));
            match (row.schema().meaning(column), content) {
                _ if row.schema().is_label(column) => watched.push(column),
                (_, Content::Text) if cell.spells_value() || is_state_name(name) => doubtful = true,
                (meaning, _)
                    if matches!(meaning, Time(_) | Calendar) || clock_part(name).is_some() =>
                {
                    let time = roles.time.first().map(|&it| row.get(it));
                    doubtful |= time.is_none_or(|time| {
                        self.table.is_date(time)
                            || self.table.content_of(time) == Content::Time(TimeKind::TimeOfDay)
                    });
                }
                (Remark | Label | Unit, _) => {}
                // It may be the time, whose first cell is missing.
                (_, Content::Missing) if roles.time.is_empty() => {
                    doubtful |= !self.table.no_time_column
                }
                (_, Content::Text) => watched.push(column),
                (Machine(_) | Sensor(_) | MaybeMachine | MaybeSensor, Content::Integer) => {
                    watched.push(column);
                }
                (_, Content::Integer) if is_identifier(name) => watched.push(column),
                _ => {}
            }
        }
        watched.retain(|&it| !matches_any(&self.table.ignored, row.schema().name(it)));
        (doubtful || !watched.is_empty(), watched)
    }

    /// Learns from `row`, which comes after an ambiguous one, and says whether that is settled.
    pub(super) fn settle(&mut self, ambiguity: &Ambiguity, row: &impl Row) -> bool {
        match ambiguity {
            Ambiguity::Roles => self.sample.as_mut().is_none_or(|sample| sample.add(row)),
            Ambiguity::DecimalMark { .. } => self.settle_mark(row),
            Ambiguity::DateOrder { .. } | Ambiguity::UsualDateOrder => {
                let mut time = Vec::new();
                join(row, self.proposed.as_ref().unwrap_or(&self.roles), &mut time);
                self.times.parser.style.order = self.dates.get_or_insert_default().add(&time);
                self.times.parser.style.order.is_some()
            }
        }
    }

    /// Makes do with the rows that were shown. Says whether that settles the `ambiguity`.
    pub(super) fn conclude(&mut self, ambiguity: &Ambiguity) -> bool {
        match ambiguity {
            Ambiguity::Roles => {}
            Ambiguity::DecimalMark { .. } => self.marks.trust_points = true,
            Ambiguity::DateOrder { .. } | Ambiguity::UsualDateOrder => {
                let order = &mut self.times.parser.style.order;
                *order = self.dates.replace(OrderEvidence::default()).and_then(|it| it.conclude());
                if order.is_some() {
                    return true;
                }
            }
        }
        ambiguity.explain().is_none()
    }

    fn settle_mark(&mut self, row: &impl Row) -> bool {
        self.marks.shown = row.cells().find_map(|(column, cell)| {
            self.columns.get(column).filter(|column| column.is_read())?;
            let Cell::Text(text) = cell else { return None };
            let number = quantity::split(text).map_or(text, |(number, _)| number);
            let Numeral::Marked(_, mark) = Numeral::parse(number) else { return None };
            Some(mark)
        });
        self.marks.shown.is_some()
    }
}
