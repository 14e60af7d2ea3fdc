//! Any built-in detector, so that one compiled pipeline serves them all.

use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result},
    event::Sample,
    learner::{Detector, Explanation, Verdict},
    model::{Adaptive, Debs, Incremental},
};

/// Checkpoints store a variant by its number: add new ones at the end.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a short window is read with no pointer to follow")]
pub(in crate::cli) enum BuiltIn {
    Debs(Debs),
    /// Boxed, so that the others do not take its size.
    Adaptive(Box<Adaptive>),
    Incremental(Box<Incremental>),
}

/// Evaluates `$call` with `$model` bound to whichever detector it is.
macro_rules! each {
    ($built_in:expr, $model:ident => $call:expr) => {
        match $built_in {
            BuiltIn::Debs($model) => $call,
            BuiltIn::Adaptive($model) => $call,
            BuiltIn::Incremental($model) => $call,
        }
    };
}

impl Detector for BuiltIn {
    #[inline]
    fn observe(&mut self, sample: Sample) -> Option<Verdict> {
        each!(self, model => model.observe(sample))
    }

    fn explain(&self) -> Option<Explanation> {
        each!(self, model => model.explain())
    }

    fn has_changed(&self) -> Option<bool> {
        each!(self, model => model.has_changed())
    }

    fn is_learning(&self) -> bool {
        each!(self, model => model.is_learning())
    }

    fn state(&self) -> Option<f64> {
        each!(self, model => model.state())
    }

    fn retune(&mut self, fresh: Self) -> Result<()> {
        match (self, fresh) {
            (Self::Debs(model), Self::Debs(fresh)) => model.retune(fresh),
            (Self::Adaptive(model), Self::Adaptive(fresh)) => model.retune(*fresh),
            (Self::Incremental(model), Self::Incremental(fresh)) => model.retune(*fresh),
            _ => {
                Err(Error::parameter("--model", "the one that the state was saved with", "another"))
            }
        }
    }
}
