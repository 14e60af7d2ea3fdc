//! A machine's recent rows, for charts. As in a round-robin database, the older, the coarser.

use std::collections::VecDeque;

use indexmap::IndexMap;

use crate::{
    event::{Sensor, Timestamp},
    model::Comparison,
    report::{CloseUp, Point, Span},
};

/// How many rows make one slice of each archive.
const STRIDES: [u32; 4] = [1, 16, 256, 4096];
/// The memory for all machines' histories, unless that would leave an archive too few slices.
const BYTES: usize = 128 << 20;
const FEWEST_SLICES: usize = 128;

/// How many slices each archive has room for in a plant of this size.
pub(super) fn room(machines: usize, sensors: usize) -> usize {
    let slices = machines * (size_of::<Slice>() + 16) + sensors * size_of::<Cell>();
    (BYTES / STRIDES.len() / slices.max(1)).max(FEWEST_SLICES)
}

#[derive(Debug, Default)]
pub(super) struct History {
    columns: IndexMap<Sensor, Column>,
    archives: [VecDeque<Slice>; STRIDES.len()],
}

#[derive(Debug)]
struct Column {
    /// Its first value. Cells are measured from it, so that their few digits suffice.
    origin: f64,
    is_rate: bool,
}

/// Successive rows, from the one at `time`.
#[derive(Debug)]
struct Slice {
    time: Timestamp,
    rows: u32,
    cells: Box<[Cell]>,
}

/// One sensor in one slice: its extremes, and the means of what was seen and expected.
#[derive(Clone, Copy, Debug)]
struct Cell {
    low: f32,
    high: f32,
    seen: f32,
    expected: f32,
}

impl Cell {
    const EMPTY: Self = Self { low: f32::NAN, high: f32::NAN, seen: f32::NAN, expected: f32::NAN };

    /// Takes in a `row`, which has this `share` in the means.
    fn add(&mut self, row: Self, share: f32) {
        if self.seen.is_nan() {
            *self = row;
        } else if !row.seen.is_nan() {
            (self.low, self.high) = (self.low.min(row.low), self.high.max(row.high));
            self.seen += share * (row.seen - self.seen);
            self.expected += share * (row.expected - self.expected);
        }
    }
}

impl History {
    /// Adds a row, and keeps each archive within its `room`.
    pub(super) fn add(&mut self, time: Timestamp, row: &[Comparison], room: usize) {
        // A clock that was set back overwrites the time that it goes through again.
        for archive in &mut self.archives {
            while archive.pop_back_if(|slice| slice.time > time).is_some() {}
        }
        let cells = self.cells(row);
        for (archive, stride) in self.archives.iter_mut().zip(STRIDES) {
            match archive.back_mut() {
                Some(last) if last.rows < stride && last.cells.len() == cells.len() => {
                    last.rows += 1;
                    let share = (last.rows as f32).recip();
                    last.cells.iter_mut().zip(&cells).for_each(|(cell, &new)| cell.add(new, share));
                }
                _ => {
                    archive.drain(..(archive.len() + 1).saturating_sub(room));
                    archive.push_back(Slice { time, rows: 1, cells: cells[..].into() });
                }
            }
        }
    }

    fn cells(&mut self, row: &[Comparison]) -> Vec<Cell> {
        let mut cells = vec![Cell::EMPTY; self.columns.len()];
        for (guess, &Comparison { ref sensor, seen, expected, is_rate }) in row.iter().enumerate() {
            let new = Column { origin: seen, is_rate };
            let at = match self.columns.get_index(guess) {
                Some((known, _)) if known == sensor => guess,
                _ => self.columns.get_index_of(sensor).unwrap_or_else(|| {
                    cells.push(Cell::EMPTY);
                    self.columns.insert_full(sensor.clone(), Column { ..new }).0
                }),
            };
            if self.columns[at].is_rate != is_rate {
                // Totals and rates do not belong in one chart.
                self.columns[at] = new;
                let old = self.archives.iter_mut().flatten().filter_map(|it| it.cells.get_mut(at));
                old.for_each(|cell| *cell = Cell::EMPTY);
            }
            let origin = self.columns[at].origin;
            let [seen, expected] =
                [seen, expected].map(|it| (it - origin).clamp(-1e37, 1e37) as f32);
            cells[at] = Cell { low: seen, high: seen, seen, expected };
        }
        cells
    }

    /// The times of the first and the last row that it holds.
    pub(super) fn span(&self) -> Option<Span> {
        let first = self.archives.iter().filter_map(VecDeque::front).map(|it| it.time).min()?;
        Some((first, self.archives[0].back()?.time))
    }

    /// The time of the row so many before the last, or else of the earliest that is kept singly.
    pub(super) fn time_before(&self, rows: usize) -> Option<Timestamp> {
        self.archives[0].get(self.archives[0].len().saturating_sub(rows)).map(|slice| slice.time)
    }

    /// A `sensor` within a span of time, each part of that as finely as it is kept.
    pub(super) fn close_up(&self, sensor: &Sensor, (first, last): Span) -> CloseUp {
        let mut close_up = CloseUp::new(sensor.clone());
        let Some((at, _, column)) = self.columns.get_full(sensor) else { return close_up };
        close_up.is_rate = column.is_rate;
        for (level, archive) in self.archives.iter().enumerate().rev() {
            let finer = self.archives[..level].iter().filter_map(VecDeque::front);
            let finer = finer.map(|slice| slice.time).min().unwrap_or(Timestamp::MAX);
            let slices = archive.range(archive.partition_point(|it| it.time < first)..);
            for Slice { time, rows, cells } in
                slices.take_while(|it| it.time <= last && it.time < finer)
            {
                let Some(cell) = cells.get(at).filter(|cell| !cell.seen.is_nan()) else { continue };
                let [low, high, seen, expected] = [cell.low, cell.high, cell.seen, cell.expected]
                    .map(|it| column.origin + f64::from(it));
                let [seen, expected] = [seen, expected].map(|mean| mean * f64::from(*rows));
                close_up.push(Point {
                    time: *time,
                    rows: (*rows).into(),
                    low,
                    high,
                    seen,
                    expected,
                });
            }
        }
        close_up
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_bounded_and_keeps_an_old_spike_and_each_recent_row() {
        let (sensor, mut history) = (Sensor::new("m", "s"), History::default());
        for row in 0..600_000 {
            let seen = 1e9 + if row == 200_000 { 500.0 } else { (row % 7) as f64 };
            let row_of = Comparison { sensor: sensor.clone(), seen, expected: 1e9, is_rate: false };
            history.add(Timestamp::from_secs(row), &[row_of], FEWEST_SLICES);
        }
        assert!(history.archives.iter().all(|archive| archive.len() == FEWEST_SLICES));
        let all = history.close_up(&sensor, history.span().unwrap());
        let spikes: Vec<_> = all.points().iter().filter(|it| it.high == 1e9 + 500.0).collect();
        assert!(spikes.len() == 1 && spikes[0].time <= Timestamp::from_secs(200_000));
        let recent = history.close_up(&sensor, (Timestamp::from_secs(599_900), Timestamp::MAX));
        let seen = recent.points().iter().map(|point| point.seen - 1e9);
        assert!(seen.eq((599_900..600_000).map(|row| f64::from(row % 7))));
    }
}
