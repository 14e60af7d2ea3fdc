//! What the runtime itself costs: `cargo bench --bench pipeline`.

use std::{collections::HashMap, hash::BuildHasher, hint::black_box};

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use streamlearner::{Order, Pipeline, Reading, Sensor, Timestamp, source};

const READINGS: usize = 1_100_000;

/// Machines of 55 sensors that report a row each in turn, or in no order at all.
fn readings(machines: usize, shuffled: bool) -> Vec<Reading> {
    let name = |n: usize| Sensor::new(&(n / 55).to_string(), &(n % 55).to_string());
    let sensors: Vec<_> = (0..55 * machines).map(name).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let reading = |n: usize| {
        let sensor = if shuffled { random.usize(..sensors.len()) } else { n % sensors.len() };
        let time = Timestamp::from_secs((n / sensors.len()) as i64);
        Reading::new(sensors[sensor].clone(), time, random.f64())
    };
    (0..READINGS).map(reading).collect()
}

/// A trivial model: a moving average.
#[derive(Clone, Copy)]
struct Mean(f64);

impl Mean {
    const START: Self = Self(0.5);

    fn add(&mut self, value: f64) {
        self.0 += 0.01 * (value - self.0);
    }

    fn is_far(self, value: f64) -> bool {
        (value - self.0).abs() > 0.505
    }
}

/// What [`piped`] does, as a plain loop over a hash map.
#[expect(clippy::unnecessary_to_owned, reason = "like a pipeline, it takes readings by value")]
fn by_hand<H: BuildHasher + Default>(readings: &[Reading]) -> Vec<Timestamp> {
    let (mut means, mut far) = (HashMap::<Sensor, Mean, H>::default(), Vec::new());
    for reading in readings.iter().cloned() {
        let mean = match means.get_mut(reading.sensor()) {
            Some(mean) => mean,
            None => means.entry(reading.sensor().clone()).or_insert(Mean::START),
        };
        if mean.is_far(reading.value()) {
            far.push(reading.time());
        }
        mean.add(reading.value());
    }
    far
}

fn piped(pipeline: Pipeline, readings: &[Reading]) -> Vec<Timestamp> {
    let mut far = Vec::new();
    pipeline
        .model(|_| Mean::START)
        .train(|mean, reading| mean.add(reading.value()))
        .predict(|mean, reading| mean.is_far(reading.value()).then(|| reading.time()))
        .order(Order::PredictThenTrain)
        .run(source::iter(readings.iter().cloned()), &mut far)
        .expect("the settings are valid");
    far
}

fn trivial_model(criterion: &mut Criterion) {
    type Job = fn(&[Reading]) -> Vec<Timestamp>;
    let jobs: [(&str, Job); 4] = [
        ("loop, std hash", by_hand::<std::hash::RandomState>),
        ("loop, fast hash", by_hand::<foldhash::fast::RandomState>),
        ("one thread", |readings| piped(Pipeline::builder(), readings)),
        ("two threads", |readings| piped(Pipeline::builder().threads(2), readings)),
    ];
    let mut group = criterion.benchmark_group("trivial model");
    group.throughput(Throughput::Elements(READINGS as u64)).sample_size(10);
    for (input, readings) in [
        ("550 sensors", readings(10, false)),
        ("55,000 sensors", readings(1000, false)),
        ("550 shuffled", readings(10, true)),
    ] {
        let expected = jobs[0].1(&readings);
        for (name, job) in jobs {
            assert!(!expected.is_empty() && job(&readings) == expected, "{name} differs");
            let id = BenchmarkId::new(input, name);
            group.bench_function(id, |bencher| bencher.iter(|| job(black_box(&readings))));
        }
    }
    group.finish();
}

/// With one reading a round, the time of a reading is all that a round costs. The instruments
/// work once a round, so this bounds their cost from above.
fn round(criterion: &mut Criterion) {
    let readings = &readings(1, false)[..10_000];
    let mut group = criterion.benchmark_group("round");
    group.throughput(Throughput::Elements(readings.len() as u64)).sample_size(10);
    group.bench_function("one thread", |bencher| {
        bencher.iter(|| piped(Pipeline::builder().batch_size(1), black_box(readings)));
    });
    group.finish();
}

criterion_group!(benches, trivial_model, round);
criterion_main!(benches);
