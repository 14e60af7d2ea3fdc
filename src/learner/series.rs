//! Several readings of one key, for a built-in operator that is quicker with many at once.

use crate::event::Reading;

/// A key's next readings, and where their results go. Users cannot name or make one.
#[derive(Debug)]
pub struct Series<'a, S, V, T> {
    batch: &'a [Reading<S, V>],
    /// The readings' places in the batch.
    places: &'a [u32],
    results: &'a mut Vec<T>,
    /// For each result, the place of its reading.
    makers: &'a mut Vec<u32>,
}

impl<'a, S, V, T> Series<'a, S, V, T> {
    pub(crate) fn new(
        batch: &'a [Reading<S, V>],
        places: &'a [u32],
        results: &'a mut Vec<T>,
        makers: &'a mut Vec<u32>,
    ) -> Self {
        Self { batch, places, results, makers }
    }

    /// The readings, in order.
    #[inline]
    pub(crate) fn readings(
        &self,
    ) -> impl ExactSizeIterator<Item = &'a Reading<S, V>> + use<'a, S, V, T> {
        let batch = self.batch;
        self.places.iter().map(move |&place| &batch[place as usize])
    }

    /// Passes on a result of the reading that is `at` this place in the series.
    #[inline]
    pub(crate) fn emit(&mut self, at: usize, result: T) {
        self.results.push(result);
        self.makers.push(self.places[at]);
    }
}
