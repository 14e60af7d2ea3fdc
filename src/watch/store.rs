//! The file `watch` in the folder of state: a log of changes, rewritten once it has grown.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{action::Action, case::Case, notify::Notice};
use crate::{
    codec::{self, Found, Tag, forms, frame, frames},
    error::{Error, ErrorKind, Result},
    job::Messages,
    state::sync_names,
};

const TAG: Tag = Tag { name: "watch", version: 2 };
/// The file is rewritten when it has doubled, and grown by at least this much.
const SLACK: usize = 4 << 20;

#[derive(Debug)]
pub(super) enum Record {
    /// An alert as it now stands.
    Case(Box<Case>),
    Action(Action),
    Notice(Notice),
    /// The receiver whose URL has this hash needs no notice before this number.
    Sent {
        receiver: u64,
        next: u64,
    },
}

forms! {
    enum Record { Case(Box<Case>), Action(Action), Notice(Notice), Sent { receiver: u64, next: u64 } }
}

#[derive(Debug)]
pub(super) struct Store {
    folder: PathBuf,
    /// `None` until it is first rewritten, since an earlier run's may end in half a record.
    file: Option<File>,
    /// Its size, and that when it was last rewritten.
    bytes: usize,
    rewritten: usize,
    is_synced: bool,
    /// Any thread may write, but only the run can fail, so a failure waits for [`Self::sync`].
    failure: Option<String>,
}

impl Store {
    /// The store in this `folder`, and its records. It changes nothing until it is written to.
    pub(super) fn open(folder: &Path, messages: &Messages) -> Result<(Self, Vec<Record>)> {
        let path = folder.join("watch");
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| Error::from(error).at(path.display()))?,
        };
        let (sound, is_damaged) = frames(&bytes);
        if is_damaged {
            let (path, count) = (path.display(), sound.len());
            messages.warn(format_args!(
                "{path} is damaged after record {count}; later alerts, notes and unsent notices are lost"
            ));
        }
        let decode = |contents| match TAG.open(contents)? {
            Found::Own { form, .. } => codec::decode(form),
            _ => Err(Error::new(ErrorKind::State, "it has an unknown record")),
        };
        let records: Result<_> = sound.into_iter().map(decode).collect();
        let folder = folder.to_owned();
        let store =
            Self { folder, file: None, bytes: 0, rewritten: 0, is_synced: true, failure: None };
        Ok((store, records.map_err(|error| error.at(path.display()))?))
    }

    /// Adds a `record`, or else writes `all` of them anew. A kill after this does not lose it.
    pub(super) fn add<I: Iterator<Item = Record>>(
        &mut self,
        record: &Record,
        all: impl FnOnce() -> I,
    ) {
        let is_lean = self.bytes < 2 * self.rewritten + SLACK;
        let written = match self.file.as_mut().filter(|_| is_lean) {
            Some(file) => write(file, record).map(|bytes| self.bytes += bytes),
            None => self.rewrite(all()),
        };
        self.is_synced = false;
        if let Err(error) = written {
            (self.file, self.failure) = (None, Some(error.to_string()));
        }
    }

    fn rewrite(&mut self, records: impl Iterator<Item = Record>) -> Result<()> {
        let draft = self.folder.join("watch-draft");
        let mut file = File::create(&draft)?;
        let bytes = records.map(|record| write(&mut file, &record)).sum::<Result<usize>>()?;
        file.sync_all()?;
        fs::rename(draft, self.folder.join("watch"))?;
        (self.file, self.bytes, self.rewritten) = (Some(file), bytes, bytes);
        Ok(sync_names(&self.folder)?)
    }

    /// Makes all that was added safe from a power cut too.
    pub(super) fn sync(&mut self) -> Result<()> {
        if let Some(file) = self.file.as_ref().filter(|_| !self.is_synced) {
            self.failure = self.failure.take().or(file.sync_data().err().map(|it| it.to_string()));
            self.is_synced = true;
        }
        let failed = |cause: &String| {
            Error::other(cause.clone())
                .at(format_args!("saving state in {}", self.folder.display()))
        };
        self.failure.as_ref().map(failed).map_or(Ok(()), Err)
    }
}

fn write(file: &mut File, record: &Record) -> Result<usize> {
    let bytes = frame(&TAG.encode(record)?);
    file.write_all(&bytes)?;
    Ok(bytes.len())
}
