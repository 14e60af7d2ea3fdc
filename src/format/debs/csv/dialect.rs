//! Recognises the challenge's CSV, and how its rows are written.

use super::cells;
use crate::format::{
    debs::dimension::{FIRST_DIMENSION, USUAL_WIDTH},
    lines::non_blank_lines,
};

/// How many lines are looked at to recognise the format.
const SAMPLE: usize = 16;

/// How the rows of one input are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::format::debs) struct Dialect {
    pub(super) delimiter: u8,
    /// The number of cells in a row.
    pub(super) width: usize,
}

impl Dialect {
    /// The dialect of `head`, if it is the challenge's CSV. With metadata, that is `expected`.
    pub(in crate::format::debs) fn recognise(head: &[u8], expected: bool) -> Option<Self> {
        let lines: Vec<_> = non_blank_lines(head).take(SAMPLE).map(Self::of_line).collect();
        let votes = |dialect: &Self| lines.iter().filter(|&&line| line == Some(*dialect)).count();
        // Any of the rows may be malformed, so they vote.
        let dialect = lines
            .iter()
            .flatten()
            .max_by_key(|it| (votes(it), it.width == USUAL_WIDTH, it.width))?;
        // If the first line is no such row, it is likely the header of a user's own table.
        (lines[0].is_some() || expected || dialect.width == USUAL_WIDTH).then_some(*dialect)
    }

    fn of_line(line: &[u8]) -> Option<Self> {
        b",;\t".iter().find_map(|&delimiter| Self::split_by(line, delimiter))
    }

    fn split_by(line: &[u8], delimiter: u8) -> Option<Self> {
        let cells: Vec<_> = cells::split(line, delimiter).collect();
        cells::machine_and_time(&cells).ok()?;
        cells::whole(cells.get(3)?)?;
        (cells.len() > FIRST_DIMENSION).then_some(Self { delimiter, width: cells.len() })
    }
}
