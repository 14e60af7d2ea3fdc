//! The steps that remember events.

use std::{marker::PhantomData, time::Duration};

use super::step::{Moment, Step};
use crate::{
    cep::{Aggregate, Aggregator, Totals, Windowing},
    error::{Error, Result},
    event::Timestamp,
    model::Window,
};

#[derive(Clone, Debug)]
pub struct Aggregates<const N: usize> {
    pub(super) aggregates: [Aggregate; N],
    pub(super) windowing: Windowing,
}

impl<const N: usize> Aggregates<N> {
    #[inline(always)]
    fn result(&self, at: Moment, totals: Totals<'_>) -> (Moment, [f64; N]) {
        let at = match (self.windowing, totals.time()) {
            // Its clock is still inside it, so that a longer window counts it where it belongs.
            (Windowing::Tumbling(Window::Time(_)), end) => {
                Moment { time: end, clock: end.saturating_sub(Duration::from_nanos(1)) }
            }
            _ => at,
        };
        let value = |aggregate| totals.get(aggregate).expect("a window with a result has values");
        (at, self.aggregates.map(value))
    }
}

impl<const N: usize> Step for Aggregates<N> {
    type Input = f64;
    type Output = [f64; N];
    type State = Aggregator;

    fn init(&self) -> Result<Aggregator> {
        Aggregator::new(self.windowing, self.aggregates)
    }

    fn resume(&self, saved: &mut Aggregator) -> Result<()> {
        if saved.is_like(&self.init()?) {
            return Ok(());
        }
        let found = format_args!("{:?} of {:?}", self.aggregates, self.windowing);
        Err(Error::parameter("a window and its aggregates", "as they were saved", found))
    }

    #[inline(always)]
    fn push(
        &self,
        window: &mut Aggregator,
        at: Moment,
        &value: &f64,
        out: &mut impl FnMut(Moment, &[f64; N]),
    ) {
        let mut result = None;
        window.push(at.clock, value, |totals| result = Some(self.result(at, totals)));
        if let Some((at, values)) = result {
            out(at, &values);
        }
    }

    fn pass(
        &self,
        window: &mut Aggregator,
        now: Option<Timestamp>,
        out: &mut impl FnMut(Moment, &[f64; N]),
    ) {
        let emit = |totals: Totals<'_>| {
            let (at, values) = self.result(Moment::at(totals.time()), totals);
            out(at, &values);
        };
        match now {
            Some(now) => window.advance(now, emit),
            None => window.finish(emit),
        }
    }
}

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
        if let Some(last) = last.first_chunk_mut::<N>() {
            (1..N).for_each(|place| last.swap(place - 1, place));
            last[N - 1].clone_from(event);
        } else {
            last.push(event.clone());
        }
        if let Some(last) = last.first_chunk() {
            out(at, last);
        }
    }
}

#[derive(Clone, Debug)]
pub struct Together<A, B> {
    pub(super) steps: (A, B),
    pub(super) within: Duration,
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
        let partner = other.take_if(|(then, _)| u128::from(apart(*then)) <= self.within.as_nanos());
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
            self.meet(at, event, left, right).into_iter().for_each(|pair| out(at, &pair));
        });
        self.steps.1.push(b, at, event, &mut |at, event| {
            self.meet(at, event, right, left).into_iter().for_each(|(b, a)| out(at, &(a, b)));
        });
    }

    fn pass(
        &self,
        (a, b, left, right): &mut Self::State,
        now: Option<Timestamp>,
        out: &mut impl FnMut(Moment, &Self::Output),
    ) {
        self.steps.0.pass(a, now, &mut |at, event| {
            self.meet(at, event, left, right).into_iter().for_each(|pair| out(at, &pair));
        });
        self.steps.1.pass(b, now, &mut |at, event| {
            self.meet(at, event, right, left).into_iter().for_each(|(b, a)| out(at, &(a, b)));
        });
    }
}
