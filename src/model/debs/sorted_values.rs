//! A window's values in ascending order, where every cluster is a range.

use std::{hint::select_unpredictable, ops::Range};

use super::lanes::{LANES, Lanes, Predicate, block};

/// Equal values are oldest first. Both columns end in a block of infinities, so that a whole
/// block can be read from anywhere.
#[derive(Clone, Debug)]
pub(super) struct SortedValues {
    values: Vec<f64>,
    /// The value of the reading that came next; infinite for the newest.
    next: Vec<f64>,
    /// The position of the newest reading.
    newest: usize,
    distinct: usize,
}

impl Default for SortedValues {
    fn default() -> Self {
        let padding = vec![f64::INFINITY; LANES];
        Self { values: padding.clone(), next: padding, newest: 0, distinct: 0 }
    }
}

impl SortedValues {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.values.len() - LANES
    }

    #[inline(always)]
    pub(super) fn values(&self) -> &[f64] {
        &self.values[..self.len()]
    }

    /// The values, and then a block of infinities.
    #[inline(always)]
    pub(super) fn padded(&self) -> &[f64] {
        &self.values
    }

    /// The value at a position; infinite at the end.
    #[inline(always)]
    pub(super) fn value(&self, position: usize) -> f64 {
        self.values[position]
    }

    #[inline(always)]
    pub(super) fn distinct(&self) -> usize {
        self.distinct
    }

    /// The largest magnitude.
    #[inline(always)]
    pub(super) fn largest(&self) -> f64 {
        self.values[self.len() - 1].max(-self.values[0])
    }

    /// Removes the oldest reading, which has this value.
    #[inline(always)]
    pub(super) fn remove(&mut self, lanes: impl Lanes, oldest: f64) -> usize {
        let from = self.vacate(lanes, oldest);
        self.values.remove(from);
        self.next.remove(from);
        self.newest -= usize::from(from < self.newest);
        from
    }

    /// Adds the newest reading, in place of the oldest if that is given. Returns the position that
    /// was freed (or the end) and the one that was filled: only what lies between them has moved.
    #[inline(always)]
    pub(super) fn replace(
        &mut self,
        lanes: impl Lanes,
        oldest: Option<f64>,
        value: f64,
    ) -> (usize, usize) {
        if self.len() > 0 {
            self.next[self.newest] = value;
        }
        let after = self.partition_point(lanes, Predicate::AtMost(value));
        let from = if let Some(oldest) = oldest {
            self.vacate(lanes, oldest)
        } else {
            self.values.push(f64::INFINITY);
            self.next.push(f64::INFINITY);
            self.len() - 1
        };
        let to = after - usize::from(from < after);
        let source = select_unpredictable(from < to, from + 1, to);
        let target = select_unpredictable(from < to, from, to + 1);
        for (column, new) in [(&mut self.values, value), (&mut self.next, f64::INFINITY)] {
            column.copy_within(source..source + from.abs_diff(to), target);
            column[to] = new;
        }
        self.distinct += usize::from(to == 0 || self.values[to - 1] != value);
        self.newest = to;
        (from, to)
    }

    /// Finds the oldest reading, and takes it out of the count of distinct values.
    #[inline(always)]
    fn vacate(&mut self, lanes: impl Lanes, oldest: f64) -> usize {
        let from = self.partition_point(lanes, Predicate::Below(oldest));
        self.distinct -= usize::from(self.values[from + 1] != oldest);
        from
    }

    /// See [`Lanes::partition_point`].
    #[inline(always)]
    pub(super) fn partition_point(&self, lanes: impl Lanes, predicate: Predicate) -> usize {
        lanes.partition_point(&self.values, predicate)
    }

    /// The probability of going from one cluster to another.
    #[inline(always)]
    pub(super) fn transition_probability(
        &self,
        lanes: impl Lanes,
        from: &Range<usize>,
        to: &Range<usize>,
    ) -> f64 {
        let arrives = Predicate::Within(self.values[to.start], self.values[to.end]);
        let (mut start, mut same) = (from.start, 0);
        while from.end - start > LANES {
            same += lanes.count(block(&self.next, start), arrives) as u32;
            start += LANES;
        }
        same += (lanes.mask(block(&self.next, start), arrives) << (start + LANES - from.end))
            .count_ones();
        let leaving = from.len() - usize::from(from.contains(&self.newest));
        f64::from(same) / f64::from(leaving as u32)
    }
}
