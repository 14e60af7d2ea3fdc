//! Advice on how many threads or machines hold a latency budget.

use std::{
    fmt::{self, Formatter},
    time::Duration,
};

use super::{Limit, Profile};
use crate::{
    report::text::{self, counted, number, time},
    runtime::MAX_THREADS,
};

/// What it takes to hold `budget` at `rate` readings a second, on machines with `cores`.
///
/// It displays as the profile's costs, a table by threads, and a verdict.
pub(crate) struct Plan {
    pub(crate) profile: Profile,
    pub(crate) rate: f64,
    pub(crate) budget: Duration,
    pub(crate) cores: usize,
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.costs(f)?;
        writeln!(f, "\n{}", self.table())?;
        self.verdict(f)
    }
}

impl Plan {
    fn costs(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Profile { splitter, tube, merger, sensors, burst, .. } = self.profile;
        let serial = 100.0 * (splitter + merger) / (splitter + tube + merger);
        let [splitter, tube, merger] = [splitter, tube, merger].map(time);
        write!(f, "a reading costs {splitter} in the splitter, ")?;
        writeln!(f, "{tube} in a tube and {merger} in the merger")?;
        writeln!(f, "serial share: {serial:.1}% (the splitter, with decoding, and the merger)")?;
        let sensors = counted(sensors as u64, "sensor");
        writeln!(f, "{sensors}, {burst:.0} to a row; {}", self.hottest())
    }

    fn hottest(&self) -> String {
        let name = self.profile.hottest_sensor().map(|it| format!(", {it},")).unwrap_or_default();
        format!("the busiest{name} is {:.1}% of the tubes' work", 100.0 * self.profile.hottest)
    }

    /// The profile on a machine with the given cores if they are enough, and else on one with a
    /// core for every thread; and the fewest threads there.
    fn machine(&self) -> (Profile, Result<usize, Limit>) {
        let limited = self.profile.clone().cores(self.cores);
        match limited.fewest_threads(self.rate, self.budget) {
            Ok(threads) => (limited, Ok(threads)),
            Err(_) => (self.profile.clone(), self.profile.fewest_threads(self.rate, self.budget)),
        }
    }

    fn table(&self) -> String {
        let (machine, fewest) = self.machine();
        let counts = match fewest {
            Ok(fewest) => (fewest.saturating_sub(2).max(1)..=fewest + 1).collect(),
            Err(_) => vec![1, 2, 4, 16, 64],
        };
        text::table(counts.into_iter().map(|threads| {
            vec![
                ("threads", threads.to_string()),
                ("stable readings/s", rate(machine.stable_rate(threads))),
                ("load", format!("{:.0}%", 100.0 * self.rate / machine.stable_rate(threads))),
                ("p99 latency", p99(machine.latency(self.rate, threads))),
            ]
        }))
    }

    fn verdict(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let goal = format!("{} at {} readings/s", time(self.budget.as_secs_f64()), rate(self.rate));
        let (machine, fewest) = self.machine();
        let stable = |threads| rate(machine.stable_rate(threads)) + " readings/s";
        match fewest {
            Ok(threads) => {
                writeln!(f, "fewest threads that hold {goal}: {threads}")?;
                writeln!(f, "highest stable rate: {}", stable(threads))?;
                let [now, more] =
                    [threads, threads + 1].map(|n| p99(machine.latency(self.rate, n)));
                let stable = stable(threads + 1);
                writeln!(f, "one more thread: {stable}, and a p99 of {more} in place of {now}")?;
            }
            Err(limit) => {
                writeln!(f, "no number of threads holds {goal}: {}", self.explain(limit))?;
                writeln!(f, "highest stable rate, on any number: {}", stable(MAX_THREADS))?;
            }
        }
        let cores = counted(self.cores as u64, "core");
        match self.profile.clone().cores(self.cores).fewest_machines(self.rate, self.budget) {
            Some((1, _)) => Ok(()),
            Some((machines, threads)) => {
                if fewest.is_ok() {
                    writeln!(f, "that takes more than {cores}")?;
                }
                let each = counted(threads as u64, "thread") + " and its share of the sensors";
                writeln!(f, "fewest machines of {cores}: {machines}, each with {each}")
            }
            None => writeln!(f, "no number of machines of {cores} will do"),
        }
    }

    fn explain(&self, limit: Limit) -> String {
        let serial = |part, cost: f64| {
            format!("the {part} is one thread, and manages at most {} readings/s", rate(1.0 / cost))
        };
        let hottest = self.hottest();
        match limit {
            Limit::Service => "even a row that never queues takes longer".into(),
            Limit::HotSensor => {
                format!("a hot sensor's readings must go through one tube in order, and {hottest}")
            }
            Limit::Splitter => serial("splitter", self.profile.splitter),
            Limit::Merger => serial("merger", self.profile.merger),
            Limit::Cores => "it would take more than a pipeline can have".into(),
        }
    }
}

fn rate(rate: f64) -> String {
    if rate < 100.0 { format!("{rate:.2}") } else { number(rate.round() as u64) }
}

fn p99(latency: Option<Duration>) -> String {
    latency.map_or("unstable".into(), |latency| time(latency.as_secs_f64()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(profile: Profile, cores: usize) -> String {
        let plan = Plan { profile, rate: 35_000.0, budget: Duration::from_millis(10), cores };
        fmt::from_fn(|f| plan.verdict(f)).to_string()
    }

    #[test]
    fn the_verdict_gives_threads_then_machines_then_the_reason() {
        let profile = || Profile::new(Duration::from_micros(100));
        let [here, larger] = [8, 2].map(|cores| verdict(profile(), cores));
        assert!(here.starts_with("fewest threads that hold 10.0 ms at 35,000 readings/s: 4\n"));
        assert!(here.contains("rate: 40,000 readings/s\none more thread: 50,000"));
        assert!(!here.contains("machines"));
        assert!(larger.contains(": 4\n") && larger.contains("machines of 2 cores: 2, each with 2"));

        let hot = verdict(profile().hottest(0.5), 8);
        assert!(hot.starts_with("no number of threads") && hot.contains("hot sensor"), "{hot}");
        assert!(hot.ends_with("no number of machines of 8 cores will do\n"));
        let serial = verdict(profile().serial(Duration::from_micros(50), Duration::ZERO), 8);
        assert!(serial.contains("the splitter is one thread"), "{serial}");
        assert!(serial.contains("8 cores: 2,"), "{serial}");
    }
}
