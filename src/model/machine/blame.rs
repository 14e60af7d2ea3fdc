//! Tells a faulty sensor from those that it misleads.
//!
//! A wrong value also spoils what is expected of the sensors that are predicted from it. So each
//! likely culprit's value is put right in turn, to see which of them the others then agree with.
//! This is known as reconstruction-based contribution.

use itertools::Itertools;

use super::{group::Group, learner::RowLearner};

/// This many of the most blamed sensors are tried.
const CANDIDATES: usize = 3;
/// A sensor is plainly off by this many of its usual offsets.
const PLAINLY: f64 = 4.0;
/// A candidate is ruled out if it leaves this many times the squared offsets that the best does.
const WORSE: f64 = 4.0;

impl<M> Group<M> {
    /// How many of its usual errors each sensor is off by, but for what a culprit accounts for.
    pub(super) fn blames(&self, learner: &impl RowLearner<Model = M>) -> Vec<f64> {
        let columns = 0..self.members.len();
        let mut blames = columns.clone().map(|column| self.judge.blame(column)).collect_vec();
        let offset = |column: usize| {
            self.judge.offset(column, self.row.values[column] - self.expected[column].from_others)
        };
        let off = columns.filter(|&column| offset(column) > PLAINLY);
        let off = off.sorted_by(|&a, &b| blames[b].total_cmp(&blames[a])).collect_vec();
        let Some(model) = self.model.as_ref().filter(|_| off.len() > 1) else { return blames };

        let candidates = off.iter().take(CANDIDATES);
        let left =
            candidates.map(|&column| self.offsets_without(learner, model, column)).collect_vec();
        let cost = |offsets: &[f64]| offsets.iter().map(|it| 1.0 + it * it).sum::<f64>();
        let Some(best) = left.iter().min_by(|a, b| cost(a).total_cmp(&cost(b))) else {
            return blames;
        };
        for (rank, &column) in off.iter().enumerate() {
            if left.get(rank).is_none_or(|own| cost(own) > WORSE * cost(best)) {
                blames[column] *= (best[column] / offset(column)).min(1.0);
            }
        }
        blames
    }

    /// Each sensor's offset, in its usual ones, had the `culprit` been as expected all along.
    fn offsets_without(
        &self,
        learner: &impl RowLearner<Model = M>,
        model: &M,
        culprit: usize,
    ) -> Vec<f64> {
        let (mut row, mut expected) = (self.row.clone(), self.expected.clone());
        self.put_right(&mut row, culprit);
        learner.predict(model, &row, &mut expected);
        self.judge.bound(&row, &mut expected);
        let offsets = row.values.iter().zip(expected).map(|(value, it)| value - it.from_others);
        offsets.enumerate().map(|(column, offset)| self.judge.offset(column, offset)).collect()
    }
}
