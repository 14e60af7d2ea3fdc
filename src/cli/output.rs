//! The flags that say where results go.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use same_file::Handle;

use super::{
    broker::{self, Messages},
    ends::Output,
};
use crate::{
    connector::{Broker, Opening, Writer},
    error::{Error, ErrorKind, Result},
    format::{Encoder, OutputFormat},
};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputArgs {
    /// Write results to this file or broker, not to standard output
    #[arg(short, long, value_name = "FILE|URL")]
    output: Option<PathBuf>,

    /// How to spell results [default: by the extension of -o, else csv; jsonl for a broker]
    #[arg(long, value_name = "FORMAT")]
    output_format: Option<OutputFormat>,

    /// Whether the rows are readings, for a detector to learn from.
    #[arg(skip)]
    #[cfg_attr(not(feature = "kafka"), expect(dead_code))]
    readings: bool,
}

impl OutputArgs {
    pub(super) fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|&path| path != "-" && self.url().is_none())
    }

    fn url(&self) -> Option<&str> {
        broker::url(self.output.as_ref()?)
    }

    pub(super) fn broker(&self) -> Result<Option<Broker>> {
        self.url().map(broker::locate).transpose()
    }

    pub(super) fn format(&self) -> OutputFormat {
        self.output_format.unwrap_or_else(|| match self.url() {
            Some(url) if broker::is_challenge(url) => OutputFormat::Ntriples,
            // A message has no header to name its cells.
            Some(_) => OutputFormat::Jsonl,
            None => self.path().and_then(OutputFormat::of_path).unwrap_or(OutputFormat::Csv),
        })
    }

    /// The same, with `format` unless the flag or the file's name gives one.
    pub(super) fn or_format(&self, format: OutputFormat) -> Self {
        let given = self.output_format.or(self.path().and_then(OutputFormat::of_path));
        Self { output: self.output.clone(), output_format: given.or(Some(format)), ..*self }
    }

    pub(super) fn of_readings(self) -> Self {
        Self { readings: true, ..self }
    }

    /// Whether results would be mixed up with a progress bar.
    pub(super) fn is_terminal(&self) -> bool {
        self.path().is_none() && self.url().is_none() && io::stdout().is_terminal()
    }

    pub(super) fn open(
        &self,
        columns: &[impl AsRef<str>],
        inputs: &[PathBuf],
        opening: Opening,
    ) -> Result<Output> {
        let encoder = Encoder::new(self.format(), columns);
        if let Some(broker) = self.broker()? {
            #[cfg(feature = "kafka")]
            if broker.is_kafka() {
                return super::kafka::KeyedMessages::open(broker, encoder, self.readings)
                    .map(Output::Kafka);
            }
            return Messages::open(broker, encoder).map(Output::Broker);
        }
        let Some(path) = self.path() else { return Ok(Output::File(Writer::stdout(encoder))) };
        refuse_overwriting("-o", path, inputs)?;
        if path.extension().is_some_and(|extension| extension == "gz" || extension == "zst") {
            let cause = "results are not compressed; leave out -o and pipe them to gzip or zstd";
            return Err(Error::new(ErrorKind::Parameter, cause).at(path.display()));
        }
        Writer::file(path, opening, encoder).map(Output::File)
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
