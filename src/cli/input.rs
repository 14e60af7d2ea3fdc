//! The flags that say what to read, and how.

use std::{
    fs::File,
    path::{self, Path, PathBuf},
};

use super::{
    broker,
    console::{self, counted},
    ends::Input,
    output::refuse_overwriting,
    table::{LIMITS, TableArgs},
};
use crate::{
    connector::{Broker, Files, Notice, NoticeKind, Progress},
    error::{Error, ErrorKind, Result},
    format::{MAX_LINE_BYTES, Table, debs::Metadata},
};

/// How many bad rows are shown. The rest are only counted.
const REJECTS_SHOWN: u64 = 5;

#[derive(Debug, clap::Args)]
pub(super) struct InputArgs {
    /// Files to read, plain, .gz or .zst; `-` or nothing for standard input; or one broker,
    /// as mqtt://HOST:PORT/TOPIC, amqp://HOST:PORT/VHOST?queue=NAME or, for `detect` built with
    /// Kafka, kafka://HOST:PORT/TOPIC?group=NAME
    #[arg(value_name = "INPUT", help_heading = None)]
    inputs: Vec<PathBuf>,

    /// Stop at the first malformed row, rather than skip and count it
    #[arg(long, help_heading = "Input")]
    strict: bool,

    /// Write every malformed row here, with its file, line and cause
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    rejects: Option<PathBuf>,

    #[command(flatten)]
    table: TableArgs,

    /// The longest line
    #[arg(long, value_name = "N", default_value_t = MAX_LINE_BYTES, help_heading = LIMITS)]
    max_line_bytes: usize,

    /// Whether the command also reads results.
    #[arg(skip)]
    pub(super) results: bool,
}

impl InputArgs {
    /// Whether any input is named, even `-`.
    pub(super) fn is_given(&self) -> bool {
        !self.inputs.is_empty()
    }

    /// The inputs, with `-` for standard input.
    pub(super) fn paths(&self) -> Vec<PathBuf> {
        if self.inputs.is_empty() { vec!["-".into()] } else { self.inputs.clone() }
    }

    pub(super) fn table(&self) -> Result<Table> {
        let mut table = self.table.table()?;
        table.results = self.results;
        Ok(table)
    }

    /// Refuses a `--rejects` that is one of the command's `other` files, read or written.
    pub(super) fn protect<'a>(&self, other: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        let Some(rejects) = &self.rejects else { return Ok(()) };
        for other in other {
            // An output may not exist yet.
            let same_path = path::absolute(other).ok() == path::absolute(rejects).ok();
            if same_path || refuse_overwriting("--rejects", rejects, &[other.into()]).is_err() {
                let cause = "--rejects would overwrite a file that the run uses; name another";
                return Err(Error::new(ErrorKind::Parameter, cause).at(rejects.display()));
            }
        }
        Ok(())
    }

    /// Opens files or a broker. What is sent to `output` is not read back.
    pub(super) fn open_any(
        &self,
        metadata: Option<&Metadata>,
        threads: usize,
        output: Option<Broker>,
    ) -> Result<Input> {
        Ok(match self.broker(metadata, output)? {
            Some(broker) => Input::Broker(broker.subscribe()?.into()),
            None => Input::Files(self.open(metadata, threads)?.into()),
        })
    }

    /// The broker, if the input is one.
    pub(super) fn broker(
        &self,
        metadata: Option<&Metadata>,
        output: Option<Broker>,
    ) -> Result<Option<Broker>> {
        let url = self.inputs.first().and_then(broker::url).filter(|_| self.inputs.len() == 1);
        let Some(url) = url else { return Ok(None) };
        let mut broker = broker::locate(url)?
            .table(self.table()?)
            .strict(self.strict)
            .on_notice(self.listener());
        if let Some(metadata) = metadata {
            broker = broker.metadata(metadata.clone());
        }
        if let Some(output) = output {
            broker = broker.skipping(&output)?;
        }
        if let Some(path) = &self.rejects {
            // What an earlier run rejected does not come again.
            let file = File::options().create(true).append(true).open(path);
            broker = broker.rejects(file.map_err(|error| Error::from(error).at(path.display()))?);
        }
        Ok(Some(broker))
    }

    pub(super) fn open(&self, metadata: Option<&Metadata>, threads: usize) -> Result<Files> {
        if self.inputs.iter().any(|input| broker::url(input).is_some()) {
            let cause = "a broker must be the only input, of a command that reads live data";
            return Err(Error::new(ErrorKind::Parameter, cause));
        }
        let mut files = Files::builder()
            .paths(self.paths())
            .table(self.table()?)
            .threads(threads)
            .strict(self.strict)
            .max_line_bytes(self.max_line_bytes)
            .on_notice(self.listener());
        if let Some(metadata) = metadata {
            files = files.metadata(metadata.clone());
        }
        if let Some(path) = &self.rejects {
            refuse_overwriting("--rejects", path, &self.paths())?;
            let file = File::create(path).map_err(|error| Error::from(error).at(path.display()))?;
            files = files.rejects(file);
        }
        files.open()
    }

    /// Shows how each input is read, warnings, and the first few bad rows.
    pub(super) fn listener(&self) -> impl FnMut(&Notice<'_>) + Send + 'static {
        let mut rejected = 0;
        let rest = match &self.rejects {
            Some(path) => format!("all are written to {}", path.display()),
            None => "--rejects FILE keeps them all".to_owned(),
        };
        move |notice| match notice.kind() {
            NoticeKind::Understood => console::say(notice),
            NoticeKind::Warning => console::warn(notice),
            NoticeKind::Rejected => {
                rejected += 1;
                if rejected <= REJECTS_SHOWN {
                    console::warn(notice);
                } else if rejected == REJECTS_SHOWN + 1 {
                    console::warn(format_args!("no more malformed rows are shown; {rest}"));
                }
            }
        }
    }
}

/// Says what was left out of the input, if anything.
pub(super) fn report(progress: &Progress) {
    left_out(progress).for_each(console::warn);
}

pub(super) fn left_out(progress: &Progress) -> impl Iterator<Item = String> {
    let counts = [
        (progress.rejected(), "malformed row", ""),
        (progress.missing(), "missing value", " (empty, NaN or infinite)"),
        (progress.unlisted(), "record", " whose machine or sensor is not in the metadata"),
    ];
    let some = counts.into_iter().filter(|&(count, ..)| count > 0);
    some.map(|(count, noun, why)| format!("skipped {}{why}", counted(count, noun)))
}
