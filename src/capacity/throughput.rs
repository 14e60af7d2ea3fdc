//! How many readings a second a model takes, on each number of threads.

use std::{
    fmt,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use itertools::Itertools;

use super::rate::{Rate, Timing};
use crate::{
    error::{Error, Result},
    event::Reading,
    metrics::{Role, Summary, cores, free_cores, process_time},
    model::Window,
    report::text::counted,
    runtime::{Batch, Flow, Pipeline, Source},
};

/// How long the free cores are probed before a run. Other programs get their turn within this.
const PROBE: Duration = Duration::from_millis(20);

/// Measures a pipeline on readings that are in memory, so decoding is not included.
///
/// Every run starts with new models, and feeds each sensor its warm-up before the clock starts.
/// A first run warms the caches and is not counted. The counted runs then alternate between the
/// numbers of threads, so that a busy moment on the machine affects them alike.
///
/// ```
/// use streamlearner::{capacity::Throughput, generate::Factory, sink};
///
/// let readings: Vec<_> = Factory::builder().rows(300).build()?.readings().collect();
/// let rates = Throughput::new(&readings).warm_up(100).threads([1, 2]).measure(|pipeline, source| {
///     pipeline
///         .model(|_sensor| 0.0)
///         .train(|mean, reading| *mean += (reading.value() - *mean) / 100.0)
///         .predict(|&mean, reading| (reading.value() > 2.0 * mean).then_some(()))
///         .run(source, sink::for_each(drop))
/// })?;
/// for rate in rates {
///     println!("{} threads: {:.0} readings/s", rate.threads(), rate.median());
/// }
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Throughput<'a> {
    readings: &'a [Reading],
    warm_up: Window,
    threads: Vec<usize>,
    repeats: usize,
    run_time: Duration,
}

impl<'a> Throughput<'a> {
    /// Measures on `readings`.
    pub fn new(readings: &'a [Reading]) -> Self {
        let (warm_up, run_time) = (Window::Count(0), Duration::from_millis(200));
        Self { readings, warm_up, threads: vec![1], repeats: 5, run_time }
    }

    /// How much of each sensor is not timed, such as the model's window: a number of readings
    /// or a [`Duration`]. By default, nothing.
    pub fn warm_up(self, window: impl Into<Window>) -> Self {
        Self { warm_up: window.into(), ..self }
    }

    /// The numbers of threads to sweep; by default just 1.
    pub fn threads(self, threads: impl IntoIterator<Item = usize>) -> Self {
        Self { threads: threads.into_iter().collect(), ..self }
    }

    /// How many runs are counted for each; 5 by default.
    pub fn repeats(self, repeats: usize) -> Self {
        Self { repeats, ..self }
    }

    /// The first run stops after about this long, and the others take as many readings as it
    /// did. By default, 200 ms.
    pub fn run_time(self, run_time: Duration) -> Self {
        Self { run_time, ..self }
    }

    /// Gives a rate for each number of threads, in their order.
    ///
    /// `run` gets a pipeline whose threads are set, and which ignores any other number. It adds its
    /// stages, and runs it on the source.
    ///
    /// # Errors
    ///
    /// With [`ErrorKind::Input`](crate::ErrorKind::Input) if no sensor gets past its warm-up.
    /// Also if there are no threads or repeats, or `run` fails or does not run that pipeline on the
    /// source.
    pub fn measure(
        &self,
        mut run: impl FnMut(Pipeline, &mut dyn Source) -> Result<Summary>,
    ) -> Result<Vec<Rate>> {
        let Some(&first) = self.threads.first() else {
            return Err(Error::parameter("threads", "at least one number", "none"));
        };
        if self.repeats == 0 {
            return Err(Error::parameter("repeats", "at least 1", 0));
        }
        let (warm_up, timed) = self.partition()?;
        let mut trial = |threads, timed, limit| {
            let mut trial =
                Trial { warm_up: &warm_up, timed, limit, given: 0, phase: Phase::WarmUp };
            check_threads(&run(Pipeline::builder().pin_threads(threads), &mut trial)?, threads)?;
            match trial.phase {
                Phase::Done(timing) => Ok((trial.given, timing)),
                _ => Err(Error::other("the measured pipeline did not run its source to the end")),
            }
        };

        let (readings, Timing { elapsed, .. }) = trial(first, &timed, self.run_time)?;
        let rate = |&threads| Rate { threads, readings: readings as u64, runs: Vec::new() };
        let mut rates: Vec<_> = self.threads.iter().map(rate).collect();
        for _ in 0..self.repeats {
            for rate in &mut rates {
                let free_cores = free_cores(rate.threads.min(cores()), PROBE.min(4 * elapsed));
                let (_, timing) = trial(rate.threads, &timed[..readings], Duration::MAX)?;
                rate.runs.push(Timing { free_cores, ..timing });
            }
        }
        rates.iter_mut().for_each(|rate| rate.runs.sort_by_key(|run| run.elapsed));
        Ok(rates)
    }

    /// Splits the readings into warm-up and timed. Sensors that never get past warm-up are left out.
    fn partition(&self) -> Result<(Vec<&'a Reading>, Vec<&'a Reading>)> {
        let mut sensors = HashMap::default();
        let (mut warm_up, timed): (Vec<_>, Vec<_>) = self.readings.iter().partition(|reading| {
            let (seen, first, full) =
                sensors.entry(reading.sensor()).or_insert((0, reading.clock(), false));
            *seen += 1;
            *full |= match self.warm_up {
                Window::Count(count) => *seen > count,
                Window::Time(length) => reading.clock().since(*first) >= length,
            };
            !*full
        });
        if timed.is_empty() {
            let most = sensors.values().map(|(seen, ..)| *seen).max().unwrap_or(0);
            return Err(Error::input(format!(
                "the input is too short to time a full window of {}: \
                 the most readings of one sensor are {most}",
                self.warm_up
            )));
        }
        warm_up.retain(|reading| sensors[reading.sensor()].2);
        Ok((warm_up, timed))
    }
}

