//! Warnings of what later rows show, when the first could not.

use super::{column::Use, reader::Reader, records::Records, row::Row, summary::list};
use crate::{
    event::Sensor,
    format::{Decoded, Note, decoder::quoted, time::TimeKind},
};

/// How many warnings about columns one input may give.
const MAX_WARNINGS: u8 = 10;

/// What has been said already.
#[derive(Debug, Default)]
pub(super) struct Warned {
    count: u8,
    repeat: bool,
    unlisted: bool,
    /// Rows that were searched for times; only the first few are.
    searched: u8,
}

impl Reader {
    pub(super) fn warn(&mut self, out: &mut Decoded<'_>, mut message: String) {
        if self.warned.count < MAX_WARNINGS {
            self.warned.count += 1;
            if self.warned.count == MAX_WARNINGS {
                message.push_str("; no more is said about columns");
            }
            out.notes.push(Note::Warning(message));
        }
    }

    /// Accounts for a column's first number.
    #[cold]
    pub(super) fn welcome(
        &mut self,
        number: usize,
        line: u64,
        records: &Records,
        out: &mut Decoded<'_>,
    ) {
        let column = &mut self.columns[number];
        out.missing += std::mem::take(&mut column.early_gaps);
        if column.texts > 0 {
            let (texts, name) = (column.texts, quoted(records.names.all()[number].as_bytes()));
            let message = format!(
                "{name} has a number on line {line}, so it is a sensor after all, and its earlier \
                 cells of text ({texts}) count as missing; --ignore leaves it out"
            );
            self.warn(out, message);
        }
    }

    /// In a table of one machine, a time that comes twice suggests that there are several.
    #[inline]
    pub(super) fn warn_of_repeat(&mut self, line: u64, records: &Records, out: &mut Decoded<'_>) {
        if !self.plan.machine.is_empty() || !self.plan.sensor.is_empty() || self.warned.repeat {
            return;
        }
        self.warned.repeat = true;
        let columns = self.columns.iter().zip(records.names.all());
        let names = columns.filter(|(column, _)| {
            column.usage == Use::LeftOut("id")
                || (column.is_read() && column.texts > column.numbers)
        });
        let names = list(names.map(|(_, name)| name.as_str()).collect::<Vec<_>>().into_iter());
        if !names.is_empty() {
            let message = format!(
                "line {line} has the time of the row before; if a column that was left out \
                 ({names}) tells such rows apart, pass --machine-column or --sensor-column"
            );
            self.warn(out, message);
        }
    }

    /// A time column under an unknown name is missed if its first cell is damaged.
    pub(super) fn warn_of_times(
        &mut self,
        row: &Row,
        line: u64,
        records: &Records,
        out: &mut Decoded<'_>,
    ) {
        if self.warned.searched == u8::MAX {
            return;
        }
        self.warned.searched += 1;
        let found = row.cells.iter().find(|cell| {
            let column = &self.columns[cell.column];
            let kind = (column.is_read() && column.numbers == 0)
                .then(|| TimeKind::of(row.text_of(cell), self.table.time_format.as_deref()));
            kind.flatten() == Some(TimeKind::DateAndClock)
        });
        if let Some(cell) = found {
            self.warned.searched = u8::MAX;
            let name = quoted(records.names.all()[cell.column].as_bytes());
            self.warn(
                out,
                format!("{name} has a time on line {line}; to use it, pass --time-column"),
            );
        }
    }

    #[cold]
    pub(super) fn warn_of_twins(
        &mut self,
        [one, other]: &[Sensor; 2],
        line: u64,
        out: &mut Decoded<'_>,
    ) {
        let [one, other] =
            [one, other].map(|it| quoted(format!("{}/{}", it.machine(), it.name()).as_bytes()));
        let message =
            format!("{other} on line {line} is spelled almost as {one}; they are separate sensors");
        self.warn(out, message);
    }

    #[cold]
    pub(super) fn warn_of_unlisted(&mut self, sensor: &Sensor, out: &mut Decoded<'_>) {
        if !std::mem::replace(&mut self.warned.unlisted, true) {
            let [machine, name] =
                [sensor.machine(), sensor.name()].map(|name| quoted(name.as_bytes()));
            out.notes.push(Note::Warning(format!(
                "sensors that the metadata does not list are not modelled; the first is {name} of machine {machine}"
            )));
        }
    }
}
