//! Looks through a sample for a time that the first row did not show, or showed wrongly.

use foldhash::HashSet;

use super::sample::Sample;
use crate::format::{
    table::{
        Cell, Row, cell::Content, findings::Finding, options::Table, roles::Roles,
        times::whole_number, vocabulary::date_part,
    },
    time::{HOURS_FORMAT, TimeKind},
};

/// What the `sample`, which begins with the row `first`, shows about the time. It may be in any of
/// the `spare` columns.
pub(super) fn findings(
    sample: &Sample,
    (first, table): (&impl Row, &Table),
    roles: &Roles,
    spare: &[usize],
) -> Vec<(usize, Finding)> {
    let cells = |column| sample.rows().map(move |row| row.cell(column));
    if table.time_format.is_some() || table.no_time_column {
        return Vec::new();
    }
    let kind = roles.time.first().map(|&column| table.content_of(first.get(column)));
    match (&roles.time[..], kind) {
        (&[column], Some(Content::Time(TimeKind::Epoch) | Content::Integer))
            if roles.unit.or(table.time_style().unit).is_none()
                && roles.format.is_none()
                && 10 * cells(column).filter(|&it| is_hour(it)).count()
                    >= 9 * sample.rows().len() =>
        {
            vec![(column, Finding::Hours)]
        }
        ([], _) | ([_], Some(Content::Time(TimeKind::TimeOfDay)))
            if table.time_columns.is_empty() =>
        {
            // A time of day that works is not given up for a date that the first row lacks.
            let may_be = |column| roles.time.is_empty() || table.is_date(first.get(column));
            let whole = spare.iter().find(|&&it| may_be(it) && holds_dates(cells(it), table));
            match whole {
                Some(&column) => vec![(column, Finding::Time)],
                None => date_parts(first, table, spare).unwrap_or_default(),
            }
        }
        _ => Vec::new(),
    }
}

/// As an epoch, `2024031508` would be in 2034, and the next ones a second apart.
pub(crate) fn is_hour(cell: Cell<'_>) -> bool {
    let text = cell.text();
    let is_plausible = text.len() == 10 && matches!(text[..2], [b'1', b'9'] | [b'2', b'0']);
    is_plausible && TimeKind::of(&text, Some(HOURS_FORMAT)) == Some(TimeKind::DateTime)
}

/// Most cells must be written as dates. A counter may look like `20240131` too, but it does not
/// leap from there to the first of a month.
fn holds_dates<'a>(cells: impl ExactSizeIterator<Item = Cell<'a>>, table: &Table) -> bool {
    let (rows, mut written, mut numbers, mut months) = (cells.len(), 0, 0, HashSet::default());
    for (row, cell) in cells.enumerate() {
        if let Content::Time(TimeKind::Date | TimeKind::DateTime) = table.content_of(cell) {
            let is_number = cell.numeral().is_value();
            *if is_number { &mut numbers } else { &mut written } += 1;
            months
                .extend(is_number.then(|| cell.text().iter().take(6).copied().collect::<Vec<_>>()));
        } else if row >= written + numbers + 10 {
            return false;
        }
    }
    2 * written >= rows || (numbers == rows && months.len() > 1)
}

/// The columns of the year, the month and the day, if there are all three.
fn date_parts(first: &impl Row, table: &Table, spare: &[usize]) -> Option<Vec<(usize, Finding)>> {
    let part =
        |part| spare.iter().copied().find(|&it| date_part(first.schema().name(it)) == Some(part));
    let parts = [part(0)?, part(1)?, part(2)?];
    let cells = parts.map(|column| whole_number(&first.get(column).text()).to_vec());
    let is_date = cells[0].len() == 4 && table.is_date(Cell::Text(&cells.join(&b'-')));
    is_date.then(|| parts.map(|column| (column, Finding::DatePart)).into())
}
