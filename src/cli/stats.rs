//! `--stats`: where a run's time went.

use std::{ffi::OsString, iter, time::Duration};

use clap::ValueEnum;

use crate::{
    metrics::Summary,
    report::text::{self, counted, number, time},
};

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
        Form::Json => vec![serde_json::json!(summary).to_string()],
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

fn table(summary: &Summary) -> Vec<String> {
    let table = text::table(summary.parts().iter().map(|part| {
        vec![
            ("part", part.to_string()),
            ("readings", number(part.readings())),
            ("busy", time(part.busy().as_secs_f64())),
            ("per reading", time(part.nanos_per_reading() * 1e-9)),
            ("utilisation", format!("{:.1}%", 100.0 * part.utilisation())),
            ("queue length", format!("{:.1}", part.queue_length())),
        ]
    }));
    let mut lines: Vec<_> = table.lines().map(String::from).collect();
    let latency = summary.latency().figures().map(|(name, it)| format!("{name} {}", time(it)));
    lines.push(format!("latency: {}", latency.join(", ")));
    lines.push(format!("skew between tubes: {:.2}", summary.skew()));
    lines
        .push(summary.cpu.map_or("scaling: --threads 2 or more measures its bound".into(), |cpu| {
        format!(
            "scaling: the {} took {:.1}% of {} of CPU time, so no number of cores gives more than \
             {:.1} times one",
            cpu.serial.0,
            100.0 * cpu.serial_share(),
            time(cpu.total.as_secs_f64()),
            cpu.serial_share().recip(),
        )
    }));
    lines.extend(summary.bottleneck().map(|part| format!("bottleneck: {part}")));
    lines
}
