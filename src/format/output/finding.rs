//! The columns of `detect`.

use super::{Cell, Row, challenge::Anomaly};
use crate::model::Finding;

pub(crate) const FINDING_COLUMNS: &[&str] = &[
    "timestamp",
    "machine",
    "sensor",
    "index",
    "value",
    "score",
    "probability",
    "start_time",
    "start_index",
    "id",
    "status",
    "incident",
];

impl Row for Finding {
    #[inline]
    fn cells(&self, mut put: impl FnMut(Cell<'_>)) {
        let (reading, verdict) = (self.reading(), self.verdict());
        put(Cell::Time(reading.time()));
        put(Cell::Text(self.sensor().machine()));
        put(Cell::Text(self.sensor().name()));
        put(Cell::Count(self.index()));
        put(Cell::Number(reading.value()));
        put(Cell::Number(self.score()));
        put(verdict.and_then(|v| v.probability()).map_or(Cell::Empty, Cell::Number));
        put(verdict.and_then(|v| v.start_time()).map_or(Cell::Empty, Cell::Time));
        put(verdict.and_then(|v| v.start_index()).map_or(Cell::Empty, Cell::Count));
        put(Cell::Id(self.id()));
        put(Cell::Empty);
        put(Cell::Empty);
    }

    fn anomaly(&self) -> Option<Anomaly<'_>> {
        let verdict = self.verdict().filter(|verdict| verdict.is_anomaly())?;
        Some(Anomaly {
            sensor: self.sensor(),
            start_index: verdict.start_index().unwrap_or(self.index()),
            probability: verdict.probability().unwrap_or(1.0 - verdict.score()),
        })
    }
}
