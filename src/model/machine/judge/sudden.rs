//! Sudden trouble: the forecasts of the sensors, taken together, are worse than they usually are.

use super::{
    pace::{CALM_EVIDENCE, CALM_ROWS, blend, raise, rate, ratio},
    spread::Spread,
};

/// Errors are averaged over about this many rows.
const SPAN: f64 = 4.0;
/// A squared error counts in full up to about this many variances, and then by its logarithm,
const KNEE: f64 = 8.0;
/// up to this many deviations. So several sensors that are off count for more than a wild one.
const MOST: f64 = 20.0;
/// An error of this share of a sensor's own deviation is never a surprise.
const NEGLIGIBLE: f64 = 0.02;
/// An error teaches as if it were at most this many deviations.
const TEACHES: f64 = 5.0;
/// A sensor's *tail* is the error that one row in so many exceeds. It counts as at most this many
/// units, so that a sensor that often jumps does not raise an alert each time.
const TAIL_ROWS: f64 = 300.0;
const TAIL_UNITS: f64 = 4.0;
/// The tail grows by at most this share in a row.
const TAIL_STEP: f64 = 0.1;
/// The usual sum of errors is its average over this many rows.
const BASELINE: f64 = 100.0;
/// An episode is accepted after this many rows, so that it hides no later one.
pub(in super::super) const LONGEST: u64 = 200;
/// A change of mode excuses this many rows, as far as earlier changes have needed it.
const TRANSITION: u64 = 30;
/// Peaks fade over this many rows of their kind: steady ones, or those of transitions.
const PEAK_MEMORY: f64 = 2_000.0;

/// One sensor's errors of forecast.
#[derive(Clone, Debug, Default)]
pub(super) struct ForecastErrors {
    pub(super) variance: f64,
    pub(super) tail: f64,
    /// The error that counts as 1.
    pub(super) unit: f64,
    /// The recent average of the squared errors, in that unit.
    pub(super) recent: f64,
}

impl ForecastErrors {
    /// Takes the next error, and gives its square in units, cut off at [`MOST`].
    pub(super) fn add(&mut self, error: f64) -> f64 {
        let size = ratio(error.abs(), self.unit);
        blend(&mut self.recent, size * size, SPAN.recip());
        size.min(MOST).powi(2)
    }

    pub(super) fn learn(&mut self, error: f64, rows: u64, spread: &Spread, is_odd: bool) {
        let most = if rows > 16 && self.unit > 0.0 { TEACHES * self.unit } else { f64::INFINITY };
        blend(&mut self.variance, error.abs().min(most).powi(2), rate(rows));
        let negligible = (NEGLIGIBLE * spread.deviation).max(spread.half_step / TAIL_UNITS);
        let deviation = (self.variance + negligible * negligible).sqrt();
        if !is_odd {
            let tail = self.tail.max(deviation);
            self.tail = match error.abs() > tail {
                true => error.abs().min(tail * (1.0 + TAIL_STEP)),
                false => tail * (1.0 - TAIL_STEP / TAIL_ROWS),
            };
        }
        self.unit = deviation.max(self.tail / TAIL_UNITS);
    }
}

/// The errors of all sensors together.
#[derive(Clone, Debug, Default)]
pub(super) struct Sudden {
    /// The recent mean of the sensors' squared errors, and what is usual for that.
    pub(super) level: f64,
    pub(super) baseline: f64,
    /// The baseline's long average, below which it does not count: a stop is quieter than a run.
    pub(super) floor: f64,
    /// The variance and peaks of the level's excess over its baseline, as a share of that.
    pub(super) variance: f64,
    pub(super) steady_peak: f64,
    pub(super) transition_peak: f64,
    /// The excess that is an anomaly in a steady row.
    pub(super) limit: f64,
    /// The rows that are left of a transition, and the excess that earlier ones have excused.
    pub(super) transition: u64,
    pub(super) excused: f64,
    /// How many rows on end have each had half the excess of an anomaly.
    pub(super) streak: u64,
    pub(super) episode: Option<Burst>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Burst {
    pub(super) rows: u64,
    pub(super) calm: u64,
    pub(super) is_accepted: bool,
    /// Whether it is an event of its own, beside lasting trouble of other sensors.
    pub(super) is_aside: bool,
}

impl Sudden {
    /// Takes a row's `squares` of errors, and whether the mode has just been switched.
    pub(super) fn add(
        &mut self,
        squares: impl Iterator<Item = f64>,
        is_switch: bool,
        sensitivity: f64,
    ) {
        // One logarithm of a product is much cheaper than one for each sensor.
        let (product, count) = squares
            .fold((1.0, 0_u32), |(product, count), it| (product * (1.0 + it / KNEE), count + 1));
        let mean = KNEE * product.ln() / f64::from(count.max(1));
        blend(&mut self.level, mean, SPAN.recip());
        if self.transition == 0 {
            self.excused = 2.0 * self.transition_peak;
        }
        self.transition = if is_switch { TRANSITION } else { self.transition.saturating_sub(1) };
        let is_high = sensitivity * self.excess(mean) > self.present_limit() / 2.0;
        self.streak = if is_high { self.streak + 1 } else { 0 };
    }

