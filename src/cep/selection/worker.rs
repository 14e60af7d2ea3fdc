//! What runs in the tubes, and the merger that restores opening order.

use std::{collections::VecDeque, ops::Range};

use crate::{
    error::{Result, guard},
    event::{Reading, Sensor, Timestamp},
    learner::{Emitter, Operator},
    runtime::Merger,
};

/// A stretch of the stream, from the reading that opened it to its last.
#[derive(Debug)]
pub struct Selection<'a, S = Sensor, V = f64> {
    readings: &'a [Reading<S, V>],
    end: &'a End,
}

impl<'a, S, V> Selection<'a, S, V> {
    /// Its readings, in stream order. There is at least one.
    pub fn readings(&self) -> &'a [Reading<S, V>] {
        self.readings
    }

    /// Its number in opening order, from 0.
    pub fn number(&self) -> u64 {
        self.end.number
    }

    /// When it opened. For a window that slides by time, a multiple of the slide.
    pub fn start(&self) -> Timestamp {
        self.end.start
    }

    /// Whether it closed by its rule, rather than at a limit or at the end of the input.
    pub fn is_complete(&self) -> bool {
        self.end.complete
    }
}

/// From the splitter to a worker. Positions count the readings of the stream.
pub(super) enum WorkerMessage<S, V> {
    Read(u64, Reading<S, V>),
    Close(End),
}

#[derive(Debug)]
pub(super) struct End {
    pub(super) number: u64,
    pub(super) start: Timestamp,
    pub(super) positions: Range<u64>,
    pub(super) complete: bool,
    /// No selection that is still open began before this position.
    pub(super) needed_from: u64,
}

/// Consecutive readings, kept once for all of a worker's selections.
pub(super) struct Log<R> {
    first: u64,
    readings: Vec<R>,
}

/// Applies the user's function to each selection as it closes. Its key is its number.
pub(super) struct Worker<F>(pub(super) F);

impl<S: Clone, V: Clone, T, F> Operator<usize, WorkerMessage<S, V>> for Worker<F>
where
    F: Fn(Selection<'_, S, V>) -> Option<T>,
{
    type State = Log<Reading<S, V>>;
    type Output = (u64, Option<T>);

    fn init(&self, _: &usize) -> Result<Self::State> {
        Ok(Log { first: 0, readings: Vec::new() })
    }

    #[inline]
    fn process(
        &self,
        log: &mut Self::State,
        message: &Reading<usize, WorkerMessage<S, V>>,
        out: &mut Emitter<'_, Self::Output>,
    ) -> Result<()> {
        match message.value_ref() {
            WorkerMessage::Read(position, reading) => {
                // A worker misses readings only while it has no selection.
                if *position != log.first + log.readings.len() as u64 {
                    log.readings.clear();
                    log.first = *position;
                }
                log.readings.push(reading.clone());
            }
            WorkerMessage::Close(end) => {
                let index = |position: u64| position.saturating_sub(log.first) as usize;
                let readings = &log.readings[index(end.positions.start)..index(end.positions.end)];
                let result = guard("function", || Ok(self.0(Selection { readings, end })))
                    .map_err(|error| error.at(format_args!("selection {}", end.number)))?;
                out.emit((end.number, result));

                // Old readings are dropped only once they are half of the log, so that moving the
                // rest takes constant time a reading.
                let unneeded = index(end.needed_from);
                if 2 * unneeded >= log.readings.len() {
                    log.readings.drain(..unneeded);
                    log.first += unneeded as u64;
                }
            }
        }
        Ok(())
    }
}

/// Holds each result until those of all earlier selections have gone.
pub(super) struct Reorder<T> {
    next: u64,
    /// A place for each selection from number `next` on, filled with the user's result once it
    /// has closed.
    closed: VecDeque<Option<Option<T>>>,
}

impl<T> Reorder<T> {
    pub(super) fn new() -> Self {
        Self { next: 0, closed: VecDeque::new() }
    }
}

impl<T> Merger<(u64, Option<T>)> for Reorder<T> {
    type Output = T;

    fn merge(
        &mut self,
        (number, result): (u64, Option<T>),
        out: &mut Emitter<'_, T>,
    ) -> Result<()> {
        let place = (number - self.next) as usize;
        self.closed.resize_with(self.closed.len().max(place + 1), || None);
        self.closed[place] = Some(result);
        while let Some(result) = self.closed.pop_front_if(|result| result.is_some()) {
            self.next += 1;
            if let Some(result) = result.flatten() {
                out.emit(result);
            }
        }
        Ok(())
    }
}
