//! What is usual for one sensor's values, whatever the others do.

/// A sensor that changes in less than this share of the rows is a setting, such as a set point.
const SETTING: f64 = 0.02;
/// A setting's changes are routine once it has made this many.
const ROUTINE: u64 = 3;
/// A value counts as at most this many deviations from the mean. Otherwise a single wild one would
/// swamp all that is learnt.
const WILDEST: f64 = 100.0;

#[derive(Clone, Debug, Default)]
pub(super) struct Spread {
    /// The rows that it has learnt from, how many of them changed the value, and their weight.
    pub(super) rows: u64,
    pub(super) changes: u64,
    pub(super) weight: f64,
    pub(super) mean: f64,
    pub(super) variance: f64,
    /// The sum of the squared steps from row to row.
    pub(super) steps: f64,
    /// The range of the values in ordinary rows.
    pub(super) low: f64,
    pub(super) high: f64,
    /// The standard deviation at the model's last refit.
    pub(super) deviation: f64,
}

impl Spread {
    pub(super) fn new(value: f64) -> Self {
        Self { mean: value, low: value, high: value, ..Self::default() }
    }

    pub(super) fn learn(&mut self, value: f64, previous: f64, weight: f64) {
        self.rows += 1;
        self.changes += u64::from(value != previous);
        self.weight += weight;
        self.steps += weight * (value - previous).powi(2);
        let (share, distance) = (weight / self.weight, value - self.mean);
        self.mean += share * distance;
        self.variance = (1.0 - share) * (self.variance + share * distance * distance);
        if weight == 1.0 {
            (self.low, self.high) = (self.low.min(value), self.high.max(value));
        }
    }

    pub(super) fn refit(&mut self) {
        self.deviation = self.variance.sqrt();
    }

    pub(super) fn tame(&self, value: f64) -> f64 {
        let reach = WILDEST * self.deviation;
        if reach > 0.0 { value.clamp(self.mean - reach, self.mean + reach) } else { value }
    }

    /// Whether this is a setting that has changed as it often does, and so the machine's mode.
    pub(super) fn is_switch(&self, value: f64, previous: f64) -> bool {
        (value - previous).abs() > 0.1 * self.deviation
            && self.changes >= ROUTINE
            && (self.changes as f64) < SETTING * self.rows as f64
            // A setting stays at its new value, unlike a count of rare events.
            && self.steps < self.weight * self.variance
            && (self.low..=self.high).contains(&value)
    }
}
