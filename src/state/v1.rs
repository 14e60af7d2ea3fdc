//! Format 1, frozen. This module only converts its checkpoints to format 2.
//!
//! The parts within had no tags. They are passed on as they are, and their owners read them as
//! version 1. A key's record has the same layout in both formats.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Signature, envelope,
    stored::{Header, KeyRecord},
};
use crate::{
    codec,
    error::{Error, Result},
    event::Sensor,
    model::{Adaptive, Debs, Incremental, detector_offset_v1},
    runtime::{Clocks, ClocksV2},
};

#[derive(Deserialize)]
struct FolderHeader<'a> {
    description: &'a str,
    reset: Option<&'a str>,
    source: &'a [u8],
    splitter: &'a [u8],
    merger: &'a [u8],
    sink: &'a [u8],
    clocks: ClocksV2,
}

/// Converts the `contents` of a checkpoint in a folder.
pub(super) fn upgrade(mut contents: &[u8]) -> Result<Vec<u8>> {
    let FolderHeader { description, reset, source, splitter, merger, sink, clocks } =
        codec::take(&mut contents)?;
    let (signature, clocks) = (Signature::named(description), &Clocks::from(clocks).save()?);
    let header = Header { signature, reset, source, splitter, merger, sink, clocks };
    convert(header, description, contents)
}

/// Converts the `contents` of a Kafka partition's snapshot, whose group has this `description`.
#[cfg(feature = "kafka")]
pub(crate) fn upgrade_partition(contents: &[u8], description: &str) -> Result<Vec<u8>> {
    // The next offset, the decoder's state and the held readings are the source's part.
    let mut rest = contents;
    let _: (Option<i64>, &[u8], &[u8]) = codec::take(&mut rest)?;
    let source = &contents[..contents.len() - rest.len()];
    let clocks = &Clocks::from(codec::take::<ClocksV2>(&mut rest)?).save()?;
    let signature = Signature::named(description);
    convert(Header { signature, source, clocks, ..Header::default() }, description, rest)
}

/// The settings that a `description` stood for. The command's read "model adaptive", or
/// "model debs, window 10, clusters from metadata, …", or "rules".
pub(crate) fn signature(description: &str) -> Signature {
    if description == "rules" {
        return Signature::named(description).with("model", "rules");
    }
    if variant(description).is_none() {
        return Signature::named(description);
    }
    let settings = description.split(", ").filter_map(|setting| setting.split_once(' '));
    settings.fold(Signature::default(), |all, (setting, value)| all.with(setting, value))
}

/// Rewrites a detector's bytes in its current, tagged form.
type Retag = fn(&[u8]) -> Result<Vec<u8>>;

/// The command kept each detector in an enum. This is its variant's byte, and its conversion.
fn variant(description: &str) -> Option<(u8, Retag)> {
    fn retag<D: Serialize + DeserializeOwned>(bytes: &[u8]) -> Result<Vec<u8>> {
        codec::encode(&codec::decode::<D>(bytes)?)
    }
    match description.split(", ").next()? {
        "model debs" => Some((0, retag::<Debs>)),
        "model adaptive" => Some((1, retag::<Adaptive>)),
        "model incremental" => Some((2, retag::<Incremental>)),
        _ => None,
    }
}

fn convert(header: Header<'_>, description: &str, records: &[u8]) -> Result<Vec<u8>> {
    // A program could give the command's very description, so the records have the last word.
    let (signature, records) = match variant(description).map(|it| unwrap_detectors(records, it)) {
        Some(Ok(records)) => (signature(description), records),
        Some(Err(_)) => (header.signature, records.to_vec()),
        None => (signature(description), records.to_vec()),
    };
    let mut bytes = Header { signature, ..header }.begin()?;
    bytes.extend(records);
    Ok(envelope::seal(bytes))
}

/// Takes the variant's byte out of each record, which leaves what a library's `Detect` saved.
fn unwrap_detectors(records: &[u8], (byte, retag): (u8, Retag)) -> Result<Vec<u8>> {
    let mut converted = Vec::new();
    for record in KeyRecord::<Sensor>::all(records) {
        let mut record = record?;
        let (before, rest) = record.model.split_at(detector_offset_v1(record.model)?);
        let detector =
            rest.strip_prefix(&[byte]).ok_or_else(|| Error::other("not the command's"))?;
        let model = [before, &retag(detector)?].concat();
        record.model = &model;
        codec::append(&record, &mut converted)?;
    }
    Ok(converted)
}
