//! The flags that keep a run's state from one run to the next.

use std::{
    path::PathBuf,
    sync::Mutex,
    time::{Duration, Instant},
};

use wildmatch::WildMatch;

use super::{console, signals, values};
#[cfg(feature = "kafka")]
use crate::connector::KafkaGroup;
use crate::{
    error::{Error, ErrorKind, Result},
    event::Sensor,
    state::{Checkpoints, Event},
};

static LAST_SAVED: Mutex<Option<Instant>> = Mutex::new(None);

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "State")]
pub(super) struct StateArgs {
    /// Keep models, open incidents and the input's position here, and go on from them
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,

    /// How often the state is saved, in wall-clock time [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    checkpoint_every: Option<Duration>,

    /// Forget what these sensors have learnt, as after a repair: MACHINE/SENSOR or SENSOR, with
    /// * and ? as wildcards. May be repeated
    #[arg(long, value_name = "PATTERN", requires = "state")]
    reset: Vec<String>,
}

impl StateArgs {
    /// The Kafka group of `broker`, which keeps its state in a topic.
    #[cfg(feature = "kafka")]
    pub(super) fn join(&self, broker: crate::connector::Broker, model: &str) -> Result<KafkaGroup> {
        if self.state.is_some() {
            let cause = "a Kafka group keeps its state in a topic; leave out --state";
            return Err(Error::new(ErrorKind::Parameter, cause));
        }
        let mut group = broker.join(model)?.stop_on(signals::stop());
        group.on_saved = note_saved;
        Ok(self.checkpoint_every.into_iter().fold(group, KafkaGroup::checkpoint_every))
    }

    /// The checkpoints, if any were asked for. `model` says what the state depends on.
    pub(super) fn open(&self, model: &str) -> Result<Option<Checkpoints>> {
        let Some(folder) = self.state.clone() else {
            let needless = || Error::new(ErrorKind::Parameter, "--checkpoint-every needs --state");
            return self.checkpoint_every.map_or(Ok(None), |_| Err(needless()));
        };
        let mut checkpoints = self
            .checkpoint_every
            .into_iter()
            .fold(Checkpoints::open(&folder, model)?, Checkpoints::every);
        if !self.reset.is_empty() {
            let patterns: Vec<_> = self.reset.iter().map(|text| WildMatch::new(text)).collect();
            checkpoints = checkpoints.reset(&self.reset.join("\n"), move |sensor: &Sensor| {
                let full = format!("{}/{}", sensor.machine(), sensor.name());
                patterns
                    .iter()
                    .any(|pattern| pattern.matches(&full) || pattern.matches(sensor.name()))
            });
        }
        Ok(Some(checkpoints.stop_on(signals::stop()).on_event(move |event| match event {
            Event::Saved(_) => note_saved(),
            Event::Reset(0) => console::warn("--reset matches no sensor in the state"),
            Event::Damaged { .. } | Event::AlreadyReset => console::warn(event),
            _ => console::say(format_args!("{}: {event}", folder.display())),
        })))
    }
}

/// When this process last saved a checkpoint.
pub(super) fn last_saved() -> Option<Instant> {
    *LAST_SAVED.lock().ok()?
}

fn note_saved() {
    let _ = LAST_SAVED.lock().map(|mut last| *last = Some(Instant::now()));
}
