//! An entry of the journal, as it is stored: its length, its contents and a checksum.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::stored::as_bytes;
use crate::{
    codec::{self, Found, Tag},
    error::{Error, ErrorKind, Result},
};

const TAG: Tag = Tag { name: "journal", version: 2 };

/// What happened between two commits.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry<'a> {
    /// The source's batches.
    #[serde(serialize_with = "as_bytes")]
    pub(super) recording: &'a [u8],
    pub(super) has_readings: bool,
    /// How many readings reached the models, and how many results they made.
    pub(super) readings: u64,
    pub(super) results: u64,
    /// The sink's state after those results.
    #[serde(serialize_with = "as_bytes")]
    pub(super) sink: &'a [u8],
}

impl<'a> Entry<'a> {
    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let contents = TAG.encode(self)?;
        let length = contents.len() as u64;
        // The complement tells a damaged length from an entry that was cut short.
        let [length, complement, checksum] =
            [length, !length, xxh3_64(&contents)].map(u64::to_le_bytes);
        Ok([&length[..], &complement, &contents, &checksum].concat())
    }

    /// The sound entries at the start of a `journal`, and whether damage follows them.
    ///
    /// An entry that is cut short is no damage: its writer was killed before it acknowledged anything.
    pub(super) fn all(mut journal: &'a [u8]) -> Result<(Vec<Self>, bool)> {
        let mut entries = Vec::new();
        while let Some((length, complement)) = word(&mut journal).zip(word(&mut journal)) {
            if length != !complement {
                return Ok((entries, true));
            }
            let contents = journal.split_off(..usize::try_from(length).unwrap_or(usize::MAX));
            let Some((contents, checksum)) = contents.zip(word(&mut journal)) else { break };
            if xxh3_64(contents) != checksum {
                return Ok((entries, true));
            }
            let Found::Own { form, .. } = TAG.open(contents)? else {
                return Err(Error::new(ErrorKind::State, "the journal has an unknown entry"));
            };
            entries.push(codec::decode(form)?);
        }
        Ok((entries, false))
    }
}

fn word(bytes: &mut &[u8]) -> Option<u64> {
    let (word, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u64::from_le_bytes(*word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_is_no_damage_but_every_flipped_bit_is() {
        let entry = |results| Entry {
            recording: b"ab",
            has_readings: true,
            readings: 2,
            results,
            sink: b"c",
        };
        let first = entry(1).encode().unwrap();
        let journal = [first.clone(), entry(2).encode().unwrap()].concat();
        assert_eq!(Entry::all(&journal).unwrap(), (vec![entry(1), entry(2)], false));
        for at in first.len()..journal.len() {
            assert_eq!(Entry::all(&journal[..at]).unwrap(), (vec![entry(1)], false));
            for bit in 0..8 {
                let mut damaged = journal.clone();
                damaged[at] ^= 1 << bit;
                assert_eq!(Entry::all(&damaged).unwrap(), (vec![entry(1)], true));
            }
        }
    }
}
