//! A folder of numbered checkpoints, held by one process.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{
    Checkpoint, Event, Store,
    envelope::{self, Unusable},
    event::Listener,
};
use crate::{
    error::{Error, ErrorKind, Result},
    metrics::lock,
};

const PREFIX: &str = "checkpoint-";

/// Partition 0's checkpoints are in the user's folder, and any other's in a folder within it.
pub(super) struct Folders {
    root: PathBuf,
    partitions: BTreeMap<u32, Folder>,
    listener: Listener,
}

impl Folders {
    pub(super) fn open(root: &Path, listener: Listener) -> Result<Self> {
        Ok(Self { root: root.into(), partitions: [(0, Folder::open(root)?)].into(), listener })
    }

    fn of(&mut self, partition: u32) -> Result<&mut Folder> {
        Ok(match self.partitions.entry(partition) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(new) => {
                new.insert(Folder::open(&self.root.join(format!("partition-{partition}")))?)
            }
        })
    }
}

impl Store for Folders {
    fn load(&mut self, partitions: &[u32]) -> Result<Vec<Option<Vec<u8>>>> {
        let listener = self.listener.clone();
        partitions.iter().map(|&partition| self.of(partition)?.load(&listener)).collect()
    }

    fn save(&mut self, checkpoints: Vec<Checkpoint>) -> Result<()> {
        checkpoints.iter().try_for_each(|it| self.of(it.partition)?.store(&it.bytes))
    }
}

struct Folder {
    path: PathBuf,
    /// The checkpoints that are there, oldest first.
    numbers: Vec<u64>,
    /// The latest that is known to be sound.
    sound: Option<u64>,
    /// The system releases it when the process ends, however that comes about.
    lock: File,
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Closing the file is not enough while a child process that is starting shares it.
        let _ = self.lock.unlock();
    }
}

impl Folder {
    fn open(path: &Path) -> Result<Self> {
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
            Ok(Self { path: path.to_owned(), numbers, sound: None, lock })
        };
        open().map_err(|error| error.at(path.display()))
    }

    /// The latest sound checkpoint, if there is any checkpoint.
    fn load(&mut self, listener: &Listener) -> Result<Option<Vec<u8>>> {
        let refuse =
            |cause: &str, path: &Path| Error::new(ErrorKind::State, cause).at(path.display());
        for &number in self.numbers.iter().rev() {
            let path = self.file(number);
            let bytes = fs::read(&path).map_err(|error| Error::from(error).at(path.display()))?;
            match envelope::open(&bytes) {
                Ok(_) => {
                    self.sound = Some(number);
                    return Ok(Some(bytes));
                }
                Err(Unusable::Newer(cause)) => return Err(refuse(&cause, &path)),
                Err(Unusable::Damaged(cause)) => {
                    lock(listener)(Event::Damaged { path: &path, cause })
                }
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
    fn store(&mut self, sealed: &[u8]) -> Result<()> {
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
