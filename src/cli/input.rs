//! The flags that say what to read, and how.

use std::path::PathBuf;

use super::console::{self, counted};
use crate::{
    connector::{Files, NoticeKind, Progress},
    error::Result,
    format::debs::Metadata,
};

/// How many bad rows are shown. The rest are only counted.
const REJECTS_SHOWN: u64 = 5;

#[derive(Debug, clap::Args)]
pub(super) struct InputArgs {
    /// Files to read, plain, .gz or .zst; `-` or nothing for standard input
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// Stop at the first malformed row, rather than skip and count it
    #[arg(long, help_heading = "Input")]
    strict: bool,
}

impl InputArgs {
    /// The inputs, with `-` for standard input.
    pub(super) fn paths(&self) -> Vec<PathBuf> {
        if self.inputs.is_empty() { vec!["-".into()] } else { self.inputs.clone() }
    }

    pub(super) fn open(&self, metadata: Option<&Metadata>, threads: usize) -> Result<Files> {
        let mut files = Files::builder().paths(self.paths()).threads(threads).strict(self.strict);
        if let Some(metadata) = metadata {
            files = files.metadata(metadata.clone());
        }
        let mut rejected = 0;
        files
            .on_notice(move |notice| match notice.kind() {
                NoticeKind::Understood => console::say(notice),
                NoticeKind::Warning => console::warn(notice),
                NoticeKind::Rejected => {
                    rejected += 1;
                    if rejected <= REJECTS_SHOWN {
                        console::warn(format_args!("{notice}; row skipped"));
                    }
                }
            })
            .open()
    }
}

/// Says what was left out of the input, if anything.
pub(super) fn report(progress: &Progress) {
    for (count, noun, why) in [
        (progress.rejected(), "malformed row", ""),
        (progress.missing(), "missing value", " (empty, NaN or infinite)"),
        (progress.unlisted(), "row", " of machines that the metadata does not list"),
    ] {
        if count > 0 {
            console::warn(format_args!("skipped {}{why}", counted(count, noun)));
        }
    }
}
