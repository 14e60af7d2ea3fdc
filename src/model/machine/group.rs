//! Sensors that are modelled together: their row, its model and the judge of that model's errors.

use super::{
    MachineRow,
    judge::{Evidence, Hearing, Judge, SETTLED, Track},
    learner::{Expected, RowLearner},
};
use crate::event::{Sensor, Timestamp};

/// A model is first fitted after this many rows.
const FIRST_FIT: u64 = 32;
/// A machine is judged after this many rows.
pub(crate) const MACHINE_WARM_UP: u64 = FIRST_FIT + SETTLED;
/// A model is fitted again whenever the rows have grown by a tenth, within these bounds.
const REFIT_AFTER: std::ops::RangeInclusive<u64> = 16..=25_000;

/// After a gap in the data, this many rows are not judged.
const SETTLING: u64 = 8;

/// What is done with a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Phase {
    /// It is known to be good, and only learnt.
    Training,
    /// It is judged, and then learnt.
    Online,
    /// It is only judged.
    Frozen,
}

/// What a machine's groups are all told about a row.
#[derive(Clone, Copy)]
pub(super) struct Conditions {
    pub(super) phase: Phase,
    pub(super) sensitivity: f64,
    /// How many rows a change may take to reach all the sensors' values.
    pub(super) lag: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Group<M> {
    /// The user's name for it; empty if the user gave none.
    pub(super) name: String,
    /// For each column, the sensor's place among the machine's.
    pub(super) members: Vec<usize>,
    pub(super) row: MachineRow,
    /// `None` only until its first row.
    pub(super) model: Option<M>,
    pub(super) judge: Judge,
    /// What was expected of the latest row, and how odd it was.
    pub(super) expected: Vec<Expected>,
    pub(super) evidence: Evidence,
    /// The rows that the model has learnt, and after how many it is next fitted.
    pub(super) rows: u64,
    pub(super) refit_at: u64,
    pub(super) is_frozen: bool,
    /// The rows that are left until it has a past again, after a gap.
    pub(super) settling: u64,
}

impl<M> Group<M> {
    pub(super) fn new(name: String) -> Self {
        Self {
            name,
            members: Vec::new(),
            row: MachineRow::default(),
            model: None,
            judge: Judge::default(),
            expected: Vec::new(),
            evidence: Evidence::default(),
            rows: 0,
            refit_at: FIRST_FIT,
            is_frozen: false,
            settling: 0,
        }
    }

    /// Starts each of `columns` afresh, with its sensor and value. New ones come last, in order.
    pub(super) fn restart(
        &mut self,
        learner: &impl RowLearner<Model = M>,
        columns: &[(usize, &Sensor, f64)],
    ) {
        let mut is_kept = true;
        for &(column, sensor, value) in columns {
            self.row.restart(column, sensor, value);
            self.judge.restart(column, value);
            if let Some(model) = &mut self.model {
                is_kept &= learner.restart(model, &self.row, column);
            }
        }
        if !is_kept {
            (self.judge, self.rows, self.refit_at) = (Judge::default(), 0, FIRST_FIT);
            (0..).zip(&self.row.values).for_each(|(column, &it)| self.judge.restart(column, it));
        }
        if let Some(model) = self.model.as_mut().filter(|_| self.rows > FIRST_FIT) {
            learner.refit(model);
        }
    }

    /// Moves on to the row at `time`, in which `value` gives each member's.
    pub(super) fn advance(&mut self, time: Timestamp, value: impl Fn(usize) -> f64, is_gap: bool) {
        let values = self.members.iter().enumerate();
        self.row.advance(time, values.map(|(column, &it)| self.judge.tame(column, value(it))));
        self.settling = self.settling.saturating_sub(1);
        if is_gap {
            // What the machine did meanwhile is not known, so the rows before say nothing of this.
            self.row.forget_past();
            self.settling = SETTLING;
        }
    }

    /// Judges the row and learns from it, as the phase says. `is_news` says of a member whether
    /// there is an old alert that does not name it.
    pub(super) fn observe(
        &mut self,
        learner: &impl RowLearner<Model = M>,
        Conditions { phase, sensitivity, lag }: Conditions,
        is_news: impl Fn(usize) -> bool,
    ) {
        let Self { row, judge, expected, members, .. } = self;
        let model = self.model.get_or_insert_with(|| learner.model(row));
        // Learning does not stop before there is something to judge by.
        let is_frozen = phase == Phase::Frozen && judge.is_ready();
        if is_frozen != self.is_frozen
            || (!is_frozen && self.rows >= self.refit_at && !judge.is_held())
        {
            learner.refit(model);
            judge.refit(is_frozen);
            let interval = (self.rows / 10).clamp(*REFIT_AFTER.start(), *REFIT_AFTER.end());
            (self.is_frozen, self.refit_at) = (is_frozen, self.rows + interval);
        } else if !is_frozen && self.rows > MACHINE_WARM_UP && !judge.is_held() {
            // A sensor that has come late cannot wait for the others' next turn.
            if judge.newcomer().is_some_and(|rows| rows >= FIRST_FIT && rows.is_power_of_two()) {
                learner.refit(model);
            }
        }

        expected.clear();
        expected.extend(row.values.iter().map(|&it| Expected { forecast: it, from_others: it }));
        let is_good = phase == Phase::Training || !judge.is_ready();
        let hearing = (self.rows >= FIRST_FIT && self.settling == 0).then(|| {
            learner.predict(model, row, expected);
            judge.bound(row, expected);
            Hearing { row, expected, location: judge.locate(row), is_good }
        });
        self.evidence = Evidence::default();
        if let Some(hearing) = &hearing {
            self.evidence = judge.weigh(hearing, lag, sensitivity);
            judge.follow(self.evidence, !is_frozen, |column| is_news(members[column]));
        }
        if !is_frozen {
            let weight = judge.weight(self.evidence);
            learner.train(model, row, weight);
            judge.learn_values(row, weight);
            if let Some(hearing) = &hearing {
                judge.learn_errors(hearing, weight);
            }
            self.rows += 1;
        }
    }

    /// Whether the latest row was an anomaly that concerns the alert of `track`.
    pub(super) fn is_odd(&self, track: Track) -> bool {
        self.judge.share(self.evidence, track).strongest() >= 1.0
    }

    /// Whether the other sensors account for the value in `column`.
    pub(super) fn explains(&self, column: usize) -> bool {
        self.judge.explains(column, self.row.values[column], self.expected[column])
    }

    /// Whether it is a fault that `column` stands still, if it changes in this share of readings.
    pub(super) fn is_stuck(&self, column: usize, liveliness: f64) -> bool {
        let least = if self.explains(column) { 0.6 } else { 0.25 };
        liveliness >= least && !self.judge.may_rest_at(column, self.row.values[column])
    }
}
