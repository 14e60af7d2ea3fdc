//! Prefix sums of the sorted window, with a known error that never grows.

use super::sorted_values::SortedValues;

/// Each value is first rounded to a grid so coarse that every sum of them is exact. So the sums
/// can be updated for ever, and a mean is off by no more than one value is.
#[derive(Clone, Debug, Default)]
pub(super) struct Sums {
    /// The sum of the values before each position. Empty while there is nothing to cluster.
    prefix: Vec<f64>,
    /// A power of two, at least twice any sum. The grid is `ceiling * EPSILON / 2`.
    ceiling: f64,
}

impl Sums {
    pub(super) fn clear(&mut self) {
        self.prefix.clear();
    }

    /// Updates the sums after [`SortedValues::remove`].
    pub(super) fn remove(&mut self, from: usize) {
        if !self.prefix.is_empty() {
            let old = self.prefix.remove(from + 1) - self.prefix[from];
            self.prefix[from + 1..].iter_mut().for_each(|sum| *sum -= old);
        }
    }

    /// Updates the sums after [`SortedValues::replace`].
    #[inline(always)]
    pub(super) fn replace(&mut self, sorted: &SortedValues, (from, to): (usize, usize)) {
        let needed = (2.0 * sorted.len() as f64 * sorted.largest()).clamp(1e-290, 1e300);
        if self.prefix.is_empty() || needed > self.ceiling || needed < self.ceiling / 256.0 {
            return self.rebuild(sorted, needed);
        }
        let new = self.round(sorted.value(to));
        let prefix = &mut self.prefix;
        prefix.resize(sorted.len() + 1, prefix[prefix.len() - 1]);
        let old = prefix[from + 1] - prefix[from];
        let (low, high) = (from.min(to), from.max(to));
        // The sums in between move over by one place, and lose the old value or gain the new.
        let (source, change) = if from < to { (low + 2, -old) } else { (low, new) };
        prefix.copy_within(source..source + high - low, low + 1);
        let (between, above) = prefix[low + 1..].split_at_mut(high - low);
        for sum in between {
            *sum += change;
        }
        for sum in above {
            *sum += new - old;
        }
    }

    #[cold]
    fn rebuild(&mut self, sorted: &SortedValues, needed: f64) {
        // The ceiling leaves the values room to grow, so that rebuilding is rare.
        self.ceiling = f64::from_bits((needed * 8.0).to_bits() & f64::INFINITY.to_bits());
        self.prefix.clear();
        self.prefix.push(0.0);
        let mut sum = 0.0;
        for &value in sorted.values() {
            sum += self.round(value);
            self.prefix.push(sum);
        }
    }

    #[inline(always)]
    fn round(&self, value: f64) -> f64 {
        (value + self.ceiling) - self.ceiling
    }

    /// The sum of the values before each position.
    #[inline(always)]
    pub(super) fn prefix(&self) -> &[f64] {
        &self.prefix
    }

    /// Comparing two means from these sums agrees with the plain rules, if it is clear by this.
    ///
    /// In units of `ceiling * EPSILON / 2`: rounding to the grid puts a mean off by at most 1, and
    /// the rules' sum in window order puts theirs off by at most 1/2. The divisions, and the
    /// subtractions that compare means, add at most 1/4 each. That is less than 8 for two means.
    #[inline(always)]
    pub(super) fn margin(&self) -> f64 {
        4.0 * f64::EPSILON * self.ceiling
    }
}
