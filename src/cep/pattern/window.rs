//! The step that turns numbers into aggregates of their window.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::step::{Moment, Step};
use crate::{
    cep::{Aggregate, Aggregator, Totals, Windowing, aggregate::Ring},
    error::{Error, Result},
    event::Timestamp,
    model::Window,
};

#[derive(Clone, Debug)]
pub struct Aggregates<const N: usize> {
    pub(super) aggregates: [Aggregate; N],
    pub(super) windowing: Windowing,
}

/// A key's window. Each kind has a stored form with a tag of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WindowState(Kind);

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Kind {
    /// One sum or average, and what the sum is divided by.
    Moving(Ring, f64),
    General(Box<Aggregator>),
    // A kind is stored by its position and its name, so new ones go here.
}

impl<const N: usize> Aggregates<N> {
    fn result(&self, at: Moment, totals: Totals<'_>) -> (Moment, [f64; N]) {
        let at = match (self.windowing, totals.time()) {
            // The result's clock is just inside the window that ended, so that a longer window
            // further on counts it in the right period.
            (Windowing::Tumbling(Window::Time(_)), end) => {
                Moment { time: end, clock: end.saturating_sub(Duration::from_nanos(1)) }
            }
            _ => at,
        };
        let value = |aggregate| totals.get(aggregate).expect("a window with a result has values");
        (at, self.aggregates.map(value))
    }

    /// The general window is kept out of line, so that the moving sum's path stays short.
    #[inline(never)]
    fn push_to(
        &self,
        window: &mut Aggregator,
        at: Moment,
        value: f64,
    ) -> Option<(Moment, [f64; N])> {
        let mut result = None;
        window.push(at.clock, value, |totals| result = Some(self.result(at, totals)));
        result
    }
}

impl<const N: usize> Step for Aggregates<N> {
    type Input = f64;
    type Output = [f64; N];
    type State = WindowState;

    fn init(&self) -> Result<WindowState> {
        let general = Aggregator::new(self.windowing, self.aggregates)?;
        Ok(WindowState(match (self.windowing, &self.aggregates[..]) {
            (Windowing::Sliding(Window::Count(size)), [Aggregate::Sum]) => {
                Kind::Moving(Ring::new(size), 1.0)
            }
            (Windowing::Sliding(Window::Count(size)), [Aggregate::Average]) => {
                Kind::Moving(Ring::new(size), size as f64)
            }
            _ => Kind::General(general.into()),
        }))
    }

    fn resume(&self, WindowState(saved): &mut WindowState) -> Result<()> {
        let fits = match (&*saved, self.init()?.0) {
            (Kind::Moving(saved, a), Kind::Moving(new, b)) => saved.size == new.size && *a == b,
            (Kind::General(saved), Kind::General(new)) => saved.is_like(&new),
            _ => false,
        };
        fits.then_some(()).ok_or_else(|| {
            let found = format_args!("{:?} of {:?}", self.aggregates, self.windowing);
            Error::parameter("a window and its aggregates", "as they were saved", found)
        })
    }

    #[inline(always)]
    fn push(
        &self,
        WindowState(kind): &mut WindowState,
        at: Moment,
        &value: &f64,
        out: &mut impl FnMut(Moment, &[f64; N]),
    ) {
        let result = match kind {
            Kind::Moving(..) if !value.is_finite() => None,
            Kind::Moving(ring, divisor) => ring.push(value).map(|sum| (at, [sum / *divisor; N])),
            Kind::General(window) => self.push_to(window, at, value),
        };
        if let Some((at, values)) = result {
            out(at, &values);
        }
    }

    fn pass(
        &self,
        WindowState(kind): &mut WindowState,
        now: Option<Timestamp>,
        out: &mut impl FnMut(Moment, &[f64; N]),
    ) {
        let Kind::General(window) = kind else { return };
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
