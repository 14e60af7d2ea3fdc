//! An output file that a later run can go on with, and that may be rotated meanwhile.
//!
//! A run that was killed leaves rows behind that came after its last checkpoint. They are never
//! cut off, as nothing says that they will come again. Instead the next run compares its rows
//! with them, and begins to write where they end or differ.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use same_file::Handle;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const TAIL_BYTES: u64 = 4096;
const ROTATION_CHECK: Duration = Duration::from_millis(20);

/// How a file is treated that is there already.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Opening {
    /// Whether the file's contents are kept, as in a live run.
    pub(crate) append: bool,
    /// Whether the run has checkpoints. The file is then not emptied before a checkpoint could be
    /// restored, and is flushed to disk at each.
    pub(crate) checkpointed: bool,
}

/// A stored form: the file's length at a checkpoint, and a hash of its end by which to know it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::connector) struct Mark {
    length: u64,
    tail: u64,
}

pub(in crate::connector) struct OutputFile {
    path: PathBuf,
    file: File,
    /// False for a pipe or a device, which can only be written to.
    regular: bool,
    checkpointed: bool,
    to_be_emptied: bool,
    /// The end of this run's output. An earlier run's may go on to `length`.
    position: u64,
    length: u64,
    checked_at: Instant,
}

impl OutputFile {
    pub(in crate::connector) fn open(path: &Path, opening: Opening) -> io::Result<Self> {
        let regular = !path.metadata().is_ok_and(|facts| !facts.is_file());
        let file = File::options().create(true).append(true).read(regular).open(path)?;
        let length = if regular { file.metadata()?.len() } else { 0 };
        let mut opened = Self {
            path: path.to_owned(),
            file,
            regular,
            checkpointed: opening.checkpointed,
            to_be_emptied: regular && !opening.append,
            position: length,
            length,
            checked_at: Instant::now(),
        };
        if !opening.checkpointed {
            opened.start()?;
        }
        Ok(opened)
    }

    pub(super) fn is_catching_up(&self) -> bool {
        self.position < self.length
    }

    /// Up to `count` bytes with which the file begins, if it is to be added to.
    pub(super) fn kept_start(&mut self, count: usize) -> io::Result<Vec<u8>> {
        if self.regular && !self.to_be_emptied {
            self.read(0, count as u64)
        } else {
            Ok(Vec::new())
        }
    }

    /// Adds whole rows, after the `header` if the file is empty.
    pub(in crate::connector) fn write(&mut self, header: &[u8], rows: &[u8]) -> io::Result<()> {
        self.start()?;
        if self.regular && self.checked_at.elapsed() >= ROTATION_CHECK {
            self.follow_rotation()?;
        }
        if self.position == 0 {
            self.add(header)?;
        }
        self.add(rows)
    }

    pub(in crate::connector) fn save(&mut self) -> io::Result<Mark> {
        if !(self.regular && self.checkpointed) {
            return Ok(Mark { length: 0, tail: 0 });
        }
        self.follow_rotation()?;
        self.file.sync_data()?;
        self.mark(self.position)
    }

    /// Goes back to `mark` if this is the file that it was made in. Any other is appended to.
    pub(in crate::connector) fn restore(&mut self, mark: Option<Mark>) -> io::Result<()> {
        self.to_be_emptied = false;
        match mark {
            Some(mark) if self.regular && self.mark(mark.length)? == mark => {
                self.position = mark.length;
                Ok(())
            }
            _ => self.skip_to_end(),
        }
    }

