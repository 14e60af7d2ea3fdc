//! The files that a benchmark writes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{
    cli::console,
    error::{Error, Result},
    job::refuse_overwriting,
};

/// The paths of the CSV and the SVG file.
pub(super) struct Outputs([PathBuf; 2]);

impl Outputs {
    /// Makes `folder` now, so that a bad one is refused before anything is measured.
    pub(super) fn prepare(folder: &Path, name: &str, inputs: &[PathBuf]) -> Result<Self> {
        fs::create_dir_all(folder).map_err(|error| Error::from(error).at(folder.display()))?;
        let paths = ["csv", "svg"].map(|extension| folder.join(name).with_extension(extension));
        paths.iter().try_for_each(|path| refuse_overwriting("-o", path, inputs))?;
        Ok(Self(paths))
    }

    pub(super) fn write(&self, csv: &str, svg: &str) -> Result<()> {
        for (path, text) in self.0.iter().zip([csv, svg]) {
            fs::write(path, text).map_err(|error| Error::from(error).at(path.display()))?;
        }
        console::say(format_args!("wrote {} and {}", self.0[0].display(), self.0[1].display()));
        Ok(())
    }
}
