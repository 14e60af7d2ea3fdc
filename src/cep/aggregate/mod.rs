//! Incremental aggregates, chosen at run time.

mod fold;
mod frequencies;
mod kind;
mod ring;
mod stored;

pub use self::kind::Aggregate;
pub(super) use self::ring::Ring;
use self::{
    fold::{Extremes, Fold, Spread, Sum},
    frequencies::Frequencies,
};
use super::windowing::{Accumulator, Windowed, Windowing};
use crate::{error::Result, event::Timestamp};

/// Some [`Aggregate`]s over one window, kept up to date value by value.
///
/// A value that has left the window leaves no trace, however large it was.
///
/// ```
/// use streamlearner::Timestamp;
/// use streamlearner::cep::{Aggregate, Aggregator, Windowing};
///
/// let each_minute = Windowing::Tumbling("1m".parse()?);
/// let mut window = Aggregator::new(each_minute, [Aggregate::Max])?;
/// let mut peaks = Vec::new();
/// for (second, value) in [(0, 4.0), (30, 7.0), (60, 5.0)] {
///     window.push(Timestamp::from_secs(second), value, |w| peaks.extend(w.get(Aggregate::Max)));
/// }
/// window.finish(|w| peaks.extend(w.get(Aggregate::Max)));
/// assert_eq!(peaks, [7.0, 5.0]);
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Aggregator(Windowed<Accumulators>);

/// What an [`Aggregator`]'s window holds at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Totals<'a>(&'a Windowed<Accumulators>);

/// Each accumulator is kept only if one of the aggregates needs it.
#[derive(Clone, Debug, Default)]
struct Accumulators {
    sum: Option<Box<Fold<Sum>>>,
    extremes: Option<Box<Fold<Extremes>>>,
    spread: Option<Box<Fold<Spread>>>,
    frequencies: Option<Box<Frequencies>>,
}

impl Aggregator {
    /// An empty window that keeps what the `aggregates` need.
    pub fn new(
        windowing: Windowing,
        aggregates: impl IntoIterator<Item = Aggregate>,
    ) -> Result<Self> {
        let (mut parts, slides) = (Accumulators::default(), windowing.slides());
        for aggregate in aggregates {
            use Aggregate as A;
            match aggregate.check()? {
                A::Count => {}
                A::Sum | A::Average | A::Expected => parts.sum = Some(Fold::new(slides).into()),
                A::Min | A::Max => parts.extremes = Some(Fold::new(slides).into()),
                A::Variance => parts.spread = Some(Fold::new(slides).into()),
                A::Probability | A::Distinct | A::Percentile(_) => {
                    parts.frequencies = Some(Frequencies::new(slides).into());
                }
            }
        }
        Windowed::new(windowing, parts).map(Self)
    }

    /// Takes a value, and calls `result` if the window has one.
    ///
    /// For a reading, `time` is its [`clock`](crate::Reading::clock).
    #[inline]
    pub fn push(&mut self, time: Timestamp, value: f64, mut result: impl FnMut(Totals<'_>)) {
        self.0.push(time, value, |window| result(Totals(window)));
    }

    /// Lets time pass: old values leave a sliding window, and a tumbling one may end.
    pub fn advance(&mut self, now: Timestamp, mut result: impl FnMut(Totals<'_>)) {
        self.0.advance(now, |window| result(Totals(window)));
    }

    /// Empties the window. A tumbling one gives the result of what it has so far.
    pub fn finish(&mut self, mut result: impl FnMut(Totals<'_>)) {
        self.0.finish(|window| result(Totals(window)));
    }

    /// What the window holds now, whether or not a result is due.
    pub fn totals(&self) -> Totals<'_> {
        Totals(&self.0)
    }

    /// How many values came late, and were counted as coming on time.
    pub fn late(&self) -> u64 {
        self.0.late
    }

    /// How many values were not finite, or left a sliding window by time because it was full.
    pub fn dropped(&self) -> u64 {
        self.0.dropped
    }

    /// Whether both have the same window, and keep the same accumulators.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let shape = |Self(window): &Self| {
            let Accumulators { sum, extremes, spread, frequencies } = &window.content;
            (
                window.windowing,
                sum.is_some(),
                extremes.is_some(),
                spread.is_some(),
                frequencies.is_some(),
            )
        };
        shape(self) == shape(other)
    }
}

impl Totals<'_> {
    /// The time of the latest value. For a sliding window by time it is where the clock stands,
    /// and for a tumbling one the window's end.
    #[inline]
    pub fn time(self) -> Timestamp {
        self.0.time
    }

    /// One of the aggregates that were asked for. An empty window has only a count, a sum and
    /// a number of distinct values.
    #[inline]
    pub fn get(self, aggregate: Aggregate) -> Option<f64> {
        let Accumulators { sum, extremes, spread, frequencies } = &self.0.content;
        let count = self.0.count as f64;
        Some(match aggregate {
            Aggregate::Count => count,
            Aggregate::Sum => sum.as_ref()?.total().value(),
            Aggregate::Distinct => frequencies.as_ref()?.distinct as f64,
            _ if self.0.count == 0 => return None,
            Aggregate::Average | Aggregate::Expected => sum.as_ref()?.total().value() / count,
            Aggregate::Min => extremes.as_ref()?.total().min,
            Aggregate::Max => extremes.as_ref()?.total().max,
            Aggregate::Variance => spread.as_ref()?.total().variance(),
            Aggregate::Probability => frequencies.as_ref()?.like_latest as f64 / count,
            Aggregate::Percentile(percent) => frequencies.as_ref()?.percentile(percent, count)?,
        })
    }
}

impl Accumulators {
    #[inline(always)]
    fn each(&mut self, change: impl Fn(&mut dyn Accumulator)) {
        if let Some(sum) = self.sum.as_deref_mut() {
            change(sum);
        }
        if let Some(extremes) = self.extremes.as_deref_mut() {
            change(extremes);
        }
        if let Some(spread) = self.spread.as_deref_mut() {
            change(spread);
        }
        if let Some(frequencies) = self.frequencies.as_deref_mut() {
            change(frequencies);
        }
    }
}

impl Accumulator for Accumulators {
    #[inline]
    fn add(&mut self, value: f64) {
        self.each(|part| part.add(value));
    }

    #[inline]
    fn remove_oldest(&mut self) {
        self.each(|part| part.remove_oldest());
    }

    fn clear(&mut self) {
        self.each(|part| part.clear());
    }
}
