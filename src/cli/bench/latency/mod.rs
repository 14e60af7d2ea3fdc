//! `streamlearner bench latency`.

mod results;

use std::{
    io::{self, Write},
    num::NonZero,
    path::PathBuf,
    time::Duration,
};

use clap::builder::RangedU64ValueParser;
use rayon::prelude::*;

use self::results::{Results, Row};
use super::Outputs;
use crate::{
    capacity::{Dealing, Experiment, Queue, Variation},
    cli::{
        console::{self, counted},
        stats,
        values::{self, Spacing},
    },
    error::{Error, Result},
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
    #[arg(value_parser = |text: &str| values::positive_duration(text).and_then(short))]
    service_time: Vec<Duration>,

    /// The mean time between events
    #[arg(long, value_name = "TIMES", value_delimiter = ',', default_value = "9ms")]
    #[arg(value_parser = |text: &str| values::duration(text).and_then(short))]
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

fn short(time: Duration) -> Result<Duration, String> {
    if time <= Duration::from_hours(1) { Ok(time) } else { Err("must be at most 1h".into()) }
}

pub(super) fn run(args: &Args) -> Result<()> {
    let experiments = args.experiments()?;
    let prepare = |folder| Outputs::prepare(folder, "latency", &[]);
    let outputs = args.output.as_deref().map(prepare).transpose()?;

    let at_once = experiments.len().min(args.parallel.get().into());
    let seconds = experiments.iter().map(length);
    let expected = seconds.clone().fold(seconds.sum::<f64>() / at_once as f64, f64::max);
    let runs = counted(experiments.len() as u64, "run");
    console::say(format_args!("{runs}, in about {}", stats::time(expected)));

    let bar = indicatif::ProgressBar::new(experiments.len() as u64);
    bar.tick();
    let measure = |(number, experiment): (usize, Experiment)| {
        let outcome = experiment.run()?;
        bar.inc(1);
        Ok((number, Row::new(experiment, outcome)))
    };
    // The longest first, so that none is left to run alone at the end.
    let mut experiments: Vec<_> = experiments.into_iter().enumerate().collect();
    experiments.sort_by(|(_, a), (_, b)| length(b).total_cmp(&length(a)));
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(at_once).build().map_err(Error::other)?;
    let rows: Result<Vec<_>> =
        pool.install(|| experiments.into_iter().par_bridge().map(measure).collect());
    bar.finish_and_clear();
    let mut rows = rows?;
    rows.sort_by_key(|&(number, _)| number);

    let results = Results(rows.into_iter().map(|(_, row)| row).collect());
    if let Some(outputs) = outputs {
        outputs.write(&results.csv(), &results.svg()?)?;
    }
    Ok(io::stdout().write_all(results.table().as_bytes())?)
}

/// About how many seconds a run takes.
fn length(&Experiment { queue, events, .. }: &Experiment) -> f64 {
    let pace = queue.interval.max(queue.stability_point());
    queue.service_time.as_secs_f64() + (events - 1) as f64 * pace.as_secs_f64()
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Queues {
    /// One queue, from which the next free worker takes
    Shared,
    /// A queue for each worker, filled in turn
    Each,
}

impl From<Queues> for Dealing {
    fn from(queues: Queues) -> Self {
        match queues {
            Queues::Shared => Self::Shared,
            Queues::Each => Self::Each,
        }
    }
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
        let queue = Queue::new(Duration::ZERO, Duration::ZERO).dealing(self.queue.into());
        let mut all = vec![Experiment { queue, events: 0, seed: self.seed }];
        sweep(&mut all, &self.arrivals, |it, kind| {
            it.queue.arrivals = variation(matches!(kind, Spacing::Fixed));
        });
        sweep(&mut all, &self.service, |it, kind| {
            it.queue.service = variation(matches!(kind, Service::Fixed));
        });
        sweep(&mut all, &self.service_time, |it, time| it.queue.service_time = time);
        sweep(&mut all, &self.events, |it, events| it.events = events);
        sweep(&mut all, &self.stages, |it, stages| it.queue.stages = stages);
        sweep(&mut all, &self.workers, |it, workers| it.queue.workers = workers);
        sweep(&mut all, &self.interval, |it, interval| it.queue.interval = interval);
        Ok(all)
    }
}

/// Replaces each experiment by one for each of the `values`.
fn sweep<T: Copy>(all: &mut Vec<Experiment>, values: &[T], set: impl Fn(&mut Experiment, T)) {
    let with = |mut experiment, value| {
        set(&mut experiment, value);
        experiment
    };
    *all = all.iter().flat_map(|&it| values.iter().map(move |&value| with(it, value))).collect();
}
