//! What learns a machine's rows and says what to expect of them.

use super::MachineRow;

/// Makes, trains and asks the model of one group of sensors.
///
/// Like an [`Operator`](crate::Operator), it keeps all that changes in the model.
pub trait RowLearner {
    type Model;

    /// A model for rows with these sensors.
    fn model(&self, row: &MachineRow) -> Self::Model;

    /// The row's `column` is new, or has changed its meaning. Returns whether the other columns'
    /// expectations are still good.
    fn restart(&self, model: &mut Self::Model, row: &MachineRow, column: usize) -> bool {
        let _ = column;
        *model = self.model(row);
        false
    }

    /// Learns from `row`, whose `weight` is 1 if it is ordinary, and less the odder it is.
    fn train(&self, model: &mut Self::Model, row: &MachineRow, weight: f64);

    /// Puts what has been learnt to use. It is asked ever more rarely, and not during an alert,
    /// so that a slow fault is judged by a model from before it.
    fn refit(&self, model: &mut Self::Model) {
        let _ = model;
    }

    /// Fills in what the model expects of each sensor. Each is the row's own value at first.
    fn predict(&self, model: &Self::Model, row: &MachineRow, expected: &mut [Expected]);

    /// The other column that says most about `column`, if any says much.
    fn basis(&self, model: &Self::Model, column: usize) -> Option<usize> {
        let _ = (model, column);
        None
    }
}

/// Two answers to what a sensor's value should be.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Expected {
    /// From all else that is known, the sensor's own past included. It shows a sudden change best.
    pub(super) forecast: f64,
    /// From the other sensors alone, so that a lasting offset stays visible.
    pub(super) from_others: f64,
}

/// A user's model, trainer and predictor.
#[derive(Clone, Copy, Debug)]
pub struct RowClosures<N, T, P> {
    pub(super) model: N,
    pub(super) train: T,
    pub(super) predict: P,
}

impl<M, N, T, P> RowLearner for RowClosures<N, T, P>
where
    N: Fn(&MachineRow) -> M,
    T: Fn(&mut M, &MachineRow),
    P: Fn(&M, &MachineRow, &mut [f64]),
{
    type Model = M;

    fn model(&self, row: &MachineRow) -> M {
        (self.model)(row)
    }

    fn train(&self, model: &mut M, row: &MachineRow, weight: f64) {
        if weight == 1.0 {
            (self.train)(model, row);
        }
    }

    fn predict(&self, model: &M, row: &MachineRow, expected: &mut [Expected]) {
        let mut values = row.values.clone();
        (self.predict)(model, row, &mut values);
        for (expected, value) in expected.iter_mut().zip(values) {
            // Beyond this, or for NaN, the square of the error would be of no use.
            if value.abs() < 1e100 {
                *expected = Expected { forecast: value, from_others: value };
            }
        }
    }
}
