//! Advice on how many threads or machines hold a latency budget.

use std::{
    fmt::{self, Formatter},
    time::Duration,
};

use itertools::Itertools;

use super::{Limit, Profile};
use crate::report::text::{self, counted, number, time};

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
        let cores = counted(self.cores as u64, "core");
        writeln!(f, "\non {cores}, which the tubes share with the splitter and the merger:")?;
        writeln!(f, "{}", self.table())?;
        self.verdict(f)
    }
}

impl Plan {
    fn costs(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Profile { splitter, tube, merger, sensors, burst, .. } = self.profile;
        let (total, serial) = (splitter + tube + merger, splitter.max(merger));
        let busiest = if splitter >= merger { "splitter, with decoding," } else { "merger" };
        let [splitter, tube, merger] = [splitter, tube, merger].map(time);
        write!(f, "a reading costs {splitter} in the splitter, ")?;
        writeln!(f, "{tube} in a tube and {merger} in the merger")?;
        write!(f, "serial share: the {busiest} is {:.1}% of that, ", 100.0 * serial / total)?;
        writeln!(f, "so no number of cores gives more than {:.1} times one", total / serial)?;
        let sensors = counted(sensors as u64, "sensor");
        writeln!(f, "{sensors}, {burst:.0} to a row; {}", self.hottest())
    }

    fn hottest(&self) -> String {
        let name = self.profile.hottest_sensor().map(|it| format!(", {it},")).unwrap_or_default();
        format!("the busiest{name} is {:.1}% of the tubes' work", 100.0 * self.profile.hottest)
    }

    /// The profile on a machine whose parts share so many `cores`.
    fn on(&self, cores: usize) -> Profile {
        self.profile.clone().cores(cores)
    }

    fn fewest_threads(&self, cores: usize) -> Result<usize, Limit> {
        self.on(cores).fewest_threads(self.rate, self.budget)
    }

    fn table(&self) -> String {
        let machine = self.on(self.cores);
        let counts: Vec<_> = match self.fewest_threads(self.cores) {
            Ok(fewest) => (fewest.saturating_sub(2).max(1)..=self.cores.min(fewest + 1)).collect(),
            Err(_) => {
                (0..=self.cores.ilog2()).map(|it| 1 << it).chain([self.cores]).dedup().collect()
            }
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
        let (machine, cores) = (self.on(self.cores), counted(self.cores as u64, "core"));
        let stable = |threads| rate(machine.stable_rate(threads)) + " readings/s";
        let limit = match self.fewest_threads(self.cores) {
            Ok(threads) => {
                writeln!(f, "fewest threads that hold {goal}: {threads}")?;
                writeln!(f, "{}", self.demand())?;
                writeln!(f, "highest stable rate: {}", stable(threads))?;
                if threads == self.cores {
                    return writeln!(f, "one more thread: no gain, as it would have no core");
                }
                let [now, more] =
                    [threads, threads + 1].map(|n| p99(machine.latency(self.rate, n)));
                let stable = stable(threads + 1);
                return writeln!(
                    f,
                    "one more thread: {stable}, and a p99 of {more} in place of {now}"
                );
            }
            Err(limit) => limit,
        };
        writeln!(f, "no number of threads holds {goal} on {cores}: {}", self.explain(limit))?;
        writeln!(f, "highest stable rate: {}", stable(self.cores))?;
        match self.larger_machine() {
            Ok((cores, threads)) => {
                let threads = counted(threads as u64, "thread");
                writeln!(f, "fewest cores of one machine: {cores}, with {threads}")?;
            }
            Err(larger) if larger == limit => writeln!(f, "no number of cores will do")?,
            Err(larger) => writeln!(f, "no number of cores will do: {}", self.explain(larger))?,
        }
        match machine.fewest_machines(self.rate, self.budget) {
            Some((machines, threads)) => {
                let each = counted(threads as u64, "thread") + " and its share of the sensors";
                writeln!(f, "fewest machines of {cores}: {machines}, each with {each}")
            }
            None => writeln!(f, "no number of machines of {cores} will do"),
        }
    }

    /// The fewest cores that hold the budget, and the threads for them.
    fn larger_machine(&self) -> Result<(usize, usize), Limit> {
        let threads = self.profile.fewest_threads(self.rate, self.budget)?;
        let holds = |cores| Some((cores, self.fewest_threads(cores).ok()?));
        // With a core each for the splitter and the merger, the tubes share with nobody.
        Ok((self.cores.max(threads)..threads + 2).find_map(holds).unwrap_or((threads + 2, threads)))
    }

    /// How many cores the rate keeps busy.
    fn demand(&self) -> String {
        let Profile { splitter, tube, merger, .. } = self.profile;
        let (tubes, serial) = (self.rate * tube, self.rate * (splitter + merger));
        format!("the tubes keep {tubes:.2} cores busy, and the splitter and the merger {serial:.2}")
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
            Limit::Cores => self.demand(),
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
        assert!(larger.starts_with("no number of threads holds 10.0 ms at 35,000 readings/s on 2"));
        assert!(larger.contains("fewest cores of one machine: 4, with 4 threads\n"), "{larger}");
        assert!(larger.contains("machines of 2 cores: 2, each with 2"));

        // Four tubes would do, but not on four cores, of which the serial parts take 0.7.
        let shared = profile().serial(Duration::from_micros(10), Duration::from_micros(10));
        let shared = verdict(shared, 4);
        assert!(shared.contains("keep 3.50 cores busy, and the splitter and the merger 0.70"));
        assert!(shared.contains("fewest cores of one machine: 5, with 4 threads"), "{shared}");

        let hot = verdict(profile().hottest(0.5), 8);
        assert!(hot.starts_with("no number of threads") && hot.contains("hot sensor"), "{hot}");
        assert!(hot.ends_with("no number of machines of 8 cores will do\n"));
        let serial = verdict(profile().serial(Duration::from_micros(50), Duration::ZERO), 8);
        assert!(serial.contains("the splitter is one thread"), "{serial}");
        assert!(serial.contains("8 cores: 2,"), "{serial}");
    }
}
