//! The rules' k-means on a sorted window: a round costs a few steps a cluster, not a reading.
//!
//! Means come from prefix sums, so they differ from the rules' in the last digits. A decision is
//! taken from them only if it is clear by [`Sums::margin`]. Otherwise the means in question are
//! worked out the rules' way. So the clusters are always exactly the rules'.

use std::{hint::cold_path, ops::Range};

use super::{
    exactness::least_gap,
    lanes::{LANES, Lanes, Predicate, choose},
    plain::PRECISION,
    readings::Readings,
    sorted_values::SortedValues,
    sums::Sums,
};

/// A range of the sorted window fits in one `f64`, as `start * SPAN + end`.
const SPAN: f64 = (1 << 24) as f64;

/// Working space: a column for each fact about the clusters, so that vectors can hold them.
///
/// Cluster `i` lies between cuts `i` and `i + 1`.
#[derive(Default)]
pub(super) struct Clusters {
    count: usize,
    centres: Vec<f64>,
    /// The range that each centre is roughly the mean of; empty while it is a starting centre.
    sources: Vec<f64>,
    /// Positions in the sorted window.
    cuts: Vec<usize>,
    /// The number and the sum of the readings below each cut.
    sizes: Vec<f64>,
    sums: Vec<f64>,
    /// The value just above each cut but the first, then a block of infinities.
    limits: Vec<f64>,
}

impl Clusters {
    /// The readings in the same cluster as `value`.
    #[inline(always)]
    pub(super) fn range_of(&self, lanes: impl Lanes, value: f64) -> Range<usize> {
        let limits = &self.limits[..self.count - 1 + LANES];
        let cluster = lanes.partition_point(limits, Predicate::AtMost(value));
        self.cuts[cluster]..self.cuts[cluster + 1]
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        let Self { centres, sources, sizes, sums, limits, .. } = self;
        for column in [centres, sources, sizes, sums, limits] {
            column.resize(len, 0.0);
        }
        self.cuts.resize(len, 0);
    }
}

#[derive(Clone, Copy)]
pub(super) struct KMeans<'a, L> {
    pub(super) lanes: L,
    pub(super) window: &'a Readings,
    pub(super) sorted: &'a SortedValues,
    pub(super) sums: &'a Sums,
}

