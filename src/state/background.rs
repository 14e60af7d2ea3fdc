//! A thread that writes a checkpoint piece by piece, so that the stream does not wait for the disk.

use std::{
    io::{self, Write},
    panic,
    thread::{self, JoinHandle},
};

use crossbeam_channel::{Sender, bounded};

use super::{envelope::Checksum, layout::Draft};
use crate::error::Result;

/// How many pieces may wait for the disk.
const QUEUE: usize = 8;
/// The file is flushed this often, so that a flush of the journal never queues behind much of it.
const FLUSH_BYTES: usize = 4 << 20;

/// Dropping it gives up a checkpoint that is not complete.
pub(super) struct BackgroundWriter {
    pub(super) number: u64,
    /// An empty piece completes the checkpoint.
    pieces: Option<Sender<Vec<u8>>>,
    /// It returns the checkpoint's size.
    thread: Option<JoinHandle<Result<u64>>>,
}

impl BackgroundWriter {
    pub(super) fn start(draft: Draft) -> Result<Self> {
        let ((pieces, receiver), number) = (bounded::<Vec<u8>>(QUEUE), draft.number);
        let write = move || {
            let (mut checksum, mut size, mut flushed) = (Checksum::default(), 0, 0);
            draft.publish(|file| {
                loop {
                    let piece = receiver.recv().or(Err(io::ErrorKind::Interrupted))?;
                    if piece.is_empty() {
                        return file.write_all(&checksum.finish());
                    }
                    checksum.add(&piece);
                    file.write_all(&piece)?;
                    size += piece.len();
                    if size - flushed >= FLUSH_BYTES {
                        file.sync_data()?;
                        flushed = size;
                    }
                }
            })?;
            Ok(size as u64)
        };
        let thread = thread::Builder::new().name("checkpoint".into()).spawn(write)?;
        Ok(Self { number, pieces: Some(pieces), thread: Some(thread) })
    }

    /// Whether it can take a piece, and the checkpoint's end, without waiting.
    pub(super) fn has_room(&self) -> bool {
        self.pieces.as_ref().is_some_and(|pieces| pieces.len() + 2 <= QUEUE)
    }

    pub(super) fn write(&mut self, piece: Vec<u8>) {
        if let Some(pieces) = self.pieces.as_ref().filter(|_| !piece.is_empty()) {
            // If the thread has failed, `outcome` says why.
            _ = pieces.send(piece);
        }
    }

    pub(super) fn complete(&mut self) {
        if let Some(pieces) = self.pieces.take() {
            _ = pieces.send(Vec::new());
        }
    }

    /// The checkpoint's size once it is safe, or why it could not be written.
    pub(super) fn outcome(&mut self) -> Option<Result<u64>> {
        let thread = self.thread.take_if(|thread| thread.is_finished())?;
        Some(thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic)))
    }
}

impl Drop for BackgroundWriter {
    fn drop(&mut self) {
        self.pieces = None;
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}
