//! A machine's dimensions, which are numbered as the cells of a CSV row.

use crate::event::Sensor;

/// The cells before it are the machine, date, time and cycle.
pub(super) const FIRST_DIMENSION: usize = 4;
/// The cells of a row in the challenge's own data.
pub(super) const USUAL_WIDTH: usize = 121;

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
