//! The challenge's CSV: machine, date, time and cycle, then a cell for each dimension.

mod cells;
mod dialect;
pub(super) mod fast;
pub(super) mod row;

pub(super) use dialect::Dialect;

use super::sensors::SensorSet;
use crate::{
    error::{Error, Result},
    format::{Decoded, Decoder, Note, lines::Lines},
};

#[derive(Clone, Debug)]
pub(super) struct Csv {
    dialect: Dialect,
    sensors: SensorSet,
    lines: Lines,
    summarised: bool,
    scratch: Vec<u16>,
}

impl Csv {
    pub(super) fn new(dialect: Dialect, sensors: SensorSet) -> Self {
        Self { dialect, sensors, lines: Lines::default(), summarised: false, scratch: Vec::new() }
    }

    /// Decodes a line, which is `unfinished` if the input ends with no line ending.
    #[inline]
    fn row(&mut self, line: &[u8], unfinished: bool, out: &mut Decoded<'_>) -> Result<(), String> {
        let Self { dialect, sensors, scratch, .. } = self;
        // With no other row to show the width, only the metadata can tell that cells are gone.
        if unfinished && self.lines.count() == 1 && dialect.width < sensors.least_width() {
            let (least, found) = (sensors.least_width(), dialect.width);
            return Err(format!("expected at least {least} cells, found {found}"));
        }
        fast::decode(line, *dialect, sensors, scratch, out)
            .map_or_else(|| row::decode(line, *dialect, sensors, out), Ok)
    }
}

impl Decoder for Csv {
    fn decode(&mut self, text: &[u8], end: bool, out: &mut Decoded<'_>) -> Result<usize> {
        if !std::mem::replace(&mut self.summarised, true) {
            let (width, sensors) = (self.dialect.width, self.sensors.describe());
            out.notes.push(Note::Understood(format!("DEBS CSV, {width} cells a row; {sensors}")));
        }
        let mut rest = text;
        while !out.is_full() {
            let Some(line) = self.lines.take(&mut rest, end) else { break };
            let unfinished = rest.is_empty() && !matches!(text, [.., b'\n' | b'\r']);
            match self.row(line, unfinished, out) {
                Ok(()) => {}
                Err(cause) if unfinished => {
                    let cause = format!("the last row is truncated or malformed: {cause}");
                    return Err(Error::input(cause).on_line(self.lines.count()));
                }
                Err(cause) => out.reject(self.lines.count(), cause, line),
            }
        }
        Ok(text.len() - rest.len())
    }

    fn lines(&self) -> u64 {
        self.lines.count()
    }
}
