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
        input::{self, InputArgs},
        model::Models,
        runtime, values,
    },
    connector::InOrder,
    error::{Error, ErrorKind, Result},
    event::Reading,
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
    let mut inputs = if args.input.is_given() { args.input.paths() } else { Vec::new() };
    inputs.extend(args.sweep.model.paths().cloned());
    let prepare = |folder| Outputs::prepare(folder, "throughput", &inputs);
    let outputs = args.output.as_deref().map(prepare).transpose()?;
    let readings = match &models[0].metadata {
        _ if args.input.is_given() => args.read(&models[0])?,
        None => case::generate(&cases, args.max_readings.get())?,
        Some(_) => return Err(Error::new(ErrorKind::Parameter, "--metadata needs its INPUT")),
    };

    let (cores, repeats) = (runtime::cores(), args.repeats.get());
    let throughput = Throughput::new(&readings).threads(args.threads(cores)).repeats(repeats);
    let mut sweep = Sweep::new(models[0].kind.to_string(), !args.input.is_given(), cores, repeats);
    for (&case, models) in cases.iter().zip(&models).progress() {
        let throughput = throughput.clone().run_time(args.run_time).warm_up(case.warm_up());
        let rates = throughput.measure(|mut pipeline, source| {
            if let Some(period) = models.tick() {
                pipeline = pipeline.tick(period);
            }
            let detect = models.detect(models.default_rows());
            pipeline.operator(detect).run(source, sink::for_each(drop))
        });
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

    fn read(&self, models: &Models) -> Result<Vec<Reading>> {
        self.input.protect(self.sweep.model.paths().map(AsRef::as_ref))?;
        let files = self.input.open(models.metadata.as_ref(), 1)?;
        let (progress, most) = (files.progress(), self.max_readings.get());
        let (mut source, mut batch) = (InOrder::new(files), Batch::new(1 << 12));
        let (mut readings, mut flow) = (Vec::new(), Flow::More);
        while flow != Flow::End && readings.len() <= most {
            flow = source.fill(&mut batch)?;
            readings.extend(batch.drain());
        }
        input::report(&progress);
        if readings.len() > most {
            readings.truncate(most);
            let taken = counted(most as u64, "reading");
            console::say(format_args!("using the first {taken}; --max-readings takes more"));
        }
        Ok(readings)
    }
}