    fn start(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.to_be_emptied) {
            (self.position, self.length) = (0, 0);
            // A file that is open for appending cannot be cut on every system.
            File::create(&self.path)?;
        }
        Ok(())
    }

    fn add(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        if self.is_catching_up() {
            let known = self.read(self.position, bytes.len() as u64)?;
            match bytes.strip_prefix(&known[..]) {
                Some(rest) => (self.position, bytes) = (self.position + known.len() as u64, rest),
                None => self.drop_half_line().and_then(|()| self.skip_to_end())?,
            }
        }
        self.file.write_all(bytes)?;
        self.position += bytes.len() as u64;
        self.length = self.length.max(self.position);
        Ok(())
    }

    /// Takes back a line that a killed run did not finish.
    fn drop_half_line(&mut self) -> io::Result<()> {
        let from = self.position.max(self.length.saturating_sub(TAIL_BYTES));
        let tail = self.read(from, TAIL_BYTES)?;
        let whole = memchr::memrchr(b'\n', &tail).map(|at| from + at as u64 + 1);
        if let Some(length) = whole.or((from == self.position).then_some(from)) {
            self.length = length;
            File::options().write(true).open(&self.path)?.set_len(length)?;
        }
        Ok(())
    }

    /// Goes on after all that is there, on a line of its own.
    fn skip_to_end(&mut self) -> io::Result<()> {
        if self.length > 0 && self.read(self.length - 1, 1)? != b"\n" {
            self.file.write_all(b"\n")?;
            self.length += 1;
        }
        self.position = self.length;
        Ok(())
    }

    /// Starts anew if the file was moved away or emptied, as log rotation does.
    fn follow_rotation(&mut self) -> io::Result<()> {
        self.checked_at = Instant::now();
        let ours = Handle::from_file(self.file.try_clone()?)?;
        let moved = Handle::from_path(&self.path).map_or(true, |named| named != ours);
        if moved || self.file.metadata()?.len() < self.length {
            if self.checkpointed {
                self.file.sync_data()?;
            }
            let checkpointed = self.checkpointed;
            *self = Self::open(&self.path, Opening { append: true, checkpointed })?;
        }
        Ok(())
    }

    fn mark(&mut self, length: u64) -> io::Result<Mark> {
        let tail = length.min(TAIL_BYTES);
        Ok(Mark { length, tail: xxh3_64(&self.read(length - tail, tail)?) })
    }

    /// Up to `count` bytes from `offset`.
    fn read(&mut self, offset: u64, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.seek(SeekFrom::Start(offset))?;
        (&self.file).take(count).read_to_end(&mut bytes).map(|_| bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const OPENING: Opening = Opening { append: false, checkpointed: true };

    /// What a file holds after a run that was killed with `left` written is resumed with `rows`.
    fn resumed(left: &str, rows: &[&str]) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "stale").unwrap();
        let mut file = OutputFile::open(&path, OPENING).unwrap();
        file.write(b"h\n", b"1\n").unwrap();
        let mark = file.save().unwrap();
        file.write(b"h\n", left.as_bytes()).unwrap();

        let mut file = OutputFile::open(&path, OPENING).unwrap();
        file.restore(Some(mark)).unwrap();
        rows.iter().for_each(|row| file.write(b"h\n", row.as_bytes()).unwrap());
        fs::read_to_string(path).unwrap()
    }

    #[test]
    fn rows_from_after_the_checkpoint_are_not_written_twice() {
        let rest = "22\n3\n3\n44\n";
        for cut in 0..=rest.len() {
            assert_eq!(resumed(&rest[..cut], &["22\n", "3\n3\n", "44\n"]), format!("h\n1\n{rest}"));
        }
    }

    #[test]
    fn rows_that_do_not_come_again_are_kept() {
        assert_eq!(resumed("22\n33\n", &["22\n", "44\n"]), "h\n1\n22\n33\n44\n");
        assert_eq!(resumed("22\n3", &["55\n"]), "h\n1\n22\n55\n");
    }

    #[test]
    fn a_rotated_file_is_begun_again_with_its_header() {
        for moved in [true, false] {
            let folder = tempfile::tempdir().unwrap();
            let (path, old) = (folder.path().join("out"), folder.path().join("out.1"));
            let mut file = OutputFile::open(&path, OPENING).unwrap();
            file.write(b"h\n", b"1\n").unwrap();
            if moved {
                fs::rename(&path, &old).unwrap();
            } else {
                fs::copy(&path, &old).and_then(|_| File::create(&path)).unwrap();
            }
            std::thread::sleep(ROTATION_CHECK);
            file.write(b"h\n", b"2\n").unwrap();
            assert_eq!(
                [old, path].map(|path| fs::read_to_string(path).unwrap()),
                ["h\n1\n", "h\n2\n"]
            );
        }
    }
}
