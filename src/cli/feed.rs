//! What drives a run of `detect`: a source, with or without checkpoints, or a Kafka group.

use std::sync::{Arc, atomic::AtomicU64};

use serde::{Serialize, de::DeserializeOwned};

use super::{
    broker,
    ends::Input,
    input::InputArgs,
    model::Models,
    order::{self, OrderArgs},
    signals::{self, Until},
    state::StateArgs,
};
#[cfg(feature = "kafka")]
use crate::connector::KafkaGroup;
use crate::{
    connector::{Broker, InOrder, Link, Progress},
    error::Result,
    event::Sensor,
    learner::Operator,
    metrics::Summary,
    runtime::{BySensor, Pipeline, Sink},
    state::Checkpoints,
};

/// The flags that say where readings come from, and where state is kept.
pub(super) struct Flags<'a> {
    pub(super) input: &'a InputArgs,
    pub(super) order: &'a OrderArgs,
    pub(super) state: &'a StateArgs,
}

pub(super) struct Feed {
    pub(super) progress: Progress,
    /// The connection, if it is a broker.
    pub(super) link: Option<Link>,
    pub(super) late: Arc<AtomicU64>,
    /// Whether results must be on disk at every checkpoint.
    pub(super) checkpointed: bool,
    driver: Driver,
}

enum Driver {
    Source(Box<(InOrder<Until<Input>>, Option<Checkpoints>)>),
    #[cfg(feature = "kafka")]
    Group(Box<KafkaGroup>),
}

impl Feed {
    /// What is sent to `output` is not read back.
    pub(super) fn open(
        flags: &Flags<'_>,
        models: &Models,
        threads: usize,
        output: Option<Broker>,
    ) -> Result<Self> {
        let Flags { input, order, state } = flags;
        let source = match input.broker(models.metadata.as_ref(), output)? {
            #[cfg(feature = "kafka")]
            Some(broker) if broker.is_kafka() => {
                let mut group = order.apply_to_group(state.join(broker, &models.describe())?)?;
                group.tuning = models.describe_tuning();
                let (progress, link, late) =
                    (group.progress(), Some(group.link()), group.late.clone());
                return Ok(Self {
                    progress,
                    link,
                    late,
                    checkpointed: true,
                    driver: Driver::Group(group.into()),
                });
            }
            Some(broker) => Input::Broker(broker.subscribe()?.into()),
            None => Input::Files(input.open(models.metadata.as_ref(), threads)?.into()),
        };
        let (progress, link) = (source.progress(), source.link());
        let checkpoints = state.open(&models.describe())?;
        let checkpointed = checkpoints.is_some();
        // A signal ends the input, unless there is a checkpoint to keep what is held back.
        let source =
            order.apply(Until(source, if checkpointed { Arc::default() } else { signals::stop() }));
        let (late, driver) = (source.late_count(), Driver::Source((source, checkpoints).into()));
        Ok(Self { progress, link, late, checkpointed, driver })
    }

    /// Runs `pipeline`, and then says what was wrong with the input's times or the connection.
    pub(super) fn run<O>(
        self,
        pipeline: Pipeline<Sensor, f64, BySensor, O>,
        sink: impl Sink<O::Output> + Send,
    ) -> Result<Summary>
    where
        O: Operator<State: Send + Serialize + DeserializeOwned, Output: Send> + Sync,
    {
        match self.driver {
            Driver::Source(parts) => {
                let (mut source, checkpoints) = *parts;
                let outcome = match checkpoints {
                    Some(checkpoints) => pipeline.run_with_state(&mut source, sink, checkpoints),
                    None => pipeline.run(&mut source, sink),
                };
                order::report(&source.report());
                self.link.iter().for_each(broker::report);
                outcome
            }
            #[cfg(feature = "kafka")]
            Driver::Group(group) => {
                let outcome = pipeline.run_in_group(*group, sink);
                order::report_late(self.late.load(std::sync::atomic::Ordering::Relaxed));
                outcome
            }
        }
    }
}
