//! Decides from a model's errors whether a group of sensors is in trouble, and which are to blame.
//!
//! It looks for two kinds, [`sudden`] and [`lasting`]. Each has a limit that it learns from the
//! errors so far, and gives *evidence* in units of that limit. Evidence of 1 opens an *episode*.
//! An odd row teaches little, so that a fault is not measured against itself.

mod column;
mod knowledge;
mod lasting;
mod modes;
mod pace;
mod spread;
mod stored;
mod sudden;

use itertools::izip;

use self::{
    column::Column,
    lasting::Drift,
    modes::{Location, Modes},
    pace::ratio,
    sudden::{Burst, Sudden},
};
pub(super) use self::{column::SETTLED, modes::WIDEST, sudden::LONGEST};
use super::{MachineRow, learner::Expected, suspect::Misfit, symptoms::Symptom};

/// The evidence of a sudden anomaly that waits for the slower sensors to have their say.
const UNCONFIRMED: f64 = 0.9;
/// A row that is known to be good may teach an offset of this many limits. What recurs soon raises
/// the limit, but the huge errors of a mode that the model is yet to be fitted to do not.
const GOOD_LEEWAY: f64 = 2.0;

#[derive(Clone, Debug, Default)]
pub(super) struct Judge {
    columns: Vec<Column>,
    modes: Modes,
    sudden: Sudden,
    drift: Option<Drift>,
    /// The rows whose errors it has learnt.
    rows: u64,
    /// Whether an episode has ended, and the limits are yet to take in what it taught.
    is_stale: bool,
}

/// Which of a machine's alerts an episode belongs to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Track {
    Main,
    /// A sudden event that comes on top of an old alert about other sensors. It gets an alert of
    /// its own, so that weeks of wear do not hide a trip.
    Aside,
}

impl Track {
    pub(super) const ALL: [Self; 2] = [Self::Main, Self::Aside];
}

/// What a row says. From 1, each number is an anomaly.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Evidence {
    pub(super) sudden: f64,
    pub(super) lasting: f64,
    /// Like `lasting`, but with no bound.
    pub(super) offset: f64,
}

impl Evidence {
    pub(super) fn strongest(self) -> f64 {
        self.sudden.max(self.lasting)
    }

    pub(super) fn severity(self) -> f64 {
        self.strongest().max(if self.lasting >= 1.0 { self.offset } else { 0.0 })
    }
}

/// A row before the judge.
pub(super) struct Hearing<'a> {
    pub(super) row: &'a MachineRow,
    pub(super) expected: &'a [Expected],
    pub(super) location: Location,
    /// Whether it is known to be good, or the judge is too young to say otherwise.
    pub(super) is_good: bool,
}

impl Judge {
    /// Forgets what it knew of `column`, which may be the next new one.
    pub(super) fn restart(&mut self, column: usize, value: f64) {
        match self.columns.get_mut(column) {
            Some(old) => *old = Column::new(value, self.rows),
            None => self.columns.push(Column::new(value, self.rows)),
        }
        self.modes.restart(column, value);
    }

    pub(super) fn columns(&self) -> usize {
        self.columns.len()
    }

    pub(super) fn is_ready(&self) -> bool {
        self.columns.iter().any(Column::is_settled)
    }

    /// The rows that its latest sensor has had, until that one is judged.
    pub(super) fn newcomer(&self) -> Option<u64> {
        self.columns.iter().filter(|it| !it.is_settled()).map(|it| it.rows).min()
    }

    /// `value`, unless it is absurdly far from the others of its `column`.
    pub(super) fn tame(&self, column: usize, value: f64) -> f64 {
        self.columns[column].spread.tame(value)
    }

    /// Keeps what is `expected` from the others within what each sensor has ever shown. A valve
    /// that is fully open is not at fault because a straight line says 130%.
    pub(super) fn bound(&self, row: &MachineRow, expected: &mut [Expected]) {
        for (Column { spread, .. }, &value, expected) in izip!(&self.columns, &row.values, expected)
        {
            let (low, high) = (spread.low.min(value), spread.high.max(value));
            expected.from_others = expected.from_others.max(low).min(high);
        }
    }

