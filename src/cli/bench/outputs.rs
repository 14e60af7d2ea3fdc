//! The files that a benchmark writes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use itertools::Itertools;

use crate::{
    cli::console,
    error::{Error, Result},
    job::refuse_overwriting,
};

pub(super) struct Outputs<const N: usize>([PathBuf; N]);

impl<const N: usize> Outputs<N> {
    /// Makes `folder` now, so that a bad one is refused before anything is measured.
    pub(super) fn prepare(folder: &Path, names: [&str; N], inputs: &[PathBuf]) -> Result<Self> {
        fs::create_dir_all(folder).map_err(|error| Error::from(error).at(folder.display()))?;
        let paths = names.map(|name| folder.join(name));
        paths.iter().try_for_each(|path| refuse_overwriting("-o", path, inputs))?;
        Ok(Self(paths))
    }

    pub(super) fn write(&self, texts: [&str; N]) -> Result<()> {
        for (path, text) in self.0.iter().zip(texts) {
            fs::write(path, text).map_err(|error| Error::from(error).at(path.display()))?;
        }
        console::say(format_args!("wrote {}", self.0.iter().map(|it| it.display()).format(", ")));
        Ok(())
    }
}
