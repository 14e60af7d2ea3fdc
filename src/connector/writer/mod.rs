//! Rows to a file or to standard output.

mod file;

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
};

pub(crate) use self::file::Opening;
use self::file::OutputFile;
use crate::{
    codec,
    error::{Error, Result},
    format::{Encoder, Row},
    runtime::Sink,
};

const BUFFER_BYTES: usize = 1 << 16;

/// A sink that writes whole rows only, and the header even if there are none.
pub(crate) struct Writer {
    /// `None` is standard output.
    file: Option<OutputFile>,
    encoder: Encoder,
    header: Vec<u8>,
    buffer: Vec<u8>,
}

impl Writer {
    pub(crate) fn stdout(encoder: Encoder) -> Self {
        Self::new(None, encoder.for_terminal(io::stdout().is_terminal()))
    }

    pub(crate) fn file(path: &Path, opening: Opening, encoder: Encoder) -> Result<Self> {
        let file = OutputFile::open(path, opening);
        Ok(Self::new(Some(file.map_err(|error| Error::from(error).at(path.display()))?), encoder))
    }

    fn new(file: Option<OutputFile>, mut encoder: Encoder) -> Self {
        let mut header = Vec::new();
        encoder.header(&mut header);
        Self { file, encoder, header, buffer: Vec::new() }
    }

    fn drain(&mut self) -> Result<()> {
        let written = match &mut self.file {
            Some(file) => file.write(&self.header, &self.buffer),
            None => {
                let (mut stdout, header) = (io::stdout().lock(), std::mem::take(&mut self.header));
                [&header, &self.buffer].into_iter().try_for_each(|bytes| stdout.write_all(bytes))
            }
        };
        self.buffer.clear();
        written.map_err(|error| self.failed(error))
    }

    fn failed(&self, error: io::Error) -> Error {
        match &self.file {
            Some(file) => Error::from(error).at(file.path.display()),
            None => Error::from(error).at("standard output"),
        }
    }
}

impl<R: Row> Sink<R> for Writer {
    fn write(&mut self, row: R) -> Result<()> {
        self.encoder.encode(&row, &mut self.buffer);
        // Rows that may be in the file already are compared one by one.
        let alone = self.file.as_ref().is_some_and(OutputFile::is_catching_up);
        if alone || self.buffer.len() >= BUFFER_BYTES { self.drain() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.drain()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.drain()?;
        let mark = self.file.as_mut().map(OutputFile::save).transpose();
        codec::encode(&(mark.map_err(|error| self.failed(error))?, self.encoder.anomalies))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        // Another kind of sink saved something else, and then the file is simply a new one.
        let (mark, anomalies) = codec::decode(saved).unwrap_or_default();
        self.encoder.anomalies = anomalies;
        let restored = self.file.as_mut().map_or(Ok(()), |file| file.restore(mark));
        restored.map_err(|error| self.failed(error))
    }
}
