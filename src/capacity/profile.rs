//! A queueing model of a pipeline: from what a reading costs to latency and threads.

use std::time::Duration;

use super::{Variation, queue::waiting_probability};
use crate::{
    event::Sensor,
    runtime::{MAX_THREADS, shards},
};

/// The share of readings that may miss the budget.
const MISSED: f64 = 0.01;

/// What a pipeline's readings cost, and from that its latency and the threads that it needs.
///
/// [`measure`](Self::measure) one, or describe it. Rates are readings a second. Latency is the
/// 99th percentile under Poisson arrivals, which is the prudent assumption.
///
/// ```
/// use std::time::Duration;
/// use streamlearner::capacity::{Limit, Profile};
///
/// let (profile, budget) = (Profile::new(Duration::from_millis(5)), Duration::from_millis(20));
/// assert_eq!(profile.fewest_threads(1000.0, budget), Ok(7));
/// // No number of threads helps a sensor that needs more than one to itself.
/// assert_eq!(profile.hottest(0.3).fewest_threads(1000.0, budget), Err(Limit::HotSensor));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Profile {
    /// The mean seconds that a reading takes in the splitter, in a tube and in the merger.
    pub(super) splitter: f64,
    pub(super) tube: f64,
    pub(super) merger: f64,
    pub(super) variation: Variation,
    /// The 99th percentile of a reading's time in a tube, divided by the mean.
    pub(super) tail: f64,
    pub(super) sensors: usize,
    /// The busiest sensor's share of the tubes' work.
    pub(super) hottest: f64,
    pub(super) hottest_sensor: Option<Sensor>,
    /// How many readings arrive at once, as those of one row do.
    pub(super) burst: f64,
    pub(super) wake_up: f64,
    pub(super) cores: f64,
}

/// Why no number of threads holds a budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Even a reading that never queues takes longer.
    Service,
    /// One sensor has too much of the work, and its readings must go in order.
    HotSensor,
    /// The splitter, which is one thread, cannot keep up.
    Splitter,
    /// The merger, which is one thread, cannot keep up.
    Merger,
    /// There are too few cores, or it would take more threads than a pipeline can have.
    Cores,
}

impl Profile {
    /// Readings that each take `service` in a tube, and arrive singly from countless sensors.
    pub fn new(service: Duration) -> Self {
        Self {
            splitter: 0.0,
            tube: service.as_secs_f64(),
            merger: 0.0,
            variation: Variation::FIXED,
            tail: 1.0,
            sensors: usize::MAX,
            hottest: 0.0,
            hottest_sensor: None,
            burst: 1.0,
            wake_up: 0.0,
            cores: f64::INFINITY,
        }
    }

    /// What a reading costs the splitter, with the source, and the merger, with the sink.
    pub fn serial(self, splitter: Duration, merger: Duration) -> Self {
        Self { splitter: splitter.as_secs_f64(), merger: merger.as_secs_f64(), ..self }
    }

    /// The busiest sensor's share of the tubes' work, from 0 to 1.
    pub fn hottest(self, share: f64) -> Self {
        Self { hottest: share.clamp(0.0, 1.0), hottest_sensor: None, ..self }
    }

    /// How long a sleeping thread takes to start work. A reading wakes one part after another.
    pub fn wake_up(self, wake_up: Duration) -> Self {
        Self { wake_up: wake_up.as_secs_f64(), ..self }
    }

    /// How many cores all parts share. By default each thread has a core of its own.
    pub fn cores(self, cores: usize) -> Self {
        Self { cores: cores.max(1) as f64, ..self }
    }

    /// The sensor with the most work, if the profile was [measured](Self::measure).
    pub fn hottest_sensor(&self) -> Option<&Sensor> {
        self.hottest_sensor.as_ref()
    }

    /// The highest rate at which no queue grows without end.
    pub fn stable_rate(&self, threads: usize) -> f64 {
        let total = self.splitter + self.tube + self.merger;
        if threads <= 1 {
            return 1.0 / total;
        }
        let tubes = self.tube * self.hottest_shard(threads).max(1.0 / threads as f64);
        1.0 / [self.splitter, tubes, self.merger].into_iter().fold(total / self.cores, f64::max)
    }

