//! Shapers, trainer and predictor, adapted onto [`Operator`].

use std::borrow::Borrow;

use super::{Emitter, Operator};
use crate::{
    error::{Result, guard},
    event::Reading,
};

/// A model that brings its own trainer and predictor: the alternative to two closures.
///
/// It trains on `T` and predicts from `P`. Both are the reading, unless a shaper makes
/// something else of it.
///
/// ```
/// use streamlearner::{Learner, Order, Pipeline, Reading, Sensor, Timestamp, source};
///
/// /// Reports a value that is higher than any before.
/// struct Record(f64);
///
/// impl Learner for Record {
///     type Output = f64;
///
///     fn train(&mut self, reading: &Reading) {
///         self.0 = self.0.max(reading.value());
///     }
///
///     fn predict(&self, reading: &Reading) -> Option<f64> {
///         Some(reading.value()).filter(|&value| value > self.0)
///     }
/// }
///
/// let oven = Sensor::new("oven-1", "air");
/// let readings = [2.0, 1.0, 3.0].map(|it| Reading::new(oven.clone(), Timestamp::default(), it));
/// let mut records = Vec::new();
/// Pipeline::builder()
///     .learner(|_sensor| Record(f64::NEG_INFINITY))
///     .order(Order::PredictThenTrain)
///     .run(source::iter(readings), &mut records)?;
/// assert_eq!(records, [2.0, 3.0]);
/// # Ok::<(), streamlearner::Error>(())
/// ```
pub trait Learner<T = Reading, P = T> {
    /// What the predictor reports.
    type Output;

    /// Updates the model.
    fn train(&mut self, input: &T);

    /// Judges `input` by the model as it stands. `None` reports nothing.
    fn predict(&self, input: &P) -> Option<Self::Output>;
}

/// Which of trainer and predictor sees a reading first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The predictor sees a model that already knows the reading.
    #[default]
    TrainThenPredict,
    /// The predictor sees the model as it was before the reading.
    PredictThenTrain,
}

/// A stateless step from a reading to a trainer's or predictor's input.
///
/// Implemented by closures that return an `Option`; `None` withholds the reading.
pub trait Shaper<R> {
    /// The input that it makes.
    type Shaped;

    /// Shapes one reading, or withholds it.
    fn shape(&self, reading: &R) -> Option<impl Borrow<Self::Shaped>>;
}

impl<R, T, F: Fn(&R) -> Option<T>> Shaper<R> for F {
    type Shaped = T;

    #[inline]
    fn shape(&self, reading: &R) -> Option<impl Borrow<T>> {
        self(reading)
    }
}

/// The default shaper, which passes every reading on as it is.
#[derive(Clone, Copy, Debug)]
pub struct Identity;

impl<R> Shaper<R> for Identity {
    type Shaped = R;

    #[inline]
    fn shape(&self, reading: &R) -> Option<impl Borrow<R>> {
        Some(reading)
    }
}

/// Stands for a stage that was not given yet. A pipeline that has one does not compile.
#[derive(Clone, Copy, Debug)]
pub struct Missing;

/// Makes a key's model. This and the next two traits are closures under a name of their own, so
/// that the compiler can say which stage is missing.
#[diagnostic::on_unimplemented(
    message = "this pipeline has no model for its keys",
    note = "start it with `.model(…)`, `.learner(…)` or `.operator(…)`"
)]
pub trait NewModel<K> {
    type Model;

    fn call(&self, key: &K) -> Self::Model;
}

#[diagnostic::do_not_recommend]
impl<K, Model, F: Fn(&K) -> Model> NewModel<K> for F {
    type Model = Model;

    fn call(&self, key: &K) -> Model {
        self(key)
    }
}

#[diagnostic::on_unimplemented(
    message = "this pipeline has no trainer for `{Input}`",
    note = "add `.train(|model, input| …)`, after any `.shape_training(…)`"
)]
pub trait Trainer<Model, Input> {
    fn call(&self, model: &mut Model, input: &Input);
}

