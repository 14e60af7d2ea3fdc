//! All that has been inferred about one table, and how later rows add to it.

use super::{
    Cell, Row,
    candidates::no_such_column,
    column::{Column, DecimalMarks},
    error::{Ambiguity, RowError},
    options::Table,
    roles::Roles,
    schema::{Naming, Schema},
    sensors::{DEFAULT_MACHINE, Lookup, SensorCache},
    times::{RowTimes, join},
    vocabulary::matches_any,
};
use crate::{
    error::Result,
    format::{Context, numeral::Numeral, time::order_proved_by},
};

/// How often columns that appear late may change the roles.
const MAX_REVISIONS: u8 = 8;

#[derive(Debug)]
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
            self.times.parser.style.unit = self.table.epoch_unit.or(roles.unit);
            self.sensors.reset(schema.names(), &self.table);
            self.columns.clear();
            (self.roles, self.revisions) = (roles, self.revisions + 1);
        }
        let known = self.columns.len();
        let mut cells = vec![Cell::Empty; schema.names().len() - known];
        for (column, cell) in row.cells().filter(|&(column, _)| column >= known) {
            cells[column - known] = cell;
        }
        let column = |(number, cell)| Column::new(number, cell, &self.roles, schema, &self.table);
        self.columns.extend((known..).zip(cells).map(column));
        Ok(known)
    }

    fn first_roles(&self, row: &impl Row) -> Result<Roles> {
        let (roles, schema) = (Roles::infer(row, &self.table)?, row.schema());
        let unmatched = |pattern: &&String| {
            !schema.names().iter().any(|name| matches_any(std::slice::from_ref(pattern), name))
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
        let roles = Roles::infer(row, &self.table).ok()?;
        (superseded || roles.columns().count() > self.roles.columns().count()).then_some(roles)
    }

    /// Adopts the date order or decimal mark that `row` proves, and says whether it proves one.
    pub(super) fn settle(&mut self, ambiguity: &Ambiguity, row: &impl Row) -> bool {
        if let Ambiguity::DateOrder { .. } = ambiguity {
            let mut time = Vec::new();
            join(row, &self.roles.time, &mut time);
            self.times.parser.style.order = order_proved_by(&time);
            return self.times.parser.style.order.is_some();
        }
        self.marks.shown = row.cells().find_map(|(column, cell)| {
            self.columns.get(column).filter(|column| column.is_read())?;
            let Cell::Text(text) = cell else { return None };
            let Numeral::Marked(_, mark) = Numeral::parse(text) else { return None };
            Some(mark)
        });
        self.marks.shown.is_some()
    }

    /// The sensor whose values the current row has in `column`.
    #[inline]
    pub(super) fn sensor(&mut self, column: usize, schema: &Schema) -> &Lookup {
        let roles = &self.roles;
        let named_by_row = || roles.value == Some(column) && !roles.sensor.is_empty();
        self.sensors.get(column, || (!named_by_row()).then(|| roles.name(column, schema)))
    }
}
