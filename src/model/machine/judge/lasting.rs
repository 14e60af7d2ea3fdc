//! Lasting trouble: a sensor stays away from what the other sensors say it should be.

use super::{
    pace::{CALM_EVIDENCE, CALM_ROWS, blend, raise, rate, ratio},
    spread::Spread,
};

/// Offsets are averaged over about this many rows.
const SPAN: f64 = 32.0;
/// An average is an anomaly at this many of its deviations, or at this many times its peak.
const DEVIATIONS: f64 = 6.0;
const PEAKS: f64 = 1.5;
const PEAK_MEMORY: f64 = 10_000.0;
/// An offset of this share of a sensor's own deviation is never an anomaly.
const NEGLIGIBLE: f64 = 0.05;
/// One row counts as at most this many limits. So a spike is not lasting trouble, and the end of a
/// gross fault shows soon.
const MOST: f64 = 4.0;
/// An episode has worsened when its offset has grown by this factor.
const WORSE: f64 = 1.5;

/// One sensor's offsets from what the others say.
#[derive(Clone, Debug, Default)]
pub(super) struct Offsets {
    /// Their recent average, the same with each cut off at [`MOST`], and that of the values.
    pub(super) average: f64,
    pub(super) bounded: f64,
    pub(super) value: f64,
    /// The variance of single offsets, and the variance and peak of `bounded`.
    pub(super) noise: f64,
    pub(super) variance: f64,
    pub(super) peak: f64,
    /// The average that is an anomaly, and its usual size. Both stand still between refits.
    pub(super) limit: f64,
    pub(super) unit: f64,
}

impl Offsets {
    pub(super) fn add(&mut self, value: f64, offset: f64, in_full: bool) {
        let most = if in_full { f64::INFINITY } else { MOST * self.limit };
        blend(&mut self.value, value, SPAN.recip());
        blend(&mut self.average, offset, SPAN.recip());
        blend(&mut self.bounded, offset.clamp(-most, most), SPAN.recip());
    }

    /// From 1, an anomaly. There is none for a sensor that had never changed.
    pub(super) fn evidence(&self) -> f64 {
        if self.limit > 0.0 { ratio(self.bounded.abs(), self.limit) } else { 0.0 }
    }

    /// Like the evidence, but with no bound.
    pub(super) fn severity(&self) -> f64 {
        if self.limit > 0.0 { ratio(self.average.abs(), self.limit) } else { 0.0 }
    }

    /// Learns what is usual. An odd row teaches no more than one at the limit, unless `in_full`.
    pub(super) fn learn(&mut self, offset: f64, rows: u64, in_full: bool) {
        let most = if in_full { f64::INFINITY } else { self.limit };
        let size = self.bounded.abs().min(most);
        blend(&mut self.noise, offset.abs().min(MOST * most).powi(2), rate(rows));
        blend(&mut self.variance, size * size, rate(rows));
        raise(&mut self.peak, size, rows, PEAK_MEMORY);
    }

    pub(super) fn set_limit(&mut self, rows: u64, spread: &Spread) {
        // Offsets that do not average out have a cause that the model does not know, and that may
        // well go further than it has so far. The same holds for all offsets of a young model.
        let wander = ratio(self.variance, self.noise).min(0.99);
        let rows = rows.max(1) as f64;
        let unproven = 100.0 * SPAN / rows * wander / (1.0 - wander) + (1_000.0 / rows).powi(2);
        let by_chance = DEVIATIONS * self.variance.sqrt() * (1.0 + wander + unproven);
        let least = NEGLIGIBLE * spread.deviation;
        self.limit = by_chance.max(PEAKS * self.peak).max(least);
        self.unit = self.variance.sqrt().max(least / DEVIATIONS);
    }
}

/// An episode of lasting trouble.
#[derive(Clone, Debug, Default)]
pub(super) struct Drift {
    /// The sensor that showed it first. What was expected of that one tells the machine's mode:
    /// before the episode, and on average over the odd rows. If another sensor was at fault, it
    /// has misled the expectation, and the average of what was seen tells the mode instead.
    pub(super) column: usize,
    pub(super) before: f64,
    pub(super) during: f64,
    pub(super) seen: f64,
    /// Its rows, and how many of them were odd.
    pub(super) rows: u64,
    pub(super) odd: u64,
    /// The calm rows in a row: in such a mode, and in others.
    pub(super) calm: u64,
    pub(super) elsewhere: u64,
    /// The severity when it last worsened, and the rows since then.
    pub(super) worst: f64,
    pub(super) steady: u64,
    pub(super) is_accepted: bool,
}

/// What a row says of a [`Drift`].
pub(super) struct Sign {
    pub(super) evidence: f64,
    pub(super) severity: f64,
    /// Of the episode's sensor: its own evidence, its value, what the others expect of it, and its
    /// deviation.
    pub(super) own: f64,
    pub(super) seen: f64,
    pub(super) expected: f64,
    pub(super) deviation: f64,
}

impl Drift {
    /// Takes the next row, and says whether the episode is over. It is accepted once it has not
    /// worsened for `patience` rows, unless learning has stopped.
    pub(super) fn follow(&mut self, sign: &Sign, patience: Option<u64>) -> bool {
        self.rows += 1;
        self.steady += 1;
        if sign.severity > WORSE * self.worst {
            (self.worst, self.steady) = (sign.severity, 0);
        }
        self.is_accepted |= patience.is_some_and(|rows| self.steady > rows);
        if sign.evidence >= 1.0 {
            self.odd += 1;
            blend(&mut self.during, sign.expected, (self.odd as f64).recip());
            blend(&mut self.seen, sign.seen, (self.odd as f64).recip());
        }
        // A pump that stands still for the night does not show that its flow is back.
        let is_near = |mode: f64| (sign.expected - mode).abs() <= 1.5 * sign.deviation;
        let would_show = [self.before, self.during, self.seen].into_iter().any(is_near);
        // Wear that has only just come to light is not over because it has dipped a little.
        if sign.evidence >= CALM_EVIDENCE || (sign.own >= CALM_EVIDENCE / 2.0 && !self.is_accepted)
        {
            (self.calm, self.elsewhere) = (0, 0);
        } else if would_show || self.is_accepted || self.elsewhere > 4 * self.odd {
            self.calm += 1;
        } else {
            self.elsewhere += 1;
        }
        self.calm >= CALM_ROWS
    }
}
