//! Latency experiments on the library: `cargo bench --bench latency [plan|auto|debs]`.
//!
//! `streamlearner bench latency` makes the others that `docs/latency.md` reports.

use std::{env, iter, sync::mpsc, thread, time::Duration};

use streamlearner::{
    Emitter, Operator, Pipeline, Reading, Result, Sensor, Source, Summary, Timestamp,
    capacity::{Profile, Throughput},
    generate::Factory,
    metrics::Monitor,
    model::{Debs, Detect, Parameters},
    sink,
    source::{self, Arrivals},
};

const MS: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);

/// Sleeps for 5 ms a reading, so that a small machine can stand in for a large one.
struct Wait;

impl Operator for Wait {
    type State = ();
    type Output = ();

    fn init(&self, _: &Sensor) -> Result<()> {
        Ok(())
    }

    fn process(&self, (): &mut (), _: &Reading, _: &mut Emitter<'_, ()>) -> Result<()> {
        thread::sleep(5 * MS);
        Ok(())
    }
}

/// Readings of 200 sensors, in no order.
fn readings(count: usize) -> impl Source {
    let mut random = fastrand::Rng::with_seed(1);
    source::iter((0..count as i64).map(move |second| {
        let sensor = Sensor::new("m", &random.u8(..200).to_string());
        Reading::new(sensor, Timestamp::from_secs(second), 0.0)
    }))
}

/// Runs [`Wait`] on Poisson arrivals, at each rate for its number of seconds.
fn offer(pipeline: Pipeline, phases: &[(f64, u32)]) -> Result<Summary> {
    let (mut times, mut start) = (Vec::new(), Duration::ZERO);
    for (seed, &(rate, seconds)) in (1..).zip(phases) {
        let phase = Arrivals::poisson(rate, seed)?.take_while(|&time| time < seconds * SECOND);
        times.extend(phase.map(|time| start + time));
        start += seconds * SECOND;
    }
    pipeline.operator(Wait).run(source::paced(readings(times.len()), times), Vec::new())
}

fn wait_profile() -> Result<Profile> {
    Profile::measure(Wait, readings(400), Vec::new())
}

fn percent_within(summary: &Summary, budget: Duration) -> f64 {
    100.0 * summary.latency().within(budget) as f64 / summary.latency().count() as f64
}

/// Tries the planned number of threads, and fewer.
fn plan() -> Result<()> {
    let (profile, budget) = (wait_profile()?, 25 * MS);
    for rate in [700.0, 2000.0] {
        let planned = profile.fewest_threads(rate, budget).expect("no sensor is hot");
        println!("{rate} readings/s within {budget:?}: {planned} threads");
        for threads in planned - 2..=planned {
            let summary = offer(Pipeline::builder().threads(threads), &[(rate, 4)])?;
            println!(
                "  {threads} threads: p99 {:.1?}, predicted {:.1?}; {:.1}% within the budget",
                summary.latency().quantile(0.99),
                profile.latency(rate, threads),
                percent_within(&summary, budget),
            );
        }
    }
    Ok(())
}

/// A load that rises tenfold and falls again.
fn auto() -> Result<()> {
    let (budget, monitor) = (50 * MS, Monitor::new());
    let peak = wait_profile()?.fewest_threads(2000.0, budget).expect("no sensor is hot");
    let pipeline = Pipeline::builder().threads(32).latency_budget(budget).monitor(&monitor);
    let (running, ended) = mpsc::channel::<()>();
    let watcher = thread::spawn(move || {
        let wait = || ended.recv_timeout(SECOND) == Err(mpsc::RecvTimeoutError::Timeout);
        iter::from_fn(|| wait().then(|| monitor.summary().threads())).collect::<Vec<_>>()
    });
    let summary = offer(pipeline, &[(200.0, 10), (2000.0, 5), (200.0, 10)])?;
    drop(running);
    println!(
        "{:.1}% within {budget:?} (p99 {:.1?}), on {:.1}% of the thread-seconds of a fixed {peak}",
        percent_within(&summary, budget),
        summary.latency().quantile(0.99),
        100.0 * summary.thread_time().div_duration_f64(summary.elapsed()) / peak as f64,
    );
    let sizes = watcher.join().expect("it only reads");
    println!("  {} changes; threads each second: {sizes:?}", summary.resizes());
    Ok(())
}

/// The `debs` model at window 10, at a tenth of its peak rate.
fn debs() -> Result<()> {
    let parameters = Parameters::builder().window(10).build()?;
    let run = |pipeline: Pipeline, source: &mut dyn Source| {
        let detect = Detect::new(|_| Ok(Debs::new(parameters)));
        pipeline.operator(detect).run(source, sink::for_each(drop))
    };
    let factory = Factory::builder().machines(10).sensors(55).rows(4000).build()?;
    let readings: Vec<_> = factory.readings().collect();
    for peak in Throughput::new(&readings).warm_up(10).threads([1, 2]).measure(run)? {
        let (threads, rate) = (peak.threads(), peak.median() / 10.0);
        let readings = source::iter(readings.iter().cloned());
        let mut paced = source::paced(readings, Arrivals::poisson(rate, 1)?);
        let summary = run(Pipeline::builder().threads(threads), &mut paced)?;
        let [p50, p99, p999, max] = [0.5, 0.99, 0.999, 1.0].map(|q| summary.latency().quantile(q));
        println!(
            "{threads} threads at {rate:.0} readings/s: \
             p50 {p50:.0?}, p99 {p99:.0?}, p99.9 {p999:.0?}, max {max:.0?}"
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, without the flag.
    if !env::args().any(|word| word == "--bench") {
        return Ok(());
    }
    let chosen: Vec<_> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, experiment) in [("plan", plan as fn() -> _), ("auto", auto), ("debs", debs)] {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            println!("{name}");
            experiment()?;
        }
    }
    Ok(())
}
