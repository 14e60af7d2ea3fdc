//! The things that can be done with a job.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use super::Options;
use crate::{
    capacity::sweep,
    error::{Error, Result},
    evaluate::columns::FileScore,
    format::Row,
    job::{
        Evaluation, Message, Messages, Models, Record, Runner, SweepPlan, feed::until, left_out,
    },
    learner::Operator,
    model::Window,
    runtime::{Pipeline, Sink},
};

/// A job, with a listener for its messages and a flag that stops it.
pub struct Task {
    options: Options,
    messages: Messages,
    stop: Arc<AtomicBool>,
}

impl Task {
    /// Nothing is opened yet.
    pub fn new(
        options: Options,
        listener: impl Fn(Message) + Send + Sync + 'static,
        stop: Arc<AtomicBool>,
    ) -> Self {
        Self { options, messages: Messages::new(listener), stop }
    }

    /// As `streamlearner detect`.
    pub fn detect(&self, sink: impl Sink<Record> + Send) -> Result<()> {
        let runner = Runner::new(&self.options.job).messages(self.messages.clone());
        runner.stop_on(Arc::clone(&self.stop)).sink(sink).run().map(drop)
    }

    /// Runs an `operator` over the job's readings, in place of its detector.
    pub fn run<O>(&self, operator: O, sink: impl Sink<O::Output> + Send) -> Result<()>
    where
        O: Operator<State: Send, Output: Send> + Sync,
    {
        let Self { options: Options { job }, messages, stop } = self;
        job.check_paths()?;
        let models = Models::load(job, messages)?;
        let files = job.open_files(models.metadata.as_ref(), messages)?;
        let progress = files.progress();
        let mut source = job.in_order(files, messages);
        let mut pipeline = Pipeline::builder().threads(job.threads()).max_sensors(job.max_sensors);
        if let Some(idle) = job.evict_after {
            pipeline = pipeline.evict_after(idle);
        }
        let readings = until(models.without_missing(&mut source), Arc::clone(stop));
        let outcome = pipeline.operator(operator).run(readings, sink);
        messages.report_order(&source.report());
        left_out(&progress).for_each(|line| messages.warn(line));
        models.report(messages);
        outcome.map(drop)
    }

    /// The columns and rows of `streamlearner evaluate`.
    pub fn evaluate(
        &self,
        labels: Option<PathBuf>,
        label_column: &str,
        every_anomaly: bool,
    ) -> Result<(Vec<&'static str>, Vec<impl Row + use<>>)> {
        let (job, messages, stop) =
            (&self.options.job, self.messages.clone(), Arc::clone(&self.stop));
        if job.inputs.is_empty() {
            return Err(Error::usage("there is nothing to evaluate"));
        }
        let evaluation = Evaluation { job, labels, label_column, every_anomaly, messages, stop };
        Ok((FileScore::columns(), evaluation.run(|_| Ok(()))?))
    }

    /// The columns and rows of `streamlearner bench throughput`.
    pub fn sweep(
        &self,
        (windows, clusters, threads): (&[Window], &[usize], &[usize]),
        repeats: usize,
        run_time: Duration,
        max_readings: usize,
    ) -> Result<(Vec<&'static str>, Vec<impl Row + use<>>)> {
        let (job, messages, stop) =
            (&self.options.job, self.messages.clone(), Arc::clone(&self.stop));
        let plan = SweepPlan {
            job,
            models: &[],
            windows,
            clusters,
            threads,
            repeats,
            run_time,
            max_readings,
            messages,
            stop,
        };
        Ok((sweep::rows::COLUMNS.into(), plan.run(&plan.cases()?, || {})?.into_rows()))
    }
}
