//! Joins what a machine's groups and its sensors' own detectors say into one score and one alert.

use super::{
    AlertStatus, MachineFinding, MachineState, Suspect,
    alert::{OpenAlert, most_to_blame},
    group::{Group, MACHINE_WARM_UP, Phase},
    judge::Track,
    learner::RowLearner,
    member::Member,
    state::PendingScore,
    symptoms::Symptom,
};
use crate::{
    event::{Sensor, Timestamp},
    learner::Cause,
    model::Reason,
};

/// A sensor takes part in an anomaly if it is off by this many of its usual errors.
const INVOLVED: f64 = 3.0;
/// An event is the same as an earlier one if that holds for the sensors that are off by this many.
/// Noise alone often has a sensor take part.
const PLAINLY_INVOLVED: f64 = 6.0;
/// The most evidence that an event counts for, once the user has called it normal.
const EXCUSED_EVIDENCE: f64 = 0.9;
/// An incident that raises an alert by itself counts as this much evidence and blame.
const RAISED_EVIDENCE: f64 = 2.0;
const RAISED_BLAME: f64 = 20.0;
/// Any other incident that an alert gathers counts as this much blame.
const GATHERED_BLAME: f64 = 1.0;

/// What prompts a review.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    /// An instant has closed, and ended a row or not.
    Instant { is_row: bool },
    /// Time has passed with no reading.
    Tick(Timestamp),
}

impl<D, M> MachineState<D, M> {
    /// Brings the pending score and the alerts up to date, and has them `tell` their news.
    pub(super) fn review(
        &mut self,
        key: &Sensor,
        learner: &impl RowLearner<Model = M>,
        occasion: Occasion,
        mut tell: impl FnMut(MachineFinding),
    ) {
        let (now, is_row) = match occasion {
            Occasion::Instant { is_row } => (self.scan.time, is_row),
            Occasion::Tick(now) => (now, false),
        };
        let is_tick = occasion == Occasion::Tick(now);
        let raised = self.weigh_incidents();
        if !is_tick {
            self.note_score(learner, raised.is_some());
        }
        for (track, raised) in [(Track::Main, raised), (Track::Aside, None)] {
            let groups = || self.groups.iter();
            let is_odd = raised.is_some() || (is_row && groups().any(|it| it.is_odd(track)));
            let episodes = groups().flat_map(|group| group.judge.episodes(track));
            let is_accepted = episodes.chain(raised).reduce(|a, b| a && b);
            if is_accepted.is_none() {
                self.controls.excused_since[track as usize] = None;
            }
            let opens = is_odd
                && self.alerts[track as usize].is_none()
                && !self.is_excused(track, is_row, now);
            let new = || opens.then(|| OpenAlert::new((self.scan.time, self.rank), track, now));
            let Some(mut alert) = self.alerts[track as usize].take().or_else(new) else { continue };
            let status = match is_accepted {
                Some(is_accepted) => {
                    alert.is_accepted = is_accepted;
                    if is_row {
                        self.gather_errors(&mut alert, learner);
                    }
                    if track == Track::Main {
                        self.gather_incidents(&mut alert, now);
                    }
                    if is_odd {
                        self.gather_symptoms(track, is_row);
                    }
                    alert.news(is_odd)
                }
                None if is_tick => None,
                None if alert.is_accepted => Some(AlertStatus::Closed(Reason::Accepted)),
                None => Some(AlertStatus::Closed(Reason::Recovered)),
            };
            if let Some(status) = status {
                tell(self.news_of(key, &mut alert, now, status));
            }
            let is_open = status.and_then(AlertStatus::reason).is_none();
            self.alerts[track as usize] = is_open.then_some(alert);
        }
        for incident in self.members.iter_mut().flat_map(|member| &mut member.incidents) {
            incident.take_if(|incident| incident.reason.is_some());
        }
        let is_excused = self.controls.excused_since.iter().any(Option::is_some);
        if let (Some(pending), true, [None, None]) = (&mut self.pending, is_excused, &self.alerts) {
            pending.evidence = pending.evidence.min(EXCUSED_EVIDENCE);
            pending.sensors.clear();
        }
    }

