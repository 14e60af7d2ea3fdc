//! The open selections, and the worker that each belongs to.

use std::collections::VecDeque;

use super::{
    SelectionSummary,
    worker::{End, WorkerMessage},
};
use crate::{
    event::{Reading, Timestamp},
    runtime::Batch,
};

/// Messages, each keyed by its worker.
pub(super) type Outbox<S, V> = Batch<usize, WorkerMessage<S, V>>;

#[derive(Clone, Copy)]
pub(super) struct OpenSelection {
    pub(super) position: u64,
    pub(super) start: Timestamp,
    worker: usize,
}

/// Every operation takes constant time on average, however many selections are open.
pub(super) struct OpenSelections {
    /// By number, from the oldest that is open to the newest.
    entries: VecDeque<Option<OpenSelection>>,
    pub(super) count: usize,
    /// How many open selections each worker has.
    loads: Vec<usize>,
    batch: u64,
    pub(super) summary: SelectionSummary,
    /// The start times of the selections that ended, until the splitter clears them.
    pub(super) ended: Vec<Timestamp>,
}

impl OpenSelections {
    pub(super) fn new(workers: usize, batch: usize) -> Self {
        Self {
            entries: VecDeque::new(),
            count: 0,
            loads: vec![0; workers],
            batch: batch as u64,
            summary: SelectionSummary::default(),
            ended: Vec::new(),
        }
    }

    pub(super) fn oldest(&self) -> Option<OpenSelection> {
        *self.entries.front()?
    }

    /// The number of the oldest open selection, or of the next to open if there is none.
    pub(super) fn oldest_number(&self) -> u64 {
        self.summary.selections - self.entries.len() as u64
    }

    /// Opens a selection that begins with the next reading to be sent.
    pub(super) fn open(&mut self, start: Timestamp) {
        let worker = (self.summary.selections / self.batch % self.loads.len() as u64) as usize;
        self.entries.push_back(Some(OpenSelection {
            position: self.summary.readings,
            start,
            worker,
        }));
        self.summary.selections += 1;
        self.loads[worker] += 1;
        self.count += 1;
    }

    /// Copies a reading once to each worker that has a selection.
    pub(super) fn send<S: Clone, V: Clone>(
        &mut self,
        reading: &Reading<S, V>,
        out: &mut Outbox<S, V>,
    ) {
        for (worker, _) in self.loads.iter().enumerate().filter(|&(_, &load)| load > 0) {
            let message = WorkerMessage::Read(self.summary.readings, reading.clone());
            out.push(Reading::new(worker, reading.time(), message));
            self.summary.copies += 1;
        }
        self.summary.readings += 1;
    }

    /// Ends a selection with the last reading that was sent.
    pub(super) fn close<S, V>(&mut self, number: u64, complete: bool, out: &mut Outbox<S, V>) {
        let place = (number - self.oldest_number()) as usize;
        let OpenSelection { position, start, worker } =
            self.entries[place].take().expect("it is open");
        while self.entries.pop_front_if(|entry| entry.is_none()).is_some() {}
        self.loads[worker] -= 1;
        self.count -= 1;
        self.ended.push(start);

        let positions = position..self.summary.readings;
        let needed_from = self.oldest().map_or(positions.end, |oldest| oldest.position);
        let end = End { number, start, positions, complete, needed_from };
        out.push(Reading::new(worker, start, WorkerMessage::Close(end)));
    }
}
