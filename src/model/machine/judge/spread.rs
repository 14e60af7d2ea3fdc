//! What is usual for one sensor's values, whatever the others do.

/// A sensor that changes in less than this share of the rows is a setting, such as a set point.
const SETTING: f64 = 0.02;
/// A step of this share of a sensor's deviation is a leap. In more of the rows, leaps are its noise.
const LEAP: f64 = 0.25;
const RARE_LEAPS: f64 = 0.05;
/// A sensor's changes or leaps are routine once it has made this many.
const ROUTINE: u64 = 3;
/// A sensor that changes in less than this share of the rows moves in steps.
const STEPWISE: f64 = 0.1;
/// A value counts as at most this many deviations from the mean. Otherwise a single wild one would
/// swamp all that is learnt.
const WILDEST: f64 = 100.0;

#[derive(Clone, Debug, Default)]
pub(super) struct Spread {
    /// The rows that it has learnt from, how many of them changed the value or made it leap, and
    /// their weight.
    pub(super) rows: u64,
    pub(super) changes: u64,
    pub(super) leaps: u64,
    pub(super) weight: f64,
    pub(super) mean: f64,
    pub(super) variance: f64,
    /// The sum of the squared steps from row to row.
    pub(super) steps: f64,
    /// The range of the values in ordinary rows.
    pub(super) low: f64,
    pub(super) high: f64,
    /// The furthest that any value has been from the mean.
    pub(super) farthest: f64,
    /// The standard deviation at the model's last refit.
    pub(super) deviation: f64,
    /// Half its usual step by then, if it moves in steps, and otherwise 0. Such a sensor cannot
    /// follow what is expected of it more closely.
    pub(super) half_step: f64,
}

impl Spread {
    pub(super) fn new(value: f64) -> Self {
        Self { mean: value, low: value, high: value, ..Self::default() }
    }

    pub(super) fn learn(&mut self, value: f64, previous: f64, weight: f64) {
        let square = (value - previous).powi(2);
        self.rows += 1;
        self.changes += u64::from(value != previous);
        self.leaps += u64::from(square > LEAP * LEAP * self.variance);
        self.weight += weight;
        self.steps += weight * square;
        let (share, distance) = (weight / self.weight, value - self.mean);
        self.mean += share * distance;
        self.variance = (1.0 - share) * (self.variance + share * distance * distance);
        self.farthest = self.farthest.max(distance.abs());
        if weight == 1.0 {
            (self.low, self.high) = (self.low.min(value), self.high.max(value));
        }
    }

    pub(super) fn refit(&mut self) {
        self.deviation = self.variance.sqrt();
        let share = self.changes.max(1) as f64 / self.rows as f64;
        self.half_step =
            if share < STEPWISE { (self.steps / self.weight / share).sqrt() / 2.0 } else { 0.0 };
    }

    pub(super) fn tame(&self, value: f64) -> f64 {
        let reach = WILDEST * self.deviation;
        if reach > 0.0 { value.clamp(self.mean - reach, self.mean + reach) } else { value }
    }

    /// How far `value` is outside the usual range; 0 within it.
    pub(super) fn beyond(&self, value: f64) -> f64 {
        (value - self.high).max(self.low - value).max(0.0)
    }

    /// Whether this is a setting that has changed as it often does, and so the machine's mode.
    pub(super) fn is_switch(&self, value: f64, previous: f64) -> bool {
        (value - previous).abs() > 0.1 * self.deviation
            && self.is_routine(value, self.changes, SETTING)
    }

    /// Whether this is a sensor that has leapt to another level, as it does now and then.
    pub(super) fn is_leap(&self, value: f64, previous: f64) -> bool {
        (value - previous).abs() > LEAP * self.deviation
            && self.is_routine(value, self.leaps, RARE_LEAPS)
    }

    /// Whether `value` is usual, and so many `moves` are routine, but in less than `share` of rows.
    fn is_routine(&self, value: f64, moves: u64, share: f64) -> bool {
        moves >= ROUTINE
            && (moves as f64) < share * self.rows as f64
            // It stays at its new level, unlike a count of rare events.
            && self.steps < self.weight * self.variance
            && self.beyond(value) == 0.0
    }
}
