//! The kernel for windows of at most 16 readings, where any set of them is a 16-bit mask.

use pulp::Arch;

use super::{
    exactness::{largest_that_stays_put, least_gap},
    lanes::{Block, LANES, Lanes, Predicate, choose, dispatch},
    plain::PRECISION,
};
use crate::{event::Timestamp, model::Parameters};

/// A set of readings: a bit for each lane.
type Set = u16;

/// The latest readings, newest last, held inline so that a sensor's state is one block of memory.
#[derive(Clone, Debug, Default)]
pub(super) struct SmallWindow {
    pub(super) values: Block,
    pub(super) times: Block<Timestamp>,
}

impl SmallWindow {
    pub(super) const CAPACITY: usize = LANES;

    /// The reading that so many `newer` ones have followed.
    #[inline(always)]
    pub(super) fn get(&self, newer: usize) -> (Timestamp, f64) {
        (self.times[LANES - 1 - newer], self.values[LANES - 1 - newer])
    }

    #[inline(always)]
    pub(super) fn push(&mut self, (time, value): (Timestamp, f64)) {
        let Self { values, times } = *self;
        self.values = std::array::from_fn(|lane| *values.get(lane + 1).unwrap_or(&value));
        self.times = std::array::from_fn(|lane| *times.get(lane + 1).unwrap_or(&time));
    }
}

/// The probability of the last N transitions among the last `len` of `values`, unless only the
/// plain rules can tell.
#[inline(always)]
pub(super) fn probability(
    arch: Arch,
    values: &Block,
    len: usize,
    parameters: &Parameters,
) -> Option<f64> {
    let live = Set::MAX << (LANES - len);
    dispatch!(arch, |lanes| Window { lanes, values, live }.probability(parameters))
}

/// Readings sorted into clusters.
#[derive(Default)]
struct Clusters {
    /// Each lane's cluster, in four bits.
    labels: u64,
    members: Block<Set>,
}

impl Clusters {
    #[inline(always)]
    fn label(&self, lane: usize) -> usize {
        (self.labels >> (lane % LANES * 4)) as usize % LANES
    }
}

#[derive(Clone, Copy)]
struct Window<'a, L> {
    lanes: L,
    values: &'a Block,
    /// The lanes that are in the window.
    live: Set,
}

