//! The stage that sees all tubes' results, in stream order.

use super::{sink::RowEncoder, splitter::Stateful};
use crate::{error::Result, learner::Emitter};

/// A stateful filter or aggregator over all tubes' results, which it sees in stream order.
///
/// For one that holds nothing back, [`Pipeline::merge`](crate::Pipeline::merge) takes a closure.
pub trait Merger<T> {
    /// What goes to the sink.
    type Output;

    /// Takes the next result, and passes on any number.
    fn merge(&mut self, result: T, out: &mut Emitter<'_, Self::Output>) -> Result<()>;

    /// The input has ended: the last chance to pass on what it holds.
    fn finish(&mut self, out: &mut Emitter<'_, Self::Output>) -> Result<()> {
        let _ = out;
        Ok(())
    }

    /// The sink's `encoder`, if results may be encoded before they get here. No part of the API.
    #[doc(hidden)]
    fn delegate(&self, _: Box<dyn RowEncoder<Self::Output>>) -> Option<Box<dyn RowEncoder<T>>> {
        None
    }
}

/// The default merger, which passes every result on.
#[derive(Clone, Copy, Debug)]
pub struct PassOn;

impl<T> Merger<T> for PassOn {
    type Output = T;

    #[inline]
    fn merge(&mut self, result: T, out: &mut Emitter<'_, T>) -> Result<()> {
        out.emit(result);
        Ok(())
    }

    fn delegate(&self, encoder: Box<dyn RowEncoder<T>>) -> Option<Box<dyn RowEncoder<T>>> {
        Some(encoder)
    }
}

impl<T, U, State, F: Fn(&mut State, T) -> Option<U>> Merger<T> for Stateful<State, F> {
    type Output = U;

    #[inline]
    fn merge(&mut self, result: T, out: &mut Emitter<'_, U>) -> Result<()> {
        if let Some(merged) = (self.function)(&mut self.state, result) {
            out.emit(merged);
        }
        Ok(())
    }
}

/// In place of a function: the state is a [`Merger`] itself.
#[derive(Clone, Copy, Debug)]
pub struct Itself;

impl<T, M: Merger<T>> Merger<T> for Stateful<M, Itself> {
    type Output = M::Output;

    fn merge(&mut self, result: T, out: &mut Emitter<'_, M::Output>) -> Result<()> {
        self.state.merge(result, out)
    }

    fn finish(&mut self, out: &mut Emitter<'_, M::Output>) -> Result<()> {
        self.state.finish(out)
    }
}
