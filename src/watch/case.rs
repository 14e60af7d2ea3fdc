//! All that the watch keeps of one alert.

use std::time::Duration;

use super::{action::Action, history::History};
use crate::{
    codec::forms,
    event::{Sensor, Timestamp},
    model::{Alert, Id, MachineFinding, Reason, Symptoms},
    report::{CloseUp, Span},
};

/// It follows at most this many sensors, since the most to blame may change.
const FOLLOWED: usize = 8;
/// A close-up shows this many rows before the alert, and half as many after it.
const LEAD_IN: usize = 120;

#[derive(Clone, Debug)]
pub(super) struct Case {
    pub(super) id: Id,
    pub(super) machine: String,
    pub(super) start: Timestamp,
    /// From its first anomaly to its last.
    pub(super) duration: Duration,
    /// The time of the latest news of it.
    pub(super) time: Timestamp,
    pub(super) is_open: bool,
    /// Why it closed. There is none if its model has lost it, or closed it while unwatched.
    pub(super) reason: Option<Reason>,
    pub(super) score: f64,
    pub(super) incidents: u64,
    /// The sensors to blame, the most first, and a sentence on each.
    pub(super) sensors: Vec<Sensor>,
    pub(super) sentences: Vec<String>,
    pub(super) symptoms: Symptoms,
    pub(super) acknowledgement: Option<Action>,
    /// The ids of its rows so far. After a crash, some come again.
    pub(super) rows: Vec<Id>,
    pub(super) close_ups: Vec<CloseUp>,
    /// How many of the machine's rows the close-ups have had since it closed.
    pub(super) rows_after: u64,
}

// The store, which holds these, has the version.
forms! {
    struct Case {
        id: Id,
        machine: String,
        start: Timestamp,
        duration: Duration,
        time: Timestamp,
        is_open: bool,
        reason: Option<Reason>,
        score: f64,
        incidents: u64,
        sensors: Vec<Sensor>,
        sentences: Vec<String>,
        symptoms: Symptoms,
        acknowledgement: Option<Action>,
        rows: Vec<Id>,
        close_ups: Vec<CloseUp>,
        rows_after: u64,
    }
}

impl Case {
    pub(super) fn new(row: &MachineFinding, alert: &Alert) -> Self {
        Self {
            id: alert.id(),
            machine: row.machine().to_owned(),
            start: alert.start_time(),
            duration: Duration::ZERO,
            time: row.time(),
            is_open: false,
            reason: None,
            score: 0.0,
            incidents: 0,
            sensors: Vec::new(),
            sentences: Vec::new(),
            symptoms: Symptoms::default(),
            acknowledgement: None,
            rows: Vec::new(),
            close_ups: Vec::new(),
            rows_after: 0,
        }
    }

    /// Takes the alert as a `row` tells it. A newly named sensor's past comes from the `history`.
    pub(super) fn update(&mut self, row: &MachineFinding, alert: &Alert, history: &History) {
        (self.time, self.duration) = (row.time(), alert.duration());
        (self.score, self.incidents) = (row.score(), alert.incidents());
        self.reason = alert.status().reason();
        (self.is_open, self.rows_after) = (self.reason.is_none(), 0);
        self.sensors = row.sensors().to_vec();
        self.sentences = alert.suspects().iter().map(ToString::to_string).collect();
        self.symptoms = alert.symptoms.clone();
        let begun = self.close_ups.first().and_then(CloseUp::span).map(|span| span.0);
        let first = begun.or(history.time_before(LEAD_IN)).unwrap_or(self.start);
        for sensor in row.sensors() {
            if self.close_ups.len() < FOLLOWED
                && self.close_ups.iter().all(|it| it.sensor != *sensor)
            {
                self.close_ups.push(history.close_up(sensor, (first, Timestamp::MAX)));
            }
        }
    }

    /// Adds a traced `row` of its machine to the close-ups, and says whether they need more.
    pub(super) fn follow(&mut self, row: &MachineFinding) -> bool {
        self.close_ups.iter_mut().for_each(|close_up| close_up.add(row));
        self.rows_after += u64::from(!self.is_open);
        self.rows_after < LEAD_IN as u64 / 2
    }

    /// The time of its anomalies.
    pub(super) fn span(&self) -> Span {
        (self.start, self.start.saturating_add(self.duration))
    }

    /// That, and the time around it that the close-ups have.
    pub(super) fn surroundings(&self) -> Span {
        let spans = self.close_ups.iter().filter_map(CloseUp::span);
        spans.fold(self.span(), |all, own| (all.0.min(own.0), all.1.max(own.1)))
    }

    pub(super) fn needs_attention(&self) -> bool {
        self.is_open && self.acknowledgement.is_none()
    }

    /// As in the rows of alerts, a sentence on each of the first three sensors.
    pub(super) fn explanation(&self) -> String {
        self.sentences[..self.sentences.len().min(3)].join(" ")
    }
}
