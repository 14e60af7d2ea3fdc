//! What decides which model a reading belongs to.

use std::{borrow::Cow, fmt::Debug, hash::Hash};

use crate::event::Reading;

/// Gives each reading a key. Readings with equal keys share one state, and keep their order.
///
/// [`Pipeline::split_by`](crate::Pipeline::split_by) makes one of a closure.
pub trait Splitter<S, V> {
    /// What tells models apart.
    type Key: Clone + Debug + Eq + Hash + Send;

    /// The key of the next reading.
    fn key<'a>(&mut self, reading: &'a Reading<S, V>) -> Cow<'a, Self::Key>;
}

/// The default splitter: one model a sensor.
#[derive(Clone, Copy, Debug)]
pub struct BySensor;

impl<S: Clone + Debug + Eq + Hash + Send, V> Splitter<S, V> for BySensor {
    type Key = S;

    #[inline]
    fn key<'a>(&mut self, reading: &'a Reading<S, V>) -> Cow<'a, S> {
        Cow::Borrowed(reading.sensor())
    }
}

/// A user's splitter or merger: a function, and apart from it the state that it changes.
#[derive(Clone, Copy, Debug)]
pub struct Stateful<T, F> {
    pub(crate) state: T,
    pub(super) function: F,
}

impl<S, V, K, T, F> Splitter<S, V> for Stateful<T, F>
where
    K: Clone + Debug + Eq + Hash + Send,
    F: Fn(&mut T, &Reading<S, V>) -> K,
{
    type Key = K;

    #[inline]
    fn key<'a>(&mut self, reading: &'a Reading<S, V>) -> Cow<'a, K> {
        Cow::Owned((self.function)(&mut self.state, reading))
    }
}
