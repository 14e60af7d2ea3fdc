//! How far each file has been read, so that a later run goes on from there.
//!
//! A file is known by its content, not its name: one that was renamed is not read twice, a new
//! one under an old name is read, and one that has grown is read on. A run goes back into a file
//! by decoding it again and passing over readings, which works for every format and compression.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::{
    codec,
    error::{Error, Result},
    event::Reading,
};

/// How many files of earlier runs are remembered.
const REMEMBERED: usize = 1000;
const TAIL_BYTES: u64 = 4096;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct FileOffset {
    name: String,
    /// The file's size when it was opened, and the hashes of those bytes and of their end.
    size: u64,
    hash: u64,
    tail: u64,
    readings: u64,
    finished: bool,
}

/// A regular file of this run.
#[derive(Debug)]
struct Book {
    path: PathBuf,
    size: u64,
    /// Made on first need, as only a run with checkpoints should pay for the hash.
    mark: Option<FileOffset>,
    decoded: u64,
    finished: bool,
}

#[derive(Debug)]
pub(super) struct FileOffsets {
    /// One for each input; `None` for a pipe.
    books: Vec<Option<Book>>,
    /// Of files that this run was not given, oldest first.
    earlier: Vec<FileOffset>,
}

impl FileOffsets {
    /// Takes each input's path and size, if it is a regular file.
    pub(super) fn new(files: impl Iterator<Item = Option<(PathBuf, u64)>>) -> Self {
        let book = |(path, size)| Book { path, size, mark: None, decoded: 0, finished: false };
        Self { books: files.map(|file| file.map(book)).collect(), earlier: Vec::new() }
    }

    /// The book of the input that has `waiting` others behind it.
    fn book(&mut self, waiting: usize) -> Option<&mut Book> {
        self.books.iter_mut().nth_back(waiting)?.as_mut()
    }

    pub(super) fn is_finished(&mut self, waiting: usize) -> bool {
        self.book(waiting).is_some_and(|book| book.finished)
    }

    pub(super) fn finish(&mut self, waiting: usize) {
        self.book(waiting).into_iter().for_each(|book| book.finished = true);
    }

    /// Counts the readings from `start` on, and takes out those that an earlier run has had.
    pub(super) fn pass(&mut self, waiting: usize, readings: &mut Vec<Reading>, start: usize) {
        let Some(book) = self.book(waiting) else { return };
        let new = (readings.len() - start) as u64;
        let had = book.mark.as_ref().map_or(0, |mark| mark.readings.saturating_sub(book.decoded));
        readings.drain(start..start + had.min(new) as usize);
        book.decoded += new;
    }

    pub(super) fn save(&mut self) -> Result<Vec<u8>> {
        let mut marks = self.earlier[self.earlier.len().saturating_sub(REMEMBERED)..].to_vec();
        for book in self.books.iter_mut().flatten() {
            let mark = book.mark().map_err(|error| book.failed(error))?;
            let readings = mark.readings.max(book.decoded);
            marks.push(FileOffset { readings, finished: book.finished, ..mark });
        }
        codec::encode(&marks)
    }

    /// Takes up the `saved` offsets, and tells what follows from them for which file.
    pub(super) fn restore(&mut self, saved: &[u8], mut tell: impl FnMut(&str, &str)) -> Result<()> {
        // Another kind of source saved something else, and then every file is a new one.
        self.earlier = codec::decode(saved).unwrap_or_default();
        for book in self.books.iter_mut().flatten() {
            let found = book.find(&self.earlier).map_err(|error| book.failed(error))?;
            let Some(old) = found.map(|at| self.earlier.remove(at)) else { continue };
            book.finished = old.finished && old.size == book.size;
            let mark = book.mark().map_err(|error| book.failed(error))?;
            if book.finished {
                tell(&mark.name, "an earlier run has read all of it, so it is passed over");
            } else if old.readings > 0 {
                tell(
                    &mark.name,
                    &format!("going on after {} readings of an earlier run", old.readings),
                );
            }
            book.mark = Some(FileOffset { readings: old.readings, ..mark });
        }
        for left in self.earlier.iter().filter(|mark| !mark.finished && mark.readings > 0) {
            tell(
                &left.name,
                "an earlier run stopped part of the way through; name it to read the rest",
            );
        }
        Ok(())
    }
}

impl Book {
    fn mark(&mut self) -> io::Result<FileOffset> {
        if let Some(mark) = &self.mark {
            return Ok(mark.clone());
        }
        let (name, size, file) =
            (self.path.display().to_string(), self.size, File::open(&self.path)?);
        let (hash, tail) = (hash(&file, size, size)?, hash(&file, size, TAIL_BYTES)?);
        Ok(self.mark.insert(FileOffset { name, size, hash, tail, ..FileOffset::default() }).clone())
    }

    /// The bookmark of a file that this one begins with. One of the same name comes first.
    fn find(&self, marks: &[FileOffset]) -> io::Result<Option<usize>> {
        let (name, file) = (self.path.display().to_string(), File::open(&self.path)?);
        let mut candidates: Vec<_> = marks.iter().enumerate().collect();
        candidates.retain(|(_, mark)| mark.size <= self.size && mark.readings > 0);
        candidates.sort_by_key(|(_, mark)| (mark.name != name, !mark.size));
        for (at, mark) in candidates {
            if hash(&file, mark.size, TAIL_BYTES)? == mark.tail
                && hash(&file, mark.size, mark.size)? == mark.hash
            {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    fn failed(&self, error: io::Error) -> Error {
        Error::from(error).at(self.path.display())
    }
}

/// The hash of up to `count` bytes before `end`.
fn hash(mut file: &File, end: u64, count: u64) -> io::Result<u64> {
    let count = count.min(end);
    file.seek(SeekFrom::Start(end - count))?;
    let (mut bytes, mut buffer) = (file.take(count), vec![0; count.min(1 << 16) as usize]);
    let mut hasher = Xxh3Default::new();
    while let read @ 1.. = bytes.read(&mut buffer)? {
        hasher.update(&buffer[..read]);
    }
    Ok(hasher.digest())
}
