//! `streamlearner bench`.

mod latency;
mod throughput;

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{console, output::refuse_overwriting};
use crate::error::{Error, Result};

/// Measure speed on this machine
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Throughput(Box<throughput::Args>),
    Latency(latency::Args),
}

pub(super) fn run(args: &Args) -> Result<()> {
    match &args.command {
        Command::Throughput(args) => throughput::run(args),
        Command::Latency(args) => latency::run(args),
    }
}

/// The CSV and SVG files that a benchmark writes.
struct Outputs([PathBuf; 2]);

impl Outputs {
    /// Makes `folder` now, so that a bad one is refused before anything is measured.
    fn prepare(folder: &Path, name: &str, inputs: &[PathBuf]) -> Result<Self> {
        fs::create_dir_all(folder).map_err(|error| Error::from(error).at(folder.display()))?;
        let paths = ["csv", "svg"].map(|extension| folder.join(name).with_extension(extension));
        paths.iter().try_for_each(|path| refuse_overwriting("-o", path, inputs))?;
        Ok(Self(paths))
    }

    fn write(&self, csv: &str, svg: &str) -> Result<()> {
        for (path, text) in self.0.iter().zip([csv, svg]) {
            fs::write(path, text).map_err(|error| Error::from(error).at(path.display()))?;
        }
        console::say(format_args!("wrote {} and {}", self.0[0].display(), self.0[1].display()));
        Ok(())
    }
}
