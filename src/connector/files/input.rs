//! An input before it is read.

use std::{
    fs::{self, File},
    io::{self, Read, Seek},
    path::PathBuf,
    sync::atomic::Ordering::Relaxed,
};

use same_file::Handle;

use crate::{
    connector::Progress,
    error::{Error, Result},
    format::{Converted, Encoding, InMemory, Reopen, Table, Utf8, convert, is_packed, unpack},
};

pub(super) struct PendingInput {
    pub(super) name: String,
    /// The size of a regular file, once [`check`](Self::check) has run.
    pub(super) size: Option<u64>,
    /// If there are several inputs, the machine's name for rows that give none.
    pub(super) machine: Option<String>,
    pub(super) encoding: Option<Encoding>,
    converted: Option<Converted>,
    location: Location,
}

enum Location {
    Path(PathBuf),
    Reader(Box<dyn Read + Send>),
    Memory(InMemory),
}

impl PendingInput {
    pub(super) fn path(path: PathBuf) -> Self {
        if path.as_os_str() == "-" {
            return Self::reader("standard input", io::stdin());
        }
        Self::new(&path.display().to_string(), Location::Path(path))
    }

    pub(super) fn reader(name: &str, reader: impl Read + Send + 'static) -> Self {
        Self::new(name, Location::Reader(Box::new(reader)))
    }

    pub(super) fn in_memory(name: &str, rows: InMemory) -> Self {
        Self::new(name, Location::Memory(rows))
    }

    pub(super) fn memory(&self) -> Option<&InMemory> {
        if let Location::Memory(rows) = &self.location { Some(rows) } else { None }
    }

    fn new(name: &str, location: Location) -> Self {
        Self {
            name: name.replace(char::is_control, "\u{fffd}"),
            size: None,
            machine: None,
            encoding: None,
            converted: None,
            location,
        }
    }

    /// Finds out now, not hours into a run, whether the input can be read.
    pub(super) fn check(&mut self) -> Result<()> {
        let Location::Path(path) = &self.location else { return Ok(()) };
        let failed = |error| Error::from(error).at(&self.name);
        let facts = fs::metadata(path).map_err(failed)?;
        if facts.is_dir() {
            let cause = "this is a folder; name the files in it";
            return Err(failed(io::Error::new(io::ErrorKind::IsADirectory, cause)));
        }
        // Opening a named pipe would wait for its writer.
        if facts.is_file() {
            File::open(path).map_err(failed)?;
            self.size = Some(facts.len());
        }
        Ok(())
    }

    /// The path and size of a regular file that has been checked.
    pub(super) fn regular_file(&self) -> Option<(PathBuf, u64)> {
        let Location::Path(path) = &self.location else { return None };
        Some((path.clone(), self.size?))
    }

    /// Finds out whether the input is Parquet or a workbook, whose bytes are no text.
    pub(super) fn convert(&mut self, table: &Table) -> Result<()> {
        if let Some((path, _)) = self.regular_file() {
            self.converted = convert(&path, table).map_err(|error| error.at(&self.name))?;
        }
        Ok(())
    }

    /// A way to read the input twice, if it is a regular file.
    pub(super) fn reopen(&self, max_line_bytes: usize) -> Option<Reopen> {
        let (path, _) = self.regular_file()?;
        Some(Reopen {
            path,
            encoding: self.encoding,
            max_line_bytes,
            converted: self.converted.clone(),
        })
    }

    /// Opens a regular file that is not compressed: its text, a handle that shares its cursor, and
    /// one that does not.
    pub(super) fn share_if_plain(
        &self,
        progress: &Progress,
    ) -> io::Result<Option<(Plain, (File, File))>> {
        let Some((path, _)) = self.regular_file() else { return Ok(None) };
        let (mut file, other) = (File::open(&path)?, File::open(&path)?);
        // The file may have been rotated in between.
        let is_same =
            Handle::from_file(file.try_clone()?)? == Handle::from_file(other.try_clone()?)?;
        if !is_same || is_packed(&file)? {
            return Ok(None);
        }
        file.rewind()?;
        let text = Utf8::new(Counted(file.try_clone()?, progress.clone()), self.encoding)?;
        Ok(Some((text, (file, other))))
    }

    /// Opens the input's text. Unless it is a regular file, this may block.
    pub(super) fn open(self, progress: Progress) -> io::Result<Box<dyn Read + Send>> {
        match self.location {
            Location::Path(path) => unpack(Counted(File::open(path)?, progress), self.encoding),
            Location::Reader(reader) => unpack(Counted(reader, progress), self.encoding),
            Location::Memory(_) => Ok(Box::new(io::empty())),
        }
    }
}

/// The text of a file that is not compressed.
pub(super) type Plain = Utf8<'static>;

/// Adds the bytes that it reads to the progress.
pub(super) struct Counted<R>(R, Progress);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.0.bytes_read.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
