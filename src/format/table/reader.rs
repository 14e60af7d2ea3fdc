//! Turns the rows of one table into readings.

use std::{
    hash::{Hash, Hasher},
    mem,
};

#[cfg(feature = "parquet")]
use super::fast::{FastPath, TypedRow};
use super::{
    Origin, Place, Row, Tally,
    cell::Content,
    column::{Notation, Spellings, Usage, Value},
    error::{Ambiguity, RowError},
    inference::Inference,
    result,
    schema::{MAX_NAME_BYTES, Naming},
    sensors::Lookup,
    states,
    summary::summary,
    warnings::Warnings,
};
use crate::{
    error::Error,
    event::{Reading, Timestamp},
    format::{Context, DecimalMark, Decoded, Note, printable::quoted},
};

/// How many rows of units may follow a header.
const MAX_UNIT_ROWS: u8 = 3;
/// For how many bad rows the summary waits, since they do not show which columns are sensors.
const MAX_SUMMARY_WAITS: u8 = 3;

#[derive(Clone, Debug)]
pub(crate) struct RowReader {
    inference: Inference,
    origin: Origin,
    warnings: Warnings,
    unit_rows_left: u8,
    /// Whether the user has yet to be told the current roles.
    summary_due: bool,
    summary_waits: u8,
    /// The current row's values, each with its column.
    values: Vec<(usize, Value)>,
    #[cfg(feature = "parquet")]
    fast: Option<FastPath>,
}

impl RowReader {
    pub(crate) fn new(context: &Context, origin: Origin) -> Self {
        Self {
            inference: Inference::new(context, origin.trust_points),
            origin,
            warnings: Warnings::default(),
            unit_rows_left: 0,
            summary_due: false,
            summary_waits: 0,
            values: Vec::new(),
            #[cfg(feature = "parquet")]
            fast: None,
        }
    }

    pub(crate) fn is_long(&self) -> bool {
        self.inference.roles.is_long()
    }

    /// Hashes all that it has learnt; `None` while a row's meaning may depend on its place.
    pub(crate) fn hash_knowledge(&self, state: &mut impl Hasher) -> Option<()> {
        let is_settled = self.unit_rows_left == 0 && !self.summary_due;
        (is_settled && !self.inference.roles.time.is_empty()).then_some(())?;
        self.inference.hash_knowledge(state);
        self.warnings.knowledge().hash(state);
        Some(())
    }

    /// Turns a copy to rows anywhere further on, and gives the counts that it starts them with.
    pub(crate) fn detach(&mut self) -> Tally {
        self.inference.detach()
    }

    /// What a copy has counted since it had the counts of `start`, to which it goes back.
    pub(crate) fn take_tally(&mut self, start: &Tally) -> Tally {
        self.inference.take_tally(start)
    }

    /// Goes on after the rows that a copy has read, unless their first is worth a warning.
    pub(crate) fn add_tally(&mut self, tally: &Tally) -> bool {
        let Self { inference, warnings, .. } = self;
        let agrees = !(warnings.minds_repeats(&inference.roles) && inference.is_repeated_by(tally));
        if agrees {
            inference.add_tally(tally);
        }
        agrees
    }

    /// Says that a header was just read, so the next rows may hold units.
    pub(crate) fn expect_units(&mut self) {
        self.unit_rows_left = MAX_UNIT_ROWS;
    }

    /// Whether `row`, which comes after an ambiguous one, settles how that one is read.
    pub(crate) fn settle(&mut self, ambiguity: &Ambiguity, row: &impl Row) -> bool {
        self.inference.settle(ambiguity, row)
    }

    /// Ends the search for a row that settles the `ambiguity`, which got as far as `last`.
    pub(crate) fn give_up(&mut self, ambiguity: &Ambiguity, last: Place) -> Result<(), Error> {
        match (self.inference.conclude(ambiguity), ambiguity.explain()) {
            (false, Some((problem, flags))) => Err(Error::input(format!(
                "{problem}, and no row up to {last} settles it; pass {flags}"
            ))),
            _ => Ok(()),
        }
    }

    /// Adds the readings of a row that is not blank to `out`.
    pub(crate) fn read(&mut self, row: &impl Row, out: &mut Decoded<'_>) -> Result<(), RowError> {
        let columns = self.inference.columns.len();
        if (columns == 0 || self.unit_rows_left > 0) && !self.is_data(row, out)? {
            return Ok(());
        }
        if columns < row.schema().names().len() {
            self.add_columns(row, out)?;
        }
        let notes = out.notes.len();
        let outcome = self.read_data(row, out);
        if self.summary_due {
            self.summarise(row, &outcome, notes, out);
        }
        outcome
    }

