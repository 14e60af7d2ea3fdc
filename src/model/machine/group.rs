//! Sensors that are modelled together: their row, its model and the judge of that model's errors.

use super::{
    MachineRow,
    judge::{Evidence, Judge, SETTLED, Track},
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

    /// Judges the row and learns from it, as `phase` says.
    pub(super) fn observe(
        &mut self,
        learner: &impl RowLearner<Model = M>,
        phase: Phase,
        sensitivity: f64,
    ) {
        let Self { row, judge, expected, .. } = self;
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
        }

        expected.clear();
        expected.extend(row.values.iter().map(|&it| Expected { forecast: it, from_others: it }));
        let is_fitted = self.rows >= FIRST_FIT && self.settling == 0;
        let is_judged = phase != Phase::Training && judge.is_ready();
        let mut evidence = Evidence::default();
        if is_fitted {
            learner.predict(model, row, expected);
            let weighed = judge.weigh(row, expected, !is_judged);
            evidence = weighed.times(if is_judged { sensitivity } else { 0.0 });
            judge.follow(evidence, expected, !is_frozen);
        }
        if !is_frozen {
            let weight = judge.weight(evidence);
            learner.train(model, row, weight);
            judge.learn_values(row, weight);
            if is_fitted {
                judge.learn_errors(row, expected, !is_judged);
            }
            self.rows += 1;
        }
        self.evidence = evidence;
    }

    /// Whether the latest row was an anomaly that concerns the alert of `track`.
    pub(super) fn is_odd(&self, track: Track) -> bool {
        self.judge.share(self.evidence, track).strongest() >= 1.0
    }

    /// Whether the other sensors account for the value in `column`.
    pub(super) fn explains(&self, column: usize) -> bool {
        self.judge.agreement(column, self.row.values[column], self.expected[column]) == Some(true)
    }

    /// Whether they fail to, and the sensor is not one that often stands still.
    pub(super) fn contradicts(&self, column: usize) -> bool {
        match self.judge.agreement(column, self.row.values[column], self.expected[column]) {
            Some(agrees) => !agrees && self.judge.is_lively(column, 0.25),
            None => self.judge.is_lively(column, 0.9),
        }
    }
}
