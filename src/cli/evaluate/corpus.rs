//! The recordings to score, each with its labels.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::{
    cli::console::{self, counted},
    error::{Error, Result},
    evaluate::{Label, label_file},
};

const EXTENSIONS: [&str; 8] = ["csv", "tsv", "txt", "jsonl", "ndjson", "nt", "gz", "zst"];

pub(super) struct Recording {
    pub(super) path: PathBuf,
    pub(super) name: String,
    /// `None` if they are in a column of the recording.
    pub(super) labels: Option<Vec<Label>>,
}

/// The data files among `inputs` and in their folders, but for the `others` that the run reads.
pub(super) fn find(
    inputs: &[PathBuf],
    others: &[PathBuf],
    labels: Option<&Path>,
) -> Result<Vec<Recording>> {
    let mut recordings = Vec::new();
    for input in inputs {
        input.metadata().map_err(|error| Error::from(error).at(input.display()))?;
        for entry in WalkDir::new(input).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(Error::input)?;
            let (path, named) = (entry.path(), entry.depth() == 0);
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            let is_data = EXTENSIONS.iter().any(|known| extension == *known)
                && !others
                    .iter()
                    .any(|other| same_file::is_same_file(other, path).unwrap_or(false));
            if entry.file_type().is_file() && (named || is_data) {
                let short = path.strip_prefix(input).ok().filter(|_| !named && inputs.len() == 1);
                let name = short.unwrap_or(path).display().to_string();
                recordings.push(Recording { path: path.to_owned(), name, labels: None });
            }
        }
    }
    if recordings.is_empty() {
        let cause = format!("there is no file that ends in .{}", EXTENSIONS.join(", ."));
        return Err(Error::input(cause).at(inputs[0].display()));
    }
    labels.into_iter().try_for_each(|labels| attach(&mut recordings, labels))?;
    Ok(recordings)
}

/// Gives each recording its labels, and drops those that the file does not speak of.
fn attach(recordings: &mut Vec<Recording>, path: &Path) -> Result<()> {
    let file = label_file::read(path)?;
    let mut unused: BTreeSet<_> = file.keys().filter(|name| !name.is_empty()).collect();
    for recording in recordings.iter_mut() {
        let full = std::path::absolute(&recording.path)?;
        // Every path ends with the empty name, whose labels are for all.
        for (name, labels) in file.iter().filter(|(name, _)| full.ends_with(name)) {
            unused.remove(name);
            recording.labels.get_or_insert_default().extend_from_slice(labels);
        }
    }
    let unlabelled: Vec<_> = recordings.extract_if(.., |it| it.labels.is_none()).collect();
    if recordings.is_empty() {
        let example = unused.first().map_or(String::new(), |name| format!(", such as {name:?}"));
        return Err(Error::input(format!("it labels only other files{example}")).at(path.display()));
    }
    let (path, first) = (path.display(), unlabelled.first().map(|it| &it.name));
    for (count, first, why) in [
        (unlabelled.len(), first, format!("that {path} does not label")),
        (unused.len(), unused.first().copied(), format!("that {path} labels but was not given")),
    ] {
        if let Some(first) = first {
            console::warn(format_args!(
                "left out {} {why}: {first}, …",
                counted(count as u64, "file")
            ));
        }
    }
    Ok(())
}
