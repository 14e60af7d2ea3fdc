//! What a run does for a journal: it replays one, and gives its states a few at a time.

use std::{fmt::Debug, mem};

use super::{
    Batch, Flow, Merger, Run, Source, Splitter,
    snapshot::{Encode, Encoded, Snapshot},
};
use crate::{
    error::{Error, Result},
    learner::Operator,
};

/// While a snapshot is under way, each reading may have to wait for a copy of its model. Batches
/// this small keep that wait to milliseconds.
const SNAPSHOT_BATCH: usize = 256;

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tally {
    pub(crate) readings: u64,
    pub(crate) results: u64,
}

impl<S: Debug, V, P, O, M> Run<'_, S, V, P, O, M>
where
    P: Splitter<S, V>,
    O: Operator<S, V, P::Key>,
    M: Merger<O::Output>,
{
    /// The readings taken and the results written. No round may be under way.
    pub(crate) fn tally(&self) -> Tally {
        let readings = self.ingest.instruments.workload().arrived;
        Tally { readings, results: self.output().written }
    }

    /// Keeps the next `count` results from the sink, which had them in an earlier run. Returns how
    /// many were still to be kept from it.
    pub(crate) fn skip_results(&mut self, count: u64) -> Result<u64> {
        self.flush()?;
        Ok(mem::replace(&mut self.output().to_skip, count))
    }

    /// Takes the batches of a `recording` that `source` made in an earlier run.
    pub(crate) fn replay(&mut self, source: &mut dyn Source<S, V>, recording: &[u8]) -> Result<()> {
        let journal = source.journal().ok_or_else(|| Error::other("the source has no journal"))?;
        journal.0.replay(recording)?;
        while self.step(source)? == Flow::More {}
        Ok(())
    }

    /// Begins a snapshot of every key's state as it is now.
    pub(crate) fn begin_snapshot(&mut self, encode: Encode<O::State>) {
        self.end_snapshot();
        let ingest = &mut self.ingest;
        let slots = ingest.router.slots().into_iter();
        let keys = slots.map(|slot| (slot, ingest.router.entry(slot).clone())).collect();
        let size = ingest.batch.room();
        ingest.snapshot = Some((Snapshot::new(keys, encode), size));
        ingest.batch = Batch::new(size.min(SNAPSHOT_BATCH));
    }

    /// The snapshot's next key and state, in order of first sight. After the last, it has ended.
    pub(crate) fn next_in_snapshot(&mut self) -> Result<Option<Encoded<P::Key>>> {
        let Some((snapshot, _)) = &mut self.ingest.snapshot else { return Ok(None) };
        let next = snapshot.next(&mut *self.ingest.executor)?;
        if next.is_none() {
            self.end_snapshot();
        }
        Ok(next)
    }

    pub(crate) fn end_snapshot(&mut self) {
        if let Some((_, batch_size)) = self.ingest.snapshot.take() {
            self.ingest.batch = Batch::new(batch_size);
        }
    }
}
