//! What patterns are made of, and the steps that only route events.

use std::marker::PhantomData;

use crate::{
    error::Result,
    event::{Reading, Timestamp},
};

/// The inside of a [`Pattern`](super::Pattern).
///
/// It is there so that a function can return a pattern, as
/// `Pattern<impl Step<Input = Reading, Output = f64>>`. It cannot be implemented elsewhere.
pub trait Step: Sync {
    /// The events that it takes.
    type Input;
    /// The events that it passes on.
    type Output;
    /// What it keeps for each key.
    type State: Send;

    #[doc(hidden)]
    fn init(&self) -> Result<Self::State>;

    /// Refuses a saved state that does not fit.
    #[doc(hidden)]
    fn resume(&self, state: &mut Self::State) -> Result<()> {
        let _ = state;
        Ok(())
    }

    #[doc(hidden)]
    fn push(
        &self,
        state: &mut Self::State,
        at: Moment,
        event: &Self::Input,
        out: &mut impl FnMut(Moment, &Self::Output),
    );

    /// Tells the step that time has reached `now`, or with `None` that the events have ended.
    #[doc(hidden)]
    fn pass(
        &self,
        state: &mut Self::State,
        now: Option<Timestamp>,
        out: &mut impl FnMut(Moment, &Self::Output),
    ) {
        let _ = (state, now, out);
    }
}

/// An event's time and clock. Users cannot name it, which seals [`Step`].
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub(super) time: Timestamp,
    pub(super) clock: Timestamp,
}

impl Moment {
    pub(super) fn at(time: Timestamp) -> Self {
        Self { time, clock: time }
    }

    pub(super) fn of<S, V>(reading: &Reading<S, V>) -> Self {
        Self { time: reading.time(), clock: reading.clock() }
    }

    pub(super) fn stamp<K: Clone, V: Clone>(self, key: &K, value: &V) -> Reading<K, V> {
        let mut reading = Reading::new(key.clone(), self.time, value.clone());
        reading.set_clock(self.clock);
        reading
    }
}

/// Passes on the events that a predicate holds for.
#[derive(Debug)]
pub struct Filter<T, F>(pub(super) F, pub(super) PhantomData<fn(&T)>);

// Deriving `Clone` would require it of the events too, even to start a pattern.
impl<T, F: Clone> Clone for Filter<T, F> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T, F: Fn(&T) -> bool + Sync> Step for Filter<T, F> {
    type Input = T;
    type Output = T;
    type State = ();

    fn init(&self) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn push(&self, (): &mut (), at: Moment, event: &T, out: &mut impl FnMut(Moment, &T)) {
        if self.0(event) {
            out(at, event);
        }
    }
}

#[derive(Clone, Debug)]
pub struct Map<T, F>(pub(super) F, pub(super) PhantomData<fn(&T)>);

impl<T, U, F: Fn(&T) -> U + Sync> Step for Map<T, F> {
    type Input = T;
    type Output = U;
    type State = ();

    fn init(&self) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn push(&self, (): &mut (), at: Moment, event: &T, out: &mut impl FnMut(Moment, &U)) {
        out(at, &self.0(event));
    }
}

/// Feeds what one step passes on to another.
#[derive(Clone, Debug)]
pub struct Then<A, B>(pub(super) A, pub(super) B);

impl<A: Step, B: Step<Input = A::Output>> Step for Then<A, B> {
    type Input = A::Input;
    type Output = B::Output;
    type State = (A::State, B::State);

    fn init(&self) -> Result<Self::State> {
        Ok((self.0.init()?, self.1.init()?))
    }

    fn resume(&self, state: &mut Self::State) -> Result<()> {
        self.0.resume(&mut state.0).and_then(|()| self.1.resume(&mut state.1))
    }

    #[inline(always)]
    fn push(
        &self,
        (a, b): &mut Self::State,
        at: Moment,
        event: &A::Input,
        out: &mut impl FnMut(Moment, &B::Output),
    ) {
        self.0.push(
            a,
            at,
            event,
            &mut outlet(
                #[inline(always)]
                |at, event| self.1.push(b, at, event, out),
            ),
        );
    }

    fn pass(
        &self,
        (a, b): &mut Self::State,
        now: Option<Timestamp>,
        out: &mut impl FnMut(Moment, &B::Output),
    ) {
        self.0.pass(a, now, &mut |at, event| self.1.push(b, at, event, out));
        self.1.pass(b, now, out);
    }
}

/// Returns `closure`. Rust allows `#[inline]` on a closure only where it is an argument.
#[inline(always)]
fn outlet<T>(closure: impl FnMut(Moment, &T)) -> impl FnMut(Moment, &T) {
    closure
}

/// Feeds each event to two steps, and passes on what either does.
#[derive(Clone, Debug)]
pub struct Or<A, B>(pub(super) A, pub(super) B);

impl<A: Step, B: Step<Input = A::Input, Output = A::Output>> Step for Or<A, B> {
    type Input = A::Input;
    type Output = A::Output;
    type State = (A::State, B::State);

    fn init(&self) -> Result<Self::State> {
        Ok((self.0.init()?, self.1.init()?))
    }

    fn resume(&self, state: &mut Self::State) -> Result<()> {
        self.0.resume(&mut state.0).and_then(|()| self.1.resume(&mut state.1))
    }

    #[inline(always)]
    fn push(
        &self,
        (a, b): &mut Self::State,
        at: Moment,
        event: &A::Input,
        out: &mut impl FnMut(Moment, &A::Output),
    ) {
        self.0.push(a, at, event, out);
        self.1.push(b, at, event, out);
    }

    fn pass(
        &self,
        (a, b): &mut Self::State,
        now: Option<Timestamp>,
        out: &mut impl FnMut(Moment, &A::Output),
    ) {
        self.0.pass(a, now, out);
        self.1.pass(b, now, out);
    }
}
