//! Queueing models. The formulas are those of Gross, Shortle, Thompson and Harris,
//! *Fundamentals of Queueing Theory*, unless another name is given.

use std::time::Duration;

/// How much intervals or service times vary: their variance over their squared mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variation(pub(super) f64);

impl Variation {
    /// Always the same: the D of D/D/c.
    pub const FIXED: Self = Self(0.0);
    /// Exponentially distributed, as are the intervals of Poisson arrivals: the M of M/M/c.
    pub const EXPONENTIAL: Self = Self(1.0);

    /// As measured in these `times`: the G of G/G/c.
    pub fn of(times: impl IntoIterator<Item = Duration>) -> Self {
        let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for time in times.into_iter().map(|time| time.as_secs_f64()) {
            (count, sum, squares) = (count + 1.0, sum + time, squares + time * time);
        }
        Self(if sum > 0.0 { (count * squares / (sum * sum) - 1.0).max(0.0) } else { 0.0 })
    }

    /// The squared coefficient of variation.
    pub fn get(self) -> f64 {
        self.0
    }
}

/// How events get to a stage's workers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dealing {
    /// One queue, from which the next free worker takes, as with many keys or none.
    #[default]
    Shared,
    /// A queue for each worker, filled in turn, as with one key a worker.
    Each,
}

/// Events that arrive at one or more stages of workers, and wait their turn.
///
/// By default it is D/D/1: fixed intervals, fixed service, and one worker in one stage.
///
/// | model | mean latency |
/// |---|---|
/// | D/D/c, and stages of it | exact, also for a finite run |
/// | M/M/c, M/D/1, M/G/1 | exact |
/// | M/D/c | Cosmetatos's approximation |
/// | any other | Allen and Cunneen's, with Krämer and Langenbach-Belz's correction |
///
/// ```
/// use std::time::Duration;
/// use streamlearner::capacity::{Queue, Variation};
///
/// let queue = Queue::new(Duration::from_millis(10), Duration::from_millis(10))
///     .arrivals(Variation::EXPONENTIAL)
///     .service(Variation::EXPONENTIAL);
/// assert_eq!(queue.mean_latency(), None);
/// assert_eq!(queue.workers(2).mean_latency().map(|mean| mean.as_micros()), Some(13_333));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Queue {
    pub(super) interval: Duration,
    pub(super) service_time: Duration,
    pub(super) arrivals: Variation,
    pub(super) service: Variation,
    pub(super) workers: usize,
    pub(super) stages: usize,
    pub(super) dealing: Dealing,
}

impl Queue {
    /// Events that come every `interval` and need `service_time` over all stages, on average.
    pub fn new(interval: Duration, service_time: Duration) -> Self {
        let (arrivals, service, dealing) = (Variation::FIXED, Variation::FIXED, Dealing::Shared);
        Self { interval, service_time, arrivals, service, workers: 1, stages: 1, dealing }
    }

    /// How the intervals vary.
    pub fn arrivals(self, arrivals: Variation) -> Self {
        Self { arrivals, ..self }
    }

    /// How each stage's service times vary.
    pub fn service(self, service: Variation) -> Self {
        Self { service, ..self }
    }

    /// The number of workers in each stage; 0 counts as 1.
    pub fn workers(self, workers: usize) -> Self {
        Self { workers: workers.max(1), ..self }
    }

    /// The number of stages in series, which share the service time equally; 0 counts as 1.
    pub fn stages(self, stages: usize) -> Self {
        Self { stages: stages.max(1), ..self }
    }

    /// How events get to the workers.
    pub fn dealing(self, dealing: Dealing) -> Self {
        Self { dealing, ..self }
    }

    /// The work offered to a worker, as a share of its time. Above 1 it cannot keep up.
    pub fn utilisation(&self) -> f64 {
        self.first_stage().utilisation()
    }

    /// The shortest interval that the workers can keep up with.
    pub fn stability_point(&self) -> Duration {
        self.service_time.div_f64(self.workers as f64 * self.stages as f64)
    }

    /// The mean time from arrival until the last stage is done, in the long run. `None` if the
    /// queue grows without end.
    pub fn mean_latency(&self) -> Option<Duration> {
        self.latency(None)
    }

    /// The same for a run of this many `events` that starts empty, stable or not.
    ///
    /// Unless all times are fixed it is an approximation, after Kimber and Hollis, which tends to
    /// [`mean_latency`](Self::mean_latency) as the run grows.
    pub fn mean_latency_of(&self, events: u64) -> Duration {
        self.latency(Some(events.max(1))).unwrap_or(Duration::MAX)
    }

