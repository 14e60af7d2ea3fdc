//! What waits for the run: the messages that were fetched, and changes in the group.

use std::{
    collections::VecDeque,
    mem,
    sync::{Condvar, Mutex, MutexGuard},
    time::Duration,
};

use super::chunk::Chunk;
use crate::{
    error::{Error, Result},
    metrics::lock,
    runtime::Rebalance,
};

/// With this many bytes waiting, fetching waits for the run.
pub(super) const CAPACITY: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Inbox {
    contents: Mutex<Contents>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct Contents {
    /// Each with its partition, the oldest first.
    pub(super) chunks: Vec<(u32, Chunk)>,
    /// librdkafka waits for the answer to each, and fetches nothing meanwhile.
    pub(super) rebalances: VecDeque<Rebalance>,
    /// Whether a partition's log may no longer be the one that was being read. No message is taken
    /// then until the member has rejoined the group, which has every partition checked.
    pub(super) in_doubt: bool,
    pub(super) failure: Option<Error>,
    /// Whether the member is leaving the group.
    pub(super) closed: bool,
}

impl Inbox {
    pub(super) fn peek(&self) -> MutexGuard<'_, Contents> {
        lock(&self.contents)
    }

    /// Changes the contents, and wakes whoever waits for that.
    pub(super) fn update<T>(&self, change: impl FnOnce(&mut Contents) -> T) -> T {
        let outcome = change(&mut lock(&self.contents));
        self.changed.notify_all();
        outcome
    }

    /// Takes all chunks. It waits up to `timeout` for one, unless there is a rebalance to answer.
    pub(super) fn take(&self, timeout: Duration) -> Result<Vec<(u32, Chunk)>> {
        self.wait(timeout, |it| {
            !it.chunks.is_empty() || !it.rebalances.is_empty() || it.failure.is_some()
        });
        self.update(|it| it.failure.take().map_or_else(|| Ok(mem::take(&mut it.chunks)), Err))
    }

    /// Waits up to `timeout` until more may be fetched, and says whether that is so.
    pub(super) fn wait_for_room(&self, timeout: Duration) -> bool {
        self.wait(timeout, |it| {
            it.closed || it.chunks.iter().map(|(_, chunk)| chunk.size()).sum::<usize>() < CAPACITY
        })
    }

    fn wait(&self, timeout: Duration, until: impl Fn(&Contents) -> bool) -> bool {
        let waited = self.changed.wait_timeout_while(self.peek(), timeout, |it| !until(it));
        waited.is_ok_and(|(_contents, outcome)| !outcome.timed_out())
    }
}
