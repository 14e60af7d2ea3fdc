//! The stored forms of how far files and subscriptions have been read.
//!
//! Version 2 of each form has the fields of format 1, behind a tag. To change a form, keep it
//! here for the versions that have it, and convert it to the new one.

use serde::{Serialize, de::DeserializeOwned};

use super::{
    files::{FileV2, StoredFiles},
    order,
    subscription::{StoredSubscription, SubscriptionV2},
};
use crate::{
    codec::{self, Found, Tag},
    error::Result,
};

/// What a source saves of its progress.
pub(super) trait Position: Serialize + DeserializeOwned {
    const TAG: Tag;

    /// The position in the untagged bytes of format 1, if they are of this kind.
    fn from_format_1(saved: &[u8]) -> Result<Option<Self>>;

    /// The position in the `form` of a `version` from 2 on.
    fn from_version(version: u32, form: &[u8]) -> Result<Self>;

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
        Found::Own { version, form } => P::from_version(version, form).map(Some),
        Found::Other { .. } => Ok(None),
        Found::Untagged => P::from_format_1(saved),
    }
}

/// Names the input that `saved` is a position in. A pipe or an iterator has no position.
fn describe(saved: &[u8]) -> Option<String> {
    if let Ok(Some(subscription)) = decode::<StoredSubscription>(saved) {
        return Some(format!("the subscription to {:?}", subscription.session.filter));
    }
    let files = decode::<StoredFiles>(saved).ok().flatten();
    match files.as_ref().map(StoredFiles::names).as_deref() {
        Some([]) => None,
        Some([only]) => Some(format!("the file {only:?}")),
        Some([earlier @ .., last]) => Some(format!("{last:?} and {} more", earlier.len())),
        None => (!saved.is_empty()).then(|| "another kind of source".to_owned()),
    }
}

impl Position for StoredFiles {
    const TAG: Tag = Tag { name: "files", version: 3 };

    /// Nothing marks a list of files in format 1, so what does not decode is another source's.
    fn from_format_1(saved: &[u8]) -> Result<Option<Self>> {
        Ok(Self::from_version(2, saved).ok())
    }

    fn from_version(version: u32, form: &[u8]) -> Result<Self> {
        match version {
            2 => codec::decode::<Vec<FileV2>>(form).map(Self::from),
            _ => codec::decode(form),
        }
    }
}

impl Position for StoredSubscription {
    const TAG: Tag = Tag { name: "subscriber", version: 3 };

    /// Format 1 has a marker, and then the length of the fields before `headers`.
    fn from_format_1(saved: &[u8]) -> Result<Option<Self>> {
        let Some(mut form) = saved.strip_prefix(b"\x0csubscriber 1") else { return Ok(None) };
        codec::take::<usize>(&mut form)?;
        Self::from_version(2, form).map(Some)
    }

    fn from_version(version: u32, form: &[u8]) -> Result<Self> {
        match version {
            2 => codec::decode::<SubscriptionV2>(form).map(Self::from),
            _ => codec::decode(form),
        }
    }
}
