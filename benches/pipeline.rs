//! What the runtime itself costs: `cargo bench --bench pipeline`.

use std::{collections::HashMap, env, hash::BuildHasher, hint::black_box, time::Instant};

use streamlearner::{Order, Pipeline, Reading, Sensor, Timestamp, source};

const READINGS: usize = 1_100_000;
const RUNS: usize = 41;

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

type Job = fn(&[Reading]) -> Vec<Timestamp>;

/// Each job's median time for a reading, in nanoseconds. The jobs take turns, so that a busy moment
/// on the machine affects them alike.
fn in_turn<const N: usize>(jobs: [Job; N], readings: &[Reading]) -> [f64; N] {
    let time = |job: Job| {
        let began = Instant::now();
        black_box(job(black_box(readings)));
        began.elapsed().as_nanos() as f64 / readings.len() as f64
    };
    let mut runs = [(); RUNS].map(|()| jobs.map(time));
    std::array::from_fn(|job| {
        runs.sort_by(|one, other| one[job].total_cmp(&other[job]));
        runs[RUNS / 2][job]
    })
}

fn trivial_model() {
    let jobs: [Job; _] = [
        by_hand::<std::hash::RandomState>,
        by_hand::<foldhash::fast::RandomState>,
        |readings| piped(Pipeline::builder(), readings),
        |readings| piped(Pipeline::builder().threads(2), readings),
    ];
    for (input, readings) in [
        ("550 sensors", readings(10, false)),
        ("55,000 sensors", readings(1000, false)),
        ("550 shuffled", readings(10, true)),
    ] {
        let expected = jobs[0](&readings);
        assert!(!expected.is_empty() && jobs.iter().all(|job| job(&readings) == expected));
        let [std, foldhash, one, two] = in_turn(jobs, &readings);
        println!(
            "{input}: {one:.1} ns a reading, {:.2} times the loop with std's hasher and {:.2} times \
             that with foldhash; {two:.1} ns on two threads",
            one / std,
            one / foldhash
        );
    }
}

/// With one reading a round, the time of a reading is all that a round costs. The instruments
/// work once a round, so this bounds their cost from above.
fn round() {
    let singly: Job = |readings| piped(Pipeline::builder().batch_size(1), readings);
    let [time] = in_turn([singly], &readings(1, false)[..10_000]);
    println!("a round: {time:.0} ns");
}

fn main() {
    // `cargo test --all-targets` runs this too, without the flag.
    if env::args().any(|word| word == "--bench") {
        trivial_model();
        round();
    }
}
