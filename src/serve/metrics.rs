//! A run's figures in Prometheus's text format.

use std::{
    fmt::{Display, Write},
    sync::atomic::Ordering::Relaxed,
    time::Duration,
};

use crate::{
    connector::{Link, Progress},
    job::Status,
    metrics::{Latency, Role, lock},
};

/// The latency histogram's bounds, in microseconds.
const BUCKETS: [u64; 12] = [
    100, 300, 1_000, 3_000, 10_000, 30_000, 100_000, 300_000, 1_000_000, 3_000_000, 10_000_000,
    30_000_000,
];

#[derive(Default)]
pub(crate) struct Page(pub(super) String);

impl Page {
    /// Each sample is what follows the name, and a value. With no samples, it writes nothing.
    pub(crate) fn family(
        &mut self,
        (name, kind, help): (&str, &str, &str),
        samples: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) {
        for (nth, (suffix, value)) in samples.into_iter().enumerate() {
            if nth == 0 {
                _ = writeln!(self.0, "# HELP streamlearner_{name} {help}");
                _ = writeln!(self.0, "# TYPE streamlearner_{name} {kind}");
            }
            _ = writeln!(self.0, "streamlearner_{name}{suffix} {value}");
        }
    }

    pub(crate) fn one(&mut self, name: &str, help: &str, value: impl Display) {
        self.family((name, kind(name), help), [("", value)]);
    }

    fn by_end(&mut self, run: &Status, name: &str, help: &str, value: fn(&Link) -> u64) {
        let samples = run.links.iter().map(|(end, link)| (label("end", end), value(link)));
        self.family((name, kind(name), help), samples);
    }

    fn latency(&mut self, latency: &Latency) {
        let (count, bounds) = (latency.count() as f64, BUCKETS.map(Duration::from_micros));
        let bucket = |bound: &dyn Display, count| (format!("_bucket{{le=\"{bound}\"}}"), count);
        let buckets = bounds.map(|it| bucket(&it.as_secs_f64(), latency.within(it) as f64));
        let sum = latency.mean().as_secs_f64() * count;
        let totals = [bucket(&"+Inf", count), ("_sum".into(), sum), ("_count".into(), count)];
        let help = "From a reading's arrival until its results were written.";
        self.family(("latency_seconds", "histogram", help), buckets.into_iter().chain(totals));
    }
}

fn kind(name: &str) -> &'static str {
    if name.ends_with("_total") { "counter" } else { "gauge" }
}

/// A sample's one label, whose `value` may be a user's text.
pub(crate) fn label(name: &str, value: &str) -> String {
    let value = value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
    format!("{{{name}=\"{value}\"}}")
}

pub(super) fn render(run: &Status) -> Page {
    let (summary, mut page) = (run.monitor.summary(), Page::default());
    let count = |of: fn(&Progress) -> u64| run.progress.as_ref().map_or(0, of);
    let held = summary.sensors().saturating_sub(summary.evicted());
    for (name, help, value) in [
        ("readings_total", "Readings that went to a model.", summary.readings()),
        ("rejects_total", "Malformed rows and messages.", count(Progress::rejected)),
        (
            "missing_values_total",
            "Values that were empty, NaN or infinite.",
            count(Progress::missing),
        ),
        ("late_readings_total", "Readings too late to be put in order.", run.late.load(Relaxed)),
        ("results_total", "Rows written.", summary.results()),
        ("sensors", "Sensors that have a model.", held),
        ("evicted_sensors_total", "Idle sensors that were forgotten.", summary.evicted()),
        ("threads", "Tube threads at work.", summary.threads() as u64),
    ] {
        page.one(name, help, value);
    }
    if let Some(tally) = &run.tally {
        page.one("anomalies_total", "Readings judged anomalous.", tally.anomalies());
        page.one("incidents_total", "Incidents opened.", tally.incidents());
    }
    let roles = [("splitter", Role::Splitter), ("tubes", Role::Tube), ("merger", Role::Merger)];
    let depths = roles.map(|(name, role)| (label("stage", name), summary.queued(role)));
    page.family(("queue_depth", "gauge", "Readings that wait for a stage."), depths);
    page.latency(summary.latency());
    if let Some(saved) = *lock(&run.saved_at) {
        let age = saved.elapsed().as_secs_f64();
        page.one("checkpoint_age_seconds", "Time since the last checkpoint.", age);
    }
    page.by_end(run, "broker_up", "Whether the broker is connected.", |link| link.is_up().into());
    page.by_end(run, "broker_losses_total", "Connections lost.", Link::losses);
    page.by_end(run, "broker_waiting_messages", "Not yet read, or not confirmed.", Link::waiting);
    page.by_end(run, "broker_dropped_messages_total", "At QoS 0, for lack of room.", Link::dropped);
    page
}
