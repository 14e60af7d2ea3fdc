//! A folder of numbered checkpoints and journals, held by one process.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs::{self, File, TryLockError},
    io::Write,
    path::{Path, PathBuf},
};

use super::{
    Checkpoint, Event, Store,
    appender::Appender,
    background::BackgroundWriter,
    envelope::{self, Unusable},
    event::Listener,
    layout::{Draft, Kind, not_saved},
};
use crate::{
    error::{Error, ErrorKind, Result},
    metrics::lock,
    runtime::OnSafe,
};

/// A checkpoint is due when the journal is this many times smaller than the last one. So what is
/// written stays a fixed multiple of what is read, and a replay takes about as long as a restore.
const CHECKPOINT_TO_JOURNAL: u64 = 4;
/// A journal this small is replayed in a moment, however few the models.
const SMALL_JOURNAL_BYTES: u64 = 4 << 20;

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

    /// The folder of a source that has no partitions.
    pub(super) fn first(&mut self) -> Option<&mut Folder> {
        self.partitions.get_mut(&0)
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

pub(super) struct Folder {
    path: PathBuf,
    /// The highest number that a file has had.
    last_number: u64,
    /// The latest checkpoint that is known to be sound, and its size.
    sound: Option<(u64, u64)>,
    /// The journal that is being added to. A run never adds to an earlier run's, which may end in
    /// half an entry.
    journal: Option<Appender>,
    /// The size of the journals since the latest checkpoint was begun.
    journal_bytes: u64,
    writer: Option<BackgroundWriter>,
    /// The system releases it when the process ends, however that comes about.
    lock: File,
}

impl Drop for Folder {
    fn drop(&mut self) {
        (self.writer, self.journal) = (None, None);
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
            let numbers = [Kind::Checkpoint.numbers(path)?, Kind::Journal.numbers(path)?];
            Ok(Self {
                path: path.to_owned(),
                last_number: numbers.into_iter().flatten().max().unwrap_or(0),
                sound: None,
                journal: None,
                journal_bytes: 0,
                writer: None,
                lock,
            })
        };
        open().map_err(|error| error.at(path.display()))
    }

    /// The latest sound checkpoint, if there is any checkpoint.
    fn load(&mut self, listener: &Listener) -> Result<Option<Vec<u8>>> {
        let refuse =
            |cause: &str, path: &Path| Error::new(ErrorKind::State, cause).at(path.display());
        let numbers = Kind::Checkpoint.numbers(&self.path)?;
        for &number in numbers.iter().rev() {
            let path = Kind::Checkpoint.path(&self.path, number);
            let bytes = read(&path)?;
            match envelope::open(&bytes) {
                Ok(_) => {
                    self.sound = Some((number, bytes.len() as u64));
                    return Ok(Some(bytes));
                }
                Err(Unusable::Newer(cause)) => return Err(refuse(&cause, &path)),
                Err(Unusable::Damaged(cause)) => {
                    lock(listener)(Event::Damaged { path: &path, cause })
                }
            }
        }
        if numbers.is_empty() {
            return Ok(None);
        }
        let cause =
            "every checkpoint is damaged; restore a backup, or remove the folder to start afresh";
        Err(refuse(cause, &self.path))
    }

    /// The paths and contents of the journals that continue the loaded checkpoint, oldest first.
    pub(super) fn load_journals(&mut self) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let mut journals = Vec::new();
        for number in Kind::Journal.numbers(&self.path)? {
            if self.sound.is_some_and(|(checkpoint, _)| number > checkpoint) {
                let path = Kind::Journal.path(&self.path, number);
                let bytes = read(&path)?;
                self.journal_bytes += bytes.len() as u64;
                journals.push((path, bytes));
            }
        }
        Ok(journals)
    }

    /// Calls `on_safe`, on another thread, once `entry` is safe at the end of the journal.
    pub(super) fn append(&mut self, entry: Vec<u8>, on_safe: OnSafe) -> Result<()> {
        self.journal_bytes += entry.len() as u64;
        let journal = match self.journal.take() {
            Some(journal) => journal,
            None => Appender::start(self.path.clone(), self.next_number())?,
        };
        let appended = self.journal.insert(journal).append(entry, on_safe);
        appended.map_err(|error| not_saved(error, &self.path))
    }

    /// Returns once every entry is safe. The next one begins another journal.
    pub(super) fn close_journal(&mut self) -> Result<()> {
        let closed = self.journal.take().map_or(Ok(()), |mut journal| journal.finish());
        closed.map_err(|error| not_saved(error, &self.path))
    }

    /// Whether the journal has grown enough to be worth a checkpoint.
    pub(super) fn wants_checkpoint(&self) -> bool {
        let share = self.sound.map_or(0, |(_, size)| size / CHECKPOINT_TO_JOURNAL);
        self.writer.is_none() && self.journal_bytes >= share.max(SMALL_JOURNAL_BYTES)
    }

    fn store(&mut self, sealed: &[u8]) -> Result<()> {
        let draft = self.draft()?;
        draft.publish(|file| file.write_all(sealed))?;
        self.sound = Some((draft.number, sealed.len() as u64));
        Ok(())
    }

    /// Begins a checkpoint that is written in the background, while the journal goes on.
    pub(super) fn begin_checkpoint(&mut self) -> Result<&mut BackgroundWriter> {
        let writer = BackgroundWriter::start(self.draft()?)?;
        Ok(self.writer.insert(writer))
    }

    pub(super) fn writer(&mut self) -> Option<&mut BackgroundWriter> {
        self.writer.as_mut()
    }

    /// Lets go of the writer if it has finished, and fails if it or the journal has failed.
    pub(super) fn check_writers(&mut self) -> Result<()> {
        if let Some(journal) = &mut self.journal {
            journal.check().map_err(|error| not_saved(error, &self.path))?;
        }
        if let Some(writer) = &mut self.writer
            && let Some(size) = writer.outcome()
        {
            self.sound = Some((writer.number, size?));
            self.writer = None;
        }
        Ok(())
    }

    /// The next checkpoint, which supersedes one that is under way. Later entries continue it.
    fn draft(&mut self) -> Result<Draft> {
        self.close_journal()?;
        (self.writer, self.journal_bytes) = (None, 0);
        let fallback = self.sound.map(|(number, _)| number);
        Ok(Draft { number: self.next_number(), folder: self.path.clone(), fallback })
    }

    fn next_number(&mut self) -> u64 {
        self.last_number = self.last_number.saturating_add(1);
        self.last_number
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Error::from(error).at(path.display()))
}
