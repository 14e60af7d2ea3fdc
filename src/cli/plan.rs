//! `streamlearner plan`.

use std::{
    io::{self, Write},
    num::NonZero,
    time::{Duration, Instant},
};

use super::{
    console::{self, counted, number},
    input::{self, InputArgs},
    model::ModelArgs,
    runtime, stats, values,
};
use crate::{
    capacity::{Limit, Profile},
    connector::InOrder,
    error::Result,
    event::{Reading, Timestamp},
    format::{Encoder, OutputFormat, finding_columns},
    runtime::{Batch, Flow, MAX_THREADS, Pipeline, Source, sink, source},
};

/// Say how many threads or machines hold a latency budget at a rate
///
/// It profiles the model on the INPUT, on one thread, and applies queueing theory. A budget is
/// held if 99% of readings keep to it when rows arrive at random.
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Readings a second, of all sensors together
    #[arg(long, value_name = "R", value_parser = values::above_zero)]
    rate: f64,

    /// The time from a reading's arrival until its results are written
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    latency_budget: Duration,

    /// The cores of a machine [default: this one's]
    #[arg(long, value_name = "N")]
    cores: Option<NonZero<usize>>,

    /// Profile for no longer than this
    #[arg(long, value_name = "TIME", default_value = "10s")]
    #[arg(value_parser = values::positive_duration)]
    profile_for: Duration,

    #[command(flatten)]
    model: ModelArgs,

    #[command(flatten)]
    input: InputArgs,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let models = args.model.load()?;
    args.input.protect(args.model.paths().map(AsRef::as_ref))?;
    let files = args.input.open(models.metadata.as_ref(), 1)?;
    let progress = files.progress();
    let source = For(InOrder::new(files), args.profile_for, Instant::now());

    // Results are encoded as `detect` would, and then dropped.
    let emit = models.default_rows();
    let (mut encoder, mut bytes) =
        (Encoder::new(OutputFormat::Csv, finding_columns(emit)), Vec::new());
    let sink = sink::for_each(|finding| {
        bytes.clear();
        encoder.encode(&finding, &mut bytes);
    });
    let detect = models.detect(emit);
    let tally = detect.tally();
    let profile = Profile::measure(detect, source, sink);
    input::report(&progress);
    let profile = profile?.wake_up(wake_up()?);
    if !tally.any_judged() {
        console::warn(format_args!(
            "no sensor got past warm-up, which takes {}, so real readings may cost far more; \
             give more input, or a longer --profile-for",
            models.warm_up(),
        ));
    }

    let cores = args.cores.map_or_else(runtime::cores, NonZero::get);
    let advice = Advice { profile, rate: args.rate, budget: args.latency_budget, cores };
    let lines = [advice.costs(), advice.table(), advice.verdict()].map(|lines| lines.join("\n"));
    Ok(writeln!(io::stdout(), "{}", lines.join("\n\n"))?)
}

/// A source that ends once this long has passed since then.
struct For<S>(S, Duration, Instant);

impl<S: Source> Source for For<S> {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        let flow = self.0.fill(batch)?;
        Ok(if self.2.elapsed() > self.1 { Flow::End } else { flow })
    }
}

/// How long a sleeping thread takes to start work here: a third of an idle pipeline's latency.
fn wake_up() -> Result<Duration> {
    let readings = source::iter((0..200).map(|_| Reading::new((), Timestamp::default(), ())));
    let idle = Pipeline::builder_for().round_robin(|_| None::<()>).threads(2);
    let summary =
        idle.run(source::paced(readings, source::Arrivals::fixed(2000.0)?), Vec::new())?;
    Ok(summary.latency().quantile(0.5) / 3)
}

struct Advice {
    profile: Profile,
    rate: f64,
    budget: Duration,
    cores: usize,
}

fn rate(rate: f64) -> String {
    if rate < 100.0 { format!("{rate:.2}") } else { number(rate.round() as u64).to_string() }
}

fn p99(latency: Option<Duration>) -> String {
    latency.map_or("unstable".into(), |latency| stats::time(latency.as_secs_f64()))
}

impl Advice {
    fn costs(&self) -> Vec<String> {
        let Profile { splitter, tube, merger, sensors, burst, .. } = self.profile;
        let serial = 100.0 * (splitter + merger) / (splitter + tube + merger);
        let [splitter, tube, merger] = [splitter, tube, merger].map(stats::time);
        vec![
            format!(
                "a reading costs {splitter} in the splitter, {tube} in a tube and {merger} in the merger"
            ),
            format!("serial share: {serial:.1}% (the splitter, with decoding, and the merger)"),
            format!(
                "{}, {burst:.0} to a row; {}",
                counted(sensors as u64, "sensor"),
                self.hottest()
            ),
        ]
    }

    fn hottest(&self) -> String {
        let name = self.profile.hottest_sensor().map(|it| format!(", {it},")).unwrap_or_default();
        format!("the busiest{name} is {:.1}% of the tubes' work", 100.0 * self.profile.hottest)
    }

