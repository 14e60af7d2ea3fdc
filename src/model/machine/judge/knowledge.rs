//! What a judge can tell of what it has learnt.

use super::{Judge, column::Column};

/// A sensor is at rest within this share of its highest value from zero,
const AT_REST: f64 = 0.03;
/// provided that its mean is at least this share of that value. Others are mostly zero anyway.
const MOSTLY_ON: f64 = 0.2;

impl Judge {
    /// A sensor's lowest and highest ordinary value, once it is judged.
    pub(in super::super) fn usual_range(&self, column: usize) -> Option<(f64, f64)> {
        let column = &self.columns[column];
        column.is_settled().then_some((column.spread.low, column.spread.high))
    }

    /// How closely the other sensors predict one, if they do.
    pub(in super::super) fn precision(&self, column: usize) -> Option<f64> {
        self.columns[column].precision()
    }

    /// How many sensors have these `values` at zero, though they are mostly well above it.
    pub(in super::super) fn at_rest(&self, values: &[f64]) -> usize {
        let is_at_rest = |(Column { spread, .. }, value): &(&Column, &f64)| {
            value.abs() < AT_REST * spread.high && spread.mean >= MOSTLY_ON * spread.high
        };
        self.columns.iter().zip(values).filter(is_at_rest).count()
    }

    /// How many operating modes it knows.
    pub(in super::super) fn modes(&self) -> usize {
        self.modes.modes.len()
    }
}
