//! What surrounds every stored checkpoint: a mark, the format's version, and a checksum.

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

const MAGIC: &[u8; 20] = b"streamlearner state\n";
/// The version of a checkpoint's header and layout. The parts within have versions of their own.
const VERSION: u32 = 2;
/// A number beyond this is damage, not a version.
const PLAUSIBLE_VERSIONS: u32 = 1000;

/// Why stored bytes cannot be used.
#[derive(Debug, PartialEq)]
pub(crate) enum Unusable {
    Damaged(&'static str),
    /// A later release wrote them, so they may well be sound and must be left alone.
    Newer(String),
}

/// The start of an envelope. Append the contents, and [`seal`] it.
pub(crate) fn begin() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}

pub(crate) fn seal(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

/// What [`seal`] appends, for an envelope that is written piece by piece.
#[derive(Default)]
pub(super) struct Checksum(Xxh3Default);

impl Checksum {
    pub(super) fn add(&mut self, piece: &[u8]) {
        self.0.update(piece);
    }

    pub(super) fn finish(&self) -> [u8; 8] {
        self.0.digest().to_le_bytes()
    }
}

/// The version and the contents of a sealed envelope.
pub(crate) fn open(bytes: &[u8]) -> Result<(u32, &[u8]), Unusable> {
    let short = || Unusable::Damaged("it is cut short");
    let (sealed, checksum) = bytes.split_last_chunk().ok_or_else(short)?;
    let rest = sealed.strip_prefix(MAGIC).ok_or(Unusable::Damaged("its header is wrong"))?;
    let (version, contents) = rest.split_first_chunk().ok_or_else(short)?;
    match u32::from_le_bytes(*version) {
        version if version > VERSION && version <= PLAUSIBLE_VERSIONS => {
            Err(Unusable::Newer(format!(
                "the state has format {version}, and this StreamLearner reads up to {VERSION}; upgrade it"
            )))
        }
        version @ 1..=VERSION if xxh3_64(sealed) == u64::from_le_bytes(*checksum) => {
            Ok((version, contents))
        }
        _ => Err(Unusable::Damaged("its checksum is wrong")),
    }
}

/// The contents of an envelope that [`open`] has accepted.
pub(super) fn contents(sealed: &[u8]) -> &[u8] {
    &sealed[MAGIC.len() + size_of::<u32>()..sealed.len() - size_of::<u64>()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flipped_bit_and_every_cut_is_noticed() {
        let sealed = seal([begin(), b"contents".to_vec()].concat());
        assert_eq!(open(&sealed), Ok((VERSION, &b"contents"[..])));
        for at in 0..sealed.len() {
            assert!(matches!(open(&sealed[..at]), Err(Unusable::Damaged(_))));
            for bit in 0..8 {
                let mut damaged = sealed.clone();
                damaged[at] ^= 1 << bit;
                assert!(open(&damaged).is_err());
            }
        }
    }
}