    pub(super) fn locate(&self, row: &MachineRow) -> Location {
        self.modes.locate(&row.values)
    }

    /// Takes the errors of a row, and weighs them. A change may take `lag` rows to reach all the
    /// sensors' values.
    pub(super) fn weigh(&mut self, hearing: &Hearing<'_>, lag: u64, sensitivity: f64) -> Evidence {
        let Hearing { row, expected, .. } = *hearing;
        let (is_ready, is_switch) = (self.is_ready(), self.is_switch(hearing));
        let leeway = self.leeway(hearing);
        let (mut lasting, mut offset, mut record) = (0_f64, 0_f64, 0_f64);
        let each = izip!(0.., &mut self.columns, &row.values, expected);
        let squares = each.filter_map(|(at, column, &value, expected)| {
            let is_settled = column.is_settled();
            let leeway = if is_settled { leeway } else { f64::INFINITY };
            let trust = self.modes.trust(&hearing.location, at);
            column.offsets.add(value, expected.from_others, trust, leeway, lag);
            if is_settled {
                lasting = lasting.max(column.offsets.evidence());
                offset = offset.max(column.offsets.severity());
                record = record.max(column.record(value, *expected));
            }
            let square = column.errors.add(value - expected.forecast);
            (is_settled || !is_ready).then_some(square)
        });
        self.sudden.add(squares, is_switch, sensitivity);
        if hearing.is_good {
            return Evidence::default();
        }
        let mut sudden = sensitivity * self.sudden.evidence();
        // Values from different moments disagree for a while, but each is one that is usual.
        let is_unheard_of =
            |(it, &value): (&Column, _)| it.spread.beyond(value) > 2.0 * it.spread.deviation;
        if self.sudden.is_unconfirmed(lag)
            && !self.columns.iter().zip(&row.values).any(is_unheard_of)
        {
            sudden = sudden.min(UNCONFIRMED);
        }
        let [record, lasting, offset] = [record, lasting, offset].map(|it| sensitivity * it);
        Evidence { sudden: sudden.max(record), lasting, offset }
    }

    /// Whether the machine is changing its mode as it often does: a setting has been switched, or
    /// a quarter of the sensors have leapt together, as their relations say or into a known mode.
    fn is_switch(&self, hearing: &Hearing<'_>) -> bool {
        let Hearing { row, expected, ref location, .. } = *hearing;
        let (is_known, mut leaps) = (self.modes.is_known(location), 0);
        for (it, &value, previous, now) in
            izip!(&self.columns, &row.values, row.previous(), expected)
        {
            if it.spread.is_switch(value, previous) {
                return true;
            }
            let has_arrived = is_known && it.spread.is_leap(value, previous);
            leaps += usize::from(has_arrived || it.has_followed(value, previous, now.from_others));
        }
        leaps >= self.columns.len().div_ceil(4).max(2)
    }

    /// How many of its limits an offset may teach.
    fn leeway(&self, hearing: &Hearing<'_>) -> f64 {
        match hearing.is_good {
            _ if self.is_drift_accepted() => f64::INFINITY,
            true => GOOD_LEEWAY,
            false => 1.0,
        }
    }

    fn is_drift_accepted(&self) -> bool {
        self.drift.as_ref().is_some_and(|drift| drift.is_accepted)
    }

