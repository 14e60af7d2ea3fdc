//! `streamlearner bench throughput`.

mod charts;
mod results;
mod sweep;

use std::{
    io::{self, Write},
    num::NonZero,
    path::PathBuf,
    time::Duration,
};

use clap::builder::RangedU64ValueParser;

use self::{
    results::{Measured, Results},
    sweep::{Case, SweepArgs},
};
use super::Outputs;
use crate::{
    capacity::{Rate, Throughput},
    cli::{
        console::{self, counted},
        input::{self, InputArgs},
        model::Models,
        runtime, values,
    },
    connector::InOrder,
    error::{Error, ErrorKind, Result},
    event::Reading,
    generate::Factory,
    model::Window,
    runtime::{Batch, Flow, Pipeline, Source, sink},
};

/// Generated data has about this many readings to time, and as many for warming up at most.
const GENERATED: u64 = 2_000_000;
/// Shorter runs than this are at the mercy of the scheduler.
const STEADY: Duration = Duration::from_millis(10);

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
    let cases = args.sweep.cases()?;
    let models = &cases[0].models;
    let mut inputs = if args.input.is_given() { args.input.paths() } else { Vec::new() };
    inputs.extend(args.sweep.model.paths().cloned());
    let prepare = |folder| Outputs::prepare(folder, "throughput", &inputs);
    let outputs = args.output.as_deref().map(prepare).transpose()?;
    let readings = match &models.metadata {
        _ if args.input.is_given() => args.read(models)?,
        None => generate(&cases, args.max_readings.get())?,
        Some(_) => return Err(Error::new(ErrorKind::Parameter, "--metadata needs its INPUT")),
    };

    let cores = runtime::cores();
    let sweep = Throughput::new(&readings)
        .threads(args.threads(cores))
        .repeats(args.repeats.get())
        .run_time(args.run_time);
    let mut results = Results {
        model: models.kind,
        generated: !args.input.is_given(),
        cores,
        repeats: args.repeats.get(),
        measured: Vec::new(),
    };
    let bar = indicatif::ProgressBar::new(cases.len() as u64);
    bar.tick();
    let mut too_short = Vec::new();
    for case in &cases {
        match measure(sweep.clone(), case) {
            Ok(rates) => {
                results.measured.push(Measured {
                    window: case.window,
                    clusters: case.clusters,
                    rates,
                });
            }
            Err(error) if error.kind() == ErrorKind::Input => too_short.push(error),
            Err(error) => return Err(error),
        }
        bar.inc(1);
    }
    bar.finish_and_clear();
    if results.measured.is_empty() {
        return Err(too_short.remove(0));
    }
    too_short.dedup_by_key(|error| error.to_string());
    too_short.iter().for_each(console::warn);
    let is_brief = |rate: &Rate| rate.readings() as f64 / rate.median() < STEADY.as_secs_f64();
    if results.measured.iter().flat_map(|measured| &measured.rates).any(is_brief) {
        console::warn("some runs took under 10 ms, so their figures are rough; give more input");
    }

    if let Some(outputs) = outputs {
        outputs.write(&results.csv(), &charts::svg(&results)?)?;
    }
    Ok(io::stdout().write_all(results.table().as_bytes())?)
}

fn measure(sweep: Throughput<'_>, case: &Case) -> Result<Vec<Rate>> {
    let models = &case.models;
    sweep.warm_up(case.warm_up()).measure(|pipeline, source| {
        let pipeline = models.tick().into_iter().fold(pipeline, Pipeline::tick);
        pipeline.operator(models.detect(models.default_rows())).run(source, sink::for_each(drop))
    })
}

impl Args {
    /// Fewest first.
    fn threads(&self, cores: usize) -> Vec<usize> {
        let mut threads = self.threads.clone();
        if threads.is_empty() {
            threads.extend((0..=cores.ilog2()).map(|power| 1 << power).chain([cores]));
        }
        threads.sort_unstable();
        threads.dedup();
        threads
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

/// Ten machines like the challenge's, or fewer sensors if their windows would fill the memory.
fn generate(cases: &[Case], most: usize) -> Result<Vec<Reading>> {
    let rows = |case: &Case| match case.warm_up() {
        Window::Count(count) => count as u64,
        Window::Time(length) => length.as_secs().min(GENERATED) + 1,
    };
    let warm_up = cases.iter().map(rows).fold(1, u64::max);
    let room = (GENERATED / warm_up).max(2);
    let (machines, sensors) = ((room / 55).clamp(1, 10), room.min(55));
    let factory = Factory::builder()
        .machines(machines as usize)
        .sensors(sensors as usize)
        .rows(warm_up + GENERATED / (machines * sensors));
    Ok(factory.build()?.readings().take(most).collect())
}
