//! Words that say which state a machine is in, and the numbers that they are read as.
//!
//! A word's number depends on nothing but the word, since saved models have learnt it. So no
//! entry here may ever change, move or be added: a new one would take a word's number away.

use xxhash_rust::xxh3::xxh3_64;

/// Read as 0 and 1.
const PAIRS: [[&str; 2]; 9] = [
    ["off", "on"],
    ["closed", "open"],
    ["no", "yes"],
    ["inactive", "active"],
    ["disabled", "enabled"],
    ["aus", "ein"],
    ["zu", "auf"],
    ["geschlossen", "offen"],
    ["nein", "ja"],
];

/// Numbered from 2. Words that mean the same have their own numbers, as one column may use both.
#[rustfmt::skip]
const MODES: [&str; 30] = [
    "stop", "run", "idle", "fault", "stopped", "running", "standby", "start", "starting",
    "stopping", "startup", "shutdown", "alarm", "error", "trip", "tripped", "auto", "manual",
    "setup", "maintenance", "paused", "opening", "closing", "heat", "cool", "heating", "cooling",
    "betrieb", "stillstand", "störung",
];

/// Any other word has a number in this range, by its hash.
const OTHER_WORDS: std::ops::Range<u64> = 100..10_000;

/// A column with more different words than this holds no state.
pub(super) const MAX_STATES: usize = 16;

/// The number of `word`, if it is a usual name of a state, in any letter case.
pub(crate) fn known(word: &[u8]) -> Option<u32> {
    let is_word = |known: &&str| word.eq_ignore_ascii_case(known.as_bytes());
    let pair = PAIRS.iter().find_map(|pair| pair.iter().position(is_word));
    pair.or_else(|| Some(2 + MODES.iter().position(is_word)?)).map(|number| number as u32)
}

/// The number of any `word`, in any letter case.
pub(crate) fn number(word: &[u8]) -> u32 {
    known(word).unwrap_or_else(|| {
        let word = String::from_utf8_lossy(word).to_lowercase();
        let hashed = || OTHER_WORDS.start + xxh3_64(word.as_bytes()) % OTHER_WORDS.count() as u64;
        known(word.as_bytes()).unwrap_or_else(|| hashed() as u32)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_numbers_never_change() {
        let words = ["OFF", "Open", "yes", "STOP", "run", "Fault", "STÖRUNG", "purge", "PURGE"];
        assert_eq!(words.map(|word| number(word.as_bytes())), [0, 1, 1, 2, 3, 5, 31, 6065, 6065]);
    }
}
