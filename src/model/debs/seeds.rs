//! The starting centres, kept up as the window slides.

use super::{
    lanes::{LANES, Lanes, Predicate},
    readings::Readings,
};

/// The distinct values of the *stretch*: the longest prefix of the window with at most K of them.
///
/// The end of the stretch only moves forward, so each reading enters and leaves it once.
#[derive(Clone, Debug)]
pub(super) struct Seeds {
    /// The distinct values, ascending, and then a block of infinities.
    values: Vec<f64>,
    /// How often each value occurs in the stretch.
    counts: Vec<u32>,
    stretch: usize,
}

impl Default for Seeds {
    fn default() -> Self {
        Self { values: vec![f64::INFINITY; LANES], counts: Vec::new(), stretch: 0 }
    }
}

impl Seeds {
    #[inline(always)]
    pub(super) fn values(&self) -> &[f64] {
        &self.values[..self.counts.len()]
    }

    pub(super) fn clear(&mut self) {
        self.values.drain(..self.counts.len());
        self.counts.clear();
        self.stretch = 0;
    }

    /// Notes that the window's oldest reading has left.
    #[inline(always)]
    pub(super) fn remove(&mut self, lanes: impl Lanes, oldest: f64) {
        if self.stretch > 0 {
            self.stretch -= 1;
            let position = lanes.partition_point(&self.values, Predicate::Below(oldest));
            self.counts[position] -= 1;
            if self.counts[position] == 0 {
                self.values.remove(position);
                self.counts.remove(position);
            }
        }
    }

    /// Lengthens the stretch as far as it will go.
    #[inline(always)]
    pub(super) fn extend(&mut self, lanes: impl Lanes, window: &Readings, clusters: usize) {
        while let Some(&(_, value)) = window.get(self.stretch) {
            let position = lanes.partition_point(&self.values, Predicate::Below(value));
            if self.values[position] == value {
                self.counts[position] += 1;
            } else if self.counts.len() < clusters {
                self.values.insert(position, value);
                self.counts.insert(position, 1);
            } else {
                break;
            }
            self.stretch += 1;
        }
    }
}
