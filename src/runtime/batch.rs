//! Readings on their way from a source, and when they were due.

use std::{
    iter,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use super::{Flow, Source};
use crate::{
    error::Result,
    event::{Reading, Sensor},
    metrics::Arrival,
};

/// Consecutive readings on their way from a [`Source`] to the splitter.
#[derive(Debug)]
pub struct Batch<S = Sensor, V = f64> {
    pub(crate) readings: Vec<Reading<S, V>>,
    size: usize,
    /// How long a live source has heard nothing, since it last said so.
    pub(crate) quiet: Duration,
    /// Whether a live source was cut off before these readings, so that some may be missing.
    pub(crate) interrupted: bool,
    /// How long the source waited for input, if that does not follow from the due times.
    pub(crate) waited: Option<Duration>,
    /// Set by a source of several inputs, which then never mixes two in a batch.
    pub(crate) origin: Origin,
    /// From which reading on a due time holds.
    marks: Vec<(usize, Instant)>,
}

/// The input that a [`Batch`]'s readings are from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// Tells it from the source's other inputs.
    pub(crate) number: usize,
    /// Whether it is all there, as a regular file is, so that looking ahead delays nothing.
    pub(crate) stored: bool,
    /// Whether each of its rows has just one reading.
    pub(crate) long: bool,
}

impl<S, V> Batch<S, V> {
    /// An empty batch that is full at `size` readings.
    pub fn new(size: usize) -> Self {
        let (readings, marks, origin, quiet, interrupted) = Default::default();
        Self { readings, size: size.max(1), quiet, interrupted, waited: None, origin, marks }
    }

    /// Adds a reading. A full batch still takes more, so a row need never be cut in two.
    #[inline]
    pub fn push(&mut self, reading: Reading<S, V>) {
        self.readings.push(reading);
    }

    /// Says when the readings that are added from here on arrived, or should have.
    ///
    /// Latency counts from then, however late a backed-up pipeline gets round to them, and
    /// the source's wait for its first reading does not count as work.
    ///
    /// Without it, a full batch was due when it was asked for, as from a file. Any other was
    /// due when it was handed over, as from a source that had to wait.
    #[inline]
    pub fn set_due(&mut self, due: Instant) {
        let from = self.readings.len();
        match self.marks.last_mut() {
            Some(last) if last.0 == from => last.1 = due,
            Some(last) if last.1 == due => {}
            _ => self.marks.push((from, due)),
        }
    }

    /// How many more readings would fill it.
    #[inline]
    pub fn room(&self) -> usize {
        self.size.saturating_sub(self.readings.len())
    }

    /// Whether the source should hand it over now.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.room() == 0
    }

    /// The readings so far.
    pub fn readings(&self) -> &[Reading<S, V>] {
        &self.readings
    }

    /// Takes the readings out, and keeps the buffer.
    pub fn drain(&mut self) -> impl Iterator<Item = Reading<S, V>> {
        self.marks.clear();
        self.readings.drain(..)
    }

    /// Has `source` fill this empty batch, as from `asked`. Afterwards every reading has a due
    /// time, and [`waited`](Self::waited) is set.
    pub(crate) fn fill_from(
        &mut self,
        source: &mut (impl Source<S, V> + ?Sized),
        asked: Instant,
    ) -> Result<Flow> {
        self.marks.clear();
        self.waited = None;
        let flow = source.fill(self);
        let at_hand = self.is_full()
            || self.origin.stored
            || matches!(flow, Ok(Flow::End)) && !self.readings.is_empty();
        let first = match self.first_due() {
            Some(due) => due,
            None => {
                let due = if at_hand { asked } else { Instant::now() };
                self.marks.insert(0, (0, due));
                due
            }
        };
        self.waited.get_or_insert(first - asked);
        flow
    }

    /// When the source said that its first reading was due.
    pub(crate) fn first_due(&self) -> Option<Instant> {
        self.marks.first().filter(|&&(from, _)| from == 0).map(|&(_, due)| due)
    }

    /// The readings' due times, in their order. For a batch [filled](Self::fill_from) here.
    pub(crate) fn arrivals(&self) -> impl Iterator<Item = Arrival> {
        let length = self.readings.len();
        let ends = self.marks.iter().skip(1).map(|&(from, _)| from).chain(iter::once(length));
        self.marks.iter().zip(ends).filter_map(move |(&(from, due), end)| {
            let readings = end.min(length).saturating_sub(from);
            (readings > 0).then_some(Arrival { due, readings })
        })
    }
}

impl<S, V> Extend<Reading<S, V>> for Batch<S, V> {
    fn extend<I: IntoIterator<Item = Reading<S, V>>>(&mut self, readings: I) {
        self.readings.extend(readings);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Timestamp;

    /// Gives these readings, each after its due time if it has one.
    struct Script(Vec<Option<Instant>>);

    impl Source<(), ()> for Script {
        fn fill(&mut self, batch: &mut Batch<(), ()>) -> Result<Flow> {
            for due in self.0.drain(..) {
                due.into_iter().for_each(|due| batch.set_due(due));
                batch.push(Reading::new((), Timestamp::default(), ()));
            }
            Ok(Flow::More)
        }
    }

    #[test]
    fn due_times_cover_every_reading_and_tell_waiting_from_work() {
        let asked = Instant::now();
        let at = |second| asked + Duration::from_secs(second);
        let fill = |seconds: &[Option<u64>]| {
            let (mut batch, dues) = (Batch::new(3), seconds.iter().map(|s| s.map(at)).collect());
            batch.fill_from(&mut Script(dues), asked).unwrap();
            let arrivals: Vec<_> = batch.arrivals().map(|a| (a.due, a.readings)).collect();
            (batch.waited.unwrap().as_secs(), arrivals)
        };
        assert_eq!(fill(&[None; 3]), (0, vec![(asked, 3)]));
        assert_eq!(fill(&[Some(2), None, Some(2), Some(5)]), (2, vec![(at(2), 3), (at(5), 1)]));
        assert_eq!(fill(&[None, None, Some(1)]), (0, vec![(asked, 2), (at(1), 1)]));
        assert_eq!(fill(&[]).1, []);
    }
}
