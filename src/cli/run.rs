//! The flags that `detect`, `watch` and `rules` share, and the run of their job.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use super::{
    console,
    input::{InputArgs, OrderArgs},
    metrics,
    output::OutputArgs,
    stats,
    values::{one_of, positive_duration},
};
use crate::{
    error::Result,
    job::{ForecastMethod, Job, Runner, Status, text::Text},
    metrics::cores,
    runtime::MAX_THREADS,
    serve::Page,
};

#[derive(Debug, clap::Args)]
pub(super) struct RunArgs {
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

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Runtime")]
struct RuntimeArgs {
    /// Tube threads; `auto` is one a core. Results are the same for any number
    #[arg(long, value_name = "N|auto", default_value = "auto", value_parser = threads)]
    threads: usize,

    /// Keep only as many of those threads as hold each reading's latency to this
    #[arg(long, value_name = "TIME", value_parser = positive_duration)]
    latency_budget: Option<Duration>,

    /// How --latency-budget predicts the arrival rate [default: smoothing]
    #[arg(long, value_name = "METHOD", requires = "latency_budget", value_parser = one_of(&[
        ("average: The mean of the last half second", ForecastMethod::Average),
        ("smoothing: Exponential smoothing, which follows a change sooner", ForecastMethod::Smoothing),
    ]))]
    forecast: Option<ForecastMethod>,

    /// At the end, say where the time went: the load on each part, and the latency
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true, default_missing_value = "table")]
    stats: Option<stats::Form>,

    /// Forget a sensor that has been idle for this long, in event time
    #[arg(long, value_name = "TIME", value_parser = positive_duration)]
    evict_after: Option<Duration>,

    /// Stop rather than hold models for more sensors than this
    #[arg(long, value_name = "N", default_value_t = Job::MAX_SENSORS)]
    max_sensors: usize,

    /// Serve /metrics for Prometheus and /health: PORT on 127.0.0.1, or IP:PORT
    #[arg(long, value_name = "ADDR", value_parser = metrics::address)]
    metrics: Option<SocketAddr>,
}

fn threads(text: &str) -> Result<usize, &'static str> {
    match text.parse() {
        Ok(count @ 1..=MAX_THREADS) => Ok(count),
        _ if text == "auto" => Ok(cores()),
        _ => Err("expected a number from 1 to 1024, or auto"),
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "State")]
struct StateArgs {
    /// Keep models, open incidents and the input's position here, and go on from them
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,

    /// How often the state is saved, in wall-clock time [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = Duration::parse)]
    checkpoint_every: Option<Duration>,

    /// Forget what these sensors have learnt, as after a repair: MACHINE/SENSOR or SENSOR, with
    /// * and ? as wildcards. May be repeated
    #[arg(long, value_name = "PATTERN")]
    reset: Vec<String>,
}

impl RunArgs {
    /// Completes `job` with these flags.
    pub(super) fn complete(&self, mut job: Job) -> Result<Job> {
        let Self { output, input, order, runtime, state } = self;
        output.fill(&mut job);
        input.fill(&mut job)?;
        order.fill(&mut job);
        Ok(Job {
            threads: Some(runtime.threads),
            latency_budget: runtime.latency_budget,
            forecast: runtime.forecast.unwrap_or_default(),
            evict_after: runtime.evict_after,
            max_sensors: runtime.max_sensors,
            state: state.state.clone(),
            checkpoint_every: state.checkpoint_every,
            reset: state.reset.clone(),
            ..job
        })
    }

    /// Completes `job` with these flags, and runs it.
    pub(super) fn run(self, job: Job) -> Result<()> {
        let job = self.complete(job)?;
        self.carry_out(console::runner(&job, |status| self.serve_metrics(status, |_| {})))
    }

    pub(super) fn has_output(&self) -> bool {
        self.output.is_given()
    }

    pub(super) fn serve_metrics(
        &self,
        run: Status,
        more: impl Fn(&mut Page) + Clone + Send + Sync + 'static,
    ) -> Result<()> {
        self.runtime.metrics.map_or(Ok(()), |address| metrics::serve(address, run, more))
    }

    pub(super) fn carry_out(&self, runner: Runner<'_>) -> Result<()> {
        let Self { output, runtime, .. } = self;
        let summary = runner.run().map_err(|error| output.explain(error))?;
        if let Some(budget) = runtime.latency_budget {
            console::say(stats::budget(&summary, budget));
        }
        if let Some(form) = runtime.stats {
            stats::lines(&summary, form).into_iter().for_each(console::say);
        }
        Ok(())
    }
}
