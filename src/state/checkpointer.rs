//! Cuts checkpoints of a run, and restores them.

use std::{collections::BTreeMap, fmt::Debug, sync::atomic::Ordering::Relaxed, time::Instant};

use serde::{Serialize, de::DeserializeOwned};

use super::{
    Checkpoint, Checkpoints, Event,
    checkpoints::Written,
    envelope,
    journal::Journaled,
    restore::SavedStages,
    stored::{Header, KeyRecord},
};
use crate::{
    codec,
    error::{Result, guard},
    learner::Operator,
    runtime::{Checkpointer, Flow, Merger, Run, Source, Splitter, Tally, blame},
};

/// [`Checkpoints`] at work for one type of pipeline.
pub(super) struct Checkpointing<'c, K, P, M> {
    pub(super) checkpoints: &'c mut Checkpoints<K>,
    /// Only for a source with no partitions. Splitter, merger and sink serve all of a source's
    /// partitions, so their state cannot move with one.
    pub(super) stages: Option<SavedStages<P, M>>,
}

impl<S: Debug, V, P, O, M> Checkpointer<S, V, P, O, M> for Checkpointing<'_, P::Key, P, M>
where
    P: Splitter<S, V, Key: Serialize + DeserializeOwned>,
    O: Operator<S, V, P::Key, State: Serialize + DeserializeOwned>,
    M: Merger<O::Output>,
{
    fn schedule(&self, flow: Flow) -> Flow {
        let keeping = &self.checkpoints.keeping;
        match flow {
            Flow::More | Flow::Commit if keeping.stop.load(Relaxed) => Flow::Stop,
            Flow::More if keeping.saved_at.is_none_or(|at| at.elapsed() >= keeping.every) => {
                Flow::Commit
            }
            flow => flow,
        }
    }

    fn restore(
        &mut self,
        run: &mut Run<'_, S, V, P, O, M>,
        source: &mut dyn Source<S, V>,
        partitions: &[u32],
    ) -> Result<()> {
        let keeping = &mut self.checkpoints.keeping;
        keeping.positions.retain(|partition, _| !partitions.contains(partition));
        let loaded = match guard("store", || keeping.storage.store().load(partitions)) {
            // A stop may cut a slow load short. These partitions are then neither read nor saved.
            Err(error) if error.is_interrupted() && keeping.stop.load(Relaxed) => {
                return Ok(());
            }
            loaded => loaded?,
        };
        let place = keeping.place.clone();
        let taken_up = self.checkpoints.take_up(run, source, self.stages, partitions, loaded);
        taken_up.map_err(|error| error.at(place))
    }

    fn save(
        &mut self,
        run: &mut Run<'_, S, V, P, O, M>,
        source: &mut dyn Source<S, V>,
        partitions: &[u32],
        flow: Flow,
    ) -> Result<()> {
        let paused_at = Instant::now();
        let sink = run.save_sink()?;
        let Checkpoints { keeping, reset } = &mut *self.checkpoints;
        // The end of one process's partitions is not the end of the stream that others share.
        let reset = reset.as_ref().filter(|_| !(self.stages.is_some() && flow == Flow::End));
        let cut = Cut { sink, reset: reset.map(|(name, _)| name.clone()), flow };
        keeping.written.take_if(|written| written.reset != cut.reset);

        match keeping.append(source, &cut.sink, run.tally(), flow)? {
            Journaled::Safe => {}
            Journaled::Grown => {
                let header = self.header(run, source, 0, &cut)?;
                let keeping = &mut self.checkpoints.keeping;
                keeping.written = Some(cut.written(&header, run.tally()));
                keeping.begin_checkpoint(run, header)?;
            }
            Journaled::No => self.save_in_full(run, source, partitions, &cut)?,
        }
        let keeping = &mut self.checkpoints.keeping;
        if let Some(folder) = keeping.storage.folder().filter(|_| flow != Flow::Commit) {
            folder.close_journal()?;
        }
        keeping.tell(Event::Saved(paused_at.elapsed()));
        keeping.saved_at = Some(Instant::now());
        Ok(())
    }

    fn outdate(&mut self) {
        let keeping = &mut self.checkpoints.keeping;
        keeping.written = None;
        keeping.positions.values_mut().for_each(|saved| *saved = None);
    }

    fn advance(&mut self, run: &mut Run<'_, S, V, P, O, M>) -> Result<()> {
        self.checkpoints.keeping.advance(run)
    }
}

