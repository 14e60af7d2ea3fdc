//! The stage that sends each event to its rules' groups. New rules take effect between batches.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant, SystemTime},
};

use super::reload::RulesText;
use crate::{
    cep::rules::{GroupInput, RuleSet, Rules},
    codec,
    error::{Error, Result},
    event::{Reading, Sensor, Timestamp},
    job::{Messages, session::Session},
    report::text::counted,
    runtime::{Batch, FanOut, Flow, source::POLL_TIMEOUT},
};

/// How long the start waits for a retained message.
const FIRST_WAIT: Duration = Duration::from_secs(3);

pub(super) struct RuleStage {
    pub(super) events: u64,
    pub(super) unlabelled: u64,
    text: RulesText,
    /// Text that takes effect before the next batch.
    update: Option<Result<String>>,
    rules: RuleSet,
    operator: Rules,
    /// Whether other rules have come into force since the last batch.
    has_changed: bool,
    /// Whether machines are spread over Kafka partitions, which may be with other instances.
    spread: bool,
    instance: Option<String>,
    /// How often the instance announces itself, and when it last did.
    heartbeat: Option<(Duration, Option<Instant>)>,
    /// The times of the heartbeats that no checkpoint or journal has yet, if there are checkpoints.
    unsaved_heartbeats: Option<Vec<Timestamp>>,
    messages: Messages,
    stop: Arc<AtomicBool>,
}

impl RuleStage {
    pub(super) fn new(
        mut text: RulesText,
        operator: Rules,
        Session { job, messages, stop, .. }: &Session<'_>,
        partitions: Option<i32>,
    ) -> Result<Self> {
        let update = text.poll(FIRST_WAIT)?;
        if update.is_none() {
            messages.warn(format_args!("{}: no rules are retained there yet", text.name));
        }
        let recorded = job.inputs.iter().all(|path| path.is_file());
        Ok(Self {
            events: 0,
            unlabelled: 0,
            text,
            update,
            rules: RuleSet::default(),
            operator,
            has_changed: false,
            spread: partitions.is_some_and(|count| count > 1),
            instance: job.instance.clone(),
            heartbeat: (!recorded).then_some((job.heartbeat, None)),
            unsaved_heartbeats: job.state.is_some().then(Vec::new),
            messages: messages.clone(),
            stop: Arc::clone(stop),
        })
    }

    /// The first rules, if they are sound. If not, that is an error unless `saved` ones may follow.
    pub(super) fn preview(&mut self, saved: bool) -> Result<Option<RuleSet>> {
        if !saved {
            self.revise()?;
        }
        Ok(match &self.update {
            Some(Ok(text)) => self.rules.revised(text).ok().map(|(rules, _)| rules),
            _ => Some(self.rules.clone()).filter(|rules| rules.len() > 0),
        })
    }

    /// Puts the update in force. No round may be under way.
    fn revise(&mut self) -> Result<()> {
        let (Some(text), name) = (self.update.take(), &self.text.name) else { return Ok(()) };
        let revised = text.and_then(|text| self.rules.revised(&text)).and_then(
            |(rules, changes)| match rules.across_machines().filter(|_| self.spread) {
                Some(rule) => Err(Error::usage(format!(
                    "the rule {rule:?} groups several machines, but the topic spreads them over \
                     partitions; run it on a topic with one partition"
                ))),
                None => Ok((rules, changes)),
            },
        );
        match revised.map_err(|error| error.at(name)) {
            Ok((rules, changes)) => {
                let count = counted(rules.len() as u64, "rule");
                self.messages.say(format_args!("{name}: {count} in force: {changes}"));
                self.adopt(rules);
            }
            Err(error) if self.rules.len() == 0 => return Err(error),
            Err(error) => self.messages.warn(format_args!("{error}; the old rules stay in force")),
        }
        Ok(())
    }

    fn adopt(&mut self, rules: RuleSet) {
        self.operator.adopt(rules.clone());
        (self.rules, self.has_changed) = (rules, true);
    }
}

impl FanOut<Sensor, f64> for RuleStage {
    type Key = Sensor;
    type Value = GroupInput;

    fn begin(&mut self) -> Result<usize> {
        self.revise().map(|()| self.rules.len())
    }

    fn process(&mut self, reading: &Reading, out: &mut Batch<Sensor, GroupInput>) {
        let all = self.instance.as_deref().unwrap_or("all");
        self.unlabelled += u64::from(self.rules.route(reading, all, |input| out.push(input)));
        self.events += 1;
    }

    fn end(
        &mut self,
        _: Duration,
        flow: Flow,
        out: &mut Batch<Sensor, GroupInput>,
    ) -> Result<Flow> {
        out.changes_ticks = std::mem::take(&mut self.has_changed);
        if let (Some(name), Some((every, last))) = (&self.instance, &mut self.heartbeat)
            && last.is_none_or(|last| last.elapsed() >= *every)
        {
            *last = Some(Instant::now());
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            let now = Timestamp::default().saturating_add(now);
            out.push(GroupInput::heartbeat(name, now));
            if let Some(times) = &mut self.unsaved_heartbeats {
                times.push(now);
            }
        }
        // Until there are rules, the source is not read, and this waits for them instead.
        let waiting = self.rules.len() == 0;
        if matches!(flow, Flow::End | Flow::Stop) || waiting && self.stop.load(Relaxed) {
            return Ok(if waiting { Flow::Stop } else { flow });
        }
        self.update = self.text.poll(if waiting { POLL_TIMEOUT } else { Duration::ZERO })?;
        // A commit waits for the rounds under way, so that new rules have a place in the stream.
        Ok(if self.update.is_some() { Flow::Commit } else { flow })
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.unsaved_heartbeats.as_mut().map(Vec::clear);
        self.revise()?;
        self.rules.save()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        RuleSet::restore(saved).map(|rules| self.adopt(rules))
    }

    /// A journal holds no new rules.
    fn is_replayable(&self) -> bool {
        self.update.is_none()
    }

    fn take_added(&mut self) -> Result<Option<Vec<u8>>> {
        let times = self.unsaved_heartbeats.as_mut().map(std::mem::take);
        let added = self.instance.as_ref().zip(times.filter(|times| !times.is_empty()));
        added.map(|added| codec::encode(&added)).transpose()
    }

    fn add_again(&mut self, added: &[u8], out: &mut Batch<Sensor, GroupInput>) -> Result<()> {
        let (name, times): (&str, Vec<Timestamp>) = codec::decode(added)?;
        out.extend(times.into_iter().map(|time| GroupInput::heartbeat(name, time)));
        Ok(())
    }
}
