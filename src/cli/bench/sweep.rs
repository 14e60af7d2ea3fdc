//! `detect`'s model flags, with lists for the model, the window and the clusters.

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches};

use crate::{cli::model::ModelArgs, job::ModelKind, model::Window};

#[derive(Debug)]
pub(super) struct SweepArgs {
    pub(super) model: ModelArgs,
    pub(super) models: Vec<ModelKind>,
    pub(super) windows: Vec<Window>,
    pub(super) clusters: Vec<usize>,
}

// Not derived: it takes over `detect`'s flags, whichever they are, and turns three into lists.
impl clap::Args for SweepArgs {
    fn augment_args(command: Command) -> Command {
        let list = |arg: Arg| arg.value_delimiter(',').action(ArgAction::Append);
        ModelArgs::augment_args(command)
            .mut_arg("model", |arg| {
                list(arg).default_value("debs").help("The detectors, which share the charts")
            })
            .mut_arg("window", |arg| {
                (list(arg).long("windows").alias("window").value_name("10,100"))
                    .help("The windows, all as counts or all as times [default: 20,100,500]")
            })
            .mut_arg("clusters", |arg| {
                (list(arg).value_name("3,10"))
                    .help("The numbers of clusters [default: the metadata's, else 2,4,8]")
            })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SweepArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self {
            model: ModelArgs::from_arg_matches(matches)?,
            models: matches.get_many("model").into_iter().flatten().copied().collect(),
            windows: matches.get_many("window").into_iter().flatten().copied().collect(),
            clusters: matches.get_many("clusters").into_iter().flatten().copied().collect(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}
