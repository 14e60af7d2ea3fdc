//! How unusual the latest readings are, taken together.
//!
//! Five measurements are each turned into deviations *z* from their own past, and add up as
//! Σ log(1 + z² / 4). The logarithm lets several that agree outweigh one that is extreme.

use super::{super::evidence::doublings, forecast::Forecast, gauge::Gauge, matcher::Matcher};
use crate::model::interval::{max, min};

/// For each scale: the readings in a block, and what the history's length is divided by to give
/// the blocks that are kept.
const SCALES: [(usize, usize); 2] = [(1, 2), (4, 4)];

/// The long average spans this many readings.
const LONG: f64 = 128.0;

/// A deviation counts as at least this share of the range, or a clean signal's would be rounding.
const FINEST: f64 = 0.003;

/// The deviations that the forecast's error, and a distance, reach too rarely in noise to matter.
const PLAIN_MISS: f64 = 6.0;
const PLAIN_MISMATCH: f64 = 4.75;

/// How the latest reading fits the history.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fit {
    /// About 1 for an ordinary reading, and over 15 for a plain fault.
    pub(super) severity: f64,
    /// The furthest that a distance or the forecast's error is, over the largest that was learnt.
    pub(super) over_largest: f64,
    /// Whether the shape is plainly off, and still so. Otherwise the severity comes from the
    /// level, or is the trace of an event that is over.
    pub(super) is_off: bool,
    /// Whether an event is under way, and the shape still plainly unlike those before it.
    pub(super) is_still_off: bool,
    /// The forecast, and its usual error, if missing it is the main thing that is odd.
    pub(super) missed: Option<(f64, f64)>,
}

/// How a reading is to be compared and learnt.
#[derive(Clone, Copy, Debug)]
pub(super) struct Terms {
    /// The readings that are kept to compare with.
    pub(super) length: usize,
    /// The latest readings that belong to an event, and so must not vouch for the next.
    pub(super) excluded: usize,
    /// The width of the values' range.
    pub(super) width: f64,
    pub(super) learning: bool,
}

impl Terms {
    /// The least that a deviation counts as.
    fn floor(self) -> f64 {
        FINEST * self.width
    }
}

/// Matches the means of blocks of readings, and so sees shapes that are as many times as long.
#[derive(Clone, Debug, Default)]
pub(super) struct Scale {
    pub(super) matcher: Matcher,
    pub(super) gauge: Gauge,
    /// The sum of the readings in the next block, and their number.
    pub(super) sum: f64,
    pub(super) count: usize,
    /// The deviations of the latest distance, which stand until the next.
    pub(super) z: f64,
}

impl Scale {
    /// Adds `value` to a block of so many `readings`, of which `blocks` are kept.
    #[inline(always)]
    fn observe(&mut self, value: f64, (readings, blocks): (usize, usize), terms: Terms) {
        (self.sum, self.count) = (self.sum + value, self.count + 1);
        if self.count >= readings {
            let mean = self.sum / readings as f64;
            let distance = self.matcher.observe(mean, blocks, terms.excluded / readings);
            let z = distance.map(|it| self.gauge.observe(it, terms.floor(), terms.learning));
            (self.sum, self.count, self.z) = (0.0, 0, z.map_or(0.0, |z| max(z, 0.0)));
        }
    }

    fn interrupt(&mut self) {
        self.matcher.interrupt();
        (self.sum, self.count, self.z) = (0.0, 0, 0.0);
    }

    fn is_still_off(&self) -> bool {
        self.matcher.is_sustained() && self.matcher.distance > self.gauge.limit
    }
}

/// The matches and the forecast, and a gauge for each other measurement.
#[derive(Clone, Debug, Default)]
pub(super) struct Shape {
    pub(super) scales: [Scale; SCALES.len()],
    pub(super) forecast: Forecast,
    pub(super) average: f64,
    /// For the forecast's error, the value, and its long average.
    pub(super) gauges: [Gauge; 3],
}

impl Shape {
    /// The next reading, `value`, has nothing to do with those before it.
    pub(super) fn interrupt(&mut self, value: f64) {
        self.scales.iter_mut().for_each(Scale::interrupt);
        self.forecast.interrupt(value);
    }

    /// Whether it has seen enough for a low severity to mean that nothing is wrong.
    pub(super) fn is_warm(&self) -> bool {
        self.scales[0].gauge.is_warm()
    }

    /// The mean distance of the coarse match, in which quick noise has averaged out.
    pub(super) fn wander(&self) -> f64 {
        self.scales[1].gauge.mean
    }

    pub(super) fn last(&self) -> f64 {
        self.forecast.last[0]
    }

    #[inline(always)]
    pub(super) fn observe(&mut self, value: f64, terms: Terms) -> Fit {
        let (Terms { length, excluded, learning, .. }, floor) = (terms, terms.floor());
        if excluded == 1 {
            self.scales.iter_mut().for_each(|scale| scale.gauge.set_limit(PLAIN_MISMATCH, floor));
        }
        let [errors, values, averages] = &mut self.gauges;
        let fine = &self.scales[0].matcher;
        // Just after a gap, the forecast has too little to go by.
        let can_forecast = fine.unbroken > 3;
        let forecast =
            self.forecast.observe(value, self.average, fine.forecast(), learning && can_forecast);
        let error = if can_forecast { (value - forecast).abs() } else { 0.0 };
        let error_z =
            if can_forecast { max(errors.observe(error, floor, learning), 0.0) } else { 0.0 };
        for (scale, (readings, share)) in self.scales.iter_mut().zip(SCALES) {
            scale.observe(value, (readings, length / share), terms);
        }
        self.average += (value - self.average) / min(averages.count + 1.0, LONG);
        let value_z = values.observe(value, floor, learning);
        let average_z = averages.observe(self.average, floor, learning);

        let [fine, coarse] = &self.scales;
        let factor = |z: f64| 1.0 + z * z * 0.25;
        // The fine match is the best measurement by itself, so it counts twice.
        let product = [fine.z, fine.z, coarse.z, error_z, value_z, average_z].map(factor);
        let worst = if coarse.z > fine.z { coarse } else { fine };
        let has_missed = error_z > worst.z;
        let over_largest = || {
            let distances = self.scales.iter().filter(|it| it.z > 0.0);
            let distances = distances.map(|it| it.gauge.over_largest(it.matcher.distance, floor));
            distances.fold(errors.over_largest(error, floor), max)
        };
        Fit {
            severity: doublings(product.iter().product()),
            over_largest: if learning { 0.0 } else { over_largest() },
            is_still_off: excluded > 0 && self.scales.iter().any(Scale::is_still_off),
            is_off: if has_missed {
                error_z > PLAIN_MISS
            } else {
                worst.matcher.is_sustained() && worst.z > PLAIN_MISMATCH
            },
            missed: has_missed.then(|| (forecast, errors.mean + 3.0 * errors.variance.sqrt())),
        }
    }

    pub(super) fn heap_size(&self) -> usize {
        self.scales.iter().map(|scale| scale.matcher.heap_size()).sum()
    }
}