    fn excess(&self, level: f64) -> f64 {
        let usual = self.baseline.max(self.floor);
        (level - usual) / usual.max(0.5)
    }

    fn present_limit(&self) -> f64 {
        if self.transition > 0 { self.limit.max(self.excused) } else { self.limit }
    }

    /// From 1, an anomaly.
    pub(super) fn evidence(&self) -> f64 {
        ratio(self.excess(self.level).max(0.0), self.present_limit())
    }

    /// Whether high errors are too new to be more than the `lag` of the slower sensors.
    pub(super) fn is_unconfirmed(&self, lag: u64) -> bool {
        self.episode.is_none() && self.streak < lag
    }

    /// Whether there is an episode that has not been accepted.
    pub(super) fn is_held(&self) -> bool {
        self.episode.as_ref().is_some_and(|episode| !episode.is_accepted)
    }

    pub(super) fn is_accepted(&self) -> bool {
        self.episode.as_ref().is_some_and(|episode| episode.is_accepted)
    }

    /// Extends or ends the episode, and says whether it has ended. `patience` is the most
    /// rows for which learning waits, unless it has stopped.
    pub(super) fn follow(&mut self, evidence: f64, patience: Option<u64>) -> bool {
        let Some(episode) = &mut self.episode else {
            if patience.is_none() && self.transition > 0 {
                self.enter_mode();
            }
            return false;
        };
        episode.rows += 1;
        episode.calm = if evidence < CALM_EVIDENCE { episode.calm + 1 } else { 0 };
        episode.is_accepted |= patience.is_some_and(|rows| episode.rows > rows.min(LONGEST));
        // The longer trouble has lasted, the longer it may pause.
        let pause = CALM_ROWS + episode.rows.min(2 * LONGEST) / 4;
        self.episode.take_if(|episode| episode.calm >= pause).is_some()
    }

    /// Each mode has its own noise, so the baseline follows a transition, even once frozen.
    fn enter_mode(&mut self) {
        blend(&mut self.baseline, self.level, 0.1);
    }

    /// Learns what is usual. An odd row teaches no more than one at the limit, unless `in_full`.
    pub(super) fn learn(&mut self, rows: u64, in_full: bool) {
        if rows <= 32 {
            // The sensors' units mean nothing yet.
            (self.level, self.baseline, self.floor) = (1.0, 1.0, 1.0);
            return;
        }
        let most = if in_full { f64::INFINITY } else { self.present_limit() };
        let excess = self.excess(self.level).min(most);
        if self.is_accepted() || self.level < self.baseline / 2.0 {
            blend(&mut self.baseline, self.level, 1.0 / 32.0);
        } else if self.episode.is_none() && self.transition > 0 {
            self.enter_mode();
        } else if self.episode.is_none() {
            blend(&mut self.baseline, self.level, rate(rows).max(BASELINE.recip()));
        }
        blend(&mut self.floor, self.baseline, rate(rows));
        if self.transition > 0 {
            raise(&mut self.transition_peak, excess, u64::MAX, PEAK_MEMORY);
        } else if rows > 64 {
            blend(&mut self.variance, excess * excess, rate(rows));
            raise(&mut self.steady_peak, excess, rows, PEAK_MEMORY);
        }
    }

    /// Puts what has been learnt in `rows` of so many `sensors` to use.
    pub(super) fn set_limit(&mut self, rows: u64, sensors: usize, is_frozen: bool) {
        let (rows, sensors) = (rows as f64, sensors as f64);
        // The more rows there are, the further chance alone will have gone.
        let by_chance = 0.075 * rows.clamp(1.0, 20_000.0).ln().powi(2) / sensors.sqrt();
        // A young model's level varies mostly because the model is getting better.
        let maturity = rows / (rows + 10.0 * sensors);
        let by_experience = maturity * (3.5 * self.variance.sqrt()).max(0.9 * self.steady_peak);
        // A frozen model cannot follow drift, so it gets room for that of one sensor, and more
        // where experience asks for little.
        let drift = if is_frozen { 12.0 / sensors } else { 0.0 };
        self.limit = by_chance.max(by_experience.max(0.6 * drift) + drift);
    }
}
