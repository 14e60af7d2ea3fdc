//! An input's text, read by the threads that suit it.

use std::{
    io::{self, Read},
    time::Instant,
};

use super::{
    input::{PendingInput, Plain},
    parallel::ParallelDecoder,
    reader_thread::ReaderThread,
};
use crate::connector::Progress;

pub(super) enum TextReader {
    /// A regular file, read by the caller.
    Inline(Box<dyn Read + Send>),
    /// An uncompressed file. Worker threads decode what they can, and the caller reads the rest.
    Shared(Box<Plain>, Box<ParallelDecoder>),
    /// What may block or needs unpacking, read by another thread.
    Threaded(ReaderThread),
}

impl TextReader {
    pub(super) fn open(
        input: PendingInput,
        threads: usize,
        progress: Progress,
    ) -> io::Result<Self> {
        if let Some(size) = input.size {
            if threads == 1 {
                return input.open(progress).map(Self::Inline);
            }
            if let Some((text, files)) = input.share_if_plain(&progress)? {
                return Ok(Self::Shared(
                    Box::new(text),
                    Box::new(ParallelDecoder::new(files, size, threads, progress)),
                ));
            }
        }
        ReaderThread::start(move || input.open(progress)).map(Self::Threaded)
    }

    /// Waits until a read would not block, or until `deadline`, and says which.
    pub(super) fn wait(&mut self, deadline: Instant) -> bool {
        match self {
            Self::Inline(_) | Self::Shared(..) => true,
            Self::Threaded(thread) => thread.wait(deadline),
        }
    }
}

impl Read for TextReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Inline(reader) => reader.read(buffer),
            Self::Shared(text, _) => text.read(buffer),
            Self::Threaded(thread) => thread.read(buffer),
        }
    }
}
