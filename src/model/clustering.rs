//! What a model has learnt, for users to look at.

use super::MarkovChain;

/// A window's readings sorted into clusters. A cluster's number, from 0 for the lowest centre,
/// is the *state* of its readings.
#[derive(Clone, Debug, PartialEq)]
pub struct Clustering {
    centres: Vec<f64>,
    states: Vec<usize>,
}

impl Clustering {
    /// Takes centres in any order, and each reading's position among them.
    pub(super) fn new(centres: &[f64], labels: impl IntoIterator<Item = usize>) -> Self {
        let mut sorted = centres.to_vec();
        sorted.sort_by(f64::total_cmp);
        let state = |label: usize| sorted.partition_point(|&centre| centre < centres[label]);
        Self { states: labels.into_iter().map(state).collect(), centres: sorted }
    }

    /// The centre of each cluster, ascending.
    pub fn centres(&self) -> &[f64] {
        &self.centres
    }

    /// The state of each reading in the window, oldest first.
    pub fn states(&self) -> &[usize] {
        &self.states
    }

    /// The state whose centre is nearest to `value`, the higher on a tie; `None` if there are none.
    pub fn state_of(&self, value: f64) -> Option<usize> {
        (!self.centres.is_empty()).then(|| nearest(&self.centres, value))
    }

    /// The transitions between the window's states.
    pub fn chain(&self) -> MarkovChain {
        MarkovChain::from_states(self.states.iter().copied())
    }
}

/// The position of the centre nearest to `value`. A tie goes to the higher centre.
pub(super) fn nearest(centres: &[f64], value: f64) -> usize {
    (1..centres.len()).fold(0, |best, other| {
        let (here, there) = ((value - centres[other]).abs(), (value - centres[best]).abs());
        if here < there || (here == there && centres[other] > centres[best]) { other } else { best }
    })
}

/// Whether `value` belongs with the `lower` of two neighbouring centres. A tie goes up.
///
/// Rounding is monotonic, so among sorted values this holds for a prefix.
#[inline(always)]
pub(super) fn goes_down(value: f64, lower: f64, upper: f64) -> bool {
    value - lower < upper - value
}
