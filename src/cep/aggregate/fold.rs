//! Aggregates that are folded from parts, and never subtract a value that leaves.
//!
//! A window is two stacks. New values pile up on one, with their running total. When the
//! oldest must leave and the other stack is empty, the pile is turned over onto it, each entry
//! becoming the total of itself and all newer ones. That takes constant time a value on
//! average, and no total ever contains a value that has left.

use crate::cep::windowing::Accumulator;

/// A summary of some values, which can be joined with that of others.
pub(super) trait Part: Copy {
    const EMPTY: Self;

    fn of(value: f64) -> Self;
    fn join(self, other: Self) -> Self;
}

#[derive(Clone, Debug)]
pub(super) struct Fold<P> {
    pub(super) older: Vec<P>,
    /// Empty unless the window slides.
    pub(super) newer: Vec<f64>,
    pub(super) newer_total: P,
    pub(super) slides: bool,
}

impl<P: Part> Fold<P> {
    pub(super) fn new(slides: bool) -> Self {
        Self { older: Vec::new(), newer: Vec::new(), newer_total: P::EMPTY, slides }
    }

    #[inline]
    pub(super) fn total(&self) -> P {
        self.older.last().map_or(self.newer_total, |older| older.join(self.newer_total))
    }

    fn turn_over(&mut self) {
        let mut total = P::EMPTY;
        for &value in self.newer.iter().rev() {
            total = total.join(P::of(value));
            self.older.push(total);
        }
        self.newer.clear();
        self.newer_total = P::EMPTY;
    }
}

impl<P: Part> Accumulator for Fold<P> {
    #[inline]
    fn add(&mut self, value: f64) {
        self.newer_total = self.newer_total.join(P::of(value));
        if self.slides {
            self.newer.push(value);
        }
    }

    #[inline]
    fn remove_oldest(&mut self) {
        if self.older.is_empty() {
            self.turn_over();
        }
        self.older.pop();
    }

    fn clear(&mut self) {
        self.older.clear();
        self.newer.clear();
        self.newer_total = P::EMPTY;
    }
}

/// A sum and its rounding error, so that a flat signal has a flat average.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sum {
    pub(super) rounded: f64,
    pub(super) error: f64,
}

impl Sum {
    #[inline]
    pub(super) fn value(self) -> f64 {
        if self.rounded.is_finite() { self.rounded + self.error } else { self.rounded }
    }
}

impl Part for Sum {
    const EMPTY: Self = Self { rounded: 0.0, error: 0.0 };

    #[inline]
    fn of(value: f64) -> Self {
        // Adding −0 changes nothing, so the compiler leaves it out.
        Self { rounded: value, error: -0.0 }
    }

    /// Knuth's two-sum.
    #[inline]
    fn join(self, other: Self) -> Self {
        let rounded = self.rounded + other.rounded;
        let share = rounded - self.rounded;
        let lost = (self.rounded - (rounded - share)) + (other.rounded - share);
        Self { rounded, error: self.error + other.error + lost }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Extremes {
    pub(super) min: f64,
    pub(super) max: f64,
}

impl Part for Extremes {
    const EMPTY: Self = Self { min: f64::INFINITY, max: f64::NEG_INFINITY };

    fn of(value: f64) -> Self {
        Self { min: value, max: value }
    }

    fn join(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

/// Squared deviations from the mean. The mean is kept relative to one of the values, so a
/// large common offset costs no digits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spread {
    pub(super) count: f64,
    pub(super) origin: f64,
    pub(super) mean: f64,
    pub(super) squares: f64,
}

impl Spread {
    pub(super) fn variance(self) -> f64 {
        // The values are finite, so only an overflow leads to NaN.
        if self.squares.is_nan() { f64::INFINITY } else { self.squares / self.count }
    }
}

impl Part for Spread {
    const EMPTY: Self = Self { count: 0.0, origin: 0.0, mean: 0.0, squares: 0.0 };

    fn of(value: f64) -> Self {
        Self { count: 1.0, origin: value, ..Self::EMPTY }
    }

    /// The pairwise update of Chan, Golub and LeVeque.
    fn join(self, other: Self) -> Self {
        if self.count == 0.0 || other.count == 0.0 {
            return if self.count == 0.0 { other } else { self };
        }
        let count = self.count + other.count;
        let gap = (other.origin - self.origin) + (other.mean - self.mean);
        let shift = gap * (other.count / count);
        let squares = self.squares + other.squares + gap * shift * self.count;
        Self { count, origin: self.origin, mean: self.mean + shift, squares }
    }
}
