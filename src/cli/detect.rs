//! `streamlearner detect`.

use std::path::PathBuf;

use super::{model::ModelArgs, run::RunArgs, values::one_of};
use crate::{error::Result, job::Job, model::Emit};

/// Learn a model for each sensor or machine, and report what is odd
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// Which rows to write [default: incidents for adaptive, else anomalies]
    #[arg(long, value_name = "ROWS", help_heading = "Output", value_parser = one_of(&[
        ("anomalies: A row for every anomalous reading", Emit::Anomalies),
        ("incidents: A row when a run of anomalies opens, and one when it closes", Emit::Incidents),
        ("scores: A row for every reading", Emit::Scores),
        ("alerts: One alert for each fault of a machine, with the sensors to blame", Emit::Alerts),
        ("machine-scores: A row for each machine and time", Emit::MachineScores),
    ]))]
    emit: Option<Emit>,

    /// For alerts: first learn from this file, which is known to be good, and then stop learning.
    /// May be repeated
    #[arg(long, value_name = "FILE", help_heading = "Model")]
    train_on: Vec<PathBuf>,

    /// For alerts: model the sensors whose names match, such as 'boiler_*', together and apart from
    /// their machine's others. May be repeated
    #[arg(long, value_name = "PATTERN", help_heading = "Model")]
    group: Vec<String>,

    /// Also write a page with the alerts or incidents, and plots of the sensors concerned
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    report: Option<PathBuf>,

    #[command(flatten)]
    pub(super) run: RunArgs,
}

impl Args {
    /// The job, but for the flags of its [run](RunArgs::complete).
    pub(super) fn job(&self) -> Job {
        let (train_on, group) = (self.train_on.clone(), self.group.clone());
        Job { emit: self.emit, train_on, group, report: self.report.clone(), ..self.model.job() }
    }
}

pub(super) fn run(args: Args) -> Result<()> {
    let job = args.job();
    args.run.run(job)
}