    /// The latency that 99% of readings keep to; `None` if `rate` is not stable.
    pub fn latency(&self, rate: f64, threads: usize) -> Option<Duration> {
        let (splitter, merger, burst) = (self.splitter, self.merger, self.burst);
        let beyond_mean = self.tube * (self.tail - 1.0);
        let seconds = if threads <= 1 {
            // Readings that have queued go through as a batch, so the first waits for the last.
            let total = splitter + self.tube + merger;
            let wait = self.wait(rate, total, 1, burst) * (1.0 + rate * total);
            self.wake_up + wait + burst * total
        } else {
            let free_cores = (self.cores - rate * (splitter + merger)).max(0.0);
            let tube = self.tube * (threads as f64 / free_cores).max(1.0);
            let hot = self.hottest_shard(threads);
            // The wait counts twice: over 1% of readings find their shard in use, and queue again.
            let shared = 2.0 * self.wait(rate, tube, threads, burst);
            let wait = shared.max(self.wait(rate * hot, tube, 1, 1.0));
            let serial = |part| self.wait(rate, part, 1, burst) + burst * part;
            let own = tube * (burst / threads as f64).ceil();
            3.0 * self.wake_up + serial(splitter) + wait + own + serial(merger)
        };
        Duration::try_from_secs_f64(seconds + beyond_mean).ok()
    }

    /// The fewest threads whose [`latency`](Self::latency) at `rate` is within `budget`.
    ///
    /// # Errors
    /// With what stands in the way, if no number will do.
    pub fn fewest_threads(&self, rate: f64, budget: Duration) -> Result<usize, Limit> {
        let fewest = |profile: &Self, rate| {
            let most = self.cores.min(MAX_THREADS as f64) as usize;
            (1..=most).find(|&n| profile.latency(rate, n).is_some_and(|p99| p99 <= budget))
        };
        fewest(self, rate).ok_or_else(|| {
            let loads = [
                (self.tube * self.hottest, Limit::HotSensor),
                (self.splitter, Limit::Splitter),
                (self.merger, Limit::Merger),
            ];
            let (cost, serial) =
                loads.into_iter().fold(loads[0], |a, b| if b.0 > a.0 { b } else { a });
            let parallel = Self { splitter: 0.0, merger: 0.0, hottest: 0.0, ..self.clone() };
            if fewest(self, 0.0).is_none() {
                return Limit::Service;
            }
            let blame_serial =
                rate * cost >= 1.0 || self.cores.is_infinite() && fewest(&parallel, rate).is_some();
            if blame_serial { serial } else { Limit::Cores }
        })
    }

    /// The fewest machines that hold `budget` if the sensors are shared out among them, and the
    /// threads on each; `None` if no number will do.
    pub fn fewest_machines(&self, rate: f64, budget: Duration) -> Option<(usize, usize)> {
        let threads = |machines: usize| {
            // A sensor cannot be split, so some machine has at least the busiest one's share.
            let share = self.hottest.max(1.0 / machines as f64);
            let sensors = if share > self.hottest { self.sensors.div_ceil(machines) } else { 1 };
            let (hottest, burst) = (self.hottest / share, self.burst.min(sensors as f64));
            let busiest_machine = Self { sensors, hottest, burst, ..self.clone() };
            busiest_machine.fewest_threads(rate * share, budget).ok()
        };
        let (mut too_few, mut enough) = (0, self.sensors.clamp(1, 1 << 20));
        threads(enough)?;
        while too_few + 1 < enough {
            let middle = usize::midpoint(too_few, enough);
            *if threads(middle).is_some() { &mut enough } else { &mut too_few } = middle;
        }
        Some((enough, threads(enough)?))
    }

    /// The share of the work that is in the busiest sensor's shard, and so is done in order.
    fn hottest_shard(&self, threads: usize) -> f64 {
        let others = self.sensors.saturating_sub(1);
        let neighbours = (others / shards(threads)) as f64 / others.max(1) as f64;
        self.hottest + (1.0 - self.hottest) * neighbours
    }

    /// The wait in M/G/c that 99% of readings keep to, taking its tail to be exponential.
    fn wait(&self, rate: f64, service: f64, workers: usize, burst: f64) -> f64 {
        let (offered, c) = (rate * service, workers as f64);
        if offered.is_nan() || offered >= c {
            return f64::INFINITY;
        }
        // A burst occupies several workers at once, so they act as fewer, larger ones.
        let groups = (c / burst).floor().max(1.0);
        let waiting = waiting_probability(groups as usize, groups * offered / c);
        let scale = service * (burst + self.variation.0) / 2.0 / (c - offered);
        scale * (waiting / MISSED).ln().max(0.0)
    }
}
