//! Which dimensions of a machine are sensors.

use foldhash::HashMap;

use super::{
    Metadata,
    dimension::{Dimension, FIRST_DIMENSION},
};

/// In the challenge's data, this dimension holds text.
const TEXT_DIMENSION: usize = 105;
/// With no metadata, how many sensors are cached. The bound keeps one-off machines from piling up.
const MAX_CACHED: usize = 1 << 17;

/// The dimensions to read.
#[derive(Clone, Debug)]
pub(super) enum SensorSet {
    Listed(Metadata),
    /// Every numeric dimension. The `cache` is by machine and row width, and holds `count` sensors.
    All {
        cache: HashMap<(u64, usize), Vec<Dimension>>,
        count: usize,
    },
}

impl SensorSet {
    pub(super) fn new(metadata: Option<Metadata>) -> Self {
        metadata.map_or_else(|| Self::All { cache: HashMap::default(), count: 0 }, Self::Listed)
    }

    /// The dimensions to read from a row of `width` cells, ascending; `None` if the metadata
    /// does not list the machine. Listed dimensions may lie beyond the row.
    #[inline]
    pub(super) fn of(&mut self, machine: u64, width: usize) -> Option<&[Dimension]> {
        match self {
            Self::Listed(metadata) => metadata.dimensions(machine),
            Self::All { cache, count } => {
                if *count > MAX_CACHED {
                    (*cache, *count) = (HashMap::default(), 0);
                }
                Some(cache.entry((machine, width)).or_insert_with(|| {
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

    /// Where the sensors come from, for the summary of an input.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Listed(metadata) => {
                format!("sensors from the metadata ({})", metadata.sensors().count())
            }
            Self::All { .. } => "no metadata, so every numeric dimension is a sensor".to_owned(),
        }
    }
}
