//! `streamlearner bench throughput`.

use std::{
    io::{self, Write},
    num::NonZero,
    path::PathBuf,
    time::Duration,
};

use clap::builder::RangedU64ValueParser;
use indicatif::ProgressIterator;
use itertools::Itertools;

use super::{outputs::Outputs, sweep::SweepArgs};
use crate::{
    capacity::{
        Throughput,
        sweep::{Sweep, case},
    },
    cli::{
        console::{self, counted},
        input::InputArgs,
        values,
    },
    connector::InOrder,
    error::{Error, ErrorKind, Result},
    event::Reading,
    job::{Job, Models, cores, left_out, with_detector},
    runtime::{Batch, Flow, Source, sink},
};

/// Sweep window, clusters and threads, and give readings a second
///
/// With no INPUT it measures on generated data. The readings are decoded into memory first, so
/// decoding and output are not included. Only modelled readings with a full window are timed.
#[derive(Debug, clap::Args)]
#[command(mut_arg("inputs", |arg| arg.help("Files to measure on, or `-`; by default generated data")))]
pub(super) struct Args {
    /// Write throughput.csv and throughput.svg into this folder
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
    let (cases, models): (Vec<_>, Vec<_>) = args.sweep.cases()?.into_iter().unzip();
    let mut job = Job { threads: Some(1), ..args.sweep.model.job() };
    if args.input.is_given() {
        args.input.fill(&mut job)?;
    }
    let inputs = job.files_read();
    let prepare = |folder| Outputs::prepare(folder, "throughput", &inputs);
    let outputs = args.output.as_deref().map(prepare).transpose()?;
    let readings = match &models[0].metadata {
        _ if args.input.is_given() => args.read(&job, &models[0])?,
        None => case::generate(&cases, args.max_readings.get())?,
        Some(_) => return Err(Error::new(ErrorKind::Parameter, "--metadata needs its INPUT")),
    };

    let (cores, repeats) = (cores(), args.repeats.get());
    let throughput = Throughput::new(&readings).threads(args.threads(cores)).repeats(repeats);
    let mut sweep = Sweep::new(models[0].kind.to_string(), !args.input.is_given(), cores, repeats);
    for (&case, models) in cases.iter().zip(&models).progress() {
        let throughput = throughput.clone().run_time(args.run_time).warm_up(case.warm_up());
        let rates = with_detector!(models.kind, D => throughput.measure(|pipeline, source| {
            let detect = models.detect::<D>(models.default_rows());
            models.ticking(pipeline).operator(detect).run(source, sink::for_each(drop))
        }));
        sweep.add(case, rates)?;
    }
    sweep.warnings()?.iter().for_each(console::warn);
    if let Some(outputs) = outputs {
        outputs.write(&sweep.csv(), &sweep.svg()?)?;
    }
    Ok(io::stdout().write_all(sweep.table().as_bytes())?)
}

impl Args {
    /// The numbers of threads to sweep, fewest first.
    fn threads(&self, cores: usize) -> impl Iterator<Item = usize> {
        let default = (0..=cores.ilog2()).map(|power| 1 << power).chain([cores]).collect();
        let threads = if self.threads.is_empty() { default } else { self.threads.clone() };
        threads.into_iter().sorted().dedup()
    }

    fn read(&self, job: &Job, models: &Models) -> Result<Vec<Reading>> {
        job.check_paths()?;
        let files = job.open_files(models.metadata.as_ref(), &console::messages())?;
        let (progress, most) = (files.progress(), self.max_readings.get());
        let (mut source, mut batch) = (InOrder::new(files), Batch::new(1 << 12));
        let (mut readings, mut flow) = (Vec::new(), Flow::More);
        while flow != Flow::End && readings.len() <= most {
            flow = source.fill(&mut batch)?;
            readings.extend(batch.drain());
        }
        left_out(&progress).for_each(console::warn);
        if readings.len() > most {
            readings.truncate(most);
            let taken = counted(most as u64, "reading");
            console::say(format_args!("using the first {taken}; --max-readings takes more"));
        }
        Ok(readings)
    }
}
