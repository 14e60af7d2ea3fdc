//! `streamlearner plan`.

use std::{
    io::{self, Write},
    num::NonZero,
    time::{Duration, Instant},
};

use super::{console, input::InputArgs, model::ModelArgs, values};
use crate::{
    capacity::{Profile, plan::Plan},
    connector::{InOrder, Writer},
    error::Result,
    format::{Encoder, OutputFormat},
    job::{Job, Models, left_out, with_detector},
    metrics::cores,
    runtime::{Flow, inspect},
};

/// Say how many threads or machines hold a latency budget at a rate
///
/// It profiles the model on the INPUT, on one thread, and applies queueing theory. A budget is
/// held if 99% of readings keep to it when rows arrive at random.
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Readings a second, of all sensors together
    #[arg(long, value_name = "R", value_parser = values::above_zero)]
    rate: f64,

    /// The time from a reading's arrival until its results are written
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    latency_budget: Duration,

    /// The cores of a machine [default: this one's]
    #[arg(long, value_name = "N")]
    cores: Option<NonZero<usize>>,

    /// Profile for no longer than this
    #[arg(long, value_name = "TIME", default_value = "10s")]
    #[arg(value_parser = values::positive_duration)]
    profile_for: Duration,

    #[command(flatten)]
    model: ModelArgs,

    #[command(flatten)]
    input: InputArgs,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let mut job = Job { threads: Some(1), ..args.model.job() };
    args.input.fill(&mut job)?;
    job.check_paths()?;
    let models = Models::load(&job, &console::messages())?;
    let files = job.open_files(models.metadata.as_ref(), &console::messages())?;
    let progress = files.progress();
    let started = Instant::now();
    let source = inspect(models.without_missing(InOrder::new(files)), |_, flow| {
        if started.elapsed() > args.profile_for {
            *flow = Flow::End;
        }
    });

    // Results are encoded as `detect` would, and then dropped.
    let emit = models.default_rows();
    let sink = Writer::new("nowhere", io::sink(), Encoder::new(OutputFormat::Csv, emit.columns()));
    let (tally, profile) = with_detector!(models.kind, D => {
        let detect = models.detect::<D>(emit);
        (detect.counts(), Profile::measure(detect, source, sink))
    });
    left_out(&progress).for_each(console::warn);
    models.report(&console::messages());
    let profile = profile?.with_measured_wake_up()?;
    if !tally.any_judged() {
        console::warn(format_args!(
            "no sensor got past warm-up, which takes {}, so real readings may cost far more; \
             give more input, or a longer --profile-for",
            models.warm_up(),
        ));
    }

    let cores = args.cores.map_or_else(cores, NonZero::get);
    let plan = Plan { profile, rate: args.rate, budget: args.latency_budget, cores };
    Ok(write!(io::stdout(), "{plan}")?)
}
