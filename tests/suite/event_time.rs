//! Ticks and eviction, through the library's public API.

use std::time::Duration;

use streamlearner::{
    Emitter, Ending, Operator, Pipeline, Reading, Result, Sensor, Timestamp, source,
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
