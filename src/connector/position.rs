//! The stored forms of how far files and subscriptions have been read.
//!
//! Version 2 of each form has the fields of format 1, behind a tag. To change a form, keep it
//! here for the versions that have it, and convert it to the new one.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::order;
use crate::{
    codec::{self, Found, Tag},
    error::Result,
};

/// What a source saves of its progress.
pub(super) trait Position: Serialize + DeserializeOwned {
    const TAG: Tag;

    /// The position in the untagged bytes of format 1, if they are of this kind.
    fn from_format_1(saved: &[u8]) -> Result<Option<Self>>;

    fn encode(&self) -> Result<Vec<u8>> {
        Self::TAG.encode(self)
    }

    /// The position of this kind in what any source has saved, with or without `InOrder` around
    /// it. If it is of another kind, `warn` is told what is left behind.
    fn find(saved: &[u8], warn: impl FnOnce(&str)) -> Result<Option<Self>> {
        let saved = order::inner_state(saved)?;
        let position = decode(saved)?;
        if position.is_none()
            && let Some(other) = describe(saved)
        {
            warn(&format!("the state's position in {other} is left behind"));
        }
        Ok(position)
    }
}

fn decode<P: Position>(saved: &[u8]) -> Result<Option<P>> {
    match P::TAG.open(saved)? {
        Found::Own { form, .. } => codec::decode(form).map(Some),
        Found::Other { .. } => Ok(None),
        Found::Untagged => P::from_format_1(saved),
    }
}

/// Names the input that `saved` is a position in. A pipe or an iterator has no position.
fn describe(saved: &[u8]) -> Option<String> {
    if let Ok(Some(subscription)) = decode::<StoredSubscription>(saved) {
        return Some(format!("the subscription to {:?}", subscription.filter));
    }
    match decode::<Vec<StoredFile>>(saved).ok().flatten().as_deref() {
        Some([]) => None,
        Some([only]) => Some(format!("the file {:?}", only.name)),
        Some([earlier @ .., last]) => Some(format!("{:?} and {} more", last.name, earlier.len())),
        None => (!saved.is_empty()).then(|| "another kind of source".to_owned()),
    }
}

/// How far one file has been read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredFile {
    pub(super) name: String,
    /// The file's size when it was opened, and the hashes of those bytes and of their end.
    pub(super) size: u64,
    pub(super) hash: u64,
    pub(super) tail_hash: u64,
    pub(super) readings: u64,
    pub(super) finished: bool,
}

impl Position for Vec<StoredFile> {
    const TAG: Tag = Tag { name: "files", version: 2 };

    /// Nothing marks a list of files in format 1, so what does not decode is another source's.
    fn from_format_1(saved: &[u8]) -> Result<Option<Self>> {
        Ok(codec::decode(saved).ok())
    }
}

/// A subscriber's session, the messages that may be delivered again, and each topic's header row.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredSubscription {
    pub(super) client: String,
    pub(super) filter: String,
    pub(super) persistent: bool,
    pub(super) has_connected: bool,
    /// Fingerprints of messages: not acknowledged, acknowledged last, and of earlier connections.
    pub(super) repeats: (Vec<u64>, Vec<u64>, HashMap<u64, u32>),
    pub(super) headers: BTreeMap<String, Vec<u8>>,
}

impl Position for StoredSubscription {
    const TAG: Tag = Tag { name: "subscriber", version: 2 };

    /// Format 1 has a marker, and then the length of the fields before `headers`.
    fn from_format_1(saved: &[u8]) -> Result<Option<Self>> {
        let Some(mut form) = saved.strip_prefix(b"\x0csubscriber 1") else { return Ok(None) };
        codec::take::<usize>(&mut form)?;
        codec::decode(form).map(Some)
    }
}
