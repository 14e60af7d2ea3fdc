//! The challenge's CSV: machine, date, time and cycle, then a cell for each dimension.

pub(super) mod fast;
mod layout;
pub(super) mod row;

pub(super) use layout::Layout;

use super::sensors::Sensors;
use crate::{
    error::{Error, Result},
    format::{Decoded, Decoder, Note, lines::Lines},
};

#[derive(Clone, Debug)]
pub(super) struct Csv {
    layout: Layout,
    sensors: Sensors,
    lines: Lines,
    introduced: bool,
    scratch: Vec<u16>,
}

impl Csv {
    pub(super) fn new(layout: Layout, sensors: Sensors) -> Self {
        Self { layout, sensors, lines: Lines::default(), introduced: false, scratch: Vec::new() }
    }

    /// Decodes a line, which is `unfinished` if the input ends with no line ending.
    #[inline]
    fn row(&mut self, line: &[u8], unfinished: bool, out: &mut Decoded<'_>) -> Result<(), String> {
        let Self { layout, sensors, scratch, .. } = self;
        // With no other row to show the width, only the metadata can tell that cells are gone.
        if unfinished && self.lines.count() == 1 && layout.width < sensors.least_width() {
            let (least, found) = (sensors.least_width(), layout.width);
            return Err(format!("expected at least {least} cells, found {found}"));
        }
        fast::decode(line, *layout, sensors, scratch, out)
            .map_or_else(|| row::decode(line, *layout, sensors, out), Ok)
    }
}

impl Decoder for Csv {
    fn decode(&mut self, text: &[u8], end: bool, out: &mut Decoded<'_>) -> Result<usize> {
        if !std::mem::replace(&mut self.introduced, true) {
            let (width, sensors) = (self.layout.width, self.sensors.describe());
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