    /// The next row of an `alert`. One that closes it hands its symptoms on.
    pub(super) fn news_of(
        &mut self,
        key: &Sensor,
        alert: &mut OpenAlert,
        now: Timestamp,
        status: AlertStatus,
    ) -> MachineFinding {
        let mut row = alert.tell(key, now, status);
        if let (Some(told), AlertStatus::Closed(_)) = (&mut row.alert, status) {
            told.symptoms = std::mem::take(&mut self.controls.symptoms[alert.track as usize]);
        }
        row
    }

    /// Whether the present anomaly is one that the user has called normal.
    fn is_excused(&mut self, track: Track, is_row: bool, now: Timestamp) -> bool {
        if self.controls.precedents.is_empty() {
            return false;
        }
        let since = *self.controls.excused_since[track as usize].get_or_insert(now);
        let of_groups = self.involved(track, is_row, PLAINLY_INVOLVED).map(|(group, column)| {
            (&group.row.sensors[column], group.judge.beyond_noise(column, group.symptom(column)))
        });
        let symptoms: Vec<_> = of_groups.chain(self.raised_symptoms(track)).collect();
        self.controls.precedents.iter().any(|it| it.covers(&symptoms, now.since(since)))
    }

    fn gather_symptoms(&mut self, track: Track, is_row: bool) {
        let mut symptoms = std::mem::take(&mut self.controls.symptoms[track as usize]);
        let of_groups = (self.involved(track, is_row, INVOLVED))
            .map(|(group, column)| (&group.row.sensors[column], group.symptom(column)));
        for (sensor, symptom) in of_groups.chain(self.raised_symptoms(track)) {
            symptoms.add(sensor, symptom);
        }
        self.controls.symptoms[track as usize] = symptoms;
    }

    /// The columns of the odd groups that have at least this much `blame`, or their group's most.
    fn involved(
        &self,
        track: Track,
        is_row: bool,
        blame: f64,
    ) -> impl Iterator<Item = (&Group<M>, usize)> {
        let odd = self.groups.iter().filter(move |group| is_row && group.is_odd(track));
        odd.flat_map(move |group| group.involved(blame).map(move |column| (group, column)))
    }

    /// The symptoms of the sensors whose own incidents raise an alert.
    fn raised_symptoms(&self, track: Track) -> impl Iterator<Item = (&Sensor, Symptom)> {
        let members = self.members.iter().filter(move |_| track == Track::Main);
        members.flat_map(|member| member.symptoms().map(|it| (&member.sensor, it)))
    }

    /// Keeps the strongest evidence that there has been at the machine's present time.
    fn note_score(&mut self, learner: &impl RowLearner<Model = M>, is_raised: bool) {
        let of_groups = self.groups.iter().map(|group| group.evidence.strongest());
        let evidence = of_groups.fold(if is_raised { RAISED_EVIDENCE } else { 0.0 }, f64::max);
        if self.pending.as_ref().is_none_or(|pending| evidence > pending.evidence) {
            let named =
                if evidence >= 1.0 { most_to_blame(self.blames(learner)) } else { Vec::new() };
            let sensors = named.iter().map(|&at| self.members[at].sensor.clone()).collect();
            self.pending = Some(PendingScore { evidence, sensors });
        }
    }

    /// Decides which of the sensors' own incidents raise an alert. If any does, says whether all
    /// such have been accepted.
    ///
    /// They are those that the machine's model cannot see: a silence, a lively sensor that is
    /// stuck, any incident of a sensor that has no others, and any of a sensor
    /// that was warm before the model began, until the model is too.
    fn weigh_incidents(&mut self) -> Option<bool> {
        let (is_training, mut raised) = (self.phase() == Phase::Training, None);
        for Member { own, incidents, place, signal, .. } in &mut self.members {
            for incident in incidents.iter_mut().flatten() {
                let place = place.map(|place| (&self.groups[place.group], place.column));
                let raises = || match (incident.explanation.cause(), place) {
                    (Cause::Silence, _) => true,
                    _ if is_training => false,
                    (_, None) => true,
                    (_, Some((group, _))) if group.members.len() == 1 => true,
                    (_, Some((group, _))) if !group.judge.is_ready() => {
                        own.numbering.count > group.rows + MACHINE_WARM_UP
                    }
                    (Cause::Stuck, Some((group, column))) => {
                        signal.as_ref().is_some_and(|it| group.is_stuck(column, it.liveliness()))
                    }
                    _ => false,
                };
                if *incident.raises.get_or_insert_with(raises) {
                    let is_accepted = incident.reason == Some(Reason::Accepted);
                    raised = Some(raised.unwrap_or(true) && is_accepted);
                }
            }
        }
        raised
    }

