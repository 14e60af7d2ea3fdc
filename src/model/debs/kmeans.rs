//! The rules' k-means on a sorted window: a round costs a few steps a cluster, not a reading.
//!
//! Means come from prefix sums, so they differ from the rules' in the last digits. A decision is
//! taken from them only if it is clear by [`Sums::margin`]. Otherwise the means in question are
//! worked out the rules' way. So the clusters are always exactly the rules'.

use std::{hint::cold_path, mem, ops::Range};

use itertools::izip;
use pulp::Simd;

use super::{
    exactness::least_gap,
    lanes::{LANES, Lanes, Predicate, block, choose},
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
    /// This round's and the next one's. Updating one in place compiles to masked stores, which on
    /// some processors take longer than all the rest of a round.
    centres: [Vec<f64>; 2],
    /// The range that each centre is roughly the mean of; empty while it is a starting centre.
    sources: [Vec<f64>; 2],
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
        for column in centres.iter_mut().chain(sources).chain([sizes, sums, limits]) {
            column.resize(len, 0.0);
        }
        self.cuts.resize(len, 0);
    }
}

/// Each cluster's centre, and its source.
struct Centres<'a> {
    values: &'a mut [f64],
    sources: &'a mut [f64],
}

#[derive(Clone, Copy)]
pub(super) struct KMeans<'a, L> {
    lanes: L,
    window: &'a Readings,
    /// The window's values, ascending, and then a block of infinities.
    sorted: &'a [f64],
    /// The sum of the values before each position.
    prefix: &'a [f64],
    margin: f64,
    gap: f64,
}

impl<'a, L: Lanes> KMeans<'a, L> {
    #[inline(always)]
    pub(super) fn new(
        lanes: L,
        window: &'a Readings,
        sorted: &'a SortedValues,
        sums: &'a Sums,
    ) -> Self {
        let (prefix, margin, gap) = (sums.prefix(), sums.margin(), least_gap(sorted.largest()));
        Self {
            lanes,
            window,
            sorted: &sorted.padded()[..prefix.len() - 1 + LANES],
            prefix,
            margin,
            gap,
        }
    }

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
        let ([values, next_values], [sources, next_sources]) =
            (&mut clusters.centres, &mut clusters.sources);
        let mut centres =
            Centres { values: &mut values[..padded], sources: &mut sources[..padded] };
        let mut next =
            Centres { values: &mut next_values[..padded], sources: &mut next_sources[..padded] };
        centres.values[padded - 4..].fill(0.0);
        centres.values[..count].copy_from_slice(seeds);
        centres.sources.fill(0.0);
        let len = self.prefix.len() - 1;
        let dummies = std::array::from_fn::<_, 4, _>(|idle| f64::from((len + idle) as u32));
        sizes[count..count + 4].copy_from_slice(&dummies);
        sums[count..count + 4].fill(self.prefix[len]);
        (sizes[0], sums[0], cuts[0], cuts[count]) = (0.0, 0.0, 0, len);
        let (sizes, sums) = (&mut sizes[..=padded], &mut sums[..=padded]);

