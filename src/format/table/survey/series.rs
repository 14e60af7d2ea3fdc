//! Finds the columns that tell a table's series apart.
//!
//! Merged series show in two ways: their times clash, by repeating or starting again, or their
//! values zigzag from one level to another. A column is a part of the name if it explains that.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::sample::{Sample, SampleRow};
use crate::format::{
    numeral::Numeral,
    table::{Cell, Row, roles::Roles, times::RowTimes},
};

/// How many columns are tried as names, and how many are tested for a zigzag.
const MAX_COLUMNS: usize = 16;
/// A column that leaves fewer rows than this to a name, on average, is an id of the rows.
const MIN_SERIES_ROWS: usize = 3;
/// Fewer rows than this to a name do not show a zigzag.
const MIN_ZIGZAG_ROWS: usize = 12;
const SECOND: u64 = 1_000_000_000;
const DAY: u64 = 86_400 * SECOND;
/// Times after this one, in 1973, are dates rather than the length of a run so far.
const CALENDAR_TIMES: i64 = 10_i64.pow(17);

/// How likely a column is to hold names, before its cells are looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Prior {
    /// Text under a heading such as `entity_id`, where no other heading says what is measured.
    Needed,
    /// Text, or numbers under a heading such as `id` or `channel`.
    Likely,
    /// Something else that is not read, such as a remark.
    Unread,
    /// Numbers that could be a measurement or a counter.
    Unlikely,
    /// Numbers under a heading such as `sample` or `second`.
    Counter,
}

/// A hash for each row. Adding two gives the labels of the pairs of names.
type Labels = Vec<u64>;

/// A way to count the rows whose time does not fit their series.
type Clashes<'a> = fn(&Series<'a>, &Labels) -> usize;

struct Suspect {
    column: usize,
    prior: Prior,
    labels: Labels,
}

/// The rows of a sample that have a time, each once, with their names under some roles.
pub(super) struct Series<'a> {
    rows: Vec<SampleRow<'a>>,
    pub(super) times: Vec<i64>,
    time_columns: Vec<usize>,
    names: Labels,
    /// Which columns hold a value. Rows that fill different columns do not clash.
    shapes: Labels,
}

