//! How a batch falls into rows, so that the splitter can work once a row, not once a reading.
//!
//! Whoever decodes the readings draws the outline, while they are still in that core's cache.

use std::{hash::BuildHasher, ops::Range};

use foldhash::fast::FixedState;

use crate::event::Reading;

/// How many rows are remembered by their first sensor. Forgetting one costs only time.
const REMEMBERED: usize = 1 << 12;

/// Consecutive readings of one machine at one time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RowSpan {
    start: u32,
    length: u32,
    /// Where an earlier row with the same sensors starts, or else this one.
    like: u32,
}

impl RowSpan {
    /// Its place among the batch's readings.
    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.length) as usize
    }

    /// The place of an earlier row that has the same sensors in the same order.
    #[inline]
    pub(super) fn model(self) -> Option<Range<usize>> {
        (self.like < self.start).then(|| Self { start: self.like, ..self }.range())
    }
}

/// The rows that a batch begins with. Whatever removes or moves readings must clear it.
#[derive(Debug, Default)]
pub(crate) struct Outline {
    rows: Vec<RowSpan>,
    /// By the hash of its first sensor, a row's number. An entry is only ever a guess.
    latest: Vec<u32>,
}

impl Outline {
    pub(crate) fn rows(&self) -> &[RowSpan] {
        &self.rows
    }

    pub(crate) fn clear(&mut self) {
        self.rows.clear();
    }

    /// Adds the rows of those `readings` that it does not cover yet.
    pub(crate) fn extend(&mut self, readings: &[Reading]) {
        self.latest.resize(REMEMBERED, 0);
        let readings = &readings[..readings.len().min(u32::MAX as usize)];
        let mut start = self.rows.last().map_or(0, |row| row.range().end);
        while let ahead @ [first, ..] = &readings[start..] {
            let hash = FixedState::default().hash_one(first.sensor()) as usize;
            let number = &mut self.latest[hash % REMEMBERED];
            let is_repeated = |row: &&RowSpan| {
                let is_alike = |(old, new): (&Reading, &Reading)| {
                    new.time() == first.time() && new.sensor() == old.sensor()
                };
                let model = &readings[row.range()];
                model.len() <= ahead.len() && model.iter().zip(ahead).all(is_alike)
            };
            let row = match self.rows.get(*number as usize).filter(is_repeated) {
                Some(&model) => RowSpan { start: start as u32, ..model },
                None => {
                    *number = self.rows.len() as u32;
                    let length = ahead.iter().take_while(|it| first.is_beside(it)).count();
                    RowSpan { start: start as u32, length: length as u32, like: start as u32 }
                }
            };
            self.rows.push(row);
            start = row.range().end;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{Sensor, Timestamp};

    fn reading(second: i64, machine: u8, sensor: u8) -> Reading {
        let sensor = Sensor::new(&machine.to_string(), &sensor.to_string());
        Reading::new(sensor, Timestamp::from_secs(second), 0.0)
    }

    #[test]
    fn machines_that_take_turns_repeat_their_first_rows() {
        let readings: Vec<_> =
            itertools::iproduct!(0..3, 0..2, 0..4).map(|(t, m, s)| reading(t, m, s)).collect();
        let mut outline = Outline::default();
        outline.extend(&readings);
        let models: Vec<_> = outline.rows().iter().map(|row| row.model()).collect();
        assert_eq!(models, [None, None, Some(0..4), Some(4..8), Some(0..4), Some(4..8)]);
    }

    #[test]
    fn what_it_says_holds_for_any_readings() {
        let (mut random, mut outline, mut repeats) =
            (fastrand::Rng::with_seed(1), Outline::default(), 0);
        for _ in 0..300 {
            let mut readings = Vec::new();
            outline.clear();
            for _ in 0..random.usize(..30) {
                let (second, machine) = (random.i64(0..3), random.u8(..2));
                let sensors = random.u8(..2)..random.u8(2..5);
                readings.extend(sensors.map(|sensor| reading(second, machine, sensor)));
                if random.bool() {
                    outline.extend(&readings);
                }
            }
            outline.extend(&readings);
            assert!(outline.rows().iter().flat_map(|row| row.range()).eq(0..readings.len()));
            for row in outline.rows() {
                let own = &readings[row.range()];
                assert!(own.iter().all(|reading| own[0].is_beside(reading)));
                if let Some(model) = row.model() {
                    let sensors = readings[model].iter().map(Reading::sensor);
                    assert!(sensors.eq(own.iter().map(Reading::sensor)));
                    repeats += 1;
                }
            }
        }
        assert!(repeats > 1000, "{repeats}");
    }
}
