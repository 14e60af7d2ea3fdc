//! The kernel for windows of at most 16 readings, where any set of them is a 16-bit mask.

use std::hint::select_unpredictable;

use pulp::Arch;

use super::{
    exactness::{centres_stay_put, least_gap},
    lanes::{Block, LANES, Lanes, Predicate, choose, dispatch},
    plain::PRECISION,
};
use crate::{event::Timestamp, model::Parameters};

/// A set of readings: a bit for each slot.
type Set = u16;

/// Readings sorted into groups.
#[derive(Clone, Debug, Default)]
struct Groups {
    /// Each slot's group, in four bits.
    labels: u64,
    members: Block<Set>,
}

impl Groups {
    #[inline(always)]
    fn label(&self, slot: usize) -> usize {
        (self.labels >> (slot % LANES * 4)) as usize % LANES
    }

    /// The readings in the same group as this one.
    #[inline(always)]
    fn peers(&self, slot: usize) -> Set {
        self.members[self.label(slot)]
    }
}

/// A ring of readings, held inline so that a sensor's state is one block of memory.
#[derive(Clone, Debug, Default)]
pub(super) struct SmallWindow {
    /// A group for each distinct value.
    equal: Groups,
    /// A bit for each of those groups that is in use.
    distinct: u16,
    /// The slots that are in the window.
    live: Set,
    /// The slots whose values are too large for [`centres_stay_put`].
    huge: Set,
    oldest: u8,
    len: u8,
    values: Block,
    times: Block<Timestamp>,
}

impl SmallWindow {
    pub(super) const CAPACITY: usize = LANES;

    /// The reading at this position, from 0 for the oldest.
    #[inline(always)]
    pub(super) fn get(&self, position: usize) -> (Timestamp, f64) {
        (self.times[self.slot(position)], self.values[self.slot(position)])
    }

    #[inline(always)]
    fn slot(&self, position: usize) -> usize {
        (usize::from(self.oldest) + position) % LANES
    }

    /// Drops the oldest reading if one is `leaving`, and adds the newest.
    #[inline(always)]
    pub(super) fn slide(
        &mut self,
        lanes: impl Lanes,
        leaving: usize,
        (time, value): (Timestamp, f64),
    ) {
        let slot = self.slot(self.len.into());
        if leaving > 0 {
            let (label, others) = (self.equal.label(self.slot(0)), !(1 << self.slot(0)));
            self.equal.members[label] &= others;
            self.distinct ^= u16::from(self.equal.members[label] == 0) << label;
            self.live &= others;
            self.huge &= others;
            self.oldest = self.slot(1) as u8;
        } else {
            self.len += 1;
        }
        let equal = lanes.mask(&self.values, Predicate::Equal(value)) & self.live;
        let theirs = self.equal.label(equal.trailing_zeros() as usize);
        let unused = self.distinct.trailing_ones() as usize % LANES;
        let label = select_unpredictable(equal != 0, theirs, unused);
        self.equal.labels = self.equal.labels & !(15 << (slot * 4)) | (label as u64) << (slot * 4);
        self.equal.members[label] = equal | 1 << slot;
        self.distinct |= 1 << label;
        self.live |= 1 << slot;
        self.huge |= Set::from(!centres_stay_put(LANES, value.abs())) << slot;
        (self.values[slot], self.times[slot]) = (value, time);
    }

    /// The probability of the last N transitions, unless only the plain rules can tell.
    #[inline(always)]
    pub(super) fn probability(&self, arch: Arch, parameters: &Parameters) -> Option<f64> {
        let distinct = self.distinct.count_ones() as usize;
        if distinct == 1 || parameters.clusters() == 1 {
            Some(1.0)
        } else if distinct <= parameters.clusters() && self.huge == 0 {
            Some(self.sequence_probability(&self.equal, parameters))
        } else {
            self.clustered_probability(arch, parameters)
        }
    }

    /// Clustering is kept out of line, so that the usual case, which needs none, stays small.
    #[inline(never)]
    fn clustered_probability(&self, arch: Arch, parameters: &Parameters) -> Option<f64> {
        dispatch!(arch, |lanes| {
            Some(self.sequence_probability(&self.cluster(lanes, parameters)?, parameters))
        })
    }

    #[inline(always)]
    fn sequence_probability(&self, states: &Groups, parameters: &Parameters) -> f64 {
        let newest = usize::from(self.oldest) + usize::from(self.len) - 1;
        let have_a_next = !(1 << (newest % LANES));
        let start = newest - parameters.transitions();
        let (mut from, mut probability) = (states.peers(start), 1.0);
        for slot in start..newest {
            let (leaving, to) = (from & have_a_next, states.peers(slot + 1));
            let same = leaving.rotate_left(1) & to;
            probability *= f64::from(same.count_ones()) / f64::from(leaving.count_ones());
            from = to;
        }
        probability
    }

    /// The rules' k-means, with their own sums, in window order.
    #[inline(always)]
    fn cluster(&self, lanes: impl Lanes, parameters: &Parameters) -> Option<Groups> {
        let count = parameters.clusters().min(self.distinct.count_ones() as usize);
        let centres = &mut self.starting_centres(lanes, count)[..count];
        let (lowest, highest) = (centres[0], centres[count - 1]);
        // Usually one test shows that no reading is far outside the centres.
        let bound = 1024.0 * highest.max(-lowest);
        let largest =
            if !lanes.mask(&self.values, Predicate::Within(-bound, bound)) & self.live == 0 {
                bound
            } else {
                self.values.iter().fold(0.0, |largest, value| value.abs().max(largest))
            };
        let gap = least_gap(largest);

        let mut clusters = self.assign(lanes, centres, gap)?;
        for _ in 1..parameters.max_iterations() {
            let mut sums = [0.0; LANES];
            for position in 0..self.len.into() {
                let slot = self.slot(position);
                sums[clusters.label(slot)] += self.values[slot];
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
            clusters = self.assign(lanes, centres, gap)?;
            if clusters.labels == previous {
                break;
            }
        }
        Some(clusters)
    }

    /// The first `count` distinct values, ascending.
    #[inline(always)]
    fn starting_centres(&self, lanes: impl Lanes, count: usize) -> Block {
        let (mut firsts, mut rest): (Set, Set) = (0, self.live);
        for _ in 0..count {
            let slot = self.slot(rest.rotate_right(self.oldest.into()).trailing_zeros() as usize);
            firsts |= 1 << slot;
            rest &= !self.equal.peers(slot);
        }
        let (mut centres, mut rest) = ([0.0; LANES], firsts);
        for _ in 0..count {
            let value = self.values[rest.trailing_zeros() as usize % LANES];
            let lower = lanes.mask(&self.values, Predicate::Below(value)) & firsts;
            centres[lower.count_ones() as usize % LANES] = value;
            rest &= rest - 1;
        }
        centres
    }

    /// A reading's cluster is the number of boundaries that it is above.
    #[inline(always)]
    fn assign(&self, lanes: impl Lanes, centres: &[f64], gap: f64) -> Option<Groups> {
        let (mut clusters, mut rest) = (Groups::default(), self.live);
        for (label, &[lower, upper]) in centres.array_windows().enumerate() {
            (upper - lower > gap).then_some(())?;
            let below = lanes.mask(&self.values, Predicate::GoesDown(lower, upper));
            clusters.members[label] = rest & below;
            rest &= !below;
            clusters.labels += spread(rest);
        }
        clusters.members[centres.len() - 1] = rest;
        Some(clusters)
    }
}

/// Labels of 1 for the set's slots, and 0 for the others.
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
