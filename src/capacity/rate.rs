//! What the runs on one number of threads have measured.

use std::time::Duration;

use itertools::Itertools;

/// Readings a second on one number of threads, over several runs.
#[derive(Clone, Debug)]
pub struct Rate {
    pub(super) threads: usize,
    pub(super) readings: u64,
    /// Shortest first; never empty.
    pub(super) runs: Vec<Timing>,
}

/// One run.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Timing {
    pub(super) elapsed: Duration,
    /// That of the whole process.
    pub(super) cpu: Duration,
    /// How many cores its threads could have had just before it.
    pub(super) free_cores: f64,
}

impl Rate {
    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How many readings each run timed.
    pub fn readings(&self) -> u64 {
        self.readings
    }

    /// The median of the runs.
    pub fn median(&self) -> f64 {
        self.median_of(|run| self.of_run(run))
    }

    /// The slowest run.
    pub fn min(&self) -> f64 {
        self.of_run(&self.runs[self.runs.len() - 1])
    }

    /// The fastest run.
    pub fn max(&self) -> f64 {
        self.of_run(&self.runs[0])
    }

    /// The median CPU time of a run.
    pub(super) fn cpu_time(&self) -> Duration {
        Duration::from_secs_f64(self.median_of(|run| run.cpu.as_secs_f64()))
    }

    pub(super) fn free_cores(&self) -> f64 {
        self.median_of(|run| run.free_cores)
    }

    pub(super) fn repeats(&self) -> usize {
        self.runs.len()
    }

    fn median_of(&self, figure: impl Fn(&Timing) -> f64) -> f64 {
        let figures = self.runs.iter().map(figure).sorted_by(f64::total_cmp).collect_vec();
        f64::midpoint(figures[(figures.len() - 1) / 2], figures[figures.len() / 2])
    }

    fn of_run(&self, run: &Timing) -> f64 {
        self.readings as f64 / run.elapsed.max(Duration::from_nanos(1)).as_secs_f64()
    }

    #[cfg(test)]
    pub(super) fn of(threads: usize, milliseconds: u64, free_cores: f64) -> Self {
        let elapsed = Duration::from_millis(milliseconds);
        Self { threads, readings: 1000, runs: vec![Timing { elapsed, cpu: elapsed, free_cores }] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_the_median_and_extremes_of_its_runs() {
        let rate = |seconds: &[u64]| {
            let run = |&it| Timing { elapsed: Duration::from_secs(it), ..Timing::default() };
            let rate = Rate { threads: 1, readings: 60, runs: seconds.iter().map(run).collect() };
            [rate.min(), rate.median(), rate.max()]
        };
        assert_eq!(rate(&[1, 2, 6]), [10.0, 30.0, 60.0]);
        assert_eq!(rate(&[1, 2, 3, 6]), [10.0, 25.0, 60.0]);
    }
}
