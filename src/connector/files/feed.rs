//! Which threads read an input.

use std::{
    io::{self, Read},
    time::Instant,
};

use super::{input::Input, parallel::Parallel, pump::Pump};
use crate::connector::Progress;

pub(super) enum Feed {
    /// A regular file, read by the caller.
    Inline(Box<dyn Read + Send>),
    /// A plain file, read by the caller where other threads cannot do it.
    Shared(Box<dyn Read + Send>, Parallel),
    /// What may block or needs unpacking, read by another thread.
    Pumped(Pump),
}

impl Feed {
    pub(super) fn open(mut input: Input, threads: usize, progress: Progress) -> io::Result<Self> {
        if let Some(size) = input.size {
            if threads == 1 {
                return input.open(progress).map(Self::Inline);
            }
            if let Some(file) = input.share_if_plain()? {
                let parallel = Parallel::new(file, size, threads, progress.clone());
                return Ok(Self::Shared(input.open(progress)?, parallel));
            }
        }
        Pump::start(move || input.open(progress)).map(Self::Pumped)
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
            Self::Inline(reader) | Self::Shared(reader, _) => reader.read(buffer),
            Self::Pumped(pump) => pump.read(buffer),
        }
    }
}
