//! `--stats`: where a run's time went.

use std::{ffi::OsString, iter, time::Duration};

use clap::ValueEnum;
use serde_json::{Value, json};

use super::console::counted;
use crate::metrics::{Latency, Part, Summary};

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(super) enum Form {
    /// For reading
    Table,
    /// One line, the last on standard error
    Json,
}

/// Reads `--stats json` as `--stats=json`, while in `--stats data.csv` the file stays an input.
pub(super) fn join_form(words: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let is_form =
        |word: &OsString| word.to_str().is_some_and(|word| Form::from_str(word, false).is_ok());
    let mut words = words.peekable();
    iter::from_fn(move || {
        let word = words.next()?;
        Some(match words.next_if(|next| word == "--stats" && is_form(next)) {
            Some(form) => format!("--stats={}", form.display()).into(),
            None => word,
        })
    })
}

pub(super) fn lines(summary: &Summary, form: Form) -> Vec<String> {
    match form {
        Form::Table => table(summary),
        Form::Json => vec![json(summary).to_string()],
    }
}

/// How well a run kept to its latency `budget`, and at what cost.
pub(super) fn budget(summary: &Summary, budget: Duration) -> String {
    let latency = summary.latency();
    let missed = (latency.count() - latency.within(budget)) as f64 / latency.count().max(1) as f64;
    format!(
        "{:.1}% of readings within {}, on {:.1} threads on average ({})",
        // Rounded down, so that 100% means all.
        (1000.0 * (1.0 - missed)).floor() / 10.0,
        time(budget.as_secs_f64()),
        summary.thread_time().div_duration_f64(summary.elapsed()),
        counted(summary.resizes(), "change"),
    )
}

/// A length of time with three digits, such as `81.2 ns` or `1.50 ms`.
pub(super) fn time(seconds: f64) -> String {
    let fits = |&(_, size): &(&str, f64)| seconds >= 0.9995 * size;
    let units = [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)];
    let (unit, size) = units.into_iter().find(fits).unwrap_or(("ns", 1e-9));
    let value = seconds / size;
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {unit}")
}

fn quantiles(latency: &Latency) -> [(&'static str, f64); 5] {
    [
        ("mean", latency.mean()),
        ("p50", latency.quantile(0.5)),
        ("p99", latency.quantile(0.99)),
        ("p99.9", latency.quantile(0.999)),
        ("max", latency.max()),
    ]
    .map(|(name, span)| (name, span.as_secs_f64()))
}

fn table(summary: &Summary) -> Vec<String> {
    let row = |[part, readings, busy, each, utilisation, queue]: [String; 6]| {
        format!("{part:<10}{readings:>14}{busy:>10}{each:>13}{utilisation:>13}{queue:>14}")
    };
    let head = ["part", "readings", "busy", "per reading", "utilisation", "queue length"];
    let mut lines = vec![row(head.map(String::from))];
    lines.extend(summary.parts().iter().map(|part| {
        row([
            part.to_string(),
            super::console::number(part.readings()).to_string(),
            time(part.busy().as_secs_f64()),
            time(part.nanos_per_reading() * 1e-9),
            format!("{:.1}%", 100.0 * part.utilisation()),
            format!("{:.1}", part.queue_length()),
        ])
    }));
    let latency = quantiles(summary.latency()).map(|(name, span)| format!("{name} {}", time(span)));
    lines.push(format!("latency: {}", latency.join(", ")));
    lines.push(format!("skew between tubes: {:.2}", summary.skew()));
    lines.extend(summary.bottleneck().map(|part| format!("bottleneck: {part}")));
    lines
}

fn json(summary: &Summary) -> Value {
    let part = |part: &Part| {
        json!({
            "name": part.to_string(),
            "role": part.role().to_string(),
            "readings": part.readings(),
            "busy_s": part.busy().as_secs_f64(),
            "ns_per_reading": part.nanos_per_reading(),
            "utilisation": part.utilisation(),
            "queue_length": part.queue_length(),
        })
    };
    let latency = quantiles(summary.latency()).map(|(name, seconds)| (name, seconds * 1e3));
    json!({
        "readings": summary.readings(),
        "sensors": summary.sensors(),
        "results": summary.results(),
        "elapsed_s": summary.elapsed().as_secs_f64(),
        "readings_per_s": summary.rate(),
        "threads": summary.threads(),
        "resizes": summary.resizes(),
        "thread_s": summary.thread_time().as_secs_f64(),
        "latency_ms": Value::from_iter(latency),
        "parts": Value::from_iter(summary.parts().iter().map(part)),
        "skew": summary.skew(),
        "bottleneck": summary.bottleneck().map(Part::to_string),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn times_have_three_digits() {
        let times = [0.0, 8.12e-8, 9.9999e-4, 0.0015, 0.25, 1234.0].map(super::time);
        assert_eq!(times, ["0.00 ns", "81.2 ns", "1.00 ms", "1.50 ms", "250 ms", "1234 s"]);
    }
}
