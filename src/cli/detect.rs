//! `streamlearner detect`.

use super::{
    broker,
    console::{self, counted, number},
    input::{self, InputArgs},
    metrics::{MetricsArgs, Watched},
    model::{ModelArgs, Models},
    order::{self, OrderArgs},
    output::OutputArgs,
    report::ReportArgs,
    runtime::RuntimeArgs,
    signals::{self, Until},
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
    emit: Option<Emit>,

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

pub(super) fn run(args: &Args) -> Result<()> {
    let models = args.model.load()?;
    let emit = args.emit.unwrap_or(models.default_rows());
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
    let source = args.input.open_any(
        models.metadata.as_ref(),
        args.runtime.threads(),
        args.output.broker()?,
    )?;
    let (progress, link) = (source.progress(), source.link());
    let mut inputs = args.input.paths();
    inputs.extend(args.model.paths().cloned());
    args.report.check(inputs.iter().map(AsRef::as_ref).chain(args.output.path()))?;
    let checkpoints = args.state.open(&models.describe())?;
    let opening = Opening { append: link.is_some(), checkpointed: args.state.is_on() };
    let mut sink = args.output.open(finding_columns(emit), &inputs, opening)?;

    let detect = models.detect(emit).traced(args.report.path().is_some());
    let tally = detect.tally();
    let pipeline =
        models.tick().into_iter().fold(args.runtime.pipeline(), Pipeline::tick).operator(detect);
    // A signal ends the input, unless there is a checkpoint to keep what is held back.
    let source =
        Until(source, if args.state.is_on() { Default::default() } else { signals::stop() });
    let mut source = args.order.apply(source);
    let monitor = Monitor::new();
    let pipeline = pipeline.monitor(&monitor);
    args.metrics.serve(Watched {
        monitor,
        progress: progress.clone(),
        late: source.late_count(),
        tally: Some(tally.clone()),
        input: link.clone(),
        output: sink.link(),
    })?;
    let mut rows = args.report.gather(&mut sink, emit);
    let run = || match checkpoints {
        Some(checkpoints) => pipeline.run_with_state(&mut source, &mut rows, checkpoints),
        None => pipeline.run(&mut source, &mut rows),
    };
    let outcome = if args.output.is_terminal() { run() } else { console::with_bar(&progress, run) };

    input::report(&progress);
    order::report(&source.report());
    link.iter().for_each(broker::report);
    let failure = outcome.as_ref().err().map(|error| format!("the run failed: {error}"));
    let notes: Vec<_> = failure.into_iter().chain(input::left_out(&progress)).collect();
    let written = args.report.write(&rows, &models.describe(), &notes);
    let summary = outcome?;
    sink.finish(link.is_some())?;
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
