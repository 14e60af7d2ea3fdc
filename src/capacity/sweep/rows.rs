//! A sweep's results as typed rows, with all their digits.

use super::{Sweep, case::extent};
use crate::format::{Cell, Row};

/// As in the CSV file. A window that is a length of time is in seconds.
pub(crate) const COLUMNS: [&str; 11] = [
    "model",
    "window",
    "clusters",
    "threads",
    "readings_per_s",
    "min_readings_per_s",
    "max_readings_per_s",
    "speedup",
    "readings",
    "repeats",
    "cores",
];

struct Named {
    model: String,
    row: super::Row,
    repeats: usize,
    cores: usize,
}

impl Sweep {
    pub(crate) fn into_rows(self) -> Vec<impl Row> {
        let Self { model, rows, repeats, cores, .. } = self;
        rows.into_iter().map(|row| Named { model: model.clone(), row, repeats, cores }).collect()
    }
}

impl Row for Named {
    fn cells(&self, put: impl FnMut(Cell<'_>)) {
        let (super::Row { case, rate, base, .. }, count) = (&self.row, |it| Cell::Count(it as u64));
        let window = case.window.map_or(Cell::Empty, |window| Cell::Number(extent(window).0));
        let clusters = case.clusters.map_or(Cell::Empty, count);
        let setting = [Cell::Text(&self.model), window, clusters, count(rate.threads())];
        let rates = [rate.median(), rate.min(), rate.max(), rate.median() / base].map(Cell::Number);
        let method = [Cell::Count(rate.readings()), count(self.repeats), count(self.cores)];
        setting.into_iter().chain(rates).chain(method).for_each(put);
    }
}
