//! `streamlearner replay`.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use super::{
    console::{self, counted, number},
    input::{InputArgs, OrderArgs},
    output::OutputArgs,
    values::{Spacing, above_zero},
};
use crate::{
    error::Result,
    event::Reading,
    job::Job,
    runtime::{
        Source,
        pace::paced_by,
        source::{self, Arrivals},
    },
};

/// Send recorded readings to standard output or a broker, as if they were live
#[derive(Debug, clap::Args)]
#[command(mut_arg("output_format", |arg| {
    arg.help("How to spell readings, as csv, jsonl, line-protocol or parquet [default: by the extension of -o, else jsonl]")
        .hide_possible_values(true)
}))]
#[command(mut_arg("output", |arg| {
    arg.help("Write readings to this file or broker, not to standard output. May be repeated")
}))]
pub(super) struct Args {
    /// Send this many readings a second [default: as fast as they are taken]
    #[arg(long, value_name = "R", value_parser = above_zero)]
    rate: Option<f64>,

    /// How readings are spaced at that rate
    #[arg(long, value_name = "KIND", default_value = "fixed", requires = "rate")]
    arrivals: Spacing,

    /// Seeds the Poisson process
    #[arg(long, value_name = "N", default_value_t = 1, requires = "arrivals")]
    seed: u64,

    /// Follow the recorded times, this many times as fast
    #[arg(long, value_name = "X", conflicts_with = "rate", value_parser = above_zero)]
    speed: Option<f64>,

    /// Send only the sensors that this DEBS metadata lists
    #[arg(long, value_name = "FILE")]
    metadata: Option<PathBuf>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    order: OrderArgs,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let mut job = Job { metadata: args.metadata.clone(), threads: Some(1), ..Job::default() };
    args.output.fill(&mut job);
    args.input.fill(&mut job)?;
    args.order.fill(&mut job);
    let started = Instant::now();
    let sent = console::runner(&job, |_| Ok(())).replay(|source| args.pace(source));
    let sent = sent.map_err(|error| args.output.explain(error))?;
    let seconds = started.elapsed().as_secs_f64();
    let rate = number((sent as f64 / seconds) as u64);
    console::say(format_args!(
        "sent {} in {seconds:.2} s ({rate} readings/s)",
        counted(sent, "reading")
    ));
    Ok(())
}

impl Args {
    fn pace<'a>(&self, source: Box<dyn Source + 'a>) -> Result<Box<dyn Source + 'a>> {
        if let Some(speed) = self.speed {
            let mut first = None;
            return Ok(Box::new(paced_by(source, move |reading: &Reading| {
                let recorded = reading.clock().since(*first.get_or_insert(reading.clock()));
                Duration::try_from_secs_f64(recorded.as_secs_f64() / speed).unwrap_or(Duration::MAX)
            })));
        }
        let times = match (self.rate, self.arrivals) {
            (None, _) => return Ok(source),
            (Some(rate), Spacing::Fixed) => Arrivals::fixed(rate)?,
            (Some(rate), Spacing::Poisson) => Arrivals::poisson(rate, self.seed)?,
        };
        Ok(Box::new(source::paced(source, times)))
    }
}
