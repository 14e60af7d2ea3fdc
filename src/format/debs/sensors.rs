//! Which dimensions of a machine are sensors.

use foldhash::HashMap;

use super::Metadata;
use crate::event::Sensor;

/// Dimensions are numbered as the cells of a CSV row, after machine, date, time and cycle.
pub(super) const FIRST_DIMENSION: usize = 4;
/// The cells of a row in the challenge's own data.
pub(super) const USUAL_WIDTH: usize = 121;
const TEXT_DIMENSION: usize = 105;
/// How many sensors that no metadata lists are kept ready, so that their number is no burden.
const MAX_KEPT: usize = 1 << 17;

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
    /// Every numeric one, kept by machine and width, and counted.
    All(HashMap<(u64, usize), Vec<Dimension>>, usize),
}

impl Sensors {
    pub(super) fn new(metadata: Option<Metadata>) -> Self {
        metadata.map_or_else(|| Self::All(HashMap::default(), 0), Self::Listed)
    }

    /// The dimensions to read from a row of `width` cells, ascending; `None` if the metadata
    /// does not list the machine. Listed dimensions may lie beyond the row.
    #[inline]
    pub(super) fn of(&mut self, machine: u64, width: usize) -> Option<&[Dimension]> {
        match self {
            Self::Listed(metadata) => metadata.dimensions(machine),
            Self::All(kept, count) => {
                if *count > MAX_KEPT {
                    (*kept, *count) = Default::default();
                }
                Some(kept.entry((machine, width)).or_insert_with(|| {
                    *count += width.max(1);
                    let numbers = (FIRST_DIMENSION..width).filter(|&it| it != TEXT_DIMENSION);
                    numbers.map(|number| Dimension::new(machine, number)).collect()
                }))
            }
        }
    }

    /// The fewest cells that hold every listed dimension.
    pub(super) fn least_width(&self) -> usize {
        let Self::Listed(metadata) = self else { return 0 };
        metadata.highest_dimension() + 1
    }

    /// For the line that says how an input is read.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Listed(metadata) => {
                format!("sensors from the metadata ({})", metadata.sensors().count())
            }
            Self::All(..) => "no metadata, so every numeric dimension is a sensor".to_owned(),
        }
    }
}
