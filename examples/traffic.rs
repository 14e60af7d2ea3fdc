//! Finds overtaking on a road where it is forbidden, and predicts the splitter's latency.
//!
//! Each car opens a selection as it enters, and closes it as it leaves. Traffic swells and
//! ebbs, and with it the number of selections that the splitter has to ask about.

use std::time::Duration;

use streamlearner::{
    Reading, Result, Timestamp,
    cep::{LatencyPredictor, Regression, Selection, Selections},
    metrics::Forecast,
    source,
};

#[derive(Clone, Copy, PartialEq)]
enum Gate {
    Entry,
    Exit,
}

/// Cars are numbered as they enter.
type Pass = Reading<u32, Gate>;

/// For 45 minutes cars come at random: every 2 s at first, every 0.2 s at the peak. The road
/// takes 15 minutes, but one car in ten does it in 10 to 15.
fn traffic() -> Vec<Pass> {
    let mut rng = fastrand::Rng::with_seed(2015);
    let at = |second: f64| Timestamp::from_nanos((second * 1e9) as i64);
    let (mut passes, mut second, mut car) = (Vec::new(), 0.0_f64, 0);
    while second < 2700.0 {
        let trip = if rng.u8(..10) == 0 { 600.0 + 300.0 * rng.f64() } else { 900.0 };
        passes.push(Pass::new(car, at(second), Gate::Entry));
        passes.push(Pass::new(car, at(second + trip), Gate::Exit));
        let interval = 0.2 + 1.8 * (second / 1350.0 - 1.0).abs();
        second -= interval * (1.0 - rng.f64()).ln();
        car += 1;
    }
    passes.sort_by_key(Pass::time);
    passes
}

/// A car, and how many entered after it but left before it.
fn overtaken(trip: Selection<'_, u32, Gate>) -> Option<(u32, usize)> {
    let car = *trip.readings()[0].sensor();
    let overtakes = |pass: &&Pass| pass.value() == Gate::Exit && *pass.sensor() > car;
    let times = trip.readings().iter().filter(overtakes).count();
    (times > 0).then_some((car, times))
}

/// For when, and how many seconds.
type Latency = (Timestamp, f64);

/// Compares each prediction with the first measurement at or after its time.
fn print_errors(name: &str, predicted: &[Latency], measured: &[Latency]) {
    let error = |&(time, latency): &Latency| {
        let (_, actual) = measured.get(measured.partition_point(|&(then, _)| then < time))?;
        Some((latency - actual).abs() * 1e6)
    };
    let mut errors: Vec<_> = predicted.iter().filter_map(error).collect();
    errors.sort_by(f64::total_cmp);
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    let [median, high] = [50, 99].map(|percent| errors[errors.len() * percent / 100]);
    println!("{name:<26}{mean:>8.2}{median:>8.2}{high:>8.2}");
}

fn main() -> Result<()> {
    let (average, smoothing) = (Forecast::moving_average(1000)?, Forecast::smoothing(2.0 / 3.0)?);
    let mut predictors = [
        ("moving average, linear", &average, Regression::Linear),
        ("smoothing, linear", &smoothing, Regression::Linear),
        ("moving average, MARS", &average, Regression::Mars),
        ("smoothing, MARS", &smoothing, Regression::Mars),
    ]
    .map(|(name, forecast, fit)| (name, LatencyPredictor::new(forecast.clone(), fit), Vec::new()));
    // The naive one expects the mean of the last 100 latencies in half a second.
    let (mut naive, mut naive_predictions) = (Forecast::moving_average(100)?, Vec::new());
    let (mut measured, mut most_open, mut cars) = (Vec::new(), 0, Vec::new());

    // `Selections::by_key` would be faster here, and leave nothing to predict.
    let summary = Selections::between(
        |pass: &Pass| pass.value() == Gate::Entry,
        |entry, pass| pass.sensor() == entry.sensor(),
    )
    .threads(2)
    .on_split(|split| {
        measured.push((split.time(), split.latency().as_secs_f64()));
        most_open = most_open.max(split.overlap());
        for (_, predictor, predictions) in &mut predictors {
            predictor.observe(split);
            let next = predictor.predict();
            predictions.extend(next.map(|next| (next.time(), next.latency().as_secs_f64())));
        }
        naive.observe(split.latency().as_secs_f64());
        // Judged over the same readings as the others.
        if predictors[0].2.len() > naive_predictions.len() {
            let soon = split.time().saturating_add(Duration::from_millis(500));
            naive_predictions.extend(naive.predict().map(|latency| (soon, latency)));
        }
    })
    .run(source::iter(traffic()), &mut cars, overtaken)?;

    println!("{} cars, up to {most_open} on the road at once", summary.selections());
    println!("{} were overtaken; the first:", cars.len());
    for (car, times) in cars.iter().take(3) {
        println!("  car {car}, by {times}");
    }

    let mean = measured.iter().map(|&(_, latency)| latency).sum::<f64>() / measured.len() as f64;
    println!("\nThe splitter took {:.2} µs a reading on average.\n", mean * 1e6);
    println!("{:<26}{:>8}{:>8}{:>8}", "error of prediction, µs", "mean", "median", "99%");
    for (name, _, predictions) in &predictors {
        print_errors(name, predictions, &measured);
    }
    print_errors("naive", &naive_predictions, &measured);
    Ok(())
}
