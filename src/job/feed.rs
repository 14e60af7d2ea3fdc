//! A job's source and its checkpoints: files, a broker's subscription or a Kafka group.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use wildmatch::WildMatch;

use super::{Messages, left_out, paths::url, session::Session};
use crate::{
    connector::{InOrder, Lateness, replaying},
    error::{Error, Result},
    event::Sensor,
    format::debs::Metadata,
    metrics::lock,
    runtime::{Flow, Source, inspect},
    state::{Checkpoints, Event, Signature},
};

/// What a job needs of its input.
#[derive(Default)]
pub(super) struct Needs<'a> {
    pub(super) metadata: Option<&'a Metadata>,
    /// What saved state depends on.
    pub(super) signature: Signature,
    /// Settings that the instances of a Kafka group should share, but that may change.
    #[cfg_attr(not(feature = "kafka"), expect(dead_code))]
    pub(super) tuning: String,
}

/// A source that puts its readings in time order, and can say what was wrong with it.
pub(super) trait Ordered: Source {
    fn report(&self, messages: &Messages);
}

impl<T: Source> Ordered for InOrder<T> {
    fn report(&self, messages: &Messages) {
        messages.report_order(&self.report());
    }
}

impl Ordered for Box<dyn Source + '_> {
    fn report(&self, _: &Messages) {}
}

/// `source`, whose input ends once `stop` is set.
pub(super) fn until(source: impl Source, stop: Arc<AtomicBool>) -> impl Source {
    inspect(source, move |_, flow| {
        if stop.load(Relaxed) {
            *flow = Flow::End;
        }
    })
}

pub(super) struct Feed<'a> {
    pub(super) source: Box<dyn Ordered + 'a>,
    pub(super) checkpoints: Option<Checkpoints>,
    /// Whether the input is a broker.
    pub(super) live: bool,
    /// How many partitions the source may have, if it has any.
    pub(super) partitions: Option<i32>,
}

impl<'a> Session<'a> {
    pub(super) fn open_feed(&mut self, needs: Needs<'_>) -> Result<Feed<'a>> {
        let job = self.job;
        match (self.source.take(), &job.inputs[..]) {
            (Some(source), []) => self.feed_of(source, needs.signature, false),
            (Some(_), _) => Err(Error::usage("a job with a source of your own can have no inputs")),
            (None, [input]) if let Some(url) = url(input) => self.open_broker(url, needs),
            (None, _) => {
                let files = job.open_files(needs.metadata, &self.messages)?;
                self.status.progress = Some(files.progress());
                self.feed_of(files, needs.signature, false)
            }
        }
    }

    /// The feed of a source whose checkpoints, if any, go to the job's folder.
    pub(super) fn feed_of(
        &mut self,
        source: impl Source + 'a,
        signature: Signature,
        live: bool,
    ) -> Result<Feed<'a>> {
        let job = self.job;
        let checkpoints = match &job.state {
            Some(folder) => Some(self.configure(Checkpoints::in_folder(folder, signature)?)),
            None if job.checkpoint_every.is_some() => {
                return Err(Error::usage("--checkpoint-every needs --state"));
            }
            None if !job.reset.is_empty() => return Err(Error::usage("--reset needs --state")),
            None => None,
        };
        // With no checkpoint to keep held readings and open windows, a stop ends the input.
        let stop = if checkpoints.is_none() { Arc::clone(&self.stop) } else { Arc::default() };
        let mut source = until(replaying(source), stop);
        if source.partitions().is_some() {
            if job.max_lateness != Lateness::default() {
                return Err(Error::usage("a source with partitions must put them in order itself"));
            }
            let source: Box<dyn Source> = Box::new(source);
            return Ok(Feed {
                source: Box::new(source),
                checkpoints,
                live: true,
                partitions: Some(i32::MAX),
            });
        }
        let source = job.in_order(source, &self.messages);
        self.status.late = source.late_count();
        Ok(Feed { source: Box::new(source), checkpoints, live, partitions: None })
    }

    /// Gives `checkpoints` the job's period and reset, and has them tell the user what they do.
    pub(super) fn configure(&self, mut checkpoints: Checkpoints) -> Checkpoints {
        let job = self.job;
        if let Some(every) = job.checkpoint_every {
            checkpoints = checkpoints.every(every);
        }
        if !job.reset.is_empty() {
            let patterns: Vec<_> = job.reset.iter().map(|text| WildMatch::new(text)).collect();
            checkpoints = checkpoints.reset(&job.reset.join("\n"), move |sensor: &Sensor| {
                let full = format!("{}/{}", sensor.machine(), sensor.name());
                patterns.iter().any(|it| it.matches(&full) || it.matches(sensor.name()))
            });
        }
        let (messages, saved_at) = (self.messages.clone(), Arc::clone(&self.status.saved_at));
        let place = checkpoints.place().to_owned();
        checkpoints.stop_on(Arc::clone(&self.stop)).on_event(move |event| match event {
            Event::Saved(_) => *lock(&saved_at) = Some(Instant::now()),
            Event::Reset(0) => messages.warn("--reset matches no sensor in the state"),
            _ if event.is_loss() || event == Event::AlreadyReset => messages.warn(event),
            _ => messages.say(format_args!("{place}: {event}")),
        })
    }

    /// Says what was wrong with the input, and returns the lines about what was left out of it.
    pub(super) fn report_input(&self, source: &dyn Ordered) -> Vec<String> {
        source.report(&self.messages);
        #[cfg(feature = "_broker")]
        self.report_connection();
        self.report_left_out()
    }

    pub(super) fn report_left_out(&self) -> Vec<String> {
        let lines: Vec<_> = self.status.progress.iter().flat_map(left_out).collect();
        lines.iter().for_each(|line| self.messages.warn(line));
        lines
    }

    #[cfg(not(feature = "_broker"))]
    fn open_broker(&mut self, _: &str, _: Needs<'_>) -> Result<Feed<'a>> {
        Err(super::paths::no_brokers())
    }
}