/// Refuses a run in which no stage had so many `threads`.
fn check_threads(summary: &Summary, threads: usize) -> Result<()> {
    let tubes = summary.parts().iter().filter(|part| part.role() == Role::Tube);
    if tubes.counts_by(|tube| tube.stage()).into_values().contains(&threads) {
        return Ok(());
    }
    Err(Error::usage(format!(
        "the sweep asked for {}, but the run had {}; add the stages to the pipeline that it gives",
        counted(threads as u64, "thread"),
        summary.threads()
    )))
}

impl fmt::Debug for Throughput<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Throughput"))
            .field("warm_up", &self.warm_up)
            .field("threads", &self.threads)
            .finish_non_exhaustive()
    }
}

/// The source of one run. It times from commit to commit, when no reading is under way, so
/// neither starting threads nor dropping models is counted.
struct Trial<'a> {
    warm_up: &'a [&'a Reading],
    timed: &'a [&'a Reading],
    /// The timed phase ends early after this long.
    limit: Duration,
    /// How many readings it has given in this phase.
    given: usize,
    phase: Phase,
}

enum Phase {
    WarmUp,
    /// Since then, by the wall clock and the CPU's.
    Timed(Instant, Duration),
    Done(Timing),
}

impl Source for Trial<'_> {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        let (readings, overdue) = match self.phase {
            Phase::WarmUp => (self.warm_up, false),
            Phase::Timed(start, _) => (self.timed, start.elapsed() > self.limit),
            Phase::Done(_) => return Ok(Flow::End),
        };
        let next = readings[self.given..].iter().take(batch.room());
        self.given += next.len();
        batch.extend(next.map(|&reading| reading.clone()));
        Ok(if overdue || self.given == readings.len() { Flow::Commit } else { Flow::More })
    }

    fn commit(&mut self) -> Result<()> {
        match self.phase {
            Phase::WarmUp => {
                let cpu = process_time();
                (self.phase, self.given) = (Phase::Timed(Instant::now(), cpu), 0);
            }
            Phase::Timed(start, cpu) => {
                let (elapsed, cpu) = (start.elapsed(), process_time().saturating_sub(cpu));
                self.phase = Phase::Done(Timing { elapsed, cpu, ..Timing::default() });
            }
            Phase::Done(_) => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        error::ErrorKind,
        event::{Sensor, Timestamp},
        runtime::sink,
    };

    /// One sensor after another, each with a reading every two seconds.
    fn by_sensor(lengths: [i64; 3]) -> Vec<Reading> {
        let series = |(name, length)| {
            (0..length).map(move |n| {
                Reading::new(Sensor::new("m", name), Timestamp::from_secs(2 * n), 0.0)
            })
        };
        ["a", "b", "c"].into_iter().zip(lengths).flat_map(series).collect()
    }

    /// Each run's threads and readings.
    type Runs = Vec<(usize, u64)>;

    fn measure(sweep: &Throughput<'_>) -> Result<(Vec<Rate>, Runs)> {
        let mut runs = Vec::new();
        let rates = sweep.measure(|pipeline, source| {
            let stages = pipeline.model(|_| ()).train(|(), _| {}).predict(|(), _| None::<()>);
            stages
                .run(source, sink::for_each(drop))
                .inspect(|it| runs.push((it.threads(), it.readings())))
        })?;
        Ok((rates, runs))
    }

    #[test]
    fn only_readings_with_a_full_window_are_timed() {
        let readings = by_sensor([30, 10, 15]);
        for window in [Window::Count(10), Window::Time(Duration::from_secs(20))] {
            let sweep = Throughput::new(&readings).warm_up(window).threads([1, 3]).repeats(2);
            let (rates, runs) = measure(&sweep).unwrap();
            assert!(
                rates.iter().map(|rate| (rate.threads(), rate.readings())).eq([(1, 25), (3, 25)])
            );
            assert_eq!(runs, [1, 1, 3, 1, 3].map(|threads| (threads, 45)));
        }
    }

    #[test]
    fn a_short_input_is_said_to_be_so() {
        let error = measure(&Throughput::new(&by_sensor([30, 10, 15])).warm_up(30)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert!(error.to_string().contains("too short"));
    }

    #[test]
    fn the_sweep_sets_the_threads_whatever_the_closure_says() {
        let readings = by_sensor([5, 5, 5]);
        let sweep = Throughput::new(&readings).threads([1, 2]).repeats(1);
        let run = |pipeline: Pipeline, source: &mut dyn Source| {
            pipeline.round_robin(|_| None::<()>).threads(4).run(source, sink::for_each(drop))
        };
        let mut threads = Vec::new();
        let counting =
            sweep.measure(|it, source| run(it, source).inspect(|it| threads.push(it.threads())));
        assert!(counting.is_ok());
        assert_eq!(threads, [1, 1, 2]);

        let error = sweep.measure(|_, source| run(Pipeline::builder(), source)).unwrap_err();
        assert!(error.to_string().starts_with("the sweep asked for 1 thread, but the run had 4"));
    }
}
