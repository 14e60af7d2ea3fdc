//! `--report`: a page that is gathered on the results' way to the sink.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use super::{console, output::refuse_overwriting};
use crate::{
    error::{Error, Result},
    model::{Emit, Finding},
    report::Report,
    runtime::Sink,
};

#[derive(Debug, clap::Args)]
pub(super) struct ReportArgs {
    /// Also write a page with the incidents, and a plot of each affected sensor
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    report: Option<PathBuf>,
}

impl ReportArgs {
    pub(super) fn path(&self) -> Option<&Path> {
        self.report.as_deref()
    }

    /// Finds out before the run whether the page can be written, and is none of its other `files`.
    pub(super) fn check<'a>(&self, files: impl Iterator<Item = &'a Path>) -> Result<()> {
        let Some(path) = self.path() else { return Ok(()) };
        let opened = File::options().create(true).append(true).open(path);
        opened.map_err(|error| Error::from(error).at(path.display()))?;
        refuse_overwriting("--report", path, &files.map(Path::to_owned).collect::<Vec<_>>())
    }

    /// Puts the page in front of `sink`, which is to get only the rows that `emit` asks for.
    pub(super) fn gather<W>(&self, sink: W, emit: Emit, about: String) -> Gathering<W> {
        Gathering { sink, emit, page: self.report.as_ref().map(|_| Report::new(about)) }
    }

    pub(super) fn write<W>(&self, gathered: Gathering<W>, notes: Vec<String>) -> Result<()> {
        let (Some(path), Some(mut page)) = (self.path(), gathered.page) else { return Ok(()) };
        notes.into_iter().for_each(|note| page.warn(note));
        let written =
            File::create(path).map_err(Error::from).and_then(|file| page.write_html(file));
        written.map_err(|error| error.at(path.display()))?;
        console::say(format_args!("wrote the report to {}", path.display()));
        Ok(())
    }
}

pub(super) struct Gathering<W> {
    sink: W,
    emit: Emit,
    page: Option<Report>,
}

impl<W: Sink<Finding>> Sink<Finding> for Gathering<W> {
    #[inline]
    fn write(&mut self, finding: Finding) -> Result<()> {
        let Some(page) = &mut self.page else { return self.sink.write(finding) };
        page.add(&finding);
        let asked_for = match (self.emit, finding.incident()) {
            (emit, Some(_)) => emit == Emit::Incidents,
            (Emit::Anomalies, None) => finding.verdict().is_some_and(|it| it.is_anomaly()),
            (emit, None) => emit == Emit::Scores,
        };
        if asked_for { self.sink.write(finding) } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.sink.flush()
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.sink.save()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.sink.restore(saved)
    }
}
