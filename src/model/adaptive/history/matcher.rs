//! How far the latest stretch of a signal is from the most similar earlier one.
//!
//! This is a left matrix profile with a fading window. For each lag it keeps a fading sum of
//! (x[t] − x[t − lag])², and the least sum is the best match. So it needs no period.

use std::collections::VecDeque;

use super::kernel::{self, LAG_BITS, SPAN};
use crate::model::interval::max;

/// Values are compared as offsets from their average over this many, so that a shape matches
/// wherever it lies.
const BASELINE: f64 = 8.0;

/// A distance is told once it has been summed over this many values.
const SETTLED: u32 = 3 * SPAN as u32;

/// After a gap, this many values go by before the baseline is right again.
const UNSETTLED: u32 = SPAN as u32;

/// A distance that nothing adds to keeps 0.968 of itself at each value. This is half that fall.
const SUSTAINED: f64 = 0.984;

/// Room is taken for this many values at a time, so memory follows what has been seen.
const GROWTH: usize = 64;

/// Finds the best match for the latest values among those before them.
#[derive(Clone, Debug, Default)]
pub(super) struct Matcher {
    pub(super) baseline: f64,
    /// The offsets so far, the latest first.
    pub(super) past: VecDeque<f32>,
    /// For each of `past`, the distance between the stretch that it ends and the latest.
    pub(super) distances: Vec<f32>,
    /// Where in `past` the value is that followed the best match.
    pub(super) best: usize,
    /// The number of values since the start or the last gap, up to `UNSETTLED + SETTLED`.
    pub(super) unbroken: u32,
    /// The latest distance that was told.
    pub(super) distance: f64,
    /// The highest of those, fading at [`SUSTAINED`].
    pub(super) envelope: f64,
}

impl Matcher {
    /// The next value, if the signal goes on as its best match did.
    #[inline]
    pub(super) fn forecast(&self) -> Option<f64> {
        let offset = self.past.get(self.best).filter(|_| self.best > 0)?;
        Some(self.baseline + f64::from(*offset))
    }

    /// Whether the values keep the distance up, so that it is not just the trace of earlier ones.
    pub(super) fn is_sustained(&self) -> bool {
        self.distance >= self.envelope
    }

    /// The next value has nothing to do with those before it.
    pub(super) fn interrupt(&mut self) {
        (self.unbroken, self.best, self.distance, self.envelope) = (0, 0, 0.0, 0.0);
    }

    /// Adds `value`, keeping `capacity` values. Gives the root mean square distance to the best
    /// match that does not lie within the last `excluded` values.
    #[inline]
    pub(super) fn observe(&mut self, value: f64, capacity: usize, excluded: usize) -> Option<f64> {
        if self.unbroken == 0 {
            self.baseline = value;
        } else if self.unbroken == UNSETTLED {
            self.distances.fill(0.0);
        }
        self.unbroken = (self.unbroken + 1).min(UNSETTLED + SETTLED);
        let offset = value - self.baseline;
        // Tiny offsets are dropped, because their squares would be subnormal, which is slow.
        let offset = if offset.abs() < 1e-12 { 0.0 } else { offset };
        self.baseline += offset / BASELINE;
        let offset = offset as f32;

        // An event that has filled most of the history has nothing earlier to be compared with.
        let excluded = if excluded + 4 * SPAN < self.past.len() { excluded } else { 0 };
        if excluded > 0 {
            self.update(offset, SPAN, SPAN + excluded);
        }
        let least = self.update(offset, SPAN + excluded, usize::MAX);
        self.best = if least == u32::MAX { 0 } else { (least & LAG_BITS) as usize };
        let told = self.best > 0 && self.unbroken == UNSETTLED + SETTLED;
        let distance = told.then(|| (f64::from(self.distances[self.best]) / SPAN as f64).sqrt());
        self.push(offset, capacity);
        if let Some(distance) = distance {
            (self.distance, self.envelope) = (distance, max(SUSTAINED * self.envelope, distance));
        }
        distance
    }

    /// Runs the kernel on the lags from `start` up to `end`, and gives the least key.
    #[inline]
    fn update(&mut self, offset: f32, start: usize, end: usize) -> u32 {
        let (newer, older) = self.past.as_slices();
        let mut least = u32::MAX;
        for (first, part) in [(0, newer), (newer.len(), older)] {
            let (from, to) = (start.max(first), end.min(first + part.len()));
            if from < to {
                let (past, distances) =
                    (&part[from - first..to - first], &mut self.distances[from..to]);
                least = least.min(kernel::update(offset, past, distances, from as u32));
            }
        }
        least
    }

    #[inline]
    fn push(&mut self, offset: f32, capacity: usize) {
        let length = self.past.len();
        if length >= capacity {
            self.past.truncate(capacity - 1);
            self.distances.truncate(capacity);
        } else {
            if length == self.past.capacity().min(self.distances.capacity()) {
                let more = GROWTH.min(capacity - length);
                self.past.reserve_exact(more);
                self.distances.reserve_exact(more);
            }
            // A new lag has no sum of its own yet. With its neighbour's, it cannot win unfairly.
            self.distances.push(self.distances.last().copied().unwrap_or(0.0));
        }
        self.past.push_front(offset);
    }

    pub(super) fn heap_size(&self) -> usize {
        (self.past.capacity() + self.distances.capacity()) * size_of::<f32>()
    }
}
