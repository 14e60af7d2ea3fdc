//! A histogram of latencies.

use std::{fmt, time::Duration};

use hdrhistogram::Histogram;

use crate::event::nanos;

/// How long readings took, from when each was due until the sink had its results.
///
/// The mean and maximum are exact, and quantiles are right to 1%. With no readings, all are zero.
#[derive(Clone)]
pub struct Latency {
    nanos: Histogram<u64>,
    total_nanos: u128,
    max: Duration,
}

impl Latency {
    pub(crate) fn record(&mut self, latency: Duration, readings: u64) {
        if readings > 0 && self.nanos.record_n(nanos(latency), readings).is_ok() {
            self.total_nanos += latency.as_nanos() * u128::from(readings);
            self.max = self.max.max(latency);
        }
    }

    /// How many readings were measured.
    pub fn count(&self) -> u64 {
        self.nanos.len()
    }

    /// The mean.
    pub fn mean(&self) -> Duration {
        Duration::from_nanos((self.total_nanos / u128::from(self.count().max(1))) as u64)
    }

    /// The latency that this share of readings kept to: 0.5 for the median, 0.99 for p99.
    pub fn quantile(&self, share: f64) -> Duration {
        Duration::from_nanos(self.nanos.value_at_quantile(share)).min(self.max)
    }

    /// The longest.
    pub fn max(&self) -> Duration {
        self.max
    }

    /// The figures that statistics show, by name, in seconds.
    pub(crate) fn figures(&self) -> [(&'static str, f64); 5] {
        let [p50, p99, p999] = [0.5, 0.99, 0.999].map(|share| self.quantile(share));
        [("mean", self.mean()), ("p50", p50), ("p99", p99), ("p99.9", p999), ("max", self.max)]
            .map(|(name, span)| (name, span.as_secs_f64()))
    }

    /// How many readings took at most `budget`.
    pub fn within(&self, budget: Duration) -> u64 {
        self.nanos.count_between(0, nanos(budget))
    }
}

impl Default for Latency {
    fn default() -> Self {
        let nanos = Histogram::new(2).expect("two significant digits are within its range");
        Self { nanos, total_nanos: 0, max: Duration::ZERO }
    }
}

impl fmt::Debug for Latency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Latency")
            .field("p50", &self.quantile(0.5))
            .field("p99", &self.quantile(0.99))
            .field("max", &self.max)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readings_count_by_their_number() {
        let ms = Duration::from_millis;
        let mut latency = Latency::default();
        assert_eq!([latency.mean(), latency.quantile(0.5), latency.max()], [Duration::ZERO; 3]);
        latency.record(ms(1), 980);
        latency.record(ms(50), 19);
        latency.record(ms(70), 1);
        latency.record(ms(900), 0);
        assert_eq!((latency.count(), latency.mean(), latency.max()), (1000, ms(2), ms(70)));
        for (share, expected) in [(0.5, 1), (0.99, 50), (1.0, 70)] {
            assert!(latency.quantile(share).abs_diff(ms(expected)) <= ms(expected) / 100);
        }
        assert_eq!([0, 10, 60].map(|budget| latency.within(ms(budget))), [0, 980, 999]);
        assert_eq!(latency.within(Duration::MAX), 1000);
    }
}
