//! Overlapping stretches of a stream with no key, spread over the tubes of a pipeline.
//!
//! The [`splitter`] asks a [`rule`] what each reading opens and closes, keeps the [`open`]
//! selections, and sends the reading on to each [`worker`] that has one.

mod open;
mod report;
mod rule;
mod splitter;
mod worker;

use std::{fmt, hash::Hash, time::Duration};

use self::rule::{Between, Keyed, Opening, Rule};
pub use self::{
    report::{SelectionSummary, Split},
    worker::Selection,
};
use super::windowing::check;
use crate::{
    error::{Error, Result},
    event::{Reading, Sensor},
    model::Window,
};

/// Cuts a stream into overlapping [`Selection`]s, and runs a function on each, in parallel.
///
/// Results come in opening order, and are the same for any threads and batches.
///
/// ```
/// use streamlearner::{Reading, Timestamp, cep::Selections, source};
///
/// // Cars pass gate 1 and then gate 2. Who else passed a gate in between?
/// let passes = [("ann", 1), ("bob", 1), ("bob", 2), ("ann", 2)];
/// let readings = passes.map(|(car, gate)| Reading::new(car, Timestamp::default(), gate));
/// let at = |gate| move |pass: &Reading<&'static str, u8>| {
///     (pass.value() == gate).then_some(*pass.sensor())
/// };
///
/// let mut trips = Vec::new();
/// Selections::by_key(at(1), at(2)).threads(2).run(source::iter(readings), &mut trips, |trip| {
///     Some((*trip.readings()[0].sensor(), trip.readings().len() - 2))
/// })?;
/// assert_eq!(trips, [("ann", 2), ("bob", 0)]);
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[must_use = "selections do nothing until they are run"]
pub struct Selections<'a, S = Sensor, V = f64> {
    rule: Box<dyn Rule<Reading<S, V>> + 'a>,
    /// Opens selections in place of the rule.
    slide: Option<Window>,
    size: Option<Window>,
    threads: usize,
    batch: usize,
    max_open: usize,
    max_length: usize,
    max_age: Option<Duration>,
    observer: Option<Observer<'a>>,
}

type Observer<'a> = Box<dyn FnMut(Split<'_>) + 'a>;

impl<'a, S: Clone + Send + Sync + 'a, V: Clone + Send + Sync + 'a> Selections<'a, S, V> {
    fn new(rule: impl Rule<Reading<S, V>> + 'a) -> Self {
        Self {
            rule: Box::new(rule),
            slide: None,
            size: None,
            threads: 1,
            batch: 1,
            max_open: 100_000,
            max_length: Window::MAX_COUNT,
            max_age: None,
            observer: None,
        }
    }

    /// Each reading that `open` holds for starts a selection. Its last is the first later
    /// reading for which `close(first, later)` holds.
    ///
    /// `close` is asked about every open selection, so the cost of a reading grows with their
    /// number. With the other three constructors it does not.
    pub fn between(
        open: impl Fn(&Reading<S, V>) -> bool + 'a,
        close: impl Fn(&Reading<S, V>, &Reading<S, V>) -> bool + 'a,
    ) -> Self {
        Self::new(Between { open, close, firsts: Default::default() })
    }

    /// Each reading that `open` gives a key starts a selection. Its last is the first later
    /// reading that `close` gives the same key.
    pub fn by_key<K: Clone + Eq + Hash + 'a>(
        open: impl Fn(&Reading<S, V>) -> Option<K> + 'a,
        close: impl Fn(&Reading<S, V>) -> Option<K> + 'a,
    ) -> Self {
        Self::new(Keyed::new(open, close))
    }

    /// Each reading that `open` holds for starts a selection of `size`, a count or a time.
    pub fn lasting(open: impl Fn(&Reading<S, V>) -> bool + 'a, size: impl Into<Window>) -> Self {
        Self { size: Some(size.into()), ..Self::new(Opening(open)) }
    }

    /// A window of `size` starts every `slide`. Each is a count or a time.
    ///
    /// By time, windows start at multiples of `slide` since 1970, and empty ones are left out.
    pub fn windows(size: impl Into<Window>, slide: impl Into<Window>) -> Self {
        Self { slide: Some(slide.into()), ..Self::lasting(|_| false, size) }
    }

    /// The number of workers. With 1, the default, everything runs on the calling thread.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Gives each worker in turn this many consecutive selections. The default, 1, is
    /// round-robin.
    ///
    /// Larger batches need fewer copies of each reading, but keep fewer workers busy at once.
    pub fn batches_of(self, selections: usize) -> Self {
        Self { batch: selections, ..self }
    }

    /// Cuts the oldest selection short when more than this many are open. By default 100,000.
    pub fn max_open(self, selections: usize) -> Self {
        Self { max_open: selections, ..self }
    }

    /// Cuts a selection short at this many readings. By default 1,000,000.
    pub fn max_length(self, readings: usize) -> Self {
        Self { max_length: readings, ..self }
    }

    /// Cuts a selection short at this age in event time. Until then, one that never closes
    /// holds up the results of all later ones.
    pub fn max_age(self, age: Duration) -> Self {
        Self { max_age: Some(age), ..self }
    }

    /// Times the splitter, and calls `observer` on its thread after each reading.
    pub fn on_split(self, observer: impl FnMut(Split<'_>) + 'a) -> Self {
        Self { observer: Some(Box::new(observer)), ..self }
    }

    fn check(&self) -> Result<()> {
        let Self { size, slide, batch, max_open, max_length, max_age, .. } = *self;
        for (name, count) in [("batch", batch), ("max-open", max_open), ("max-length", max_length)]
        {
            if count == 0 {
                return Err(Error::parameter(name, "at least 1", count));
            }
        }
        for (name, span) in
            [("size", size), ("slide", slide), ("max-age", max_age.map(Window::Time))]
        {
            span.map_or(Ok(()), |span| check(name, span))?;
        }
        // One reading can open all the windows that overlap.
        if let Some((size, slide)) = size.and_then(length).zip(slide.and_then(length)) {
            let overlap = size.as_nanos().div_ceil(slide.as_nanos());
            if overlap > max_open as u128 {
                let expected = format_args!("at least the {overlap} windows that overlap");
                return Err(Error::parameter("max-open", expected, max_open));
            }
        }
        Ok(())
    }
}

impl<S, V> fmt::Debug for Selections<'_, S, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { size, slide, threads, .. } = self;
        let mut fields = f.debug_struct("Selections");
        fields.field("size", size).field("slide", slide).field("threads", threads);
        fields.finish_non_exhaustive()
    }
}

fn length(window: Window) -> Option<Duration> {
    match window {
        Window::Count(_) => None,
        Window::Time(length) => Some(length),
    }
}
