//! What a survey of many rows has shown about columns, and one row could not.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Finding {
    /// It was taken for the time, but its numbers wander.
    NotTime,
    /// It holds the time, though neither its heading nor its first cell showed that.
    Time,
    /// It is the year, the month or the day, which are found in that order.
    DatePart,
    /// It is the time, and its numbers are a date and an hour rather than an epoch.
    Hours,
    /// It was taken for a name, but hardly a cell comes twice.
    NotName,
    /// It tells series apart that would otherwise be merged.
    Name,
    /// Each of its words is a state.
    States,
    /// Its numbers are followed by one word, which must be a unit, though no known one.
    OtherUnit,
    /// Its first cell passes for a state or a quantity, but the others show that to be chance.
    PlainText,
    /// It is a part of the time of day. If it holds whole numbers, they have this many digits.
    Clock(usize),
}

/// Each with its column, in the order in which they were made.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings(Vec<(usize, Finding)>);

impl Findings {
    pub(super) fn add(&mut self, column: usize, finding: Finding) {
        if !self.has(column, finding) {
            self.0.push((column, finding));
        }
    }

    pub(super) fn has(&self, column: usize, finding: Finding) -> bool {
        self.0.contains(&(column, finding))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, Finding)> {
        self.0.iter().copied()
    }
}
