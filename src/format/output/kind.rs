//! The types of columns, for the formats that declare them.

use super::Cell;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
#[cfg_attr(not(feature = "_embed"), allow(unreachable_pub))]
pub enum ColumnKind {
    Text,
    Count,
    Number,
    Time,
}

#[cfg_attr(not(feature = "_embed"), allow(unreachable_pub, dead_code))]
impl ColumnKind {
    /// That of a cell, unless it is empty.
    pub fn of_cell(cell: Cell<'_>) -> Option<Self> {
        match cell {
            Cell::Empty => None,
            Cell::Text(_) | Cell::Id(_) => Some(Self::Text),
            Cell::Count(_) => Some(Self::Count),
            Cell::Number(_) => Some(Self::Number),
            Cell::Time(_) => Some(Self::Time),
        }
    }

    /// That of a column of `detect`, for when it has no value to show it.
    pub fn of_name(name: &str) -> Self {
        match name {
            "timestamp" | "start_time" => Self::Time,
            "index" | "start_index" | "count" | "incidents" => Self::Count,
            "value" | "score" | "probability" | "duration" | "peak" | "peak_value" | "seen"
            | "expected_min" | "expected_max" | "rarity" => Self::Number,
            _ => Self::Text,
        }
    }
}
