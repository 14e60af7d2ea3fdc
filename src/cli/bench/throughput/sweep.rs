//! `detect`'s model flags, with lists for the window and the clusters.

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches};

use crate::{
    cli::model::{Kind, ModelArgs, Models},
    error::{Error, Result},
    model::{Adaptive, Window},
};

const WINDOWS: [usize; 3] = [10, 100, 500];
const CLUSTERS: [usize; 2] = [3, 10];

#[derive(Debug)]
pub(super) struct SweepArgs {
    pub(super) model: ModelArgs,
    windows: Vec<Window>,
    clusters: Vec<usize>,
}

/// One setting of the model.
#[derive(Debug)]
pub(super) struct Case {
    /// None for a model that has no window.
    pub(super) window: Option<Window>,
    /// None if each sensor has its own number.
    pub(super) clusters: Option<usize>,
    pub(super) models: Models,
}

impl Case {
    pub(super) fn warm_up(&self) -> Window {
        self.window.unwrap_or(Window::Count(Adaptive::WARM_UP))
    }
}

impl SweepArgs {
    /// Every setting, checked, by window and then by clusters. There is at least one.
    pub(super) fn cases(&self) -> Result<Vec<Case>> {
        let models = self.model.load()?;
        if models.kind == Kind::Adaptive {
            return Ok(vec![Case { window: None, clusters: None, models }]);
        }
        let windows = match self.windows[..] {
            [] => WINDOWS.map(Window::Count).into(),
            [first, ..] if self.windows.iter().any(|&it| is_time(it) != is_time(first)) => {
                return Err(Error::parameter("--windows", "all counts or all times", "both"));
            }
            _ => ascending(&self.windows, size),
        };
        let clusters = match self.clusters[..] {
            [] if models.metadata.is_some() => vec![None],
            [] => CLUSTERS.map(Some).into(),
            _ => ascending(&self.clusters, |count| count as f64).into_iter().map(Some).collect(),
        };
        let case = |window, clusters| {
            Ok(Case { window: Some(window), clusters, models: models.resized(window, clusters)? })
        };
        let pairs = windows.iter().flat_map(|&window| clusters.iter().map(move |&k| (window, k)));
        pairs.map(|(window, clusters)| case(window, clusters)).collect()
    }
}

pub(super) fn is_time(window: Window) -> bool {
    matches!(window, Window::Time(_))
}

/// In readings or in seconds.
pub(super) fn size(window: Window) -> f64 {
    match window {
        Window::Count(count) => count as f64,
        Window::Time(length) => length.as_secs_f64(),
    }
}

fn ascending<T: Copy + PartialEq>(values: &[T], size: fn(T) -> f64) -> Vec<T> {
    let mut values = values.to_vec();
    values.sort_by(|&a, &b| size(a).total_cmp(&size(b)));
    values.dedup();
    values
}

// By hand, so that a flag that `detect` gains is here too.
impl clap::Args for SweepArgs {
    fn augment_args(command: Command) -> Command {
        let list = |arg: Arg| arg.value_delimiter(',').action(ArgAction::Append);
        ModelArgs::augment_args(command)
            .mut_arg("model", |arg| arg.default_value("debs").help("The detector"))
            .mut_arg("window", |arg| {
                (list(arg).long("windows").alias("window").value_name("10,100"))
                    .help("The windows, all as counts or all as times [default: 10,100,500]")
            })
            .mut_arg("clusters", |arg| {
                (list(arg).value_name("3,10"))
                    .help("The numbers of clusters [default: the metadata's, else 3,10]")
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
            windows: matches.get_many("window").into_iter().flatten().copied().collect(),
            clusters: matches.get_many("clusters").into_iter().flatten().copied().collect(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}
