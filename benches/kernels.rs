//! The cost of one reading in the `debs` and `incremental` models, with full windows.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use streamlearner::{
    Detector, Sample, Timestamp,
    model::{Debs, Incremental, Parameters},
};

/// Readings in one timed pass. They outnumber any window, so none holds a reading twice.
const READINGS: usize = 20_000;

/// Bell-shaped noise with two decimals, as sensors report it, over `width` hundredths.
fn noise(width: u32) -> Vec<Sample> {
    let mut rng = fastrand::Rng::with_seed(1);
    let sample = |second| {
        let hundredths = (0..4).map(|_| rng.u32(..width)).sum::<u32>() / 4;
        Sample::new(Timestamp::from_secs(second), f64::from(hundredths) / 100.0)
    };
    (0..).map(sample).take(READINGS).collect()
}

fn sweep<D: Detector>(
    criterion: &mut Criterion,
    name: &str,
    windows: &[usize],
    model: impl Fn(Parameters) -> D,
) {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(READINGS as u64)).sample_size(10);
    // "steps" has too few distinct values to need clustering at K = 10.
    for (data, samples) in [("noise", noise(10_000)), ("steps", noise(8))] {
        for &window in windows {
            let parameters = Parameters::builder().window(window).clusters(10).build().unwrap();
            let mut model = model(parameters);
            let mut pass = || {
                for &sample in &samples {
                    black_box(model.observe(sample));
                }
            };
            group.bench_function(BenchmarkId::new(data, window), |bencher| {
                pass();
                bencher.iter(&mut pass);
            });
        }
    }
    group.finish();
}

fn kernels(criterion: &mut Criterion) {
    sweep(criterion, "debs", &[10, 16, 50, 100, 500], Debs::new);
    sweep(criterion, "incremental", &[100, 10_000], Incremental::new);
    sweep(criterion, "scan", &[100], |parameters| Incremental::new(parameters).with_scan(true));
}

criterion_group!(benches, kernels);
criterion_main!(benches);
