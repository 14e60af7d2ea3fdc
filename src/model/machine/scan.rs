//! Decides when a machine's readings make a row.
//!
//! Readings with one time are an *instant*. An instant ends a row if one of its sensors has
//! reported before, in or since the instant that ended the last row. So every line of a wide table
//! is a row, and sensors that report at their own offsets make rows at the pace of the fastest.

use crate::event::{Patience, Streak, Timestamp};

#[derive(Clone, Debug)]
pub(super) struct Scan {
    /// The machine's clock.
    pub(super) time: Timestamp,
    pub(super) late: Streak,
    /// The number of the latest instant, from 1, and of the one that ended the last row.
    pub(super) instant: u64,
    pub(super) row_end: u64,
    /// Whether the latest instant still takes readings, and whether it ends a row.
    pub(super) is_open: bool,
    pub(super) is_due: bool,
}

impl Scan {
    pub(super) fn new() -> Self {
        let (time, late) = (Timestamp::MIN, Streak::default());
        Self { time, late, instant: 0, row_end: 0, is_open: false, is_due: false }
    }

    /// The time that a reading at `time` counts for: a late one joins the present.
    #[inline]
    pub(super) fn place(&mut self, time: Timestamp) -> Timestamp {
        let is_set_back = self.late.sets_back(time, time < self.time, Patience::USUAL);
        if is_set_back { time } else { time.max(self.time) }
    }

    /// Whether the open instant can take a reading at `time` of a sensor last `heard` in that one.
    #[inline]
    pub(super) fn admits(&self, time: Timestamp, heard: u64) -> bool {
        self.is_open && time == self.time && heard != self.instant
    }

    pub(super) fn open(&mut self, time: Timestamp) {
        (self.time, self.is_open) = (time, true);
        self.instant += 1;
    }

    /// Notes a reading of a sensor that was last `heard` in that instant, or else in 0.
    #[inline]
    pub(super) fn hear(&mut self, heard: &mut u64) {
        self.is_due |= *heard >= self.row_end;
        *heard = self.instant;
    }

    /// Closes the open instant, if there is one, and says whether that ends a row.
    pub(super) fn close(&mut self) -> bool {
        self.is_open = false;
        if self.is_due {
            self.row_end = self.instant;
        }
        std::mem::take(&mut self.is_due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds at which readings of (sensor, second) end a row.
    fn rows(readings: &[(usize, i64)]) -> Vec<i64> {
        let (mut scan, mut heard, mut rows) = (Scan::new(), [0; 3], Vec::new());
        for &(sensor, second) in readings {
            let time = scan.place(Timestamp::from_secs(second));
            if !scan.admits(time, heard[sensor]) {
                rows.extend(scan.close().then_some(scan.time));
                scan.open(time);
            }
            scan.hear(&mut heard[sensor]);
        }
        rows.extend(scan.close().then_some(scan.time));
        rows.iter().map(|time| time.as_nanos() / 1_000_000_000).collect()
    }

    #[test]
    fn every_line_of_a_wide_table_is_a_row_even_with_gaps_and_equal_times() {
        let lines = [(0, 1), (1, 1), (1, 2), (0, 3), (1, 3), (0, 3), (1, 3), (1, 4)];
        assert_eq!(rows(&lines), [1, 2, 3, 3, 4]);
    }

    #[test]
    fn sensors_with_offsets_make_one_row_a_round() {
        let readings: Vec<_> = (0..10).map(|second| (second as usize % 3, second)).collect();
        assert_eq!(rows(&readings), [0, 3, 6, 9]);
    }

    #[test]
    fn a_late_reading_joins_the_present() {
        assert_eq!(rows(&[(0, 5), (1, 5), (0, 6), (1, 2), (0, 7)]), [5, 6, 7]);
    }
}
