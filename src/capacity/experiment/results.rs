//! Runs a set of experiments, and sets measured beside predicted latency.

use std::{cmp::Reverse, time::Duration};

use itertools::Itertools;
use rayon::prelude::*;

use super::{Experiment, Outcome};
use crate::{
    capacity::{Dealing, Queue, Variation},
    error::{Error, Result},
    report::{
        plot::{self, Chart, Point, Stroke},
        text::{self, Record, counted},
    },
};

/// How many of the CSV's columns fit into a table on a terminal.
const TABLE_COLUMNS: usize = 9;

/// The places in [`Outcome::settings`]. Each of the first three can be a chart's x axis.
const INTERVAL: usize = 0;
const WORKERS: usize = 1;
const STAGES: usize = 2;
const SERVICE_TIME: usize = 3;
const EVENTS: usize = 4;

fn ms(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

impl Outcome {
    /// Every setting that can be swept, as a number.
    fn settings(&self) -> [f64; 7] {
        let Experiment { queue, events, .. } = self.experiment;
        let [workers, stages] = [queue.workers, queue.stages].map(|count| count as f64);
        let [interval, service_time] = [queue.interval, queue.service_time].map(ms);
        [interval, workers, stages, service_time, events as f64, queue.arrivals.0, queue.service.0]
    }

    /// The queue in Kendall's notation, with `c` for the number of workers. Workers with a queue
    /// each are separate systems, and a sum of c exponential intervals is Erlang distributed.
    fn model(&self, c: impl ToString) -> String {
        let Queue { arrivals, service, dealing, .. } = self.experiment.queue;
        let [a, s] = [arrivals, service].map(|it| if it == Variation::FIXED { "D" } else { "M" });
        match (c.to_string(), a) {
            (c, _) if dealing == Dealing::Shared || c == "1" => format!("{a}/{s}/{c}"),
            (c, "M") => format!("{c}xE{c}/{s}/1"),
            (c, _) => format!("{c}xD/{s}/1"),
        }
    }

    fn error_percent(&self) -> f64 {
        100.0 * (self.mean.div_duration_f64(self.predicted) - 1.0)
    }

    fn record(&self) -> Record {
        let Experiment { queue, events, .. } = self.experiment;
        let time = |time| format!("{:.3}", ms(time));
        vec![
            ("workers", queue.workers.to_string()),
            ("stages", queue.stages.to_string()),
            ("interval_ms", ms(queue.interval).to_string()),
            ("measured_ms", time(self.mean)),
            ("predicted_ms", time(self.predicted)),
            ("error_percent", format!("{:.2}", self.error_percent())),
            ("ideal_ms", time(self.ideal)),
            ("utilisation", format!("{:.3}", queue.utilisation())),
            ("model", self.model(queue.workers)),
            ("p99_ms", time(self.p99)),
            ("stability_ms", time(self.stability_point)),
            ("predicted_stability_ms", time(queue.stability_point())),
            ("service_ms", ms(queue.service_time).to_string()),
            ("events", events.to_string()),
        ]
    }
}

/// The outcomes of at least one experiment, in the order in which those were given.
pub(crate) struct Results(Vec<Outcome>);

impl Results {
    /// Runs the `experiments`, `at_once` at a time, and calls `on_done` after each.
    pub(crate) fn measure(
        experiments: &[Experiment],
        at_once: usize,
        on_done: impl Fn() + Sync,
    ) -> Result<Self> {
        // The longest go first, so that none is left to run alone at the end.
        let queue = experiments.iter().enumerate().sorted_by_key(|(_, it)| Reverse(it.length()));
        let run = |(place, it): (usize, &Experiment)| (place, it.run().inspect(|_| on_done()));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(at_once).build();
        let mut outcomes: Vec<_> =
            pool.map_err(Error::other)?.install(|| queue.par_bridge().map(run).collect());
        outcomes.sort_by_key(|&(place, _)| place);
        outcomes.into_iter().map(|(_, outcome)| outcome).try_collect().map(Self)
    }

    pub(crate) fn csv(&self) -> String {
        text::csv(self.0.iter().map(Outcome::record))
    }

    pub(crate) fn table(&self) -> String {
        let mut text = text::table(self.0.iter().map(|it| it.record()[..TABLE_COLUMNS].to_vec()));
        text += &format!("\nagainst the prediction: {}\n", self.errors(|it| it.predicted));
        if self.0.iter().any(|it| it.ideal.abs_diff(it.predicted) > Duration::from_micros(1)) {
            let errors = self.errors(|it| it.ideal);
            text += &format!("against the ideal on the same random times: {errors}\n");
        }
        for curve in self.curves(INTERVAL) {
            let queue = curve[0].experiment.queue;
            text += &format!(
                "stability point of {}, {}: an interval of {:.3} ms, predicted {:.3} ms\n",
                curve[0].model(queue.workers),
                counted(queue.stages as u64, "stage"),
                mean(curve, |it| ms(it.stability_point)),
                ms(queue.stability_point()),
            );
        }
        text
    }

    pub(crate) fn svg(&self) -> Result<String> {
        let varies = |setting: usize| !self.0.iter().map(|it| it.settings()[setting]).all_equal();
        let x = [INTERVAL, WORKERS, STAGES].into_iter().find(|&it| varies(it)).unwrap_or(INTERVAL);
        let x_label = ["interval (ms)", "workers", "stages"][x];
        let mut latencies = Chart::new("Mean latency", x_label, "ms");
        let mut errors = Chart::new("Measured above predicted", x_label, "%");
        for (colour, curve) in self.curves(x).enumerate() {
            let Experiment { queue, events, .. } = curve[0].experiment;
            let name = [
                Some(if x == WORKERS {
                    curve[0].model("c")
                } else {
                    curve[0].model(queue.workers)
                }),
                (x != STAGES && queue.stages > 1).then(|| counted(queue.stages as u64, "stage")),
                varies(SERVICE_TIME).then(|| format!("{:?}", queue.service_time)),
                varies(EVENTS).then(|| format!("n={events}")),
            ];
            let name = name.iter().flatten().join(", ");
            let points = |y: fn(&Outcome) -> f64| {
                curve.iter().map(move |it| Point::new(it.settings()[x], y(it)))
            };
            latencies.line(&name, Stroke::Measured(colour), points(|it| ms(it.mean)));
            latencies.line("predicted", Stroke::Guide(Some(colour)), points(|it| ms(it.predicted)));
            errors.line(&name, Stroke::Measured(colour), points(Outcome::error_percent));
        }
        let note = self.errors(|it| it.predicted);
        plot::svg("Latency of a wait operator", &note, &[latencies, errors])
    }

    /// Each run of consecutive outcomes that differ in no setting but `x`.
    fn curves(&self, x: usize) -> impl Iterator<Item = &[Outcome]> {
        self.0.chunk_by(move |a, b| {
            a.settings().iter().zip(b.settings()).enumerate().all(|(at, (&a, b))| at == x || a == b)
        })
    }

    /// The mean absolute, squared and percentage errors of the `expected` latencies.
    fn errors(&self, expected: fn(&Outcome) -> Duration) -> String {
        let error = |it: &Outcome| ms(it.mean.abs_diff(expected(it)));
        let (mae, mse) = (mean(&self.0, error), mean(&self.0, |it| error(it).powi(2)));
        let mape = mean(&self.0, |it| 100.0 * error(it) / ms(it.mean));
        format!("MAE {mae:.3} ms, MSE {mse:.3} ms², MAPE {mape:.2}%")
    }
}

fn mean(outcomes: &[Outcome], of: impl Fn(&Outcome) -> f64) -> f64 {
    outcomes.iter().map(of).sum::<f64>() / outcomes.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_those_of_the_prediction_from_the_measurement() {
        let outcome = |measured| {
            let [interval, predicted, mean] = [200, 90, measured].map(Duration::from_millis);
            let queue = Queue::new(interval, predicted);
            let experiment = Experiment { queue, events: 9, seed: 0 };
            Outcome { experiment, mean, p99: mean, stability_point: mean, predicted, ideal: mean }
        };
        let errors = Results(vec![outcome(100), outcome(60)]).errors(|it| it.predicted);
        assert_eq!(errors, "MAE 20.000 ms, MSE 500.000 ms², MAPE 30.00%");
    }
}
