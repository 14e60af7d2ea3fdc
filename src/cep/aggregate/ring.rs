//! The fast path for a moving sum or average, by far the commonest window.

use super::fold::{Part, Sum};

/// The sum of the last so many values: the two stacks of a fold, in one buffer.
#[derive(Clone, Debug)]
pub(in crate::cep) struct Ring {
    /// Before `next` are the newer values. From `next` on are the older ones, as suffix sums.
    pub(super) slots: Vec<Sum>,
    pub(super) next: usize,
    pub(super) newer_total: Sum,
    pub(in crate::cep) size: usize,
}

impl Ring {
    pub(in crate::cep) fn new(size: usize) -> Self {
        Self { slots: Vec::new(), next: 0, newer_total: Sum::EMPTY, size }
    }

    /// Takes a finite value, and returns the sum if the window is full.
    #[inline(always)]
    pub(in crate::cep) fn push(&mut self, value: f64) -> Option<f64> {
        let (place, value) = (self.next, Sum::of(value));
        let newer = self.newer_total.join(value);
        (self.next, self.newer_total) = (place + 1, newer);
        match self.slots.get_mut(place..) {
            Some([slot, older, ..]) => {
                *slot = value;
                Some(older.join(newer).value())
            }
            _ => self.push_last(place, value),
        }
    }

    /// Adds a value when the stack of older ones is empty, and turns the newer ones over if full.
    fn push_last(&mut self, place: usize, value: Sum) -> Option<f64> {
        self.slots.truncate(place);
        self.slots.push(value);
        if self.next < self.size {
            return None;
        }
        let mut total = Sum::EMPTY;
        for slot in self.slots.iter_mut().rev() {
            total = total.join(*slot);
            *slot = total;
        }
        self.next = 0;
        Some(std::mem::replace(&mut self.newer_total, Sum::EMPTY).value())
    }
}
