//! The builder's calls so far, kept so that none replaces another unnoticed.

use crate::error::{Error, Result};

/// A method of [`Pipeline`](crate::Pipeline) that gives a stage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Call {
    SplitBy,
    ByMachine,
    Model,
    ShapeTraining,
    Train,
    ShapePrediction,
    Predict,
    Order,
    Learner,
    Operator,
    RoundRobin,
    Merge,
    Merger,
}

impl Call {
    fn name(self) -> &'static str {
        match self {
            Self::SplitBy => "split_by",
            Self::ByMachine => "by_machine",
            Self::Model => "model",
            Self::ShapeTraining => "shape_training",
            Self::Train => "train",
            Self::ShapePrediction => "shape_prediction",
            Self::Predict => "predict",
            Self::Order => "order",
            Self::Learner => "learner",
            Self::Operator => "operator",
            Self::RoundRobin => "round_robin",
            Self::Merge => "merge",
            Self::Merger => "merger",
        }
    }

    /// Whether this call would undo an `earlier` one. Giving one part of a learner anew does not.
    fn replaces(self, earlier: Self) -> bool {
        use Call::*;
        match (self, earlier) {
            (Order, _) => false,
            (Merge | Merger, _) | (_, Merge | Merger) => {
                matches!((self, earlier), (Merge | Merger, Merge | Merger))
            }
            (RoundRobin, _) | (_, RoundRobin) => true,
            (SplitBy | ByMachine, _) => matches!(earlier, SplitBy | ByMachine),
            (Operator, _) => !matches!(earlier, SplitBy | ByMachine),
            _ => self == earlier,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Calls(Vec<Call>);

impl Calls {
    pub(super) fn push(&mut self, call: Call) {
        self.0.push(call);
    }

    /// Whether each reading's key is its sensor.
    pub(super) fn split_by_sensor(&self) -> bool {
        !self
            .0
            .iter()
            .any(|call| matches!(call, Call::SplitBy | Call::ByMachine | Call::RoundRobin))
    }

    /// Refuses the first call that replaced an earlier one.
    pub(super) fn check(&self) -> Result<()> {
        for (at, call) in self.0.iter().enumerate() {
            if let Some(earlier) = self.0[..at].iter().find(|&&earlier| call.replaces(earlier)) {
                let cause = format!(
                    "`.{}(…)` would replace the pipeline's earlier `.{}(…)`; give each stage once, \
                     or put two pipelines in series with `.then(…)`",
                    call.name(),
                    earlier.name()
                );
                return Err(Error::usage(cause));
            }
        }
        Ok(())
    }
}
