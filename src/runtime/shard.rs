//! The states of some keys, and the one place where an operator is called.

use std::fmt::Debug;

use crate::{
    error::{Error, Result, guard},
    event::{Reading, Timestamp},
    learner::{Emitter, Ending, Operator},
};

/// What happens to a key, other than a reading.
#[derive(Debug, PartialEq)]
pub(super) enum Signal<K> {
    Open(K),
    Advance(Timestamp),
    Interrupt,
    Close(Ending),
}

/// States by dense index. The router opens an index before it sends anything else there.
pub(super) struct Shard<K, T> {
    cells: Vec<Option<(K, T)>>,
}

const OPENED: &str = "the router opens a slot before using it";

impl<K: Debug, T> Shard<K, T> {
    pub(super) fn new() -> Self {
        Self { cells: Vec::new() }
    }

    /// The place of a state, whether or not there is one.
    pub(super) fn cell(&mut self, index: usize) -> &mut Option<(K, T)> {
        if self.cells.len() <= index {
            self.cells.resize_with(index + 1, || None);
        }
        &mut self.cells[index]
    }

    #[inline(always)]
    pub(super) fn state(&mut self, index: usize) -> &mut T {
        &mut self.cells[index].as_mut().expect(OPENED).1
    }

    #[inline(always)]
    pub(super) fn read<S: Debug, V, O: Operator<S, V, K, State = T>>(
        &mut self,
        operator: &O,
        index: usize,
        reading: &Reading<S, V>,
        results: &mut Vec<O::Output>,
    ) -> Result<()> {
        let state = self.state(index);
        guard("operator", || operator.process(state, reading, &mut Emitter::new(results)))
            .map_err(|error| blame(error, reading.sensor()))
    }

    pub(super) fn signal<S, V, O: Operator<S, V, K, State = T>>(
        &mut self,
        operator: &O,
        index: usize,
        signal: Signal<K>,
        results: &mut Vec<O::Output>,
    ) -> Result<()> {
        let (cell, out) = (self.cell(index), &mut Emitter::new(results));
        match signal {
            Signal::Open(key) => {
                let state = guard("model's constructor", || operator.init(&key))
                    .map_err(|error| blame(error, &key))?;
                *cell = Some((key, state));
                Ok(())
            }
            Signal::Advance(now) => {
                let (key, state) = cell.as_mut().expect(OPENED);
                guard("operator", || operator.advance(key, state, now, out))
                    .map_err(|error| blame(error, key))
            }
            Signal::Interrupt => {
                let (key, state) = cell.as_mut().expect(OPENED);
                guard("operator", || operator.interrupt(key, state))
                    .map_err(|error| blame(error, key))
            }
            Signal::Close(why) => {
                let (key, state) = cell.take().expect(OPENED);
                guard("operator", || operator.finish(&key, state, why, out))
                    .map_err(|error| blame(error, &key))
            }
        }
    }
}

#[cold]
pub(crate) fn blame(error: Error, sensor: &dyn Debug) -> Error {
    error.at(format_args!("sensor {sensor:?}"))
}
