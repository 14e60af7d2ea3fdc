//! Transition counts that are updated, never recounted.

/// Names a cluster for as long as it lives, however many come and go below it.
pub(super) type State = u16;

/// A dense matrix of counts that grows with the number of states.
#[derive(Clone, Debug, Default)]
pub(super) struct Transitions {
    counts: Vec<u32>,
    /// The sum of each row.
    leaving: Vec<u32>,
    /// States that can be used again. Their counts are all zero.
    spare: Vec<State>,
}

impl Transitions {
    pub(super) fn new_state(&mut self) -> State {
        self.spare.pop().unwrap_or_else(|| {
            self.leaving.push(0);
            self.counts.resize(self.leaving.len().pow(2), 0);
            (self.leaving.len() - 1) as State
        })
    }

    /// Takes back a state that no reading is in.
    pub(super) fn retire(&mut self, state: State) {
        self.spare.push(state);
    }

    pub(super) fn add(&mut self, from: State, to: State) {
        self.counts[cell(from, to)] += 1;
        self.leaving[usize::from(from)] += 1;
    }

    pub(super) fn remove(&mut self, from: State, to: State) {
        self.counts[cell(from, to)] -= 1;
        self.leaving[usize::from(from)] -= 1;
    }

    pub(super) fn probability(&self, from: State, to: State) -> f64 {
        f64::from(self.counts[cell(from, to)]) / f64::from(self.leaving[usize::from(from)].max(1))
    }
}

/// Cells lie in nested squares, so that a new state only adds to the end.
fn cell(from: State, to: State) -> usize {
    let (from, to) = (usize::from(from), usize::from(to));
    let side = from.max(to);
    side * side + side + from - to
}
