//! The formats of the DEBS 2017 Grand Challenge.
//!
//! Its data, as CSV or N-Triples, is read by [`Files`](crate::connector::Files). Its
//! [`Metadata`] says which sensors are modelled, and how.

mod csv;
mod dimension;
mod literal;
mod metadata;
mod ntriples;
mod sensors;
#[cfg(test)]
mod tests;
mod triple;

pub use metadata::{Metadata, Settings};

use super::Decoder;
use crate::error::Result;

/// The decoder for an input that begins with `head`, if it is in a format of the challenge.
pub(super) fn recognise(
    head: &[u8],
    metadata: Option<&Metadata>,
) -> Result<Option<Box<dyn Decoder>>> {
    let sensors = sensors::SensorSet::new(metadata.cloned());
    if let Some(dialect) = csv::Dialect::recognise(head, metadata.is_some()) {
        return Ok(Some(Box::new(csv::Csv::new(dialect, sensors))));
    }
    if ntriples::recognise(head)? {
        return Ok(Some(Box::new(ntriples::NTriples::new(sensors))));
    }
    Ok(None)
}
