//! The challenge's rules, word for word. Every faster path must agree with this one.

use crate::model::{MarkovChain, Parameters, clustering::nearest};

/// A centre is replaced by its cluster's mean only if they differ by more than this.
pub(super) const PRECISION: f64 = 1e-5;

/// The centres that the last round assigned by, and the position among them of each reading.
pub(super) fn cluster(window: &[f64], parameters: &Parameters) -> (Vec<f64>, Vec<usize>) {
    let mut centres = Vec::new();
    for value in window {
        if centres.len() < parameters.clusters() && !centres.contains(value) {
            centres.push(*value);
        }
    }
    let assign = |centres: &[f64]| window.iter().map(|&value| nearest(centres, value)).collect();
    let mut labels: Vec<usize> = assign(&centres);
    for _ in 1..parameters.max_iterations() {
        if !move_centres(&mut centres, window, &labels) {
            break;
        }
        labels = assign(&centres);
    }
    (centres, labels)
}

/// Moves the centres to their clusters' means, and says whether clustering goes on.
fn move_centres(centres: &mut [f64], window: &[f64], labels: &[usize]) -> bool {
    let mut totals = vec![(0.0, 0.0); centres.len()];
    for (&label, value) in labels.iter().zip(window) {
        totals[label].0 += value;
        totals[label].1 += 1.0;
    }
    if totals.iter().any(|&(_, size)| size == 0.0) {
        return false;
    }
    let mut moved = false;
    for (centre, (sum, size)) in centres.iter_mut().zip(totals) {
        if (sum / size - *centre).abs() > PRECISION {
            (*centre, moved) = (sum / size, true);
        }
    }
    moved
}

/// The probability of the window's last N transitions.
pub(super) fn probability(window: &[f64], parameters: &Parameters) -> f64 {
    let (_, labels) = cluster(window, parameters);
    let sequence = &labels[labels.len() - parameters.transitions() - 1..];
    MarkovChain::from_states(&labels).sequence_probability(sequence)
}
