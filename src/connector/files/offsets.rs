//! How far each file has been read, so that a later run goes on from there.
//!
//! A file is known by its content, not its name: one that was renamed is not read twice, a new
//! one under an old name is read, and one that has grown is read on. A run goes back into a file
//! by decoding it again and passing over readings, which works for every format and compression.

use std::{
    cmp::Reverse,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::PathBuf,
};

use xxhash_rust::xxh3::Xxh3Default;

use crate::{
    connector::position::StoredFile,
    error::{Error, Result},
    event::Reading,
};

/// How many files of earlier runs are remembered.
const REMEMBERED: usize = 1000;
/// How much of a file's end has a hash of its own, which rules out most files cheaply.
const TAIL_BYTES: u64 = 4096;

#[derive(Debug)]
pub(super) struct FileOffsets {
    /// One for each input; `None` for a pipe.
    inputs: Vec<Option<FileOffset>>,
    /// The files of earlier runs that this run was not given, oldest first.
    earlier: Vec<StoredFile>,
}

/// How far a regular file of this run has been read.
#[derive(Debug, Default)]
pub(super) struct FileOffset {
    path: PathBuf,
    size: u64,
    /// The hashes of the file and of its tail. Only a run with checkpoints computes them.
    hashes: Option<(u64, u64)>,
    /// How many of the file's readings earlier runs have had, and how many this run has decoded.
    resume_at: u64,
    decoded: u64,
    pub(super) finished: bool,
}

impl FileOffsets {
    /// Takes each input's path and size, if it is a regular file.
    pub(super) fn new(files: impl Iterator<Item = Option<(PathBuf, u64)>>) -> Self {
        let offset = |(path, size)| FileOffset { path, size, ..FileOffset::default() };
        Self { inputs: files.map(|file| file.map(offset)).collect(), earlier: Vec::new() }
    }

    /// The offset of the input that has `waiting` others behind it, unless that is a pipe.
    pub(super) fn get(&mut self, waiting: usize) -> Option<&mut FileOffset> {
        self.inputs.iter_mut().nth_back(waiting)?.as_mut()
    }

    pub(super) fn save(&mut self) -> Result<Vec<StoredFile>> {
        let mut files = self.earlier[self.earlier.len().saturating_sub(REMEMBERED)..].to_vec();
        for offset in self.inputs.iter_mut().flatten() {
            files.push(offset.save().map_err(|error| offset.locate(error))?);
        }
        Ok(files)
    }

    /// Goes on from the `saved` files. Calls `tell` with a file's name and what becomes of it.
    pub(super) fn restore(
        &mut self,
        saved: Vec<StoredFile>,
        mut tell: impl FnMut(&str, &str),
    ) -> Result<()> {
        self.earlier = saved;
        for offset in self.inputs.iter_mut().flatten() {
            let found = offset.find(&self.earlier).map_err(|error| offset.locate(error))?;
            let Some(old) = found.map(|at| self.earlier.remove(at)) else { continue };
            offset.finished = old.finished && old.size == offset.size;
            offset.resume_at = old.readings;
            let (name, count) = (offset.path.display().to_string(), old.readings);
            if offset.finished {
                tell(&name, "an earlier run has read all of it, so it is passed over");
            } else {
                tell(&name, &format!("going on after {count} readings of an earlier run"));
            }
        }
        let advice = "an earlier run stopped part of the way through; name it to read the rest";
        for file in self.earlier.iter().filter(|file| !file.finished && file.readings > 0) {
            tell(&file.name, advice);
        }
        Ok(())
    }
}

impl FileOffset {
    /// Counts the readings from `start` on, and takes out those that an earlier run has had.
    pub(super) fn advance(&mut self, readings: &mut Vec<Reading>, start: usize) {
        let new = (readings.len() - start) as u64;
        let repeated = self.resume_at.saturating_sub(self.decoded).min(new);
        readings.drain(start..start + repeated as usize);
        self.decoded += new;
    }

    fn save(&mut self) -> io::Result<StoredFile> {
        let Self { size, finished, .. } = *self;
        let (hash, tail_hash) = match self.hashes {
            Some(hashes) => hashes,
            None => {
                let file = File::open(&self.path)?;
                *self.hashes.insert((hash(&file, size, size)?, hash(&file, size, TAIL_BYTES)?))
            }
        };
        let (name, readings) = (self.path.display().to_string(), self.resume_at.max(self.decoded));
        Ok(StoredFile { name, size, hash, tail_hash, readings, finished })
    }

    /// The index of a `saved` file that this one begins with: of its name, or else the longest.
    fn find(&self, saved: &[StoredFile]) -> io::Result<Option<usize>> {
        let (name, file) = (self.path.display().to_string(), File::open(&self.path)?);
        let mut candidates: Vec<_> = saved.iter().enumerate().collect();
        candidates.retain(|(_, old)| old.size <= self.size && old.readings > 0);
        candidates.sort_by_key(|(_, old)| (old.name != name, Reverse(old.size)));
        for (at, old) in candidates {
            if hash(&file, old.size, TAIL_BYTES)? == old.tail_hash
                && hash(&file, old.size, old.size)? == old.hash
            {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    fn locate(&self, error: io::Error) -> Error {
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
