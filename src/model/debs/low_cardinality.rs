//! A window with at most K distinct values. Each is its own cluster, so there is nothing to
//! cluster: a reading is a one-byte label, and transitions are counted 32 at a time.

use super::lanes::{BYTES, LANES, Lanes, Predicate};

/// Pads the labels. No value has this label.
const NONE: u8 = u8::MAX;

#[derive(Clone, Debug)]
pub(super) struct LowCardinality {
    /// The value of each label, or NaN while it is unused; in whole blocks.
    values: Vec<f64>,
    /// How many readings have each label.
    counts: Vec<u32>,
    distinct: usize,
    /// The window, oldest first, after a block of padding.
    labels: Vec<u8>,
}

impl Default for LowCardinality {
    fn default() -> Self {
        Self { values: Vec::new(), counts: Vec::new(), distinct: 0, labels: vec![NONE; BYTES] }
    }
}

impl LowCardinality {
    /// The most distinct values that can be labelled.
    pub(super) const CAPACITY: usize = NONE as usize;

    /// Removes the oldest reading.
    #[inline(always)]
    pub(super) fn pop(&mut self) {
        let label = usize::from(self.labels.remove(BYTES));
        self.counts[label] -= 1;
        if self.counts[label] == 0 {
            self.values[label] = f64::NAN;
            self.distinct -= 1;
        }
    }

    /// Adds the newest reading, unless that would make more distinct values than `clusters`.
    #[inline(always)]
    pub(super) fn push(&mut self, lanes: impl Lanes, value: f64, clusters: usize) -> Option<()> {
        let label = match self.find(lanes, Predicate::Equal(value)) {
            Some(label) => label,
            None if self.distinct == clusters.min(Self::CAPACITY) => return None,
            None => {
                let label = self.find(lanes, Predicate::IsNan).unwrap_or_else(|| self.grow());
                self.values[label] = value;
                self.distinct += 1;
                label
            }
        };
        self.counts[label] += 1;
        self.labels.push(label as u8);
        Some(())
    }

    #[inline(always)]
    fn find(&self, lanes: impl Lanes, predicate: Predicate) -> Option<usize> {
        for (number, block) in self.values.as_chunks().0.iter().enumerate() {
            let found = lanes.mask(block, predicate);
            if found != 0 {
                return Some(number * LANES + found.trailing_zeros() as usize);
            }
        }
        None
    }

    /// Adds a block of unused labels, and returns the first.
    #[cold]
    fn grow(&mut self) -> usize {
        self.values.extend([f64::NAN; LANES]);
        self.counts.extend([0; LANES]);
        self.values.len() - LANES
    }

    /// The probability of the last so many transitions.
    #[inline(always)]
    pub(super) fn probability(&self, lanes: impl Lanes, transitions: usize) -> f64 {
        if self.distinct == 1 {
            return 1.0;
        }
        let last = self.labels.len() - 1;
        // Blocks are cut from the newest end, so that the incomplete one holds only padding.
        let (_, sources) = self.labels[..last].as_rchunks();
        let (_, targets) = self.labels[1..].as_rchunks();
        let mut probability = 1.0;
        for &[from, to] in self.labels[last - transitions..].array_windows() {
            let mut same = 0;
            for (sources, targets) in sources.iter().zip(targets) {
                same +=
                    (lanes.byte_mask(sources, from) & lanes.byte_mask(targets, to)).count_ones();
            }
            let leaving = self.counts[usize::from(from)] - u32::from(from == self.labels[last]);
            probability *= f64::from(same) / f64::from(leaving);
        }
        probability
    }
}
