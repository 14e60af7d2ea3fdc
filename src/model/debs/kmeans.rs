//! The rules' k-means on a sorted window: a round costs a few steps a cluster, not a reading.
//!
//! Means come from prefix sums, so they differ from the rules' in the last digits. A decision is
//! taken from them only if it is clear by [`Sums::margin`]. Otherwise the means in question are
//! worked out the rules' way. So the clusters are always exactly the rules'.

use std::{collections::VecDeque, hint::select_unpredictable, ops::Range};

use super::{
    exactness::least_gap,
    lanes::{Lanes, Test, choose},
    plain::PRECISION,
    sorted::Sorted,
    sums::Sums,
};

#[derive(Clone, Copy)]
pub(super) struct Cluster {
    centre: f64,
    /// Where its readings end in the sorted window, and the next cluster's start.
    pub(super) end: usize,
    /// The readings that `centre` is roughly the mean of; none while it is a starting centre.
    source: Span,
}

impl Cluster {
    pub(super) fn new(centre: f64) -> Self {
        Self { centre, end: 0, source: Span::default() }
    }
}

/// A range of the sorted window, in one word so that it can be chosen without a branch.
#[derive(Clone, Copy, Default, PartialEq)]
struct Span(u64);

impl Span {
    #[inline(always)]
    fn new(start: usize, end: usize) -> Self {
        Self(start as u64 | (end as u64) << 32)
    }

    fn range(self) -> Range<usize> {
        self.0 as u32 as usize..(self.0 >> 32) as usize
    }
}

#[derive(Clone, Copy)]
pub(super) struct KMeans<'a, L> {
    pub(super) lanes: L,
    pub(super) window: &'a VecDeque<f64>,
    pub(super) sorted: &'a Sorted,
    pub(super) sums: &'a Sums,
}

impl<L: Lanes> KMeans<'_, L> {
    /// Takes clusters from their starting centres to their final ends; `None` if centres come
    /// too close together for clusters to be ranges.
    #[inline(always)]
    pub(super) fn run(self, clusters: &mut [Cluster], max_iterations: usize) -> Option<()> {
        let gap = least_gap(self.sorted.largest());
        for upper in 1..clusters.len() {
            let (a, b) = (clusters[upper - 1].centre, clusters[upper].centre);
            (b - a > gap).then_some(())?;
            clusters[upper - 1].end = self.sorted.partition_point(self.lanes, Test::GoesDown(a, b));
        }
        clusters.last_mut()?.end = self.sorted.len();

        for _ in 1..max_iterations {
            // The same clusters would give the same means, and so no centre would move.
            if !self.move_centres(clusters) || !self.move_ends(clusters, gap)? {
                break;
            }
        }
        Some(())
    }

    /// Moves the centres to their clusters' means, unless a cluster is empty.
    #[inline(always)]
    fn move_centres(self, clusters: &mut [Cluster]) -> bool {
        let margin = self.sums.margin();
        let (mut start, mut before) = (0, 0.0);
        for cluster in clusters {
            if cluster.end == start {
                return false;
            }
            let through = self.sums.before(cluster.end);
            let mean = (through - before) / f64::from((cluster.end - start) as u32);
            let members = Span::new(start, cluster.end);
            let excess = (mean - cluster.centre).abs() - PRECISION;
            let moves = if excess.abs() > margin {
                excess > 0.0
            } else {
                self.moves_exactly(cluster, members)
            };
            cluster.centre = choose(moves, mean, cluster.centre);
            cluster.source = select_unpredictable(moves, members, cluster.source);
            (start, before) = (cluster.end, through);
        }
        true
    }

    /// Assigns the readings to the centres, and says whether any changed cluster.
    #[inline(always)]
    fn move_ends(self, clusters: &mut [Cluster], gap: f64) -> Option<bool> {
        let margin = self.sums.margin();
        let mut changed = false;
        for upper in 1..clusters.len() {
            let (a, b) = (&clusters[upper - 1], &clusters[upper]);
            let middle = (a.centre + b.centre) / 2.0;
            let mut end = self.sorted.count_below(self.lanes, middle - margin, a.end);
            if self.sorted.value(end) <= middle + margin || b.centre - a.centre <= gap + margin {
                end = self.sorted.partition_point(self.lanes, self.exact_boundary(a, b, gap)?);
            }
            changed |= end != a.end;
            clusters[upper - 1].end = end;
        }
        Some(changed)
    }

    #[cold]
    fn moves_exactly(self, cluster: &Cluster, members: Span) -> bool {
        members != cluster.source
            && (self.exact_mean(members.range()) - self.exact_centre(cluster)).abs() > PRECISION
    }

    #[inline(always)]
    fn exact_boundary(self, lower: &Cluster, upper: &Cluster, gap: f64) -> Option<Test> {
        let (a, b) = (self.exact_centre(lower), self.exact_centre(upper));
        (b - a > gap).then_some(Test::GoesDown(a, b))
    }

    #[inline(never)]
    fn exact_centre(self, cluster: &Cluster) -> f64 {
        let source = cluster.source.range();
        if source.is_empty() { cluster.centre } else { self.exact_mean(source) }
    }

    /// The mean from a sum in window order.
    fn exact_mean(self, range: Range<usize>) -> f64 {
        let members = &self.sorted.values()[range];
        let (low, high) = (members[0], members[members.len() - 1]);
        let sum: f64 = if members.len() == 2 || low == high {
            // Their order makes no difference.
            members.iter().sum()
        } else {
            let is_member = |value| (low <= value) & (value <= high);
            self.window.iter().map(|&value| choose(is_member(value), value, 0.0)).sum()
        };
        sum / members.len() as f64
    }
}