impl<'a> Series<'a> {
    pub(super) fn new(sample: &'a Sample, roles: &Roles, mut times: RowTimes) -> Self {
        let mut series = Self {
            rows: vec![],
            times: vec![],
            time_columns: roles.time.clone(),
            names: vec![],
            shapes: vec![],
        };
        let mut seen = HashSet::default();
        for row in sample.rows() {
            let Ok(time) = times.time(&row, roles) else { continue };
            times.count(time);
            let is_new = seen.insert(sum(row.cells().map(|(column, cell)| hash(column, cell))));
            if is_new || roles.time.is_empty() {
                let names = roles.machine.iter().chain(&roles.sensor);
                let filled = row.cells().filter(|(_, cell)| cell.numeral().is_value());
                series.names.push(sum(names.map(|&column| hash(column, row.get(column)))));
                series.shapes.push(sum(filled.map(|(column, _)| hash(column, Cell::Empty))));
                series.times.push(time.as_nanos());
                series.rows.push(row);
            }
        }
        series
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    /// How many different names there are.
    pub(super) fn count(&self) -> usize {
        distinct(&self.names)
    }

    /// How many rows have the time of an earlier one of their series.
    pub(super) fn repeats(&self) -> usize {
        self.count_repeats(&self.names)
    }

    /// As [`repeats`](Self::repeats), if `column` were no part of the names.
    pub(super) fn repeats_without(&self, column: usize) -> usize {
        self.count_repeats(&combine(&self.names, &self.labels(column), u64::wrapping_sub))
    }

    /// How many rows go back in time or repeat it, if `column` were no part of the names.
    pub(super) fn clashes_without(&self, column: usize) -> usize {
        self.count_overlaps(&combine(&self.names, &self.labels(column), u64::wrapping_sub))
    }

    pub(super) fn distinct_cells(&self, column: usize) -> usize {
        distinct(&self.labels(column))
    }

    /// How often a series' time steps forward, and how often back.
    pub(super) fn steps(&self) -> (usize, usize) {
        self.pairs(&self.names).fold((0, 0), |(up, down), (before, row)| {
            let (before, time) = (self.times[before], self.times[row]);
            (up + usize::from(time > before), down + usize::from(time < before))
        })
    }

    /// Of the `suspects`, the likeliest columns that tell merged series apart.
    /// Among equals, the earlier is taken.
    pub(super) fn tell_apart(&self, mut suspects: Vec<(usize, Prior)>) -> Vec<usize> {
        suspects.sort_by_key(|&(_, prior)| prior);
        let suspects = suspects.into_iter().take(8 * MAX_COLUMNS).filter_map(|(column, prior)| {
            let labels = self.labels(column);
            let is_plausible = (2..=self.len() / MIN_SERIES_ROWS).contains(&distinct(&labels));
            is_plausible.then_some(Suspect { column, prior, labels })
        });
        let suspects: Vec<_> = suspects.take(MAX_COLUMNS).collect();
        // Rows that are shuffled overlap under any names, but need not repeat a time.
        let measures: [Clashes<'a>; 2] = [Self::count_overlaps, Self::count_repeats];
        let explained = measures.into_iter().find_map(|it| self.explain(&suspects, it));
        let mut found = explained.unwrap_or_default();
        for suspect in suspects.iter().filter(|it| it.prior <= Prior::Likely) {
            let names = self.names_with(&found);
            let is_needed = suspect.prior == Prior::Needed && self.are_long(&names, suspect);
            if self.alternates(&names, suspect)
                && (is_needed || self.ends_a_zigzag(&names, suspect))
            {
                found.push(suspect);
            }
        }
        found.iter().map(|it| it.column).collect()
    }

    /// Whether the values go from one level to another as the cells of `column` take turns.
    pub(super) fn zigzags_with(&self, column: usize) -> bool {
        let suspect = Suspect { column, prior: Prior::Counter, labels: self.labels(column) };
        self.alternates(&self.names, &suspect) && self.ends_a_zigzag(&self.names, &suspect)
    }

    /// The fewest and likeliest `suspects` under which nearly no `clashes` are left.
    fn explain<'s>(
        &self,
        suspects: &'s [Suspect],
        clashes: Clashes<'a>,
    ) -> Option<Vec<&'s Suspect>> {
        let before = Some(clashes(self, &self.names)).filter(|&count| count > 0)?;
        let is_proved = |it: &Suspect| {
            // A counter parts the rows of one second too, and a cycle's own time starts again.
            let may_count = it.prior == Prior::Counter || self.may_be_rounded();
            let is_no_counter = it.prior == Prior::Unread
                || (self.times[0] > CALENDAR_TIMES
                    && !(may_count && self.alternates(&self.names, it)));
            (is_no_counter && clashes(self, &self.names_with(&[it])) == 0)
                || self.ends_a_zigzag(&self.names, it)
        };
        [false, true].into_iter().find_map(|widened| {
            let is_tried = |it: &&Suspect| it.prior <= Prior::Likely || (widened && is_proved(it));
            let mut kept: Vec<_> = suspects.iter().filter(is_tried).collect();
            kept.sort_by_cached_key(|it| (it.prior, distinct(&it.labels)));
            for at in (0..kept.len()).rev() {
                let with = self.names_with(&kept);
                let without = combine(&with, &kept[at].labels, u64::wrapping_sub);
                let cured = clashes(self, &without).saturating_sub(clashes(self, &with));
                // A repeated hour clashes too, but with few of the rows that a zone's name parts.
                if cured == 0 || 4 * cured < split_off(&without, &with) {
                    kept.remove(at);
                }
            }
            let names = self.names_with(&kept);
            let are_long = distinct(&names) * MIN_SERIES_ROWS <= self.len();
            (are_long && 8 * clashes(self, &names) <= before).then_some(kept)
        })
    }

    /// Whether the times may repeat only because they are cut to the second, or to the day.
    fn may_be_rounded(&self) -> bool {
        let steps = self.times.windows(2).map(|pair| pair[0].abs_diff(pair[1]));
        steps.filter(|&step| step > 0).min().is_none_or(|step| step <= SECOND || step >= DAY)
    }

    /// Whether the series keep enough rows to be judged, once the `suspect` parts them.
    fn are_long(&self, names: &Labels, suspect: &Suspect) -> bool {
        distinct(&combine(names, &suspect.labels, u64::wrapping_add)) * MIN_ZIGZAG_ROWS
            <= self.len()
    }

    /// Whether the suspect's cell keeps changing within a series, unlike the id of a batch.
    fn alternates(&self, names: &Labels, Suspect { labels, .. }: &Suspect) -> bool {
        let changes = self.pairs(names).filter(|&(one, other)| labels[one] != labels[other]);
        4 * changes.count() >= self.len()
    }