impl<L: Lanes> KMeans<'_, L> {
    /// Clusters the window; `None` if centres come too close together for clusters to be ranges.
    #[inline(always)]
    pub(super) fn run(self, clusters: &mut Clusters, seeds: &[f64], rounds: usize) -> Option<()> {
        let count = seeds.len();
        if clusters.cuts.len() < count + LANES {
            clusters.grow(count + LANES);
        }
        clusters.count = count;
        let (cuts, limits) = (&mut clusters.cuts[..=count], &mut clusters.limits);
        let (sizes, sums) = (&mut clusters.sizes[..], &mut clusters.sums[..]);
        // Vectors hold four clusters, so up to three dummies follow, each with one reading of 0.
        let padded = count.next_multiple_of(4);
        let (centres, sources) = (&mut clusters.centres[..padded], &mut clusters.sources[..padded]);
        centres[padded - 4..].fill(0.0);
        centres[..count].copy_from_slice(seeds);
        sources.fill(0.0);
        for idle in 0..4 {
            sizes[count + idle] = f64::from((self.sorted.len() + idle) as u32);
            sums[count + idle] = self.sums.before(self.sorted.len());
        }
        (sizes[0], sums[0], cuts[0], cuts[count]) = (0.0, 0.0, 0, self.sorted.len());
        let (sizes, sums) = (&mut sizes[..=padded], &mut sums[..=padded]);

        let gap = least_gap(self.sorted.largest());
        for (upper, &[a, b]) in (1..count).zip(seeds.array_windows()) {
            (b - a > gap).then_some(())?;
            let cut = self.sorted.partition_point(self.lanes, Predicate::GoesDown(a, b));
            (cuts[upper], sizes[upper], sums[upper]) = self.cut(cut);
        }
        for _ in 1..rounds {
            let (smallest, closest) = self.move_centres(centres, sources, sizes, sums);
            if smallest == 0.0 {
                break;
            }
            if closest <= self.sums.margin() {
                self.settle_close_calls(centres, sources, cuts);
            }
            let mut changed = 0;
            for (upper, &[a, b]) in (1..count).zip(centres.array_windows()) {
                let cut = match self.clear_cut(a, b, cuts[upper], gap) {
                    Some(cut) => cut,
                    None => {
                        cold_path();
                        let a = self.exact_centre(a, sources[upper - 1]);
                        let b = self.exact_centre(b, sources[upper]);
                        (b - a > gap).then_some(())?;
                        self.sorted.partition_point(self.lanes, Predicate::GoesDown(a, b))
                    }
                };
                changed |= cut ^ cuts[upper];
                (cuts[upper], sizes[upper], sums[upper]) = self.cut(cut);
            }
            // The same clusters would give the same means, and so no centre would move.
            if changed == 0 {
                break;
            }
        }
        for (limit, &cut) in limits.iter_mut().zip(&cuts[1..count]) {
            *limit = self.sorted.value(cut);
        }
        limits[count - 1..][..LANES].fill(f64::INFINITY);
        Some(())
    }

    #[inline(always)]
    fn cut(self, position: usize) -> (usize, f64, f64) {
        (position, f64::from(position as u32), self.sums.before(position))
    }

    /// Moves the centres that clearly must. Returns the size of the smallest cluster, and how
    /// near any distance to a mean came to [`PRECISION`].
    #[inline(always)]
    fn move_centres(
        self,
        centres: &mut [f64],
        sources: &mut [f64],
        sizes: &[f64],
        sums: &[f64],
    ) -> (f64, f64) {
        let (simd, margin) = (self.lanes, self.lanes.splat_f64s(self.sums.margin()));
        let count = centres.len();
        let (centres, sources) = (L::as_mut_simd_f64s(centres).0, L::as_mut_simd_f64s(sources).0);
        let (starts, ends) = (L::as_simd_f64s(&sizes[..count]).0, L::as_simd_f64s(&sizes[1..]).0);
        let (below, through) = (L::as_simd_f64s(&sums[..count]).0, L::as_simd_f64s(&sums[1..]).0);
        let [mut smallest, mut closest] = [simd.splat_f64s(f64::INFINITY); 2];
        for i in 0..centres.len() {
            let size = simd.sub_f64s(ends[i], starts[i]);
            let mean = simd.div_f64s(simd.sub_f64s(through[i], below[i]), size);
            let distance = simd.abs_f64s(simd.sub_f64s(mean, centres[i]));
            let excess = simd.sub_f64s(distance, simd.splat_f64s(PRECISION));
            let moves = simd.greater_than_f64s(excess, margin);
            let range = simd.add_f64s(simd.mul_f64s(starts[i], simd.splat_f64s(SPAN)), ends[i]);
            centres[i] = simd.select_f64s(moves, mean, centres[i]);
            sources[i] = simd.select_f64s(moves, range, sources[i]);
            smallest = simd.min_f64s(smallest, size);
            closest = simd.min_f64s(closest, simd.abs_f64s(excess));
        }
        (simd.reduce_min_f64s(smallest), simd.reduce_min_f64s(closest))
    }

    /// Uses exact means to decide on the centres that were too close to call.
    #[cold]
    fn settle_close_calls(self, centres: &mut [f64], sources: &mut [f64], cuts: &[usize]) {
        for (i, &[start, end]) in cuts.array_windows().enumerate() {
            let range = start as f64 * SPAN + end as f64;
            if sources[i] != range {
                let mean = self.exact_mean(start..end);
                if (mean - self.exact_centre(centres[i], sources[i])).abs() > PRECISION {
                    (centres[i], sources[i]) = (mean, range);
                }
            }
        }
    }

    /// The cut between two centres, unless a reading is too near to halfway to tell.
    #[inline(always)]
    fn clear_cut(self, a: f64, b: f64, guess: usize, gap: f64) -> Option<usize> {
        let (middle, margin) = ((a + b) / 2.0, self.sums.margin());
        let cut = self.sorted.count_below(self.lanes, middle - margin, guess);
        (self.sorted.value(cut) > middle + margin && b - a > gap + margin).then_some(cut)
    }

    #[inline(never)]
    fn exact_centre(self, centre: f64, source: f64) -> f64 {
        let start = (source / SPAN) as usize;
        let range = start..(source - start as f64 * SPAN) as usize;
        if range.is_empty() { centre } else { self.exact_mean(range) }
    }

    /// The mean as the rules have it, from a sum in window order.
    fn exact_mean(self, range: Range<usize>) -> f64 {
        let members = &self.sorted.values()[range];
        let (low, high) = (members[0], members[members.len() - 1]);
        let sum: f64 = if members.len() == 2 || low == high {
            // Two values, or equal ones, have the same sum in any order.
            members.iter().sum()
        } else {
            let is_member = |value| (low <= value) & (value <= high);
            self.window.iter().map(|&(_, value)| choose(is_member(value), value, 0.0)).sum()
        };
        sum / members.len() as f64
    }
}
