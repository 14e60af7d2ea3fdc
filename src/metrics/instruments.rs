//! Where a stage's threads write down what they did, once a round each.

use std::{
    iter::Sum,
    sync::Mutex,
    time::{Duration, Instant},
};

use super::{Latency, Part, Role, Summary, lock};

/// Consecutive readings that were due at the same time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Arrival {
    pub(crate) due: Instant,
    pub(crate) readings: usize,
}

/// A part's work on one round.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shift {
    pub(crate) readings: usize,
    pub(crate) busy: Duration,
    /// The sum over those readings of the seconds that each had waited for it.
    pub(crate) waited: f64,
}

impl Sum for Shift {
    fn sum<I: Iterator<Item = Self>>(shifts: I) -> Self {
        shifts.fold(Self::default(), |sum, shift| Self {
            readings: sum.readings + shift.readings,
            busy: sum.busy + shift.busy,
            waited: sum.waited + shift.waited,
        })
    }
}

#[derive(Debug)]
struct Gauge {
    part: Part,
    /// Since when it has been running, if it is.
    since: Option<Instant>,
}

impl Gauge {
    fn new(role: Role, number: usize) -> Self {
        Self { part: Part::new(role, number), since: None }
    }

    fn add(&mut self, shift: Shift) {
        self.part.readings += shift.readings as u64;
        self.part.busy += shift.busy;
        self.part.waited += shift.waited;
    }

    fn read(&self, now: Instant) -> Part {
        let running = self.since.map_or(Duration::ZERO, |since| now - since);
        Part { alive: self.part.alive + running, ..self.part.clone() }
    }

    fn stop(&mut self, now: Instant) {
        *self = Self { part: self.read(now), since: None };
    }
}

#[derive(Debug)]
struct Gauges {
    splitter: Gauge,
    tubes: Vec<Gauge>,
    merger: Gauge,
    threads: usize,
    overdue: usize,
    /// Readings that a tube has begun on.
    begun: u64,
    sensors: u64,
    evicted: u64,
    results: u64,
    latency: Latency,
}

#[derive(Debug)]
pub(crate) struct Instruments(Mutex<Gauges>);

impl Instruments {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(Gauges {
            splitter: Gauge::new(Role::Splitter, 1),
            tubes: Vec::new(),
            merger: Gauge::new(Role::Merger, 1),
            threads: 0,
            overdue: 0,
            begun: 0,
            sensors: 0,
            evicted: 0,
            results: 0,
            latency: Latency::default(),
        }))
    }

    pub(crate) fn start(&self) {
        let (gauges, now) = (&mut *lock(&self.0), Some(Instant::now()));
        (gauges.splitter.since, gauges.merger.since) = (now, now);
    }

    pub(crate) fn stop(&self) {
        let Gauges { splitter, tubes, merger, overdue, .. } = &mut *lock(&self.0);
        let now = Instant::now();
        tubes.iter_mut().chain([splitter, merger]).for_each(|gauge| gauge.stop(now));
        *overdue = 0;
    }

    /// Counts one more tube, and returns its index: the lowest that is free.
    pub(crate) fn add_tube(&self) -> usize {
        let Gauges { tubes, threads, .. } = &mut *lock(&self.0);
        let index = tubes.iter().position(|tube| tube.since.is_none()).unwrap_or(tubes.len());
        if index == tubes.len() {
            tubes.push(Gauge::new(Role::Tube, index + 1));
        }
        tubes[index].since = Some(Instant::now());
        *threads += 1;
        index
    }

    /// The splitter has routed a round, of whose readings some were `overdue`.
    pub(crate) fn split(&self, shift: Shift, overdue: usize, sensors: u64, evicted: u64) {
        let mut gauges = lock(&self.0);
        gauges.splitter.add(shift);
        (gauges.overdue, gauges.sensors, gauges.evicted) = (overdue, sensors, evicted);
    }

    /// The splitter has spent this much more on handing a round to the tubes.
    pub(crate) fn dealt(&self, busy: Duration) {
        lock(&self.0).splitter.part.busy += busy;
    }

    /// A tube has taken readings out of the queue.
    pub(crate) fn begin(&self, readings: usize) {
        lock(&self.0).begun += readings as u64;
    }

    pub(crate) fn served(&self, tube: usize, shift: Shift) {
        lock(&self.0).tubes[tube].add(shift);
    }

    /// The sink has had a round's results by `now`, and that makes `results` in all.
    pub(crate) fn merged(&self, shift: Shift, arrivals: &[Arrival], results: u64, now: Instant) {
        let mut gauges = lock(&self.0);
        gauges.merger.add(shift);
        gauges.results = results;
        for &Arrival { due, readings } in arrivals {
            gauges.latency.record(now - due, readings as u64);
        }
    }

    pub(crate) fn summary(&self) -> Summary {
        let gauges = lock(&self.0);
        let now = Instant::now();
        let (splitter, merger) = (gauges.splitter.read(now), gauges.merger.read(now));
        let tubes = gauges.tubes.iter().map(|tube| tube.read(now));
        let served: u64 = gauges.tubes.iter().map(|tube| tube.part.readings).sum();
        Summary {
            readings: splitter.readings,
            sensors: gauges.sensors,
            evicted: gauges.evicted,
            results: gauges.results,
            elapsed: splitter.alive,
            latency: gauges.latency.clone(),
            threads: gauges.threads,
            queued: [
                gauges.overdue as u64,
                splitter.readings - gauges.begun,
                served - merger.readings,
            ],
            parts: [splitter].into_iter().chain(tubes).chain([merger]).collect(),
        }
    }
}
