//! The file of a job's report.

use std::{fs::File, path::Path};

use super::{Job, session::Session};
use crate::{
    error::{Error, Result},
    metrics::Summary,
    report::LocalTime,
};

impl Job {
    /// Finds out before the run, and not after it, whether the page can be written.
    pub(super) fn check_report(&self) -> Result<()> {
        let Some(path) = &self.report else { return Ok(()) };
        let file = File::options().create(true).append(true).open(path);
        file.map(drop).map_err(|error| Error::from(error).at(path.display()))
    }

    /// The zone in which the page shows times.
    pub(crate) fn local_time(&self) -> LocalTime {
        let zone = self.table.timezone.clone();
        zone.map_or_else(LocalTime::default, |it| LocalTime::new(it.clone().into(), it.rules))
    }
}

impl Session<'_> {
    /// Has `write` fill the page at `path`, with warnings of a failed `outcome` and of what was
    /// `left_out` of the input.
    pub(super) fn write_report(
        &self,
        path: &Path,
        outcome: &Result<Summary>,
        left_out: Vec<String>,
        write: impl FnOnce(Vec<String>, File) -> Result<()>,
    ) -> Result<()> {
        let failure = outcome.as_ref().err().map(|error| format!("the run failed: {error}"));
        let warnings = failure.into_iter().chain(left_out).collect();
        let file = File::create(path).map_err(Error::from);
        file.and_then(|file| write(warnings, file)).map_err(|error| error.at(path.display()))?;
        self.messages.say(format_args!("wrote the report to {}", path.display()));
        Ok(())
    }
}
