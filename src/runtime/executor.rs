//! What runs the operator: the calling thread itself, or tubes behind a dispatcher.

use std::{
    borrow::Borrow,
    sync::{Arc, Mutex},
    time::Instant,
};

use super::{keys::Slot, output::Deliver, route::Route};
use crate::{error::Result, event::Reading};

pub(super) trait Executor<S, V, K> {
    type State;

    /// Sends a round on its way, as from `now`. It takes the readings, for each of which
    /// `route` has a slot.
    fn run(
        &mut self,
        readings: &mut Vec<Reading<S, V>>,
        route: &mut Route<K>,
        now: Instant,
    ) -> Result<()>;

    /// Waits until the results of every round so far have reached the sink.
    fn settle(&mut self) -> Result<()>;

    /// Visits a slot's state. No round may be under way.
    fn with_cell(&mut self, slot: Slot, visit: &mut Visit<'_, K, Self::State>);
}

/// What is done with a slot, which holds a key and its state or is free.
pub(super) type Visit<'a, K, T> = dyn FnMut(&mut Option<(K, T)>) + 'a;

pub(super) type SharedOutput<'a, T> = Arc<Mutex<dyn Deliver<T> + 'a>>;

/// An operator that a run's threads share. It is owned, or borrowed if it is not `Send`.
pub(super) struct SharedOperator<'a, O>(pub(super) Arc<dyn Borrow<O> + Send + Sync + 'a>);

impl<O> SharedOperator<'_, O> {
    pub(super) fn get(&self) -> &O {
        (*self.0).borrow()
    }
}

impl<O> Clone for SharedOperator<'_, O> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}
