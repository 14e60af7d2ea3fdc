//! `streamlearner rules`.

use std::{path::PathBuf, time::Duration};

use super::{run::RunArgs, values};
use crate::{error::Result, job::Job};

/// Run a file of rules over readings, or over the results of `detect` or of other rules
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A TOML file, or mqtt://HOST:PORT/TOPIC where one is retained; reloaded when it changes
    #[arg(value_name = "RULES")]
    rules: PathBuf,

    /// The name of the group of `all`. On live input, heartbeats announce it
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    instance: Option<String>,

    /// How often the instance announces itself, in wall-clock time
    #[arg(long, value_name = "TIME", default_value = "1s", requires = "instance", value_parser = values::positive_duration)]
    heartbeat: Duration,

    #[command(flatten)]
    run: RunArgs,
}

pub(super) fn run(Args { rules, instance, heartbeat, run }: Args) -> Result<()> {
    run.run(Job { rules: Some(rules), instance, heartbeat, ..Job::default() })
}