        let inner = izip!(&mut cuts[1..count], &mut sizes[1..count], &mut sums[1..count]);
        for ((cut, size, sum), &[a, b]) in inner.zip(seeds.array_windows()) {
            (b - a > self.gap).then_some(())?;
            (*cut, *size, *sum) =
                self.cut(self.lanes.partition_point(self.sorted, Predicate::GoesDown(a, b)));
        }
        for _ in 1..rounds {
            let (any_empty, any_close) = self.move_centres(&centres, &mut next, sizes, sums);
            if any_empty {
                break;
            }
            mem::swap(&mut centres, &mut next);
            if any_close {
                self.settle_close_calls(centres.values, centres.sources, cuts);
            }
            let (values, sources) = (&centres.values[..count], &centres.sources[..count]);
            let (inner, sizes, sums) =
                (&mut cuts[..count], &mut sizes[..count], &mut sums[..count]);
            let mut changed = 0;
            for upper in 1..count {
                let (a, b) = (values[upper - 1], values[upper]);
                let cut = match self.clear_cut(a, b, inner[upper]) {
                    Some(cut) => cut,
                    None => {
                        cold_path();
                        let a = self.exact_centre(a, sources[upper - 1]);
                        let b = self.exact_centre(b, sources[upper]);
                        (b - a > self.gap).then_some(())?;
                        self.lanes.partition_point(self.sorted, Predicate::GoesDown(a, b))
                    }
                };
                changed |= cut ^ inner[upper];
                (inner[upper], sizes[upper], sums[upper]) = self.cut(cut);
            }
            // The same clusters would give the same means, and so no centre would move.
            if changed == 0 {
                break;
            }
        }
        for (limit, &cut) in limits.iter_mut().zip(&cuts[1..count]) {
            *limit = self.sorted[cut];
        }
        limits[count - 1..][..LANES].fill(f64::INFINITY);
        Some(())
    }

    #[inline(always)]
    fn cut(self, position: usize) -> (usize, f64, f64) {
        (position, f64::from(position as u32), self.prefix[position])
    }

    /// Gives `next` the centres, moved where they clearly must be. Says whether any cluster is
    /// empty, and whether any distance to a mean is too near [`PRECISION`] to tell.
    #[inline(always)]
    fn move_centres(
        self,
        centres: &Centres<'_>,
        next: &mut Centres<'_>,
        sizes: &[f64],
        sums: &[f64],
    ) -> (bool, bool) {
        let simd = self.lanes.arithmetic();
        let margin = simd.splat_f64s(self.margin);
        let vectors = |column| L::Arithmetic::as_simd_f64s(column).0;
        let old = izip!(vectors(centres.values), vectors(centres.sources));
        let new = izip!(
            L::Arithmetic::as_mut_simd_f64s(next.values).0,
            L::Arithmetic::as_mut_simd_f64s(next.sources).0
        );
        let cuts = izip!(vectors(sizes), vectors(&sizes[1..]), vectors(sums), vectors(&sums[1..]));
        let [mut smallest, mut closest] = [simd.splat_f64s(f64::INFINITY); 2];
        for ((&centre, &source), new, (&start, &end, &below, &through)) in izip!(old, new, cuts) {
            let size = simd.sub_f64s(end, start);
            let mean = simd.div_f64s(simd.sub_f64s(through, below), size);
            let distance = simd.abs_f64s(simd.sub_f64s(mean, centre));
            let excess = simd.sub_f64s(distance, simd.splat_f64s(PRECISION));
            let moves = simd.greater_than_f64s(excess, margin);
            let range = simd.add_f64s(simd.mul_f64s(start, simd.splat_f64s(SPAN)), end);
            *new.0 = simd.select_f64s(moves, mean, centre);
            *new.1 = simd.select_f64s(moves, range, source);
            smallest = simd.min_f64s(smallest, size);
            closest = simd.min_f64s(closest, simd.abs_f64s(excess));
        }
        (simd.reduce_min_f64s(smallest) == 0.0, simd.reduce_min_f64s(closest) <= self.margin)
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
    fn clear_cut(self, a: f64, b: f64, guess: usize) -> Option<usize> {
        let middle = (a + b) / 2.0;
        let is_below = Predicate::Below(middle - self.margin);
        // A cut seldom moves far, so the block around it is tried first.
        let start = guess.saturating_sub(LANES / 2);
        let cut = match self.lanes.count(block(self.sorted, start), is_below) {
            below @ 1..LANES => start + below,
            _ => self.lanes.partition_point(self.sorted, is_below),
        };
        (self.sorted[cut] > middle + self.margin && b - a > self.gap + self.margin).then_some(cut)
    }

    #[inline(never)]
    fn exact_centre(self, centre: f64, source: f64) -> f64 {
        let start = (source / SPAN) as usize;
        let range = start..(source - start as f64 * SPAN) as usize;
        if range.is_empty() { centre } else { self.exact_mean(range) }
    }

    /// The mean as the rules have it, from a sum in window order.
    fn exact_mean(self, range: Range<usize>) -> f64 {
        let members = &self.sorted[range];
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
