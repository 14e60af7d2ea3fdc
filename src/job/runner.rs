//! Carries out a job.

use std::sync::{Arc, atomic::AtomicBool};

use super::{
    Job, Message, Messages, Record, Status, alerts, detect, rules, session::Session,
    supervision::Supervision,
};
use crate::{
    error::Result,
    metrics::{Monitor, Summary},
    runtime::{Sink, Source},
};

/// Carries out a [`Job`], with all that cannot be written down in one.
#[derive(Debug)]
#[must_use = "a runner does nothing until it is run"]
pub struct Runner<'a>(Session<'a>);

impl<'a> Runner<'a> {
    /// Nothing is opened yet.
    pub fn new(job: &'a Job) -> Self {
        Self(Session {
            job,
            messages: Messages::default(),
            stop: Arc::default(),
            stopped_by: "on request",
            status: Status::default(),
            source: None,
            sink: None,
            supervision: None,
            on_start: None,
        })
    }

    /// Reads `source`, for a job that names no inputs. It is put in time order as they would be,
    /// unless it has [partitions](Source::partitions).
    pub fn source(mut self, source: impl Source + 'a) -> Self {
        self.0.source = Some(Box::new(source));
        self
    }

    /// Gives every row to `sink`, as well as to the job's outputs.
    pub fn sink(mut self, sink: impl Sink<Record> + Send + 'a) -> Self {
        self.0.sink = Some(Box::new(sink));
        self
    }

    /// Calls `listener` with each line that the command would show, perhaps on another thread. By
    /// default, warnings go to standard error.
    pub fn on_message(self, listener: impl Fn(Message) + Send + Sync + 'static) -> Self {
        self.messages(Messages::new(listener))
    }

    pub(super) fn messages(mut self, messages: Messages) -> Self {
        self.0.messages = messages;
        self
    }

    /// Once `stop` is set, the run finishes the readings that it has taken, saves and returns.
    pub fn stop_on(mut self, stop: Arc<AtomicBool>) -> Self {
        self.0.stop = stop;
        self
    }

    /// Lets `monitor` show the run.
    pub fn monitor(mut self, monitor: &Monitor) -> Self {
        self.0.status.monitor = monitor.clone();
        self
    }

    pub(crate) fn stop_on_signal(mut self, signalled: Arc<AtomicBool>) -> Self {
        self.0.stopped_by = "by a signal";
        self.stop_on(signalled)
    }

    pub(crate) fn on_start(mut self, on_start: impl FnOnce(Status) -> Result<()> + 'a) -> Self {
        self.0.on_start = Some(Box::new(on_start));
        self
    }

    /// Has a job that judges machines answer to a supervisor, and run until it is told to stop.
    pub(crate) fn supervised(mut self, supervision: Supervision<'a>) -> Self {
        self.0.supervision = Some(supervision);
        self
    }

    /// Runs until the input ends, or until it is told to stop.
    ///
    /// # Errors
    ///
    /// If settings are impossible or conflict, an input cannot be read or an output written, or
    /// the saved state does not fit.
    pub fn run(self) -> Result<Summary> {
        let Self(session) = self;
        session.job.check_paths()?;
        session.job.check_machine_settings()?;
        match (&session.job.rules, session.job.emit) {
            (Some(place), _) => rules::run(session, place),
            (None, Some(emit)) if emit.is_of_machines() => alerts::run(session, emit),
            (None, _) => detect::run(session),
        }
    }

    /// Copies the input's readings to the outputs, each at the time that `pace` makes it due.
    pub(crate) fn replay(
        self,
        pace: impl FnOnce(Box<dyn Source + '_>) -> Result<Box<dyn Source + '_>>,
    ) -> Result<u64> {
        self.0.job.check_paths()?;
        super::replay::run(self.0, pace)
    }
}
