//! The page of a run that raises alerts: which machines to inspect, and why.

mod html;

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use super::{close_up::CloseUp, time::LocalTime};
use crate::{
    codec::{self, Found, Tag, forms},
    error::Result,
    event::Timestamp,
    model::{Alert, Id, MACHINE_WARM_UP, MachineFinding, Reason},
    runtime::Sink,
};

const TAG: Tag = Tag { name: "alert report", version: 2 };

/// The most alerts that are listed, and that have close-ups. So the page stays under 5 MB.
const LISTED: usize = 300;
const PLOTTED: usize = 50;
/// An alert follows at most this many sensors, since the most to blame may change, and shows fewer.
const FOLLOWED: usize = 8;
const CLOSE_UPS: usize = 3;
/// A close-up shows this many rows before the alert, and half as many after it.
const LEAD_IN: usize = 120;

/// Gathers the rows of a traced [`Alerts`](crate::model::Alerts). As a sink it saves what it has
/// gathered, so that the page covers earlier runs too.
#[derive(Debug, Default)]
pub(crate) struct AlertReport {
    local: LocalTime,
    log: Log,
    /// Each machine's latest traced rows.
    recent: BTreeMap<String, VecDeque<MachineFinding>>,
}

#[derive(Debug, Default)]
struct Log {
    /// The first and last time on the machines' clocks.
    span: Option<(Timestamp, Timestamp)>,
    machines: BTreeMap<String, Machine>,
    /// The most serious of the alerts that need no more rows.
    done: Vec<Case>,
}

#[derive(Debug, Default)]
struct Machine {
    rows: u64,
    alerts: u64,
    /// Its open alert, and those whose close-ups still take rows.
    cases: Vec<Case>,
}

/// What the page tells of one alert.
#[derive(Debug, Default)]
struct Case {
    machine: String,
    id: Option<Id>,
    start: Timestamp,
    duration: Duration,
    score: f64,
    /// Why it closed, if it has.
    reason: Option<Reason>,
    /// The machine's rows before it, while it was open, and since.
    rows_before: u64,
    rows: u64,
    rows_after: u64,
    /// A sentence on each suspect.
    sentences: Vec<String>,
    close_ups: Vec<CloseUp>,
}

forms! {
    struct Log {
        span: Option<(Timestamp, Timestamp)>,
        machines: BTreeMap<String, Machine>,
        done: Vec<Case>,
    }
    struct Machine { rows: u64, alerts: u64, cases: Vec<Case> }
    struct Case {
        machine: String,
        id: Option<Id>,
        start: Timestamp,
        duration: Duration,
        score: f64,
        reason: Option<Reason>,
        rows_before: u64,
        rows: u64,
        rows_after: u64,
        sentences: Vec<String>,
        close_ups: Vec<CloseUp>,
    }
}

impl Case {
    fn update(&mut self, row: &MachineFinding, alert: &Alert, recent: &VecDeque<MachineFinding>) {
        (self.start, self.duration) = (alert.start_time(), alert.duration());
        (self.score, self.reason) = (row.score(), alert.status().reason());
        self.sentences = alert.suspects().iter().map(ToString::to_string).collect();
        for sensor in row.sensors() {
            let is_new = self.close_ups.iter().all(|it| it.sensor != *sensor);
            if is_new && self.close_ups.len() < FOLLOWED {
                let mut close_up = CloseUp::new(sensor.clone());
                recent.iter().for_each(|row| close_up.add(row));
                self.close_ups.push(close_up);
            }
        }
        let rank = |it: &CloseUp| row.sensors().iter().position(|other| *other == it.sensor);
        self.close_ups.sort_by_key(|it| rank(it).unwrap_or(usize::MAX));
    }

    /// Whether the machine had not recovered when its readings ended.
    fn is_open(&self) -> bool {
        matches!(self.reason, None | Some(Reason::InputEnded))
    }

    /// How serious it is: by how far off the machine was, for how long, and how well the model knew
    /// it. What has become normal counts for little.
    fn weight(&self) -> f64 {
        let experience = (self.rows_before as f64 / MACHINE_WARM_UP as f64 + 2.0).ln();
        let share = if self.reason == Some(Reason::Accepted) { 0.5 } else { 1.0 };
        -(1.0 - self.score).ln() * (self.rows as f64 + 2.0).ln() * experience * share
    }

    /// The more serious first.
    fn order(&self, other: &Self) -> std::cmp::Ordering {
        (other.weight().total_cmp(&self.weight()))
            .then((self.start, &self.machine).cmp(&(other.start, &other.machine)))
    }
}

impl AlertReport {
    pub(crate) fn new(local: LocalTime) -> Self {
        Self { local, ..Self::default() }
    }
}

/// The entry for `name`, which is copied only if it is new.
fn entry<'a, T: Default>(map: &'a mut BTreeMap<String, T>, name: &str) -> &'a mut T {
    if !map.contains_key(name) {
        map.insert(name.to_owned(), T::default());
    }
    map.get_mut(name).expect("it has just been added")
}

impl Sink<MachineFinding> for AlertReport {
    fn write(&mut self, row: MachineFinding) -> Result<()> {
        let Log { span, machines, done } = &mut self.log;
        let (first, last) = span.unwrap_or((row.time(), row.time()));
        *span = Some((first.min(row.time()), last.max(row.time())));
        let (machine, recent) =
            (entry(machines, row.machine()), entry(&mut self.recent, row.machine()));
        if let Some(alert) = row.alert() {
            let id = Some(alert.id());
            let at = machine.cases.iter().position(|case| case.id == id).unwrap_or_else(|| {
                machine.alerts += 1;
                machine.cases.push(Case {
                    machine: row.machine().to_owned(),
                    id,
                    rows_before: machine.rows,
                    ..Case::default()
                });
                machine.cases.len() - 1
            });
            machine.cases[at].update(&row, alert, recent);
        } else if !row.trace().is_empty() {
            machine.rows += 1;
            for case in &mut machine.cases {
                case.close_ups.iter_mut().for_each(|close_up| close_up.add(&row));
                if case.reason.is_some() {
                    case.rows_after += 1;
                } else {
                    case.rows += 1;
                }
                if case.reason.is_none() && row.score() >= 0.5 {
                    case.duration = case.duration.max(row.time().since(case.start));
                }
            }
            for mut case in machine.cases.extract_if(.., |it| it.rows_after >= LEAD_IN as u64 / 2) {
                case.close_ups.truncate(CLOSE_UPS);
                done.insert(done.partition_point(|other| other.order(&case).is_le()), case);
                done.truncate(LISTED);
                done.iter_mut().skip(PLOTTED).for_each(|case| case.close_ups = Vec::new());
            }
            recent.push_back(row);
            if recent.len() > LEAD_IN {
                recent.pop_front();
            }
        }
        Ok(())
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        TAG.encode(&self.log)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        if let Found::Own { form, .. } = TAG.open(saved)? {
            self.log = codec::decode(form)?;
        }
        Ok(())
    }
}
