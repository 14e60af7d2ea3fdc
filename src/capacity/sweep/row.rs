//! One setting on one number of threads, and whether its figure can be trusted.

use super::case::Case;
use crate::{capacity::Rate, format::printable};

/// With a smaller share of the cores that it wanted, a run was held back by other work.
const FAIR_SHARE: f64 = 0.8;
/// Noise explains a speed-up this far above the ideal, but no further.
const ABOVE_IDEAL: f64 = 1.1;

#[derive(Clone, Debug)]
pub(super) struct Row {
    pub(super) model: String,
    pub(super) case: Case,
    pub(super) rate: Rate,
    /// The setting's median rate on the fewest threads.
    pub(super) base: f64,
    pub(super) above_cores: bool,
    /// Whether the cores were not to be had, for this rate or for the base.
    pub(super) is_disturbed: bool,
}

impl Row {
    pub(super) fn new(model: &str, case: Case, rate: &Rate, base: &Rate, cores: usize) -> Self {
        let lacked =
            |rate: &Rate| rate.free_cores() < FAIR_SHARE * rate.threads().min(cores) as f64;
        // A host that shares out its cores hides that, but the base is then too slow to be true.
        let is_too_good = rate.median() / base.median()
            > ABOVE_IDEAL * ideal(base.threads(), rate.threads(), cores);
        Self {
            model: printable(model),
            case,
            rate: rate.clone(),
            base: base.median(),
            above_cores: rate.threads() > cores,
            is_disturbed: lacked(rate) || lacked(base) || is_too_good,
        }
    }

    pub(super) fn speed_up(&self) -> f64 {
        self.rate.median() / self.base
    }

    /// The CPU time of a run over its wall-clock time.
    pub(super) fn cores_used(&self) -> f64 {
        self.rate.cpu_time().as_secs_f64() * self.rate.median() / self.rate.readings() as f64
    }
}

/// The speed-up from the `fewest` threads to so many `threads`, if each had a core to itself.
pub(super) fn ideal(fewest: usize, threads: usize, cores: usize) -> f64 {
    threads.min(cores) as f64 / fewest.min(cores) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_disturbed_if_it_or_its_base_lacked_cores() {
        // Each is the threads, the milliseconds of a run, and the cores that were free.
        let is_disturbed = |base, rate| {
            let [base, rate] = [base, rate].map(|(threads, ms, free)| Rate::of(threads, ms, free));
            Row::new("m", Case::default(), &rate, &base, 4).is_disturbed
        };
        assert!(!is_disturbed((1, 100, 1.0), (2, 55, 1.9)));
        assert!(!is_disturbed((1, 100, 1.0), (8, 30, 3.9)));
        assert!(is_disturbed((1, 100, 1.0), (2, 90, 1.1)));
        assert!(is_disturbed((1, 100, 0.5), (2, 55, 2.0)));
        assert!(is_disturbed((1, 100, 1.0), (2, 40, 2.0)));
    }
}
