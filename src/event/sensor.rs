use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    num::NonZeroU64,
    sync::Arc,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// How many bytes of names fit beside their two lengths in a [`Sensor`] of 16 bytes.
const SHORT: usize = 14;

/// A sensor of a machine, identified by the two names.
///
/// Cloning, comparing and hashing one are cheap however long the names are, so every
/// reading carries its own and no table of names has to be kept or cleaned.
#[derive(Clone, PartialEq, Eq)]
pub struct Sensor(Names);

/// Each pair of names has one representation, so derived equality is right.
#[derive(Clone, PartialEq, Eq)]
enum Names {
    Short(Short),
    Long(Arc<Long>),
}

/// As bytes: the machine's length plus 1, both names padded with zeros, the total length plus 1.
///
/// So neither word is zero, and [`Names`] needs no tag byte, around which copies would stall.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Short([NonZeroU64; 2]);

impl Short {
    fn new(machine: &str, name: &str) -> Self {
        let (split, total) = (machine.len(), machine.len() + name.len());
        let mut bytes = [0; SHORT + 2];
        (bytes[0], bytes[SHORT + 1]) = (split as u8 + 1, total as u8 + 1);
        bytes[1..][..split].copy_from_slice(machine.as_bytes());
        bytes[1..][split..total].copy_from_slice(name.as_bytes());
        let words: [u64; 2] = bytemuck::cast(bytes);
        Self(words.map(|word| NonZeroU64::new(word).expect("each holds a length")))
    }

    /// Both names, and the length of the first.
    #[inline]
    fn text(&self) -> (&[u8], usize) {
        let bytes: &[u8] = bytemuck::cast_slice(&self.0);
        (&bytes[1..bytes[SHORT + 1].into()], usize::from(bytes[0]) - 1)
    }

    /// The first eight bytes, with the first lowest.
    #[inline]
    fn front(self) -> u64 {
        u64::from_le(self.0[0].get())
    }
}

#[derive(PartialEq, Eq)]
struct Long {
    hash: u64,
    split: usize,
    text: Box<str>,
}

impl Sensor {
    /// The sensor `name` of `machine`.
    pub fn new(machine: &str, name: &str) -> Self {
        if machine.len() + name.len() <= SHORT {
            return Self(Names::Short(Short::new(machine, name)));
        }
        let (split, text) = (machine.len(), [machine, name].concat().into_boxed_str());
        Self(Names::Long(Arc::new(Long { hash: seeded_hash(machine, name), split, text })))
    }

    /// The machine's name.
    pub fn machine(&self) -> &str {
        self.names().0
    }

    /// The sensor's name within its machine.
    pub fn name(&self) -> &str {
        self.names().1
    }

    /// Like comparing [`machine`](Self::machine)s, but fast enough for every reading.
    #[inline]
    pub(crate) fn same_machine(&self, other: &Self) -> bool {
        if let (Names::Short(ours), Names::Short(theirs)) = (&self.0, &other.0)
            && let bytes @ ..=8 = ours.front() & 0xff
        {
            // The first word holds the machine's length and up to seven bytes of its name.
            return (ours.front() ^ theirs.front()) << (64 - 8 * bytes) == 0;
        }
        self.bytes().0 == other.bytes().0
    }

    /// The machine's name and the sensor's, which is quicker than making strings of them.
    #[inline]
    pub(crate) fn bytes(&self) -> (&[u8], &[u8]) {
        match &self.0 {
            Names::Short(short) => {
                let (text, split) = short.text();
                text.split_at(split)
            }
            Names::Long(long) => long.text.as_bytes().split_at(long.split),
        }
    }

    #[inline]
    pub(crate) fn names(&self) -> (&str, &str) {
        match &self.0 {
            Names::Short(short) => {
                let (text, split) = short.text();
                str::from_utf8(text).expect("copied from two whole strings").split_at(split)
            }
            Names::Long(long) => long.text.split_at(long.split),
        }
    }
}

/// Names come from outside, so their hashes must not be predictable.
fn seeded_hash(machine: &str, name: &str) -> u64 {
    use std::{hash::BuildHasher, sync::LazyLock};
    static SEED: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);
    SEED.hash_one((machine, name))
}

impl Hash for Sensor {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            Names::Short(short) => state.write_u128(bytemuck::cast(short.0.map(NonZeroU64::get))),
            Names::Long(long) => state.write_u64(long.hash),
        }
    }
}

/// By machine, then by name.
impl Ord for Sensor {
    fn cmp(&self, other: &Self) -> Ordering {
        self.names().cmp(&other.names())
    }
}

impl PartialOrd for Sensor {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// As `machine/name`, with control characters escaped, so that it is safe on a terminal.
impl fmt::Display for Sensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (machine, name) = self.names();
        f.pad(&format!("{}/{}", machine.escape_debug(), name.escape_debug()))
    }
}

impl fmt::Debug for Sensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Sensor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.names().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Sensor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (machine, name) = <(String, String)>::deserialize(deserializer)?;
        Ok(Self::new(&machine, &name))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn is_two_words() {
        assert!(size_of::<Sensor>() <= 16);
    }

    #[test]
    fn identity_is_the_pair_of_names_at_every_length() {
        let text = "pümp\0\0station-12";
        let cuts: Vec<_> = (0..=text.len()).filter(|&at| text.is_char_boundary(at)).collect();
        let mut seen = HashSet::new();
        for &end in &cuts {
            for &split in cuts.iter().filter(|&&split| split <= end) {
                let (machine, name) = text[..end].split_at(split);
                let sensor = Sensor::new(machine, name);
                assert_eq!((sensor.machine(), sensor.name()), (machine, name));
                assert!(sensor.same_machine(&Sensor::new(machine, "a rather long other name")));
                assert!(sensor.same_machine(&Sensor::new(machine, "")));
                assert!(!sensor.same_machine(&Sensor::new(&"x".repeat(split.max(1)), name)));
                assert!(seen.insert(sensor));
                assert!(seen.contains(&Sensor::new(machine, name)));
            }
        }
    }

    #[test]
    fn display_escapes_control_characters() {
        assert_eq!(Sensor::new("a\n", "\x1b[2J").to_string(), r"a\n/\u{1b}[2J");
    }
}
