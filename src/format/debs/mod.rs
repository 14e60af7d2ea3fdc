//! The formats of the DEBS 2017 Grand Challenge.
//!
//! Its data, as CSV or N-Triples, is read by [`Files`](crate::connector::Files). Its
//! [`Metadata`] says which sensors are modelled, and how.

mod csv;
mod literal;
mod metadata;
mod ntriples;
mod sensors;
#[cfg(test)]
mod tests;
mod triple;

pub use metadata::{Metadata, Settings};

use super::{Decoder, lines::Lines};
use crate::error::Result;

/// The decoder for an input that begins with `head`, if it is in a format of the challenge.
pub(super) fn recognise(
    head: &[u8],
    metadata: Option<&Metadata>,
) -> Result<Option<Box<dyn Decoder>>> {
    let sensors = sensors::Sensors::new(metadata.cloned());
    if let Some(layout) = csv::Layout::recognise(head, metadata.is_some()) {
        return Ok(Some(Box::new(csv::Csv::new(layout, sensors))));
    }
    if ntriples::recognise(head)? {
        return Ok(Some(Box::new(ntriples::NTriples::new(sensors))));
    }
    Ok(None)
}

/// The lines of `head` that are not blank.
fn first_lines(mut head: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut lines = Lines::default();
    std::iter::from_fn(move || lines.take(&mut head, true))
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
}
