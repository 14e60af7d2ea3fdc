//! Slow wear: a level that was steady, and now sets one record after another.
//!
//! It looks at each block's highest and lowest level, not at its mean, so that a machine's stops
//! and lighter loads do not hide the rise.

use crate::{event::Timestamp, model::interval::Interval};

/// The most blocks. When they are full, each two become one, until they are [`LONGEST`].
const BLOCKS: usize = 48;

/// The readings in a block at first.
const FIRST_LENGTH: u32 = 32;

/// Blocks that last this many seconds grow no further. The oldest is dropped instead.
const LONGEST: f64 = 8.0 * 3_600.0;

/// A drift shows in this many of the latest blocks, and those before them are its reference.
const RECENT: usize = 12;

/// A drift has set at least this many records, and none by more than half of its whole rise.
const RECORDS: usize = 4;

/// The least that a record, and a whole drift, must add, as shares of the values' range.
const LEAST_STEP: f32 = 0.01;
const LEAST_RISE: f32 = 0.1;

/// A drift adds this many times what the second half of its reference added to the first.
const STEADY: f32 = 4.0;

/// A level that keeps rising, or keeps falling.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trend {
    /// 0 if it is rising, 1 if it is falling.
    pub(super) way: usize,
    pub(super) since: Timestamp,
    /// The furthest that the level went before, and since. Both are negated for a fall.
    pub(super) base: f32,
    pub(super) record: f32,
    /// The blocks since the last record.
    pub(super) stalled: usize,
}

/// The extremes of the level, block by block.
#[derive(Clone, Debug, Default)]
pub(super) struct Drift {
    /// Each block's highest level, and its lowest negated, so that one rule finds rises and falls.
    pub(super) blocks: Vec<[f32; 2]>,
    /// How often the blocks have doubled in length.
    pub(super) doublings: u32,
    /// The block under way, the number of its readings, and the clock at its first.
    pub(super) block: [f32; 2],
    pub(super) count: u32,
    pub(super) began: Timestamp,
    pub(super) trend: Option<Trend>,
}

impl Drift {
    /// Adds the latest `level` of a sensor whose values span `range`.
    #[inline]
    pub(super) fn observe(&mut self, level: f64, clock: Timestamp, range: Interval) {
        let ways = [level as f32, -level as f32];
        if self.count == 0 {
            (self.block, self.began) = (ways, clock);
        }
        self.block = further(self.block, ways);
        self.count += 1;
        if self.count >= FIRST_LENGTH << self.doublings {
            self.end_block(clock, range.width() as f32);
        }
    }

    #[cold]
    fn end_block(&mut self, clock: Timestamp, width: f32) {
        let length = clock.since(self.began);
        self.count = 0;
        if self.blocks.len() == self.blocks.capacity() {
            self.blocks.reserve_exact(RECENT);
        }
        self.blocks.push(self.block);
        self.trend = match self.trend {
            Some(trend) if self.block[trend.way] > trend.record + LEAST_STEP * width => {
                Some(Trend { record: self.block[trend.way], stalled: 0, ..trend })
            }
            // A level that is back where it was may be a machine at rest, so that ends nothing.
            Some(trend) => {
                Some(Trend { stalled: trend.stalled + 1, ..trend }).filter(|it| it.stalled < RECENT)
            }
            None => (0..2).find_map(|way| {
                let (blocks, base, record) = self.rise(way, width)?;
                let since = clock.saturating_sub(length.saturating_mul(blocks as u32));
                Some(Trend { way, since, base, record, stalled: 0 })
            }),
        };
        if self.blocks.len() < BLOCKS {
            return;
        }
        if length.as_secs_f64() < LONGEST && self.doublings < 20 {
            self.blocks = self.blocks.as_chunks().0.iter().map(|&[a, b]| further(a, b)).collect();
            self.doublings += 1;
        } else {
            self.blocks.remove(0);
        }
    }

    /// If the recent blocks have been climbing that `way`: for how many, from where, and to where.
    fn rise(&self, way: usize, width: f32) -> Option<(usize, f32, f32)> {
        let (earlier, recent) =
            self.blocks.split_at_checked(self.blocks.len().checked_sub(RECENT)?)?;
        let base = second_highest(earlier, way).filter(|_| earlier.len() >= RECENT)?;
        let (mut record, mut largest, mut records) = (base, 0.0_f32, Vec::new());
        for (at, block) in recent.iter().enumerate() {
            if block[way] > record + LEAST_STEP * width {
                largest = largest.max(block[way] - record);
                record = block[way];
                records.push(at);
            }
        }
        let rise = record - base;
        // A signal that has always been climbing, such as a season's first half, is no wear.
        let before = base - second_highest(&earlier[..earlier.len() / 2], way)?;
        let is_drift = records.len() >= RECORDS
            && records.last() == Some(&(RECENT - 1))
            && rise > LEAST_RISE * width
            && rise > 2.0 * largest
            && rise > STEADY * before;
        // The first record may have been noise, some time before the rise began.
        is_drift.then(|| (RECENT + 1 - records[1], base, record))
    }

    pub(super) fn heap_size(&self) -> usize {
        self.blocks.capacity() * size_of::<[f32; 2]>()
    }
}

fn further(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
    [a[0].max(b[0]), a[1].max(b[1])]
}

/// The second highest, so that one earlier event does not hide a drift.
fn second_highest(blocks: &[[f32; 2]], way: usize) -> Option<f32> {
    let mut levels: Vec<_> = blocks.iter().map(|block| block[way]).collect();
    levels.sort_by(f32::total_cmp);
    levels.into_iter().nth_back(1)
}
