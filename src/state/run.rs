//! Pipelines and runs with checkpoints.

use std::{fmt::Debug, mem};

use serde::{Serialize, de::DeserializeOwned};

use super::{Checkpoints, Saved, checkpointer::Checkpointing, restore::SavedStages};
use crate::{
    error::{Error, Result},
    learner::Operator,
    metrics::Summary,
    runtime::{
        Attendant, Batch, Checkpointer, Flow, Merger, NoCheckpoints, Pipeline, Run, Sink, Source,
        Splitter,
    },
};

fn saved_stages<P: Saved, M: Saved>() -> Option<SavedStages<P, M>> {
    Some(|splitter, merger| [splitter, merger])
}

impl<S, V, P, O, M> Pipeline<S, V, P, O, M>
where
    S: Debug + Send + Sync,
    V: Send + Sync,
    P: Splitter<S, V, Key: Serialize + DeserializeOwned>,
{
    /// Like [`run`](Self::run), but goes on from the last checkpoint, and saves new ones.
    ///
    /// A checkpoint keeps the models, the splitter's and merger's state, and what the source and
    /// sink [save](Source::save). With a source that has [partitions](Source::partitions), it keeps
    /// only each partition's models and position. The end of the input finishes no model and no
    /// merger, since the next run carries on with them. The number of threads may differ from run
    /// to run.
    ///
    /// # Errors
    ///
    /// As `run`, or if the saved state does not fit this pipeline. It is then left untouched.
    pub fn run_with_state(
        self,
        source: impl Source<S, V>,
        sink: impl Sink<M::Output> + Send,
        checkpoints: Checkpoints<P::Key>,
    ) -> Result<Summary>
    where
        P: Saved,
        O: Operator<S, V, P::Key, State: Send + Serialize + DeserializeOwned, Output: Send> + Sync,
        M: Merger<O::Output> + Saved + Send,
    {
        self.run_attended(source, sink, Some(checkpoints), &mut |_| Ok(false))
    }

    /// Runs with or without `checkpoints`, and with an `attendant`.
    pub(crate) fn run_attended(
        self,
        mut source: impl Source<S, V>,
        sink: impl Sink<M::Output> + Send,
        mut checkpoints: Option<Checkpoints<P::Key>>,
        attendant: Attendant<'_, S, V, P, O, M>,
    ) -> Result<Summary>
    where
        P: Saved,
        O: Operator<S, V, P::Key, State: Send + Serialize + DeserializeOwned, Output: Send> + Sync,
        M: Merger<O::Output> + Saved + Send,
    {
        let stages = saved_stages().filter(|_| source.partitions().is_none());
        let checkpointer: &mut dyn Checkpointer<S, V, P, O, M> = match &mut checkpoints {
            Some(checkpoints) => &mut Checkpointing { checkpoints, stages },
            None => &mut NoCheckpoints,
        };
        self.drive(&mut source, Box::new(sink), checkpointer, attendant)
    }

    /// Like `run_with_state` for a source with partitions, whose stages need not be savable.
    #[cfg(feature = "kafka")]
    pub(crate) fn run_partitioned(
        self,
        source: &mut dyn Source<S, V>,
        sink: impl Sink<M::Output> + Send,
        checkpoints: &mut Checkpoints<P::Key>,
    ) -> Result<Summary>
    where
        O: Operator<S, V, P::Key, State: Send + Serialize + DeserializeOwned, Output: Send> + Sync,
        M: Merger<O::Output> + Send,
    {
        let checkpointer = &mut Checkpointing { checkpoints, stages: None };
        self.drive(source, Box::new(sink), checkpointer, &mut |_| Ok(false))
    }
}

impl<S: Debug, V, P, O, M> Run<'_, S, V, P, O, M>
where
    P: Splitter<S, V, Key: Serialize + DeserializeOwned> + Saved,
    O: Operator<S, V, P::Key, State: Serialize + DeserializeOwned>,
    M: Merger<O::Output> + Saved,
{
    /// Goes on from the last of `checkpoints`, if there is one.
    ///
    /// # Errors
    ///
    /// If the run has had readings already. Or if the saved state does not fit: it is then left
    /// untouched, and the run has failed.
    pub fn restore(&mut self, checkpoints: &mut Checkpoints<P::Key>) -> Result<()> {
        if !self.keys().is_empty() {
            return Err(Error::usage("a run must be restored once, before its first reading"));
        }
        let mut source = Absent(Vec::new());
        let mut checkpointing = Checkpointing { checkpoints, stages: saved_stages() };
        checkpointing.restore(self, &mut source, &[0]).inspect_err(|_| self.fail())?;
        checkpoints.keeping.source = source.0;
        Ok(())
    }

    /// Makes the results so far safe, and adds a checkpoint to `checkpoints`.
    ///
    /// Where the readings come from is for the caller to remember. What a source had saved in the
    /// restored checkpoint is kept as it was.
    ///
    /// # Errors
    ///
    /// If the run was not [restored](Self::restore) from `checkpoints`, whose state it would then
    /// replace unread.
    pub fn checkpoint(&mut self, checkpoints: &mut Checkpoints<P::Key>) -> Result<()> {
        if !checkpoints.keeping.positions.contains_key(&0) {
            return Err(Error::usage(
                "a run must be restored from its checkpoints before it adds one",
            ));
        }
        // A query may have changed a model, with no reading to show for it.
        checkpoints.keeping.written = None;
        let mut source = Absent(checkpoints.keeping.source.clone());
        let mut checkpointing = Checkpointing { checkpoints, stages: saved_stages() };
        checkpointing.save(self, &mut source, &[0], Flow::Commit)
    }
}

/// Stands in for the source of a run that is pushed into, and carries a real one's state along.
struct Absent(Vec<u8>);

impl<S, V> Source<S, V> for Absent {
    fn fill(&mut self, _: &mut Batch<S, V>) -> Result<Flow> {
        Ok(Flow::End)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(mem::take(&mut self.0))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.0 = saved.to_vec();
        Ok(())
    }
}
