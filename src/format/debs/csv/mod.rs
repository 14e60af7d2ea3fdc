//! The challenge's CSV: machine, date, time and cycle, then a cell for each dimension.

mod cells;
mod dialect;
pub(super) mod fast;
mod lanes;
pub(super) mod row;

pub(super) use dialect::Dialect;
use memchr::memchr;

use super::sensors::SensorSet;
use crate::{
    error::{Error, Result},
    format::{Attempt, Decoded, Decoder, FastPath, Note, Passage, lines::Lines, whole_lines},
};

#[derive(Clone, Debug)]
pub(super) struct Csv {
    dialect: Dialect,
    sensors: SensorSet,
    lines: Lines,
    summarised: bool,
    scratch: fast::Scratch,
}

impl Csv {
    pub(super) fn new(dialect: Dialect, sensors: SensorSet) -> Self {
        Self {
            dialect,
            sensors,
            lines: Lines::default(),
            summarised: false,
            scratch: fast::Scratch::default(),
        }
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

    fn fast_path(&self, _: bool) -> Option<Box<dyn FastPath>> {
        Some(Box::new(Self::new(self.dialect, self.sensors.clone())))
    }

    fn skip(&mut self, passage: &Passage) -> bool {
        self.lines.skip(passage.lines);
        true
    }

    fn lines(&self) -> u64 {
        self.lines.count()
    }
}

/// A good row in ASCII means the same wherever it stands.
impl FastPath for Csv {
    fn take(&mut self, text: &[u8], _: usize, _: bool, out: &mut Decoded<'_>) -> Attempt {
        let whole = whole_lines(text, 1);
        let Some(line) = whole.strip_suffix(b"\n") else { return Attempt::Short };
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if !line.is_ascii() || memchr(b'\r', line).is_some() || self.row(line, false, out).is_err()
        {
            return Attempt::Declined;
        }
        Attempt::Taken { bytes: whole.len(), lines: 1 }
    }
}
