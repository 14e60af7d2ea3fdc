//! All that is kept of a machine, and how its readings become rows of its groups.

use std::time::Duration;

use foldhash::HashMap;

use super::{
    Relations,
    alert::OpenAlert,
    finding::Comparison,
    group::{Group, Phase},
    learner::RowLearner,
    member::{Member, Place},
    scan::Scan,
};
use crate::{
    event::{Sensor, Timestamp},
    model::{AdaptiveSettings, Numbering, SensorState, Window, incident::IncidentRows},
};

/// A machine of up to this many sensors is one group. A group's cost grows with the square of its
/// size, so a larger machine is cut into groups of half as many.
const WHOLE: usize = 64;
/// A row comes after a gap in the data if it has taken this many times as long as is usual.
const GAP: f64 = 30.0;

/// All that [`Alerts`](super::Alerts) keeps of a machine.
#[derive(Clone, Debug)]
pub struct MachineState<D, M = Relations> {
    /// In order of first sight.
    pub(super) members: Vec<Member<D>>,
    pub(super) groups: Vec<Group<M>>,
    pub(super) scan: Scan,
    /// Gives each instant a rank, for ids.
    pub(super) numbering: Numbering,
    pub(super) rank: u64,
    /// How many rows there have been, and how much time has passed.
    pub(super) rows: u64,
    pub(super) age: Duration,
    /// The open alert of each [`Track`](super::judge::Track).
    pub(super) alerts: [Option<OpenAlert>; 2],
    /// The score that waits for the machine's time to move on.
    pub(super) pending: Option<PendingScore>,
    pub(super) scratch: Scratch,
}

#[derive(Clone, Debug, Default)]
pub(super) struct PendingScore {
    pub(super) evidence: f64,
    pub(super) sensors: Vec<Sensor>,
}

/// What is not stored, since it can be made again or only a report needs it.
#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    pub(super) settings: AdaptiveSettings,
    pub(super) trace: Vec<Comparison>,
    places: HashMap<Sensor, usize>,
    /// The member that the next reading is probably of.
    next: usize,
}

impl<D, M> MachineState<D, M> {
    /// A machine that has learnt nothing yet, with `sensors` whose detectors may have.
    pub(crate) fn new(sensors: impl IntoIterator<Item = (Sensor, SensorState<D>)>) -> Self {
        Self {
            members: sensors.into_iter().map(|(sensor, own)| Member::new(sensor, own)).collect(),
            groups: Vec::new(),
            scan: Scan::new(),
            numbering: Numbering::new(),
            rank: 0,
            rows: 0,
            age: Duration::ZERO,
            alerts: [None, None],
            pending: None,
            scratch: Scratch::default(),
        }
    }

    /// Readies a machine that has been trained for another recording, whose times may be earlier.
    pub(crate) fn rewind(&mut self) {
        self.scan.close();
        (self.scan.time, self.numbering) = (Timestamp::MIN, Numbering::new());
        (self.alerts, self.pending) = ([None, None], None);
        for member in &mut self.members {
            member.own.incidents = IncidentRows::default();
            member.incidents = [None, None];
        }
    }

    /// Whether its model has learnt enough to judge by.
    pub(crate) fn is_ready(&self) -> bool {
        self.groups.iter().any(|group| group.judge.is_ready())
    }

    pub(super) fn is_judged(&self) -> bool {
        self.is_ready() && self.phase() != Phase::Training
    }

    /// The place of `sensor` among the members.
    #[inline]
    pub(super) fn find(&mut self, sensor: &Sensor) -> Option<usize> {
        let Scratch { places, next, .. } = &mut self.scratch;
        let found = match self.members.get(*next) {
            Some(member) if member.sensor == *sensor => *next,
            _ => {
                let unlisted = self.members.iter().enumerate().skip(places.len());
                places.extend(unlisted.map(|(at, member)| (member.sensor.clone(), at)));
                *places.get(sensor)?
            }
        };
        *next = found + 1;
        Some(found)
    }

    pub(super) fn phase(&self) -> Phase {
        match self.scratch.settings.training() {
            None => Phase::Online,
            Some(Window::Count(rows)) if self.rows < rows as u64 => Phase::Training,
            Some(Window::Time(length)) if self.age < length => Phase::Training,
            Some(_) => Phase::Frozen,
        }
    }

    /// Has every group take the row that has just ended. `group_of` names a new sensor's group.
    pub(super) fn end_row(
        &mut self,
        learner: &impl RowLearner<Model = M>,
        group_of: impl Fn(&Sensor) -> String,
    ) {
        let (phase, now) = (self.phase(), self.scan.time);
        if phase != Phase::Frozen || !self.is_ready() {
            self.place_members(learner, group_of);
        }
        let gap = GAP * self.age.as_secs_f64() / self.rows as f64;
        let value = |member: usize| {
            let Member { signal, place, .. } = &self.members[member];
            signal.as_ref().zip(*place).map_or(0.0, |(it, place)| it.at(now, place.is_rate))
        };
        for group in &mut self.groups {
            let before = group.row.time;
            let is_gap = group.rows > 0 && (now < before || now.since(before).as_secs_f64() > gap);
            group.advance(now, value, is_gap);
            group.observe(learner, phase, self.scratch.settings.sensitivity());
        }
        self.rows += 1;
    }

    /// Gives each new sensor a column, and restarts that of one that has proved to be a counter,
    /// or not to be one.
    fn place_members(
        &mut self,
        learner: &impl RowLearner<Model = M>,
        group_of: impl Fn(&Sensor) -> String,
    ) {
        let room = if self.members.len() <= WHOLE { WHOLE } else { WHOLE / 2 };
        let mut restarts = Vec::new();
        for (at, Member { sensor, signal, place, .. }) in self.members.iter_mut().enumerate() {
            let Some(signal) = signal else { continue };
            let is_rate = signal.is_counter();
            if place.is_some_and(|place| place.is_rate == is_rate) {
                continue;
            }
            let place = place.get_or_insert_with(|| {
                let name = group_of(sensor);
                let room = if name.is_empty() { room } else { WHOLE };
                let last = self.groups.iter().rposition(|group| group.name == name);
                let group = last.filter(|&it| self.groups[it].members.len() < room);
                let group = group.unwrap_or_else(|| {
                    self.groups.push(Group::new(name));
                    self.groups.len() - 1
                });
                self.groups[group].members.push(at);
                Place { group, column: self.groups[group].members.len() - 1, is_rate }
            });
            place.is_rate = is_rate;
            restarts
                .push((place.group, (place.column, &*sensor, signal.at(self.scan.time, is_rate))));
        }
        restarts.sort_by_key(|&(group, (column, ..))| (group, column));
        for restarts in restarts.chunk_by(|a, b| a.0 == b.0) {
            let columns: Vec<_> = restarts.iter().map(|it| it.1).collect();
            self.groups[restarts[0].0].restart(learner, &columns);
        }
    }

    /// Keeps the row that has just ended for a report.
    pub(super) fn trace(&mut self) {
        let compare = |member: &Member<D>| {
            let Place { group, column, is_rate } = member.place?;
            let seen = member.signal.as_ref()?.at(self.scan.time, is_rate);
            let expected = self.groups[group].expected[column].from_others;
            Some(Comparison { sensor: member.sensor.clone(), seen, expected, is_rate })
        };
        self.scratch.trace = Vec::with_capacity(self.members.len());
        self.scratch.trace.extend(self.members.iter().filter_map(compare));
    }
}
