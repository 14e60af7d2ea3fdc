//! Rows to a file or to standard output.

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    path::Path,
};

use crate::{
    error::{Error, Result},
    format::{Encoder, Row},
    runtime::Sink,
};

const BUFFER_BYTES: usize = 1 << 16;

/// A sink that writes whole rows only, and the header even if there are none.
pub(crate) struct Writer {
    name: String,
    target: Box<dyn Write + Send>,
    encoder: Encoder,
    buffer: Vec<u8>,
}

impl Writer {
    pub(crate) fn stdout(encoder: Encoder) -> Self {
        let encoder = encoder.for_terminal(io::stdout().is_terminal());
        Self::new("standard output".into(), Box::new(io::stdout()), encoder)
    }

    pub(crate) fn create(path: &Path, encoder: Encoder) -> Result<Self> {
        let file = File::create(path).map_err(|error| Error::from(error).at(path.display()))?;
        Ok(Self::new(path.display().to_string(), Box::new(file), encoder))
    }

    fn new(name: String, target: Box<dyn Write + Send>, mut encoder: Encoder) -> Self {
        let mut buffer = Vec::new();
        encoder.header(&mut buffer);
        Self { name, target, encoder, buffer }
    }

    fn drain(&mut self) -> Result<()> {
        let written = self.target.write_all(&self.buffer).and_then(|()| self.target.flush());
        self.buffer.clear();
        written.map_err(|error| Error::from(error).at(&self.name))
    }
}

impl<R: Row> Sink<R> for Writer {
    fn write(&mut self, row: R) -> Result<()> {
        self.encoder.encode(&row, &mut self.buffer);
        if self.buffer.len() < BUFFER_BYTES { Ok(()) } else { self.drain() }
    }

    fn flush(&mut self) -> Result<()> {
        self.drain()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.drain().map(|()| Vec::new())
    }
}
