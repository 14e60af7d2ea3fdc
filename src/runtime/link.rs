//! The bounded queue between two stages of a chain: a sink for one, a source for the next.

use std::{mem, sync::Arc, time::Instant, vec};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};

use super::{Batch, Flow, Sink, Source, source::PATIENCE};
use crate::{
    error::{Error, Result},
    event::Reading,
    metrics::Instruments,
};

/// How many rounds' results may wait in the queue.
const ROUNDS: usize = 32;

enum Message<T> {
    /// A round's results, and when its readings were due.
    Results(Vec<T>, Instant),
    /// Asks to be told when all that came before is safe.
    Commit,
}

/// The two ends of a queue out of the stage with these `instruments`.
pub(super) fn link<T>(instruments: Arc<Instruments>) -> (Outbox<T>, Inbox<T>) {
    let ((sender, receiver), (confirm, confirmed)) = (bounded(ROUNDS), bounded(1));
    let (rest, due) = (Vec::new().into_iter(), Instant::now());
    let outbox = Outbox { sender, confirmed, results: Vec::new(), instruments };
    (outbox, Inbox { receiver, confirm, rest, due })
}

pub(super) struct Outbox<T> {
    sender: Sender<Message<T>>,
    confirmed: Receiver<()>,
    results: Vec<T>,
    instruments: Arc<Instruments>,
}

/// The chain reports the later stage's own error in place of this one.
fn gone<E>(_: E) -> Error {
    Error::other("the next stage has failed")
}

impl<T> Sink<T> for Outbox<T> {
    fn write(&mut self, result: T) -> Result<()> {
        self.results.push(result);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let now = Instant::now();
        let due = self.instruments.due().unwrap_or(now);
        let sent = self.sender.send(Message::Results(mem::take(&mut self.results), due));
        self.instruments.held_up(now.elapsed());
        sent.map_err(gone)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.sender.send(Message::Commit).map_err(gone)?;
        self.confirmed.recv().map(|()| Vec::new()).map_err(gone)
    }
}

pub(super) struct Inbox<T> {
    receiver: Receiver<Message<T>>,
    confirm: Sender<()>,
    /// What is left of the latest message, and when that was due.
    rest: vec::IntoIter<T>,
    due: Instant,
}

impl<S, V> Source<S, V> for Inbox<Reading<S, V>> {
    fn fill(&mut self, batch: &mut Batch<S, V>) -> Result<Flow> {
        let asked = Instant::now();
        let mut waited = None;
        let flow = loop {
            batch.set_due(self.due);
            batch.extend(self.rest.by_ref().take(batch.room()));
            let message = if batch.is_full() {
                break Flow::More;
            } else if batch.readings().is_empty() {
                let message = self.receiver.recv_timeout(PATIENCE);
                waited = Some(asked.elapsed());
                message
            } else {
                self.receiver.try_recv().or(Err(RecvTimeoutError::Timeout))
            };
            match message {
                Ok(Message::Results(results, due)) => {
                    (self.rest, self.due) = (results.into_iter(), due);
                }
                Ok(Message::Commit) => break Flow::Commit,
                Err(RecvTimeoutError::Timeout) => break Flow::More,
                Err(RecvTimeoutError::Disconnected) => break Flow::End,
            }
        };
        batch.waited = waited;
        Ok(flow)
    }

    fn commit(&mut self) -> Result<()> {
        // The stage before may have failed meanwhile, and then it says so itself.
        let _ = self.confirm.send(());
        Ok(())
    }
}
