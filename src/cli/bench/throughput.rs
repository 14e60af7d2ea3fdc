//! `streamlearner bench throughput`.

use std::{
    io::{self, Write},
    num::NonZero,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use clap::builder::RangedU64ValueParser;
use indicatif::ProgressBar;

use super::{outputs::Outputs, sweep::SweepArgs};
use crate::{
    cli::{console, input::InputArgs, values},
    error::Result,
    job::{Job, SweepPlan},
};

/// Sweep model, window, clusters and threads, and give readings a second
///
/// With no INPUT it measures on generated data. The readings are decoded into memory first, so
/// decoding and output are not included. Only modelled readings with a full window are timed.
#[derive(Debug, clap::Args)]
#[command(mut_arg("inputs", |arg| arg.help("Files to measure on, or `-`; by default generated data")))]
pub(super) struct Args {
    /// Write throughput.csv, cpu.csv and throughput.svg into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// The numbers of threads [default: 1, 2, 4, … up to the number of cores]
    #[arg(long, value_name = "1,2", value_delimiter = ',')]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=1024))]
    threads: Vec<usize>,

    /// How many runs are counted for each figure, after one that is not
    #[arg(long, value_name = "N", default_value = "5")]
    repeats: NonZero<usize>,

    /// About how long a run takes at most, on the fewest threads
    #[arg(long, value_name = "TIME", default_value = "200ms")]
    #[arg(value_parser = values::positive_duration)]
    run_time: Duration,

    /// Hold no more readings than this in memory
    #[arg(long, value_name = "N", default_value = "5000000")]
    max_readings: NonZero<usize>,

    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    sweep: SweepArgs,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let mut job = Job { threads: Some(1), ..args.sweep.model.job() };
    if args.input.is_given() {
        args.input.fill(&mut job)?;
    }
    let plan = SweepPlan {
        job: &job,
        models: &args.sweep.models,
        windows: &args.sweep.windows,
        clusters: &args.sweep.clusters,
        threads: &args.threads,
        repeats: args.repeats.get(),
        run_time: args.run_time,
        max_readings: args.max_readings.get(),
        messages: console::messages(),
        stop: Arc::default(),
    };
    let (cases, inputs) = (plan.cases()?, job.files_read());
    let names = ["throughput.csv", "cpu.csv", "throughput.svg"];
    let prepare = |folder| Outputs::prepare(folder, names, &inputs);
    let outputs = args.output.as_deref().map(prepare).transpose()?;
    let bar = ProgressBar::new(cases.len() as u64);
    let sweep = plan.run(&cases, || {
        bar.inc(1);
        if Some(bar.position()) == bar.length() {
            bar.finish_and_clear();
        }
    })?;
    if let Some(outputs) = outputs {
        outputs.write([&sweep.csv(), &sweep.cpu_csv(), &sweep.svg()?])?;
    }
    Ok(write!(io::stdout(), "{sweep}")?)
}
