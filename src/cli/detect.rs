//! `streamlearner detect`.

use super::{
    console::{self, counted, number},
    feed::{Feed, Flags},
    input::{self, InputArgs},
    metrics::{MetricsArgs, Watched},
    model::{ModelArgs, Models},
    order::OrderArgs,
    output::OutputArgs,
    report::ReportArgs,
    runtime::RuntimeArgs,
    signals,
    state::StateArgs,
};
use crate::{
    connector::Opening,
    error::{Error, ErrorKind, Result},
    format::{OutputFormat, finding_columns},
    metrics::{Monitor, Summary},
    model::{Emit, Tally},
    runtime::Pipeline,
};

/// Learn a model for each sensor, and report what is odd
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// Which rows to write [default: incidents for adaptive, else anomalies]
    #[arg(long, value_name = "ROWS", help_heading = "Output")]
    emit: Option<Rows>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    report: ReportArgs,

    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    order: OrderArgs,

    #[command(flatten)]
    runtime: RuntimeArgs,

    #[command(flatten)]
    metrics: MetricsArgs,

    #[command(flatten)]
    state: StateArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Rows {
    /// A row for every anomalous reading
    Anomalies,
    /// A row when a run of anomalies opens, and one when it closes
    Incidents,
    /// A row for every reading
    Scores,
}

impl From<Rows> for Emit {
    fn from(rows: Rows) -> Self {
        match rows {
            Rows::Anomalies => Self::Anomalies,
            Rows::Incidents => Self::Incidents,
            Rows::Scores => Self::Scores,
        }
    }
}

pub(super) fn run(args: &Args) -> Result<()> {
    let models = args.model.load()?;
    let emit = args.emit.map_or(models.default_rows(), Emit::from);
    if emit != Emit::Incidents && models.tick().is_some() {
        return Err(Error::new(
            ErrorKind::Parameter,
            "a silence is an incident: use --emit incidents",
        ));
    }
    if emit == Emit::Scores && args.output.format() == OutputFormat::Ntriples {
        let cause = "N-Triples can only say anomalies; use --output-format csv or jsonl for scores";
        return Err(Error::new(ErrorKind::Parameter, cause));
    }
    args.input.protect(
        args.model.paths().map(AsRef::as_ref).chain(args.output.path()).chain(args.report.path()),
    )?;
    let mut inputs = args.input.paths();
    inputs.extend(args.model.paths().cloned());
    args.report.check(inputs.iter().map(AsRef::as_ref).chain(args.output.path()))?;
    let flags = Flags { input: &args.input, order: &args.order, state: &args.state };
    let feed = Feed::open(&flags, &models, args.runtime.threads(), args.output.broker()?)?;
    let (progress, live) = (feed.progress.clone(), feed.link.is_some());
    let opening = Opening { append: live, checkpointed: feed.checkpointed };
    let mut sink = args.output.open(finding_columns(emit), &inputs, opening)?;

    let detect = models.detect(if args.report.path().is_some() { Emit::Trace } else { emit });
    let (tally, monitor) = (detect.tally(), Monitor::new());
    let pipeline = models.tick().into_iter().fold(args.runtime.pipeline(), Pipeline::tick);
    let pipeline = pipeline.operator(detect).monitor(&monitor);
    args.metrics.serve(Watched {
        monitor,
        progress: progress.clone(),
        late: feed.late.clone(),
        tally: Some(tally.clone()),
        input: feed.link.clone(),
        output: sink.link(),
    })?;
    let mut rows = args.report.gather(&mut sink, emit, models.describe());
    let run = || feed.run(pipeline, &mut rows);
    let outcome = if args.output.is_terminal() { run() } else { console::with_bar(&progress, run) };

    input::report(&progress);
    let failure = outcome.as_ref().err().map(|error| format!("the run failed: {error}"));
    let notes: Vec<_> = failure.into_iter().chain(input::left_out(&progress)).collect();
    let written = args.report.write(rows, notes);
    let summary = outcome?;
    sink.finish(live)?;
    report(&summary, &tally, &models, emit);
    args.runtime.report(&summary);
    written
}

fn report(summary: &Summary, tally: &Tally, models: &Models, emit: Emit) {
    models.warn_of_unmatched();
    if summary.readings() > 0 && !tally.any_judged() {
        console::warn(format_args!(
            "no sensor got past warm-up, so nothing was judged: that takes {}, and the most for \
             one sensor was {}",
            models.warm_up(),
            counted(tally.longest_warm_up(), "reading"),
        ));
    }
    if signals::stopped() {
        console::say("stopped by a signal");
    }
    if summary.evicted() > 0 {
        console::say(format_args!("evicted {}", counted(summary.evicted(), "idle sensor")));
    }
    console::say(format_args!(
        "{}, {}, {} in {:.2} s ({} readings/s)",
        counted(summary.readings(), "reading"),
        counted(summary.sensors(), "sensor"),
        match emit {
            Emit::Incidents => counted(tally.incidents(), "incident"),
            _ => counted(tally.anomalies(), "anomaly"),
        },
        summary.elapsed().as_secs_f64(),
        number(summary.rate() as u64),
    ));
}
