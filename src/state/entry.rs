//! An entry of the journal, as it is stored.

use serde::{Deserialize, Serialize};

use super::stored::as_bytes;
use crate::{
    codec::{self, Found, Tag, frame, frames},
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
        Ok(frame(&TAG.encode(self)?))
    }

    /// The sound entries at the start of a `journal`, and whether damage follows them.
    pub(super) fn all(journal: &'a [u8]) -> Result<(Vec<Self>, bool)> {
        let decode = |contents| match TAG.open(contents)? {
            Found::Own { form, .. } => codec::decode(form),
            _ => Err(Error::new(ErrorKind::State, "the journal has an unknown entry")),
        };
        let (sound, is_damaged) = frames(journal);
        Ok((sound.into_iter().map(decode).collect::<Result<_>>()?, is_damaged))
    }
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
