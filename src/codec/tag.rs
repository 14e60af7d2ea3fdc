//! The tag and version that lead each stored part, so that its form can change.

use serde::Serialize;

use super::bytes::{append, take};
use crate::error::{Error, ErrorKind, Result};

/// Leads a tagged part. No part of format 1, which had no tags, begins like this.
const MARK: &[u8] = b"\xff\xffpart\xff\xff";

/// A kind of stored part, and the version in which this release writes it.
///
/// Version 1 of every part is the untagged form of format 1, so tagged versions start at 2.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tag {
    pub(crate) name: &'static str,
    pub(crate) version: u32,
}

/// What [`Tag::open`] found.
#[derive(Debug, PartialEq)]
pub(crate) enum Found<'a> {
    /// A part of the tag's kind, in its version or an earlier one.
    Own { version: u32, form: &'a [u8] },
    /// A part of another kind, such as a file's offsets where a subscription was expected.
    Other { name: &'a str },
    /// Bytes of format 1, or those of a user's own source or sink.
    Untagged,
}

impl Tag {
    /// The stored `form` of a part, behind this tag.
    pub(crate) fn encode<T: Serialize>(self, form: &T) -> Result<Vec<u8>> {
        let mut bytes = MARK.to_vec();
        append(&(self.name, self.version, form), &mut bytes).map(|()| bytes)
    }

    /// Reads the tag of a saved part, and refuses one that a later release wrote.
    pub(crate) fn open(self, saved: &[u8]) -> Result<Found<'_>> {
        let Some(mut form) = saved.strip_prefix(MARK) else { return Ok(Found::Untagged) };
        let (name, version): (&str, u32) = take(&mut form)?;
        if name != self.name {
            return Ok(Found::Other { name });
        }
        self.check(version).map(|()| Found::Own { version, form })
    }

    /// Refuses a `version` that a later release wrote.
    pub(crate) fn check(self, version: u32) -> Result<()> {
        let Self { name, version: latest } = self;
        if version <= latest {
            return Ok(());
        }
        let cause = format!(
            "the state's part \"{name}\" has version {version}, and this StreamLearner reads up \
             to {latest}; upgrade it"
        );
        Err(Error::new(ErrorKind::State, cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_opens_under_its_own_tag_and_later_versions_of_it() {
        let tag = |name, version| Tag { name, version };
        let saved = tag("files", 3).encode(&7_u8).unwrap();
        assert_eq!(tag("files", 4).open(&saved).unwrap(), Found::Own { version: 3, form: &[7] });
        assert_eq!(tag("order", 2).open(&saved).unwrap(), Found::Other { name: "files" });
        assert_eq!(tag("files", 2).open(&[7]).unwrap(), Found::Untagged);
        assert!(tag("files", 2).open(&saved).unwrap_err().to_string().contains("upgrade"));
    }
}
