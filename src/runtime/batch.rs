//! Readings on their way from a source, and when they were due.

use std::{
    iter, mem,
    time::{Duration, Instant},
};

use super::Outline;
use crate::{
    event::{Reading, Sensor},
    metrics::Arrival,
};

/// Consecutive readings on their way from a [`Source`](crate::Source) to the splitter.
#[derive(Debug)]
pub struct Batch<S = Sensor, V = f64> {
    pub(crate) readings: Vec<Reading<S, V>>,
    pub(crate) outline: Outline,
    size: usize,
    pub(crate) idle_for: Duration,
    pub(crate) interrupted: bool,
    /// Whether the operator's answers to [`ticks`](crate::Operator::ticks) have changed.
    pub(crate) changes_ticks: bool,
    /// Whether an earlier run has delivered these readings' results, so that only the models need
    /// the readings.
    pub(crate) replayed: bool,
    /// How long the source waited for input, if that does not follow from the due times.
    pub(crate) waited: Option<Duration>,
    pub(crate) origin: Origin,
    pub(crate) partition: u32,
    /// Due times, each with the position of the first reading that it holds for.
    due: Vec<(usize, Instant)>,
}

/// The input that a [`Batch`]'s readings are from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// Tells this input from the source's others.
    pub(crate) number: usize,
    /// Whether the input is all there, as a regular file is, so that reading ahead delays nothing.
    pub(crate) stored: bool,
    /// Whether each of the input's rows has just one reading.
    pub(crate) long: bool,
}

impl<S, V> Batch<S, V> {
    /// An empty batch that is full at `size` readings.
    pub fn new(size: usize) -> Self {
        Self {
            readings: Vec::new(),
            outline: Outline::default(),
            size: size.max(1),
            idle_for: Duration::ZERO,
            interrupted: false,
            changes_ticks: false,
            replayed: false,
            waited: None,
            origin: Origin::default(),
            partition: 0,
            due: Vec::new(),
        }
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
        match self.due.last_mut() {
            Some(last) if last.0 == from => last.1 = due,
            Some(last) if last.1 == due => {}
            _ => self.due.push((from, due)),
        }
    }

    /// Says that a live source has listened in vain for this long since its last batch. That much
    /// event time then passes on every clock, so that a silence is noticed.
    pub fn set_idle(&mut self, span: Duration) {
        self.idle_for = span;
    }

    /// Says that a live source was cut off before this batch, so that readings may be missing.
    /// Every key is told by [`Operator::interrupt`](crate::Operator::interrupt).
    pub fn set_interrupted(&mut self) {
        self.interrupted = true;
    }

    /// Says that the readings, from this batch on, are those of a recording such as a file.
    ///
    /// [`InOrder`](crate::connector::InOrder) may then read ahead, to find wild times and to turn
    /// round a recording that runs newest first. `number` tells it from the source's others, and
    /// `long` says that each of its rows has one reading.
    pub fn set_recording(&mut self, number: usize, long: bool) {
        self.origin = Origin { number, stored: true, long };
    }

    /// Says which of the source's [partitions](crate::source::Partitions) the readings are from.
    pub fn set_partition(&mut self, partition: u32) {
        self.partition = partition;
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
        self.due.clear();
        self.outline.clear();
        self.readings.drain(..)
    }

    /// Keeps only the readings that are `wanted`, each with its due time.
    pub(crate) fn retain(&mut self, mut wanted: impl FnMut(&Reading<S, V>) -> bool) {
        let mut starts = self.due.iter_mut().map(|(from, _)| from).peekable();
        let (mut seen, mut kept) = (0, 0);
        self.readings.retain(|reading| {
            while let Some(from) = starts.next_if(|from| **from <= seen) {
                *from = kept;
            }
            let is_wanted = wanted(reading);
            (seen, kept) = (seen + 1, kept + usize::from(is_wanted));
            is_wanted
        });
        starts.for_each(|from| *from = kept);
        if kept < seen {
            self.outline.clear();
        }
    }