#[diagnostic::do_not_recommend]
impl<Model, Input, F: Fn(&mut Model, &Input)> Trainer<Model, Input> for F {
    #[inline(always)]
    fn call(&self, model: &mut Model, input: &Input) {
        self(model, input);
    }
}

#[diagnostic::on_unimplemented(
    message = "this pipeline has no predictor for `{Input}`",
    note = "add `.predict(|model, input| …)`, after any `.shape_prediction(…)`"
)]
pub trait Predictor<Model, Input> {
    type Output;

    fn call(&self, model: &Model, input: &Input) -> Option<Self::Output>;
}

#[diagnostic::do_not_recommend]
impl<Model, Input, T, F: Fn(&Model, &Input) -> Option<T>> Predictor<Model, Input> for F {
    type Output = T;

    #[inline(always)]
    fn call(&self, model: &Model, input: &Input) -> Option<T> {
        self(model, input)
    }
}

/// A trainer or predictor behind its shaper.
#[derive(Clone, Copy, Debug)]
pub struct Stage<H = Identity, F = Missing> {
    pub(crate) shaper: H,
    pub(crate) run: F,
}

/// The operator that a pipeline's builder makes of a model, a trainer and a predictor.
#[derive(Clone, Copy, Debug)]
pub struct Stages<N = Missing, T = Stage, P = Stage> {
    pub(crate) model: N,
    pub(crate) trainer: T,
    pub(crate) predictor: P,
    pub(crate) order: Order,
}

impl Stages {
    pub(crate) fn new() -> Self {
        let stage = Stage { shaper: Identity, run: Missing };
        Self { model: Missing, trainer: stage, predictor: stage, order: Order::default() }
    }
}

impl<N, T, P> Stages<N, T, P> {
    /// Replaces some stages, and with them the type.
    pub(crate) fn map<N2, T2, P2>(
        self,
        change: impl FnOnce(N, T, P) -> (N2, T2, P2),
    ) -> Stages<N2, T2, P2> {
        let (model, trainer, predictor) = change(self.model, self.trainer, self.predictor);
        Stages { model, trainer, predictor, order: self.order }
    }
}

impl<H, F> Stage<H, F> {
    /// Shapes the reading and, unless it is withheld, hands it to `run`.
    #[inline(always)]
    fn apply<R>(
        &self,
        name: &'static str,
        reading: &R,
        run: impl FnOnce(&F, &H::Shaped),
    ) -> Result<()>
    where
        H: Shaper<R>,
    {
        if let Some(input) = guard("shaper", || Ok(self.shaper.shape(reading)))? {
            guard(name, || {
                run(&self.run, input.borrow());
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl<S, V, K, Model, Output, New, TrainShaper, Train, PredictShaper, Predict> Operator<S, V, K>
    for Stages<New, Stage<TrainShaper, Train>, Stage<PredictShaper, Predict>>
where
    New: NewModel<K, Model = Model>,
    TrainShaper: Shaper<Reading<S, V>>,
    Train: Trainer<Model, TrainShaper::Shaped>,
    PredictShaper: Shaper<Reading<S, V>>,
    Predict: Predictor<Model, PredictShaper::Shaped, Output = Output>,
{
    type State = Model;
    type Output = Output;

    fn init(&self, key: &K) -> Result<Model> {
        Ok(self.model.call(key))
    }

    #[inline(always)]
    fn process(
        &self,
        model: &mut Model,
        reading: &Reading<S, V>,
        out: &mut Emitter<'_, Output>,
    ) -> Result<()> {
        if self.order == Order::TrainThenPredict {
            self.trainer.apply("trainer", reading, |train, input| train.call(model, input))?;
        }
        self.predictor.apply("predictor", reading, |predict, input| {
            if let Some(result) = predict.call(model, input) {
                out.emit(result);
            }
        })?;
        if self.order == Order::PredictThenTrain {
            self.trainer.apply("trainer", reading, |train, input| train.call(model, input))?;
        }
        Ok(())
    }
}
