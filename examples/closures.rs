//! A trainer and a predictor of your own, as closures: a running mean and variance a sensor.

use streamlearner::{Order, Pipeline, Result, generate::Factory, sink};

/// Welford's running mean and variance.
#[derive(Default)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, value: f64) {
        let step = value - self.mean;
        self.count += 1.0;
        self.mean += step / self.count;
        self.squares += step * (value - self.mean);
    }

    fn is_far(&self, value: f64) -> bool {
        self.count >= 100.0 && (value - self.mean).abs() > 8.0 * (self.squares / self.count).sqrt()
    }
}

fn main() -> Result<()> {
    let factory = Factory::builder().machines(3).sensors(8).rows(2000).faults(6).build()?;

    let summary = Pipeline::builder()
        .model(|_sensor| Moments::default())
        .shape_training(|reading| Some(reading.value()))
        .train(|moments, &value| moments.add(value))
        .predict(|moments, reading| moments.is_far(reading.value()).then(|| reading.clone()))
        .order(Order::PredictThenTrain)
        .threads(4)
        .run(
            factory,
            sink::for_each(|far: streamlearner::Reading| {
                println!("{}  {:12}  {:>9}", far.time(), far.sensor(), far.value());
            }),
        )?;

    println!("{} of {} readings were far from their mean", summary.results(), summary.readings());
    Ok(())
}
