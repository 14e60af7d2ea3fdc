//! The flags that say where results go.

use std::{io, path::PathBuf};

use super::values::one_of;
use crate::{
    error::{Error, ErrorKind},
    format::OutputFormat,
    job::Job,
};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputArgs {
    /// Write results to this file or broker, not to standard output. May be repeated
    #[arg(short, long, value_name = "FILE|URL")]
    output: Vec<PathBuf>,

    /// How to spell results [default: by the extension of -o, else csv; jsonl for a broker]
    #[arg(long, value_name = "FORMAT", value_parser = one_of(&[
        ("csv: Comma-separated values, with a header", OutputFormat::Csv),
        ("jsonl: One JSON object a line", OutputFormat::Jsonl),
        ("ntriples: The DEBS 2017 challenge's five triples an anomaly", OutputFormat::Ntriples),
        ("line-protocol: InfluxDB's line protocol", OutputFormat::LineProtocol),
        #[cfg(feature = "parquet")]
        ("parquet: A Parquet file", OutputFormat::Parquet),
    ]))]
    output_format: Option<OutputFormat>,
}

impl OutputArgs {
    pub(super) fn is_given(&self) -> bool {
        !self.output.is_empty()
    }

    pub(super) fn fill(&self, job: &mut Job) {
        job.outputs = if self.output.is_empty() { vec!["-".into()] } else { self.output.clone() };
        job.output_format = self.output_format;
    }

    /// A closed pipe ends a run quietly, but not if that cuts other outputs short.
    pub(super) fn explain(&self, error: Error) -> Error {
        if self.output.len() > 1 && error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) {
            return Error::other(format!("{error}, so the other outputs are cut short too"));
        }
        error
    }
}
