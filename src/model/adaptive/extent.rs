//! The usual size of something that happens again and again, such as how long a pump runs.

use crate::model::interval::{Interval, max, min};

/// Sizes are judged once this many have been seen.
const ENOUGH: f64 = 6.0;

/// However alike the sizes have been, the next may be this many times the largest.
const MARGIN: f64 = 1.5;

/// With sizes that vary widely, the margin grows by this much over their number, because the
/// largest of a few says little about the next.
const DOUBT: f64 = 16.0;

/// A size that is too small lowers the smallest by only this factor, so a fault that repeats
/// quickly, such as a compressor that short-cycles, goes on being reported.
const SHRINKING: f64 = 0.99;

/// The share of the way from each end to a new size by which the extent narrows.
const FORGETTING: f64 = 0.001;

/// The smallest and largest of some positive sizes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    pub(super) usual: Interval,
    pub(super) count: f64,
}

impl Extent {
    pub(super) fn is_known(&self) -> bool {
        self.count >= ENOUGH
    }

    /// The sizes that are tolerated; any, while too few are known.
    pub(super) fn tolerated(&self) -> Interval {
        let Interval { low, high } = self.usual;
        if !self.is_known() || high <= 0.0 {
            return Interval { low: 0.0, high: f64::INFINITY };
        }
        let likeness = low / high;
        let margin = MARGIN + (1.0 - likeness) * (0.5 + DOUBT / self.count);
        // Where sizes vary widely, no size is too small.
        Interval { low: low * max(1.5 * likeness - 0.5, 0.0) / margin, high: high * margin }
    }

    /// Takes in `size`: all the way if `thorough`, else only a step towards one that is odd.
    pub(super) fn learn(&mut self, size: f64, thorough: bool) {
        let (tolerated, point) = (self.tolerated(), Interval::point(size));
        self.usual = if self.count == 0.0 {
            point
        } else if thorough {
            self.usual.join(point)
        } else if size < tolerated.low {
            Interval { low: SHRINKING * self.usual.low, ..self.usual }
        } else {
            let point = Interval::point(min(size, tolerated.high));
            self.usual.towards(point, FORGETTING).join(point)
        };
        self.count += 1.0;
    }
}
