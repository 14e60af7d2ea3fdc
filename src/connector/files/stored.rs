//! The stored forms of how far files have been read.

use serde::{Deserialize, Serialize};

use super::{
    cursor::Covered,
    fingerprint::{Body, Bytes, Place},
    record::{FileRecord, Machine, Stage},
};
use crate::{
    codec::{forms, retired_forms},
    connector::writer::Mark,
};

#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::connector) struct StoredFiles {
    pub(super) files: Vec<FileRecord>,
    /// Where the file of rejected rows stood.
    pub(super) rejects: Option<Mark>,
}

impl StoredFiles {
    pub(in crate::connector) fn names(&self) -> Vec<&str> {
        self.files.iter().map(|file| &file.name[..]).collect()
    }
}

forms! {
    struct FileRecord {
        name: String, first_name: String, machine: Machine, bytes: Bytes, body: Option<Body>,
        covered: Covered, readings: u64, stage: Stage,
    }
    enum Machine { Unknown, Default, Named(String) }
    struct Bytes { size: u64, hash: u64, tail_hash: u64 }
    struct Body { start: Place, length: u64, first: u64, sum: u64, is_movable: bool }
    struct Place { offset: u64, sum: u64 }
    enum Covered { Rows(Vec<(u64, u64)>), Readings(u64) }
    enum Stage { Begun, Waiting, Finished }
}

retired_forms! {
    /// Also the form of format 1, which has no tag.
    pub(in crate::connector) struct FileV2 { name: String, bytes: Bytes, readings: u64, finished: bool }
}

impl From<Vec<FileV2>> for StoredFiles {
    fn from(files: Vec<FileV2>) -> Self {
        // Which run had which files was not recorded, but a lone file was surely a single input.
        let machine = if files.len() == 1 { Machine::Default } else { Machine::Unknown };
        let files =
            files.into_iter().map(|FileV2 { name, bytes, readings, finished }| FileRecord {
                first_name: name.clone(),
                name,
                machine: machine.clone(),
                bytes,
                body: None,
                covered: Covered::Readings(readings),
                readings,
                stage: if finished { Stage::Finished } else { Stage::Begun },
            });
        Self { files: files.collect(), rejects: None }
    }
}
