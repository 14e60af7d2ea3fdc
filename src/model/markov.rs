//! First-order Markov chains.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// Counts of the transitions between states of any type, and the probabilities that follow.
///
/// ```
/// use streamlearner::model::MarkovChain;
///
/// let mut chain = MarkovChain::from_states(["idle", "run", "run", "run", "idle"]);
/// assert_eq!(chain.probability("run", "idle"), 1.0 / 3.0);
///
/// // Slide the window on by one state.
/// chain.remove("idle", "run");
/// chain.add("idle", "jam");
/// assert_eq!(chain.sequence_probability(["run", "idle", "jam"]), 1.0 / 3.0);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MarkovChain<S: Ord = usize> {
    /// Counts by the state left, then the state entered, with no zeros and no empty rows.
    /// Users store this field as it is, so its name and type must not change.
    counts: BTreeMap<S, BTreeMap<S, u64>>,
}

impl<S: Ord> Default for MarkovChain<S> {
    fn default() -> Self {
        Self { counts: BTreeMap::new() }
    }
}

impl<S: Ord + Clone> MarkovChain<S> {
    /// A chain that has seen nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// A chain that has seen these states, in this order.
    pub fn from_states(states: impl IntoIterator<Item = S>) -> Self {
        let mut chain = Self::new();
        states.into_iter().tuple_windows().for_each(|(from, to)| chain.add(from, to));
        chain
    }

    /// Counts a transition.
    pub fn add(&mut self, from: S, to: S) {
        *self.counts.entry(from).or_default().entry(to).or_default() += 1;
    }

    /// Forgets a transition, as when it leaves a window. Does nothing if none was counted.
    pub fn remove(&mut self, from: S, to: S) {
        let Some(row) = self.counts.get_mut(&from) else { return };
        let Some(count) = row.get_mut(&to) else { return };
        *count -= 1;
        if *count == 0 {
            row.remove(&to);
        }
        if row.is_empty() {
            self.counts.remove(&from);
        }
    }

    /// The share of the transitions out of `from` that went to `to`; 0 if there were none.
    pub fn probability(&self, from: S, to: S) -> f64 {
        let Some(row) = self.counts.get(&from) else { return 0.0 };
        row.get(&to).map_or(0.0, |&count| count as f64 / row.values().sum::<u64>() as f64)
    }

    /// The product of the probabilities of the transitions between these states, oldest first.
    pub fn sequence_probability(&self, states: impl IntoIterator<Item = S>) -> f64 {
        states.into_iter().tuple_windows().map(|(from, to)| self.probability(from, to)).product()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_papers_examples() {
        assert_eq!(MarkovChain::from_states([2, 3, 2, 2, 1]).probability(2, 1), 1.0 / 3.0);

        // The paper misprints these two as 1/4 and 9/16.
        let chain = MarkovChain::from_states([1, 1, 2, 2, 2, 2, 1, 2]);
        assert_eq!(chain.sequence_probability([1, 1, 2, 2]), 1.0 / 6.0);
        assert_eq!(chain.sequence_probability([1, 2, 2, 2]), 3.0 / 8.0);
    }

    #[test]
    fn what_is_removed_leaves_no_trace() {
        let mut chain = MarkovChain::from_states(['a', 'b', 'b', 'c']);
        chain.remove('a', 'b');
        chain.remove('a', 'b');
        chain.remove('b', 'z');
        assert_eq!(chain, MarkovChain::from_states(['b', 'b', 'c']));
        assert_eq!(chain.probability('a', 'b'), 0.0);
    }
}
