//! `streamlearner detect`.

use super::{
    console::{self, counted, number},
    input::{self, InputArgs},
    model::{ModelArgs, Models},
    order::{self, OrderArgs},
    output::OutputArgs,
    runtime::RuntimeArgs,
    signals::{self, Until},
    state::StateArgs,
};
use crate::{
    connector::Opening,
    error::{Error, ErrorKind, Result},
    format::{FINDING_COLUMNS, OutputFormat},
    metrics::Summary,
    model::{Detect, Emit, Tally},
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
    input: InputArgs,

    #[command(flatten)]
    order: OrderArgs,

    #[command(flatten)]
    runtime: RuntimeArgs,

    #[command(flatten)]
    state: StateArgs,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let models = args.model.load()?;
    let emit = args.emit.unwrap_or_default();
    if emit == Emit::Scores && args.output.format() == OutputFormat::Ntriples {
        let cause = "N-Triples can only say anomalies; use --output-format csv or jsonl for scores";
        return Err(Error::new(ErrorKind::Parameter, cause));
    }
    args.input.protect(args.model.metadata.as_deref().into_iter().chain(args.output.path()))?;
    let source = args.input.open(models.metadata.as_ref(), args.runtime.threads())?;
    let progress = source.progress();
    let mut inputs = args.input.paths();
    inputs.extend(args.model.metadata.clone());
    let checkpoints = args.state.open(&format!("{:?}", models.kind))?;
    let opening = Opening { append: false, checkpointed: args.state.is_on() };
    let sink = args.output.open(FINDING_COLUMNS, &inputs, opening)?;

    let detect = Detect::new(|sensor| models.make(sensor)).emit(emit);
    let tally = detect.tally();
    let pipeline = args.runtime.pipeline().operator(detect);
    // A signal ends the input, unless there is a checkpoint to keep what is held back.
    let source =
        Until(source, if args.state.is_on() { Default::default() } else { signals::stop() });
    let mut source = args.order.apply(source);
    let run = || match checkpoints {
        Some(checkpoints) => pipeline.run_with_state(&mut source, sink, checkpoints),
        None => pipeline.run(&mut source, sink),
    };
    let outcome = if args.output.is_terminal() { run() } else { console::with_bar(&progress, run) };

    input::report(&progress);
    order::report(&source.report());
    let summary = outcome?;
    report(&summary, &tally, &models);
    args.runtime.report(&summary);
    Ok(())
}

fn report(summary: &Summary, tally: &Tally, models: &Models) {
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
        counted(tally.anomalies(), "anomaly"),
        summary.elapsed().as_secs_f64(),
        number(summary.rate() as u64),
    ));
}
