//! `streamlearner detect`.

use std::path::PathBuf;

use super::{model::ModelArgs, run::RunArgs, values::one_of};
use crate::{error::Result, job::Job, model::Emit};

/// Learn a model for each sensor, and report what is odd
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// Which rows to write [default: incidents for adaptive, else anomalies]
    #[arg(long, value_name = "ROWS", help_heading = "Output", value_parser = one_of(&[
        ("anomalies: A row for every anomalous reading", Emit::Anomalies),
        ("incidents: A row when a run of anomalies opens, and one when it closes", Emit::Incidents),
        ("scores: A row for every reading", Emit::Scores),
    ]))]
    emit: Option<Emit>,

    /// Also write a page with the incidents, and a plot of each affected sensor
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    report: Option<PathBuf>,

    #[command(flatten)]
    run: RunArgs,
}

pub(super) fn run(args: Args) -> Result<()> {
    args.run.run(Job { emit: args.emit, report: args.report, ..args.model.job() })
}
