//! A model of your own for a whole machine, with `ndarray`: each sensor from the other sensors, by
//! ridge regression. It gets the alerts, the evaluation and the sweeps of the built-in model.

use std::time::Duration;

use ndarray::{Array1, Array2, ArrayView1, Axis};
use streamlearner::{
    Operator, Pipeline, Result,
    capacity::Throughput,
    evaluate::{Label, evaluate},
    generate::Factory,
    model::{Adaptive, Alerts, Detect, MachineFinding, MachineRow},
    sink,
};

/// The mean of the rows so far, and the inverse of their scatter matrix.
struct Gaussian {
    rows: f64,
    mean: Array1<f64>,
    precision: Array2<f64>,
}

impl Gaussian {
    fn new(row: &MachineRow) -> Self {
        let mean = Array1::from(row.values().to_vec());
        Self { rows: 1.0, precision: Array2::eye(mean.len()) * 100.0, mean }
    }

    /// Welford's update, with the Sherman–Morrison formula to keep the inverse.
    fn train(&mut self, row: &MachineRow) {
        let step = &ArrayView1::from(row.values()) - &self.mean;
        let share = self.rows / (self.rows + 1.0);
        let gain = self.precision.dot(&step);
        let scale = share / (1.0 + share * step.dot(&gain));
        let column = gain.view().insert_axis(Axis(1));
        self.precision.scaled_add(-scale, &(&column * &column.t()));
        self.rows += 1.0;
        self.mean.scaled_add(self.rows.recip(), &step);
    }

    /// Each sensor's mean, given the others' values.
    fn predict(&self, row: &MachineRow, expected: &mut [f64]) {
        let values = ArrayView1::from(row.values());
        let errors = self.precision.dot(&(&values - &self.mean)) / self.precision.diag();
        ndarray::aview_mut1(expected).assign(&(&values - &errors));
    }
}

fn alerts() -> impl Operator<State: Send, Output = MachineFinding> + Sync {
    let sensors = Detect::new(|_sensor| Ok(Adaptive::default()));
    Alerts::new(sensors).with_model(Gaussian::new, Gaussian::train, Gaussian::predict)
}

fn main() -> Result<()> {
    let pumps = Factory::builder().pumps().machines(4).rows(6_000).faults(4).build()?;
    let pipeline = || Pipeline::builder().by_machine().operator(alerts());

    let print = sink::for_each(|row: MachineFinding| {
        if let Some(alert) = row.alert() {
            let (time, machine, status) = (row.time(), row.machine(), alert.status());
            println!("{time}  {machine}  {status:7}  {}", alert.suspects()[0]);
        }
    });
    pipeline().run(pumps.clone(), print)?;

    let labels: Vec<_> = (pumps.faults())
        .map(|fault| Label::new(fault.start(), fault.end()).on_machine(fault.sensor().machine()))
        .collect();
    let score = evaluate(pipeline(), pumps.clone(), &labels)?;
    let (found, false_alarms) = (score.found(), score.false_alarms());
    println!("found {found} of {} faults, with {false_alarms} false alerts", labels.len());

    let readings: Vec<_> = pumps.readings().collect();
    let sweep = Throughput::new(&readings).threads([1, 2]).run_time(Duration::from_millis(50));
    let rates = sweep.warm_up(200).measure(|pipeline, source| {
        pipeline.by_machine().operator(alerts()).run(source, sink::for_each(drop))
    })?;
    for rate in rates {
        println!("{} threads: {:.0} readings/s", rate.threads(), rate.median());
    }
    Ok(())
}
