//! The last stage: results in stream order go through the user's merger to the sink.

use std::{iter, sync::Arc, time::Instant};

use super::{Sink, splitter::Stateful};
use crate::{
    error::{Result, guard},
    learner::Emitter,
    metrics::{Arrival, Instruments, Shift},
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
    /// The merger's `shift` on this round `began` at that time, and ends here.
    fn deliver(
        &mut self,
        results: &mut Vec<T>,
        arrivals: &[Arrival],
        shift: Shift,
        began: Instant,
    ) -> Result<()>;
}

/// A merger and the sink behind it.
pub(crate) struct Outlet<M, W> {
    pub(crate) merger: M,
    pub(crate) sink: W,
    written: u64,
    instruments: Arc<Instruments>,
}

impl<M, W> Outlet<M, W> {
    pub(super) fn new(merger: M, sink: W, instruments: Arc<Instruments>) -> Self {
        Self { merger, sink, written: 0, instruments }
    }

    /// Tells the merger that the input has ended.
    pub(super) fn finish<T>(&mut self) -> Result<()>
    where
        M: Merger<T>,
        W: Sink<M::Output>,
    {
        let began = Instant::now();
        let outcome = self.pass(iter::once(()), |merger, (), out| merger.finish(out));
        self.record(&[], Shift::default(), began);
        outcome
    }

    fn record(&self, arrivals: &[Arrival], shift: Shift, began: Instant) {
        let now = Instant::now();
        self.instruments.merged(Shift { busy: now - began, ..shift }, arrivals, self.written, now);
    }

    /// Writes what `merge` emits for each of the `steps`, even if it goes on to fail.
    fn pass<T, U>(
        &mut self,
        mut steps: impl Iterator<Item = T>,
        merge: impl Fn(&mut M, T, &mut Emitter<'_, U>) -> Result<()>,
    ) -> Result<()>
    where
        W: Sink<U>,
    {
        // A step at a time, so that results are copied only within the cache.
        let (mut merged, before) = (Vec::new(), self.written);
        let outcome = steps.try_for_each(|step| {
            let out = &mut Emitter::new(&mut merged);
            let outcome = guard("merger", || merge(&mut self.merger, step, out));
            self.written += merged.len() as u64;
            guard("sink", || merged.drain(..).try_for_each(|it| self.sink.write(it))).and(outcome)
        });
        let flushed =
            if self.written > before { guard("sink", || self.sink.flush()) } else { Ok(()) };
        outcome.and(flushed)
    }
}

impl<T, M: Merger<T> + Send, W: Sink<M::Output> + Send> Deliver<T> for Outlet<M, W> {
    fn deliver(
        &mut self,
        results: &mut Vec<T>,
        arrivals: &[Arrival],
        shift: Shift,
        began: Instant,
    ) -> Result<()> {
        if !results.is_empty() {
            self.instruments.merging(arrivals);
        }
        let outcome = self.pass(results.drain(..), M::merge);
        self.record(arrivals, shift, began);
        outcome
    }
}
