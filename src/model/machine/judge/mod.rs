//! Decides from a model's errors whether a group of sensors is in trouble, and which are to blame.
//!
//! It looks for two kinds, [`sudden`] and [`lasting`]. Each has a limit that it learns from the
//! errors so far, and gives *evidence* in units of that limit. While either has an *episode*, the
//! limits stand still, so that a fault is not measured against itself.

mod lasting;
mod pace;
mod spread;
mod stored;
mod sudden;

use self::{
    lasting::{Drift, Offsets, Sign},
    pace::ratio,
    spread::Spread,
    sudden::{Burst, ForecastErrors, LONGEST, Sudden},
};
use super::{MachineRow, learner::Expected, suspect::Misfit};

/// A sensor is judged once its errors have been learnt for this many rows.
pub(super) const SETTLED: u64 = 168;

#[derive(Clone, Debug, Default)]
pub(super) struct Judge {
    columns: Vec<Column>,
    sudden: Sudden,
    drift: Option<Drift>,
    /// The rows whose errors it has learnt.
    rows: u64,
    /// Whether an episode has ended, and the limits are yet to take in what it taught.
    is_stale: bool,
}

/// What the judge knows of one sensor.
#[derive(Clone, Debug)]
struct Column {
    spread: Spread,
    errors: ForecastErrors,
    offsets: Offsets,
    /// The rows whose errors it has learnt.
    rows: u64,
    /// What the others expected of it in the last row with no episode.
    before: f64,
}

/// Which of a machine's alerts an episode belongs to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Track {
    Main,
    /// A sudden event that comes on top of old, lasting trouble of another sensor. It gets an alert
    /// of its own, so that weeks of wear do not hide a trip.
    Aside,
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
    pub(super) fn times(self, factor: f64) -> Self {
        let Self { sudden, lasting, offset } = self;
        Self { sudden: sudden * factor, lasting: lasting * factor, offset: offset * factor }
    }

    pub(super) fn strongest(self) -> f64 {
        self.sudden.max(self.lasting)
    }

    pub(super) fn severity(self) -> f64 {
        self.strongest().max(if self.lasting >= 1.0 { self.offset } else { 0.0 })
    }
}

impl Judge {
    /// Forgets what it knew of `column`, which may be the next new one.
    pub(super) fn restart(&mut self, column: usize, value: f64) {
        let offsets = Offsets { value, ..Offsets::default() };
        let (spread, errors) = (Spread::new(value), ForecastErrors::default());
        let fresh = Column { spread, errors, offsets, rows: 0, before: value };
        match self.columns.get_mut(column) {
            Some(old) => *old = fresh,
            None => self.columns.push(fresh),
        }
    }

    pub(super) fn columns(&self) -> usize {
        self.columns.len()
    }

    pub(super) fn is_ready(&self) -> bool {
        self.columns.iter().any(|column| column.rows >= SETTLED)
    }

    /// `value`, unless it is absurdly far from the others of its `column`.
    pub(super) fn tame(&self, column: usize, value: f64) -> f64 {
        self.columns[column].spread.tame(value)
    }

    /// Takes the errors of a row, and weighs them. `in_full` while nothing may count as odd.
    pub(super) fn weigh(
        &mut self,
        row: &MachineRow,
        expected: &[Expected],
        in_full: bool,
    ) -> Evidence {
        let in_full = in_full || self.drift.as_ref().is_some_and(|drift| drift.is_accepted);
        let is_ready = self.is_ready();
        let mut values = self.columns.iter().zip(&row.values).zip(row.previous());
        let is_switch = values.any(|((it, &value), previous)| it.spread.is_switch(value, previous));
        let mut evidence = Evidence::default();
        let each = self.columns.iter_mut().zip(&row.values).zip(expected);
        let squares = each.filter_map(|((column, &value), expected)| {
            let is_settled = column.rows >= SETTLED;
            column.offsets.add(value, value - expected.from_others, in_full || !is_settled);
            if is_settled {
                evidence.lasting = evidence.lasting.max(column.offsets.evidence());
                evidence.offset = evidence.offset.max(column.offsets.severity());
            }
            let square = column.errors.add(value - expected.forecast);
            (is_settled || !is_ready).then_some(square)
        });
        self.sudden.add(squares, is_switch);
        Evidence { sudden: if is_ready { self.sudden.evidence() } else { 0.0 }, ..evidence }
    }

