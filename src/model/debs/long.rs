//! The kernel for windows of any length, which keeps them sorted.

use std::{cell::Cell, collections::VecDeque, ops::Range};

use super::{
    exactness::centres_stay_put,
    kmeans::{Cluster, KMeans},
    lanes::{Lanes, Test},
    seeds::Seeds,
    sorted::Sorted,
    sums::Sums,
};
use crate::{event::Timestamp, model::Parameters};

thread_local! {
    /// Shared by all of a thread's sensors, so that it is always in the cache.
    static SCRATCH: Cell<Vec<Cluster>> = const { Cell::new(Vec::new()) };
}

#[derive(Clone, Debug, Default)]
pub(super) struct Long {
    values: VecDeque<f64>,
    times: VecDeque<Timestamp>,
    /// Not kept for a single cluster.
    sorted: Sorted,
    /// These two are kept only while there is something to cluster.
    seeds: Seeds,
    sums: Sums,
}

impl Long {
    /// The reading at this position, from 0 for the oldest.
    #[inline(always)]
    pub(super) fn get(&self, position: usize) -> (Timestamp, f64) {
        (self.times[position], self.values[position])
    }

    /// Drops as many of the oldest readings as are `leaving`, and adds the newest.
    #[inline(always)]
    pub(super) fn slide(
        &mut self,
        lanes: impl Lanes,
        leaving: usize,
        time: Timestamp,
        value: f64,
        clusters: usize,
    ) {
        let mut oldest = None;
        for _ in 0..leaving {
            if let Some(older) = oldest.filter(|_| clusters > 1) {
                self.sums.remove(self.sorted.remove(lanes, older));
            }
            self.times.pop_front();
            oldest = self.values.pop_front();
            if let Some(oldest) = oldest {
                self.seeds.remove(oldest);
            }
        }
        self.times.push_back(time);
        self.values.push_back(value);
        if clusters == 1 {
            return;
        }
        let moved = self.sorted.replace(lanes, oldest, value);
        if self.needs_clustering(clusters) {
            self.sums.replace(&self.sorted, moved);
            self.seeds.extend(&self.values, clusters);
        } else {
            self.sums.clear();
            self.seeds.clear();
        }
    }

    #[inline(always)]
    fn needs_clustering(&self, clusters: usize) -> bool {
        self.sorted.distinct() > clusters
            || !centres_stay_put(self.sorted.len(), self.sorted.largest())
    }

    /// The probability of the last N transitions, unless only the plain rules can tell.
    #[inline(always)]
    pub(super) fn probability(&self, lanes: impl Lanes, parameters: &Parameters) -> Option<f64> {
        let sorted = &self.sorted;
        if sorted.distinct() == 1 {
            return Some(1.0);
        }
        if !self.needs_clustering(parameters.clusters()) {
            return Some(self.sequence_probability(
                lanes,
                parameters,
                #[inline(always)]
                |value| {
                    let start = sorted.partition_point(lanes, Test::Below(value));
                    start..sorted.partition_point(lanes, Test::AtMost(value))
                },
            ));
        }
        let mut clusters = SCRATCH.take();
        clusters.clear();
        clusters.extend(self.seeds.values().map(Cluster::new));
        let kmeans = KMeans { lanes, window: &self.values, sorted, sums: &self.sums };
        kmeans.run(&mut clusters, parameters.max_iterations())?;
        let probability = self.sequence_probability(
            lanes,
            parameters,
            #[inline(always)]
            |value| {
                let state = clusters.partition_point(|cluster| sorted.value(cluster.end) <= value);
                state.checked_sub(1).map_or(0, |lower| clusters[lower].end)..clusters[state].end
            },
        );
        SCRATCH.set(clusters);
        Some(probability)
    }

    #[inline(always)]
    fn sequence_probability(
        &self,
        lanes: impl Lanes,
        parameters: &Parameters,
        cluster_of: impl Fn(f64) -> Range<usize>,
    ) -> f64 {
        let start = self.values.len() - parameters.transitions() - 1;
        let (mut from, mut probability) = (cluster_of(self.values[start]), 1.0);
        for position in start + 1..self.values.len() {
            let to = cluster_of(self.values[position]);
            probability *= self.sorted.transition_probability(lanes, &from, &to);
            from = to;
        }
        probability
    }
}
