use super::row;
use crate::format::debs::{
    first_lines,
    sensors::{FIRST_DIMENSION, USUAL_WIDTH},
};

/// How many lines are looked at to recognise the format.
const SAMPLE: usize = 16;

/// How the rows of one input are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::format::debs) struct Layout {
    pub(super) delimiter: u8,
    /// The number of cells in a row.
    pub(super) width: usize,
}

impl Layout {
    /// The layout of `head`, if it is the challenge's CSV; with metadata, that is `expected`.
    pub(in crate::format::debs) fn recognise(head: &[u8], expected: bool) -> Option<Self> {
        let lines: Vec<_> = first_lines(head).take(SAMPLE).map(Self::of_line).collect();
        let votes = |layout: &Self| lines.iter().filter(|&&line| line == Some(*layout)).count();
        // Any of the rows may be malformed, so they vote.
        let layout = lines
            .iter()
            .flatten()
            .max_by_key(|it| (votes(it), it.width == USUAL_WIDTH, it.width))?;
        // Under a header, such rows are more likely somebody's own table.
        (lines[0].is_some() || expected || layout.width == USUAL_WIDTH).then_some(*layout)
    }

    fn of_line(line: &[u8]) -> Option<Self> {
        b",;\t".iter().find_map(|&delimiter| Self::split_by(line, delimiter))
    }

    fn split_by(line: &[u8], delimiter: u8) -> Option<Self> {
        let cells: Vec<_> = row::cells(line, delimiter).collect();
        row::machine_and_time(&cells).ok()?;
        row::whole(cells.get(3)?)?;
        (cells.len() > FIRST_DIMENSION).then_some(Self { delimiter, width: cells.len() })
    }
}
