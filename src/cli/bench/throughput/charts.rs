//! A sweep's figures as charts: throughput against the window and the clusters, and speed-up
//! against the threads.

use super::{
    results::{Measured, Results},
    sweep::{is_time, size},
};
use crate::{
    capacity::Rate,
    cli::console::counted,
    error::Result,
    report::plot::{self, Chart, Line, Point, Stroke},
};

const RATE: &str = "readings a second";

pub(super) fn svg(results: &Results) -> Result<String> {
    let mut charts = Vec::new();
    for group in groups(results, |measured| measured.clusters) {
        let suffix = group[0].clusters.map_or(String::new(), |k| format!(", K = {k}"));
        let title = format!("Throughput{suffix}");
        charts.push(match group[0].window {
            Some(window) if group.len() > 1 => {
                let unit = if is_time(window) { "seconds" } else { "readings" };
                let x = |measured: &Measured| measured.window.map_or(0.0, size);
                by_setting(results, &group, title, format!("window, in {unit}"), x)
            }
            _ => by_threads(results, &group, title, RATE.into(), |_| 1.0),
        });
        charts.push(speed_up(results, &group, format!("Speed-up{suffix}")));
    }
    for group in groups(results, |measured| measured.window).iter().filter(|it| it.len() > 1) {
        let title = format!("Throughput, {}", name(results, group[0]));
        let x = |measured: &Measured| measured.clusters.unwrap_or(0) as f64;
        charts.push(by_setting(results, group, title, "clusters, K".into(), x));
    }
    let rings = if results.any_above_cores() { " Rings: more threads than cores." } else { "" };
    plot::svg(&results.title(), &(results.method() + rings), &charts)
}

/// The measurements with each `key`, in their order.
fn groups<K: PartialEq>(results: &Results, key: fn(&Measured) -> K) -> Vec<Vec<&Measured>> {
    let mut groups: Vec<Vec<&Measured>> = Vec::new();
    for measured in &results.measured {
        match groups.iter_mut().find(|group| key(group[0]) == key(measured)) {
            Some(group) => group.push(measured),
            None => groups.push(vec![measured]),
        }
    }
    groups
}

/// A line for each number of threads.
fn by_setting(
    results: &Results,
    group: &[&Measured],
    title: String,
    x_label: String,
    x: fn(&Measured) -> f64,
) -> Chart {
    let line = |(at, rate): (usize, &Rate)| Line {
        name: counted(rate.threads() as u64, "thread"),
        points: group.iter().map(|it| point(results, x(it), &it.rates[at], 1.0)).collect(),
        stroke: Stroke::Measured(at),
    };
    let lines = group[0].rates.iter().enumerate().map(line).collect();
    Chart { title, x_label, y_label: RATE.into(), lines }
}

/// A line for each window, in multiples of its `unit`.
fn by_threads(
    results: &Results,
    group: &[&Measured],
    title: String,
    y_label: String,
    unit: fn(&Measured) -> f64,
) -> Chart {
    let line = |(at, &measured): (usize, &&Measured)| {
        let point = |rate: &Rate| point(results, rate.threads() as f64, rate, unit(measured));
        let points = measured.rates.iter().map(point).collect();
        Line { name: name(results, measured), points, stroke: Stroke::Measured(at) }
    };
    Chart {
        title,
        x_label: "threads".into(),
        y_label,
        lines: group.iter().enumerate().map(line).collect(),
    }
}

fn speed_up(results: &Results, group: &[&Measured], title: String) -> Chart {
    let rates = &group[0].rates;
    let y_label = format!("times the rate of {}", counted(rates[0].threads() as u64, "thread"));
    let mut chart = by_threads(results, group, title, y_label, Measured::base);
    let busy = |rate: &Rate| rate.threads().min(results.cores) as f64;
    let ideal = |rate: &Rate| Point::new(rate.threads() as f64, busy(rate) / busy(&rates[0]));
    let points = rates.iter().map(ideal).collect();
    chart.lines.push(Line { name: "ideal".into(), points, stroke: Stroke::Guide(None) });
    chart
}

fn name(results: &Results, measured: &Measured) -> String {
    measured.window.map_or(results.model.to_string(), |window| format!("window {window}"))
}

fn point(results: &Results, x: f64, rate: &Rate, unit: f64) -> Point {
    let (spread, hollow) = ((rate.min() / unit, rate.max() / unit), results.is_above_cores(rate));
    Point { x, y: rate.median() / unit, spread, hollow }
}
