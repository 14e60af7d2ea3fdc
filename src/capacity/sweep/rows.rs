//! A sweep's results as typed rows, with all their digits.

use super::{Sweep, case::extent};
use crate::format::{Cell, Row};

/// As in the CSV files. A window that is a length of time is in seconds.
pub(crate) const COLUMNS: [&str; 13] = [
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
    "cpu_s",
    "cores_free",
];

struct Named {
    row: super::Row,
    cores: usize,
}

impl Sweep {
    pub(crate) fn into_rows(self) -> Vec<impl Row> {
        self.rows.into_iter().map(|row| Named { row, cores: self.cores }).collect()
    }
}

impl Row for Named {
    fn cells(&self, put: impl FnMut(Cell<'_>)) {
        let (super::Row { model, case, rate, base, .. }, count) =
            (&self.row, |it| Cell::Count(it as u64));
        let window = case.window.map_or(Cell::Empty, |window| Cell::Number(extent(window).0));
        let clusters = case.clusters.map_or(Cell::Empty, count);
        let setting = [Cell::Text(model), window, clusters, count(rate.threads())];
        let rates = [rate.median(), rate.min(), rate.max(), rate.median() / base].map(Cell::Number);
        let method = [Cell::Count(rate.readings()), count(rate.repeats()), count(self.cores)];
        let machine = [rate.cpu_time().as_secs_f64(), rate.free_cores()].map(Cell::Number);
        setting.into_iter().chain(rates).chain(method).chain(machine).for_each(put);
    }
}
