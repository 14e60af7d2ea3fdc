//! The bounded queue between two stages of a chain: a sink for one, a source for the next.
//!
//! It is the next stage's checkpoint store too. That stage's checkpoint goes back as the state of
//! this one's sink, so the first stage's checkpoint holds the whole chain's.

use std::{
    io, mem,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
    vec,
};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};

use crate::{
    error::{Error, Result},
    event::Reading,
    metrics::{Instruments, lock},
    runtime::{Batch, Flow, Sink, Source, source::POLL_TIMEOUT},
    state::{Checkpoint, Checkpoints, Keeping, Signature, Store},
};

/// How many rounds' results may wait in the queue.
const ROUNDS: usize = 32;

enum LinkMessage<T> {
    /// A round's results, and when its readings were due.
    Results(Vec<T>, Instant),
    /// Has the next stage commit or end, and answer with its checkpoint.
    Barrier(Flow),
}

/// The next stage's latest checkpoint, until it is sent back.
type Latest = Arc<Mutex<Vec<u8>>>;

/// The ends of a queue out of the stage with these `instruments`.
pub(super) fn link<T>(instruments: Arc<Instruments>) -> (LinkSink<T>, LinkSource<T>, LinkStore) {
    let ((messages, receiver), (answer, answers)) = (bounded(ROUNDS), bounded(1));
    let ((restore, restored), latest) = (bounded(1), Latest::default());
    let sink =
        LinkSink { messages, answers, restore: Some(restore), results: Vec::new(), instruments };
    let source = LinkSource {
        messages: receiver,
        answer,
        asked: false,
        latest: Arc::clone(&latest),
        rest: Vec::new().into_iter(),
        due: Instant::now(),
    };
    (sink, source, LinkStore { restored, latest })
}

pub(super) struct LinkSink<T> {
    messages: Sender<LinkMessage<T>>,
    answers: Receiver<Vec<u8>>,
    /// Sends the next stage's checkpoint, or word that there is none, ahead of any message.
    restore: Option<Sender<Option<Vec<u8>>>>,
    results: Vec<T>,
    instruments: Arc<Instruments>,
}

/// The chain reports the later stage's own error in place of this one.
fn gone<E>(_: E) -> Error {
    Error::other("the next stage has failed")
}

impl<T> LinkSink<T> {
    fn begin(&mut self, saved: Option<Vec<u8>>) {
        if let Some(restore) = self.restore.take() {
            // Nothing listens in a chain with no checkpoints.
            let _ = restore.send(saved);
        }
    }

    fn send(&mut self, message: LinkMessage<T>) -> Result<()> {
        self.begin(None);
        self.messages.send(message).map_err(gone)
    }

    fn barrier(&mut self, flow: Flow) -> Result<Vec<u8>> {
        self.send(LinkMessage::Barrier(flow))?;
        self.answers.recv().map_err(gone)
    }
}

impl<T> Sink<T> for LinkSink<T> {
    fn write(&mut self, result: T) -> Result<()> {
        self.results.push(result);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let now = Instant::now();
        let (results, due) = (mem::take(&mut self.results), self.instruments.due().unwrap_or(now));
        let sent = self.send(LinkMessage::Results(results, due));
        self.instruments.blocked(now.elapsed());
        sent
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.barrier(Flow::Commit)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.begin(Some(saved.to_vec()));
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        self.barrier(Flow::End).map(drop)
    }
}

pub(super) struct LinkSource<T> {
    messages: Receiver<LinkMessage<T>>,
    answer: Sender<Vec<u8>>,
    /// Whether the stage before is waiting for an answer.
    asked: bool,
    latest: Latest,
    /// What is left of the latest message, and when that was due.
    rest: vec::IntoIter<T>,
    due: Instant,
}

impl<S, V> Source<S, V> for LinkSource<Reading<S, V>> {
    fn fill(&mut self, batch: &mut Batch<S, V>) -> Result<Flow> {
        let asked = Instant::now();
        loop {
            batch.set_due(self.due);
            batch.extend(self.rest.by_ref().take(batch.room()));
            let message = if batch.is_full() {
                return Ok(Flow::More);
            } else if batch.readings().is_empty() {
                let message = self.messages.recv_timeout(POLL_TIMEOUT);
                batch.waited = Some(asked.elapsed());
                message
            } else {
                self.messages.try_recv().or(Err(RecvTimeoutError::Timeout))
            };
            match message {
                Ok(LinkMessage::Results(results, due)) => {
                    (self.rest, self.due) = (results.into_iter(), due);
                }
                Ok(LinkMessage::Barrier(flow)) => {
                    self.asked = true;
                    return Ok(flow);
                }
                Err(RecvTimeoutError::Timeout) => return Ok(Flow::More),
                // The stage before has failed or was stopped.
                Err(RecvTimeoutError::Disconnected) => return Ok(Flow::Stop),
            }
        }
    }

    fn commit(&mut self) -> Result<()> {
        let checkpoint = mem::take(&mut *lock(&self.latest));
        if mem::take(&mut self.asked) {
            // The stage before may have failed meanwhile, and then it says so itself.
            let _ = self.answer.send(checkpoint);
        }
        Ok(())
    }
}

pub(super) struct LinkStore {
    restored: Receiver<Option<Vec<u8>>>,
    latest: Latest,
}

impl LinkStore {
    /// Checkpoints that are cut when the stage before asks for one.
    pub(super) fn into_keeping(self) -> Keeping {
        let checkpoints =
            Checkpoints::<()>::new(Box::new(self), "its state".into(), Signature::default());
        checkpoints.every(Duration::MAX).into_keeping().expect("it has no reset")
    }
}

impl Store for LinkStore {
    fn load(&mut self, _: &[u32]) -> Result<Vec<Option<Vec<u8>>>> {
        // If the stage before has refused its own state, this one must not start afresh.
        Ok(vec![self.restored.recv().map_err(|_| io::Error::from(io::ErrorKind::Interrupted))?])
    }

    fn save(&mut self, mut checkpoints: Vec<Checkpoint>) -> Result<()> {
        *lock(&self.latest) = checkpoints.pop().map(|it| it.bytes).unwrap_or_default();
        Ok(())
    }
}
