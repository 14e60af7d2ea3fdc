//! Sensors that are modelled together: their row, its model and the judge of that model's errors.

use itertools::Itertools;

use super::{
    MachineRow,
    controls::Controls,
    judge::{Evidence, Hearing, Judge, SETTLED, Track},
    learner::{Expected, RowLearner},
    row::SPANS,
    symptoms::Symptom,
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

/// The most predictions that several muted sensors get in a row, unless they are more than this.
const IMPUTATIONS: usize = 16;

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

    /// Moves on to the row at `time`, in which `value` gives each member's. `muted` columns stay.
    pub(super) fn advance(
        &mut self,
        time: Timestamp,
        value: impl Fn(usize) -> f64,
        muted: &[usize],
        is_gap: bool,
    ) {
        let values = self.members.iter().enumerate();
        self.row.advance(time, values.map(|(column, &it)| self.judge.tame(column, value(it))));
        muted.iter().for_each(|&column| self.row.values[column] = self.row.past[column][0]);
        self.settling = self.settling.saturating_sub(1);
        if is_gap {
            // What the machine did meanwhile is not known, so the rows before say nothing of this.
            self.row.forget_past();
            self.settling = SETTLING;
        }
    }

    /// Gives the `muted` columns the values that the others imply, so that they mislead nobody.
    fn impute(&mut self, learner: &impl RowLearner<Model = M>, muted: &[usize]) {
        let Self { row, judge, expected, model: Some(model), settling, .. } = self else { return };
        // Muted sensors also predict each other, so several take turns to settle.
        let turns = muted.len().pow(2).min(IMPUTATIONS).max(muted.len());
        for &column in muted.iter().cycle().take(turns) {
            learner.predict(model, row, expected);
            judge.bound(row, expected);
            row.values[column] = expected[column].from_others;
            if *settling == SETTLING {
                row.forget_past();
            }
        }
    }

    /// Forgets any trouble, and what the `muted` columns have left of it in the averages.
    pub(super) fn calm_down(&mut self, muted: &[usize]) {
        if muted.len() < self.members.len() {
            let mut row = self.row.clone();
            muted.iter().for_each(|&column| self.put_right(&mut row, column));
            self.row = row;
        }
        self.judge.calm_down();
        self.evidence = Evidence::default();
    }

    /// Changes a copy of the latest `row` as if `column` had been as expected all along.
    pub(super) fn put_right(&self, row: &mut MachineRow, column: usize) {
        let offset = row.values[column] - self.expected[column].from_others;
        row.values[column] -= offset;
        for (average, span) in row.past[column].iter_mut().zip(SPANS) {
            *average -= self.judge.past_offset(column, offset, span);
        }
    }

    pub(super) fn muted(&self, controls: &Controls) -> Vec<usize> {
        self.row.sensors.iter().positions(|sensor| controls.is_muted(sensor)).collect()
    }

    /// Judges the row and learns from it, as the phase says, but learns nothing while any columns
    /// are `muted`. `is_news` says of a member whether there is an old alert that does not name it.
    pub(super) fn observe(
        &mut self,
        learner: &impl RowLearner<Model = M>,
        Conditions { phase, sensitivity, lag }: Conditions,
        muted: &[usize],
        is_news: impl Fn(usize) -> bool,
    ) {
        self.evidence = Evidence::default();
        self.expected.clear();
        let as_seen = self.row.values.iter().map(|&it| Expected { forecast: it, from_others: it });
        self.expected.extend(as_seen);
        let phase = if muted.is_empty() { phase } else { Phase::Frozen };
        if !muted.is_empty() {
            if !self.judge.is_ready() || muted.len() == self.members.len() {
                return;
            }
            self.impute(learner, muted);
        }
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

        let is_good = phase == Phase::Training || !judge.is_ready();
        let hearing = (self.rows >= FIRST_FIT && self.settling == 0).then(|| {
            learner.predict(model, row, expected);
            judge.bound(row, expected);
            for &column in muted {
                let value = row.values[column];
                expected[column] = Expected { forecast: value, from_others: value };
            }
            Hearing { row, expected, location: judge.locate(row), is_good }
        });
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

    /// The columns that have at least this much `blame`, or else the most.
    pub(super) fn involved(&self, blame: f64) -> impl Iterator<Item = usize> {
        let columns = 0..self.members.len();
        let least = columns.clone().map(|it| self.judge.blame(it)).fold(0.0, f64::max).min(blame);
        columns.filter(move |&column| self.judge.blame(column) >= least)
    }

    pub(super) fn symptom(&self, column: usize) -> Symptom {
        self.judge.symptom(column, self.row.values[column], self.expected[column])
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
