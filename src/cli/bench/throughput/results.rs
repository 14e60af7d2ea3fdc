//! A sweep's figures, as a table and as CSV.

use crate::{
    capacity::Rate,
    cli::{
        console::{counted, number},
        model::Kind,
    },
    model::Window,
};

#[derive(Debug)]
pub(super) struct Results {
    pub(super) model: Kind,
    pub(super) generated: bool,
    pub(super) cores: usize,
    pub(super) repeats: usize,
    pub(super) measured: Vec<Measured>,
}

/// One setting of the model, on every number of threads, fewest first.
#[derive(Debug)]
pub(super) struct Measured {
    pub(super) window: Option<Window>,
    pub(super) clusters: Option<usize>,
    pub(super) rates: Vec<Rate>,
}

impl Measured {
    /// What speed-ups are measured against: the median on the fewest threads.
    pub(super) fn base(&self) -> f64 {
        self.rates[0].median()
    }
}

impl Results {
    pub(super) fn title(&self) -> String {
        let data = if self.generated { "generated data" } else { "the given input" };
        format!("Throughput of {} on {data}, {}", self.model, counted(self.cores as u64, "core"))
    }

    pub(super) fn method(&self) -> String {
        format!(
            "Median and range of {}; decoding is not included.",
            counted(self.repeats as u64, "run")
        )
    }

    pub(super) fn is_above_cores(&self, rate: &Rate) -> bool {
        rate.threads() > self.cores
    }

    pub(super) fn any_above_cores(&self) -> bool {
        self.rows().any(|(_, rate)| self.is_above_cores(rate))
    }

    pub(super) fn table(&self) -> String {
        let line = |cells: [&str; 7]| {
            let [window, clusters, threads, median, spread, speed_up, readings] = cells;
            format!(
                "{window:>8} {clusters:>9} {threads:>8} {median:>12} {spread:>14} {speed_up:>9} {readings:>10}\n"
            )
        };
        let mut text =
            format!("{}\n{} Only full windows are timed.\n\n", self.title(), self.method());
        text +=
            &line(["window", "clusters", "threads", "readings/s", "spread", "speed-up", "timed"]);
        for (measured, rate) in self.rows() {
            let off = |figure: f64| 100.0 * (figure / rate.median() - 1.0).abs();
            let mark = if self.is_above_cores(rate) { "*" } else { "" };
            text += &line([
                &or(measured.window, "-"),
                &or(measured.clusters, if measured.window.is_some() { "metadata" } else { "-" }),
                &format!("{mark}{}", rate.threads()),
                &number(rate.median() as u64).to_string(),
                &format!("-{:.0}% to +{:.0}%", off(rate.min()), off(rate.max())),
                &format!("{:.2}", rate.median() / measured.base()),
                &number(rate.readings()).to_string(),
            ]);
        }
        if self.any_above_cores() {
            text += "\n* more threads than cores\n";
        }
        text
    }

    pub(super) fn csv(&self) -> String {
        let mut text = "model,window,clusters,threads,readings_per_s,min_readings_per_s,\
                        max_readings_per_s,speedup,readings,repeats,cores,above_cores,decoding\n"
            .to_owned();
        for (measured, rate) in self.rows() {
            let cells = [
                self.model.to_string(),
                or(measured.window, ""),
                or(measured.clusters, ""),
                rate.threads().to_string(),
                format!("{:.0},{:.0},{:.0}", rate.median(), rate.min(), rate.max()),
                format!("{:.3}", rate.median() / measured.base()),
                format!("{},{},{}", rate.readings(), self.repeats, self.cores),
                format!("{},excluded\n", self.is_above_cores(rate)),
            ];
            text += &cells.join(",");
        }
        text
    }

    fn rows(&self) -> impl Iterator<Item = (&Measured, &Rate)> {
        self.measured.iter().flat_map(|it| it.rates.iter().map(move |rate| (it, rate)))
    }
}

fn or(value: Option<impl ToString>, otherwise: &str) -> String {
    value.map_or_else(|| otherwise.to_owned(), |value| value.to_string())
}
