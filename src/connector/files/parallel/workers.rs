//! Threads that take a file's chunks in turn.

use std::{
    io,
    thread::{self, JoinHandle},
};

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use super::chunk::{Chunk, Text};
use crate::format::FastPath;

/// After this many chunks in a row that were of no use, the threads are taken to be out of date.
const MAX_WASTED: usize = 3;

/// How the rest of a file is cut up.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) start: u64,
    /// The size of a chunk, and about how many readings that makes.
    pub(super) bytes: u64,
    pub(super) readings: usize,
    pub(super) chunks: u64,
    pub(super) threads: usize,
}

pub(super) struct Workers {
    pub(super) plan: Plan,
    queues: Vec<Receiver<Chunk>>,
    threads: Vec<JoinHandle<()>>,
    /// Takes chunks back, so that their buffers are used again.
    spent: Sender<Chunk>,
    next: Option<Chunk>,
    /// How many chunks have been received, how many were used, and how many since were not.
    received: usize,
    pub(super) used: usize,
    wasted: usize,
}

impl Workers {
    /// `None` if too little is left, or if the decoder has no `fast_path` where it stands.
    pub(super) fn start(
        plan: Plan,
        text: &Text,
        fast_path: impl Fn() -> Option<Box<dyn FastPath>>,
    ) -> io::Result<Option<Self>> {
        if plan.chunks < 2 {
            return Ok(None);
        }
        let (spent, spare) = unbounded();
        let (queues, threads) = (Vec::new(), Vec::new());
        let mut workers =
            Self { plan, queues, threads, spent, next: None, received: 0, used: 0, wasted: 0 };
        let threads = plan.chunks.min(plan.threads as u64);
        for turn in 0..threads {
            let Some(mut fast_path) = fast_path() else { return Ok(None) };
            let (mut text, spare) = (text.another(), spare.clone());
            // A thread is one chunk ahead. More would only take more fresh memory, which is slow.
            let (send, chunks) = bounded(0);
            let work = move || {
                for number in (turn..plan.chunks).step_by(threads as usize) {
                    let mut chunk: Chunk = spare.try_recv().unwrap_or_default();
                    let start = plan.start + number * plan.bytes;
                    chunk.read(
                        &mut text,
                        start..start + plan.bytes,
                        plan.readings,
                        &mut *fast_path,
                    );
                    if send.send(chunk).is_err() {
                        break;
                    }
                }
            };
            let name = format!("decoder {}", turn + 1);
            workers.threads.push(thread::Builder::new().name(name).spawn(work)?);
            workers.queues.push(chunks);
        }
        Ok(Some(workers))
    }

    /// The next chunk that has records and does not begin before `position`; `None` if no more are
    /// worth waiting for.
    pub(super) fn first_from(&mut self, position: u64) -> Option<&mut Chunk> {
        let fits = |chunk: &Chunk| !chunk.span.is_empty() && chunk.span.start >= position;
        while !self.next.as_ref().is_some_and(fits) {
            self.pass(false);
            if self.wasted >= MAX_WASTED {
                return None;
            }
            self.next = Some(self.queues[self.received % self.queues.len()].recv().ok()?);
            self.received += 1;
        }
        self.next.as_mut()
    }

    /// Moves on from the next chunk, which `was_used` or not.
    pub(super) fn pass(&mut self, was_used: bool) {
        if let Some(chunk) = self.next.take() {
            // A chunk that was cut short leaves most of the work to the ordinary decoder.
            let has_paid = was_used && chunk.span.end - chunk.span.start >= self.plan.bytes / 4;
            self.used += usize::from(has_paid);
            self.wasted = if has_paid { 0 } else { self.wasted + 1 };
            _ = self.spent.send(chunk);
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.queues.clear();
        // A worker's panic can be ignored: the ordinary decoder meets the same bytes next.
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
