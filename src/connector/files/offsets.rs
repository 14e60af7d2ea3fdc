//! How far each file has been read, so that a later run goes on from there.
//!
//! A file is known by its content, not its name: one that was renamed or packed is not read twice,
//! a new one under an old name is read, and of one that has grown the new rows are.

use std::{collections::VecDeque, fs::File, io, mem};

use super::{
    cursor::{Cursor, FirstRow},
    fingerprint::{Body, Bytes},
    input::PendingInput,
    machines::is_rotation_of,
    record::{self, FileRecord, Machine, Match, Stage},
};
use crate::{
    error::{Error, Result},
    format::Reopen,
};

/// How many files are remembered besides those that a run is given.
const REMEMBERED: usize = 1000;

#[derive(Debug)]
pub(super) struct FileOffsets {
    /// The files of earlier runs that this run has not come to, oldest first.
    earlier: Vec<FileRecord>,
    /// The files that this run has come to.
    opened: Vec<OpenedFile>,
    /// Whether the run has checkpoints, so that another may go on from it.
    pub(super) is_resumable: bool,
}

#[derive(Debug)]
struct OpenedFile {
    record: FileRecord,
    text: Reopen,
    size: u64,
    /// Whether the record's fingerprints are those of the file as it is now.
    is_identified: bool,
    first_row: Option<FirstRow>,
    /// Whether no earlier run knew the file or its name.
    is_new: bool,
}

/// How a file is to be read.
pub(super) enum Start {
    /// An earlier run has read all of it.
    PassOver,
    At {
        cursor: Cursor,
        /// How many readings earlier runs have had of it.
        readings: u64,
        /// Whether the last run left its last line for this one, and nothing was written since.
        has_stood_still: bool,
    },
}

impl FileOffsets {
    pub(super) fn new(is_resumable: bool) -> Self {
        Self { earlier: Vec::new(), opened: Vec::new(), is_resumable }
    }

    pub(super) fn restore(&mut self, saved: Vec<FileRecord>) {
        (self.earlier, self.is_resumable) = (saved, true);
    }

    /// Comes to a regular file, and gives it the machine that it had before. Files are looked up
    /// only now, as one may be rotated while those before it are read.
    pub(super) fn open(
        &mut self,
        input: &mut PendingInput,
        text: Reopen,
        waiting: &VecDeque<PendingInput>,
    ) -> io::Result<Start> {
        let (name, size) = (text.path.display().to_string(), text.path.metadata()?.len());
        // Two machines' files can be the same, and the one that was read keeps its record.
        let is_free = |old: &FileRecord| {
            let mut files = waiting
                .iter()
                .filter(|it| it.name == old.name)
                .filter_map(PendingInput::regular_file);
            old.name == name
                || !files.any(|(path, size)| {
                    File::open(path).and_then(|file| old.bytes.begin(&file, size)).unwrap_or(false)
                })
        };
        let found = record::find(&self.earlier, (&name, size), &text, is_free)?;
        let is_unchanged = found.as_ref().is_some_and(|found| found.is_unchanged);
        let (mut record, cursor) = match found {
            Some(Match { number, covered, finished_bytes, .. }) => {
                (self.earlier.remove(number), Cursor::after(covered, finished_bytes))
            }
            None => (self.new_record(&name), Cursor::default()),
        };
        let is_new = record.machine == Machine::Unknown;
        match &record.machine {
            Machine::Unknown => {
                record.machine = input.machine.clone().map_or(Machine::Default, Machine::Named);
            }
            Machine::Default => input.machine = None,
            Machine::Named(machine) => input.machine = Some(machine.clone()),
        }
        record.name = name;
        let start = match (is_unchanged, record.stage) {
            (true, Stage::Finished) => Start::PassOver,
            (_, stage) => Start::At {
                cursor,
                readings: record.readings,
                has_stood_still: is_unchanged && stage == Stage::Waiting,
            },
        };
        let is_identified = is_unchanged && record.body.is_some();
        self.opened.push(OpenedFile { record, text, size, is_identified, first_row: None, is_new });
        Ok(start)
    }

    /// The file that was opened last has given this many more `readings`.
    pub(super) fn advance(&mut self, cursor: &Cursor, readings: usize, stage: Stage) -> Result<()> {
        // Before its first row the record must stay as it was, with the fingerprints that fit it.
        let (Some(file), Some(_)) = (self.opened.last_mut(), cursor.first_row) else {
            return Ok(());
        };
        (file.record.covered, file.record.stage) = (cursor.covered(), stage);
        file.record.readings += readings as u64;
        file.first_row = cursor.first_row;
        if self.is_resumable { file.identify() } else { Ok(()) }
    }

    /// The records to save, for a run that has yet to come to `waiting` more inputs.
    pub(super) fn save(&mut self, waiting: usize) -> Result<Vec<FileRecord>> {
        self.is_resumable = true;
        let forgotten = self.earlier.len().saturating_sub(REMEMBERED + waiting);
        let mut records = self.earlier[forgotten..].to_vec();
        for file in &mut self.opened {
            file.identify()?;
            records.push(file.record.clone());
        }
        Ok(records)
    }

    /// The files that earlier runs left unfinished, and that this run was not given.
    pub(super) fn unfinished(&self) -> impl Iterator<Item = &str> {
        let is_unfinished =
            |it: &&FileRecord| it.stage != Stage::Finished && !it.covered.is_empty();
        self.earlier.iter().filter(is_unfinished).map(|it| &it.name[..])
    }

    /// A file under the name of an earlier one, or a rotated form of it, continues that machine.
    fn new_record(&mut self, name: &str) -> FileRecord {
        let known = self
            .earlier
            .iter()
            .chain(self.opened.iter().filter(|file| !file.is_new).map(|file| &file.record));
        let related = known.filter(|old| is_rotation_of(name, &old.first_name));
        let (first_name, machine) = match related.max_by_key(|old| old.first_name.len()) {
            Some(old) => (old.first_name.clone(), old.machine.clone()),
            None => (name.to_owned(), Machine::Unknown),
        };
        self.earlier.retain(|old| old.name != name || !old.covered.is_empty());
        FileRecord { name: name.to_owned(), first_name, machine, ..FileRecord::default() }
    }
}

impl OpenedFile {
    fn identify(&mut self) -> Result<()> {
        let Some(first_row) = self.first_row else { return Ok(()) };
        if !mem::replace(&mut self.is_identified, true) {
            let bytes = File::open(&self.text.path).and_then(|file| Bytes::of(&file, self.size));
            self.record.bytes = bytes.map_err(|error| Error::from(error).at(&self.record.name))?;
            self.record.body = Body::of(&self.text, first_row);
        }
        Ok(())
    }
}
