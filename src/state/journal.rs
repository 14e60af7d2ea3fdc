//! Makes safe only what is new: a source's batches go to a journal, and are replayed after a crash.
//!
//! Once the journal has grown, the models are written in full, a few between one batch and the next.

use std::{
    fmt::Debug,
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::{Event, Keeping, entry::Entry, stored::KeyRecord};
use crate::{
    codec,
    error::{Error, ErrorKind, Result, guard},
    learner::Operator,
    runtime::{Flow, Merger, Run, Source, Splitter, Tally},
};

/// How long the stream waits at a time while models are encoded for a checkpoint.
const SLICE: Duration = Duration::from_millis(4);

/// What became of an attempt to commit by way of the journal.
#[derive(PartialEq)]
pub(super) enum Journaled {
    /// All is safe, or will be before the source acknowledges it.
    Safe,
    /// The same, and it is time to [begin a checkpoint](Keeping::begin_checkpoint).
    Grown,
    /// The models must be written in full, now.
    No,
}

impl Keeping {
    /// Adds what `source` has read to the journal, with the state of the `sink` after it.
    pub(super) fn append<S, V>(
        &mut self,
        source: &mut dyn Source<S, V>,
        sink: &[u8],
        tally: Tally,
        flow: Flow,
    ) -> Result<Journaled> {
        let (Some(folder), Some(written), Some(journal)) =
            (self.storage.folder(), &mut self.written, source.journal())
        else {
            return Ok(Journaled::No);
        };
        if !journal.0.is_complete() {
            return Ok(Journaled::No);
        }
        let had_effects = (tally, xxh3_64(sink)) != (written.journaled, written.sink);
        let recording = guard("source", || journal.0.take(had_effects))?;
        written.is_behind |=
            tally != written.journaled || recording.as_ref().is_some_and(|it| it.has_readings);
        // A run that ends well leaves no readings to replay, since the next may have other settings.
        if flow != Flow::Commit && (written.is_behind || folder.writer().is_some()) {
            self.written = None;
            return Ok(Journaled::No);
        }
        let Some(recording) = recording else { return Ok(Journaled::Safe) };
        let entry = Entry {
            recording: &recording.bytes,
            has_readings: recording.has_readings,
            readings: tally.readings - written.journaled.readings,
            results: tally.results - written.journaled.results,
            sink,
        };
        folder.append(entry.encode()?, journal.0.hold_commit())?;
        (written.journaled, written.sink) = (tally, xxh3_64(sink));
        let grown = flow == Flow::Commit && folder.wants_checkpoint();
        Ok(if grown { Journaled::Grown } else { Journaled::Safe })
    }

    /// Takes `run` through the journal's `entries`, and says whether it got to their end.
    pub(super) fn replay<S: Debug, V, P, O, M>(
        &mut self,
        run: &mut Run<'_, S, V, P, O, M>,
        source: &mut dyn Source<S, V>,
        entries: &[Entry<'_>],
    ) -> Result<bool>
    where
        P: Splitter<S, V>,
        O: Operator<S, V, P::Key>,
        M: Merger<O::Output>,
    {
        let has_readings = entries.iter().any(|entry| entry.has_readings);
        if source.journal().is_none() {
            let cause = "the last run was killed, and left a journal that only a broker's \
                         subscription or a job can replay; run one of these once, and stop it";
            return if has_readings { Err(Error::new(ErrorKind::State, cause)) } else { Ok(true) };
        }
        run.skip_results(entries.iter().map(|entry| entry.results).sum())?;
        for entry in entries {
            if self.stop.load(Relaxed) {
                return Ok(false);
            }
            run.replay(source, entry.recording)?;
        }
        let (missing, tally) = (run.skip_results(0)?, run.tally());
        if tally.readings > 0 {
            self.tell(Event::Replayed(tally.readings));
        }
        // Readings that were on their way to the models at the last commit have new results.
        let readings: u64 = entries.iter().map(|entry| entry.readings).sum();
        if missing > 0 || (tally.results > 0 && tally.readings <= readings) {
            self.tell(Event::Diverged);
            self.written = None;
        }
        if let Some(written) = &mut self.written {
            written.journaled = Tally { readings: readings.min(tally.readings), results: 0 };
            written.is_behind = has_readings;
        }
        Ok(true)
    }

    /// Begins a checkpoint with this `header`, which [`advance`](Self::advance) goes on with.
    pub(super) fn begin_checkpoint<S: Debug, V, P, O, M>(
        &mut self,
        run: &mut Run<'_, S, V, P, O, M>,
        header: Vec<u8>,
    ) -> Result<()>
    where
        P: Splitter<S, V>,
        O: Operator<S, V, P::Key, State: Serialize>,
        M: Merger<O::Output>,
    {
        let Some(folder) = self.storage.folder() else { return Ok(()) };
        run.begin_snapshot(codec::encode);
        folder.begin_checkpoint().map(|writer| writer.write(header))
    }

    /// Gives the checkpoint that is under way, if any, a slice of time.
    pub(super) fn advance<S: Debug, V, P, O, M>(
        &mut self,
        run: &mut Run<'_, S, V, P, O, M>,
    ) -> Result<()>
    where
        P: Splitter<S, V, Key: Serialize>,
        O: Operator<S, V, P::Key>,
        M: Merger<O::Output>,
    {
        let Some(folder) = self.storage.folder() else { return Ok(()) };
        folder.check_writers()?;
        let Some(writer) = folder.writer().filter(|writer| writer.has_room()) else {
            return Ok(());
        };
        run.flush()?;
        let (began, mut piece) = (Instant::now(), Vec::new());
        while let Some((entry, model)) = run.next_in_snapshot()? {
            codec::append(&KeyRecord::new(&entry, &model), &mut piece)?;
            if began.elapsed() >= SLICE {
                writer.write(piece);
                return Ok(());
            }
        }
        writer.write(piece);
        writer.complete();
        Ok(())
    }
}
