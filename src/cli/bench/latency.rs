//! `streamlearner bench latency`.

use std::{
    io::{self, Write},
    num::NonZero,
    path::PathBuf,
    time::Duration,
};

use clap::builder::RangedU64ValueParser;
use itertools::iproduct;

use super::outputs::Outputs;
use crate::{
    capacity::{
        Dealing, Queue, Variation,
        experiment::{Experiment, results::Results},
    },
    cli::{
        console,
        values::{self, Spacing},
    },
    error::{Error, Result},
    job::text::Text,
    report::text::{counted, time},
    runtime::MAX_THREADS,
};

/// The most workers in all the stages of a run.
const MOST_WORKERS: usize = 4096;

/// Measure the latency of an operator that only waits, beside what queueing theory predicts
///
/// Latency is the mean from when an event was due until its last stage finished it. Lists are
/// swept, in every combination. Workers sleep, so there may be more of them than cores.
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Write latency.csv and latency.svg into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// How events are spaced
    #[arg(long, value_name = "KINDS", value_delimiter = ',', default_value = "fixed")]
    arrivals: Vec<Spacing>,

    /// How service times vary
    #[arg(long, value_name = "KINDS", value_delimiter = ',', default_value = "fixed")]
    service: Vec<Service>,

    /// The mean time that an event needs, over all stages
    #[arg(long, value_name = "TIMES", value_delimiter = ',', default_value = "90ms")]
    #[arg(value_parser = |text: &str| values::positive_duration(text).and_then(at_most_an_hour))]
    service_time: Vec<Duration>,

    /// The mean time between events
    #[arg(long, value_name = "TIMES", value_delimiter = ',', default_value = "9ms")]
    #[arg(value_parser = |text: &str| Duration::parse(text).and_then(at_most_an_hour))]
    interval: Vec<Duration>,

    /// The number of events in a run
    #[arg(long, value_name = "100", value_delimiter = ',', default_value = "100")]
    #[arg(value_parser = RangedU64ValueParser::<u64>::new().range(1..=10_000_000))]
    events: Vec<u64>,

    /// The number of workers in each stage
    #[arg(long, value_name = "1,2,3", value_delimiter = ',', default_value = "3")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_THREADS as u64))]
    workers: Vec<usize>,

    /// The number of stages in series
    #[arg(long, value_name = "1,45", value_delimiter = ',', default_value = "1")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=256))]
    stages: Vec<usize>,

    /// How events get to a stage's workers
    #[arg(long, value_name = "KIND", default_value = "shared")]
    queue: Queues,

    /// The seed of the random times
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// Make this many runs at once: quicker, but they disturb each other a little
    #[arg(long, value_name = "N", default_value = "1")]
    parallel: NonZero<u8>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Service {
    Fixed,
    Exponential,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Queues {
    /// One queue, from which the next free worker takes
    Shared,
    /// A queue for each worker, filled in turn
    Each,
}

fn at_most_an_hour(time: Duration) -> Result<Duration, String> {
    if time <= Duration::from_hours(1) { Ok(time) } else { Err("must be at most 1h".into()) }
}

pub(super) fn run(args: &Args) -> Result<()> {
    let experiments = args.experiments()?;
    let prepare = |folder| Outputs::prepare(folder, ["latency.csv", "latency.svg"], &[]);
    let outputs = args.output.as_deref().map(prepare).transpose()?;

    let at_once = experiments.len().min(args.parallel.get().into());
    let seconds = experiments.iter().map(|experiment| experiment.length().as_secs_f64());
    let expected = seconds.clone().fold(seconds.sum::<f64>() / at_once as f64, f64::max);
    let runs = counted(experiments.len() as u64, "run");
    console::say(format_args!("{runs}, in about {}", time(expected)));

    let bar = indicatif::ProgressBar::new(experiments.len() as u64);
    bar.tick();
    let results = Results::measure(&experiments, at_once, || bar.inc(1));
    bar.finish_and_clear();
    let results = results?;
    if let Some(outputs) = outputs {
        outputs.write([&results.csv(), &results.svg()?])?;
    }
    Ok(io::stdout().write_all(results.table().as_bytes())?)
}

impl Args {
    /// Every combination, with the interval changing fastest.
    fn experiments(&self) -> Result<Vec<Experiment>> {
        let most = |list: &[usize]| list.iter().copied().max().unwrap_or(1);
        let workers = most(&self.workers) * most(&self.stages);
        if workers > MOST_WORKERS {
            let expected = format_args!("at most {MOST_WORKERS}");
            return Err(Error::parameter("--workers times --stages", expected, workers));
        }
        let variation = |fixed| if fixed { Variation::FIXED } else { Variation::EXPONENTIAL };
        let arrivals = self.arrivals.iter().map(|kind| variation(matches!(kind, Spacing::Fixed)));
        let service = self.service.iter().map(|kind| variation(matches!(kind, Service::Fixed)));
        let dealing = match self.queue {
            Queues::Shared => Dealing::Shared,
            Queues::Each => Dealing::Each,
        };
        let Self { service_time, events, stages, workers, interval, seed, .. } = self;
        let all = iproduct!(arrivals, service, service_time, events, stages, workers, interval);
        let all = all.map(|(arrivals, service, &time, &events, &stages, &workers, &interval)| {
            let queue = Queue::new(interval, time).arrivals(arrivals).service(service);
            let queue = queue.stages(stages).workers(workers).dealing(dealing);
            Experiment { queue, events, seed: *seed }
        });
        Ok(all.collect())
    }
}
