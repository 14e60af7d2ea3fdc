//! Which threads read an input.

use std::{
    io::{self, Read},
    time::Instant,
};

use super::{
    input::{Input, Plain},
    parallel::Parallel,
    reader_thread::ReaderThread,
};
use crate::connector::Progress;

pub(super) enum Feed {
    /// A regular file, read by the caller.
    Inline(Box<dyn Read + Send>),
    /// A plain file, read by the caller where other threads cannot do it.
    Shared(Box<Plain>, Parallel),
    /// What may block or needs unpacking, read by another thread.
    Pumped(ReaderThread),
}

impl Feed {
    pub(super) fn open(input: Input, threads: usize, progress: Progress) -> io::Result<Self> {
        if let Some(size) = input.size {
            if threads == 1 {
                return input.open(progress).map(Self::Inline);
            }
            if let Some((text, file)) = input.share_if_plain(&progress)? {
                return Ok(Self::Shared(
                    Box::new(text),
                    Parallel::new(file, size, threads, progress),
                ));
            }
        }
        ReaderThread::start(move || input.open(progress)).map(Self::Pumped)
    }

    /// Waits until a read would not block, or until `deadline`, and says which.
    pub(super) fn wait(&mut self, deadline: Instant) -> bool {
        match self {
            Self::Inline(_) | Self::Shared(..) => true,
            Self::Pumped(pump) => pump.wait(deadline),
        }
    }
}

impl Read for Feed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Inline(reader) => reader.read(buffer),
            Self::Shared(text, _) => text.read(buffer),
            Self::Pumped(pump) => pump.read(buffer),
        }
    }
}
