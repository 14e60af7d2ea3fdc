//! Where a stage's threads write down what they did, once a round each.

use std::{
    iter::Sum,
    mem,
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

/// The tubes' work, in readings: totals so far, and the queue now.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Workload {
    pub(crate) arrived: u64,
    pub(crate) queued: u64,
    pub(crate) served: u64,
    pub(crate) busy: Duration,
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
    resizes: u64,
    overdue: usize,
    workload: Workload,
    /// When the round that is with the merger was due.
    due: Option<Instant>,
    /// How long the merger has waited for the next stage during that round.
    held_up: Duration,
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
            resizes: 0,
            workload: Workload::default(),
            due: None,
            held_up: Duration::ZERO,
            sensors: 0,
            evicted: 0,
            results: 0,
            latency: Latency::default(),
        }))
    }

    pub(crate) fn start(&self, threads: usize) {
        let (gauges, now) = (&mut *lock(&self.0), Some(Instant::now()));
        (gauges.splitter.since, gauges.merger.since) = (now, now);
        gauges.threads = threads;
    }

    pub(crate) fn stop(&self) {
        let Gauges { splitter, tubes, merger, overdue, .. } = &mut *lock(&self.0);
        let now = Instant::now();
        tubes.iter_mut().chain([splitter, merger]).for_each(|gauge| gauge.stop(now));
        *overdue = 0;
    }

    /// Counts one more tube, and returns its index: the lowest that is free.
    pub(crate) fn add_tube(&self) -> usize {
        let tubes = &mut lock(&self.0).tubes;
        let index = tubes.iter().position(|tube| tube.since.is_none()).unwrap_or(tubes.len());
        if index == tubes.len() {
            tubes.push(Gauge::new(Role::Tube, index + 1));
        }
        tubes[index].since = Some(Instant::now());
        index
    }

    pub(crate) fn end_tube(&self, tube: usize) {
        lock(&self.0).tubes[tube].stop(Instant::now());
    }

    pub(crate) fn resized(&self, threads: usize) {
        let mut gauges = lock(&self.0);
        gauges.threads = threads;
        gauges.resizes += 1;
    }

    /// The splitter has routed a round, of whose readings some were `overdue`.
    pub(crate) fn split(&self, shift: Shift, overdue: usize, sensors: u64, evicted: u64) {
        let mut gauges = lock(&self.0);
        gauges.splitter.add(shift);
        gauges.workload.arrived += shift.readings as u64;
        gauges.workload.queued += shift.readings as u64;
        (gauges.overdue, gauges.sensors, gauges.evicted) = (overdue, sensors, evicted);
    }

    /// The splitter has spent this much more on handing a round to the tubes.
    pub(crate) fn dealt(&self, busy: Duration) {
        lock(&self.0).splitter.part.busy += busy;
    }

    /// A tube has taken readings out of the queue.
    pub(crate) fn begin(&self, readings: usize) {
        lock(&self.0).workload.queued -= readings as u64;
    }

    pub(crate) fn served(&self, tube: usize, shift: Shift) {
        let mut gauges = lock(&self.0);
        gauges.tubes[tube].add(shift);
        gauges.workload.served += shift.readings as u64;
        gauges.workload.busy += shift.busy;
    }

    pub(crate) fn workload(&self) -> Workload {
        lock(&self.0).workload
    }

    /// The merger is about to pass on the results of these readings.
    pub(crate) fn merging(&self, arrivals: &[Arrival]) {
        lock(&self.0).due = arrivals.iter().map(|arrival| arrival.due).min();
    }

    /// When the oldest of them was due.
    pub(crate) fn due(&self) -> Option<Instant> {
        lock(&self.0).due
    }

    /// The merger has waited for room in the next stage's queue, which is not work.
    pub(crate) fn held_up(&self, span: Duration) {
        lock(&self.0).held_up += span;
    }

    /// The sink has had a round's results by `now`, and that makes `results` in all.
    pub(crate) fn merged(&self, shift: Shift, arrivals: &[Arrival], results: u64, now: Instant) {
        let mut gauges = lock(&self.0);
        let busy = shift.busy.saturating_sub(mem::take(&mut gauges.held_up));
        gauges.merger.add(Shift { busy, ..shift });
        (gauges.results, gauges.due) = (results, None);
        for &Arrival { due, readings } in arrivals {
            gauges.latency.record(now - due, readings as u64);
        }
    }

    pub(crate) fn summary(&self) -> Summary {
        let gauges = lock(&self.0);
        let now = Instant::now();
        let (splitter, merger) = (gauges.splitter.read(now), gauges.merger.read(now));
        let tubes = gauges.tubes.iter().map(|tube| tube.read(now));
        let Workload { queued, served, .. } = gauges.workload;
        Summary {
            readings: splitter.readings,
            sensors: gauges.sensors,
            evicted: gauges.evicted,
            results: gauges.results,
            elapsed: splitter.alive,
            latency: gauges.latency.clone(),
            threads: gauges.threads,
            resizes: gauges.resizes,
            queued: [gauges.overdue as u64, queued, served - merger.readings],
            parts: [splitter].into_iter().chain(tubes).chain([merger]).collect(),
        }
    }
}
