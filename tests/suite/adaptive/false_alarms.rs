//! Incidents on signals with nothing wrong. With `--nocapture`, it prints the figures in the docs.

use fastrand::Rng;

use super::signals::{Signal, normal, openings, series, sine};

const SEEDS: u64 = 4;
const READINGS: usize = 50_000;
const DAY: usize = 86_400;

/// Incidents per 10,000 readings: in the first 10,000, and in the rest.
fn rates(name: &str, signal: Signal<'_>) -> (f64, f64) {
    let all: Vec<_> =
        (0..SEEDS).flat_map(|seed| openings(&series(seed, READINGS, signal))).collect();
    let early = all.iter().filter(|&&index| index < 10_000).count();
    let rate = |count, readings| count as f64 / SEEDS as f64 * 10_000.0 / readings as f64;
    let (early, late) = (rate(early, 10_000), rate(all.len() - early, READINGS - 10_000));
    println!("{name}: {early:.2} at first, {late:.2} later");
    (early, late)
}

#[track_caller]
fn assert_quiet(name: &str, signal: Signal<'_>) {
    let (early, late) = rates(name, signal);
    assert!(early <= 2.0 && late <= 0.5, "{name}");
}

#[test]
fn stationary_noise() {
    assert_quiet("Gaussian", &|_, random| normal(random));
    assert_quiet("uniform", &|_, random| random.f64());
    assert_quiet("rounded to its deviation", &|_, random| normal(random).round());
    assert_quiet("rounded to four deviations", &|_, random| (normal(random) / 4.0).round());
}

#[test]
fn noisy_sines() {
    for period in [12.0, 50.0, 288.0, 1_000.0] {
        let name = format!("sine of period {period}");
        assert_quiet(&name, &|index, random| sine(index, period) + 0.1 * normal(random));
    }
}

/// Its records are real spikes, and cannot be told from faults until some have been seen.
#[test]
fn heavy_tailed_noise_gets_quiet_with_age() {
    let exponential = |random: &mut Rng| -(1.0 - random.f64()).ln();
    let student = |random: &mut Rng| {
        normal(random) / ((0..3).map(|_| normal(random).powi(2)).sum::<f64>() / 3.0).sqrt()
    };
    for (early, late) in [
        rates("exponential", &|_, random| exponential(random)),
        rates("Student's t, 3 degrees", &|_, random| student(random)),
    ] {
        assert!(early <= 10.0 && late <= 2.0 && late < early / 2.0);
    }
}

/// Two weeks at 1 Hz: a daily `swing`, a trend, a random walk and `noise`, rounded to 0.1.
#[track_caller]
fn assert_quiet_for_two_weeks(swing: f64, noise: f64) {
    let (mut random, mut walk) = (Rng::with_seed(1), 20.0);
    let value = |second| {
        walk += 0.2 / DAY as f64 + 0.007 * (random.f64() - 0.5);
        let exact = walk + swing * sine(second, DAY as f64) + noise * normal(&mut random);
        (exact * 10.0).round() / 10.0
    };
    let mut days = [0; 14];
    for second in openings(&(0..14 * DAY).map(value).collect::<Vec<_>>()) {
        days[second / DAY] += 1;
    }
    println!("swing {swing}, noise {noise}, by day: {days:?}");
    assert!(days[1..].iter().all(|&count| count <= 1), "{days:?}");
}

#[test]
fn two_weeks_of_drift_with_a_daily_swing() {
    assert_quiet_for_two_weeks(3.0, 0.05);
}

#[test]
fn two_weeks_of_drift_without_noise() {
    assert_quiet_for_two_weeks(0.0, 0.0);
}
