//! How often each value occurs, in order of value: for percentiles and probabilities.

use std::collections::VecDeque;

use crate::cep::windowing::Accumulator;

/// A block is split beyond this length.
const BLOCK: usize = 512;

/// The most distinct values in a window that does not slide. Beyond it they are rounded.
const MAX_DISTINCT: usize = 1 << 16;

/// A sorted list in blocks, so that neither a change nor a search by rank walks all of it.
#[derive(Clone, Debug, Default)]
pub(super) struct Frequencies {
    /// No block is empty.
    pub(super) blocks: Vec<Block>,
    pub(super) distinct: usize,
    /// How often the latest value occurs.
    pub(super) like_latest: u64,
    /// How many low bits of each value are rounded away.
    pub(super) lost_bits: u32,
    /// The values in order of arrival, if the window slides.
    pub(super) queue: Option<VecDeque<f64>>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Block {
    pub(super) entries: Vec<(f64, u64)>,
    pub(super) total: u64,
}

impl Frequencies {
    pub(super) fn new(slides: bool) -> Self {
        Self { queue: slides.then(VecDeque::new), ..Self::default() }
    }

    /// A percentile of the window's `count` values.
    pub(super) fn percentile(&self, percent: f64, count: f64) -> Option<f64> {
        let rank = percent * (count - 1.0) / 100.0;
        let (low, high) = (self.at(rank as u64)?, self.at(rank.ceil() as u64)?);
        // Unlike `high - low`, a weighted sum cannot overflow.
        Some((low * (1.0 - rank.fract()) + high * rank.fract()).clamp(low, high))
    }

    /// The value that would stand at `rank`, from 0, if all were sorted.
    fn at(&self, mut rank: u64) -> Option<f64> {
        let mut reaches = |count: u64| rank.checked_sub(count).map(|rest| rank = rest).is_none();
        let block = self.blocks.iter().find(|block| reaches(block.total))?;
        block.entries.iter().find(|entry| reaches(entry.1)).map(|entry| entry.0)
    }

    /// The block where `value` belongs, and its place there.
    fn find(&self, value: f64) -> (usize, usize) {
        let number = self.blocks[1..].partition_point(|block| block.entries[0].0 <= value);
        (number, self.blocks[number].entries.partition_point(|entry| entry.0 < value))
    }

    /// Adds `value` so many `times`, and returns how often it occurs.
    fn insert(&mut self, value: f64, times: u64) -> u64 {
        if self.blocks.is_empty() {
            self.blocks.push(Block::default());
        }
        let value = self.round(value);
        let (number, place) = self.find(value);
        let block = &mut self.blocks[number];
        if block.entries.get(place).is_none_or(|entry| entry.0 != value) {
            block.entries.insert(place, (value, 0));
            self.distinct += 1;
        }
        block.total += times;
        block.entries[place].1 += times;
        let occurrences = block.entries[place].1;
        if block.entries.len() >= BLOCK {
            let entries = block.entries.split_off(BLOCK / 2);
            let total = entries.iter().map(|entry| entry.1).sum();
            block.total -= total;
            self.blocks.insert(number + 1, Block { entries, total });
        }
        occurrences
    }

    /// Rounds towards zero, so that rounding bit by bit is the same as rounding at once.
    fn round(&self, value: f64) -> f64 {
        f64::from_bits(value.to_bits() >> self.lost_bits << self.lost_bits)
    }

    /// Rounds off as few more bits as bring the distinct values within their limit.
    #[cold]
    fn coarsen(&mut self, latest: f64) {
        while self.distinct > MAX_DISTINCT {
            self.lost_bits += 1;
            self.distinct = 0;
            for block in std::mem::take(&mut self.blocks) {
                for (value, times) in block.entries {
                    self.insert(value, times);
                }
            }
        }
        self.like_latest = self.insert(latest, 0);
    }
}

impl Accumulator for Frequencies {
    fn add(&mut self, value: f64) {
        self.like_latest = self.insert(value, 1);
        match &mut self.queue {
            Some(queue) => queue.push_back(value),
            None if self.distinct > MAX_DISTINCT => self.coarsen(value),
            None => {}
        }
    }

    fn remove_oldest(&mut self) {
        let Some(queue) = &mut self.queue else { return };
        let Some(value) = queue.pop_front() else { return };
        self.like_latest -= u64::from(queue.back().is_none_or(|&latest| latest == value));
        let (number, place) = self.find(value);
        let block = &mut self.blocks[number];
        block.total -= 1;
        block.entries[place].1 -= 1;
        if block.entries[place].1 == 0 {
            block.entries.remove(place);
            self.distinct -= 1;
        }
        if block.entries.is_empty() {
            self.blocks.remove(number);
        } else if block.entries.capacity() > 8 * block.entries.len() {
            block.entries.shrink_to(2 * block.entries.len());
        }
    }

    fn clear(&mut self) {
        *self = Self::new(self.queue.is_some());
    }
}
