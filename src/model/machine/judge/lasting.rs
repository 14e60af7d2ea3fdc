//! Lasting trouble: a sensor stays away from what the other sensors say it should be.

use super::{
    pace::{CALM_EVIDENCE, CALM_ROWS, blend, raise, rate, ratio},
    spread::Spread,
};

/// Offsets are averaged over about this many rows.
pub(super) const SPAN: f64 = 32.0;
/// An average is an anomaly at this many of its deviations, or at this many times its peak.
const DEVIATIONS: f64 = 6.0;
const PEAKS: f64 = 1.5;
const PEAK_MEMORY: f64 = 10_000.0;
/// An offset of this share of a sensor's own deviation is never an anomaly.
const NEGLIGIBLE: f64 = 0.05;
/// However gross an offset is, it takes about this many rows to become an anomaly. So a spike is
/// not lasting trouble, and the end of a gross fault shows soon.
const FEWEST_ROWS: u64 = 8;
/// An episode has worsened when its offset has grown by this factor.
const WORSE: f64 = 1.5;

/// One sensor's offsets from what the others say.
#[derive(Clone, Debug, Default)]
pub(super) struct Offsets {
    /// The recent averages of the sensor's values, and of what was expected.
    pub(super) value: f64,
    pub(super) expected: f64,
    /// That of the offsets, each as far as its mode is trusted, and the same with each cut off.
    pub(super) average: f64,
    pub(super) bounded: f64,
    /// The variance of single offsets, and the variance and peak of `bounded`.
    pub(super) noise: f64,
    pub(super) variance: f64,
    pub(super) peak: f64,
    /// The average that is an anomaly, and its usual size. Both stand still between refits.
    pub(super) limit: f64,
    pub(super) unit: f64,
}

impl Offsets {
    /// Takes a row, in a machine whose slower sensors may be `lag` rows behind.
    pub(super) fn add(&mut self, value: f64, expected: f64, trust: f64, leeway: f64, lag: u64) {
        let offset = trust * (value - expected);
        blend(&mut self.value, value, SPAN.recip());
        blend(&mut self.expected, expected, SPAN.recip());
        blend(&mut self.average, offset, SPAN.recip());
        let offset = self.cut(offset, self.most(leeway) * (SPAN / (FEWEST_ROWS + lag) as f64));
        blend(&mut self.bounded, offset, SPAN.recip());
    }

    /// The largest average that counts, with a `leeway` of so many limits.
    fn most(&self, leeway: f64) -> f64 {
        if leeway > 1.0 && self.limit == 0.0 { f64::INFINITY } else { leeway * self.limit }
    }

    /// `offset`, cut off at `most`. Cutting off mere noise could give it a mean that it lacks.
    fn cut(&self, offset: f64, most: f64) -> f64 {
        if offset.abs() <= most {
            return offset;
        }
        offset.abs().min(most.max(3.0 * self.noise.sqrt())).copysign(offset)
    }

    /// From 1, an anomaly. There is none for a sensor that had never changed.
    pub(super) fn evidence(&self) -> f64 {
        // Cutting off the lopsided noise of a coarse counter can leave a mean where there is none.
        let size = self.bounded.abs().min(self.average.abs());
        if self.limit > 0.0 { ratio(size, self.limit) } else { 0.0 }
    }

    /// Like the evidence, but with no bound.
    pub(super) fn severity(&self) -> f64 {
        if self.limit > 0.0 { ratio(self.average.abs(), self.limit) } else { 0.0 }
    }

    /// Learns what is usual. An odd row teaches no more than one at `leeway` times the limit.
    pub(super) fn learn(&mut self, offset: f64, rows: u64, leeway: f64) {
        let most = self.most(leeway);
        let size = self.bounded.abs().min(most);
        let offset = self.cut(offset, most * (SPAN / FEWEST_ROWS as f64));
        blend(&mut self.noise, offset * offset, rate(rows));
        blend(&mut self.variance, size * size, rate(rows));
        raise(&mut self.peak, size, rows, PEAK_MEMORY);
    }

