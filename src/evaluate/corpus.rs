//! Finds the recordings to score, and gives each its labels.

use std::path::{self, Path, PathBuf};

use same_file::is_same_file;
use walkdir::WalkDir;

use super::{Label, label_file};
use crate::{
    error::{Error, Result},
    report::text::counted,
};

const EXTENSIONS: [&str; 8] = ["csv", "tsv", "txt", "jsonl", "ndjson", "nt", "gz", "zst"];

pub(crate) struct Recording {
    pub(crate) path: PathBuf,
    /// What the results call it.
    pub(crate) name: String,
    /// `None` if the labels are in a column of the recording.
    pub(crate) labels: Option<Vec<Label>>,
}

/// The files among `inputs`, and the data files in its folders that are not `excluded`.
pub(crate) fn find(inputs: &[PathBuf], excluded: &[PathBuf]) -> Result<Vec<Recording>> {
    let is_data = |path: &Path| {
        let extension = path.extension().unwrap_or_default();
        EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
            && !excluded.iter().any(|other| is_same_file(other, path).unwrap_or(false))
    };
    let mut recordings = Vec::new();
    for input in inputs {
        input.metadata().map_err(|error| Error::from(error).at(input.display()))?;
        for entry in WalkDir::new(input).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(Error::input)?;
            let (path, named) = (entry.path(), entry.depth() == 0);
            if entry.file_type().is_file() && (named || is_data(path)) {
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
    Ok(recordings)
}

/// Gives each recording its labels from the file at `path`, and drops those that it does not
/// label. Returns a warning for each kind of mismatch between the two.
pub(crate) fn attach_labels(recordings: &mut Vec<Recording>, path: &Path) -> Result<Vec<String>> {
    let file = label_file::read(path)?;
    let mut unused: Vec<_> = file.keys().filter(|name| !name.is_empty()).cloned().collect();
    for recording in recordings.iter_mut() {
        let full = path::absolute(&recording.path)?;
        recording.labels = label_file::labels_of(&file, &full);
        unused.retain(|name| !full.ends_with(name));
    }
    let unlabelled =
        recordings.extract_if(.., |it| it.labels.is_none()).map(|it| it.name).collect();
    if recordings.is_empty() {
        return Err(label_file::only_others(&file).at(path.display()));
    }
    let warning = |(names, why): (Vec<String>, &str)| {
        let (count, first) = (counted(names.len() as u64, "file"), names.first()?);
        Some(format!("left out {count} that {} {why}: {first}, …", path.display()))
    };
    let mismatches = [(unlabelled, "does not label"), (unused, "labels but was not given")];
    Ok(mismatches.into_iter().filter_map(warning).collect())
}