    /// Opens, extends and ends the episodes. None is accepted unless it `is_learning`.
    pub(super) fn follow(&mut self, evidence: Evidence, expected: &[Expected], is_learning: bool) {
        // What has lasted half as long as all before it is how the machine is.
        let patience = |lasted: u64| is_learning.then_some(self.rows.saturating_sub(lasted) / 2);
        if evidence.sudden >= 1.0 && self.sudden.episode.is_none() {
            let worst = self.worst(|column| column.errors.recent);
            let is_other = |drift: &Drift| drift.rows > LONGEST && drift.column != worst;
            let is_aside = self.drift.as_ref().is_some_and(is_other);
            self.sudden.episode = Some(Burst { is_aside, ..Burst::default() });
        }
        self.is_stale |= self.sudden.follow(evidence.sudden, patience(0));
        if evidence.lasting >= 1.0 && self.drift.is_none() {
            let column = self.worst(|column| column.offsets.evidence());
            let before = self.columns[column].before;
            self.drift = Some(Drift { column, before, ..Drift::default() });
        }
        if let Some(drift) = &mut self.drift {
            let sign = Sign {
                evidence: evidence.lasting,
                severity: evidence.offset,
                own: self.columns[drift.column].offsets.evidence(),
                seen: self.columns[drift.column].offsets.value,
                expected: expected[drift.column].from_others,
                deviation: self.columns[drift.column].spread.deviation,
            };
            if drift.follow(&sign, patience(drift.steady)) {
                (self.drift, self.is_stale) = (None, true);
                self.columns.iter_mut().for_each(|it| it.offsets.average = it.offsets.bounded);
            }
        } else if self.sudden.episode.is_none() {
            self.columns.iter_mut().zip(expected).for_each(|(it, now)| it.before = now.from_others);
        }
    }

    fn worst(&self, by: impl Fn(&Column) -> f64) -> usize {
        let sizes = self.columns.iter().map(by).enumerate();
        sizes.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(column, _)| column)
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

    /// Whether there is an episode that has not been accepted.
    pub(super) fn is_held(&self) -> bool {
        self.sudden.is_held() || self.drift.as_ref().is_some_and(|drift| !drift.is_accepted)
    }

    /// How much a row with this `evidence` should teach the model.
    pub(super) fn weight(&self, evidence: Evidence) -> f64 {
        let is_accepted = self.drift.as_ref().is_some_and(|drift| drift.is_accepted);
        let lasting = if is_accepted { 0.0 } else { evidence.lasting };
        let sudden = if self.sudden.is_accepted() { 0.0 } else { evidence.sudden };
        lasting.max(sudden).max(1.0).powi(-2)
    }

    pub(super) fn learn_values(&mut self, row: &MachineRow, weight: f64) {
        for ((column, &value), previous) in
            self.columns.iter_mut().zip(&row.values).zip(row.previous())
        {
            column.spread.learn(value, previous, weight);
        }
    }

    pub(super) fn learn_errors(&mut self, row: &MachineRow, expected: &[Expected], in_full: bool) {
        self.rows += 1;
        let is_accepted = self.drift.as_ref().is_some_and(|drift| drift.is_accepted);
        let is_due = is_accepted || (self.is_stale && self.drift.is_none());
        for ((column, &value), expected) in self.columns.iter_mut().zip(&row.values).zip(expected) {
            column.rows += 1;
            let Column { spread, errors, offsets, rows, .. } = column;
            let is_new = *rows <= SETTLED;
            errors.learn(
                value - expected.forecast,
                *rows,
                spread,
                self.sudden.is_held() && !is_new,
            );
            offsets.learn(value - expected.from_others, *rows, in_full || is_accepted || is_new);
            if is_new && *rows >= SETTLED {
                spread.refit();
            }
            if is_due || is_new {
                offsets.set_limit(*rows, spread);
            }
        }
        self.sudden.learn(self.rows, in_full);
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
        self.sudden.set_limit(self.rows, self.columns.len(), is_frozen);
    }

    /// How many of its usual errors a sensor is off by.
    pub(super) fn blame(&self, column: usize) -> f64 {
        let Column { errors, offsets, rows, .. } = &self.columns[column];
        let is_lasting =
            self.drift.is_some() && self.sudden_track() == Track::Main && offsets.limit > 0.0;
        let lasting = if is_lasting { ratio(offsets.average.abs(), offsets.unit) } else { 0.0 };
        if *rows >= SETTLED { lasting.max(errors.recent.sqrt()) } else { 0.0 }
    }

    /// The plainest way to say what is wrong with a sensor's `value`.
    pub(super) fn misfit(&self, column: usize, value: f64, expected: Expected) -> Misfit {
        let Column { spread, errors, offsets, .. } = &self.columns[column];
        // A regression does not know that a flow or a vibration cannot be negative.
        let possible = |value: f64| if spread.low >= 0.0 { value.max(0.0) } else { value };
        if (value - expected.from_others).abs() > 4.0 * offsets.noise.sqrt() {
            Misfit::Value { seen: value, expected: possible(expected.from_others) }
        } else if self.blame(column) > errors.recent.sqrt() {
            Misfit::Average {
                seen: offsets.value,
                expected: possible(offsets.value - offsets.average),
            }
        } else {
            Misfit::Forecast { seen: value, expected: possible(expected.forecast) }
        }
    }

    /// Whether a sensor's `value` is what the others say; `None` if they never say much about it.
    pub(super) fn agreement(&self, column: usize, value: f64, expected: Expected) -> Option<bool> {
        let Column { spread, offsets, rows, .. } = &self.columns[column];
        let noise = offsets.noise.sqrt();
        (*rows >= SETTLED && noise < spread.deviation / 2.0)
            .then(|| (value - expected.from_others).abs() <= 4.0 * noise + spread.deviation / 20.0)
    }

    /// Whether a sensor's value has changed in at least this `share` of the rows.
    pub(super) fn is_lively(&self, column: usize, share: f64) -> bool {
        let Spread { changes, rows, .. } = self.columns[column].spread;
        changes as f64 >= share * rows as f64
    }
}
