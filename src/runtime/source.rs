use crate::{
    error::Result,
    event::{Reading, Sensor},
};

/// Where a pipeline's readings come from.
///
/// **Invariant:** [`fill`](Self::fill) never holds back a reading to wait for more, and with
/// none at hand it returns within about a tenth of a second. So a reading on a quiet stream
/// comes out at once, and a run can always be ended.
pub trait Source<S = Sensor, V = f64> {
    /// Adds the next readings to the empty `batch`, until it [is full](Batch::is_full) or no
    /// more are at hand.
    ///
    /// Readings added before an error are still processed.
    fn fill(&mut self, batch: &mut Batch<S, V>) -> Result<Flow>;
}

impl<S, V, T: Source<S, V> + ?Sized> Source<S, V> for &mut T {
    fn fill(&mut self, batch: &mut Batch<S, V>) -> Result<Flow> {
        (**self).fill(batch)
    }
}

impl<S, V, T: Source<S, V> + ?Sized> Source<S, V> for Box<T> {
    fn fill(&mut self, batch: &mut Batch<S, V>) -> Result<Flow> {
        (**self).fill(batch)
    }
}

/// What follows the batch that a [`Source`] has just filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// More readings may follow.
    More,
    /// The input has ended.
    End,
}

/// Consecutive readings on their way from a [`Source`] to the splitter.
#[derive(Debug)]
pub struct Batch<S = Sensor, V = f64> {
    pub(crate) readings: Vec<Reading<S, V>>,
    size: usize,
}

impl<S, V> Batch<S, V> {
    /// An empty batch that is full at `size` readings.
    pub fn new(size: usize) -> Self {
        Self { readings: Vec::new(), size: size.max(1) }
    }

    /// Adds a reading. A full batch still takes more, so a row need never be cut in two.
    #[inline]
    pub fn push(&mut self, reading: Reading<S, V>) {
        self.readings.push(reading);
    }

    /// How many more readings would fill it.
    #[inline]
    pub fn room(&self) -> usize {
        self.size.saturating_sub(self.readings.len())
    }

    /// Whether the source should hand it over now.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.room() == 0
    }

    /// The readings so far.
    pub fn readings(&self) -> &[Reading<S, V>] {
        &self.readings
    }

    /// Takes the readings out, and keeps the buffer.
    pub fn drain(&mut self) -> impl Iterator<Item = Reading<S, V>> {
        self.readings.drain(..)
    }
}

impl<S, V> Extend<Reading<S, V>> for Batch<S, V> {
    fn extend<I: IntoIterator<Item = Reading<S, V>>>(&mut self, readings: I) {
        self.readings.extend(readings);
    }
}
