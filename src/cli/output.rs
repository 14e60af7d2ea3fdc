//! The flags that say where results go.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use same_file::Handle;

use crate::{
    connector::{Opening, Writer},
    error::{Error, ErrorKind, Result},
    format::{Encoder, OutputFormat},
};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputArgs {
    /// Write results here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// How to spell results [default: by the extension of -o, else csv]
    #[arg(long, value_name = "FORMAT")]
    output_format: Option<OutputFormat>,
}

impl OutputArgs {
    pub(super) fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|&path| path != "-")
    }

    pub(super) fn format(&self) -> OutputFormat {
        self.output_format
            .or_else(|| OutputFormat::of_path(self.path()?))
            .unwrap_or(OutputFormat::Csv)
    }

    /// Whether results would be mixed up with a progress bar.
    pub(super) fn is_terminal(&self) -> bool {
        self.path().is_none() && io::stdout().is_terminal()
    }

    pub(super) fn open(
        &self,
        columns: &[impl AsRef<str>],
        inputs: &[PathBuf],
        opening: Opening,
    ) -> Result<Writer> {
        let encoder = Encoder::new(self.format(), columns);
        let Some(path) = self.path() else { return Ok(Writer::stdout(encoder)) };
        refuse_overwriting("-o", path, inputs)?;
        if path.extension().is_some_and(|extension| extension == "gz" || extension == "zst") {
            let cause = "results are not compressed; leave out -o and pipe them to gzip or zstd";
            return Err(Error::new(ErrorKind::Parameter, cause).at(path.display()));
        }
        Writer::file(path, opening, encoder)
    }
}

/// Refuses a `path` to write to that is one of the `inputs` under any name, even through a link
/// or as standard input.
pub(super) fn refuse_overwriting(flag: &str, path: &Path, inputs: &[PathBuf]) -> Result<()> {
    // Opening a named pipe would wait for its other end.
    let regular = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let Some(target) = regular(path) else { return Ok(()) };
    let open = |input: &PathBuf| if input == "-" { Handle::stdin().ok() } else { regular(input) };
    if inputs.iter().filter_map(open).any(|input| input == target) {
        let cause = format!("{flag} would overwrite an input; name another file");
        return Err(Error::new(ErrorKind::Parameter, cause).at(path.display()));
    }
    Ok(())
}
