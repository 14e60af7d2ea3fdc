//! Measured beside predicted latency: as a table, as CSV and as a figure.

use std::time::Duration;

use crate::{
    capacity::{Dealing, Experiment, Outcome, Queue, Variation},
    cli::console::counted,
    error::Result,
    report::plot::{self, Chart, Line, Point, Stroke},
};

pub(super) struct Row {
    queue: Queue,
    events: u64,
    outcome: Outcome,
    predicted: Duration,
    ideal: Duration,
}

fn ms(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

/// One of a row's numbers, to plot.
type Figure = fn(&Row) -> f64;

impl Row {
    pub(super) fn new(experiment: Experiment, outcome: Outcome) -> Self {
        let Experiment { queue, events, .. } = experiment;
        let (predicted, ideal) = (queue.mean_latency_of(events), experiment.ideal());
        Self { queue, events, outcome, predicted, ideal }
    }

    /// In Kendall's notation. With a queue for each of c workers, each is a system of its own,
    /// and c exponential intervals add up to an Erlang one.
    fn model(&self) -> String {
        let Queue { arrivals, service, workers, dealing, .. } = self.queue;
        let [a, s] = [arrivals, service].map(|it| if it == Variation::FIXED { "D" } else { "M" });
        match (dealing, a) {
            (Dealing::Each, "M") if workers > 1 => format!("{workers}xE{workers}/{s}/1"),
            (Dealing::Each, _) if workers > 1 => format!("{workers}xD/{s}/1"),
            _ => format!("{a}/{s}/{workers}"),
        }
    }

    /// Each column's name and cell.
    fn cells(&self) -> [(&'static str, String); 14] {
        let Self { queue, outcome, .. } = self;
        let time = |time| format!("{:.3}", ms(time));
        [
            ("workers", queue.workers.to_string()),
            ("stages", queue.stages.to_string()),
            ("interval_ms", ms(queue.interval).to_string()),
            ("measured_ms", time(outcome.mean)),
            ("predicted_ms", time(self.predicted)),
            ("error_percent", format!("{:.2}", self.percent_off(self.predicted))),
            ("ideal_ms", time(self.ideal)),
            ("utilisation", format!("{:.3}", queue.utilisation())),
            ("model", self.model()),
            ("p99_ms", time(outcome.p99)),
            ("stability_ms", time(outcome.stability_point)),
            ("predicted_stability_ms", time(queue.stability_point())),
            ("service_ms", ms(queue.service_time).to_string()),
            ("events", self.events.to_string()),
        ]
    }

    fn percent_off(&self, expected: Duration) -> f64 {
        100.0 * (self.outcome.mean.div_duration_f64(expected) - 1.0)
    }

    /// Whether two rows differ in no more than the interval.
    fn same_curve(&self, other: &Self) -> bool {
        self.events == other.events
            && self.queue == Queue { interval: self.queue.interval, ..other.queue }
    }
}

/// Never empty, and each curve's rows are together.
pub(super) struct Results(pub(super) Vec<Row>);

impl Results {
    /// The header, and a line for each row.
    fn lines(&self) -> impl Iterator<Item = [String; 14]> {
        let header = self.0[0].cells().map(|(name, _)| name.to_owned());
        [header].into_iter().chain(self.0.iter().map(|row| row.cells().map(|(_, cell)| cell)))
    }

    pub(super) fn csv(&self) -> String {
        self.lines().map(|cells| cells.join(",") + "\n").collect()
    }

    pub(super) fn table(&self) -> String {
        let widths = self.0[0].cells().map(|(name, _)| name.len().max(9));
        let line = |cells: [String; 14]| {
            let padded = cells.iter().zip(widths).map(|(cell, width)| format!("{cell:>width$}"));
            padded.take(9).collect::<Vec<_>>().join(" ")
        };
        let mut lines: Vec<_> = self.lines().map(line).collect();
        lines.push(format!("\nagainst the prediction: {}", self.errors(|row| row.predicted)));
        if self.0.iter().any(|row| row.ideal.abs_diff(row.predicted) > Duration::from_micros(1)) {
            lines.push(format!(
                "against the ideal on the same random times: {}",
                self.errors(|row| row.ideal)
            ));
        }
        for curve in self.0.chunk_by(Row::same_curve) {
            let measured = curve.iter().map(|row| ms(row.outcome.stability_point)).sum::<f64>();
            lines.push(format!(
                "stability point of {}, {}: an interval of {:.3} ms, predicted {:.3} ms",
                curve[0].model(),
                counted(curve[0].queue.stages as u64, "stage"),
                measured / curve.len() as f64,
                ms(curve[0].queue.stability_point()),
            ));
        }
        lines.join("\n") + "\n"
    }

    fn errors(&self, expected: fn(&Row) -> Duration) -> String {
        let mean =
            |of: &dyn Fn(&Row) -> f64| self.0.iter().map(of).sum::<f64>() / self.0.len() as f64;
        let off = |row: &Row| ms(row.outcome.mean.abs_diff(expected(row)));
        format!(
            "MAE {:.3} ms, MSE {:.3} ms², MAPE {:.2}%",
            mean(&off),
            mean(&|row| off(row).powi(2)),
            mean(&|row| 100.0 * off(row) / ms(row.outcome.mean)),
        )
    }

    pub(super) fn svg(&self) -> Result<String> {
        // Along the interval, unless only the workers or the stages were swept.
        let varies = |of: Figure| self.0.iter().any(|row| of(row) != of(&self.0[0]));
        let axes: [(&str, Figure); 3] = [
            ("interval (ms)", |row| ms(row.queue.interval)),
            ("workers", |row| row.queue.workers as f64),
            ("stages", |row| row.queue.stages as f64),
        ];
        let axis = axes.iter().position(|&(_, of)| varies(of)).unwrap_or(0);
        let (x_label, x) = axes[axis];
        let same_curve = |a: &Row, b: &Row| {
            let Queue { interval, workers, stages, .. } = a.queue;
            let moved = [
                Queue { interval, ..b.queue },
                Queue { workers, ..b.queue },
                Queue { stages, ..b.queue },
            ];
            a.events == b.events && a.queue == moved[axis]
        };

        let (mut latencies, mut errors) = (Vec::new(), Vec::new());
        for (colour, curve) in self.0.chunk_by(same_curve).enumerate() {
            let Row { queue, events, .. } = &curve[0];
            let mut name = curve[0].model();
            if axis == 1 {
                name = name.replace(|it: char| it.is_ascii_digit(), "").replace('x', "") + "c";
            }
            let extras = [
                (axis != 2 && queue.stages > 1, counted(queue.stages as u64, "stage")),
                (varies(|row| ms(row.queue.service_time)), format!("{:?}", queue.service_time)),
                (varies(|row| row.events as f64), format!("n={events}")),
            ];
            name.extend(
                extras.iter().filter(|extra| extra.0).map(|extra| format!(", {}", extra.1)),
            );
            let line = |name: &str, stroke, y: Figure| {
                let mut points: Vec<_> =
                    curve.iter().map(|row| Point::new(x(row), y(row))).collect();
                points.sort_by(|a, b| a.x.total_cmp(&b.x));
                Line { name: name.into(), points, stroke }
            };
            latencies.push(line(&name, Stroke::Measured(colour), |row| ms(row.outcome.mean)));
            latencies.push(line("predicted", Stroke::Guide(Some(colour)), |row| ms(row.predicted)));
            errors
                .push(line(&name, Stroke::Measured(colour), |row| row.percent_off(row.predicted)));
        }
        let chart = |title: &str, y_label: &str, lines| Chart {
            title: title.into(),
            x_label: x_label.into(),
            y_label: y_label.into(),
            lines,
        };
        let charts = [
            chart("Mean latency", "ms", latencies),
            chart("Measured above predicted", "%", errors),
        ];
        plot::svg("Latency of a wait operator", &self.errors(|row| row.predicted), &charts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_those_of_the_prediction_from_the_measurement() {
        let row = |measured| {
            let [interval, service, mean] = [200, 90, measured].map(Duration::from_millis);
            let experiment =
                Experiment { queue: Queue::new(interval, service), events: 9, seed: 0 };
            Row::new(experiment, Outcome { mean, p99: mean, stability_point: service })
        };
        let errors = Results(vec![row(100), row(60)]).errors(|row| row.predicted);
        assert_eq!(errors, "MAE 20.000 ms, MSE 500.000 ms², MAPE 30.00%");
    }
}
