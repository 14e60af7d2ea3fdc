//! The counts and times of a run.

use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{CpuUse, Latency, Part, Role};

/// What a run did, and where its time went.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub(super) readings: u64,
    pub(super) sensors: u64,
    pub(super) evicted: u64,
    pub(super) results: u64,
    pub(super) elapsed: Duration,
    pub(super) latency: Latency,
    pub(super) parts: Vec<Part>,
    pub(super) threads: usize,
    pub(super) resizes: u64,
    /// The readings that are waiting for each [`Role`].
    pub(super) queued: [u64; 3],
    /// `None` on one thread, where the parts cannot be told from what would run beside them.
    pub(crate) cpu: Option<CpuUse>,
}

impl Summary {
    /// Joins a chain's stages. Readings are counted at the first, results and latency at the last.
    pub(super) fn of_chain(mut stages: Vec<Self>) -> Self {
        if stages.len() > 1 {
            for (number, stage) in (1..).zip(&mut stages) {
                stage.parts.iter_mut().for_each(|part| part.stage = Some(number));
            }
        }
        let join = |mut chain: Self, next: Self| {
            chain.parts.extend(next.parts);
            Self {
                results: next.results,
                latency: next.latency,
                elapsed: chain.elapsed.max(next.elapsed),
                threads: chain.threads + next.threads,
                resizes: chain.resizes + next.resizes,
                queued: std::array::from_fn(|role| chain.queued[role] + next.queued[role]),
                cpu: chain.cpu.into_iter().chain(next.cpu).max_by_key(|cpu| cpu.serial.1),
                ..chain
            }
        };
        stages.into_iter().reduce(join).unwrap_or_default()
    }

    /// Readings taken from the source.
    pub fn readings(&self) -> u64 {
        self.readings
    }

    /// Sensors (or the splitter's keys) that had a model. One that came back after being
    /// evicted counts again.
    pub fn sensors(&self) -> u64 {
        self.sensors
    }

    /// Models that were dropped for being idle.
    pub fn evicted(&self) -> u64 {
        self.evicted
    }

    /// Results written to the sink.
    pub fn results(&self) -> u64 {
        self.results
    }

    /// The wall-clock time of the run.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// Readings a second, over the whole run.
    pub fn rate(&self) -> f64 {
        self.readings as f64 / self.elapsed.as_secs_f64().max(1e-9)
    }

    /// End-to-end latency, from when each reading was [due](crate::Batch::set_due).
    pub fn latency(&self) -> &Latency {
        &self.latency
    }

    /// The splitter, each tube and the merger, of one stage after another.
    ///
    /// With one thread they take turns on it, so their utilisations add up to at most 1.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The part with the highest utilisation; `None` before any has worked.
    pub fn bottleneck(&self) -> Option<&Part> {
        let worked = self.parts.iter().filter(|part| part.readings > 0);
        worked.max_by(|a, b| a.utilisation().total_cmp(&b.utilisation()))
    }

    /// The busiest tube's utilisation over the mean of its stage's tubes: 1 when work is spread
    /// evenly, and the number of tubes when one does it all. Of a chain, the highest.
    pub fn skew(&self) -> f64 {
        let stages = self.parts.chunk_by(|a, b| a.stage == b.stage);
        stages.map(skew).fold(1.0, f64::max)
    }

    /// How many tubes there are now, or were at the end.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How often a [latency budget](crate::Pipeline::latency_budget) changed that number.
    pub fn resizes(&self) -> u64 {
        self.resizes
    }

    /// The sum of the tubes' lives: what the run would cost if threads were paid by the second.
    pub fn thread_time(&self) -> Duration {
        self.parts.iter().filter(|part| part.role == Role::Tube).map(Part::alive).sum()
    }

    /// How many readings are waiting now for the parts with this `role`.
    ///
    /// The tubes share one queue. The splitter's is in the source, so this counts only the
    /// readings of its latest batch that were overdue.
    pub fn queued(&self, role: Role) -> u64 {
        self.queued[role as usize]
    }
}

/// As the JSON of `--stats json`.
impl Serialize for Summary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let parts = self.parts.iter().map(|part| {
            json!({
                "name": part.to_string(),
                "role": part.role.to_string(),
                "readings": part.readings,
                "busy_s": part.busy.as_secs_f64(),
                "ns_per_reading": part.nanos_per_reading(),
                "utilisation": part.utilisation(),
                "queue_length": part.queue_length(),
            })
        });
        let latency = self.latency.figures().map(|(name, seconds)| (name, seconds * 1e3));
        let summary = json!({
            "readings": self.readings,
            "sensors": self.sensors,
            "results": self.results,
            "elapsed_s": self.elapsed.as_secs_f64(),
            "readings_per_s": self.rate(),
            "threads": self.threads,
            "resizes": self.resizes,
            "thread_s": self.thread_time().as_secs_f64(),
            "latency_ms": Value::from_iter(latency),
            "parts": Value::from_iter(parts),
            "skew": self.skew(),
            "cpu_s": self.cpu.map(|cpu| cpu.total.as_secs_f64()),
            "serial_share": self.cpu.map(CpuUse::serial_share),
            "max_speedup": self.cpu.map(|cpu| cpu.serial_share().recip()),
            "bottleneck": self.bottleneck().map(Part::to_string),
        });
        summary.serialize(serializer)
    }
}

fn skew(stage: &[Part]) -> f64 {
    let tubes = stage.iter().filter(|part| part.role == Role::Tube);
    let loads: Vec<_> = tubes.map(Part::utilisation).collect();
    let total: f64 = loads.iter().sum();
    let highest = loads.iter().copied().fold(0.0, f64::max);
    if total > 0.0 { highest * loads.len() as f64 / total } else { 1.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A stage of 100 s in which the splitter, the tubes and the merger worked this long.
    fn stage(splitter: u64, tubes: &[u64], merger: u64) -> Summary {
        let part = |role, number, busy| {
            let [busy, alive] = [busy, 100].map(Duration::from_secs);
            Part { role, number, stage: None, readings: 1, busy, alive, waited: 0.0 }
        };
        let mut parts = vec![part(Role::Splitter, 1, splitter)];
        parts.extend((1..).zip(tubes).map(|(number, &busy)| part(Role::Tube, number, busy)));
        parts.push(part(Role::Merger, 1, merger));
        Summary { parts, ..Summary::default() }
    }

    #[test]
    fn the_bottleneck_is_named_and_skew_is_within_a_stage() {
        let judge = |stages| {
            let summary = Summary::of_chain(stages);
            (summary.bottleneck().map(Part::to_string).unwrap_or_default(), summary.skew())
        };
        assert_eq!(judge(vec![]), (String::new(), 1.0));
        assert_eq!(judge(vec![stage(90, &[50, 50], 5)]), ("splitter".into(), 1.0));
        assert_eq!(judge(vec![stage(9, &[25, 75], 5)]), ("tube 2".into(), 1.5));
        let chain = vec![stage(9, &[50, 0], 5), stage(1, &[1], 80)];
        assert_eq!(judge(chain), ("stage 2 merger".into(), 2.0));
    }
}