    fn latency(&self, events: Option<u64>) -> Option<Duration> {
        // With fixed service, a stage passes events on no faster than the next can take them.
        let queues = if self.service == Variation::FIXED { 1 } else { self.stages };
        let (mut stage, mut total) = (self.first_stage(), 0.0);
        for _ in 0..queues {
            let wait = events.map_or_else(|| stage.wait(), |events| stage.wait_of(events));
            // The last event waits about twice the mean, so events leave further apart than they came.
            stage = stage.next(events.map_or(0.0, |events| 2.0 * wait / events as f64));
            total += wait;
        }
        self.service_time.checked_add(Duration::try_from_secs_f64(total).ok()?)
    }

    fn first_stage(&self) -> Station {
        Station {
            interval: self.interval.as_secs_f64(),
            service: self.service_time.as_secs_f64() / self.stages as f64,
            ca: self.arrivals.0,
            cs: self.service.0,
            workers: self.workers,
            dealing: self.dealing,
        }
    }
}

/// One stage. Times are in seconds; `ca` and `cs` are the variations of arrivals and service.
#[derive(Clone, Copy)]
struct Station {
    interval: f64,
    service: f64,
    ca: f64,
    cs: f64,
    workers: usize,
    dealing: Dealing,
}

impl Station {
    fn utilisation(self) -> f64 {
        if self.service > 0.0 { self.service / (self.workers as f64 * self.interval) } else { 0.0 }
    }

    /// The mean wait in the long run.
    fn wait(self) -> f64 {
        let Self { ca, cs, service, .. } = self;
        let (c, rho) = (self.workers as f64, self.utilisation());
        if rho == 0.0 || (ca + cs == 0.0 && rho <= 1.0 + 1e-12) {
            return 0.0;
        }
        if rho >= 1.0 {
            return f64::INFINITY;
        }
        if self.dealing == Dealing::Each && self.workers > 1 {
            // A worker gets every c-th event, and a sum of c intervals varies less than one.
            return Self { interval: c * self.interval, ca: ca / c, workers: 1, ..self }.wait();
        }
        let markov = waiting_probability(self.workers, c * rho) * service / (c * (1.0 - rho));
        // Cosmetatos's term for several workers, blended between M/D/c and D/M/c as Whitt does.
        let gamma = (1.0 - rho) * (c - 1.0) * ((4.0 + 5.0 * c).sqrt() - 2.0) / (16.0 * c * rho);
        let lean = (ca - cs) / (ca + cs);
        let several = 1.0 + lean * if lean > 0.0 { gamma } else { 4.0 * gamma.min(0.24) };
        let regular = -2.0 * (1.0 - rho) * (1.0 - ca.min(1.0)).powi(2) / (3.0 * rho * (ca + cs));
        markov * (ca + cs) / 2.0 * several * regular.exp()
    }

    /// The mean wait of the first `events`.
    fn wait_of(self, events: u64) -> f64 {
        // Event i, from 0, is served after i / c full turns of the workers. `turns` is the mean.
        let (n, c) = (events as f64, self.workers as f64);
        let whole = (n / c).floor();
        let turns = whole * (n - c * (whole + 1.0) / 2.0) / n;
        let drift = turns * (self.service - c * self.interval);

        // The wait w solves w² - drift × w = noise. That gives the drift in overload, and
        // noise / |drift| in a long stable run, so there the noise follows from the long-run wait.
        let noise = if self.utilisation() < 1.0 {
            self.wait() * -drift
        } else {
            let pooled = if self.dealing == Dealing::Shared { c } else { 1.0 };
            let service = self.cs * self.service.powi(2) / pooled;
            turns * (service + c * self.ca * self.interval.powi(2)) / 2.0
        };
        (drift + (drift * drift + 4.0 * noise).sqrt()) / 2.0
    }

    /// The stage that this one feeds, at intervals that are longer by `spread`. The variation
    /// of departures is Whitt's.
    fn next(self, spread: f64) -> Self {
        let (c, busy) = (self.workers as f64, self.utilisation().min(1.0).powi(2));
        let ca = 1.0 + (1.0 - busy) * (self.ca - 1.0) + busy * (self.cs - 1.0) / c.sqrt();
        Self { interval: (self.interval + spread).max(self.service / c), ca, ..self }
    }
}

/// Erlang's C formula: the chance that an event has to wait in M/M/c, when the `offered` load
/// would keep that many of the `workers` busy.
pub(super) fn waiting_probability(workers: usize, offered: f64) -> f64 {
    // Erlang's B formula as a recurrence, which neither overflows nor cancels.
    let blocked = (1..=workers).fold(1.0, |b, c| offered * b / (c as f64 + offered * b));
    blocked / (1.0 - offered / workers as f64 * (1.0 - blocked))
}
