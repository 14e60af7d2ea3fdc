//! Patterns as operators: alone, before another operator, or after one.

use super::{
    Pattern,
    step::{Moment, Step},
};
use crate::{
    error::Result,
    event::{Reading, Timestamp},
    learner::{Emitter, Ending, Operator},
};

impl<P: Step> Pattern<P> {
    /// Makes an operator in which this pattern shapes the readings that `operator` sees.
    ///
    /// ```
    /// use streamlearner::cep::{self, Aggregate, Windowing};
    /// use streamlearner::model::{Debs, Detect, Emit, Parameters};
    /// use streamlearner::{Pipeline, generate::Factory};
    ///
    /// let detect = Detect::new(|_| Ok(Debs::new(Parameters::default()))).emit(Emit::Scores);
    /// let averages = cep::readings()
    ///     .map(|reading| reading.value())
    ///     .aggregate(Aggregate::Average, Windowing::tumbling(10));
    ///
    /// let factory = Factory::builder().machines(1).sensors(2).rows(300).faults(0).build()?;
    /// let mut findings = Vec::new();
    /// Pipeline::builder().operator(averages.before(detect)).run(factory, &mut findings)?;
    /// assert_eq!(findings.len(), 2 * 30);
    /// # Ok::<(), streamlearner::Error>(())
    /// ```
    pub fn before<O>(self, operator: O) -> Before<P, O> {
        Before { step: self.0, operator }
    }

    /// Makes an operator in which this pattern runs on the results of `operator`, for each key.
    ///
    /// ```
    /// use std::time::Duration;
    /// use streamlearner::cep::{self, Aggregate, Windowing};
    /// use streamlearner::model::{Debs, Detect, Finding, Parameters};
    /// use streamlearner::{Pipeline, generate::Factory};
    ///
    /// let detect = Detect::new(|_| Ok(Debs::new(Parameters::default())));
    /// let bursts = cep::events()
    ///     .map(Finding::score)
    ///     .aggregate(Aggregate::Count, Windowing::sliding(Duration::from_secs(60)))
    ///     .filter(|&anomalies| anomalies >= 3.0);
    ///
    /// let factory = Factory::builder().rows(300).build()?;
    /// Pipeline::builder().operator(bursts.after(detect)).run(factory, &mut Vec::new())?;
    /// # Ok::<(), streamlearner::Error>(())
    /// ```
    pub fn after<O>(self, operator: O) -> After<P, O> {
        After { step: self.0, operator }
    }
}

impl<S, V, K: Clone, P: Step<Input = Reading<S, V>, Output: Clone>> Operator<S, V, K>
    for Pattern<P>
{
    type State = (K, P::State);
    type Output = Reading<K, P::Output>;

    fn init(&self, key: &K) -> Result<Self::State> {
        Ok((key.clone(), self.0.init()?))
    }

    fn resume(&self, _: &K, (_, state): &mut Self::State) -> Result<()> {
        self.0.resume(state)
    }

    #[inline]
    fn process(
        &self,
        (key, state): &mut Self::State,
        reading: &Reading<S, V>,
        out: &mut Emitter<'_, Self::Output>,
    ) -> Result<()> {
        self.0.push(state, Moment::of(reading), reading, &mut emit(key, out));
        Ok(())
    }

    fn advance(
        &self,
        key: &K,
        (_, state): &mut Self::State,
        now: Timestamp,
        out: &mut Emitter<'_, Self::Output>,
    ) -> Result<()> {
        self.0.pass(state, Some(now), &mut emit(key, out));
        Ok(())
    }

    fn finish(
        &self,
        key: &K,
        (_, mut state): Self::State,
        _: Ending,
        out: &mut Emitter<'_, Self::Output>,
    ) -> Result<()> {
        self.0.pass(&mut state, None, &mut emit(key, out));
        Ok(())
    }
}

#[inline(always)]
fn emit<K: Clone, T: Clone>(
    key: &K,
    out: &mut Emitter<'_, Reading<K, T>>,
) -> impl FnMut(Moment, &T) {
    |at, value| out.emit(at.stamp(key, value))
}

/// A pattern, and the operator that takes its matches.
#[derive(Clone, Debug)]
pub struct Before<P, O> {
    step: P,
    operator: O,
}

impl<P: Step<Output: Clone>, O> Before<P, O> {
    /// Hands matches to the operator, until it fails.
    fn feed<K: Clone>(
        &self,
        key: &K,
        state: &mut O::State,
        out: &mut Emitter<'_, O::Output>,
        outcome: &mut Result<()>,
    ) -> impl FnMut(Moment, &P::Output)
    where
        O: Operator<K, P::Output>,
    {
        |at, value| {
            if outcome.is_ok() {
                *outcome = self.operator.process(state, &at.stamp(key, value), out);
            }
        }
    }
}

