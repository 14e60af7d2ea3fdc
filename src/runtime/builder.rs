//! The steps that assemble a tube from a model, two shapers, a trainer and a predictor.

use super::{Pipeline, calls::Call, splitter::Splitter};
use crate::{
    event::Reading,
    learner::{Learner, Missing, Order, Shaper, Stage, Stages},
};

/// A pipeline whose tubes run a model `N`, a trainer `T` and a predictor `Q`.
type Staged<S, V, P, M, N, T, Q> = Pipeline<S, V, P, Stages<N, T, Q>, M>;

impl<S, V, P, M, N, T, Q> Staged<S, V, P, M, N, T, Q> {
    fn restage<N2, T2, Q2>(
        self,
        call: Call,
        change: impl FnOnce(N, T, Q) -> (N2, T2, Q2),
    ) -> Staged<S, V, P, M, N2, T2, Q2> {
        self.map(call, |splitter, stages, merger| (splitter, stages.map(change), merger))
    }

    /// Makes the model of a sensor (or of the splitter's key) on first sight.
    ///
    /// Keep all that changes in the model, and nothing in the closures' captures.
    pub fn model<Model, F>(self, new: F) -> Staged<S, V, P, M, F, T, Q>
    where
        P: Splitter<S, V>,
        F: Fn(&P::Key) -> Model,
    {
        self.restage(Call::Model, |_, trainer, predictor| (new, trainer, predictor))
    }

    /// Whether a reading trains the model before it is judged, as by default, or after.
    pub fn order(mut self, order: Order) -> Self {
        self.operator.order = order;
        if order != Order::default() {
            self.calls.push(Call::Order);
        }
        self
    }
}

impl<S, V, P, M, N, H, T, Q> Staged<S, V, P, M, N, Stage<H, T>, Q> {
    /// Turns a reading into the trainer's input. `None` withholds it from training.
    pub fn shape_training<I, F>(self, shaper: F) -> Staged<S, V, P, M, N, Stage<F, T>, Q>
    where
        F: Fn(&Reading<S, V>) -> Option<I>,
    {
        self.restage(Call::ShapeTraining, |model, Stage { run, .. }, predictor| {
            (model, Stage { shaper, run }, predictor)
        })
    }

    /// Updates a model with a reading, or with what the shaper made of it.
    pub fn train<Model, F>(self, run: F) -> Staged<S, V, P, M, N, Stage<H, F>, Q>
    where
        P: Splitter<S, V>,
        N: Fn(&P::Key) -> Model,
        H: Shaper<Reading<S, V>>,
        F: Fn(&mut Model, &H::Shaped),
    {
        self.restage(Call::Train, |model, Stage { shaper, .. }, predictor| {
            (model, Stage { shaper, run }, predictor)
        })
    }
}

impl<S, V, P, M, N, T, H, Q> Staged<S, V, P, M, N, T, Stage<H, Q>> {
    /// Turns a reading into the predictor's input. `None` withholds it from prediction.
    pub fn shape_prediction<I, F>(self, shaper: F) -> Staged<S, V, P, M, N, T, Stage<F, Q>>
    where
        F: Fn(&Reading<S, V>) -> Option<I>,
    {
        self.restage(Call::ShapePrediction, |model, trainer, Stage { run, .. }| {
            (model, trainer, Stage { shaper, run })
        })
    }

    /// Judges a reading, or what the shaper made of it. `None` reports nothing.
    pub fn predict<Model, Output, F>(self, run: F) -> Staged<S, V, P, M, N, T, Stage<H, F>>
    where
        P: Splitter<S, V>,
        N: Fn(&P::Key) -> Model,
        H: Shaper<Reading<S, V>>,
        F: Fn(&Model, &H::Shaped) -> Option<Output>,
    {
        self.restage(Call::Predict, |model, trainer, Stage { shaper, .. }| {
            (model, trainer, Stage { shaper, run })
        })
    }
}

impl<S, V, P, M, A, B> Staged<S, V, P, M, Missing, Stage<A>, Stage<B>>
where
    P: Splitter<S, V>,
    A: Shaper<Reading<S, V>>,
    B: Shaper<Reading<S, V>>,
{
    /// Gives model, trainer and predictor at once, as a [`Learner`]. Shapers come before it.
    #[expect(clippy::type_complexity, reason = "it is always inferred")]
    pub fn learner<L, F>(
        self,
        new: F,
    ) -> Staged<
        S,
        V,
        P,
        M,
        F,
        Stage<A, impl Fn(&mut L, &A::Shaped)>,
        Stage<B, impl Fn(&L, &B::Shaped) -> Option<L::Output>>,
    >
    where
        F: Fn(&P::Key) -> L,
        L: Learner<A::Shaped, B::Shaped>,
    {
        self.restage(Call::Learner, |_, trainer, predictor| {
            let trainer = Stage { shaper: trainer.shaper, run: L::train };
            (new, trainer, Stage { shaper: predictor.shaper, run: L::predict })
        })
    }
}
