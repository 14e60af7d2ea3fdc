//! Ticks and eviction, through the library's public API.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use streamlearner::{
    Emitter, Ending, Operator, Pipeline, Reading, Result, Sensor, Ticks, Timestamp,
    model::{Adaptive, Detect, Emit, Finding},
    source,
};

/// Writes down all that happens to a sensor, other than its readings.
struct Log;

impl Operator for Log {
    type State = u32;
    type Output = String;

    fn init(&self, _: &Sensor) -> Result<u32> {
        Ok(0)
    }

    fn process(&self, count: &mut u32, _: &Reading, _: &mut Emitter<'_, String>) -> Result<()> {
        *count += 1;
        Ok(())
    }

    fn advance(
        &self,
        sensor: &Sensor,
        count: &mut u32,
        now: Timestamp,
        out: &mut Emitter<'_, String>,
    ) -> Result<()> {
        out.emit(format!("{sensor} {count} at {}", now.as_nanos() / 1_000_000_000));
        Ok(())
    }

    fn finish(
        &self,
        sensor: &Sensor,
        count: u32,
        why: Ending,
        out: &mut Emitter<'_, String>,
    ) -> Result<()> {
        out.emit(format!("{sensor} {count} {why:?}"));
        Ok(())
    }
}

fn reading(machine: &str, sensor: &str, second: i64) -> Reading {
    Reading::new(Sensor::new(machine, sensor), Timestamp::from_secs(second), 0.0)
}

fn log(pipeline: Pipeline, readings: impl IntoIterator<Item = Reading>) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    pipeline.operator(Log).run(source::iter(readings), &mut lines).map(|_| lines)
}

const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

#[test]
fn a_tick_reaches_a_machines_sensors_before_the_reading_that_caused_it() {
    let readings = [("m", "a", 8), ("m", "b", 9), ("n", "a", 1), ("m", "a", 12)];
    let lines = log(Pipeline::builder().tick(secs(10)), readings.map(|(m, s, t)| reading(m, s, t)));
    assert_eq!(
        lines.unwrap(),
        ["m/a 1 at 12", "m/b 1 at 12", "m/a 2 InputEnded", "m/b 1 InputEnded", "n/a 1 InputEnded"]
    );
}

#[test]
fn a_sensor_is_evicted_only_when_idle_for_longer_than_allowed() {
    let readings = [0, 100, 201, 202].map(|second| reading("m", "a", second));
    let lines = log(Pipeline::builder().evict_after(secs(100)), readings).unwrap();
    assert_eq!(lines, ["m/a 2 Evicted", "m/a 2 InputEnded"]);
}

#[test]
fn another_machines_clock_evicts_nothing() {
    let readings = (0..500).flat_map(|t| [reading("m", "a", t), reading("n", "a", t + 1_000_000)]);
    let lines = log(Pipeline::builder().evict_after(secs(10)), readings).unwrap();
    assert_eq!(lines, ["m/a 500 InputEnded", "n/a 500 InputEnded"]);
}

#[test]
fn eviction_bounds_one_off_sensors_and_one_off_machines() {
    for own_machine in [false, true] {
        let readings = || {
            (0..5000).map(move |t| {
                let id = t.to_string();
                reading(if own_machine { &id } else { "m" }, &id, t)
            })
        };
        let limited = || Pipeline::builder().max_sensors(100);
        assert_eq!(log(limited().evict_after(secs(60)), readings()).unwrap().len(), 5000);
        let error = log(limited(), readings()).unwrap_err().to_string();
        assert!(error.contains("more than 100 sensors; raise --max-sensors"), "{error}");
    }
}

