//! The starting centres, kept up as the window slides.

use std::collections::VecDeque;

/// The distinct values of the longest start of the window that has no more than K of them.
///
/// The end of that stretch only moves forward, so each reading enters and leaves it once.
#[derive(Clone, Debug, Default)]
pub(super) struct Seeds {
    /// Ascending, each with how often it occurs in the stretch.
    seeds: Vec<(f64, usize)>,
    stretch: usize,
}

impl Seeds {
    #[inline(always)]
    pub(super) fn values(&self) -> impl Iterator<Item = f64> {
        self.seeds.iter().map(|&(value, _)| value)
    }

    pub(super) fn clear(&mut self) {
        self.seeds.clear();
        self.stretch = 0;
    }

    /// Notes that the window's oldest reading has left.
    #[inline(always)]
    pub(super) fn remove(&mut self, oldest: f64) {
        if self.stretch > 0 {
            self.stretch -= 1;
            let position = self.position(oldest);
            self.seeds[position].1 -= 1;
            if self.seeds[position].1 == 0 {
                self.seeds.remove(position);
            }
        }
    }

    /// Lengthens the stretch as far as it will go.
    #[inline(always)]
    pub(super) fn extend(&mut self, window: &VecDeque<f64>, clusters: usize) {
        while let Some(&value) = window.get(self.stretch) {
            let position = self.position(value);
            let is_full = self.seeds.len() == clusters;
            match self.seeds.get_mut(position) {
                Some((seed, count)) if *seed == value => *count += 1,
                _ if is_full => break,
                _ => self.seeds.insert(position, (value, 1)),
            }
            self.stretch += 1;
        }
    }

    #[inline(always)]
    fn position(&self, value: f64) -> usize {
        self.seeds.partition_point(|&(seed, _)| seed < value)
    }
}
