//! A run that starts from the last checkpoint, and cuts new ones.

use std::{fmt::Debug, sync::atomic::Ordering, time::Instant};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Checkpoints, Event, envelope,
    snapshot::{self, Saved},
};
use crate::{
    codec,
    error::{Error, ErrorKind, Result, guard},
    learner::Operator,
    metrics::Summary,
    runtime::{Clocks, Flow, Merger, Paused, Pipeline, Sink, Source, Splitter},
};

/// What a checkpoint holds ahead of the models.
#[derive(Serialize, Deserialize)]
struct Header<'a> {
    model: &'a str,
    /// The reset that the run made, for as long as its input has not ended.
    reset: Option<&'a str>,
    source: &'a [u8],
    splitter: &'a [u8],
    merger: &'a [u8],
    sink: &'a [u8],
    clocks: Clocks,
}

impl<S, V, P, O, M> Pipeline<S, V, P, O, M>
where
    S: Debug + Send + Sync,
    V: Send + Sync,
    P: Splitter<S, V, Key: Serialize + DeserializeOwned> + Saved,
    O: Operator<S, V, P::Key, State: Send + Serialize + DeserializeOwned, Output: Send> + Sync,
    M: Merger<O::Output> + Saved + Send,
{
    /// Like [`run`](Self::run), but goes on from the last checkpoint, and saves new ones.
    ///
    /// A checkpoint keeps the models, the splitter's and merger's state, and what the source and
    /// sink [save](Source::save). The end of the input finishes no model and no merger, since the
    /// next run carries on with them. The number of threads may differ from run to run.
    ///
    /// # Errors
    ///
    /// As `run`, or if the saved state does not fit this pipeline. It is then left untouched.
    pub fn run_with_state(
        self,
        mut source: impl Source<S, V>,
        sink: impl Sink<M::Output> + Send,
        mut checkpoints: Checkpoints<P::Key>,
    ) -> Result<Summary> {
        let Checkpoints { folder, listener, .. } = &mut checkpoints;
        let saved = folder.load(|path, cause| listener(Event::Damaged { path, cause }))?;
        self.drive(sink, |run| {
            let mut already_reset = false;
            if let Some(saved) = saved {
                let operator = run.operator;
                already_reset = checkpoints
                    .restore(&saved, &mut run.pause()?, operator, &mut source)
                    .map_err(|error| error.at(checkpoints.folder.path.display()))?;
            }
            if let Some((_, chosen)) = &checkpoints.reset {
                (checkpoints.listener)(match already_reset {
                    true => Event::AlreadyReset,
                    false => Event::Reset(run.reset(chosen)?),
                });
            }
            // The first checkpoint precedes every reading, so there is always one to go back to.
            let mut flow = Flow::More;
            loop {
                let last = flow == Flow::End || checkpoints.stop.load(Ordering::Relaxed);
                let paused_at = Instant::now();
                checkpoints.save(&mut run.pause()?, &mut source, flow)?;
                (checkpoints.listener)(Event::Saved(paused_at.elapsed()));
                guard("source", || source.commit())?;
                if last {
                    return Ok(());
                }
                let saved_at = Instant::now();
                flow = run.step(&mut source)?;
                while flow == Flow::More && !checkpoints.is_due(saved_at) {
                    flow = run.step(&mut source)?;
                }
            }
        })
    }
}

impl<K: Serialize + DeserializeOwned> Checkpoints<K> {
    fn is_due(&self, saved_at: Instant) -> bool {
        self.stop.load(Ordering::Relaxed) || saved_at.elapsed() >= self.every
    }

    /// Makes the results safe, and then the state. Only after that may the source be committed.
    fn save<S, V, U, P, T, M, W>(
        &mut self,
        paused: &mut Paused<'_, S, V, P, T, M, W>,
        source: &mut impl Source<S, V>,
        flow: Flow,
    ) -> Result<()>
    where
        P: Splitter<S, V, Key = K> + Saved,
        T: Serialize,
        M: Saved,
        W: Sink<U>,
    {
        let header = Header {
            model: &self.model,
            reset: self.reset.as_ref().filter(|_| flow != Flow::End).map(|(name, _)| &name[..]),
            sink: &guard("sink", || paused.outlet.sink.save())?,
            source: &guard("source", || source.save())?,
            splitter: &paused.splitter.save()?,
            merger: &paused.outlet.merger.save()?,
            clocks: paused.clocks().clone(),
        };
        let mut bytes = envelope::begin();
        codec::append(&header, &mut bytes)?;
        let mut whole = [(0, bytes)].into();
        snapshot::save_models(paused, &mut whole)?;
        whole.into_values().try_for_each(|bytes| self.folder.store(&envelope::seal(bytes)))
    }

    /// Says whether the saved run was interrupted after making this run's reset.
    fn restore<S, V, U, P, O, M, W>(
        &mut self,
        mut saved: &[u8],
        paused: &mut Paused<'_, S, V, P, O::State, M, W>,
        operator: &O,
        source: &mut impl Source<S, V>,
    ) -> Result<bool>
    where
        P: Splitter<S, V, Key = K> + Saved,
        O: Operator<S, V, K, State: DeserializeOwned>,
        M: Saved,
        W: Sink<U>,
    {
        let header: Header<'_> = codec::take(&mut saved)?;
        if header.model != self.model {
            let cause = format!(
                "the state was saved with \"{}\", but this run has \"{}\"; \
                 use the same settings, or another folder",
                header.model, self.model
            );
            return Err(Error::new(ErrorKind::State, cause));
        }
        let count = snapshot::restore_models(paused, operator, saved)?;
        *paused.clocks() = header.clocks;
        paused.splitter.restore(header.splitter)?;
        paused.outlet.merger.restore(header.merger)?;
        (self.listener)(Event::Restored(count));
        guard("source", || source.restore(header.source))?;
        guard("sink", || paused.outlet.sink.restore(header.sink))?;
        Ok(header.reset.is_some() && header.reset == self.reset.as_ref().map(|(name, _)| &name[..]))
    }
}
