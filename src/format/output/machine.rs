//! The columns of a machine's scores and alerts.

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::{Cell, Row, row};
use crate::{
    event::{Sensor, Timestamp},
    model::MachineFinding,
};

pub(super) const ALERT_COLUMNS: &[&str] = &[
    "timestamp",
    "machine",
    "score",
    "sensors",
    "id",
    "status",
    "alert",
    "start_time",
    "duration",
    "reason",
    "incidents",
    "explanation",
];
pub(super) const SCORE_COLUMNS: &[&str] = ALERT_COLUMNS.split_at(5).0;

/// As its row, with the columns of `detect`.
impl Serialize for MachineFinding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let columns = if self.alert().is_some() { ALERT_COLUMNS } else { SCORE_COLUMNS };
        row::serialize(self, columns, serializer)
    }
}

impl Row for MachineFinding {
    fn cells(&self, mut put: impl FnMut(Cell<'_>)) {
        put(Cell::Time(self.time()));
        put(Cell::Text(self.machine()));
        put(Cell::Number(self.score()));
        put(Cell::Text(&self.sensors().iter().map(Sensor::name).join(";")));
        put(Cell::Id(self.id()));
        let Some(alert) = self.alert() else { return };
        put(Cell::Text(alert.status().name()));
        put(Cell::Id(alert.id()));
        put(Cell::Time(alert.start_time()));
        put(Cell::Number(alert.duration().as_secs_f64()));
        put(alert.status().reason().map_or(Cell::Empty, |reason| Cell::Text(reason.name())));
        put(Cell::Count(alert.incidents()));
        put(Cell::Text(&alert.explanation()));
    }

    fn about(&self) -> Option<(&Sensor, Timestamp)> {
        Some((self.key(), self.time()))
    }
}
