//! The one loop that takes a run through a source, whatever the source and wherever checkpoints go.

use std::{fmt::Debug, sync::Arc, thread};

use super::{
    Flow, Merger, Pipeline, Rebalance, Run, Sink, Source, Splitter, executor::SharedOperator,
    threads::Threads,
};
use crate::{
    error::{Result, guard},
    learner::Operator,
    metrics::Summary,
};

/// Saves and restores a run for the driver. A source with no partitions counts as partition 0.
pub(crate) trait Checkpointer<S, V, P, O, M>
where
    P: Splitter<S, V>,
    O: Operator<S, V, P::Key>,
    M: Merger<O::Output>,
{
    /// Turns the source's `flow` into a commit if a checkpoint is due, or into a stop if asked to.
    fn schedule(&self, flow: Flow) -> Flow;

    /// Restores `partitions`, in the run and in the source.
    fn restore(
        &mut self,
        run: &mut Run<'_, S, V, P, O, M>,
        source: &mut dyn Source<S, V>,
        partitions: &[u32],
    ) -> Result<()>;

    /// Makes the results safe, and then the state of `partitions`. Unless `flow` is a commit, this
    /// is their last checkpoint of the run.
    fn save(
        &mut self,
        run: &mut Run<'_, S, V, P, O, M>,
        source: &mut dyn Source<S, V>,
        partitions: &[u32],
        flow: Flow,
    ) -> Result<()>;

    /// The models have changed with no reading to show for it, so the next save must have them all.
    fn outdate(&mut self) {}

    /// Goes on, for a moment, with a checkpoint that is being written while the stream runs.
    fn advance(&mut self, _: &mut Run<'_, S, V, P, O, M>) -> Result<()> {
        Ok(())
    }
}

/// Is given the run between one batch and the next, and says whether it has changed any model.
/// Such a change is safe by the time of the next call.
pub(crate) type Attendant<'a, S, V, P, O, M> =
    &'a mut dyn FnMut(&mut Run<'_, S, V, P, O, M>) -> Result<bool>;

/// Keeps nothing for a later run, so the models are finished when the input ends.
pub(crate) struct NoCheckpoints;

impl<S: Debug, V, P, O, M> Checkpointer<S, V, P, O, M> for NoCheckpoints
where
    P: Splitter<S, V>,
    O: Operator<S, V, P::Key>,
    M: Merger<O::Output>,
{
    fn schedule(&self, flow: Flow) -> Flow {
        flow
    }

    fn restore(
        &mut self,
        _: &mut Run<'_, S, V, P, O, M>,
        source: &mut dyn Source<S, V>,
        partitions: &[u32],
    ) -> Result<()> {
        let unread: Vec<_> = partitions.iter().map(|&partition| (partition, None)).collect();
        source.partitions().map_or(Ok(()), |source| guard("source", || source.on_assign(&unread)))
    }

    fn save(
        &mut self,
        run: &mut Run<'_, S, V, P, O, M>,
        _: &mut dyn Source<S, V>,
        _: &[u32],
        flow: Flow,
    ) -> Result<()> {
        if flow == Flow::End {
            run.finish_models()?;
        }
        run.save_sink().map(drop)
    }
}

impl<S, V, P, O, M> Pipeline<S, V, P, O, M>
where
    S: Debug + Send + Sync,
    V: Send + Sync,
    P: Splitter<S, V>,
{
    /// Runs until the source ends.
    ///
    /// The results, and their order, are the same for every number of threads.
    ///
    /// # Errors
    ///
    /// If a setting is impossible or a stage was given twice, or if the source, a stage or the sink
    /// fails or panics. The sink has then had every result from before the failure.
    pub fn run(
        self,
        mut source: impl Source<S, V>,
        sink: impl Sink<M::Output> + Send,
    ) -> Result<Summary>
    where
        O: Operator<S, V, P::Key, State: Send, Output: Send> + Sync,
        M: Merger<O::Output> + Send,
    {
        self.drive(&mut source, Box::new(sink), &mut NoCheckpoints, &mut |_| Ok(false))
    }

    /// Runs until the source ends or stops.
    pub(crate) fn drive(
        self,
        source: &mut dyn Source<S, V>,
        sink: Box<dyn Sink<M::Output> + Send + '_>,
        checkpointer: &mut dyn Checkpointer<S, V, P, O, M>,
        attendant: Attendant<'_, S, V, P, O, M>,
    ) -> Result<Summary>
    where
        O: Operator<S, V, P::Key, State: Send, Output: Send> + Sync,
        M: Merger<O::Output> + Send,
    {
        let (pipeline, operator) = self.take_operator();
        thread::scope(|scope| {
            let operator = SharedOperator(Arc::new(&operator));
            let mut run = pipeline.launch(operator, sink, Threads::scoped(scope))?;
            drive(&mut run, source, checkpointer, attendant)?;
            run.into_summary()
        })
    }
}

fn drive<S: Debug, V, P, O, M>(
    run: &mut Run<'_, S, V, P, O, M>,
    source: &mut dyn Source<S, V>,
    checkpointer: &mut dyn Checkpointer<S, V, P, O, M>,
    attendant: Attendant<'_, S, V, P, O, M>,
) -> Result<()>
where
    P: Splitter<S, V>,
    O: Operator<S, V, P::Key>,
    M: Merger<O::Output>,
{
    let mut rebalance = source.partitions().is_none().then(|| Rebalance::Assigned(vec![0]));
    let (mut owned, mut flow) = (Vec::new(), Flow::More);
    loop {
        if let Some(Rebalance::Revoked(partitions)) = &rebalance {
            checkpointer.save(run, source, partitions, Flow::Stop)?;
        }
        match rebalance {
            Some(Rebalance::Assigned(partitions)) => {
                checkpointer.restore(run, source, &partitions)?;
                owned.extend(partitions);
            }
            Some(Rebalance::Revoked(partitions) | Rebalance::Lost(partitions)) => {
                run.discard(&partitions)?;
                owned.retain(|partition| !partitions.contains(partition));
                if let Some(source) = source.partitions() {
                    guard("source", || source.on_revoke(&partitions))?;
                }
            }
            None => {}
        }

        if attendant(run)? {
            checkpointer.outdate();
            flow = if flow == Flow::More { Flow::Commit } else { flow };
        }
        flow = checkpointer.schedule(flow);
        if flow != Flow::More {
            checkpointer.save(run, source, &owned, flow)?;
            if flow == Flow::End {
                run.close_sink()?;
            }
            // Only what is safe may be acknowledged.
            guard("source", || source.commit())?;
        }
        if let Flow::End | Flow::Stop = flow {
            return Ok(());
        }
        checkpointer.advance(run)?;
        flow = run.step(source)?;
        rebalance = guard("source", || Ok(source.partitions().and_then(|it| it.rebalance())))?;
    }
}
