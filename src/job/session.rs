//! What every part of a running job shares, and the one way in which a job's pipeline is run.

use std::{
    fmt::Debug,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use serde::{Serialize, de::DeserializeOwned};

use super::{ForecastMethod, Job, Messages, Record, Status, supervision::Supervision};
use crate::{
    error::Result,
    event::Sensor,
    learner::Operator,
    metrics::{Forecast, Summary},
    report::text::counted,
    runtime::{Attendant, PassOn, Pipeline, Sink, Source, Splitter, inspect},
    state::{Checkpoints, Saved},
};

/// The bytes of models past which the user is warned.
const LARGE: usize = 1_000_000_000;

/// Unless the user has set a pace, nobody waits for one reading of a file. So its rounds can hold
/// many readings of each sensor, which is quicker.
const FILE_BATCH: usize = 1 << 14;

/// Called with a run's handles, just before its first reading.
pub(super) type OnStart<'a> = Box<dyn FnOnce(Status) -> Result<()> + 'a>;

pub(super) struct Session<'a> {
    pub(super) job: &'a Job,
    pub(super) messages: Messages,
    pub(super) stop: Arc<AtomicBool>,
    /// Who sets `stop`, as in "by a signal".
    pub(super) stopped_by: &'static str,
    pub(super) status: Status,
    /// The caller's own source and sink.
    pub(super) source: Option<Box<dyn Source + 'a>>,
    pub(super) sink: Option<Box<dyn Sink<Record> + Send + 'a>>,
    pub(super) supervision: Option<Supervision<'a>>,
    pub(super) on_start: Option<OnStart<'a>>,
}

impl Session<'_> {
    /// Sizes `pipeline` as the job says, and runs it.
    pub(super) fn run<V: Send + Sync, P, O>(
        &mut self,
        pipeline: Pipeline<Sensor, V, P, O>,
        source: &mut dyn Source<Sensor, V>,
        sink: impl Sink<O::Output> + Send,
        checkpoints: Option<Checkpoints>,
        attendant: Attendant<'_, Sensor, V, P, O, PassOn>,
    ) -> Result<Summary>
    where
        P: Splitter<Sensor, V, Key = Sensor> + Saved,
        O: Operator<Sensor, V, State: Send + Serialize + DeserializeOwned, Output: Send> + Sync,
    {
        let job = self.job;
        let mut pipeline = pipeline
            .threads(job.threads())
            .max_sensors(job.max_sensors)
            .monitor(&self.status.monitor);
        if let Some(written) = &self.status.written {
            self.status.monitor.count_results_by(written);
        }
        let reads_files =
            self.status.progress.as_ref().is_some_and(|it| it.bytes_total().is_some());
        if reads_files && job.latency_budget.or(job.checkpoint_every).is_none() {
            pipeline = pipeline.batch_size(FILE_BATCH);
        }
        if let Some(idle) = job.evict_after {
            pipeline = pipeline.evict_after(idle);
        }
        if let Some(budget) = job.latency_budget {
            pipeline = pipeline.latency_budget(budget);
        }
        if job.forecast == ForecastMethod::Average {
            pipeline = pipeline.forecast(Forecast::moving_average(5)?);
        }
        self.start()?;
        let mut unwarned = self.status.tally.as_ref();
        let mut check_size = || {
            if unwarned.take_if(|tally| tally.bytes() > LARGE).is_some() {
                self.messages.warn(
                    "the models take more than 1 GB; --history 0 keeps each under 3 KB, \
                     and --evict-after drops those of idle sensors",
                );
            }
        };
        let source = inspect(source, |_, _| check_size());
        pipeline.run_attended(source, sink, checkpoints, attendant)
    }

    /// Gives the run's handles to whoever watches it.
    pub(super) fn start(&mut self) -> Result<()> {
        self.on_start.take().map_or(Ok(()), |on_start| on_start(self.status.clone()))
    }

    /// Says why a run that went well has ended early, and how many idle `keys` it dropped.
    /// Warns of the patterns that the whole run did not match.
    pub(super) fn report_end(&self, summary: &Summary, keys: &str) {
        for pattern in self.job.table.ignore_log.unmatched() {
            self.messages.warn(format_args!("--ignore {pattern:?} matched no column or sensor"));
        }
        if self.stop.load(Relaxed) {
            self.messages.say(format_args!("stopped {}", self.stopped_by));
        }
        if summary.evicted() > 0 {
            self.messages.say(format_args!("evicted {}", counted(summary.evicted(), keys)));
        }
    }
}

impl Debug for Session<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // The job is left out, since its URLs may hold passwords.
        f.debug_struct("Session").finish_non_exhaustive()
    }
}
