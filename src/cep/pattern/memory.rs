//! The steps that remember events: sequences and coincidences.

use std::marker::PhantomData;

use super::step::{Moment, Step};
use crate::{
    error::{Error, Result},
    event::Timestamp,
};

/// Passes on the last `N` events at every event, once there are so many.
#[derive(Clone, Debug)]
pub struct Last<T, const N: usize>(pub(super) PhantomData<fn(&T)>);

impl<T: Clone + Send, const N: usize> Step for Last<T, N> {
    type Input = T;
    type Output = [T; N];
    type State = Vec<T>;

    fn init(&self) -> Result<Vec<T>> {
        if N == 0 {
            return Err(Error::parameter("a sequence", "at least one event long", N));
        }
        Ok(Vec::with_capacity(N))
    }

    fn resume(&self, last: &mut Vec<T>) -> Result<()> {
        last.drain(..last.len().saturating_sub(N));
        Ok(())
    }

    #[inline(always)]
    fn push(
        &self,
        last: &mut Vec<T>,
        at: Moment,
        event: &T,
        out: &mut impl FnMut(Moment, &[T; N]),
    ) {
        let was_full = last.len() == N;
        if !was_full {
            last.push(event.clone());
        }
        if let Some(last) = last.first_chunk_mut::<N>() {
            if was_full {
                (1..N).for_each(|place| last.swap(place - 1, place));
                last[N - 1].clone_from(event);
            }
            out(at, last);
        }
    }
}

/// Pairs the matches of two steps that come close together in time.
#[derive(Clone, Debug)]
pub struct Together<A, B> {
    pub(super) steps: (A, B),
    /// The most nanoseconds between two matches that pair.
    pub(super) within: u64,
}

/// A pattern's latest match, while it has no partner.
type Waiting<T> = Option<(Timestamp, T)>;

impl<A, B> Together<A, B> {
    /// Takes the `other` side's match if it is near enough, or else leaves `event` to wait.
    #[inline(always)]
    fn meet<T: Clone, U>(
        &self,
        at: Moment,
        event: &T,
        own: &mut Waiting<T>,
        other: &mut Waiting<U>,
    ) -> Option<(T, U)> {
        let apart = |then: Timestamp| then.as_nanos().abs_diff(at.clock.as_nanos());
        let partner = other.take_if(|(then, _)| apart(*then) <= self.within);
        *own = partner.is_none().then(|| (at.clock, event.clone()));
        partner.map(|(_, partner)| (event.clone(), partner))
    }
}

impl<A, B> Step for Together<A, B>
where
    A: Step<Output: Clone + Send>,
    B: Step<Input = A::Input, Output: Clone + Send>,
{
    type Input = A::Input;
    type Output = (A::Output, B::Output);
    type State = (A::State, B::State, Waiting<A::Output>, Waiting<B::Output>);

    fn init(&self) -> Result<Self::State> {
        Ok((self.steps.0.init()?, self.steps.1.init()?, None, None))
    }

    fn resume(&self, state: &mut Self::State) -> Result<()> {
        self.steps.0.resume(&mut state.0).and_then(|()| self.steps.1.resume(&mut state.1))
    }

    #[inline(always)]
    fn push(
        &self,
        (a, b, left, right): &mut Self::State,
        at: Moment,
        event: &A::Input,
        out: &mut impl FnMut(Moment, &Self::Output),
    ) {
        self.steps.0.push(a, at, event, &mut |at, event| {
            if let Some(pair) = self.meet(at, event, left, right) {
                out(at, &pair);
            }
        });
        self.steps.1.push(b, at, event, &mut |at, event| {
            if let Some((b, a)) = self.meet(at, event, right, left) {
                out(at, &(a, b));
            }
        });
    }

    fn pass(
        &self,
        (a, b, left, right): &mut Self::State,
        now: Option<Timestamp>,
        out: &mut impl FnMut(Moment, &Self::Output),
    ) {
        self.steps.0.pass(a, now, &mut |at, event| {
            if let Some(pair) = self.meet(at, event, left, right) {
                out(at, &pair);
            }
        });
        self.steps.1.pass(b, now, &mut |at, event| {
            if let Some((b, a)) = self.meet(at, event, right, left) {
                out(at, &(a, b));
            }
        });
    }
}
