//! Entries of a file that is only added to: each has its length, its contents and a checksum.

use xxhash_rust::xxh3::xxh3_64;

pub(crate) fn frame(contents: &[u8]) -> Vec<u8> {
    let length = contents.len() as u64;
    // The complement tells a damaged length from an entry that was cut short.
    let [length, complement, checksum] = [length, !length, xxh3_64(contents)].map(u64::to_le_bytes);
    [&length[..], &complement, contents, &checksum].concat()
}

/// The contents of the sound entries at the start of a `file`, and whether damage follows them.
///
/// An entry that is cut short is no damage: its writer was killed before it acknowledged anything.
pub(crate) fn frames(mut file: &[u8]) -> (Vec<&[u8]>, bool) {
    let mut sound = Vec::new();
    while let Some((length, complement)) = word(&mut file).zip(word(&mut file)) {
        if length != !complement {
            return (sound, true);
        }
        let contents = file.split_off(..usize::try_from(length).unwrap_or(usize::MAX));
        let Some((contents, checksum)) = contents.zip(word(&mut file)) else { break };
        if xxh3_64(contents) != checksum {
            return (sound, true);
        }
        sound.push(contents);
    }
    (sound, false)
}

fn word(bytes: &mut &[u8]) -> Option<u64> {
    let (word, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u64::from_le_bytes(*word))
}