impl<L: Lanes> Window<'_, L> {
    #[inline(always)]
    fn probability(self, parameters: &Parameters) -> Option<f64> {
        let clusters = parameters.clusters();
        if clusters == 1 || self.equals(LANES - 1) == self.live {
            return Some(1.0);
        }
        let limit = largest_that_stays_put(LANES);
        let is_modest = self.passing(Predicate::Within(-limit, limit)) == self.live;
        if !is_modest || clusters < self.live.count_ones() as usize {
            let (firsts, rest) = self.first_distinct(clusters);
            if !is_modest || rest != 0 {
                let clusters = self.cluster(firsts, parameters.max_iterations())?;
                let peers = |lane| clusters.members[clusters.label(lane)];
                return Some(sequence_probability(parameters, peers));
            }
        }
        Some(sequence_probability(
            parameters,
            #[inline(always)]
            |lane| self.equals(lane),
        ))
    }

    #[inline(always)]
    fn passing(self, predicate: Predicate) -> Set {
        self.lanes.mask(self.values, predicate) & self.live
    }

    #[inline(always)]
    fn equals(self, lane: usize) -> Set {
        self.passing(Predicate::Equal(self.values[lane % LANES]))
    }

    /// Where the first `count` distinct values are, and the readings that have none of them.
    #[inline(always)]
    fn first_distinct(self, count: usize) -> (Set, Set) {
        // No lane's turn depends on those before it, so that the comparisons overlap.
        let (mut firsts, mut rest, mut left) = (0, self.live, count);
        for lane in self.live.trailing_zeros() as usize..LANES {
            let first = rest & 1 << lane;
            (firsts, rest) = (firsts | first, rest & !self.equals(lane));
            left -= usize::from(first != 0);
            if left == 0 {
                break;
            }
        }
        (firsts, rest)
    }

    /// The rules' k-means, with their own sums, in window order.
    #[inline(always)]
    fn cluster(self, firsts: Set, rounds: usize) -> Option<Clusters> {
        let count = firsts.count_ones() as usize;
        let centres = &mut self.ascending(firsts)[..count];
        let (lowest, highest) = (centres[0], centres[count - 1]);
        // Usually one test shows that no reading is far outside the centres.
        let bound = 1024.0 * highest.max(-lowest);
        let largest = if self.passing(Predicate::Within(-bound, bound)) == self.live {
            bound
        } else {
            self.values.iter().fold(0.0, |largest, value| value.abs().max(largest))
        };
        let gap = least_gap(largest);

        let mut clusters = self.assign(centres, gap)?;
        for _ in 1..rounds {
            let mut sums = [0.0; LANES];
            for lane in self.live.trailing_zeros() as usize..LANES {
                sums[clusters.label(lane)] += self.values[lane];
            }
            for (label, centre) in centres.iter_mut().enumerate() {
                if clusters.members[label] == 0 {
                    return Some(clusters);
                }
                let mean = sums[label] / f64::from(clusters.members[label].count_ones());
                *centre = choose((mean - *centre).abs() > PRECISION, mean, *centre);
            }
            // The same clusters would give the same means, and so no centre would move.
            let previous = clusters.labels;
            clusters = self.assign(centres, gap)?;
            if clusters.labels == previous {
                break;
            }
        }
        Some(clusters)
    }

    /// The values of a `set` that has no two alike.
    #[inline(always)]
    fn ascending(self, set: Set) -> Block {
        let (mut sorted, mut rest) = ([0.0; LANES], set);
        while rest != 0 {
            let value = self.values[rest.trailing_zeros() as usize % LANES];
            let lower = self.passing(Predicate::Below(value)) & set;
            sorted[lower.count_ones() as usize % LANES] = value;
            rest &= rest - 1;
        }
        sorted
    }

    /// A reading's cluster is the number of boundaries that it is above.
    #[inline(always)]
    fn assign(self, centres: &[f64], gap: f64) -> Option<Clusters> {
        let (mut clusters, mut rest) = (Clusters::default(), self.live);
        for (label, &[lower, upper]) in centres.array_windows().enumerate() {
            (upper - lower > gap).then_some(())?;
            let below = self.lanes.mask(self.values, Predicate::GoesDown(lower, upper));
            clusters.members[label] = rest & below;
            rest &= !below;
            clusters.labels += spread(rest);
        }
        clusters.members[centres.len() - 1] = rest;
        Some(clusters)
    }
}

/// `peers` gives the readings that are in the same state as the one in a lane.
#[inline(always)]
fn sequence_probability(parameters: &Parameters, peers: impl Fn(usize) -> Set) -> f64 {
    let start = LANES - 1 - parameters.transitions();
    let (mut from, mut probability) = (peers(start), 1.0);
    for lane in start + 1..LANES {
        // The shift moves each reading to its successor's lane, and drops the newest.
        let (successors, to) = (from << 1, peers(lane));
        let same = successors & to;
        probability *= f64::from(same.count_ones()) / f64::from(successors.count_ones());
        from = to;
    }
    probability
}

/// Labels of 1 for the set's lanes, and 0 for the others.
#[inline(always)]
fn spread(set: Set) -> u64 {
    const TABLE: [u32; 256] = {
        let (mut table, mut byte) = ([0; 256], 1);
        while byte < 256 {
            table[byte] = table[byte / 2] << 4 | (byte % 2) as u32;
            byte += 1;
        }
        table
    };
    let [low, high] = set.to_le_bytes();
    u64::from(TABLE[usize::from(low)]) | u64::from(TABLE[usize::from(high)]) << 32
}
