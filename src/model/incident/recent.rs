//! A sensor's recent values, for detectors that do not say what they expect.

use crate::model::interval::Interval;

const BLOCK: u32 = 100;

/// The range of the last one or two blocks of values.
#[derive(Clone, Debug, Default)]
pub(super) struct Recent {
    pub(super) earlier: Interval,
    pub(super) latest: Interval,
    /// The number of values in `latest`; 0 only until the first is added.
    pub(super) count: u32,
}

impl Recent {
    #[inline]
    pub(super) fn add(&mut self, value: f64) {
        let point = Interval::point(value);
        *self = match self.count {
            0 => Self { earlier: point, latest: point, count: 1 },
            BLOCK => Self { earlier: self.latest, latest: point, count: 1 },
            count => Self { latest: self.latest.join(point), count: count + 1, ..*self },
        };
    }

    pub(super) fn range(&self) -> Option<Interval> {
        (self.count > 0).then(|| self.earlier.join(self.latest))
    }
}