/// What the checkpoints of all partitions have in common at one place in the stream.
struct Cut {
    sink: Vec<u8>,
    reset: Option<String>,
    flow: Flow,
}

impl Cut {
    fn written(&self, header: &[u8], tally: Tally) -> Written {
        Written::new(header, self.reset.as_deref(), &self.sink, tally)
    }
}

impl<K: Serialize + Debug, P, M> Checkpointing<'_, K, P, M> {
    /// Hands the store every model of those `partitions` that have changed.
    fn save_in_full<S: Debug, V, O>(
        &mut self,
        run: &mut Run<'_, S, V, P, O, M>,
        source: &mut dyn Source<S, V>,
        partitions: &[u32],
        cut: &Cut,
    ) -> Result<()>
    where
        P: Splitter<S, V, Key = K>,
        O: Operator<S, V, K, State: Serialize>,
        M: Merger<O::Output>,
    {
        let (whole, mut changed, mut written) = (self.stages.is_some(), BTreeMap::new(), None);
        for &partition in partitions {
            let Some(&saved) = self.checkpoints.keeping.positions.get(&partition) else { continue };
            let position = source.partitions().map(|source| source.position(partition));
            if cut.flow == Flow::Commit
                && let Some((source, saved)) = source.partitions().zip(saved)
                && !source.needs_checkpoint(partition, saved)
            {
                continue;
            }
            let bytes = self.header(run, source, partition, cut)?;
            let keeping = &mut self.checkpoints.keeping;
            if whole && keeping.storage.folder().is_some() {
                written = Some(cut.written(&bytes, run.tally()));
                if written == keeping.written {
                    return Ok(());
                }
            }
            let position = position.unwrap_or(0);
            changed.insert(partition, Checkpoint { partition, position, bytes });
        }
        run.end_snapshot();
        let mut model = Vec::new();
        run.try_for_each(|entry, state| {
            let partition = if whole { 0 } else { entry.partition };
            let Some(checkpoint) = changed.get_mut(&partition) else { return Ok(()) };
            model.clear();
            codec::append(state, &mut model).map_err(|error| blame(error, &entry.key))?;
            codec::append(&KeyRecord::new(entry, &model), &mut checkpoint.bytes)
        })?;

        let keeping = &mut self.checkpoints.keeping;
        keeping.positions.extend(changed.values().map(|it| (it.partition, Some(it.position))));
        let sealed =
            changed.into_values().map(|it| Checkpoint { bytes: envelope::seal(it.bytes), ..it });
        guard("store", || keeping.storage.store().save(sealed.collect()))?;
        keeping.written = written;
        Ok(())
    }

    /// The start of a partition's checkpoint: all but its models.
    fn header<S: Debug, V, O>(
        &self,
        run: &mut Run<'_, S, V, P, O, M>,
        source: &mut dyn Source<S, V>,
        partition: u32,
        cut: &Cut,
    ) -> Result<Vec<u8>>
    where
        P: Splitter<S, V, Key = K>,
        O: Operator<S, V, K>,
        M: Merger<O::Output>,
    {
        let [splitter, merger] = match self.stages {
            Some(stages) => run.with_stages(|p, m| stages(p, m).map(|stage| stage.save())),
            None => [Ok(Vec::new()), Ok(Vec::new())],
        };
        let header = Header {
            signature: self.checkpoints.keeping.signature.clone(),
            reset: cut.reset.as_deref(),
            source: &guard("source", || match source.partitions() {
                Some(source) => source.save(partition),
                None => source.save(),
            })?,
            splitter: &splitter?,
            merger: &merger?,
            sink: if self.stages.is_some() { &cut.sink } else { &[] },
            clocks: &run.clocks(partition).save()?,
        };
        header.begin()
    }
}
