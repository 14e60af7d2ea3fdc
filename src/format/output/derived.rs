//! The columns of `rules`.

use super::{Cell, Row};
use crate::{
    cep::rules::Derived,
    event::{Sensor, Timestamp},
};

impl Row for Derived {
    fn cells(&self, mut put: impl FnMut(Cell<'_>)) {
        put(Cell::Time(self.reading.time()));
        put(Cell::Text(self.reading.sensor().machine()));
        put(Cell::Text(self.reading.sensor().name()));
        put(Cell::Number(self.reading.value()));
        put(Cell::Text(&self.rule));
        put(Cell::Id(self.id));
    }

    fn about(&self) -> Option<(&Sensor, Timestamp)> {
        Some((self.reading.sensor(), self.reading.time()))
    }
}
