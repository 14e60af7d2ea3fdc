//! Measures a model of your own over window sizes and threads, as `streamlearner bench throughput`
//! does for the built-in ones. Run it with `--release` for figures that mean something. Given a
//! folder, it also writes the CSV and the charts there.

use std::{collections::VecDeque, env, fs, path::PathBuf, time::Duration};

use streamlearner::{
    Order, Result,
    capacity::{Sweep, Throughput},
    generate::Factory,
    model::Window,
    sink,
};

/// Whether `value` is above the window's 99th percentile.
fn is_high(window: &VecDeque<f64>, value: f64) -> bool {
    window.iter().filter(|&&earlier| earlier >= value).count() * 100 < window.len()
}

fn main() -> Result<()> {
    let factory = Factory::builder().machines(4).rows(10_000).build()?;
    let readings: Vec<_> = factory.readings().collect();
    let throughput = Throughput::new(&readings).threads([1, 2]).run_time(Duration::from_millis(50));

    let mut sweep = Sweep::new("generated data");
    for size in [10, 100, 1_000] {
        let rates = throughput.clone().warm_up(size).measure(|pipeline, source| {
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
        sweep.add("percentile", Some(Window::Count(size)), None, rates);
    }
    print!("{sweep}");
    if let Some(folder) = env::args_os().nth(1).map(PathBuf::from) {
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("throughput.csv"), sweep.csv())?;
        fs::write(folder.join("cpu.csv"), sweep.cpu_csv())?;
        fs::write(folder.join("throughput.svg"), sweep.svg()?)?;
    }
    Ok(())
}
