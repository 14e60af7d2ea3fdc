//! Each operator against a plain version, alone and around a detector.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use fastrand::Rng;
use streamlearner::{
    Operator, Pipeline, Reading, Sensor, Timestamp,
    cep::{
        self,
        Aggregate::{Average, Count, Distinct, Max, Min, Percentile, Sum},
        Pattern, Step, Windowing,
    },
    generate::Factory,
    model::{Debs, Detect, Emit, Finding, Parameters},
    source,
};

const MINUTE: Duration = Duration::from_secs(60);

/// A second, and what happened then.
type Timed<T> = (i64, T);

fn second(time: Timestamp) -> i64 {
    time.as_nanos() / 1_000_000_000
}

fn values() -> Pattern<impl Step<Input = Reading, Output = f64, State = ((), ())>> {
    cep::readings().map(Reading::value)
}

/// Three sensors with small whole values, equal times and gaps.
fn stream(seed: u64) -> Vec<Reading> {
    let (mut rng, mut now) = (Rng::with_seed(seed), 0);
    let mut next = || {
        now += [0, 1, 1, 2, 9][rng.usize(..5)];
        let sensor = Sensor::new("m", ["a", "b", "c"][rng.usize(..3)]);
        Reading::new(sensor, Timestamp::from_secs(now), f64::from(rng.u8(..6)))
    };
    (0..300).map(|_| next()).collect()
}

fn run<O>(operator: O, readings: &[Reading], threads: usize) -> Vec<O::Output>
where
    O: Operator<State: Send, Output: Send> + Sync,
{
    let mut results = Vec::new();
    let pipeline = Pipeline::builder().operator(operator).threads(threads).batch_size(17);
    pipeline.run(source::iter(readings.to_vec()), &mut results).unwrap();
    results
}

fn by_sensor<T: Clone>(readings: &[Reading<Sensor, T>]) -> HashMap<Sensor, Vec<Timed<T>>> {
    let mut series = HashMap::<_, Vec<_>>::new();
    for reading in readings {
        let timed = (second(reading.time()), reading.value_ref().clone());
        series.entry(reading.sensor().clone()).or_default().push(timed);
    }
    series
}

/// `plain` is given all of one sensor's values at once.
fn assert_like<P, T>(
    pattern: impl Fn() -> Pattern<P>,
    plain: impl Fn(&[Timed<f64>]) -> Vec<Timed<T>>,
) where
    P: Step<Input = Reading, Output = T>,
    T: Clone + PartialEq + Send + std::fmt::Debug,
{
    for seed in 0..10 {
        let readings = stream(seed);
        let found = by_sensor(&run(pattern(), &readings, 1 + seed as usize % 3));
        for (sensor, series) in by_sensor(&readings) {
            assert_eq!(found[&sensor], plain(&series), "seed {seed}");
        }
    }
}

#[test]
fn filter_map_and_or() {
    assert_like(
        || values().filter(|&v| v > 2.0).map(|v| -v).or(values().filter(|&v| v > 4.0)),
        |series| {
            let both =
                |&(t, v): &Timed<f64>| [(v > 2.0).then_some((t, -v)), (v > 4.0).then_some((t, v))];
            series.iter().flat_map(both).flatten().collect()
        },
    );
}

#[test]
fn sequence() {
    assert_like(
        || values().sequence(|[a, b, c]| a <= b && b <= c),
        |series| {
            let runs = series.windows(3).map(|run| (run[2].0, [run[0].1, run[1].1, run[2].1]));
            runs.filter(|(_, run)| run.is_sorted()).collect()
        },
    );
}

#[test]
fn sliding_aggregates() {
    assert_like(
        || values().aggregates([Min, Percentile(50.0), Max], Windowing::sliding(3)),
        |series| {
            let sorted = |run: &[Timed<f64>]| {
                let mut values = [run[0].1, run[1].1, run[2].1];
                values.sort_by(f64::total_cmp);
                (run[2].0, values)
            };
            series.windows(3).map(sorted).collect()
        },
    );
}

#[test]
fn the_fast_moving_sum_and_average_match_the_general_ones() {
    let rough = || values().map(|&v| [0.1, 0.7, -3.3, 1e9 / 7.0, 1e40, f64::NAN][v as usize]);
    for (aggregate, size) in [(Sum, 1), (Sum, 2), (Sum, 7), (Average, 3), (Average, 30)] {
        let (window, readings) = (Windowing::sliding(size), stream(size as u64));
        let general =
            run(rough().aggregates([aggregate, Count], window).map(|v| v[0]), &readings, 1);
        assert!(!general.is_empty());
        assert_eq!(run(rough().aggregate(aggregate, window), &readings, 1), general);
    }
}

#[test]
fn tumbling_windows_nest() {
    let sum = |length| cep::events().aggregate(Sum, Windowing::tumbling(length));
    assert_like(
        || values().then(sum(MINUTE / 6)).then(sum(MINUTE)),
        |series| {
            let minutes = series.chunk_by(|a, b| a.0 / 60 == b.0 / 60);
            minutes.map(|all| (all[0].0 / 60 * 60 + 60, all.iter().map(|v| v.1).sum())).collect()
        },
    );
}

#[test]
fn together() {
    let (high, odd) = (|v: &f64| *v > 3.0, |v: &f64| v % 2.0 == 1.0);
    assert_like(
        || values().filter(high).together(values().filter(odd), Duration::from_secs(4)),
        |series| {
            let sides = |&(t, v): &Timed<f64>| {
                [high(&v).then_some((0, t, v)), odd(&v).then_some((1, t, v))]
            };
            let matches: Vec<_> = series.iter().flat_map(sides).flatten().collect();
            let (mut used, mut pairs) = (vec![false; matches.len()], Vec::new());
            for (i, &(side, time, value)) in matches.iter().enumerate() {
                let latest = matches[..i].iter().rposition(|other| other.0 != side);
                if let Some(j) = latest.filter(|&j| !used[j] && time - matches[j].1 <= 4) {
                    (used[i], used[j]) = (true, true);
                    let other = matches[j].2;
                    pairs.push((time, if side == 0 { (value, other) } else { (other, value) }));
                }
            }
            pairs
        },
    );
}

