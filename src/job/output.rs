//! Opens a job's outputs, each by its name: standard output, a file or a broker.

use std::{
    io::{self, IsTerminal},
    path::Path,
};

use super::{paths::url, session::Session};
use crate::{
    connector::{Opening, Writer},
    error::{Error, Result},
    format::{Encoder, OutputFormat, Row},
    runtime::sink::Tee,
};

/// Extensions of formats that are not written, though a user may expect them to be.
const OTHER_FORMATS: &str = "xlsx xlsm xls ods db sqlite sqlite3 duckdb parquet arrow feather avro orc h5 hdf5 mat pkl tsv xml html pdf zip";

/// The rows that a job writes.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub(super) columns: &'static [&'static str],
    /// Whether they are readings, for a detector to learn from.
    pub(super) readings: bool,
    /// The error for N-Triples, if these rows cannot be said in them.
    pub(super) no_triples: Option<&'static str>,
}

impl<'a> Session<'a> {
    /// Refuses a format that cannot say these `rows`, before any file is touched.
    pub(super) fn check_formats(&self, rows: Rows) -> Result<()> {
        for output in &self.job.outputs {
            if let (Some(cause), OutputFormat::Ntriples) =
                (rows.no_triples, self.format_of(output, rows))
            {
                return Err(Error::usage(cause));
            }
            if url(output).is_none()
                && output.extension().is_some_and(|it| it == "gz" || it == "zst")
            {
                let cause =
                    "results are not compressed; leave out -o and pipe them to gzip or zstd";
                return Err(Error::usage(cause).at(output.display()));
            }
            if !self.format_of(output, rows).has_lines() {
                self.check_whole_file(output)?;
            }
            let is_misnamed = self.job.output_format.is_none()
                && url(output).is_none()
                && OutputFormat::of_path(output).is_none();
            let extension = output.extension().unwrap_or_default();
            if is_misnamed && OTHER_FORMATS.split(' ').any(|it| extension.eq_ignore_ascii_case(it))
            {
                self.messages.warn(format_args!(
                    "{} is written as {}, whatever its name says; --output-format lists the formats",
                    output.display(),
                    if rows.readings { "JSON Lines" } else { "CSV" },
                ));
            }
        }
        Ok(())
    }

    /// A Parquet file can be read only once it has ended, so nothing in it is safe before that.
    fn check_whole_file(&self, output: &Path) -> Result<()> {
        let is_for_brokers = self.job.inputs.iter().any(|input| url(input).is_some());
        Err(Error::usage(match url(output) {
            Some(_) => "Parquet is a format of files; send jsonl or line-protocol to a broker",
            None if self.job.state.is_some() || is_for_brokers => {
                "a Parquet file is unreadable until the run ends and cannot be added to, so results \
                 could be lost; with --state or a broker, write csv, jsonl or line-protocol"
            }
            None if output == "-" && io::stdout().is_terminal() => {
                "Parquet is not for a terminal; name a file with -o"
            }
            None => return Ok(()),
        }))
    }

    pub(super) fn open_outputs<R: Row + 'a>(
        &mut self,
        rows: Rows,
        opening: Opening,
    ) -> Result<Tee<'a, R>> {
        let mut sinks = Tee::new();
        for output in &self.job.outputs {
            let encoder = Encoder::new(self.format_of(output, rows), rows.columns);
            sinks = match url(output) {
                #[cfg(feature = "_broker")]
                Some(url) => {
                    let broker = super::broker::locate(url, &self.messages)?;
                    let from_broker = self.status.input().is_some();
                    let link;
                    (sinks, link) =
                        broker.send_rows(sinks, encoder, rows.readings, from_broker, &self.stop)?;
                    self.status.add_link("output", link);
                    sinks
                }
                #[cfg(not(feature = "_broker"))]
                Some(_) => return Err(super::paths::no_brokers()),
                None if output == "-" => sinks.and_named("-".into(), Writer::stdout(encoder)),
                None => sinks.and_named(
                    output.display().to_string(),
                    Writer::file(output, opening, encoder)?,
                ),
            };
        }
        Ok(sinks)
    }

    fn format_of(&self, output: &Path, rows: Rows) -> OutputFormat {
        self.job.output_format.unwrap_or_else(|| match url(output) {
            #[cfg(feature = "_broker")]
            Some(url)
                if !rows.readings
                    && crate::connector::Address::parse(url).is_ok_and(|it| it.is_challenge()) =>
            {
                OutputFormat::Ntriples
            }
            // A message has no header to name its cells.
            Some(_) => OutputFormat::Jsonl,
            // CSV guards spreadsheets against formulas, which would change a reading's names.
            None if rows.readings => OutputFormat::of_path(output).unwrap_or(OutputFormat::Jsonl),
            None => OutputFormat::of_path(output).unwrap_or(OutputFormat::Csv),
        })
    }
}