    /// As [`read`](Self::read), but faster.
    #[cfg(feature = "parquet")]
    #[inline(always)]
    pub(crate) fn read_typed(
        &mut self,
        row: &impl TypedRow,
        out: &mut Decoded<'_>,
    ) -> Result<(), RowError> {
        let Self { fast, inference, warnings, .. } = self;
        let Some(time) = fast.as_ref().and_then(|fast| fast.read(row, inference, out)) else {
            return self.read_and_learn(row, out);
        };
        // A row with known names and a time can give no other cause for a warning.
        if inference.times.count(time) && inference.roles.sensor.is_empty() {
            warnings.check_row(inference, row, true, out);
        }
        Ok(())
    }

    #[cfg(feature = "parquet")]
    #[inline(never)]
    fn read_and_learn(
        &mut self,
        row: &impl TypedRow,
        out: &mut Decoded<'_>,
    ) -> Result<(), RowError> {
        self.read(row, out)?;
        if self.fast.is_none() && !self.summary_due {
            self.fast = FastPath::new(&self.inference);
        }
        if let Some(fast) = &mut self.fast {
            fast.learn(row, &self.inference);
        }
        Ok(())
    }

    /// Passes over a row whose cells are all empty. Where rows are the clock, it takes its second.
    pub(crate) fn pass_empty_cells(&mut self, out: &mut Decoded<'_>) {
        let Inference { columns, roles, times, .. } = &mut self.inference;
        if !columns.is_empty() && roles.time.is_empty() {
            times.rows += 1;
            out.missing += columns.iter().filter(|column| column.numbers > 0).count() as u64;
        }
    }

    /// Whether `row` holds a number or a time. Before the first that does, rows of units and of
    /// missing values are passed over.
    #[cold]
    fn is_data(&mut self, row: &impl Row, out: &mut Decoded<'_>) -> Result<bool, RowError> {
        let contents = || row.cells().map(|(_, cell)| self.inference.table.content_of(cell));
        if contents().any(|content| !matches!(content, Content::Text | Content::Missing)) {
            self.unit_rows_left = 0;
            return Ok(true);
        }
        // A dash is also the unit of a ratio.
        let has_dash = row.cells().any(|(_, cell)| *cell.text() == *b"-");
        if !has_dash && contents().all(|content| content == Content::Missing) {
            out.missing += row.cells().count() as u64;
            self.inference.times.rows += 1;
        } else if self.unit_rows_left > 0 {
            self.unit_rows_left -= 1;
            self.origin.units.get_or_insert(row.place());
        } else {
            return Err(RowError::Bad("expected a number or a time in the row".to_owned()));
        }
        Ok(false)
    }

    #[cold]
    fn add_columns(&mut self, row: &impl Row, out: &mut Decoded<'_>) -> Result<(), RowError> {
        let first_new = self.inference.add_columns(row)?;
        self.summary_due |= first_new == 0;
        if !self.summary_due {
            self.warnings.left_out(&self.inference, first_new, row, out);
        }
        if first_new == 0 && row.schema().naming != Naming::Keys {
            let mut read = self.inference.columns.iter_mut().filter(|column| column.is_read());
            let Some(first) = read.next() else {
                let summary = summary(&self.inference, &self.origin, row.schema());
                return Err(RowError::Fatal(Error::input(format!(
                    "no usable reading: no column is left to be a sensor ({summary}); --columns reads one by its name"
                ))));
            };
            if read.next().is_none() {
                // A lone column can only be the sensor.
                first.usage = Usage::Values;
            }
        }
        Ok(())
    }

    /// Tells the user how the table is read, unless the row with that `outcome` showed too little.
    #[cold]
    fn summarise(
        &mut self,
        row: &impl Row,
        outcome: &Result<(), RowError>,
        notes: usize,
        out: &mut Decoded<'_>,
    ) {
        let no_numbers = self.inference.columns.iter().all(|column| column.numbers == 0);
        match outcome {
            Err(RowError::Ambiguous(_)) => {}
            Err(RowError::Bad(_)) if no_numbers && self.summary_waits < MAX_SUMMARY_WAITS => {
                self.summary_waits += 1;
            }
            _ => {
                self.summary_due = false;
                let mut note = summary(&self.inference, &self.origin, row.schema());
                if self.inference.revisions > 1 {
                    note = format!("from {} on: {note}", row.place());
                }
                // It comes before whatever the same row gave cause to say.
                out.notes.insert(notes, Note::Understood(note));
                out.notes.append(&mut self.inference.notes);
            }
        }
    }

