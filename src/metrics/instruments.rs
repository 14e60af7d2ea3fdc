//! Where a stage's threads record their work, once a round each.

use std::{
    mem,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use super::{
    Part, Role, Summary,
    cpu::{CpuClocks, CpuTimer},
    lock,
};

/// Consecutive readings that were due at the same time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Arrival {
    pub(crate) due: Instant,
    pub(crate) readings: usize,
}

/// A part's work on one round.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    pub(crate) readings: usize,
    pub(crate) busy: Duration,
    /// The seconds that those readings had waited for the part, summed over them.
    pub(crate) waited: f64,
}

impl Usage {
    /// So many `readings` are taken up, each after a `wait`.
    pub(crate) fn after_waiting(readings: usize, wait: Duration) -> Self {
        Self { readings, waited: wait.as_secs_f64() * readings as f64, ..Self::default() }
    }

    /// Work on a round as a whole, which `began` at that time and ends now.
    pub(crate) fn busy_since(began: Instant) -> Self {
        Self { busy: began.elapsed(), ..Self::default() }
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

/// The running totals of one part.
#[derive(Debug, Default)]
struct Meter {
    readings: u64,
    busy: Duration,
    waited: f64,
    /// How long the part ran before it was last stopped.
    alive: Duration,
    running_since: Option<Instant>,
}

impl Meter {
    fn add(&mut self, usage: Usage) {
        self.readings += usage.readings as u64;
        self.busy += usage.busy;
        self.waited += usage.waited;
    }

    fn stop(&mut self, now: Instant) {
        self.alive += self.running_since.take().map_or(Duration::ZERO, |since| now - since);
    }

    fn read(&self, role: Role, number: usize, now: Instant) -> Part {
        let Self { readings, busy, waited, alive, running_since } = *self;
        let alive = alive + running_since.map_or(Duration::ZERO, |since| now - since);
        Part { role, number, stage: None, readings, busy, alive, waited }
    }
}

#[derive(Debug, Default)]
struct Gauges {
    /// Counts the results in the sink's place.
    written: Option<Arc<AtomicU64>>,
    splitter: Meter,
    tubes: Vec<Meter>,
    merger: Meter,
    /// The counts and the latency. Its other fields are filled in when it is read.
    summary: Summary,
    /// How many readings of the splitter's latest batch were overdue.
    overdue: usize,
    workload: Workload,
    /// When the round that is with the merger was due.
    due: Option<Instant>,
    /// How long the merger has waited for the next stage during that round.
    blocked: Duration,
}

/// The measurements of one stage, shared by its threads and any [`Monitor`](super::Monitor).
#[derive(Debug, Default)]
pub(crate) struct Instruments(Mutex<Gauges>, Arc<CpuClocks>);

impl Instruments {
    pub(crate) fn start(&self, threads: usize) {
        let (gauges, now) = (&mut *lock(&self.0), Some(Instant::now()));
        (gauges.splitter.running_since, gauges.merger.running_since) = (now, now);
        gauges.summary.threads = threads;
        if threads > 1 {
            self.1.start();
        }
    }

    /// Counts the calling thread's CPU time as that of the splitter or the merger, until the timer
    /// is dropped.
    pub(crate) fn time_serial(&self, role: Role) -> Option<CpuTimer> {
        self.1.timer(role)
    }

    pub(crate) fn stop(&self) {
        self.1.stop();
        let Gauges { splitter, tubes, merger, overdue, .. } = &mut *lock(&self.0);
        let now = Instant::now();
        tubes.iter_mut().chain([splitter, merger]).for_each(|meter| meter.stop(now));
        *overdue = 0;
    }

    /// Counts one more tube, and returns its index: the lowest that is free.
    pub(crate) fn add_tube(&self) -> usize {
        let tubes = &mut lock(&self.0).tubes;
        let index =
            tubes.iter().position(|tube| tube.running_since.is_none()).unwrap_or(tubes.len());
        if index == tubes.len() {
            tubes.push(Meter::default());
        }
        tubes[index].running_since = Some(Instant::now());
        index
    }

    pub(crate) fn end_tube(&self, tube: usize) {
        lock(&self.0).tubes[tube].stop(Instant::now());
    }

    pub(crate) fn resized(&self, threads: usize) {
        let mut gauges = lock(&self.0);
        gauges.summary.threads = threads;
        gauges.summary.resizes += 1;
    }

    /// The splitter has routed a round, of whose readings some were `overdue`.
    pub(crate) fn split(&self, usage: Usage, overdue: usize, sensors: u64, evicted: u64) {
        let mut gauges = lock(&self.0);
        gauges.splitter.add(usage);
        gauges.workload.arrived += usage.readings as u64;
        gauges.workload.queued += usage.readings as u64;
        gauges.overdue = overdue;
        (gauges.summary.sensors, gauges.summary.evicted) = (sensors, evicted);
    }

    /// The splitter has spent this much more on handing a round to the tubes.
    pub(crate) fn dispatched(&self, busy: Duration) {
        lock(&self.0).splitter.busy += busy;
    }

    /// A tube has taken readings out of the queue.
    pub(crate) fn dequeued(&self, readings: usize) {
        lock(&self.0).workload.queued -= readings as u64;
    }

    pub(crate) fn served(&self, tube: usize, usage: Usage) {
        let mut gauges = lock(&self.0);
        gauges.tubes[tube].add(usage);
        gauges.workload.served += usage.readings as u64;
        gauges.workload.busy += usage.busy;
    }

    pub(crate) fn workload(&self) -> Workload {
        lock(&self.0).workload
    }

    /// The merger is about to pass on the results of these readings.
    pub(crate) fn merging(&self, arrivals: &[Arrival]) {
        lock(&self.0).due = arrivals.iter().map(|arrival| arrival.due).min();
    }

    /// When the oldest reading of the round that is with the merger was due.
    pub(crate) fn due(&self) -> Option<Instant> {
        lock(&self.0).due
    }

    /// The merger has waited for room in the next stage's queue, which is not work.
    pub(crate) fn blocked(&self, span: Duration) {
        lock(&self.0).blocked += span;
    }

    pub(super) fn count_results_by(&self, written: Arc<AtomicU64>) {
        lock(&self.0).written = Some(written);
    }

    /// The sink has taken a round's results by `now`. `results` is the total of the run so far.
    pub(crate) fn merged(&self, usage: Usage, arrivals: &[Arrival], results: u64, now: Instant) {
        let mut gauges = lock(&self.0);
        let busy = usage.busy.saturating_sub(mem::take(&mut gauges.blocked));
        gauges.merger.add(Usage { busy, ..usage });
        let results = gauges.written.as_ref().map_or(results, |written| written.load(Relaxed));
        (gauges.summary.results, gauges.due) = (results, None);
        for &Arrival { due, readings } in arrivals {
            gauges.summary.latency.record(now - due, readings as u64);
        }
    }

    pub(crate) fn summary(&self) -> Summary {
        let gauges = lock(&self.0);
        let now = Instant::now();
        let splitter = gauges.splitter.read(Role::Splitter, 1, now);
        let tubes = (1..).zip(&gauges.tubes).map(|(number, it)| it.read(Role::Tube, number, now));
        let merger = gauges.merger.read(Role::Merger, 1, now);
        let Workload { queued, served, .. } = gauges.workload;
        Summary {
            readings: splitter.readings,
            elapsed: splitter.alive,
            queued: [gauges.overdue as u64, queued, served - merger.readings],
            parts: [splitter].into_iter().chain(tubes).chain([merger]).collect(),
            cpu: self.1.read(),
            ..gauges.summary.clone()
        }
    }
}