    /// This machine, if that will do, and else one with a core for every thread.
    fn machine(&self) -> (Profile, Result<usize, Limit>) {
        let here = self.profile.clone().cores(self.cores);
        match here.fewest_threads(self.rate, self.budget) {
            Ok(threads) => (here, Ok(threads)),
            Err(_) => (self.profile.clone(), self.profile.fewest_threads(self.rate, self.budget)),
        }
    }

    fn table(&self) -> Vec<String> {
        let (machine, fewest) = self.machine();
        let counts = match fewest {
            Ok(fewest) => (fewest.saturating_sub(2).max(1)..=fewest + 1).collect(),
            Err(_) => vec![1, 2, 4, 16, 64],
        };
        let row = |[a, b, c, d]: [String; 4]| format!("{a:>7}{b:>20}{c:>8}{d:>14}");
        let head = ["threads", "stable readings/s", "load", "p99 latency"].map(String::from);
        let rows = counts.into_iter().map(|threads| {
            let (stable, latency) =
                (machine.stable_rate(threads), machine.latency(self.rate, threads));
            [
                threads.to_string(),
                rate(stable),
                format!("{:.0}%", 100.0 * self.rate / stable),
                p99(latency),
            ]
        });
        [head].into_iter().chain(rows).map(row).collect()
    }

    fn verdict(&self) -> Vec<String> {
        let goal =
            format!("{} at {} readings/s", stats::time(self.budget.as_secs_f64()), rate(self.rate));
        let (machine, fewest) = self.machine();
        let mut lines = match fewest {
            Ok(threads) => {
                let [now, more] = [threads, threads + 1].map(|n| rate(machine.stable_rate(n)));
                let [p99_now, p99_more] =
                    [threads, threads + 1].map(|n| p99(machine.latency(self.rate, n)));
                vec![
                    format!("fewest threads that hold {goal}: {threads}"),
                    format!("highest stable rate: {now} readings/s"),
                    format!(
                        "one more thread: {more} readings/s, and a p99 of {p99_more} in place of {p99_now}"
                    ),
                ]
            }
            Err(limit) => vec![
                format!("no number of threads holds {goal}: {}", self.explain(limit)),
                format!(
                    "highest stable rate, on any number: {} readings/s",
                    rate(machine.stable_rate(MAX_THREADS))
                ),
            ],
        };
        let cores = counted(self.cores as u64, "core");
        match self.profile.clone().cores(self.cores).fewest_machines(self.rate, self.budget) {
            Some((1, _)) => {}
            Some((machines, threads)) => {
                lines.extend(fewest.is_ok().then(|| format!("that takes more than {cores}")));
                lines.push(format!(
                    "fewest machines of {cores}: {machines}, each with {} and its share of the sensors",
                    counted(threads as u64, "thread"),
                ));
            }
            None => lines.push(format!("no number of machines of {cores} will do")),
        }
        lines
    }

    fn explain(&self, limit: Limit) -> String {
        let serial = |part, cost: f64| {
            format!("the {part} is one thread, and manages at most {} readings/s", rate(1.0 / cost))
        };
        match limit {
            Limit::Service => "even a row that never queues takes longer".into(),
            Limit::HotSensor => {
                format!(
                    "a hot sensor's readings must go through one tube in order, and {}",
                    self.hottest()
                )
            }
            Limit::Splitter => serial("splitter", self.profile.splitter),
            Limit::Merger => serial("merger", self.profile.merger),
            Limit::Cores => "it would take more than a pipeline can have".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(profile: Profile, rate: f64, cores: usize) -> String {
        Advice { profile, rate, budget: Duration::from_millis(10), cores }.verdict().join("\n")
    }

    #[test]
    fn the_verdict_gives_threads_then_machines_then_the_reason() {
        let profile = || Profile::new(Duration::from_micros(100));
        let [here, larger] = [8, 2].map(|cores| verdict(profile(), 35_000.0, cores));
        assert!(here.starts_with("fewest threads that hold 10.0 ms at 35,000 readings/s: 4\n"));
        assert!(
            here.contains("rate: 40,000 readings/s\none more thread: 50,000")
                && !here.contains("machines")
        );
        assert!(larger.contains(": 4\n") && larger.contains("machines of 2 cores: 2, each with 2"));

        let hot = verdict(profile().hottest(0.5), 35_000.0, 8);
        assert!(hot.starts_with("no number of threads") && hot.contains("hot sensor"), "{hot}");
        assert!(hot.ends_with("no number of machines of 8 cores will do"));
        let serial =
            verdict(profile().serial(Duration::from_micros(50), Duration::ZERO), 35_000.0, 8);
        assert!(
            serial.contains("the splitter is one thread") && serial.contains("8 cores: 2,"),
            "{serial}"
        );
    }
}