impl<S, V, K: Clone, P, O> Operator<S, V, K> for Before<P, O>
where
    P: Step<Input = Reading<S, V>, Output: Clone>,
    O: Operator<K, P::Output>,
{
    type State = (K, P::State, O::State);
    type Output = O::Output;

    fn init(&self, key: &K) -> Result<Self::State> {
        Ok((key.clone(), self.step.init()?, self.operator.init(key)?))
    }

    fn resume(&self, key: &K, (_, own, inner): &mut Self::State) -> Result<()> {
        self.step.resume(own).and_then(|()| self.operator.resume(key, inner))
    }

    fn process(
        &self,
        (key, own, inner): &mut Self::State,
        reading: &Reading<S, V>,
        out: &mut Emitter<'_, O::Output>,
    ) -> Result<()> {
        let (at, mut outcome) = (Moment::of(reading), Ok(()));
        self.step.push(own, at, reading, &mut self.feed(key, inner, out, &mut outcome));
        outcome
    }

    fn advance(
        &self,
        key: &K,
        (_, own, inner): &mut Self::State,
        now: Timestamp,
        out: &mut Emitter<'_, O::Output>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        self.step.pass(own, Some(now), &mut self.feed(key, inner, out, &mut outcome));
        outcome.and_then(|()| self.operator.advance(key, inner, now, out))
    }

    fn finish(
        &self,
        key: &K,
        (_, mut own, mut inner): Self::State,
        why: Ending,
        out: &mut Emitter<'_, O::Output>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        self.step.pass(&mut own, None, &mut self.feed(key, &mut inner, out, &mut outcome));
        outcome.and_then(|()| self.operator.finish(key, inner, why, out))
    }
}

/// An operator, and the pattern that takes its results.
#[derive(Clone, Debug)]
pub struct After<P, O> {
    step: P,
    operator: O,
}

impl<P: Step<Output: Clone>, O> After<P, O> {
    /// Hands the pattern what `run` emits, even if that goes on to fail.
    fn feed<K: Clone>(
        &self,
        key: &K,
        state: &mut P::State,
        at: Moment,
        out: &mut Emitter<'_, Reading<K, P::Output>>,
        run: impl FnOnce(&mut Emitter<'_, P::Input>) -> Result<()>,
    ) -> Result<()> {
        let mut results = Vec::new();
        let outcome = run(&mut Emitter::new(&mut results));
        results.iter().for_each(|result| self.step.push(state, at, result, &mut emit(key, out)));
        outcome
    }
}

impl<S, V, K: Clone, P, O> Operator<S, V, K> for After<P, O>
where
    O: Operator<S, V, K>,
    P: Step<Input = O::Output, Output: Clone>,
{
    /// The timestamp is the key's latest time, which is given to results made when it finishes.
    type State = (K, P::State, O::State, Timestamp);
    type Output = Reading<K, P::Output>;

    fn init(&self, key: &K) -> Result<Self::State> {
        Ok((key.clone(), self.step.init()?, self.operator.init(key)?, Timestamp::MIN))
    }

    fn resume(&self, key: &K, (_, own, inner, _): &mut Self::State) -> Result<()> {
        self.step.resume(own).and_then(|()| self.operator.resume(key, inner))
    }

    fn process(
        &self,
        (key, own, inner, latest): &mut Self::State,
        reading: &Reading<S, V>,
        out: &mut Emitter<'_, Self::Output>,
    ) -> Result<()> {
        *latest = reading.clock();
        let at = Moment::of(reading);
        self.feed(key, own, at, out, |out| self.operator.process(inner, reading, out))
    }

    fn advance(
        &self,
        key: &K,
        (_, own, inner, latest): &mut Self::State,
        now: Timestamp,
        out: &mut Emitter<'_, Self::Output>,
    ) -> Result<()> {
        *latest = now;
        let at = Moment::at(now);
        self.feed(key, own, at, out, |out| self.operator.advance(key, inner, now, out))?;
        self.step.pass(own, Some(now), &mut emit(key, out));
        Ok(())
    }

    fn finish(
        &self,
        key: &K,
        (_, mut own, inner, latest): Self::State,
        why: Ending,
        out: &mut Emitter<'_, Self::Output>,
    ) -> Result<()> {
        let at = Moment::at(latest);
        self.feed(key, &mut own, at, out, |out| self.operator.finish(key, inner, why, out))?;
        self.step.pass(&mut own, None, &mut emit(key, out));
        Ok(())
    }
}
