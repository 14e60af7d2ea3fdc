//! The files in a folder of state, and how a new checkpoint takes its place among them.
//!
//! Checkpoints and journals are numbered in one sequence. A checkpoint is continued by the journals
//! with higher numbers.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Checkpoint,
    Journal,
}

impl Kind {
    fn prefix(self) -> &'static str {
        match self {
            Self::Checkpoint => "checkpoint-",
            Self::Journal => "journal-",
        }
    }

    pub(super) fn path(self, folder: &Path, number: u64) -> PathBuf {
        folder.join(format!("{}{number:010}", self.prefix()))
    }

    /// The numbers of the files of this kind, oldest first.
    pub(super) fn numbers(self, folder: &Path) -> io::Result<Vec<u64>> {
        let number = |name: &str| name.strip_prefix(self.prefix())?.parse::<u64>().ok();
        let mut numbers = Vec::new();
        for entry in fs::read_dir(folder)? {
            numbers.extend(entry?.file_name().to_str().and_then(number));
        }
        numbers.sort_unstable();
        Ok(numbers)
    }
}

/// A checkpoint that is yet to be written.
pub(super) struct Draft {
    pub(super) folder: PathBuf,
    pub(super) number: u64,
    /// The checkpoint to fall back on, should this one be damaged.
    pub(super) fallback: Option<u64>,
}

impl Draft {
    /// Adds the checkpoint that `write` writes, whole or not at all, and drops what it outdates.
    pub(super) fn publish(&self, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
        let draft = self.folder.join("draft");
        let published = File::create(&draft).and_then(|mut file| {
            write(&mut file)?;
            file.sync_all()?;
            fs::rename(&draft, Kind::Checkpoint.path(&self.folder, self.number))?;
            sync_names(&self.folder)
        });
        if let Err(error) = published {
            // Give a full disk its room back.
            let _ = fs::remove_file(&draft);
            return Err(not_saved(error, &self.folder));
        }
        self.remove(Kind::Checkpoint, |old| old != self.number && Some(old) != self.fallback);
        self.remove(Kind::Journal, |old| old < self.fallback.unwrap_or(self.number));
        Ok(())
    }

    /// A file that cannot be removed now is tried again with the next checkpoint.
    fn remove(&self, kind: Kind, is_outdated: impl Fn(u64) -> bool) {
        for number in kind.numbers(&self.folder).unwrap_or_default() {
            if is_outdated(number) {
                let _ = fs::remove_file(kind.path(&self.folder, number));
            }
        }
    }
}

/// Makes a new file's name survive a power cut. Only Unix can open a folder for that.
pub(crate) fn sync_names(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

pub(super) fn not_saved(error: io::Error, folder: &Path) -> Error {
    Error::from(error).at(format_args!("saving state in {}", folder.display()))
}
