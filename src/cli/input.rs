//! The flags that say what to read, and how.

use std::path::PathBuf;

use super::table::{LIMITS, TableArgs};
use crate::{
    connector::{Lateness, MAX_HELD},
    error::Result,
    format::MAX_LINE_BYTES,
    job::{Job, text::Text},
};

#[derive(Debug, clap::Args)]
pub(super) struct InputArgs {
    /// Files to read: text (also .gz or .zst), Parquet or Excel; `-` or nothing for standard input; or one broker,
    /// as mqtt://HOST:PORT/TOPIC, amqp://HOST:PORT/VHOST?queue=NAME or, in a build with Kafka,
    /// kafka://HOST:PORT/TOPIC?group=NAME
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
}

impl InputArgs {
    /// Whether any input is named, even `-`.
    pub(super) fn is_given(&self) -> bool {
        !self.inputs.is_empty()
    }

    pub(super) fn fill(&self, job: &mut Job) -> Result<()> {
        job.inputs = if self.is_given() { self.inputs.clone() } else { vec!["-".into()] };
        (job.strict, job.rejects) = (self.strict, self.rejects.clone());
        (job.table, job.max_line_bytes) = (self.table.table()?, self.max_line_bytes);
        Ok(())
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Time order")]
pub(super) struct OrderArgs {
    /// Wait this long, in event time, to put late readings in order; `all` sorts the whole input
    #[arg(long, value_name = "5s|all", default_value = "0", value_parser = Lateness::parse)]
    max_lateness: Lateness,

    /// Stop rather than hold more readings than this for sorting
    #[arg(long, value_name = "N", default_value_t = MAX_HELD)]
    max_held: usize,
}

impl OrderArgs {
    pub(super) fn fill(&self, job: &mut Job) {
        (job.max_lateness, job.max_held) = (self.max_lateness, self.max_held);
    }
}
