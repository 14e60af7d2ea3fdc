//! What is remembered of a file from run to run, and how the file is found again.

use std::{
    cmp::Reverse,
    fs::File,
    io::{self, Read},
};

use super::{
    cursor::Covered,
    fingerprint::{Body, Bytes, find_bodies, find_unpacked},
    machines::is_rotation_of,
};
use crate::format::{HEAD_BYTES, Reopen, is_packed};

/// Rows that take this many bytes are in no other file by chance. Fewer count only at their old
/// place below their old header, or under a related name if they hold at least a time and a value.
const TELLING_BYTES: u64 = 4096;
const ROW_BYTES: u64 = 12;

#[derive(Clone, Debug, Default)]
pub(super) struct FileRecord {
    /// What the file was called when it was last given, and when it was first.
    pub(super) name: String,
    pub(super) first_name: String,
    pub(super) machine: Machine,
    pub(super) bytes: Bytes,
    pub(super) body: Option<Body>,
    pub(super) covered: Covered,
    /// How many readings it has given, for messages.
    pub(super) readings: u64,
    pub(super) stage: Stage,
}

/// The machine of a file's rows that name none.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Machine {
    /// An earlier version did not record it.
    #[default]
    Unknown,
    /// That of a single input.
    Default,
    Named(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Stage {
    #[default]
    Begun,
    /// All has been read but the last line, which seemed unfinished.
    Waiting,
    Finished,
}

/// A file that is the one of a record, or goes on from it.
pub(super) struct Match {
    /// The record's index.
    pub(super) number: usize,
    /// The rows that were read, at the positions that they have now.
    pub(super) covered: Covered,
    /// Whether the file has just the bytes that it had.
    pub(super) is_unchanged: bool,
    /// How much of the text was read to its end, if the file's bytes tell that.
    pub(super) finished_bytes: Option<u64>,
}

impl Match {
    fn changed(number: usize, covered: Covered) -> Self {
        Self { number, covered, is_unchanged: false, finished_bytes: None }
    }
}

/// The record that fits the file `name`: that of its name, or else the longest.
///
/// `is_free` says whether a record may be taken for this file, and is asked only if it fits.
pub(super) fn find(
    records: &[FileRecord],
    (name, size): (&str, u64),
    text: &Reopen,
    is_free: impl Fn(&FileRecord) -> bool,
) -> io::Result<Option<Match>> {
    let mut candidates: Vec<_> = records.iter().enumerate().collect();
    candidates.retain(|(_, old)| !old.covered.is_empty());
    candidates.sort_by_key(|(_, old)| (old.name != name, Reverse(old.bytes.size)));

    let (file, mut head) = (File::open(&text.path)?, Vec::new());
    (&file).take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    let packed = text.converted.is_none() && is_packed(&head[..])?;
    let is_utf8 = !packed && head.utf8_chunks().nth(1).is_none() && !head.contains(&0);
    // A workbook's bytes do not show which of its sheets was read.
    let is_sheet = text.converted.as_ref().is_some_and(|it| it.sheet.is_some());
    for &(number, old) in candidates.iter().filter(|_| !is_sheet) {
        if old.bytes.begin(&file, size)? && is_free(old) {
            let is_finished = is_utf8 && old.stage == Stage::Finished;
            return Ok(Some(Match {
                number,
                covered: old.covered.clone(),
                is_unchanged: old.bytes.size == size,
                finished_bytes: is_finished.then_some(old.bytes.size),
            }));
        }
    }

    let bodies: Vec<_> = candidates.iter().filter_map(|&(at, old)| Some((at, old.body?))).collect();
    let found = if bodies.is_empty() { Default::default() } else { find_bodies(text, &bodies) };
    for (number, body) in bodies {
        let (old, Some(&start)) = (&records[number], found.get(&number)) else { continue };
        let least = if is_rotation_of(name, &old.first_name) { ROW_BYTES } else { TELLING_BYTES };
        let can_move = body.is_movable && matches!(old.covered, Covered::Rows(_))
            || start.offset == body.start.offset;
        if (start == body.start || can_move && body.length >= least) && is_free(old) {
            let covered = old.covered.clone().moved(body.start.offset, start.offset);
            return Ok(Some(Match::changed(number, covered)));
        }
    }

    // A record of an earlier version has no body, but its file may have been packed since.
    candidates.retain(|(_, old)| packed && old.body.is_none());
    if candidates.is_empty() {
        return Ok(None);
    }
    let plain = candidates.iter().map(|&(number, old)| (number, old.bytes)).collect();
    // The decoder will report damage, with its line.
    let found = find_unpacked(text, plain).unwrap_or_default();
    let fits = candidates.into_iter().find(|(number, old)| found.contains(number) && is_free(old));
    Ok(fits.map(|(number, old)| Match::changed(number, old.covered.clone())))
}