#[test]
fn ticks_and_evictions_do_not_depend_on_threads_or_batches() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20 {
        let mut clocks = [0, 0, 5000];
        let readings: Vec<_> = (0..1500)
            .map(|_| {
                let machine = random.usize(..3);
                clocks[machine] += if random.u8(..50) == 0 { random.i64(-99..99) } else { 1 };
                reading(&machine.to_string(), &random.u8(..20).to_string(), clocks[machine])
            })
            .collect();
        let pipeline = || Pipeline::builder().tick(secs(7)).evict_after(secs(30));
        let alone = log(pipeline(), readings.clone()).unwrap();
        assert!(alone.iter().any(|line| line.ends_with("Evicted")));
        let shared = pipeline().threads(random.usize(2..6)).batch_size(random.usize(1..200));
        assert_eq!(log(shared, readings).unwrap(), alone);
    }
}

/// Passes everything on to an operator, counts its ticks, and may ask for all of them.
struct Counted<'a, O>(O, &'a AtomicU64, Option<Ticks>);

impl<O: Operator> Operator for Counted<'_, O> {
    type State = O::State;
    type Output = O::Output;

    fn init(&self, sensor: &Sensor) -> Result<O::State> {
        self.0.init(sensor)
    }

    fn process(
        &self,
        state: &mut O::State,
        it: &Reading,
        out: &mut Emitter<'_, O::Output>,
    ) -> Result<()> {
        self.0.process(state, it, out)
    }

    fn ticks(&self, sensor: &Sensor) -> Ticks {
        self.2.unwrap_or_else(|| self.0.ticks(sensor))
    }

    fn advance(
        &self,
        sensor: &Sensor,
        state: &mut O::State,
        now: Timestamp,
        out: &mut Emitter<'_, O::Output>,
    ) -> Result<()> {
        self.1.fetch_add(1, Relaxed);
        self.0.advance(sensor, state, now, out)
    }

    fn finish(
        &self,
        sensor: &Sensor,
        state: O::State,
        why: Ending,
        out: &mut Emitter<'_, O::Output>,
    ) -> Result<()> {
        self.0.finish(sensor, state, why, out)
    }
}

/// The silences in `readings`, whose sensors are named after their limits, and the number of ticks.
fn silences(readings: &[Reading], ticks: Option<Ticks>) -> (Vec<String>, u64) {
    let (count, mut rows) = (AtomicU64::new(0), Vec::<Finding>::new());
    let detect = Detect::new(|_| Ok(Adaptive::default())).emit(Emit::Incidents);
    let detect = detect.silence(|sensor| sensor.name().parse().ok().map(secs));
    let pipeline = Pipeline::builder()
        .tick(secs(5))
        .evict_after(secs(300))
        .operator(Counted(detect, &count, ticks));
    pipeline.run(source::iter(readings.to_vec()), &mut rows).unwrap();
    let tell = |row: &Finding| format!("{} {} {:?}", row.sensor(), row.id(), row.incident());
    (rows.iter().map(tell).collect(), count.into_inner())
}

#[test]
fn ticking_only_what_is_due_finds_the_same_silences() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (machines, names) = (random.u8(1..30), ["20", "33", "200", "none"]);
        let readings: Vec<_> = (0..1000)
            .map(|second| {
                reading(&random.u8(..machines).to_string(), names[random.usize(..4)], second)
            })
            .collect();
        let (due, all) = (silences(&readings, None), silences(&readings, Some(Ticks::Always)));
        assert_eq!(due.0, all.0, "seed {seed}");
        assert!(due.1 < all.1 && (machines == 1 || !due.0.is_empty()));
    }
}

#[test]
fn ticks_follow_the_readings_and_not_the_number_of_sensors() {
    let readings: Vec<_> =
        (0..3000).map(|at| reading(&(at % 1000).to_string(), "20", at * 3)).collect();
    for ticks in [None, Some(Ticks::AtWindowEnd(secs(20)))] {
        let (rows, count) = silences(&readings, ticks);
        assert!(rows.len() >= 4000 && count <= 4 * 3000, "{} rows, {count} ticks", rows.len());
    }
}
