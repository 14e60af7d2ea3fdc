//! A sweep as charts: throughput against the window and the clusters, and speed-up against the
//! threads.

use itertools::Itertools;

use super::{Row, Sweep, case::extent};
use crate::{
    error::Result,
    report::{
        plot::{self, Chart, Point, Stroke},
        text::counted,
    },
};

/// What is on a chart's x axis.
#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Window,
    Clusters,
    Threads,
}

impl Setting {
    /// Its value in `row`, and its axis' label.
    fn of(self, row: &Row) -> (f64, String) {
        let (window, unit) = extent(row.case.warm_up());
        match self {
            Self::Window => (window, format!("window, in {unit}")),
            Self::Clusters => (row.case.clusters.unwrap_or(0) as f64, "clusters, K".into()),
            Self::Threads => (row.rate.threads() as f64, "threads".into()),
        }
    }
}

impl Sweep {
    pub(crate) fn svg(&self) -> Result<String> {
        let mut charts = Vec::new();
        for clusters in self.rows.iter().map(|row| row.case.clusters).unique() {
            let rows = self.rows.iter().filter(|row| row.case.clusters == clusters).collect_vec();
            let suffix = clusters.map_or(String::new(), |k| format!(", K = {k}"));
            let one_window = rows.iter().map(|row| row.case.window).all_equal();
            let x = if one_window { Setting::Threads } else { Setting::Window };
            charts.push(self.chart(&format!("Throughput{suffix}"), &rows, x, None));
            charts.push(self.speed_up(&format!("Speed-up{suffix}"), &rows));
        }
        for window in self.rows.iter().map(|row| row.case.window).unique() {
            let rows = self.rows.iter().filter(|row| row.case.window == window).collect_vec();
            if !rows.iter().map(|row| row.case.clusters).all_equal() {
                let title = format!("Throughput, {}", self.window_name(rows[0]));
                charts.push(self.chart(&title, &rows, Setting::Clusters, None));
            }
        }
        let rings = if self.any_above_cores() { " Rings: more threads than cores." } else { "" };
        plot::svg(&self.title(), &(self.method() + rings), &charts)
    }

    /// Rates against `x`, with a line for each number of threads, or against the threads with one
    /// for each window. With a `speed_up` label, they are relative to the fewest threads.
    fn chart(&self, title: &str, rows: &[&Row], x: Setting, speed_up: Option<&str>) -> Chart {
        let line_of = |row: &Row| match x {
            Setting::Threads => self.window_name(row),
            _ => counted(row.rate.threads() as u64, "thread"),
        };
        let point = |row: &&Row| {
            let unit = if speed_up.is_some() { row.base } else { 1.0 };
            let spread = (row.rate.min() / unit, row.rate.max() / unit);
            Point { x: x.of(row).0, y: row.rate.median() / unit, spread, hollow: row.above_cores }
        };
        let mut chart =
            Chart::new(title, &x.of(rows[0]).1, speed_up.unwrap_or("readings a second"));
        for (colour, line) in rows.iter().map(|row| line_of(row)).unique().enumerate() {
            let points = rows.iter().filter(|row| line_of(row) == line).map(point);
            chart.line(&line, Stroke::Measured(colour), points);
        }
        chart
    }

    fn speed_up(&self, title: &str, rows: &[&Row]) -> Chart {
        let fewest = rows[0].rate.threads();
        let label = format!("times the rate of {}", counted(fewest as u64, "thread"));
        let mut chart = self.chart(title, rows, Setting::Threads, Some(&label));
        let busy_cores = |threads: usize| threads.min(self.cores) as f64;
        let threads = rows.iter().map(|row| row.rate.threads()).unique();
        let ideal = threads.map(|n| Point::new(n as f64, busy_cores(n) / busy_cores(fewest)));
        chart.line("ideal", Stroke::Guide(None), ideal);
        chart
    }

    fn window_name(&self, row: &Row) -> String {
        row.case.window.map_or(self.model.clone(), |window| format!("window {window}"))
    }
}
