//! Throughput over models, windows, clusters and threads: the results, as a table and as CSV.

pub(crate) mod case;
mod charts;
mod row;
#[cfg(feature = "_embed")]
pub(crate) mod rows;

use std::fmt;

use itertools::Itertools;

use self::{case::Case, row::Row};
use super::Rate;
use crate::{
    error::Result,
    format::{output::csv_text, printable},
    metrics::cores,
    model::Window,
    report::text::{self, Record, counted, number},
};

/// In runs of fewer seconds than this, the scheduler's noise shows.
const STEADY: f64 = 0.01;

/// The [`Rate`]s of several settings, as the table, the CSV and the charts of
/// `streamlearner bench throughput`. It displays as the table.
///
/// ```
/// use streamlearner::capacity::{Sweep, Throughput};
/// use streamlearner::{generate::Factory, model::Window, sink};
///
/// let readings: Vec<_> = Factory::builder().sensors(4).rows(300).build()?.readings().collect();
/// let mut sweep = Sweep::new("generated data");
/// for size in [10, 30, 100] {
///     let rates = Throughput::new(&readings).warm_up(size).measure(|pipeline, source| {
///         pipeline
///             .model(|_sensor| 0.0)
///             .train(|mean, reading| *mean += (reading.value() - *mean) / size as f64)
///             .predict(|&mean, reading| (reading.value() > 2.0 * mean).then_some(()))
///             .run(source, sink::for_each(drop))
///     })?;
///     sweep.add("moving mean", Some(Window::Count(size)), None, rates);
/// }
/// assert!(sweep.csv().starts_with("model,window,clusters,threads,readings_per_s,"));
/// assert!(sweep.svg()?.contains("Throughput of moving mean on generated data"));
/// # Ok::<(), streamlearner::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sweep {
    input: String,
    cores: usize,
    rows: Vec<Row>,
}

impl Sweep {
    /// No results yet. The titles name the `input`.
    pub fn new(input: &str) -> Self {
        Self { input: printable(input), cores: cores(), rows: Vec::new() }
    }

    /// Adds the `rates` of a `model` with one setting. Speed-ups are relative to the fewest threads.
    pub fn add(
        &mut self,
        model: &str,
        window: Option<Window>,
        clusters: Option<usize>,
        mut rates: Vec<Rate>,
    ) {
        rates.sort_by_key(Rate::threads);
        let case = Case { window, clusters };
        self.rows
            .extend(rates.iter().map(|rate| Row::new(model, case, rate, &rates[0], self.cores)));
    }

    /// A row for each setting and number of threads, with a header.
    pub fn csv(&self) -> String {
        self.csv_with(|row @ Row { rate, .. }| {
            vec![
                ("readings_per_s", format!("{:.0}", rate.median())),
                ("min_readings_per_s", format!("{:.0}", rate.min())),
                ("max_readings_per_s", format!("{:.0}", rate.max())),
                ("speedup", format!("{:.3}", row.speed_up())),
                ("readings", rate.readings().to_string()),
                ("repeats", rate.repeats().to_string()),
                ("cores", self.cores.to_string()),
                ("above_cores", row.above_cores.to_string()),
                ("decoding", "excluded".into()),
            ]
        })
    }

    /// For the same rows, their CPU time, and whether the cores were to be had.
    pub fn cpu_csv(&self) -> String {
        self.csv_with(|row @ Row { rate, .. }| {
            vec![
                ("cpu_s", format!("{:.6}", rate.cpu_time().as_secs_f64())),
                ("cores_used", format!("{:.2}", row.cores_used())),
                ("cores_free", format!("{:.2}", rate.free_cores())),
                ("disturbed", row.is_disturbed.to_string()),
            ]
        })
    }

    /// The charts, as one SVG figure. A chart needs three windows, clusters or numbers of threads.
    ///
    /// # Errors
    ///
    /// If the figure cannot be drawn.
    pub fn svg(&self) -> Result<String> {
        charts::svg(&self.title(), &self.method(), &self.rows, self.cores)
    }

    /// What a reader of the results should know.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = &'static str> {
        let any = |is_so: fn(&Row) -> bool| self.rows.iter().any(is_so);
        let warnings = [
            (
                any(|row| row.rate.readings() as f64 / row.rate.median() < STEADY),
                "some runs took under 10 ms, so their figures are rough; give more input",
            ),
            (
                any(|row| row.is_disturbed),
                "the cores were not all to be had, so some figures are wrong; use an idle machine",
            ),
            (
                any(|row| row.case.clusters_nothing()),
                "with no more readings in a window than clusters, there is nothing to cluster",
            ),
        ];
        warnings.into_iter().filter_map(|(holds, warning)| holds.then_some(warning))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Each row's setting, and then its `figures`.
    fn csv_with(&self, figures: impl Fn(&Row) -> Record) -> String {
        text::csv(self.rows.iter().map(|row| {
            let mut model = Vec::new();
            csv_text(&row.model, &mut model);
            let setting = [
                ("model", String::from_utf8_lossy(&model).into_owned()),
                ("window", or(row.case.window, "")),
                ("clusters", or(row.case.clusters, "")),
                ("threads", row.rate.threads().to_string()),
            ];
            setting.into_iter().chain(figures(row)).collect()
        }))
    }

    fn title(&self) -> String {
        let models = self.rows.iter().map(|row| &row.model).unique().join(" and ");
        format!("Throughput of {models} on {}, {}", self.input, counted(self.cores as u64, "core"))
    }

    fn method(&self) -> String {
        let fewest = self.rows.iter().map(|row| row.rate.repeats()).min().unwrap_or(0);
        format!("Median and range of {}; decoding is not included.", counted(fewest as u64, "run"))
    }
}

impl fmt::Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let table = text::table(self.rows.iter().map(|row| {
            let Row { case, rate, .. } = row;
            let off = |figure: f64| 100.0 * (figure / rate.median() - 1.0).abs();
            let mark = |is_marked, mark| if is_marked { mark } else { "" };
            vec![
                ("model", row.model.clone()),
                ("window", or(case.window, "-")),
                ("clusters", or(case.clusters, "-")),
                ("threads", format!("{}{}", mark(row.above_cores, "*"), rate.threads())),
                ("readings/s", number(rate.median() as u64)),
                ("spread", format!("-{:.0}% to +{:.0}%", off(rate.min()), off(rate.max()))),
                ("speed-up", format!("{}{:.2}", mark(row.is_disturbed, "!"), row.speed_up())),
                ("cores used", format!("{:.2}", row.cores_used())),
                ("timed", number(rate.readings())),
            ]
        }));
        write!(f, "{}\n{} Only full windows are timed.\n\n{table}", self.title(), self.method())?;
        if self.rows.iter().any(|row| row.above_cores) {
            writeln!(f, "\n* more threads than cores")?;
        }
        if self.rows.iter().any(|row| row.is_disturbed) {
            writeln!(f, "\n! the cores were not all to be had")?;
        }
        Ok(())
    }
}

fn or(value: Option<impl ToString>, otherwise: &str) -> String {
    value.map_or_else(|| otherwise.to_owned(), |value| value.to_string())
}
