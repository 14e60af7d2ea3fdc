//! Seeded, awkward input for testing the fast models against the plain ones.

use std::time::Duration;

use fastrand::Rng;

use super::{Parameters, Window};
use crate::event::{Sample, Timestamp};

const EXTREMES: [f64; 14] = [
    0.0,
    5e-324,
    1e-323,
    f64::MIN_POSITIVE,
    1e-5,
    2e-5,
    0.3,
    0.1 + 0.2,
    1.0,
    1e9,
    1e16,
    1e20,
    1e308,
    f64::MAX,
];

/// Small settings of every kind, with a window of at most `longest` readings or seconds.
pub(super) fn parameters(rng: &mut Rng, longest: usize) -> Parameters {
    let count = rng.usize(2..=longest);
    let timed = Window::Time(Duration::from_secs(count as u64));
    let most_clusters = if rng.u8(..4) == 0 { count + 2 } else { 10 };
    Parameters::builder()
        .window(if rng.u8(..5) == 0 { timed } else { Window::Count(count) })
        .transitions(rng.usize(1..count.min(9)))
        .clusters(rng.usize(1..=most_clusters))
        .max_iterations(if rng.u8(..4) == 0 { rng.usize(1..4) } else { 50 })
        .build()
        .unwrap()
}

/// Values on a grid of hundredths, so full of ties, with runs and level shifts.
pub(super) fn ordinary(rng: &mut Rng, length: usize) -> Vec<f64> {
    let spread = 1 << rng.u32(1..10);
    let repeats = rng.choice([0.0, 0.0, 0.5, 0.95]).unwrap();
    let (mut level, mut hundredths) = (rng.i32(-300..300), 0);
    let mut next = || {
        if rng.u8(..100) == 0 {
            level += rng.i32(-2000..2000);
        }
        if rng.f64() >= repeats {
            hundredths = level + rng.i32(..).rem_euclid(spread) + rng.i32(0..2);
        }
        f64::from(hundredths) / 100.0
    };
    (0..length).map(|_| next()).collect()
}

/// Ordinary values, or those pushed to where rounding, overflow and the 1e-5 rule all matter.
pub(super) fn awkward(rng: &mut Rng, length: usize) -> Vec<f64> {
    let scale = rng.choice([1.0, 1.0, 1.0, 1.0, 1e-3, 2e-3, 1e-320, 1e11, 1e305]).unwrap();
    let offset = rng.choice([0.0, 0.0, 0.0, 0.0, 1e7, -1e9, 1e11, 1e13, 1e14]).unwrap();
    let wild = rng.choice([0.0, 0.0, 0.0, 0.0, 0.01, 0.2, 1.0]).unwrap();
    let values = ordinary(rng, length);
    let distort = |value: f64| {
        if rng.f64() < wild {
            rng.choice(EXTREMES).unwrap() * rng.choice([1.0, -1.0]).unwrap()
        } else {
            (value * scale + offset).clamp(f64::MIN, f64::MAX)
        }
    };
    values.into_iter().map(distort).collect()
}

/// Gives values times about a second apart, some equal and some after a gap.
pub(super) fn timed(rng: &mut Rng, values: Vec<f64>) -> Vec<Sample> {
    let mut second = 0;
    let stamp = |value| {
        second += if rng.u8(..100) == 0 { rng.i64(..).rem_euclid(60) } else { rng.i64(0..3) };
        Sample::new(Timestamp::from_secs(second), value)
    };
    values.into_iter().map(stamp).collect()
}

/// Slides a window, the plain way, over samples in time order.
pub(super) fn window(samples: &[Sample], window: Window) -> &[Sample] {
    let now = samples[samples.len() - 1].time();
    &samples[match window {
        Window::Count(count) => samples.len().saturating_sub(count),
        Window::Time(length) => samples.partition_point(|old| now.since(old.time()) >= length),
    }..]
}

/// A model as it is after being saved and restored.
pub(super) fn restored<T: serde::Serialize + serde::de::DeserializeOwned>(model: &T) -> T {
    postcard::from_bytes(&postcard::to_stdvec(model).unwrap()).unwrap()
}
