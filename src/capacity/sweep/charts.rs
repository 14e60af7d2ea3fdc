//! A sweep as charts: those of the StreamLearner paper's figures 5 to 7.

use itertools::Itertools;

use super::{
    case::extent,
    row::{Row, ideal},
};
use crate::{
    error::Result,
    model::Window,
    report::{
        plot::{self, Chart, Point, Stroke},
        text::counted,
    },
};

/// Two points always lie on a line, so they show no curve.
const FEWEST_POINTS: usize = 3;
/// The paper's figure 5c is relative to this window.
const REFERENCE: f64 = 100.0;

/// What is on a chart's x axis.
#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Window,
    Clusters,
    Threads,
}

impl Setting {
    /// Its value in `row` and its axis' label, unless the row has no place on that axis.
    fn of(self, row: &Row) -> Option<(f64, String)> {
        Some(match self {
            Self::Window => {
                let (window, unit) = extent(row.case.window?);
                (window, format!("window, in {unit}"))
            }
            // Such a row would make more clusters look quicker.
            Self::Clusters if row.case.clusters_nothing() => return None,
            Self::Clusters => (row.case.clusters? as f64, "clusters, K".into()),
            Self::Threads => (row.rate.threads() as f64, "threads".into()),
        })
    }
}

pub(super) fn svg(title: &str, method: &str, rows: &[Row], cores: usize) -> Result<String> {
    let mut charts = Vec::new();
    for clusters in rows.iter().map(|row| row.case.clusters).unique() {
        let rows = rows.iter().filter(|row| row.case.clusters == clusters).collect_vec();
        let suffix = clusters.map_or(String::new(), |k| format!(", K = {k}"));
        let name = format!("Throughput{suffix}");
        let by = |x| chart(&name, &rows, (x, "readings a second"), |_| Some(1.0));
        charts.extend(by(Setting::Window).or_else(|| by(Setting::Threads)));
        charts.extend(relative(&suffix, &rows));
        charts.extend(speed_up(&format!("Speed-up{suffix}"), &rows, cores));
    }
    for window in rows.iter().filter_map(|row| row.case.window).unique() {
        let rows = rows.iter().filter(|row| row.case.window == Some(window)).collect_vec();
        let axes = (Setting::Clusters, "readings a second");
        charts.extend(chart(&format!("Throughput, window {window}"), &rows, axes, |_| Some(1.0)));
    }
    let caveat = match () {
        () if charts.is_empty() => " A chart needs three values of a setting.",
        () if rows.iter().any(|row| row.is_disturbed) => {
            " Rings: the cores were not all to be had."
        }
        () if rows.iter().any(|row| row.above_cores) => " Rings: more threads than cores.",
        () => "",
    };
    plot::svg(title, &format!("{method}{caveat}"), &charts)
}

/// Rates against `x`, each in its row's `unit`. Against the threads there is a line for each
/// window, and otherwise one for each number of threads. `None` if there are too few points.
fn chart(
    title: &str,
    rows: &[&Row],
    (x, y_label): (Setting, &str),
    unit: impl Fn(&Row) -> Option<f64>,
) -> Option<Chart> {
    let point = |row: &Row| {
        let (x, unit, rate) = (x.of(row)?.0, unit(row)?, &row.rate);
        let (spread, hollow) =
            ((rate.min() / unit, rate.max() / unit), row.above_cores || row.is_disturbed);
        Some(Point { x, y: rate.median() / unit, spread, hollow })
    };
    let points = rows.iter().filter_map(|&row| Some((row, point(row)?))).collect_vec();
    if points.iter().unique_by(|(_, point)| point.x.to_bits()).count() < FEWEST_POINTS {
        return None;
    }
    let line_of = |row: &Row| match x {
        Setting::Threads => row.case.window.map(|window| format!("window {window}")),
        _ => Some(counted(row.rate.threads() as u64, "thread")),
    };
    let models = points.iter().map(|(row, _)| &row.model).unique().collect_vec();
    let lines = points.iter().map(|(row, _)| line_of(row)).unique().collect_vec();

    let mut chart = Chart::new(title, &x.of(points[0].0)?.1, y_label);
    for ((number, &model), (shade, line)) in
        models.iter().enumerate().cartesian_product(lines.iter().enumerate())
    {
        let own = points.iter().filter(|(row, _)| row.model == *model && line_of(row) == *line);
        let name = (models.len() > 1 || line.is_none())
            .then_some(model)
            .into_iter()
            .chain(line)
            .join(", ");
        // Two models share each line's colour, and the second is dashed.
        let colour = shade + number / 2 * lines.len();
        let stroke =
            if number % 2 == 0 { Stroke::Measured(colour) } else { Stroke::Compared(colour) };
        if own.clone().next().is_some() {
            chart.line(&name, stroke, own.map(|&(_, point)| point));
        }
    }
    Some(chart)
}

/// Each line over its own rate at the window nearest to [`REFERENCE`].
fn relative(suffix: &str, rows: &[&Row]) -> Option<Chart> {
    let distance = |window: &Window| (extent(*window).0 / REFERENCE).ln().abs();
    let windows = rows.iter().filter_map(|row| row.case.window);
    let window = windows.min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
    let unit = |row: &Row| {
        let mut line = rows
            .iter()
            .filter(|it| (&it.model, it.rate.threads()) == (&row.model, row.rate.threads()));
        line.find(|it| it.case.window == Some(window)).map(|it| it.rate.median())
    };
    let label = format!("times the rate at window {window}");
    chart(&format!("Relative throughput{suffix}"), rows, (Setting::Window, &label), unit)
}

/// Against the threads, or if there are only two numbers of them, against the window.
fn speed_up(title: &str, rows: &[&Row], cores: usize) -> Option<Chart> {
    let threads = rows.iter().map(|row| row.rate.threads()).sorted().dedup().collect_vec();
    let [fewest, .., most] = threads[..] else { return None };
    let label = format!("times the rate of {}", counted(fewest as u64, "thread"));
    let x = if threads.len() >= FEWEST_POINTS { Setting::Threads } else { Setting::Window };
    let is_shown = |row: &Row| x == Setting::Threads || row.rate.threads() == most;
    let mut chart = chart(title, rows, (x, &label), |row| is_shown(row).then_some(row.base))?;
    let ideal =
        |row: &&Row| Some(Point::new(x.of(row)?.0, ideal(fewest, row.rate.threads(), cores)));
    let points = rows.iter().filter(|row| is_shown(row)).filter_map(ideal);
    chart.line("ideal", Stroke::Guide(None), points.unique_by(|point| point.x.to_bits()));
    Some(chart)
}
