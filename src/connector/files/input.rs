//! An input before it is read.

use std::{
    fs::{self, File},
    io::{self, Read, Seek},
    path::{Path, PathBuf},
    sync::atomic::Ordering::Relaxed,
};

use crate::{
    connector::Progress,
    error::{Error, Result},
    format::{Encoding, Reopen, Utf8, is_packed, unpack},
};

pub(super) struct Input {
    pub(super) name: String,
    /// Known once checked, and only for a regular file.
    pub(super) size: Option<u64>,
    /// Its machine's name if it is one of several, and has no machine column.
    pub(super) machine: Option<String>,
    pub(super) encoding: Option<Encoding>,
    origin: Origin,
}

enum Origin {
    Path(PathBuf),
    Reader(Box<dyn Read + Send>),
}

impl Input {
    pub(super) fn path(path: PathBuf) -> Self {
        if path.as_os_str() == "-" {
            return Self::reader("standard input", io::stdin());
        }
        Self::new(&path.display().to_string(), Origin::Path(path))
    }

    pub(super) fn reader(name: &str, reader: impl Read + Send + 'static) -> Self {
        Self::new(name, Origin::Reader(Box::new(reader)))
    }

    fn new(name: &str, origin: Origin) -> Self {
        Self {
            name: name.replace(char::is_control, "\u{fffd}"),
            size: None,
            machine: None,
            encoding: None,
            origin,
        }
    }

    /// Finds out now, not hours into a run, whether it can be read.
    pub(super) fn check(&mut self) -> Result<()> {
        let Origin::Path(path) = &self.origin else { return Ok(()) };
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
        let Origin::Path(path) = &self.origin else { return None };
        Some((path.clone(), self.size?))
    }

    /// What to name its machine after.
    pub(super) fn title(&self) -> &Path {
        Path::new(&self.name)
    }

    /// A way to read it twice, if it is a regular file.
    pub(super) fn reopen(&self, max_line_bytes: usize) -> Option<Reopen> {
        let (path, _) = self.regular_file()?;
        Some(Reopen { path, encoding: self.encoding, max_line_bytes })
    }

    /// Opens a regular file that is not compressed: its text, and a handle that shares its cursor.
    pub(super) fn share_if_plain(&self, progress: &Progress) -> io::Result<Option<(Plain, File)>> {
        let Some((path, _)) = self.regular_file() else { return Ok(None) };
        let mut file = File::open(path)?;
        if is_packed(&file)? {
            return Ok(None);
        }
        file.rewind()?;
        let text = Utf8::new(Counted(file.try_clone()?, progress.clone()), self.encoding);
        Ok(Some((text, file)))
    }

    /// Its text. Unless it is a regular file, this may block.
    pub(super) fn open(self, progress: Progress) -> io::Result<Box<dyn Read + Send>> {
        match self.origin {
            Origin::Path(path) => unpack(Counted(File::open(path)?, progress), self.encoding),
            Origin::Reader(reader) => unpack(Counted(reader, progress), self.encoding),
        }
    }
}

/// The text of a file that is not compressed.
pub(super) type Plain = Utf8<Counted<File>>;

pub(super) struct Counted<R>(R, Progress);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.0.bytes_read.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
