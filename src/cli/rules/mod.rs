//! `streamlearner rules`.

mod source;
mod watch;

use std::{
    path::PathBuf,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use self::{source::Dealing, watch::Watch};
use super::{
    broker,
    console::{self, counted, number},
    input::{self, InputArgs},
    metrics::{MetricsArgs, Watched},
    order::{self, OrderArgs},
    output::OutputArgs,
    runtime::RuntimeArgs,
    signals::{self, Until},
    state::StateArgs,
    values,
};
use crate::{
    cep::rules::{Book, Counts, Rules},
    connector::Opening,
    error::{Error, Result},
    event::Sensor,
    format::{OF_RULES, OutputFormat},
    metrics::Monitor,
    runtime::Pipeline,
};

const SECOND: Duration = Duration::from_secs(1);

/// Run a file of rules over readings, or over the results of `detect` or of other rules
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A TOML file, or mqtt://HOST:PORT/TOPIC where one is retained; reloaded when it changes
    #[arg(value_name = "RULES")]
    rules: PathBuf,

    /// The name of the group of `all`. On live input, heartbeats announce it
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    instance: Option<String>,

    /// How often the instance announces itself, in wall-clock time
    #[arg(long, value_name = "TIME", default_value = "1s", requires = "instance", value_parser = values::positive_duration)]
    heartbeat: Duration,

    #[command(flatten)]
    output: OutputArgs,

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

pub(super) fn run(mut args: Args) -> Result<()> {
    if args.output.format() == OutputFormat::Ntriples {
        return Err(Error::parameter("output-format", "csv or jsonl for rules", "ntriples"));
    }
    args.input.results = true;
    args.input.protect([&*args.rules].into_iter().chain(args.output.path()))?;
    let mut inputs = args.input.paths();
    let stored = inputs.iter().all(|path| path.is_file());
    inputs.push(args.rules.clone());

    let watch = Watch::open(&args.rules)?;
    let source = args.input.open_any(None, args.runtime.threads(), args.output.broker()?)?;
    let (progress, link) = (source.progress(), source.link());
    let checkpoints = args.state.open("rules")?;
    let checkpointed = checkpoints.is_some();
    // A signal ends the input, unless there is a checkpoint to keep the open windows.
    let stop = signals::stop();
    let source = args.order.apply(Until(source, if checkpointed { Arc::default() } else { stop }));
    let rules = Rules::new(|group| {
        console::warn(format_args!(
            "{group}: a result is not finite; such are counted and left out"
        ));
    });
    let mut source = Dealing::new(source, watch, rules.clone())?
        .instance(args.instance, (!stored).then_some(args.heartbeat));
    let tick = tick(source.preview(checkpointed)?.as_ref(), link.is_some());

    let opening = Opening { append: link.is_some(), checkpointed };
    let mut sink = args.output.open(OF_RULES, &inputs, opening)?;
    let (counts, monitor) = (rules.counts.clone(), Monitor::new());
    let pipeline = Pipeline::builder_for().clock_by(|group: &Sensor| group.machine().to_owned());
    let pipeline = args.runtime.configure(pipeline).tick(tick).operator(rules).monitor(&monitor);
    args.metrics.serve(Watched {
        monitor,
        progress: progress.clone(),
        late: source.source.late_count(),
        tally: None,
        input: link.clone(),
        output: sink.link(),
    })?;
    let run = || match checkpoints {
        Some(checkpoints) => pipeline.run_with_state(&mut source, &mut sink, checkpoints),
        None => pipeline.run(&mut source, &mut sink),
    };
    let outcome = if args.output.is_terminal() { run() } else { console::with_bar(&progress, run) };

    order::report(&source.source.report());
    link.iter().for_each(broker::report);
    input::report(&progress);
    report(&counts, source.unlabelled);
    let summary = outcome?;
    sink.finish(link.is_some())?;
    if signals::stopped() {
        console::say("stopped by a signal");
    }
    if summary.evicted() > 0 {
        console::say(format_args!("evicted {}", counted(summary.evicted(), "idle group")));
    }
    let seconds = summary.elapsed().as_secs_f64();
    console::say(format_args!(
        "{}, {} in {seconds:.2} s ({} events/s)",
        counted(source.events, "event"),
        counted(summary.results(), "result"),
        number((source.events as f64 / seconds) as u64),
    ));
    args.runtime.report(&summary);
    Ok(())
}

/// How often groups are told the time. A broker's rules may yet change to shorter windows.
fn tick(book: Option<&Book>, from_broker: bool) -> Duration {
    let tick = book.and_then(Book::deadline).map_or(SECOND, |shortest| shortest / 4);
    if from_broker { tick.min(SECOND) } else { tick }.max(Duration::from_millis(10))
}

fn report(counts: &Counts, unlabelled: u64) {
    let Counts { not_finite, incomplete, too_soon, late, dropped } = counts;
    for (count, noun, what) in [
        (not_finite.load(Relaxed), "result", "left out: not finite"),
        (
            dropped.load(Relaxed),
            "number",
            "left out of windows: not finite, or the window was full",
        ),
        (late.load(Relaxed), "event", "came late for a window, and counted as on time"),
        (unlabelled, "event", "left out of a rule: the machine has no label"),
    ] {
        if count > 0 {
            console::warn(format_args!("{} {what}", counted(count, noun)));
        }
    }
    for (count, why) in [(incomplete, "a stream had no value"), (too_soon, "sooner than `every`")] {
        if let count @ 1.. = count.load(Relaxed) {
            console::say(format_args!("{} left out: {why}", counted(count, "result")));
        }
    }
}
