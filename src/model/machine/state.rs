//! All that is kept of a machine, and how its readings become rows of its groups.

use std::time::Duration;

use foldhash::HashMap;

use super::{
    Relations,
    alert::OpenAlert,
    controls::Controls,
    finding::Comparison,
    group::{Conditions, Group, MACHINE_WARM_UP, Phase},
    judge::{LONGEST, Track, WIDEST},
    learner::RowLearner,
    member::{Member, Place},
    scan::Scan,
    survey::Survey,
};
use crate::{
    event::{Reading, Sensor, Timestamp},
    model::{AdaptiveSettings, Numbering, SensorState, Window, incident::IncidentRows},
};

/// A group's cost grows with the square of its size, so a machine that is too wide for one is cut
/// into groups of this many sensors: in order of first sight, and then as a survey of so many rows
/// suggests.
const PART: usize = WIDEST / 2;
const SURVEYED: usize = 512;
/// The lag is worked out this often. It waits for no sensor that takes more rows than this.
const LAG_EVERY: u64 = 64;
const SLOWEST: u64 = 16;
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
    /// How many rows a change may take to reach all the sensors' values.
    pub(super) lag: u64,
    pub(super) survey: Survey,
    /// The open alert of each [`Track`].
    pub(super) alerts: [Option<OpenAlert>; 2],
    /// The score that waits for the machine's time to move on.
    pub(super) pending: Option<PendingScore>,
    pub(super) controls: Controls,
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
            lag: 0,
            survey: Survey::default(),
            alerts: [None, None],
            pending: None,
            controls: Controls::default(),
            scratch: Scratch::default(),
        }
    }

    /// Readies a machine that has been trained for another recording, whose times may be earlier.
    pub(crate) fn rewind(&mut self) {
        self.scan.close();
        (self.scan.time, self.numbering) = (Timestamp::MIN, Numbering::new());
        (self.alerts, self.pending, self.controls) = ([None, None], None, Controls::default());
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

    /// Leaves out a muted `reading`. Its value is kept, since a sensor that is sent on change will
    /// not say it again.
    #[cold]
    pub(super) fn leave_out(&mut self, reading: &Reading) {
        self.controls.left_out += 1;
        let signal = self.find(reading.sensor()).and_then(|at| self.members[at].signal.as_mut());
        if let Some(signal) = signal.filter(|_| reading.value().is_finite()) {
            signal.hold(reading.clock(), reading.value());
        }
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
        if self.controls.is_frozen { Phase::Frozen } else { self.scheduled_phase() }
    }

    /// The phase by the training period alone.
    pub(super) fn scheduled_phase(&self) -> Phase {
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
        // The seconds that a row takes on average.
        let pace = self.age.as_secs_f64() / self.rows as f64;
        if self.rows.is_multiple_of(LAG_EVERY) {
            self.lag = self.lag_at(pace);
        }
        let sensitivity = self.scratch.settings.sensitivity();
        let conditions = Conditions { phase, sensitivity, lag: self.lag };
        let value = |member: usize| {
            let Member { signal, place, .. } = &self.members[member];
            signal.as_ref().zip(*place).map_or(0.0, |(it, place)| it.at(now, place.is_rate))
        };
        let is_news = |member: usize| {
            self.alerts[Track::Main as usize].as_ref().is_some_and(|alert| {
                now.since(alert.start_time).as_secs_f64() > LONGEST as f64 * pace
                    && !alert.named().contains(&member)
            })
        };
        for group in &mut self.groups {
            let before = group.row.time;
            let is_gap = now < before || now.since(before).as_secs_f64() > GAP * pace;
            let muted = group.muted(&self.controls);
            group.advance(now, value, &muted, is_gap && group.rows > 0);
            group.observe(learner, conditions, &muted, is_news);
        }
        self.rows += 1;

        let is_learnt =
            phase != Phase::Frozen && !self.controls.mutes.iter().any(|it| it.is_active);
        if self.members.len() > WIDEST && self.rows <= SURVEYED as u64 && is_learnt {
            self.survey.add(now, (0..self.members.len()).map(value));
        }
        let has_enough = self.rows >= SURVEYED as u64 || self.phase() == Phase::Frozen;
        if has_enough && !self.survey.times.is_empty() {
            self.regroup(learner, conditions);
        }
    }

    /// The rows until the slowest sensor has reported, and two more for it to have an effect. There
    /// is no lag if all report together.
    fn lag_at(&self, pace: f64) -> u64 {
        let periods = self.members.iter().filter_map(|member| member.signal.as_ref()?.period());
        let rows = periods.map(|period| (period / pace).round() as u64);
        let slowest = rows.filter(|&rows| rows <= SLOWEST).fold(1, u64::max);
        let is_staggered = self.scan.instant / 3 > self.rows / 2 + 1;
        let rows = slowest + u64::from(is_staggered);
        if rows > 1 { rows + 2 } else { 0 }
    }

    /// Ends the survey. If it has found better groups than those that the user did not name, they
    /// take their place, and learn its rows.
    fn regroup(&mut self, learner: &impl RowLearner<Model = M>, conditions: Conditions) {
        let survey = std::mem::take(&mut self.survey);
        let unnamed = self.groups.iter().filter(|group| group.name.is_empty());
        let present: Vec<_> = unnamed.map(|group| &group.members[..]).collect();
        // New groups could not be judged at once after fewer rows.
        let is_enough = survey.times.len() as u64 >= MACHINE_WARM_UP;
        let is_whole = is_enough && survey.series.len() == self.members.len();
        let Some(better) = is_whole.then(|| survey.better_groups(&present, PART)).flatten() else {
            return;
        };
        self.groups.retain(|group| !group.name.is_empty());
        let conditions = Conditions { phase: Phase::Training, ..conditions };
        for members in better {
            let start = |(column, &at): (usize, &usize)| {
                (column, &self.members[at].sensor, survey.value(at, 0))
            };
            let mut group = Group::new(String::new());
            group.restart(learner, &members.iter().enumerate().map(start).collect::<Vec<_>>());
            group.members = members;
            for (row, &time) in survey.times.iter().enumerate() {
                group.advance(time, |member| survey.value(member, row), &[], false);
                group.observe(learner, conditions, &[], |_| false);
            }
            self.groups.push(group);
        }
        for (group, Group { members, .. }) in self.groups.iter().enumerate() {
            for (column, &at) in members.iter().enumerate() {
                let place = &mut self.members[at].place;
                *place = place.map(|place| Place { group, column, ..place });
            }
        }
    }

    /// Gives each new sensor a column, and restarts that of one that has proved to be a counter,
    /// or not to be one.
    fn place_members(
        &mut self,
        learner: &impl RowLearner<Model = M>,
        group_of: impl Fn(&Sensor) -> String,
    ) {
        let room = if self.members.len() <= WIDEST { WIDEST } else { PART };
        let mut restarts = Vec::new();
        for (at, Member { sensor, signal, place, .. }) in self.members.iter_mut().enumerate() {
            let Some(signal) = signal else { continue };
            let is_rate = signal.is_counter();
            if place.is_some_and(|place| place.is_rate == is_rate) {
                continue;
            }
            let place = place.get_or_insert_with(|| {
                let name = group_of(sensor);
                let room = if name.is_empty() { room } else { WIDEST };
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
            self.survey.restart(at);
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
