//! The last stage: results in stream order go through the user's merger to the sink.

use super::{Sink, splitter::Stateful};
use crate::{
    error::{Result, guard},
    learner::Emitter,
};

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

/// Takes a round's results, in order. It keeps the merger's and sink's types out of the tubes.
pub(super) trait Deliver<T>: Send {
    fn deliver(&mut self, results: &mut Vec<T>) -> Result<()>;
}

/// A merger and the sink behind it.
pub(crate) struct Outlet<M, W> {
    pub(crate) merger: M,
    pub(crate) sink: W,
    pub(super) written: u64,
}

impl<M, W> Outlet<M, W> {
    /// Writes what `merge` emits, even if it goes on to fail.
    pub(super) fn pass<U>(
        &mut self,
        merge: impl FnOnce(&mut M, &mut Emitter<'_, U>) -> Result<()>,
    ) -> Result<()>
    where
        W: Sink<U>,
    {
        let mut merged = Vec::new();
        let outcome = guard("merger", || merge(&mut self.merger, &mut Emitter::new(&mut merged)));
        if !merged.is_empty() {
            self.written += merged.len() as u64;
            guard("sink", || {
                merged.into_iter().try_for_each(|result| self.sink.write(result))?;
                self.sink.flush()
            })?;
        }
        outcome
    }
}

impl<T, M: Merger<T> + Send, W: Sink<M::Output> + Send> Deliver<T> for Outlet<M, W> {
    fn deliver(&mut self, results: &mut Vec<T>) -> Result<()> {
        self.pass(|merger, out| {
            out.reserve(results.len());
            results.drain(..).try_for_each(|result| merger.merge(result, out))
        })
    }
}
