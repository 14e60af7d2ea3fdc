//! Tells files from URLs, and keeps a job from writing over a file that it uses.

use std::path::{self, Path, PathBuf};

use same_file::Handle;

use super::Job;
use crate::error::{Error, Result};

/// `place`, if it is a URL rather than a file's name.
///
/// An unknown scheme counts too: an error about a file would show the password.
pub(super) fn url(place: &Path) -> Option<&str> {
    let text = place.to_str()?;
    let (scheme, _) = text.split_once(":/")?;
    (scheme.len() > 1 && !scheme.contains('/')).then_some(text)
}

impl Job {
    pub(crate) fn reads_a_broker(&self) -> bool {
        self.inputs.iter().any(|input| url(input).is_some())
    }

    /// Every file that the job reads.
    pub(crate) fn files_read(&self) -> Vec<PathBuf> {
        let settings = [&self.metadata, &self.overrides, &self.rules].into_iter().flatten();
        self.inputs.iter().chain(&self.train_on).chain(settings).cloned().collect()
    }

    /// Refuses a file to be written that the job also reads, or writes for another purpose.
    pub(crate) fn check_paths(&self) -> Result<()> {
        let outputs = self.outputs.iter().filter(|path| *path != "-" && url(path).is_none());
        let others = [("--rejects", &self.rejects), ("--report", &self.report)];
        let others = others.into_iter().filter_map(|(flag, path)| Some((flag, path.as_ref()?)));
        let mut used = self.files_read();
        for (flag, path) in outputs.map(|path| ("-o", path)).chain(others) {
            refuse_overwriting(flag, path, &used)?;
            used.push(path.clone());
        }
        Ok(())
    }
}

/// Refuses a `path` to write to that is one of the `used` files under any name, even through a link
/// or as standard input.
pub(crate) fn refuse_overwriting(flag: &str, path: &Path, used: &[PathBuf]) -> Result<()> {
    // Only a regular file is opened, since a named pipe would wait for its other end.
    let regular = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let target = regular(path);
    // A file that is not there yet is known by its folder and its name.
    let resolve = |path: &Path| {
        let path = path::absolute(path).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    let is_same = |other: &PathBuf| match &target {
        Some(_) if other == "-" => Handle::stdin().ok() == target,
        Some(_) => regular(other) == target,
        None => {
            !path.exists()
                && other != "-"
                && resolve(path).is_some()
                && resolve(other) == resolve(path)
        }
    };
    if used.iter().any(is_same) {
        let cause = format!("{flag} would overwrite an input or another output; name another file");
        return Err(Error::usage(cause).at(path.display()));
    }
    Ok(())
}

#[cfg(not(feature = "_broker"))]
pub(super) fn no_brokers() -> Error {
    Error::usage("this build has none of the Cargo features mqtt, amqp and kafka")
}
