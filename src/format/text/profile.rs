//! What one line looks like: a title, a header or a row of data.

use foldhash::HashSet;

use super::{
    record::Record,
    records::{ends_with_remark, header_cells},
};
use crate::format::{
    Table,
    lines::Lines,
    table::{
        Cell,
        cell::Content,
        vocabulary::{MAX_LOOKUPS, Meaning, is_unit, meaning},
    },
};

/// The start of a line in the text that is being searched.
#[derive(Clone, Debug, Default)]
pub(super) struct Position {
    pub(super) offset: usize,
    pub(super) lines: Lines,
}

/// What a line looks like under one delimiter.
#[derive(Clone, Debug, Default)]
pub(super) struct LineProfile {
    pub(super) start: Position,
    pub(super) delimiter: u8,
    pub(super) cells: usize,
    /// Cells up to the last that is not empty.
    pub(super) width: usize,
    /// Cells that are not empty, and how many of them are numbers, times and units.
    pub(super) filled: usize,
    pub(super) numbers: usize,
    pub(super) times: usize,
    pub(super) units: usize,
    /// How strongly its words suggest a header: 2 or more is sure.
    pub(super) header_score: usize,
    pub(super) begins_with_data: bool,
    /// Whether the line is a comment, or a caption such as `Exported:`.
    pub(super) remark: bool,
    /// How many different names it has. A row of serial numbers or of types has few.
    pub(super) names: usize,
    /// The positions of the first cell that names a time, and of the first that is one.
    time_name_at: Option<usize>,
    time_at: Option<usize>,
    /// How many of its cells name a time.
    time_names: usize,
    ends_with_remark: bool,
    pub(super) begins_with_quote: bool,
}

impl LineProfile {
    pub(super) fn of(row: &Record, delimiter: u8, start: Position, table: &Table) -> Self {
        let mut profile = Self {
            start,
            delimiter,
            cells: row.fields.len(),
            width: row.width(),
            ends_with_remark: ends_with_remark(row),
            ..Self::default()
        };
        let first = row.texts().next().unwrap_or_default();
        profile.remark =
            first.starts_with(b"# ") || first.starts_with(b"//") || first.ends_with(b":");
        let mut names = HashSet::default();
        for (at, cell) in header_cells(row).enumerate().filter(|(_, cell)| !cell.is_empty()) {
            profile.names += usize::from(names.insert(cell));
            let content = table.content_of(Cell::Text(cell));
            let (number, time) = (content.is_number(), matches!(content, Content::Time(_)));
            profile.begins_with_data |= profile.filled == 0 && (number || time);
            profile.filled += 1;
            if time {
                profile.times += 1;
                profile.time_at.get_or_insert(at);
            } else if number {
                profile.numbers += 1;
            } else if profile.filled <= MAX_LOOKUPS {
                let name = String::from_utf8_lossy(cell);
                profile.units += usize::from(is_unit(&name));
                let meaning = meaning(&name);
                if let Meaning::Time(_) = meaning {
                    profile.time_names += 1;
                    profile.time_name_at.get_or_insert(at);
                }
                profile.header_score += match meaning {
                    Meaning::Time(_) | Meaning::Value => 2,
                    Meaning::Machine(_) | Meaning::Sensor(_) => 1,
                    _ => 0,
                };
            }
        }
        profile
    }

    pub(super) fn has_data(&self) -> bool {
        self.numbers + self.times > 0
    }

    pub(super) fn is_sure_header(&self) -> bool {
        self.header_score >= 2
    }

    /// Whether it is a caption and the word for a time, as in a list of a recording's details.
    pub(super) fn is_detail(&self) -> bool {
        self.time_name_at == Some(1) && self.time_names + 1 == self.filled
    }

    /// Whether it has several cells, of which at least half are numbers or times.
    pub(super) fn is_mostly_data(&self) -> bool {
        self.filled > 1 && 2 * (self.numbers + self.times) >= self.filled
    }

    pub(super) fn names_time(&self) -> bool {
        self.time_names > 0
    }

    /// How many cells at the start of `row` this line has no name for, if it is the header: a row's
    /// name, as R writes it, and a date that a space parts from its time of day.
    pub(super) fn unnamed_cells(&self, row: &Self) -> usize {
        let is_parted = self.delimiter == b' ' && row.times > 1;
        let unnamed = row.width.saturating_sub(self.filled);
        let fits = match (self.time_name_at, row.time_at) {
            (Some(0), Some(time @ (0 | 1))) if is_parted && unnamed == time + 1 => true,
            (Some(name), time) => unnamed == 1 && time == Some(name + 1),
            (None, _) => {
                unnamed == 1 && self.begins_with_quote && row.begins_with_quote && self.width > 1
            }
        };
        if fits && self.delimiter == row.delimiter && self.filled == self.width {
            unnamed
        } else {
            0
        }
    }

    /// Whether this line could be the header of `row`.
    pub(super) fn fits_above(&self, row: &Self) -> bool {
        // A header names most columns, or all but the first. A padded title does not.
        let named = self.filled * 2 > self.width
            || self.is_sure_header()
            || self.filled + 1 == self.cells && self.width == self.cells;
        let covers = row.width <= self.width || (self.filled > 1 && row.width <= self.cells);
        let needed = self.width - usize::from(self.ends_with_remark);
        (self.delimiter == row.delimiter && needed <= row.cells && covers && named)
            || self.unnamed_cells(row) > 0
    }
}
