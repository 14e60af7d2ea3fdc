//! The flags that size the runtime.

use std::{num::NonZero, str::FromStr, thread, time::Duration};

use super::values;
use crate::runtime::Pipeline;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Runtime")]
pub(super) struct RuntimeArgs {
    /// Tube threads; `auto` is one a core. Results are the same for any number
    #[arg(long, value_name = "N|auto", default_value = "auto")]
    threads: Threads,

    /// Forget a sensor that has been idle for this long, in event time
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    evict_after: Option<Duration>,

    /// Stop rather than hold models for more sensors than this
    #[arg(long, value_name = "N", default_value_t = 200_000)]
    max_sensors: usize,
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

impl RuntimeArgs {
    pub(super) fn threads(&self) -> usize {
        match self.threads {
            Threads::Auto => thread::available_parallelism().map_or(1, NonZero::get),
            Threads::Fixed(count) => count,
        }
    }

    pub(super) fn pipeline(&self) -> Pipeline {
        let pipeline = Pipeline::builder().threads(self.threads()).max_sensors(self.max_sensors);
        match self.evict_after {
            Some(idle) => pipeline.evict_after(idle),
            None => pipeline,
        }
    }
}
