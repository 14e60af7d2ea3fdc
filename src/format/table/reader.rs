//! Turns rows into readings, under a plan.

use super::{
    Table,
    clock::Clock,
    column::{Column, Marks, Use, Value},
    plan::{Content, Plan, no_such_column},
    records::Records,
    row::{MAX_NAME_BYTES, Row},
    scout::Question,
    sensors::{Named, Sensors},
    vocabulary::{matches_any, word_in},
    warnings::Warned,
};
use crate::{
    error::Error,
    event::{Reading, Timestamp},
    format::{DecimalMark, Decoded, Note, decoder::quoted},
};

/// How many rows of units may follow a header.
const UNIT_ROWS: u8 = 3;
/// How often late columns may change the plan.
const MAX_PLANS: u8 = 8;
/// For how many bad rows the summary waits, since they do not show which columns are sensors.
const SUMMARY_WAITS: u8 = 3;

/// Why a row was not read, or not all of it.
#[derive(Debug)]
pub(super) enum Fault {
    Bad(String),
    /// Nothing was taken from it; it can be read again once this is settled.
    Unsure(Question),
    Fatal(Error),
}

#[derive(Debug)]
pub(super) struct Reader {
    pub(super) table: Table,
    pub(super) plan: Plan,
    /// Empty until there is a plan.
    pub(super) columns: Vec<Column>,
    pub(super) clock: Clock,
    pub(super) marks: Marks,
    pub(super) sensors: Sensors,
    pub(super) units_line: Option<u64>,
    unit_rows_left: u8,
    plans: u8,
    pub(super) summary_due: bool,
    waits_left: u8,
    pub(super) warned: Warned,
    /// The current row's values, each with its cell's position.
    values: Vec<(usize, Value)>,
}

impl Reader {
    pub(super) fn new(table: Table, sensors: Sensors) -> Self {
        Self {
            plan: Plan::default(),
            columns: Vec::new(),
            clock: Clock::new(table.time_style()),
            marks: Marks { shown: table.decimal, trust_points: false },
            sensors,
            units_line: None,
            unit_rows_left: 0,
            plans: 0,
            summary_due: false,
            waits_left: SUMMARY_WAITS,
            warned: Warned::default(),
            values: Vec::new(),
            table,
        }
    }

    /// Says that a header was just read, so rows of units may follow.
    pub(super) fn after_header(&mut self) {
        self.unit_rows_left = UNIT_ROWS;
    }

    /// Reads a row that is not blank, and begins on that `line`.
    pub(super) fn read(
        &mut self,
        row: &Row,
        line: u64,
        records: &Records,
        out: &mut Decoded<'_>,
    ) -> Result<(), Fault> {
        if (self.columns.is_empty() || self.unit_rows_left > 0) && !self.is_data(row, line, out)? {
            return Ok(());
        }
        if self.columns.len() < records.names.all().len() {
            self.add_columns(row, line, records, out)?;
        }
        let result = self.read_data(row, line, records, out);
        if self.summary_due && !self.summary_waits(&result) {
            self.summary_due = false;
            let from =
                if self.plans > 1 { format!("from line {line} on: ") } else { String::new() };
            out.notes.push(Note::Understood(from + &self.summary(records)));
        }
        result
    }

    /// Whether the row with that `result` showed too little for the summary.
    fn summary_waits(&mut self, result: &Result<(), Fault>) -> bool {
        let blind = self.waits_left > 0 && self.columns.iter().all(|column| column.numbers == 0);
        match result {
            Err(Fault::Bad(_)) if blind => {
                self.waits_left -= 1;
                true
            }
            _ => matches!(result, Err(Fault::Unsure(_))),
        }
    }

    /// Deals with what comes before the first row that holds a number or a time.
    #[cold]
    fn is_data(&mut self, row: &Row, line: u64, out: &mut Decoded<'_>) -> Result<bool, Fault> {
        let contents = || row.texts().map(|cell| Content::of(cell, &self.table));
        if contents().any(|content| !matches!(content, Content::Text | Content::Missing)) {
            self.unit_rows_left = 0;
            return Ok(true);
        }
        if !contents().any(|content| content == Content::Text)
            && !row.texts().any(|cell| cell == b"-")
        {
            out.missing += row.cells.len() as u64;
            self.clock.skip_row();
        } else if self.unit_rows_left > 0 {
            self.unit_rows_left -= 1;
            self.units_line.get_or_insert(line);
        } else {
            return Err(Fault::Bad("expected a number or a time in the row".to_owned()));
        }
        Ok(false)
    }

