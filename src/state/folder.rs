//! A folder of numbered checkpoints, held by one process.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::envelope::{self, Unusable};
use crate::error::{Error, ErrorKind, Result};

const PREFIX: &str = "checkpoint-";

#[derive(Debug)]
pub(super) struct Folder {
    pub(super) path: PathBuf,
    /// The checkpoints that are there, oldest first.
    numbers: Vec<u64>,
    /// The latest that is known to be sound.
    sound: Option<u64>,
    /// The system releases it when the process ends, however that comes about.
    _lock: File,
}

impl Folder {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let open = || -> Result<Self> {
            fs::create_dir_all(path)?;
            let lock = File::options().create(true).append(true).open(path.join("lock"))?;
            lock.try_lock().map_err(|error| match error {
                TryLockError::Error(error) => error.into(),
                TryLockError::WouldBlock => Error::new(
                    ErrorKind::State,
                    "another process is using this state; stop it, or name another folder",
                ),
            })?;
            let mut numbers = Vec::new();
            for entry in fs::read_dir(path)? {
                let name = entry?.file_name();
                numbers.extend(
                    name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.parse::<u64>().ok()),
                );
            }
            numbers.sort_unstable();
            Ok(Self { path: path.to_owned(), numbers, sound: None, _lock: lock })
        };
        open().map_err(|error| error.at(path.display()))
    }

    /// The contents of the latest sound checkpoint, if there is any checkpoint.
    pub(super) fn load(&mut self, mut damaged: impl FnMut(&Path, &str)) -> Result<Option<Vec<u8>>> {
        let refuse =
            |cause: &str, path: &Path| Error::new(ErrorKind::State, cause).at(path.display());
        for &number in self.numbers.iter().rev() {
            let path = self.file(number);
            let bytes = fs::read(&path).map_err(|error| Error::from(error).at(path.display()))?;
            match envelope::open(&bytes) {
                Ok(contents) => {
                    self.sound = Some(number);
                    return Ok(Some(contents.to_vec()));
                }
                Err(Unusable::Newer(cause)) => return Err(refuse(&cause, &path)),
                Err(Unusable::Damaged(cause)) => damaged(&path, cause),
            }
        }
        if self.numbers.is_empty() {
            return Ok(None);
        }
        let cause =
            "every checkpoint is damaged; restore a backup, or remove the folder to start afresh";
        Err(refuse(cause, &self.path))
    }

    /// Adds a checkpoint, whole or not at all, and then drops all but it and the one before.
    pub(super) fn store(&mut self, sealed: &[u8]) -> Result<()> {
        let number = self.numbers.last().map_or(1, |last| last.saturating_add(1));
        let draft = self.path.join("draft");
        if let Err(error) = self.publish(sealed, &draft, &self.file(number)) {
            // Give a full disk its room back.
            let _ = fs::remove_file(&draft);
            return Err(
                Error::from(error).at(format_args!("saving state in {}", self.path.display()))
            );
        }
        let before = self.sound.replace(number);
        for old in std::mem::take(&mut self.numbers) {
            // One that cannot be removed now is tried again next time.
            let stays = |error: io::Error| error.kind() != io::ErrorKind::NotFound;
            if Some(old) == before || fs::remove_file(self.file(old)).is_err_and(stays) {
                self.numbers.push(old);
            }
        }
        self.numbers.push(number);
        Ok(())
    }

    fn publish(&self, sealed: &[u8], draft: &Path, path: &Path) -> io::Result<()> {
        let mut file = File::create(draft)?;
        file.write_all(sealed)?;
        file.sync_all()?;
        fs::rename(draft, path)?;
        // The new name must survive a power cut too. Only Unix can open a folder for that.
        if cfg!(unix) { File::open(&self.path)?.sync_all() } else { Ok(()) }
    }

    fn file(&self, number: u64) -> PathBuf {
        self.path.join(format!("{PREFIX}{number:010}"))
    }
}
