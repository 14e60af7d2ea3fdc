//! Operators for each key, composed of steps.
//!
//! Steps hand events on by calling each other, so a whole pattern compiles to one function
//! with no buffer between its parts.

mod memory;
mod operator;
mod step;
mod window;

use std::{marker::PhantomData, time::Duration};

pub use self::step::Step;
use self::{
    memory::{Last, Together},
    step::{Filter, Map, Or, Then},
    window::{Aggregates, WindowState},
};
use super::{Aggregate, Windowing};
use crate::event::{Reading, nanos};

/// Steps that turn a key's events into others, built up like an iterator.
///
/// One that starts from readings is an [`Operator`](crate::Operator). Its results are readings
/// again: of the key, at the time of the event that completed the match.
///
/// ```
/// use streamlearner::cep::{self, Aggregate, Windowing};
/// use streamlearner::{Pipeline, Reading, Sensor, Timestamp, source};
///
/// let warming = cep::readings()
///     .map(|reading| reading.value())
///     .aggregate(Aggregate::Average, Windowing::sliding(2))
///     .sequence(|[a, b, c]| a < b && b < c);
///
/// let oven = Sensor::new("oven", "temperature");
/// let readings = (0..).zip([20.0, 22.0, 21.0, 25.0, 19.0]).map(|(second, value)| {
///     Reading::new(oven.clone(), Timestamp::from_secs(second), value)
/// });
/// let mut matches = Vec::new();
/// Pipeline::builder().operator(warming).run(source::iter(readings), &mut matches)?;
/// assert_eq!(matches, [Reading::new(oven, Timestamp::from_secs(3), [21.0, 21.5, 23.0])]);
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a pattern does nothing until a pipeline runs it"]
pub struct Pattern<P>(P);

/// A pattern `P` followed by one more step.
type Plus<P, Q> = Pattern<Then<P, Q>>;

/// Starts a pattern over the usual [`Reading`]s.
pub fn readings() -> Pattern<impl Step<Input = Reading, Output = Reading, State = ()> + Clone> {
    events()
}

/// Starts a pattern over any events: readings of your own types, or another operator's results.
pub fn events<T>() -> Pattern<impl Step<Input = T, Output = T, State = ()> + Clone> {
    Pattern(Filter(|_: &T| true, PhantomData))
}

impl<P: Step<Output = T>, T> Pattern<P> {
    /// Keeps the events that `keep` holds for.
    pub fn filter<F: Fn(&T) -> bool + Sync>(self, keep: F) -> Plus<P, Filter<T, F>> {
        self.then(Pattern(Filter(keep, PhantomData)))
    }

    /// Turns each event into another, such as one of its fields.
    pub fn map<U, F: Fn(&T) -> U + Sync>(self, change: F) -> Plus<P, Map<T, F>> {
        self.then(Pattern(Map(change, PhantomData)))
    }

    /// Matches every `N` consecutive events that `holds` is true of, oldest first.
    ///
    /// Matches may overlap.
    pub fn sequence<const N: usize, F>(
        self,
        holds: F,
    ) -> Plus<Then<P, Last<T, N>>, Filter<[T; N], F>>
    where
        T: Clone + Send,
        F: Fn(&[T; N]) -> bool + Sync,
    {
        self.then(Pattern(Last(PhantomData))).filter(holds)
    }

    /// Matches when this pattern and `other` match at most `within` apart, in either order.
    ///
    /// Both see every event, this one first. A match pairs with the other's latest, and no
    /// match is in two pairs.
    pub fn together<Q>(self, other: Pattern<Q>, within: Duration) -> Pattern<Together<P, Q>>
    where
        T: Clone + Send,
        Q: Step<Input = P::Input, Output: Clone + Send>,
    {
        Pattern(Together { steps: (self.0, other.0), within: nanos(within) })
    }

    /// Matches whenever this pattern or `other` does. Both see every event, this one first.
    pub fn or<Q: Step<Input = P::Input, Output = T>>(self, other: Pattern<Q>) -> Pattern<Or<P, Q>> {
        Pattern(Or(self.0, other.0))
    }

    /// Runs `next` on this pattern's matches.
    pub fn then<Q: Step<Input = T>>(self, next: Pattern<Q>) -> Plus<P, Q> {
        Pattern(Then(self.0, next.0))
    }
}

impl<P: Step<Output = f64>> Pattern<P> {
    /// Turns numbers into an aggregate of their window. Those that are not finite are left out.
    ///
    /// An impossible window or percentile fails the run at its first reading.
    pub fn aggregate(
        self,
        aggregate: Aggregate,
        windowing: Windowing,
    ) -> Plus<P, impl Step<Input = f64, Output = f64, State = (WindowState, ())> + Clone> {
        let first = Map(|&[value]: &[f64; 1]| value, PhantomData);
        self.then(Pattern(Then(Aggregates { aggregates: [aggregate], windowing }, first)))
    }

    /// Like [`aggregate`](Self::aggregate), for several aggregates of one window.
    pub fn aggregates<const N: usize>(
        self,
        aggregates: [Aggregate; N],
        windowing: Windowing,
    ) -> Plus<P, Aggregates<N>> {
        self.then(Pattern(Aggregates { aggregates, windowing }))
    }
}