    /// Moves all that the source said about this batch, apart from its readings, to `other`.
    pub(super) fn pass_on<S2, V2>(&mut self, other: &mut Batch<S2, V2>) {
        // No `..`, so that a new field cannot be forgotten here.
        let Self {
            readings: _,
            outline: _,
            size: _,
            due: _,
            idle_for,
            interrupted,
            changes_ticks,
            replayed,
            waited,
            origin,
            partition,
        } = self;
        (other.idle_for, other.interrupted) = (mem::take(idle_for), mem::take(interrupted));
        (other.changes_ticks, other.replayed) = (mem::take(changes_ticks), mem::take(replayed));
        (other.waited, other.origin, other.partition) = (*waited, *origin, *partition);
    }

    /// Has `fill` fill this empty batch, and say whether the input has ended. Afterwards every
    /// reading has a due time, and [`waited`](Self::waited) is set, both counted from `asked`.
    pub(super) fn fill_timed(&mut self, asked: Instant, fill: impl FnOnce(&mut Self) -> bool) {
        self.due.clear();
        self.outline.clear();
        self.waited = None;
        let ended = fill(self);
        let at_hand = self.is_full() || self.origin.stored || ended && !self.readings.is_empty();
        let first = self.first_due().unwrap_or_else(|| {
            let due = if at_hand { asked } else { Instant::now() };
            self.due.insert(0, (0, due));
            due
        });
        self.waited.get_or_insert(first - asked);
    }

    /// When the source said that its first reading was due.
    pub(crate) fn first_due(&self) -> Option<Instant> {
        self.due.first().filter(|&&(from, _)| from == 0).map(|&(_, due)| due)
    }

    /// The readings' due times, in their order. For a batch that was [timed](Self::fill_timed).
    pub(crate) fn arrivals(&self) -> impl Iterator<Item = Arrival> {
        let length = self.readings.len();
        let ends = self.due.iter().skip(1).map(|&(from, _)| from).chain(iter::once(length));
        self.due.iter().zip(ends).filter_map(move |(&(from, due), end)| {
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

    #[test]
    fn due_times_cover_every_reading_and_tell_waiting_from_work() {
        let asked = Instant::now();
        let at = |second| asked + Duration::from_secs(second);
        let fill = |seconds: &[Option<u64>]| {
            let mut batch = Batch::new(3);
            batch.fill_timed(asked, |batch| {
                for second in seconds {
                    if let Some(second) = second {
                        batch.set_due(at(*second));
                    }
                    batch.push(Reading::new((), Timestamp::default(), ()));
                }
                false
            });
            let arrivals: Vec<_> = batch.arrivals().map(|a| (a.due, a.readings)).collect();
            (batch.waited.unwrap().as_secs(), arrivals)
        };
        assert_eq!(fill(&[None; 3]), (0, vec![(asked, 3)]));
        assert_eq!(fill(&[Some(2), None, Some(2), Some(5)]), (2, vec![(at(2), 3), (at(5), 1)]));
        assert_eq!(fill(&[None, None, Some(1)]), (0, vec![(asked, 2), (at(1), 1)]));
        assert_eq!(fill(&[]).1, []);
    }

    #[test]
    fn readings_that_are_kept_keep_their_due_times() {
        let start = Instant::now();
        let at = |second| start + Duration::from_secs(second);
        let mut batch = Batch::new(6);
        for number in 0..6 {
            batch.set_due(at(number / 2));
            batch.push(Reading::new((), Timestamp::default(), number));
        }
        batch.retain(|reading| [1, 4, 5].contains(&reading.value()));
        let arrivals: Vec<_> = batch.arrivals().map(|it| (it.due, it.readings)).collect();
        assert_eq!(arrivals, [(at(0), 1), (at(2), 2)]);
    }
}
