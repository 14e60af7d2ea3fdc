//! Cuts checkpoints of a run, and restores them.

use std::{collections::BTreeMap, fmt::Debug, sync::atomic::Ordering::Relaxed, time::Instant};

use serde::{Serialize, de::DeserializeOwned};

use super::{
    Checkpoint, Checkpoints, Event, Saved,
    envelope::{self, Unusable},
    stored::{Header, KeyRecord},
    v1,
};
use crate::{
    codec,
    error::{Error, ErrorKind, Result, guard},
    learner::Operator,
    runtime::{Checkpointer, Clocks, Flow, Merger, Run, Source, Splitter, blame},
};

/// Gives a splitter and a merger as things that can be saved.
pub(super) type SavedStages<P, M> = for<'s> fn(&'s mut P, &'s mut M) -> [&'s mut dyn Saved; 2];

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
        let loaded = match guard("store", || keeping.store.load(partitions)) {
            // A stop may cut a slow load short. These partitions are then neither read nor saved.
            Err(error) if error.is_interrupted() && keeping.stop.load(Relaxed) => {
                return Ok(());
            }
            loaded => loaded?,
        };
        let place = keeping.place.clone();
        self.take_up(run, source, partitions, loaded).map_err(|error| error.at(place))
    }

    fn save(
        &mut self,
        run: &mut Run<'_, S, V, P, O, M>,
        source: &mut dyn Source<S, V>,
        partitions: &[u32],
        flow: Flow,
    ) -> Result<()> {
        let paused_at = Instant::now();
        let Checkpoints { keeping, reset } = &mut *self.checkpoints;
        let (sink, whole) = (run.save_sink()?, self.stages.is_some());
        let [splitter, merger] = match self.stages {
            Some(stages) => run.with_stages(|p, m| stages(p, m).map(|stage| stage.save())),
            None => [Ok(Vec::new()), Ok(Vec::new())],
        };
        let (splitter, merger) = (&splitter?, &merger?);
        // The end of one process's partitions is not the end of the stream that others share.
        let reset = reset.as_ref().filter(|_| !(whole && flow == Flow::End));

        let mut cut = BTreeMap::new();
        for &partition in partitions {
            let Some(&saved) = keeping.positions.get(&partition) else { continue };
            let position = source.partitions().map(|source| source.position(partition));
            if flow == Flow::Commit
                && let Some((source, saved)) = source.partitions().zip(saved)
                && !source.needs_checkpoint(partition, saved)
            {
                continue;
            }
            let header = Header {
                signature: keeping.signature.clone(),
                reset: reset.map(|(name, _)| &name[..]),
                source: &guard("source", || match source.partitions() {
                    Some(source) => source.save(partition),
                    None => source.save(),
                })?,
                splitter,
                merger,
                sink: if whole { &sink } else { &[] },
                clocks: &run.clocks(partition).save()?,
            };
            let (position, bytes) = (position.unwrap_or(0), header.begin()?);
            cut.insert(partition, Checkpoint { partition, position, bytes });
        }
        let mut model = Vec::new();
        run.try_for_each(|entry, state| {
            let partition = if whole { 0 } else { entry.partition };
            let Some(checkpoint) = cut.get_mut(&partition) else { return Ok(()) };
            model.clear();
            codec::append(state, &mut model).map_err(|error| blame(error, &entry.key))?;
            codec::append(&KeyRecord::new(entry, &model), &mut checkpoint.bytes)
        })?;

        keeping.positions.extend(cut.values().map(|it| (it.partition, Some(it.position))));
        let sealed =
            cut.into_values().map(|it| Checkpoint { bytes: envelope::seal(it.bytes), ..it });
        guard("store", || keeping.store.save(sealed.collect()))?;
        keeping.tell(Event::Saved(paused_at.elapsed()));
        keeping.saved_at = Some(Instant::now());
        Ok(())
    }
}

