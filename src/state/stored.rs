//! The contents of a checkpoint in format 2: a header, and then a record for each key.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Signature, envelope};
use crate::{codec, error::Result, event::Timestamp, runtime::KeyEntry};

/// Each part is the bytes that its owner saved, which lead with the owner's tag and version.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Header<'a> {
    pub(super) signature: Signature,
    /// The name of the reset that the run made, for as long as its input has not ended.
    pub(super) reset: Option<&'a str>,
    pub(super) source: &'a [u8],
    pub(super) splitter: &'a [u8],
    pub(super) merger: &'a [u8],
    pub(super) sink: &'a [u8],
    pub(super) clocks: &'a [u8],
}

impl Header<'_> {
    /// The start of a checkpoint. Append the records, and [`envelope::seal`] it.
    pub(super) fn begin(&self) -> Result<Vec<u8>> {
        let mut bytes = envelope::begin();
        codec::append(self, &mut bytes).map(|()| bytes)
    }
}

/// A key and its model. Models are stored by key, never by thread.
#[derive(Serialize, Deserialize)]
pub(super) struct KeyRecord<'a, K> {
    key: K,
    partition: u32,
    clock: u64,
    seen: Option<Timestamp>,
    /// With its length, so that a model of another type cannot misread its neighbour.
    #[serde(serialize_with = "as_bytes")]
    pub(super) model: &'a [u8],
}

/// Serde would otherwise write a slice one byte at a time.
pub(super) fn as_bytes<S: serde::Serializer>(
    bytes: &[u8],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

impl<'a, K> KeyRecord<'a, &'a K> {
    pub(super) fn new(entry: &'a KeyEntry<K>, model: &'a [u8]) -> Self {
        let &KeyEntry { ref key, partition, clock, seen } = entry;
        Self { key, partition, clock, seen, model }
    }
}

impl<'a, K: DeserializeOwned> KeyRecord<'a, K> {
    pub(super) fn all(mut saved: &'a [u8]) -> impl Iterator<Item = Result<Self>> {
        std::iter::from_fn(move || (!saved.is_empty()).then(|| codec::take(&mut saved)))
    }

    pub(super) fn into_entry(self) -> KeyEntry<K> {
        KeyEntry { key: self.key, partition: self.partition, clock: self.clock, seen: self.seen }
    }
}