    /// The members that are to blame for the present anomaly, and how much.
    fn blames(&self, learner: &impl RowLearner<Model = M>) -> impl Iterator<Item = (usize, f64)> {
        let of_odd =
            |group: &Group<M>| (group.evidence.strongest() >= 1.0).then(|| group.blames(learner));
        let of_groups: Vec<_> = self.groups.iter().map(of_odd).collect();
        self.members.iter().enumerate().filter_map(move |(at, member)| {
            let raises = member.incidents.iter().flatten().any(|incident| incident.raises());
            let of_group =
                member.place.and_then(|it| Some(of_groups[it.group].as_ref()?[it.column]));
            let blames = of_group.into_iter().chain(raises.then_some(RAISED_BLAME));
            blames.reduce(f64::max).map(|blame| (at, blame))
        })
    }

    /// Adds what is odd about the row that has just ended to the `alert`.
    fn gather_errors(&self, alert: &mut OpenAlert, learner: &impl RowLearner<Model = M>) {
        let track = alert.track;
        for group in self.groups.iter().filter(|group| group.is_odd(track)) {
            alert.severity =
                alert.severity.max(group.judge.share(group.evidence, track).severity());
            alert.odd_at = self.scan.time;
            let blames = group.blames(learner);
            let least = blames.iter().copied().fold(0.0, f64::max).min(INVOLVED);
            for (column, blame) in blames.into_iter().enumerate().filter(|it| it.1 >= least) {
                alert.charge(group.members[column], blame, blame, || {
                    self.suspect(learner, group, column)
                });
            }
        }
    }

    /// Adds the sensors' own incidents to the `alert`, but not those that other sensors explain.
    fn gather_incidents(&mut self, alert: &mut OpenAlert, now: Timestamp) {
        for (at, Member { sensor, incidents, place, .. }) in self.members.iter_mut().enumerate() {
            for incident in incidents.iter_mut().flatten() {
                // A standstill that raises nothing is a rest.
                let is_explained = incident.explanation.cause() == Cause::Stuck
                    || place.is_some_and(|it| self.groups[it.group].explains(it.column));
                if !incident.is_gathered && (incident.raises() || !is_explained) {
                    incident.is_gathered = true;
                    alert.incidents += 1;
                    // What the machine's model says of a sensor is plainer, so it comes first.
                    alert.charge(at, GATHERED_BLAME, 0.0, || incident.suspect(sensor));
                }
                if incident.raises() {
                    (alert.severity, alert.odd_at) = (alert.severity.max(RAISED_EVIDENCE), now);
                    alert.charge(at, RAISED_BLAME, RAISED_BLAME, || incident.suspect(sensor));
                }
            }
        }
    }

    fn suspect(
        &self,
        learner: &impl RowLearner<Model = M>,
        group: &Group<M>,
        column: usize,
    ) -> Suspect {
        let member = |column: usize| &self.members[group.members[column]];
        let is_rate = |column| member(column).place.is_some_and(|place| place.is_rate);
        // The row may hold a tamer value than was seen.
        let seen = |column| {
            let signal = member(column).signal.as_ref();
            signal.map_or(group.row.values[column], |it| it.at(self.scan.time, is_rate(column)))
        };
        let basis = group.model.as_ref().and_then(|model| learner.basis(model, column));
        Suspect {
            sensor: member(column).sensor.clone(),
            misfit: group.judge.misfit(column, seen(column), group.expected[column]),
            is_rate: is_rate(column),
            basis: basis.filter(|&it| !is_rate(it)).map(|it| (member(it).sensor.clone(), seen(it))),
        }
    }
}
