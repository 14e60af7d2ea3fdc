//! `streamlearner replay`.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use super::{
    console::{self, counted, number},
    input::{self, InputArgs},
    order::OrderArgs,
    output::OutputArgs,
    signals::{self, Until},
    values::{Spacing, above_zero},
};
use crate::{
    connector::Opening,
    error::{Error, ErrorKind, Result},
    event::{Reading, Sensor, Timestamp},
    format::{Cell, OutputFormat, Row, debs::Metadata},
    runtime::{
        Batch, Flow, Sink, Source,
        pace::paced_by,
        source::{self, Arrivals},
    },
};

const COLUMNS: [&str; 4] = ["timestamp", "machine", "sensor", "value"];
/// Few, so that a slow broker does not delay a signal.
const BATCH: usize = 1024;

/// Send recorded readings to standard output or a broker, as if they were live
#[derive(Debug, clap::Args)]
#[command(mut_arg("output_format", |arg| {
    arg.help("How to spell readings, as csv or jsonl [default: by the extension of -o, else jsonl]")
        .hide_possible_values(true)
}))]
#[command(mut_arg("output", |arg| {
    arg.help("Write readings to this file or broker, not to standard output")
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

impl Row for Reading {
    fn cells(&self, mut put: impl FnMut(Cell<'_>)) {
        put(Cell::Time(self.time()));
        put(Cell::Text(self.sensor().machine()));
        put(Cell::Text(self.sensor().name()));
        put(Cell::Number(self.value()));
    }

    fn about(&self) -> Option<(&Sensor, Timestamp)> {
        Some((self.sensor(), self.time()))
    }
}

pub(super) fn run(args: &Args) -> Result<()> {
    // Unlike CSV, which guards spreadsheets against formulas, it keeps every name as it is.
    let output = args.output.or_format(OutputFormat::Jsonl).of_readings();
    if output.format() == OutputFormat::Ntriples {
        let cause = "readings are written as csv or jsonl; name one with --output-format";
        return Err(Error::new(ErrorKind::Parameter, cause));
    }
    let metadata = args.metadata.as_ref().map(Metadata::open).transpose()?;
    args.input.protect(args.metadata.as_deref().into_iter().chain(output.path()))?;
    let source = args.input.open_any(metadata.as_ref(), 1, output.broker()?)?;
    let (progress, from_broker) = (source.progress(), source.link().is_some());
    let inputs = [args.input.paths(), args.metadata.iter().cloned().collect()].concat();
    let mut sink =
        output.open(&COLUMNS, &inputs, Opening { append: false, checkpointed: false })?;

    // A file that was saved newest first is turned round, as `detect` would do.
    let source = Until(args.pace(args.order.apply(source))?, signals::stop());
    let started = Instant::now();
    let copy = || copy(source, &mut sink);
    let sent = if output.is_terminal() { copy() } else { console::with_bar(&progress, copy) };
    input::report(&progress);
    let (sent, seconds) = (sent?, started.elapsed().as_secs_f64());
    sink.finish(from_broker)?;
    let rate = number((sent as f64 / seconds) as u64);
    console::say(format_args!(
        "sent {} in {seconds:.2} s ({rate} readings/s)",
        counted(sent, "reading")
    ));
    Ok(())
}

impl Args {
    fn pace(&self, source: impl Source + 'static) -> Result<Box<dyn Source>> {
        if let Some(speed) = self.speed {
            let mut first = None;
            return Ok(Box::new(paced_by(source, move |reading: &Reading| {
                let recorded = reading.clock().since(*first.get_or_insert(reading.clock()));
                Duration::try_from_secs_f64(recorded.as_secs_f64() / speed).unwrap_or(Duration::MAX)
            })));
        }
        let times = match (self.rate, self.arrivals) {
            (None, _) => return Ok(Box::new(source)),
            (Some(rate), Spacing::Fixed) => Arrivals::fixed(rate)?,
            (Some(rate), Spacing::Poisson) => Arrivals::poisson(rate, self.seed)?,
        };
        Ok(Box::new(source::paced(source, times)))
    }
}

/// Says how many readings it copied.
fn copy(mut source: impl Source, sink: &mut impl Sink<Reading>) -> Result<u64> {
    let (mut batch, mut count) = (Batch::new(BATCH), 0);
    loop {
        let flow = source.fill(&mut batch);
        count += batch.readings().len() as u64;
        batch.drain().try_for_each(|reading| sink.write(reading))?;
        sink.flush()?;
        if !matches!(flow, Ok(Flow::More)) {
            sink.save()?;
            let flow = flow?;
            source.commit()?;
            if flow == Flow::End {
                return Ok(count);
            }
        }
    }
}