    /// Whether some column's values take far smaller steps once the `suspect` parts the rows.
    fn ends_a_zigzag(&self, names: &Labels, suspect: &Suspect) -> bool {
        let parted = combine(names, &suspect.labels, u64::wrapping_add);
        let Some(first) = self.rows.first() else { return false };
        let measured = first.cells().filter(|(column, cell)| {
            number(*cell).is_some() && !self.time_columns.contains(column)
        });
        self.are_long(names, suspect)
            && measured.take(MAX_COLUMNS).any(|(column, _)| {
                let values: Vec<_> = self.rows.iter().map(|it| number(it.get(column))).collect();
                let travel = |names| -> f64 {
                    let step = |(a, b): (usize, usize)| Some((values[a]? - values[b]?).abs());
                    self.pairs(names).filter_map(step).sum()
                };
                // A column that stands still in each part is only another name for them.
                let after = travel(&parted);
                after > 0.0 && 3.0 * after < travel(names)
            })
    }

    fn count_repeats(&self, names: &Labels) -> usize {
        let keys: HashSet<_> = self.keys(names).zip(&self.times).collect();
        self.len() - keys.len()
    }

    /// How many rows do not get further in time than their series has been.
    fn count_overlaps(&self, names: &Labels) -> usize {
        let count = |newest_first: bool| {
            let mut furthest = HashMap::default();
            let rows = self.keys(names).zip(&self.times).filter(|&(key, &time)| {
                let time = Some(if newest_first { !time } else { time });
                let known = furthest.entry(key).or_insert(None);
                std::mem::replace(known, time.max(*known)) >= time
            });
            rows.count()
        };
        count(false).min(count(true))
    }

    /// Each row's number after that of the row before it in its series.
    fn pairs(&self, names: &Labels) -> impl Iterator<Item = (usize, usize)> {
        let mut last = HashMap::default();
        let rows = self.keys(names).enumerate();
        rows.filter_map(move |(row, key)| Some((last.insert(key, row)?, row)))
    }

    fn keys(&self, names: &Labels) -> impl Iterator<Item = (u64, u64)> {
        names.iter().copied().zip(self.shapes.iter().copied())
    }

    fn labels(&self, column: usize) -> Labels {
        self.rows.iter().map(|row| hash(column, row.get(column))).collect()
    }

    fn names_with(&self, suspects: &[&Suspect]) -> Labels {
        let add = |names, it: &&Suspect| combine(&names, &it.labels, u64::wrapping_add);
        suspects.iter().fold(self.names.clone(), add)
    }
}

/// How many rows are not in the largest of the `parts` that their series falls into.
fn split_off(series: &Labels, parts: &Labels) -> usize {
    let mut sizes = HashMap::<_, usize>::default();
    series.iter().zip(parts).for_each(|key| *sizes.entry(key).or_default() += 1);
    let mut sizes: Vec<_> = sizes.into_iter().map(|((of, _), size)| (of, Reverse(size))).collect();
    sizes.sort_unstable();
    sizes.dedup_by_key(|&mut (of, _)| of);
    series.len() - sizes.iter().map(|(_, Reverse(size))| size).sum::<usize>()
}

fn hash(column: usize, cell: Cell<'_>) -> u64 {
    let of = |bytes: &[u8]| xxh3_64_with_seed(bytes, column as u64);
    match cell {
        Cell::Float(value) => of(&value.to_le_bytes()),
        Cell::Integer(value) => of(&value.to_le_bytes()),
        Cell::Time(time) | Cell::LocalTime(time) => of(&time.as_nanos().to_le_bytes()),
        _ => of(&cell.text()),
    }
}

/// A cell's value, near enough: `1,234` counts as a fraction.
fn number(cell: Cell<'_>) -> Option<f64> {
    match cell.numeral() {
        Numeral::Plain(value) | Numeral::Marked(value, _) => Some(value),
        Numeral::Either { fraction, .. } => Some(fraction),
        Numeral::Missing | Numeral::Text => None,
    }
}

fn sum(hashes: impl Iterator<Item = u64>) -> u64 {
    hashes.fold(0, u64::wrapping_add)
}

fn combine(one: &Labels, other: &Labels, by: fn(u64, u64) -> u64) -> Labels {
    one.iter().zip(other).map(|(&one, &other)| by(one, other)).collect()
}

fn distinct(labels: &Labels) -> usize {
    labels.iter().collect::<HashSet<_>>().len()
}
