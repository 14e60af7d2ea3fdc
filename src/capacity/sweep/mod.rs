//! Throughput over windows, clusters and threads: the results, as a table and as CSV.

pub(crate) mod case;
mod charts;
#[cfg(feature = "_embed")]
pub(crate) mod rows;

use itertools::Itertools;

use self::case::Case;
use super::Rate;
use crate::{
    error::{Error, ErrorKind, Result},
    report::text::{self, counted, number},
};

/// In runs of fewer seconds than this, the scheduler's noise shows.
const STEADY: f64 = 0.01;

/// The results of a sweep.
#[derive(Debug, Default)]
pub(crate) struct Sweep {
    model: String,
    on_generated_data: bool,
    cores: usize,
    repeats: usize,
    rows: Vec<Row>,
    /// Why cases were skipped.
    too_short: Vec<Error>,
}

/// One case on one number of threads.
#[derive(Debug)]
struct Row {
    case: Case,
    rate: Rate,
    /// The case's median rate on the fewest threads, which speed-ups are relative to.
    base: f64,
    above_cores: bool,
}

impl Sweep {
    pub(crate) fn new(
        model: String,
        on_generated_data: bool,
        cores: usize,
        repeats: usize,
    ) -> Self {
        Self { model, on_generated_data, cores, repeats, ..Self::default() }
    }

    /// Adds a case's `rates`, fewest threads first. A case whose input was too short is skipped.
    pub(crate) fn add(&mut self, case: Case, rates: Result<Vec<Rate>>) -> Result<()> {
        match rates {
            Ok(rates) => self.rows.extend(rates.iter().map(|rate| {
                let above_cores = rate.threads() > self.cores;
                Row { case, rate: rate.clone(), base: rates[0].median(), above_cores }
            })),
            Err(error) if error.kind() == ErrorKind::Input => self.too_short.push(error),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// What a reader of the results should know, or an error if every case was skipped.
    pub(crate) fn warnings(&mut self) -> Result<Vec<String>> {
        if self.rows.is_empty() {
            return Err(self.too_short.remove(0));
        }
        let brief =
            self.rows.iter().any(|it| it.rate.readings() as f64 / it.rate.median() < STEADY);
        let rough = "some runs took under 10 ms, so their figures are rough; give more input";
        let skipped = self.too_short.iter().map(Error::to_string).dedup();
        Ok(skipped.chain(brief.then(|| rough.into())).collect())
    }

    pub(crate) fn table(&self) -> String {
        let table = text::table(self.rows.iter().map(|Row { case, rate, base, above_cores }| {
            let off = |figure: f64| 100.0 * (figure / rate.median() - 1.0).abs();
            vec![
                ("window", or(case.window, "-")),
                ("clusters", or(case.clusters, case.window.map_or("-", |_| "metadata"))),
                ("threads", format!("{}{}", if *above_cores { "*" } else { "" }, rate.threads())),
                ("readings/s", number(rate.median() as u64)),
                ("spread", format!("-{:.0}% to +{:.0}%", off(rate.min()), off(rate.max()))),
                ("speed-up", format!("{:.2}", rate.median() / base)),
                ("timed", number(rate.readings())),
            ]
        }));
        let note = if self.any_above_cores() { "\n* more threads than cores\n" } else { "" };
        format!("{}\n{} Only full windows are timed.\n\n{table}{note}", self.title(), self.method())
    }

    pub(crate) fn csv(&self) -> String {
        text::csv(self.rows.iter().map(|Row { case, rate, base, above_cores }| {
            vec![
                ("model", self.model.clone()),
                ("window", or(case.window, "")),
                ("clusters", or(case.clusters, "")),
                ("threads", rate.threads().to_string()),
                ("readings_per_s", format!("{:.0}", rate.median())),
                ("min_readings_per_s", format!("{:.0}", rate.min())),
                ("max_readings_per_s", format!("{:.0}", rate.max())),
                ("speedup", format!("{:.3}", rate.median() / base)),
                ("readings", rate.readings().to_string()),
                ("repeats", self.repeats.to_string()),
                ("cores", self.cores.to_string()),
                ("above_cores", above_cores.to_string()),
                ("decoding", "excluded".into()),
            ]
        }))
    }

    fn title(&self) -> String {
        let data = if self.on_generated_data { "generated data" } else { "the given input" };
        format!("Throughput of {} on {data}, {}", self.model, counted(self.cores as u64, "core"))
    }

    fn method(&self) -> String {
        let runs = counted(self.repeats as u64, "run");
        format!("Median and range of {runs}; decoding is not included.")
    }

    fn any_above_cores(&self) -> bool {
        self.rows.iter().any(|row| row.above_cores)
    }
}

fn or(value: Option<impl ToString>, otherwise: &str) -> String {
    value.map_or_else(|| otherwise.to_owned(), |value| value.to_string())
}
