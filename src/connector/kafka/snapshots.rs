//! Snapshots as the records of a compacted topic.
//!
//! No two writers ever use the same key, so neither can overwrite the other. A reader takes the
//! whole snapshot that has got furthest, and a writer deletes only those behind one that it knows
//! to be whole. So the best snapshot is never deleted, a half-written one is never used, and a
//! former owner that writes late changes nothing.

use std::{collections::BTreeMap, fmt};

/// Names a snapshot of a partition, and orders it among the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version {
    /// The cursor's position, which as a rule is the offset of the next message to read.
    pub(super) offset: i64,
    /// Rises with every snapshot, even if the offset does not.
    pub(super) serial: u64,
    pub(super) writer: u64,
    pub(super) pieces: usize,
}

/// The key of one piece of a snapshot: `PARTITION/OFFSET/SERIAL/WRITER/PIECE/PIECES`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Key {
    pub(super) partition: i32,
    pub(super) version: Version,
    pub(super) piece: usize,
}

impl Key {
    pub(super) fn parse(key: &[u8]) -> Option<Self> {
        let parts: Vec<_> = str::from_utf8(key).ok()?.split('/').collect();
        let [partition, offset, serial, writer, piece, pieces] = parts[..] else { return None };
        let (offset, serial) = (offset.parse().ok()?, serial.parse().ok()?);
        let version =
            Version { offset, serial, writer: writer.parse().ok()?, pieces: pieces.parse().ok()? };
        let piece = piece.parse().ok().filter(|&piece| piece < version.pieces)?;
        Some(Self { partition: partition.parse().ok()?, version, piece })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { partition, version: Version { offset, serial, writer, pieces }, piece } = self;
        write!(f, "{partition}/{offset}/{serial}/{writer}/{piece}/{pieces}")
    }
}

/// The snapshots of one partition that have not been deleted, whole or not.
#[derive(Debug, Default)]
pub(super) struct SnapshotSet(BTreeMap<Version, BTreeMap<usize, Vec<u8>>>);

impl SnapshotSet {
    /// Takes the topic's next record for this partition. One with no payload is a deletion.
    pub(super) fn read(&mut self, key: Key, payload: Option<&[u8]>) {
        let pieces = self.0.entry(key.version).or_default();
        match payload {
            Some(payload) => pieces.insert(key.piece, payload.to_vec()),
            None => pieces.remove(&key.piece),
        };
        if pieces.is_empty() {
            self.0.remove(&key.version);
        }
    }

    /// The whole snapshots, the best first.
    pub(super) fn whole(&self) -> impl Iterator<Item = (Version, Vec<u8>)> {
        let whole = self.0.iter().rev().filter(|(version, pieces)| pieces.len() == version.pieces);
        whole.map(|(&version, pieces)| {
            (version, Vec::from_iter(pieces.values().map(Vec::as_slice)).concat())
        })
    }

    pub(super) fn versions(&self) -> Vec<Version> {
        self.0.keys().copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Record = (Key, Option<Vec<u8>>);

    /// What a writer sends that starts from nothing, and saves at each of these offsets.
    fn records(writer: u64, offsets: &[i64]) -> Vec<Record> {
        let (mut records, mut before) = (Vec::new(), Vec::new());
        for (serial, &offset) in (1..).zip(offsets) {
            let version = Version { offset, serial, writer, pieces: 3 };
            let keys: Vec<_> = (0..3).map(|piece| Key { partition: 0, version, piece }).collect();
            records
                .extend(keys.iter().map(|&key| (key, Some(vec![offset as u8, key.piece as u8]))));
            records.extend(std::mem::replace(&mut before, keys).into_iter().map(|key| (key, None)));
        }
        records
    }

    #[test]
    fn the_furthest_whole_snapshot_wins_however_writers_interleave_die_or_are_compacted() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut writers = [records(1, &[10, 20, 30]), records(2, &[15, 25, 40])];
            let mut log = Vec::new();
            for _ in 0..random.usize(..32) {
                let writer = &mut writers[random.usize(..2)];
                log.extend((!writer.is_empty()).then(|| writer.remove(0)));
            }
            let finished = log.iter().filter(|(key, payload)| key.piece == 2 && payload.is_some());
            let furthest = finished.map(|(key, _)| key.version.offset as u8).max();

            let mut set = SnapshotSet::default();
            for (at, (key, payload)) in log.iter().enumerate() {
                let superseded = log[at + 1..].iter().any(|(later, _)| later == key);
                if !(superseded && random.bool()) {
                    set.read(Key::parse(key.to_string().as_bytes()).unwrap(), payload.as_deref());
                }
            }
            let best = set.whole().next().map(|(_, bytes)| bytes);
            assert_eq!(best, furthest.map(|at| vec![at, 0, at, 1, at, 2]));
        }
    }
}