#[test]
fn a_tick_ends_the_window_of_a_silent_sensor() {
    let read = |name, at| Reading::new(Sensor::new("m", name), Timestamp::from_secs(at), 1.0);
    let readings = [read("silent", 5), read("busy", 61), read("busy", 130)];
    let mut results = Vec::new();
    Pipeline::builder()
        .operator(values().aggregate(Count, Windowing::tumbling(MINUTE)))
        .tick(MINUTE)
        .run(source::iter(readings), &mut results)
        .unwrap();
    let ends: Vec<_> = results.iter().map(|r| (r.sensor().name(), second(r.time()))).collect();
    assert_eq!(ends, [("silent", 60), ("busy", 120), ("busy", 180)]);
}

fn detect(emit: Emit) -> impl Operator<State: Send, Output = Finding> + Sync {
    Detect::new(|_| Ok(Debs::new(Parameters::default()))).emit(emit)
}

fn factory() -> Vec<Reading> {
    Factory::builder().machines(1).sensors(4).rows(400).build().unwrap().readings().collect()
}

#[test]
fn before_a_detector_is_like_two_runs() {
    let peaks = || values().aggregate(Max, Windowing::tumbling(3));
    let expected = run(detect(Emit::Scores), &run(peaks(), &factory(), 1), 1);
    assert!(expected.iter().any(|finding| finding.score() > 0.0));
    assert_eq!(run(peaks().before(detect(Emit::Scores)), &factory(), 2), expected);
}

#[test]
fn after_a_detector_is_like_two_runs() {
    let count = || cep::events().aggregate(Count, Windowing::tumbling(MINUTE));
    let anomalies = run(detect(Emit::Anomalies), &factory(), 1);
    let anomalies: Vec<_> = anomalies.iter().map(|finding| finding.reading().clone()).collect();
    let expected = by_sensor(&run(values().then(count()), &anomalies, 1));
    assert!(!expected.is_empty());
    let both = cep::events().map(Finding::score).then(count()).after(detect(Emit::Anomalies));
    assert_eq!(by_sensor(&run(both, &factory(), 2)), expected);
}

#[test]
fn a_second_stage_finds_three_odd_sensors_of_one_machine_within_a_minute() {
    let readings: Vec<_> =
        Factory::builder().machines(2).rows(300).build().unwrap().readings().collect();
    let mut names: Vec<_> = readings.iter().map(|reading| reading.sensor().name()).collect();
    names.sort_unstable();
    let sensors = cep::readings()
        .map(|reading| names.partition_point(|&name| name < reading.sensor().name()) as f64)
        .aggregate(Distinct, Windowing::sliding(MINUTE))
        .filter(|&sensors| sensors >= 3.0);
    let by_machine = Pipeline::builder()
        .split_by((), |(), reading| reading.sensor().machine().to_owned())
        .operator(sensors);
    let mut found = Vec::new();
    Pipeline::builder()
        .operator(detect(Emit::Anomalies))
        .merge((), |(), finding| Some(finding.reading().clone()))
        .then(by_machine)
        .run(source::iter(readings.clone()), &mut found)
        .unwrap();

    let odd = run(detect(Emit::Anomalies), &readings, 1);
    let plain = odd.iter().enumerate().filter_map(|(i, latest)| {
        let (machine, time) = (latest.sensor().machine(), latest.reading().time());
        let recent = odd[..=i].iter().filter(|other| time.since(other.reading().time()) < MINUTE);
        let sensors: HashSet<_> =
            recent.map(Finding::sensor).filter(|s| s.machine() == machine).collect();
        (sensors.len() >= 3).then(|| Reading::new(machine.to_owned(), time, sensors.len() as f64))
    });
    assert!(!found.is_empty());
    assert_eq!(found, plain.collect::<Vec<_>>());
}

#[test]
fn a_saved_pattern_goes_on_unless_its_window_has_changed() {
    let pattern = |size| {
        let falling = values().aggregate(Sum, Windowing::sliding(size)).sequence(|[a, b]| a > b);
        falling.together(values().filter(|&v| v == 5.0), MINUTE)
    };
    let key = Sensor::new("m", "a");
    let readings: Vec<_> = stream(0).into_iter().filter(|r| *r.sensor() == key).collect();
    let (mut state, mut results) = (pattern(4).init(&key).unwrap(), Vec::new());
    for reading in &readings {
        state = postcard::from_bytes(&postcard::to_stdvec(&state).unwrap()).unwrap();
        pattern(4).resume(&key, &mut state).unwrap();
        let out = &mut streamlearner::Emitter::new(&mut results);
        pattern(4).process(&mut state, reading, out).unwrap();
    }
    assert!(!results.is_empty());
    assert_eq!(results, run(pattern(4), &readings, 1));
    let refusal = pattern(5).resume(&key, &mut state).unwrap_err().to_string();
    assert!(refusal.contains("as they were saved"), "{refusal}");
}

#[test]
fn an_impossible_window_fails_the_run() {
    let pipeline = Pipeline::builder().operator(values().aggregate(Sum, Windowing::sliding(0)));
    let error = pipeline.run(source::iter(stream(0)), Vec::new()).unwrap_err();
    assert!(error.to_string().contains("window must be"), "{error}");
}
