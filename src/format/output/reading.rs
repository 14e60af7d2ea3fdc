//! The columns of `replay` and of `rules`.

use serde::{Serialize, Serializer};

use super::{Cell, Row, row};
use crate::{
    cep::RuleResult,
    event::{Reading, Sensor, Timestamp},
    format::OF_RULES,
};

pub(crate) const READING_COLUMNS: &[&str] = &["timestamp", "machine", "sensor", "value"];

/// Its time, machine, sensor and value.
impl Row for Reading {
    fn cells(&self, mut put: impl FnMut(Cell<'_>)) {
        put(Cell::Time(self.time()));
        put(Cell::Text(self.sensor().machine()));
        put(Cell::Text(self.sensor().name()));
        put(Cell::Number(self.value()));
    }

    fn about(&self) -> Option<(&Sensor, Timestamp)> {
        Some((self.sensor(), self.time()))
    }
}

/// Its reading's cells, and then its rule and id.
impl Row for RuleResult {
    fn cells(&self, mut put: impl FnMut(Cell<'_>)) {
        self.reading().cells(&mut put);
        put(Cell::Text(self.rule()));
        put(Cell::Id(self.id()));
    }

    fn about(&self) -> Option<(&Sensor, Timestamp)> {
        self.reading().about()
    }
}

/// As its row, with the columns of `rules`.
impl Serialize for RuleResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        row::serialize(self, OF_RULES, serializer)
    }
}
