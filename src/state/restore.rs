//! Goes on from stored checkpoints, and from the journal that continues them.

use std::{collections::BTreeMap, fmt::Debug};

use serde::de::DeserializeOwned;

use super::{
    Checkpoints, Event, Saved,
    checkpoints::Written,
    entry::Entry,
    envelope::{self, Unusable},
    stored::{Header, KeyRecord},
    v1,
};
use crate::{
    codec,
    error::{Error, ErrorKind, Result, guard},
    learner::Operator,
    runtime::{Clocks, Merger, Run, Source, Splitter, Tally},
};

/// Gives a splitter and a merger as things that can be saved.
pub(super) type SavedStages<P, M> = for<'s> fn(&'s mut P, &'s mut M) -> [&'s mut dyn Saved; 2];

impl<K: DeserializeOwned + Debug> Checkpoints<K> {
    /// Goes on from the checkpoints that were `loaded` for `partitions`, and makes the reset.
    pub(super) fn take_up<S: Debug, V, P, O, M>(
        &mut self,
        run: &mut Run<'_, S, V, P, O, M>,
        source: &mut dyn Source<S, V>,
        stages: Option<SavedStages<P, M>>,
        partitions: &[u32],
        loaded: Vec<Option<Vec<u8>>>,
    ) -> Result<()>
    where
        P: Splitter<S, V, Key = K>,
        O: Operator<S, V, K, State: DeserializeOwned>,
        M: Merger<O::Output>,
    {
        let Self { keeping, reset } = self;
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
            let regrouped = keeping.regroup.map_or(Ok(None), |regroup| regroup(contents))?;
            models += restore_models(run, regrouped.as_deref().unwrap_or(contents))?;
            *run.clocks(partition) = Clocks::load(header.clocks)?;
            headers.insert(partition, header);
        }
        if !headers.is_empty() {
            keeping.tell(Event::Restored(models));
        }

        let journals = match keeping.storage.folder() {
            Some(folder) if headers.contains_key(&0) => folder.load_journals()?,
            _ => Vec::new(),
        };
        let (mut entries, mut is_damaged) = (Vec::new(), false);
        for (path, journal) in &journals {
            let (sound, damaged) = Entry::all(journal)?;
            entries.extend(sound);
            if damaged {
                keeping.tell(Event::JournalDamaged(path));
                is_damaged = true;
            }
        }

        if let Some(source) = source.partitions() {
            let saved = |partition: &u32| (*partition, headers.get(partition).map(|it| it.source));
            guard("source", || source.on_assign(&Vec::from_iter(partitions.iter().map(saved))))?;
        } else if let Some((header, stages)) = headers.get(&0).zip(stages) {
            run.with_stages(|splitter, merger| {
                let [splitter, merger] = stages(splitter, merger);
                splitter.restore(header.splitter).and(merger.restore(header.merger))
            })?;
            guard("source", || source.restore(header.source))?;
            let sink = entries.last().map_or(header.sink, |entry| entry.sink);
            run.restore_sink(sink)?;
            let written = Written::new(&header.begin()?, header.reset, sink, Tally::default());
            keeping.written = (!is_damaged).then_some(written);
        }
        // A stop may cut a long replay short. The state is then not saved.
        if !entries.is_empty() && !keeping.replay(run, source, &entries)? {
            keeping.written = None;
            return Ok(());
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
            keeping.written.take_if(|_| !due.is_empty());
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
