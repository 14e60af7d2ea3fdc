//! Measures a model of your own over window sizes and threads, as `streamlearner bench throughput`
//! does for the built-in ones. Run it with `--release` for figures that mean something.

use std::{collections::VecDeque, time::Duration};

use streamlearner::{Order, Result, capacity::Throughput, generate::Factory, sink};

/// Whether `value` is above the window's 99th percentile.
fn is_high(window: &VecDeque<f64>, value: f64) -> bool {
    window.iter().filter(|&&earlier| earlier >= value).count() * 100 < window.len()
}

fn main() -> Result<()> {
    let factory = Factory::builder().machines(4).rows(10_000).build()?;
    let readings: Vec<_> = factory.readings().collect();
    let sweep = Throughput::new(&readings).threads([1, 2]).run_time(Duration::from_millis(50));

    println!("window  threads  readings/s   (slowest to fastest)");
    for size in [10, 100, 1_000] {
        let rates = sweep.clone().warm_up(size).measure(|pipeline, source| {
            pipeline
                .model(|_sensor| VecDeque::with_capacity(size))
                .train(|window, reading| {
                    window.truncate(size - 1);
                    window.push_front(reading.value());
                })
                .predict(|window, reading| is_high(window, reading.value()).then(|| reading.time()))
                .order(Order::PredictThenTrain)
                .run(source, sink::for_each(drop))
        })?;
        for rate in rates {
            let (threads, median, min, max) =
                (rate.threads(), rate.median(), rate.min(), rate.max());
            println!("{size:>6}  {threads:>7}  {median:>10.0}   ({min:.0} to {max:.0})");
        }
    }
    Ok(())
}
