//! Warns of a likely misreading that later rows show, when the first row could not.

use std::{hash::Hash, mem};

use foldhash::HashMap;

use super::{
    Row,
    cell::Content,
    column::{Usage, Value},
    inference::Inference,
    roles::Roles,
};
use crate::{
    event::Sensor,
    format::{
        Decoded, Note,
        printable::{list, quoted},
        time::TimeKind,
    },
};

/// How many warnings about columns one input may give.
const MAX_WARNINGS: u8 = 10;
/// For how many words of an input their numbers are told.
const MAX_WORDS: usize = 32;

/// This many repeated times are no accident.
const MANY_REPEATS: u64 = 50;

/// Remembers which warnings were given, so that none floods the terminal.
#[derive(Clone, Debug, Default)]
pub(super) struct Warnings {
    count: u8,
    /// How many rows that no survey saw have had the time of the row before.
    repeats: u64,
    saw_unlisted: bool,
    saw_conversion: bool,
    /// By a column and a state's number, the word that it was first seen for.
    words: HashMap<(usize, u32), Vec<u8>>,
    /// How many rows were searched for an unused time column. The search ends at `u8::MAX`.
    rows_searched: u8,
}

impl Warnings {
    /// What it remembers, all of which only ever grows.
    pub(super) fn knowledge(&self) -> impl Hash {
        (self.count, self.repeats, self.saw_unlisted, self.saw_conversion, self.words.len())
    }

    /// Whether a row with the time of the one before is still counted.
    pub(super) fn minds_repeats(&self, roles: &Roles) -> bool {
        roles.machine.is_empty() && roles.sensor.is_empty() && self.repeats < MANY_REPEATS
    }

    fn warn(&mut self, mut message: String, out: &mut Decoded<'_>) {
        if self.count < MAX_WARNINGS {
            self.count += 1;
            if self.count == MAX_WARNINGS {
                message.push_str("; no more is said about columns");
            }
            out.notes.push(Note::Warning(message));
        }
    }

    /// Names the columns from `first` on that are left out, since the summary came before them.
    pub(super) fn left_out(
        &mut self,
        inference: &Inference,
        first: usize,
        row: &impl Row,
        out: &mut Decoded<'_>,
    ) {
        for (number, column) in inference.columns.iter().enumerate().skip(first) {
            if let Usage::LeftOut(reason) = column.usage {
                let (name, place) = (quoted(row.schema().name(number)), row.place());
                self.warn(format!("{name}, first seen on {place}, is left out ({reason})"), out);
            }
        }
    }

    /// Warns if the first number in `column` comes after some `texts`.
    #[cold]
    pub(super) fn first_number(
        &mut self,
        column: usize,
        texts: u64,
        row: &impl Row,
        out: &mut Decoded<'_>,
    ) {
        if texts > 0 {
            let (name, place) = (quoted(row.schema().name(column)), row.place());
            let message = format!(
                "{name} has a number on {place}, so it is a sensor after all, and its earlier \
                 cells of text ({texts}) count as missing; --ignore leaves it out"
            );
            self.warn(message, out);
        }
    }

    /// Says which `reading` a state or a quantity in `column` gave, where that is not obvious.
    pub(super) fn spelled(
        &mut self,
        sensor: &Sensor,
        value: Value,
        reading: f64,
        (row, column): (&impl Row, usize),
        out: &mut Decoded<'_>,
    ) {
        let (cell, name) = (row.get(column), || quoted(sensor.name()));
        match value {
            Value::Quantity(written, _) if written != reading && !self.saw_conversion => {
                self.saw_conversion = true;
                let (name, cell, place) = (name(), cell.quoted(), row.place());
                let message = format!(
                    "the unit of {name} changes, so {cell} on {place} is read as {reading}: each \
                     sensor's values are converted to the unit of its first in this input"
                );
                self.warn(message, out);
            }
            Value::State(number @ 2..) if self.words.len() < MAX_WORDS => {
                let word = cell.text();
                let first = self.words.entry((column, number)).or_insert_with(|| {
                    let note =
                        format!("the state {} of {} is read as {number}", cell.quoted(), name());
                    out.notes.push(Note::Understood(note));
                    word.to_vec()
                });
                if word.is_ascii() && !first.eq_ignore_ascii_case(&word) {
                    let (first, cell, name) = (quoted(first), cell.quoted(), name());
                    self.warn(format!("{first} and {cell} of {name} are read as one state"), out);
                }
            }
            _ => {}
        }
    }

