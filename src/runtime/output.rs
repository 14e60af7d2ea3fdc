//! The end of a run: each round's results go through the merger to the sink.

use std::{iter, sync::Arc, time::Instant};

use super::{Merger, Sink, gather::Results, sink::Encoded};
use crate::{
    error::{Result, guard},
    learner::Emitter,
    metrics::{Arrival, Instruments, Usage},
};

/// Takes a round's results, in order. It keeps the merger's type out of the executors.
pub(super) trait Deliver<T>: Send {
    /// `usage` is the merger's work on this round, which `began` at that time and ends here.
    fn deliver(
        &mut self,
        results: &mut Results<T>,
        arrivals: &[Arrival],
        usage: Usage,
        began: Instant,
    ) -> Result<()>;
}

/// A merger, and the sink that takes its `U`s.
pub(super) struct Output<'a, M, U> {
    pub(super) merger: M,
    pub(super) sink: Box<dyn Sink<U> + Send + 'a>,
    pub(super) written: u64,
    /// How many of the next results are dropped, since the sink had them in an earlier run.
    pub(super) to_skip: u64,
    pub(super) instruments: Arc<Instruments>,
}

impl<M, U> Output<'_, M, U> {
    /// Tells the merger that the input has ended.
    pub(super) fn finish<T>(&mut self) -> Result<()>
    where
        M: Merger<T, Output = U>,
    {
        let began = Instant::now();
        let outcome = self.pass(iter::once(()), |merger, (), out| merger.finish(out));
        self.record(&[], Usage::default(), began);
        outcome
    }

    fn record(&self, arrivals: &[Arrival], usage: Usage, began: Instant) {
        let now = Instant::now();
        self.instruments.merged(Usage { busy: now - began, ..usage }, arrivals, self.written, now);
    }

    fn write_encoded(&mut self, encoded: &mut Encoded) -> Result<()> {
        let skipped = self.to_skip.min(encoded.len() as u64);
        let written = encoded.len() as u64 - skipped;
        (self.to_skip, self.written) = (self.to_skip - skipped, self.written + written);
        let write = || {
            self.sink.write_encoded(encoded.rows(skipped as usize))?;
            self.sink.flush()
        };
        let outcome = if written > 0 { guard("sink", write) } else { Ok(()) };
        encoded.clear();
        outcome
    }

    /// Writes what `merge` emits for each of the `steps`, even if it goes on to fail.
    fn pass<T>(
        &mut self,
        mut steps: impl Iterator<Item = T>,
        merge: impl Fn(&mut M, T, &mut Emitter<'_, U>) -> Result<()>,
    ) -> Result<()> {
        // Results are written as they are merged, so that they never leave the cache.
        let (mut merged, before) = (Vec::new(), self.written);
        let outcome = steps.try_for_each(|step| {
            let out = &mut Emitter::new(&mut merged);
            let outcome = guard("merger", || merge(&mut self.merger, step, out));
            if self.to_skip > 0 {
                let skipped = self.to_skip.min(merged.len() as u64);
                self.to_skip -= skipped;
                merged.drain(..skipped as usize);
            }
            self.written += merged.len() as u64;
            guard("sink", || merged.drain(..).try_for_each(|it| self.sink.write(it))).and(outcome)
        });
        let flushed =
            if self.written > before { guard("sink", || self.sink.flush()) } else { Ok(()) };
        outcome.and(flushed)
    }
}

impl<T, M: Merger<T> + Send> Deliver<T> for Output<'_, M, M::Output> {
    fn deliver(
        &mut self,
        results: &mut Results<T>,
        arrivals: &[Arrival],
        usage: Usage,
        began: Instant,
    ) -> Result<()> {
        let Results { rows, encoded } = results;
        if !rows.is_empty() {
            self.instruments.merging(arrivals);
        }
        let outcome =
            self.write_encoded(encoded).and_then(|()| self.pass(rows.drain(..), M::merge));
        self.record(arrivals, usage, began);
        outcome
    }
}