    /// Opens, extends and ends the episodes. None is accepted unless it `is_learning`. `is_news`
    /// says of a column whether there is an old alert that does not name it.
    pub(super) fn follow(
        &mut self,
        evidence: Evidence,
        is_learning: bool,
        is_news: impl Fn(usize) -> bool,
    ) {
        // What has lasted half as long as all before it is how the machine is.
        let patience = |lasted: u64| is_learning.then_some(self.rows.saturating_sub(lasted) / 2);
        if evidence.sudden >= 1.0 && self.sudden.episode.is_none() {
            let blames = self.columns.iter().map(|column| column.blame(false));
            let least = blames.clone().fold(0.0, f64::max) / 2.0;
            let is_aside = blames.enumerate().all(|(at, blame)| blame < least || is_news(at));
            self.sudden.episode = Some(Burst { is_aside, ..Burst::default() });
        }
        self.is_stale |= self.sudden.follow(evidence.sudden, patience(0));
        if evidence.lasting >= 1.0 && self.drift.is_none() {
            let sizes = self.columns.iter().map(|column| column.offsets.evidence()).enumerate();
            let column = sizes.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |worst| worst.0);
            self.drift = Some(Drift { column, ..Drift::default() });
        }
        if let Some(drift) = &mut self.drift {
            let Column { spread, offsets, .. } = &self.columns[drift.column];
            let patience = patience(drift.steady);
            if drift.follow(evidence.lasting, evidence.offset, offsets, spread, patience) {
                (self.drift, self.is_stale) = (None, true);
                self.columns.iter_mut().for_each(|it| it.offsets.average = it.offsets.bounded);
            }
        }
    }

    /// Ends the episodes, as if the latest rows had been ordinary.
    pub(super) fn calm_down(&mut self) {
        (self.drift, self.sudden.episode, self.sudden.level) = (None, None, self.sudden.baseline);
        for Column { errors, offsets, .. } in &mut self.columns {
            (errors.recent, offsets.average, offsets.bounded) = (0.0, 0.0, 0.0);
        }
    }

    /// The track of a sudden episode.
    fn sudden_track(&self) -> Track {
        let is_aside = self.sudden.episode.as_ref().is_some_and(|burst| burst.is_aside);
        if is_aside { Track::Aside } else { Track::Main }
    }

    /// The part of `evidence` that is news for the alert of `track`.
    pub(super) fn share(&self, evidence: Evidence, track: Track) -> Evidence {
        match (self.sudden_track(), track) {
            (Track::Main, Track::Main) => evidence,
            (Track::Aside, Track::Aside) => {
                Evidence { sudden: evidence.sudden, ..Evidence::default() }
            }
            // The newer event disturbs the offsets too, which is no news of the older one.
            _ => Evidence::default(),
        }
    }

    /// For each episode of `track`, whether it has been accepted.
    pub(super) fn episodes(&self, track: Track) -> impl Iterator<Item = bool> {
        let burst = self.sudden.episode.as_ref().filter(|_| self.sudden_track() == track);
        let drift = self.drift.as_ref().filter(|_| track == Track::Main);
        burst.map(|it| it.is_accepted).into_iter().chain(drift.map(|it| it.is_accepted))
    }

    /// Whether there is lasting trouble, which the model must not be fitted to yet.
    pub(super) fn is_held(&self) -> bool {
        self.drift.is_some() && !self.is_drift_accepted()
    }

    /// How much a row with this `evidence` should teach the model.
    pub(super) fn weight(&self, evidence: Evidence) -> f64 {
        let lasting = if self.is_drift_accepted() { 0.0 } else { evidence.lasting };
        let sudden = if self.sudden.is_accepted() { 0.0 } else { evidence.sudden };
        lasting.max(sudden).max(1.0).powi(-2)
    }

    pub(super) fn learn_values(&mut self, row: &MachineRow, weight: f64) {
        for (column, &value, previous) in izip!(&mut self.columns, &row.values, row.previous()) {
            column.spread.learn(value, previous, weight);
        }
    }

    pub(super) fn learn_errors(&mut self, hearing: &Hearing<'_>, weight: f64) {
        let Hearing { row, expected, location, is_good } = hearing;
        self.rows += 1;
        let (leeway, is_odd) = (self.leeway(hearing), self.sudden.is_held());
        let is_held = self.is_held();
        let is_due = self.is_drift_accepted() || (self.is_stale && self.drift.is_none());
        for (at, column, &value, expected) in izip!(0.., &mut self.columns, &row.values, *expected)
        {
            let is_new = !column.is_settled();
            if is_new && is_held {
                // The model is not being fitted to it.
                continue;
            }
            column.rows += 1;
            let Column { spread, errors, offsets, rows, warm_up } = column;
            errors.learn(value - expected.forecast, *rows, spread, is_odd && !is_new);
            let offset = self.modes.trust(location, at) * (value - expected.from_others);
            offsets.learn(offset, *rows, if is_new { f64::INFINITY } else { leeway });
            if rows == warm_up {
                spread.refit();
            }
            if is_due || is_new {
                offsets.set_limit(*rows, spread);
            }
        }
        let offsets = row.values.iter().zip(*expected).map(|(value, it)| value - it.from_others);
        self.modes.learn(location, &row.values, offsets, weight);
        self.sudden.learn(self.rows, *is_good);
        if std::mem::take(&mut self.is_stale) || self.sudden.is_accepted() || self.rows <= SETTLED {
            self.sudden.set_limit(self.rows, self.columns.len(), false);
        }
    }

    /// Puts all that has been learnt to use, as the model does the same.
    pub(super) fn refit(&mut self, is_frozen: bool) {
        for Column { spread, offsets, rows, .. } in &mut self.columns {
            spread.refit();
            offsets.set_limit(*rows, spread);
        }
        self.modes.refit(self.columns.iter().map(|column| column.spread.deviation));
        self.sudden.set_limit(self.rows, self.columns.len(), is_frozen);
    }

    /// Whether offsets count towards blame.
    fn is_lasting(&self) -> bool {
        self.drift.is_some() && self.sudden_track() == Track::Main
    }

    /// How many of its usual errors a sensor is off by.
    pub(super) fn blame(&self, column: usize) -> f64 {
        self.columns[column].blame(self.is_lasting())
    }

    /// The size of a sensor's `offset` from what the others say, in its usual ones.
    pub(super) fn offset(&self, column: usize, offset: f64) -> f64 {
        let column = &self.columns[column];
        if column.is_settled() { ratio(offset.abs(), column.offsets.noise.sqrt()) } else { 0.0 }
    }

    /// About how much the present trouble has added to a sensor's average over this `span` of
    /// earlier rows, if it now has this `offset`.
    pub(super) fn past_offset(&self, column: usize, offset: f64, span: f64) -> f64 {
        let burst = self.sudden.episode.as_ref().map_or(0, |burst| burst.rows);
        let rows = burst.max(self.drift.as_ref().map_or(0, |drift| drift.odd)).max(1);
        let share = |span: f64, rows: u64| 1.0 - (1.0 - span.recip()).powi(rows.min(9_999) as i32);
        let offsets = &self.columns[column].offsets;
        let lasting = (offsets.value - offsets.expected) / share(lasting::SPAN, rows);
        share(span, rows - 1) * if span < lasting::SPAN / 2.0 { offset } else { lasting }
    }

    /// The plainest way to say what is wrong with a sensor's `value`.
    pub(super) fn misfit(&self, column: usize, value: f64, expected: Expected) -> Misfit {
        self.columns[column].misfit(value, expected, self.is_lasting())
    }

    /// How a sensor with this `value` is off.
    pub(super) fn symptom(&self, column: usize, value: f64, expected: Expected) -> Symptom {
        self.columns[column].symptom(value - expected.from_others)
    }

    /// The part of a sensor's `symptom` that noise does not account for.
    pub(super) fn beyond_noise(&self, column: usize, symptom: Symptom) -> Symptom {
        self.columns[column].beyond_noise(symptom)
    }

    /// Whether the other sensors account for a sensor's `value`.
    pub(super) fn explains(&self, column: usize, value: f64, expected: Expected) -> bool {
        self.columns[column].is_explained(value, expected.from_others)
    }

    /// Whether a healthy sensor may rest at `value`, as when its machine stands still.
    pub(super) fn may_rest_at(&self, column: usize, value: f64) -> bool {
        self.columns[column].may_rest_at(value)
    }
}
