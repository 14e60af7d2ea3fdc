//! What a result must give to be written.

use serde::Serializer;

use super::Cell;
use crate::{
    event::{Sensor, Timestamp},
    model::Finding,
};

/// A result that an [`Encoder`](super::Encoder) can spell.
pub trait Row {
    /// Gives its cells in the order of the columns.
    fn cells(&self, put: impl FnMut(Cell<'_>));

    /// The sensor and time that it is about, by which a broker may keep rows together.
    fn about(&self) -> Option<(&Sensor, Timestamp)> {
        None
    }

    /// The finding that it is, if any. N-Triples can say nothing else.
    fn finding(&self) -> Option<&Finding> {
        None
    }
}

/// Serialises `row` as a map from its `columns` to its cells.
pub(super) fn serialize<S: Serializer>(
    row: &impl Row,
    columns: &[&str],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    use serde::ser::SerializeMap;
    let mut map = serializer.serialize_map(Some(columns.len()))?;
    let (mut columns, mut outcome) = (columns.iter(), Ok(()));
    row.cells(|cell| {
        if let (Ok(()), Some(column)) = (&outcome, columns.next()) {
            outcome = map.serialize_entry(column, &cell);
        }
    });
    outcome.and_then(|()| map.end())
}
