//! A stage with no state, whose readings may go to any tube.

use super::{Pipeline, calls::Call, settings::MAX_THREADS, splitter::Stateful};
use crate::{
    error::Result,
    event::Reading,
    learner::{Emitter, Operator},
};

/// Deals readings in turn to as many keys as there can be tubes.
type Lanes<S, V> = Stateful<usize, fn(&mut usize, &Reading<S, V>) -> usize>;

/// The operator that [`Pipeline::round_robin`] makes of a function.
#[derive(Clone, Copy, Debug)]
pub struct Stateless<F>(F);

impl<S, V, F, I> Operator<S, V, usize> for Stateless<F>
where
    F: Fn(&Reading<S, V>) -> I,
    I: IntoIterator,
{
    type State = ();
    type Output = I::Item;

    fn init(&self, _: &usize) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn process(
        &self,
        (): &mut (),
        reading: &Reading<S, V>,
        out: &mut Emitter<'_, I::Item>,
    ) -> Result<()> {
        (self.0)(reading).into_iter().for_each(|result| out.emit(result));
        Ok(())
    }
}

impl<S, V, P, O, M> Pipeline<S, V, P, O, M> {
    /// Runs `work` on each reading, in place of a splitter and a model. It returns an `Option`
    /// or any other collection of results.
    ///
    /// Readings are dealt out in turn, whatever their sensor, and the next free tube takes the
    /// oldest. So even one sensor can use every tube. Results still come in stream order.
    pub fn round_robin<F, I>(self, work: F) -> Pipeline<S, V, Lanes<S, V>, Stateless<F>, M>
    where
        F: Fn(&Reading<S, V>) -> I,
        I: IntoIterator,
    {
        let next: fn(&mut usize, &Reading<S, V>) -> usize = |lane, _| {
            *lane = (*lane + 1) % MAX_THREADS;
            *lane
        };
        self.map(Call::RoundRobin, |_, _, merger| {
            (Stateful { state: 0, function: next }, Stateless(work), merger)
        })
    }
}