    pub(super) fn set_limit(&mut self, rows: u64, spread: &Spread) {
        // Offsets that do not average out have a cause that the model does not know, and that may
        // well go further than it has so far. The same holds for all offsets of a young model.
        let wander = ratio(self.variance, self.noise).min(0.99);
        let rows = rows.max(1) as f64;
        let unproven = 100.0 * SPAN / rows * wander / (1.0 - wander) + (1_000.0 / rows).powi(2);
        // Rounding errors cancel better than chance would have it, but not reliably so.
        let variance = self.variance.max(self.noise / (2.0 * SPAN));
        let by_chance = DEVIATIONS * variance.sqrt() * (1.0 + wander + unproven);
        let least = (NEGLIGIBLE * spread.deviation).max(spread.half_step);
        self.limit = by_chance.max(PEAKS * self.peak).max(least);
        self.unit = variance.sqrt().max(least / DEVIATIONS);
    }
}

/// An episode of lasting trouble.
#[derive(Clone, Debug, Default)]
pub(super) struct Drift {
    /// The sensor that showed it first. What was expected of that one over the odd rows tells at
    /// which load the trouble shows: the mean, and the mean distance from that. If another sensor
    /// was at fault, it has misled the expectation, and the mean of what was seen tells instead.
    pub(super) column: usize,
    pub(super) expected: f64,
    pub(super) scatter: f64,
    pub(super) seen: f64,
    /// How many of its rows were odd.
    pub(super) odd: u64,
    /// The calm rows in a row: at such a load, and at others.
    pub(super) calm: u64,
    pub(super) elsewhere: u64,
    /// The severity when it last worsened, and the rows since then.
    pub(super) worst: f64,
    pub(super) steady: u64,
    pub(super) is_accepted: bool,
}

impl Drift {
    /// Takes the next row's `evidence` and `severity`, with the `offsets` and `spread` of its own
    /// sensor, and says whether the episode is over. It is accepted once it has not worsened for
    /// `patience` rows, unless learning has stopped.
    pub(super) fn follow(
        &mut self,
        evidence: f64,
        severity: f64,
        offsets: &Offsets,
        spread: &Spread,
        patience: Option<u64>,
    ) -> bool {
        self.steady += 1;
        if severity > WORSE * self.worst {
            (self.worst, self.steady) = (severity, 0);
        }
        self.is_accepted |= patience.is_some_and(|rows| self.steady > rows);
        if evidence >= 1.0 {
            self.odd += 1;
            let rate = (self.odd as f64).recip();
            blend(&mut self.expected, offsets.expected, rate);
            blend(&mut self.scatter, (offsets.expected - self.expected).abs(), rate);
            blend(&mut self.seen, offsets.value, rate);
        }
        // A pump that stands still for the night does not show that its flow is back. But if the
        // load itself was the trouble, as in a trip, any other load shows that it is over.
        let reach = 0.5 * spread.deviation + 1.5 * self.scatter;
        let is_near = |load: f64| (offsets.expected - load).abs() <= reach;
        let would_show =
            is_near(self.expected) || is_near(self.seen) || spread.beyond(self.expected) > 0.0;
        // Wear that has only just come to light is not over because it has dipped a little.
        let has_dipped = offsets.evidence() >= CALM_EVIDENCE / 2.0 && !self.is_accepted;
        if evidence >= CALM_EVIDENCE || has_dipped {
            (self.calm, self.elsewhere) = (0, 0);
        } else if would_show || self.is_accepted || self.elsewhere > 4 * self.odd {
            self.calm += 1;
        } else {
            self.elsewhere += 1;
        }
        // What has been accepted must be learnt at every load, or the next load would reopen it.
        self.calm >= CALM_ROWS.max(if self.is_accepted { self.odd / 2 } else { 0 })
    }
}