    #[cold]
    pub(super) fn unlisted(&mut self, sensor: &Sensor, out: &mut Decoded<'_>) {
        if !mem::replace(&mut self.saw_unlisted, true) {
            let (machine, name) = (quoted(sensor.machine()), quoted(sensor.name()));
            out.notes.push(Note::Warning(format!(
                "sensors that the metadata does not list are not modelled; the first is {name} of machine {machine}"
            )));
        }
    }

    /// Checks a row whose values have been read.
    #[inline]
    pub(super) fn check_row(
        &mut self,
        inference: &mut Inference,
        row: &impl Row,
        repeats_time: bool,
        out: &mut Decoded<'_>,
    ) {
        if let Some(pair) = inference.sensors.take_lookalikes() {
            let [one, other] = pair.map(|it| quoted(format!("{}/{}", it.machine(), it.name())));
            let place = row.place();
            let message =
                format!("{other} on {place} is spelled almost as {one}; they are separate sensors");
            self.warn(message, out);
        }
        if repeats_time
            && inference.times.rows as u64 > inference.surveyed
            && self.minds_repeats(&inference.roles)
        {
            self.repeated_time(inference, row, out);
        }
        let Inference { roles, table, .. } = &inference;
        if roles.time.is_empty() && !table.no_time_column && self.rows_searched < u8::MAX {
            self.unused_time(inference, row, out);
        }
    }

    /// In a table of one machine, a time that comes twice suggests that there are several. A
    /// survey finds that out, but may not have seen this row.
    #[cold]
    fn repeated_time(&mut self, inference: &Inference, row: &impl Row, out: &mut Decoded<'_>) {
        self.repeats += 1;
        let columns = inference.columns.iter().zip(row.schema().names());
        let suspects = columns.filter(|(column, _)| {
            column.usage == Usage::LeftOut("id")
                || (column.is_read() && column.texts > column.numbers)
        });
        let (names, place) = (list(suspects.map(|(_, name)| name.as_str())), row.place());
        if !names.is_empty() {
            self.repeats = MANY_REPEATS;
            let message = format!(
                "{place} has the time of the row before; if a column that was left out \
                 ({names}) tells such rows apart, pass --machine-column or --sensor-column"
            );
            self.warn(message, out);
        } else if self.repeats == MANY_REPEATS && inference.surveyed == 0 {
            out.notes.push(Note::Understood(format!(
                "{MANY_REPEATS} rows up to {place} have the time of the row before, and are read as \
                 one series; if a column tells them apart, pass --machine-column or --sensor-column"
            )));
        }
    }

    /// A time column under an unknown name is missed if the survey saw too little of it.
    #[cold]
    fn unused_time(&mut self, inference: &Inference, row: &impl Row, out: &mut Decoded<'_>) {
        self.rows_searched += 1;
        let found = row.cells().find(|&(number, cell)| {
            let column = &inference.columns[number];
            column.is_read()
                && column.numbers == 0
                && inference.table.content_of(cell) == Content::Time(TimeKind::DateTime)
        });
        if let Some((number, _)) = found {
            self.rows_searched = u8::MAX;
            let (name, place) = (quoted(row.schema().name(number)), row.place());
            self.warn(format!("{name} has a time on {place}; to use it, pass --time-column"), out);
        }
    }
}
