//! CPU time, which shows how far a run can scale even on a machine with few cores.

use std::{
    num::NonZero,
    sync::{Arc, Mutex, OnceLock},
    thread,
    time::{Duration, Instant},
};

use cpu_time::{ProcessTime, ThreadTime};

use super::{Role, lock};

/// How many cores the process may use.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// How many cores so many `threads` get if they all work for a `span`. On a busy machine, fewer.
pub(crate) fn free_cores(threads: usize, span: Duration) -> f64 {
    let spin = || {
        let (began, clock) = (Instant::now(), ThreadTime::try_now().ok()?);
        while began.elapsed() < span {}
        Some(clock.try_elapsed().ok()?.div_duration_f64(began.elapsed()).min(1.0))
    };
    thread::scope(|scope| {
        let start = |_| thread::Builder::new().name("probe".into()).spawn_scoped(scope, spin).ok();
        let others: Vec<_> = (1..threads).filter_map(start).collect();
        let own = spin();
        let shares = others.into_iter().map(|thread| thread.join().ok().flatten()).chain([own]);
        shares.map(|share| share.unwrap_or(1.0)).sum()
    })
}

/// The CPU time of all the process's threads so far; zero if the system does not say.
pub(crate) fn process_time() -> Duration {
    ProcessTime::try_now().map_or(Duration::ZERO, |time| time.as_duration())
}

/// The CPU time of a run on several threads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct CpuUse {
    /// That of the whole process, which includes the threads that decode.
    pub(crate) total: Duration,
    /// The busier of the splitter and the merger, and its time.
    pub(crate) serial: (Role, Duration),
}

impl CpuUse {
    /// The busiest serial thread's share of the total. By Amdahl's law, no number of cores gives
    /// more than its inverse times the rate of one.
    pub(crate) fn serial_share(self) -> f64 {
        self.serial.1.div_duration_f64(self.total).min(1.0)
    }
}

/// Reading a CPU clock is a system call, so a run on one thread never starts these.
#[derive(Debug, Default)]
pub(super) struct CpuClocks {
    started: OnceLock<Duration>,
    stopped: OnceLock<Duration>,
    splitter: Mutex<Duration>,
    merger: Mutex<Duration>,
}

impl CpuClocks {
    pub(super) fn start(&self) {
        self.started.get_or_init(process_time);
    }

    pub(super) fn stop(&self) {
        if self.started.get().is_some() {
            self.stopped.get_or_init(process_time);
        }
    }

    pub(super) fn timer(self: &Arc<Self>, role: Role) -> Option<CpuTimer> {
        self.started.get()?;
        Some(CpuTimer { clocks: Arc::clone(self), role, began: ThreadTime::try_now().ok()? })
    }

    pub(super) fn read(&self) -> Option<CpuUse> {
        let started = *self.started.get()?;
        let now = self.stopped.get().copied().unwrap_or_else(process_time);
        let parts = [Role::Merger, Role::Splitter].map(|role| (role, *lock(self.of(role))));
        let serial = parts.into_iter().max_by_key(|&(_, time)| time)?;
        let total = now.saturating_sub(started);
        (!serial.1.is_zero() && !total.is_zero()).then_some(CpuUse { total, serial })
    }

    fn of(&self, role: Role) -> &Mutex<Duration> {
        if role == Role::Merger { &self.merger } else { &self.splitter }
    }
}

/// Adds the CPU time that its thread has used to a part's, when it is dropped.
pub(crate) struct CpuTimer {
    clocks: Arc<CpuClocks>,
    role: Role,
    began: ThreadTime,
}

impl Drop for CpuTimer {
    fn drop(&mut self) {
        *lock(self.clocks.of(self.role)) += self.began.try_elapsed().unwrap_or_default();
    }
}
