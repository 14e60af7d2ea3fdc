//! A window with any number of distinct values, kept sorted.

use std::{cell::Cell, ops::Range};

use super::{
    exactness::centres_stay_put,
    kmeans::{Clusters, KMeans},
    lanes::{Lanes, Predicate},
    readings::Readings,
    seeds::Seeds,
    sorted_values::SortedValues,
    sums::Sums,
};
use crate::model::Parameters;

thread_local! {
    /// Working space that all of a thread's sensors share, so that it is always in the cache.
    static SCRATCH: Cell<Option<Box<Clusters>>> = const { Cell::new(None) };
}

#[derive(Clone, Debug, Default)]
pub(super) struct Sorted {
    sorted: SortedValues,
    /// The seeds and the sums are kept only while there is something to cluster.
    seeds: Seeds,
    sums: Sums,
    /// For how many readings there has been nothing to cluster.
    calm: usize,
}

impl Sorted {
    #[inline(always)]
    pub(super) fn new(lanes: impl Lanes, window: &Readings, clusters: usize) -> Self {
        let mut index = Self::default();
        for &(_, value) in window.range(..window.len() - 1) {
            index.sorted.replace(lanes, None, value);
        }
        index.replace(lanes, None, window, clusters);
        index
    }

    /// Removes the oldest reading, which has this value.
    #[inline(always)]
    pub(super) fn remove(&mut self, lanes: impl Lanes, oldest: f64) {
        self.seeds.remove(lanes, oldest);
        self.sums.remove(self.sorted.remove(lanes, oldest));
    }

    /// Takes in the newest reading of `window`, in place of the oldest if that is given.
    #[inline(always)]
    pub(super) fn replace(
        &mut self,
        lanes: impl Lanes,
        oldest: Option<f64>,
        window: &Readings,
        clusters: usize,
    ) {
        let moved = self.sorted.replace(lanes, oldest, window[window.len() - 1].1);
        if self.sorted.distinct() <= clusters
            && centres_stay_put(self.sorted.len(), self.sorted.largest())
        {
            self.calm += 1;
            self.sums.clear();
            self.seeds.clear();
            return;
        }
        self.calm = 0;
        self.sums.replace(&self.sorted, moved);
        if let Some(oldest) = oldest {
            self.seeds.remove(lanes, oldest);
        }
        self.seeds.extend(lanes, window, clusters);
    }

    /// Whether to try the cheaper index again: once a window, while there is nothing to cluster.
    #[inline(always)]
    pub(super) fn has_calmed(&self) -> bool {
        self.calm > 0 && self.calm.is_multiple_of(self.sorted.len() + 1)
    }

    /// The probability of the last N transitions, unless only the plain rules can tell.
    #[inline(always)]
    pub(super) fn probability(
        &self,
        lanes: impl Lanes,
        window: &Readings,
        parameters: &Parameters,
    ) -> Option<f64> {
        let Self { sorted, sums, .. } = self;
        if self.calm > 0 {
            return Some(self.sequence_probability(
                lanes,
                window,
                parameters,
                #[inline(always)]
                |value| {
                    let start = sorted.partition_point(lanes, Predicate::Below(value));
                    start..sorted.partition_point(lanes, Predicate::AtMost(value))
                },
            ));
        }
        let mut clusters = SCRATCH.take().unwrap_or_default();
        let kmeans = KMeans::new(lanes, window, sorted, sums);
        kmeans.run(&mut clusters, self.seeds.values(), parameters.max_iterations())?;
        let probability = self.sequence_probability(
            lanes,
            window,
            parameters,
            #[inline(always)]
            |value| clusters.range_of(lanes, value),
        );
        SCRATCH.set(Some(clusters));
        Some(probability)
    }

    #[inline(always)]
    fn sequence_probability(
        &self,
        lanes: impl Lanes,
        window: &Readings,
        parameters: &Parameters,
        cluster_of: impl Fn(f64) -> Range<usize>,
    ) -> f64 {
        let start = window.len() - parameters.transitions() - 1;
        let (mut from, mut probability) = (cluster_of(window[start].1), 1.0);
        for &(_, value) in window.range(start + 1..) {
            let to = cluster_of(value);
            probability *= self.sorted.transition_probability(lanes, &from, &to);
            from = to;
        }
        probability
    }
}