    #[inline]
    fn read_data(&mut self, row: &impl Row, out: &mut Decoded<'_>) -> Result<(), RowError> {
        let Inference { table, roles, columns, times, marks, sensors, .. } = &mut self.inference;
        let time = times.time(row, roles)?;
        if table.results
            && let Some(result) = result::read(row, time)
        {
            if mem::take(&mut self.summary_due) {
                out.notes.push(Note::Understood("results of detect or of rules".to_owned()));
            }
            out.readings.push(result);
            return Ok(());
        }
        sensors.begin_row(row, roles).map_err(|column| {
            let (name, found) = (quoted(row.schema().name(column)), row.get(column).quoted());
            RowError::Bad(format!(
                "expected a name of 1 to {MAX_NAME_BYTES} bytes in {name}, found {found} (--ignore leaves the column out)"
            ))
        })?;
        // All cells are parsed before any is used, so that an ambiguous row can be read again.
        self.values.clear();
        for (number, cell) in row.cells() {
            let column = &mut columns[number];
            if column.is_read() {
                let value =
                    marks.read(cell, &mut column.mark, column.spellings).map_err(|written| {
                        RowError::Ambiguous(Ambiguity::DecimalMark { written, cell: cell.quoted() })
                    })?;
                self.values.push((number, value));
            }
        }
        let before = out.readings.len();
        let bad = self.emit_values(row, time, out);
        let kept = out.readings.len() > before;
        let repeats_time = (bad.is_none() || kept) && self.inference.times.count(time);
        self.warnings.check_row(&mut self.inference, row, repeats_time, out);
        bad.map_or(Ok(()), |bad| Err(self.bad_value(row, bad, kept)))
    }

    /// Adds the row's good values to `out`, and returns the index of its first bad one, with how
    /// that sensor's values are written.
    #[inline]
    fn emit_values(
        &mut self,
        row: &impl Row,
        time: Timestamp,
        out: &mut Decoded<'_>,
    ) -> Option<(usize, Notation)> {
        let Self { inference, warnings, values, .. } = self;
        // A row with no value at all counts as one missing value.
        out.missing += u64::from(values.is_empty());
        let (mut bad, mut changes) = (None, 0);
        for (index, &(number, value)) in values.iter().enumerate() {
            let Inference { roles, columns, sensors, .. } = inference;
            let (column, schema) = (&mut columns[number], row.schema());
            let named_by_row = || roles.value == Some(number) && !roles.sensor.is_empty();
            let (lookup, notation) =
                sensors.get(number, || (!named_by_row()).then(|| roles.name(number, schema)));
            let value = match (value, *notation) {
                // A sensor that has had usual states may have others.
                (Value::Text, Notation::States) => {
                    Value::State(states::number(&row.get(number).text()))
                }
                _ => value,
            };
            let written = mem::discriminant(notation);
            if let Some(reading) = notation.number(value) {
                changes += u64::from(mem::discriminant(notation) != written);
                column.numbers += 1;
                if column.numbers == 1 {
                    out.missing += column.early_gaps;
                    warnings.first_number(number, column.texts, row, out);
                }
                match lookup {
                    Lookup::Sensor(sensor) => {
                        if !matches!(value, Value::Number(_)) {
                            warnings.spelled(sensor, value, reading, (row, number), out);
                        }
                        out.readings.push(Reading::new(sensor.clone(), time, reading));
                    }
                    Lookup::Ignored => {}
                    Lookup::Unlisted(sensor) => {
                        out.unlisted += 1;
                        warnings.unlisted(sensor, out);
                    }
                }
            } else if !matches!(lookup, Lookup::Ignored) {
                let is_text = !matches!(value, Value::Missing);
                if matches!(value, Value::OtherMark) || (is_text && column.expects_numbers()) {
                    bad = bad.or(Some((index, *notation)));
                } else {
                    column.texts += u64::from(is_text);
                    let is_sensor = column.numbers > 0 || column.usage == Usage::Values;
                    if column.spellings == Spellings::Usual && is_text && !is_sensor {
                        // Among remarks, a `stop` is no reading.
                        column.spellings = Spellings::Quantities;
                    }
                    *if is_sensor { &mut out.missing } else { &mut column.early_gaps } += 1;
                }
            }
        }
        inference.sensors.changes += changes;
        bad
    }

    /// Explains what is wrong with the value at `index`, in a row whose other values may be `kept`.
    #[cold]
    fn bad_value(
        &self,
        row: &impl Row,
        (index, notation): (usize, Notation),
        kept: bool,
    ) -> RowError {
        let Inference { roles, columns, .. } = &self.inference;
        let mut cells = row.cells().filter(|&(number, _)| columns[number].is_read());
        let (number, cell) = cells.nth(index).expect("each value came from such a cell");
        let expected = match (self.values[index].1, columns[number].mark) {
            (Value::OtherMark, Some(DecimalMark::Point)) => "a decimal point (--decimal sets it)",
            (Value::OtherMark, _) => "a decimal comma (--decimal sets it)",
            (Value::Quantity(..), _) if matches!(notation, Notation::In(_)) => {
                "the unit of the sensor's first value"
            }
            _ => "a number",
        };
        let (name, found) = (quoted(roles.name(number, row.schema())), cell.quoted());
        let rest = if kept { "; the row's other values are kept" } else { "" };
        RowError::Bad(format!("expected {expected} in {name}, found {found}{rest}"))
    }
}
