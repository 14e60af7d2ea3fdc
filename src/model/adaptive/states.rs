//! Incremental clustering of values into a few states.

use crate::model::interval::min;

/// The most states. Eight tell a machine's levels apart, and keep a table of triples at 1 KB.
pub(super) const STATES: usize = 8;

/// States are found afresh once their radius has changed by this factor: what was counted for
/// the old ones would say little about the new.
const RESCALE: f64 = 2.0;

/// All weights are halved when one reaches this, so that centres go on following a slow drift.
const HEAVIEST: f64 = 4_096.0;

/// Distances this close count as equal, and the older state wins. A quantised value often lies
/// exactly between two centres, where rounding would otherwise choose.
const TIE: f64 = 1.0 - 1e-6;

/// Running means of groups of values. A value far from every centre starts a new state.
#[derive(Clone, Debug)]
pub(super) struct States {
    /// A centre that is not in use is `f64::MAX`, so it is never the nearest.
    pub(super) centres: [f64; STATES],
    pub(super) weights: [f64; STATES],
    pub(super) len: usize,
    /// The radius when the first state was made.
    pub(super) first_radius: f64,
}

/// The state nearest to a value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Nearest {
    pub(super) state: usize,
    pub(super) distance: f64,
}

impl Default for States {
    fn default() -> Self {
        Self { centres: [f64::MAX; STATES], weights: [0.0; STATES], len: 0, first_radius: 0.0 }
    }
}

impl States {
    pub(super) fn centres(&self) -> &[f64] {
        &self.centres[..self.len]
    }

    /// The share of all values that fell in `state`.
    pub(super) fn share(&self, state: usize) -> f64 {
        self.weights[state] / self.weights.iter().sum::<f64>()
    }

    #[inline]
    pub(super) fn nearest(&self, value: f64) -> Nearest {
        // Each distance carries its state in its last bits, so that finding the least takes no
        // branch. Younger states count as a little further.
        const STATE: u64 = STATES as u64 - 1;
        let [a, b, c, d, e, f, g, h] = std::array::from_fn(|state| {
            let distance = (value - self.centres[state]).abs() * (1.0 + (1.0 - TIE) * state as f64);
            f64::from_bits(min(distance, f64::MAX).to_bits() & !STATE | state as u64)
        });
        let least = min(min(min(a, c), min(e, g)), min(min(b, d), min(f, h))).to_bits();
        let state = (least & STATE) as usize;
        Nearest { state, distance: (value - self.centres[state]).abs() }
    }

    /// Whether the states no longer suit the signal: its scale has changed, or it has moved away
    /// from all of them and there is no room for another.
    #[inline]
    pub(super) fn are_stale(&self, nearest: Nearest, radius: f64) -> bool {
        TIE * radius > RESCALE * self.first_radius
            || TIE * self.first_radius > RESCALE * radius
            || (self.len == STATES && TIE * nearest.distance > RESCALE * radius)
    }

    /// Adds `value` to its `nearest` state, or to a new one if that is beyond `radius`.
    #[inline]
    pub(super) fn learn(&mut self, value: f64, nearest: Nearest, radius: f64) -> usize {
        let mut state = nearest.state;
        if self.len == 0 || (TIE * nearest.distance > radius && self.len < STATES) {
            if self.len == 0 {
                self.first_radius = radius;
            }
            state = self.len;
            self.len += 1;
            self.centres[state] = value;
        }
        self.add(state, value);
        state
    }

    /// Moves the centre of `state` towards `value`.
    #[inline]
    pub(super) fn add(&mut self, state: usize, value: f64) {
        self.weights[state] += 1.0;
        self.centres[state] += (value - self.centres[state]) / self.weights[state];
        if self.weights[state] >= HEAVIEST {
            self.weights = self.weights.map(|weight| (weight / 2.0).floor());
        }
    }
}