    /// Makes the plan, or adds the columns that `row` is the first to have.
    #[cold]
    fn add_columns(
        &mut self,
        row: &Row,
        line: u64,
        records: &Records,
        out: &mut Decoded<'_>,
    ) -> Result<(), Fault> {
        let names = records.names.all();
        // Under a new header, the columns that had roles may be gone.
        let gone = |column| row.cells.iter().all(|cell| cell.column != column);
        let superseded = !records.is_json() && self.plan.roles().any(gone);
        let lacking =
            |name: &String| superseded || self.plan.lacks(word_in(name, records.is_json()));
        if self.columns.is_empty() {
            let plan = Plan::new(row, records, &self.table)
                .and_then(|plan| self.check_chosen(plan, records));
            // The next object may have the key.
            let fault = |error: Error| {
                if records.is_json() { Fault::Bad(error.to_string()) } else { Fault::Fatal(error) }
            };
            self.adopt(plan.map_err(fault)?, records);
        } else if self.plans < MAX_PLANS
            && names[self.columns.len()..].iter().any(lacking)
            && let Ok(plan) = Plan::new(row, records, &self.table)
            && (plan.roles().count() > self.plan.roles().count() || superseded)
        {
            self.adopt(plan, records);
        }
        let known = self.columns.len();
        let mut cells = vec![&[][..]; names.len() - known];
        for cell in row.cells.iter().filter(|cell| cell.column >= known) {
            cells[cell.column - known] = row.text_of(cell);
        }
        for (number, cell) in (known..).zip(cells) {
            let column = Column::new(number, cell, &self.plan, records, &self.table);
            if let (Use::LeftOut(reason), false) = (column.usage, self.summary_due) {
                let name = quoted(names[number].as_bytes());
                self.warn(
                    out,
                    format!("{name}, first seen on line {line}, is left out ({reason})"),
                );
            }
            self.columns.push(column);
        }
        if known == 0 && !records.is_json() {
            // A lone column can only be the sensor.
            let mut read = self.columns.iter_mut().filter(|column| column.is_read());
            match (read.next(), read.next()) {
                (Some(only), None) => only.usage = Use::Values,
                (None, _) => {
                    let cause = format!(
                        "no usable reading: no column is left to be a sensor ({}); --columns reads one by its name",
                        self.summary(records)
                    );
                    return Err(Fault::Fatal(Error::input(cause)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// In a header, a chosen name that matches nothing is a mistake.
    fn check_chosen(&self, plan: Plan, records: &Records) -> Result<Plan, Error> {
        let names = records.names.all();
        let unmatched = |pattern: &&String| {
            !names.iter().any(|name| matches_any(std::slice::from_ref(pattern), name))
        };
        match self.table.chosen.iter().find(unmatched) {
            Some(pattern) if plan.sensor.is_empty() && !records.is_json() => {
                Err(no_such_column("--columns", pattern, names))
            }
            _ => Ok(plan),
        }
    }

    fn adopt(&mut self, plan: Plan, records: &Records) {
        self.clock.parser.style.unit = self.table.epoch_unit.or(plan.unit);
        // Where commas separate, a point is the decimal mark all but always.
        self.marks.trust_points |= records.delimiter().is_none_or(|delimiter| delimiter == b',');
        self.sensors.reset(records.names.all(), &self.table);
        self.columns.clear();
        (self.plan, self.plans, self.summary_due) = (plan, self.plans + 1, true);
    }

    #[inline]
    fn read_data(
        &mut self,
        row: &Row,
        line: u64,
        records: &Records,
        out: &mut Decoded<'_>,
    ) -> Result<(), Fault> {
        let time = self.clock.time(row, &self.plan.time)?;
        if self.table.results
            && let Some(result) = super::result::read(row, records, time)
        {
            if std::mem::take(&mut self.summary_due) {
                out.notes.push(Note::Understood("results of detect or of rules".to_owned()));
            }
            out.readings.push(result);
            return Ok(());
        }
        self.sensors.begin_row(row, &self.plan).map_err(|column| {
            let (name, found) = (quoted(records.names.all()[column].as_bytes()), quoted(row.get(column)));
            Fault::Bad(format!(
                "expected a name of 1 to {MAX_NAME_BYTES} bytes in {name}, found {found} (--ignore leaves the column out)"
            ))
        })?;
        // All cells are parsed before any is used, so that a doubt leaves the row untouched.
        self.values.clear();
        for (at, cell) in row.cells.iter().enumerate() {
            let column = &mut self.columns[cell.column];
            if column.is_read() {
                let text = row.text_of(cell);
                let unsure =
                    |written| Fault::Unsure(Question::Mark { written, cell: quoted(text) });
                self.values.push((
                    at,
                    self.marks.read(text, cell.literal, &mut column.mark).map_err(unsure)?,
                ));
            }
        }
        let (mut bad, readings) = (None, out.readings.len());
        for index in 0..self.values.len() {
            let (at, value) = self.values[index];
            let (number, text) = (row.cells[at].column, row.text_of(&row.cells[at]));
            if !matches!(value, Value::Number(_))
                && matches!(self.sensor(number, records), Named::Ignored)
            {
                continue;
            }
            let column = &mut self.columns[number];
            match value {
                Value::Number(value) => {
                    column.numbers += 1;
                    if column.numbers == 1 {
                        self.welcome(number, line, records, out);
                    }
                    self.emit(number, time, value, records, out);
                }
                Value::OtherMark => bad = bad.or(Some((number, text, value))),
                Value::Text if column.expects_numbers() => {
                    bad = bad.or(Some((number, text, value)))
                }
                Value::Missing | Value::Text => {
                    column.texts += u64::from(matches!(value, Value::Text));
                    let is_sensor = column.numbers > 0 || column.usage == Use::Values;
                    *if is_sensor { &mut out.missing } else { &mut column.early_gaps } += 1;
                }
            }
        }
        // An object with no value at all.
        out.missing += u64::from(self.values.is_empty());
        if let Some(twins) = self.sensors.take_twins() {
            self.warn_of_twins(&twins, line, out);
        }
        let kept = out.readings.len() > readings;
        if (bad.is_none() || kept) && self.clock.count(time) {
            self.warn_of_repeat(line, records, out);
        }
        if self.plan.time.is_empty() && !self.table.no_time_column {
            self.warn_of_times(row, line, records, out);
        }
        bad.map_or(Ok(()), |(number, text, value)| {
            let expected = match (value, self.columns[number].mark) {
                (Value::OtherMark, Some(DecimalMark::Point)) => {
                    "a decimal point (--decimal sets it)"
                }
                (Value::OtherMark, _) => "a decimal comma (--decimal sets it)",
                _ => "a number",
            };
            let (name, found) = (quoted(self.plan.name(number, records).as_bytes()), quoted(text));
            let rest = if kept { "; the row's other values are kept" } else { "" };
            Err(Fault::Bad(format!("expected {expected} in {name}, found {found}{rest}")))
        })
    }

    #[inline]
    fn sensor(&mut self, column: usize, records: &Records) -> &Named {
        let plan = &self.plan;
        let named_by_row = || plan.value == Some(column) && !plan.sensor.is_empty();
        self.sensors.get(column, || (!named_by_row()).then(|| plan.name(column, records)))
    }

    #[inline]
    fn emit(
        &mut self,
        column: usize,
        time: Timestamp,
        value: f64,
        records: &Records,
        out: &mut Decoded<'_>,
    ) {
        match self.sensor(column, records) {
            Named::Sensor(sensor) => out.readings.push(Reading::new(sensor.clone(), time, value)),
            Named::Ignored => {}
            Named::Unlisted(sensor) => {
                let sensor = sensor.clone();
                out.unlisted += 1;
                self.warn_of_unlisted(&sensor, out);
            }
        }
    }
}
