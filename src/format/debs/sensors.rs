//! Which dimensions of a machine are sensors.

use super::Metadata;
use crate::event::Sensor;

/// Dimensions are numbered as the cells of a CSV row, after machine, date, time and cycle.
pub(super) const FIRST_DIMENSION: usize = 4;
/// The cells of a row in the challenge's own data.
pub(super) const USUAL_WIDTH: usize = 121;
const TEXT_DIMENSION: usize = 105;

/// A dimension that is read.
#[derive(Clone, Debug)]
pub(super) struct Dimension {
    pub(super) number: usize,
    pub(super) sensor: Sensor,
}

impl Dimension {
    pub(super) fn new(machine: u64, number: usize) -> Self {
        let (mut first, mut second) = (itoa::Buffer::new(), itoa::Buffer::new());
        Self { number, sensor: Sensor::new(first.format(machine), second.format(number)) }
    }
}

/// The dimensions to read.
#[derive(Clone, Debug)]
pub(super) enum Sensors {
    Listed(Metadata),
    /// Every numeric one. Those of the last machine and width asked for are kept.
    All {
        last: Option<(u64, usize)>,
        dimensions: Vec<Dimension>,
    },
}

impl Sensors {
    pub(super) fn new(metadata: Option<Metadata>) -> Self {
        metadata.map_or(Self::All { last: None, dimensions: Vec::new() }, Self::Listed)
    }

    /// The dimensions to read from a row of `width` cells, ascending; `None` if the metadata
    /// does not list the machine. Listed dimensions may lie beyond the row.
    #[inline]
    pub(super) fn of(&mut self, machine: u64, width: usize) -> Option<&[Dimension]> {
        match self {
            Self::Listed(metadata) => metadata.dimensions(machine),
            Self::All { last, dimensions } => {
                if last.replace((machine, width)) != Some((machine, width)) {
                    let numbers = (FIRST_DIMENSION..width).filter(|&n| n != TEXT_DIMENSION);
                    dimensions.clear();
                    dimensions.extend(numbers.map(|number| Dimension::new(machine, number)));
                }
                Some(dimensions)
            }
        }
    }

    /// For the line that says how an input is read.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Listed(metadata) => {
                format!("sensors from the metadata ({})", metadata.sensors().count())
            }
            Self::All { .. } => "no metadata, so every numeric dimension is a sensor".to_owned(),
        }
    }
}
