//! Runs the rules in force on the runtime, and makes rows of their results.

use std::sync::{
    Arc, PoisonError, RwLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{
    GroupInput, RuleSet,
    group::{Group, OnOutcome, Outcome},
    rule::{Event, HEARTBEAT, Rule},
};
use crate::{
    error::Result,
    event::{Reading, Sensor, Timestamp},
    learner::{Emitter, Ending, Operator, Ticks},
    model::{Id, Numbering},
};

/// Sets these ids apart from those of `detect`.
const KIND: u64 = u64::from_le_bytes(*b"a result");

/// What was left out, or was not as it should be.
#[derive(Debug, Default)]
pub(crate) struct Counts {
    pub(crate) not_finite: AtomicU64,
    pub(crate) incomplete: AtomicU64,
    pub(crate) too_soon: AtomicU64,
    pub(crate) late: AtomicU64,
    pub(crate) dropped: AtomicU64,
}

/// The operator. Its clones share the rules in force, and the counts.
#[derive(Clone)]
pub(crate) struct Rules {
    in_force: Arc<RwLock<RuleSet>>,
    pub(crate) counts: Arc<Counts>,
    /// Called with the group of the first result that is not finite.
    on_not_finite: Arc<dyn Fn(&Sensor) + Send + Sync>,
}

#[derive(Debug)]
pub(crate) struct GroupState {
    /// Outlasts a change of rule, so that ids stay distinct.
    pub(super) numbering: Numbering,
    pub(super) group: Option<Group>,
}

/// One row of a job that runs rules.
#[derive(Clone, Debug)]
pub struct RuleResult {
    reading: Reading,
    rule: String,
    id: Id,
}

impl Rules {
    pub(crate) fn new(on_not_finite: impl Fn(&Sensor) + Send + Sync + 'static) -> Self {
        Self {
            in_force: Arc::default(),
            counts: Arc::default(),
            on_not_finite: Arc::new(on_not_finite),
        }
    }

    /// Puts `rules` in force. No round may be under way, so that this has a place in the stream.
    pub(crate) fn adopt(&self, rules: RuleSet) {
        *self.in_force.write().unwrap_or_else(PoisonError::into_inner) = rules;
    }

    /// The names of the rules in force that have matched no event.
    pub(crate) fn unmatched(&self) -> Vec<String> {
        self.in_force.read().unwrap_or_else(PoisonError::into_inner).unmatched()
    }

    /// Has the group do `work`, and emits or counts what comes of it.
    fn run(
        &self,
        (key, rule): (&Sensor, &Rule),
        GroupState { numbering, group }: &mut GroupState,
        out: &mut Emitter<'_, RuleResult>,
        work: impl FnOnce(&mut Group, OnOutcome<'_>),
    ) {
        group.take_if(|group| group.serial != rule.serial);
        let (group, counts) = (group.get_or_insert_with(|| Group::new(rule)), &*self.counts);
        let before = group.losses();
        work(group, &mut |outcome| match outcome {
            Outcome::Result(time, suffix, value) => {
                let sensor = Sensor::new(key.machine(), &[key.name(), suffix].concat());
                out.emit(RuleResult::new(Reading::new(sensor, time, value), &rule.name, numbering));
            }
            Outcome::NotFinite => {
                if counts.not_finite.fetch_add(1, Relaxed) == 0 {
                    (self.on_not_finite)(key);
                }
            }
            Outcome::Incomplete => _ = counts.incomplete.fetch_add(1, Relaxed),
            Outcome::TooSoon => _ = counts.too_soon.fetch_add(1, Relaxed),
        });
        let after = group.losses();
        if after != before {
            counts.late.fetch_add(after.0 - before.0, Relaxed);
            counts.dropped.fetch_add(after.1 - before.1, Relaxed);
        }
    }

    /// As [`run`](Self::run), with no event. A group whose rule has gone is dropped.
    fn run_in_force(
        &self,
        key: &Sensor,
        state: &mut GroupState,
        out: &mut Emitter<'_, RuleResult>,
        work: impl FnOnce(&mut Group, &Rule, OnOutcome<'_>),
    ) {
        let rules = self.in_force.read().unwrap_or_else(PoisonError::into_inner);
        match state.group.as_ref().and_then(|group| rules.get(group.serial)) {
            Some(rule) => self.run((key, rule), state, out, |group, out| work(group, rule, out)),
            None => state.group = None,
        }
    }
}

impl Operator<Sensor, GroupInput> for Rules {
    type State = GroupState;
    type Output = RuleResult;

    fn init(&self, _: &Sensor) -> Result<GroupState> {
        Ok(GroupState { numbering: Numbering::new(), group: None })
    }

    fn process(
        &self,
        state: &mut GroupState,
        input: &Reading<Sensor, GroupInput>,
        out: &mut Emitter<'_, RuleResult>,
    ) -> Result<()> {
        let key = input.sensor();
        match input.value_ref() {
            GroupInput::Event(rule, reading) => self.run((key, rule), state, out, |group, out| {
                group.process(rule, input.clock(), &Event::of(reading), out);
            }),
            GroupInput::Heartbeat(time) => {
                let reading = Reading::new(key.clone(), *time, 1.0);
                out.emit(RuleResult::new(reading, HEARTBEAT, &mut state.numbering));
            }
            GroupInput::Pulse => {}
        }
        Ok(())
    }

    fn advance(
        &self,
        key: &Sensor,
        state: &mut GroupState,
        now: Timestamp,
        out: &mut Emitter<'_, RuleResult>,
    ) -> Result<()> {
        self.run_in_force(key, state, out, |group, rule, out| group.advance(rule, now, out));
        Ok(())
    }

    fn ticks(&self, key: &Sensor) -> Ticks {
        self.in_force.read().unwrap_or_else(PoisonError::into_inner).ticks(key)
    }

    fn interrupt(&self, _: &Sensor, state: &mut GroupState) -> Result<()> {
        if let Some(group) = state.group.as_mut().filter(|group| !group.silent) {
            group.last_event = None;
        }
        Ok(())
    }

    fn finish(
        &self,
        key: &Sensor,
        mut state: GroupState,
        _: Ending,
        out: &mut Emitter<'_, RuleResult>,
    ) -> Result<()> {
        self.run_in_force(key, &mut state, out, Group::finish);
        Ok(())
    }
}

impl RuleResult {
    fn new(reading: Reading, rule: &str, numbering: &mut Numbering) -> Self {
        let id = Id::new(reading.sensor(), reading.time(), numbering.next(&reading).rank, KIND);
        Self { reading, rule: rule.to_owned(), id }
    }

    /// The result as a reading of its group, which further rules can take.
    pub fn reading(&self) -> &Reading {
        &self.reading
    }

    /// The rule's name.
    pub fn rule(&self) -> &str {
        &self.rule
    }

    /// The same whenever this row is produced again, in any run.
    pub fn id(&self) -> Id {
        self.id
    }
}