impl<K: DeserializeOwned + Debug, P, M> Checkpointing<'_, K, P, M> {
    /// Goes on from the checkpoints that were `loaded` for `partitions`, and makes the reset.
    fn take_up<S: Debug, V, O>(
        &mut self,
        run: &mut Run<'_, S, V, P, O, M>,
        source: &mut dyn Source<S, V>,
        partitions: &[u32],
        loaded: Vec<Option<Vec<u8>>>,
    ) -> Result<()>
    where
        P: Splitter<S, V, Key = K>,
        O: Operator<S, V, K, State: DeserializeOwned>,
        M: Merger<O::Output>,
    {
        let Checkpoints { keeping, reset } = &mut *self.checkpoints;
        if loaded.len() != partitions.len() {
            return Err(Error::other("the store must answer for each partition"));
        }
        let loaded: Vec<_> =
            loaded.into_iter().map(|it| it.map(upgrade).transpose()).collect::<Result<_>>()?;
        let (mut headers, mut models) = (BTreeMap::new(), 0);
        for (&partition, bytes) in partitions.iter().zip(&loaded) {
            let Some(bytes) = bytes else { continue };
            let mut contents = envelope::contents(bytes);
            let header: Header<'_> = codec::take(&mut contents)?;
            if let Some((saved, own)) = header.signature.conflict(&keeping.signature) {
                let cause = format!(
                    "the state was saved with {saved}, but this run has {own}; \
                     use the same settings, or another folder"
                );
                return Err(Error::new(ErrorKind::State, cause));
            }
            models += restore_models(run, contents)?;
            *run.clocks(partition) = Clocks::load(header.clocks)?;
            headers.insert(partition, header);
        }
        if !headers.is_empty() {
            keeping.tell(Event::Restored(models));
        }

        if let Some(source) = source.partitions() {
            let saved = |partition: &u32| (*partition, headers.get(partition).map(|it| it.source));
            guard("source", || source.on_assign(&Vec::from_iter(partitions.iter().map(saved))))?;
        } else if let Some((header, stages)) = headers.get(&0).zip(self.stages) {
            run.with_stages(|splitter, merger| {
                let [splitter, merger] = stages(splitter, merger);
                splitter.restore(header.splitter).and(merger.restore(header.merger))
            })?;
            guard("source", || source.restore(header.source))?;
            run.restore_sink(header.sink)?;
        }

        // A source with no partitions has no position, so its first checkpoint precedes every
        // reading and there is always one to go back to.
        for &partition in partitions {
            keeping
                .positions
                .insert(partition, source.partitions().map(|it| it.position(partition)));
        }
        keeping.saved_at = None;

        if let Some((name, chosen)) = reset.as_ref().filter(|_| !partitions.is_empty()) {
            let is_due = |partition: &u32| {
                keeping.were_reset.insert(*partition)
                    && headers.get(partition).is_none_or(|header| header.reset != Some(name))
            };
            let due: Vec<_> = partitions.iter().copied().filter(is_due).collect();
            keeping.positions.extend(due.iter().map(|&partition| (partition, None)));
            keeping.tell(if due.is_empty() {
                Event::AlreadyReset
            } else {
                Event::Reset(
                    run.reset_entries(|it| due.contains(&it.partition) && chosen(&it.key))?,
                )
            });
        }
        Ok(())
    }
}

/// Checks a stored checkpoint, and converts it to the current format.
fn upgrade(sealed: Vec<u8>) -> Result<Vec<u8>> {
    match envelope::open(&sealed) {
        Ok((1, contents)) => v1::upgrade(contents),
        Ok(_) => Ok(sealed),
        Err(Unusable::Newer(cause)) => Err(Error::new(ErrorKind::State, cause)),
        Err(Unusable::Damaged(cause)) => {
            Err(Error::new(ErrorKind::State, format!("the checkpoint is damaged ({cause})")))
        }
    }
}

/// Gives the run the keys and models in `records`, and counts them.
fn restore_models<S: Debug, V, P, O, M>(
    run: &mut Run<'_, S, V, P, O, M>,
    records: &[u8],
) -> Result<u64>
where
    P: Splitter<S, V, Key: DeserializeOwned>,
    O: Operator<S, V, P::Key, State: DeserializeOwned>,
    M: Merger<O::Output>,
{
    let mut count = 0;
    for record in KeyRecord::all(records) {
        let record = record?;
        let (mut state, entry) = (codec::decode(record.model)?, record.into_entry());
        guard("operator", || run.operator().resume(&entry.key, &mut state)).map_err(|cause| {
            Error::new(ErrorKind::State, format!("sensor {:?}: {cause}", entry.key))
        })?;
        run.insert(entry, state)?;
        count += 1;
    }
    Ok(count)
}
