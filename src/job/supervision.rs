//! How a job that judges machines is watched and steered while it runs.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use super::Messages;
use crate::{
    error::Result,
    model::{Control, Knowledge, MachineFinding, Overview},
    runtime::{
        Batch, Flow, Sink, Source,
        source::{Journal, POLL_TIMEOUT, Partitions},
    },
};

/// A supervisor's two parts in a run.
pub(crate) struct Supervision<'a> {
    /// Gets every row of the machines' scores and alerts.
    pub(crate) sink: Box<dyn Sink<MachineFinding> + Send + 'a>,
    pub(crate) attend: Attend<'a>,
}

/// Is called between batches, and says whether it has changed a model. Such a change is saved
/// before the next call.
type Attend<'a> = Box<dyn FnMut(&mut dyn Fleet) -> Result<bool> + 'a>;

/// The machines' models, as every reading so far has left them.
///
/// An outer error ends the run, `None` means that there is no such machine, and an inner error is
/// a refusal that has changed nothing.
pub(crate) trait Fleet {
    fn overviews(&mut self) -> Result<Vec<(String, Overview)>>;

    fn knowledge(&mut self, machine: &str) -> Result<Option<Knowledge>>;

    fn control(&mut self, machine: &str, control: Control) -> Result<Option<Result<()>>>;

    /// Has a machine start afresh, but keeps its mutes.
    fn reset(&mut self, machine: &str) -> Result<Option<Result<()>>>;
}

/// A `source` that idles after its end until the run is told to `stop`, so that the models can
/// still be looked at.
pub(super) struct Lingering<T> {
    pub(super) source: T,
    pub(super) stop: Arc<AtomicBool>,
    pub(super) has_ended: Arc<AtomicBool>,
    pub(super) messages: Messages,
}

impl<T: Source> Source for Lingering<T> {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        if self.has_ended.load(Relaxed) {
            thread::sleep(POLL_TIMEOUT / 4);
            return Ok(if self.stop.load(Relaxed) { Flow::End } else { Flow::More });
        }
        Ok(match self.source.fill(batch)? {
            Flow::End if !self.stop.load(Relaxed) => {
                self.has_ended.store(true, Relaxed);
                self.messages.say("the input has ended; the run goes on until it is stopped");
                Flow::Commit
            }
            flow => flow,
        })
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.source.save()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.source.restore(saved)
    }

    fn commit(&mut self) -> Result<()> {
        self.source.commit()
    }

    fn partitions(&mut self) -> Option<&mut dyn Partitions> {
        self.source.partitions()
    }

    fn journal(&mut self) -> Option<Journal<'_>> {
        self.source.journal()
    }
}
