//! The flags that size the runtime.

use std::{num::NonZero, str::FromStr, thread, time::Duration};

use super::{console, stats, values};
use crate::{
    metrics::{Forecast, Summary},
    runtime::Pipeline,
};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Runtime")]
pub(super) struct RuntimeArgs {
    /// Tube threads; `auto` is one a core. Results are the same for any number
    #[arg(long, value_name = "N|auto", default_value = "auto")]
    threads: Threads,

    /// Keep only as many of those threads as hold each reading's latency to this
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    latency_budget: Option<Duration>,

    /// How --latency-budget predicts the arrival rate [default: smoothing]
    #[arg(long, value_name = "METHOD", requires = "latency_budget")]
    forecast: Option<Method>,

    /// At the end, say where the time went: the load on each part, and the latency
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true, default_missing_value = "table")]
    stats: Option<stats::Form>,

    /// Forget a sensor that has been idle for this long, in event time
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    evict_after: Option<Duration>,

    /// Stop rather than hold models for more sensors than this
    #[arg(long, value_name = "N", default_value_t = 200_000)]
    max_sensors: usize,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Method {
    /// The mean of the last half second
    Average,
    /// Exponential smoothing, which follows a change sooner
    Smoothing,
}

#[derive(Clone, Copy, Debug)]
enum Threads {
    Auto,
    Fixed(usize),
}

impl FromStr for Threads {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(count @ 1..=1024) => Ok(Self::Fixed(count)),
            _ if text == "auto" => Ok(Self::Auto),
            _ => Err("expected a number from 1 to 1024, or auto"),
        }
    }
}

pub(super) fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

impl RuntimeArgs {
    pub(super) fn threads(&self) -> usize {
        match self.threads {
            Threads::Auto => cores(),
            Threads::Fixed(count) => count,
        }
    }

    pub(super) fn pipeline(&self) -> Pipeline {
        self.configure(Pipeline::builder())
    }

    pub(super) fn configure<S, V>(&self, pipeline: Pipeline<S, V>) -> Pipeline<S, V> {
        let mut pipeline = pipeline.threads(self.threads()).max_sensors(self.max_sensors);
        if let Some(idle) = self.evict_after {
            pipeline = pipeline.evict_after(idle);
        }
        if let Some(budget) = self.latency_budget {
            pipeline = pipeline.latency_budget(budget);
        }
        if let Some(Method::Average) = self.forecast {
            pipeline = pipeline.forecast(Forecast::moving_average(5).expect("5 is above 0"));
        }
        pipeline
    }

    /// Says how well the budget was held, and what `--stats` asks for.
    pub(super) fn report(&self, summary: &Summary) {
        if let Some(budget) = self.latency_budget {
            console::say(stats::budget(summary, budget));
        }
        if let Some(form) = self.stats {
            stats::lines(summary, form).into_iter().for_each(console::say);
        }
    }
}
