//! A user's own model of a machine, the groups of a large machine, and a machine's stored form.

use std::{collections::BTreeSet, sync::Mutex};

use streamlearner::{
    Detector, Pipeline, Reading, Result, Sample, Sensor, Verdict,
    capacity::Throughput,
    evaluate::{Label, evaluate},
    model::{Alerts, Detect, Emit, MachineFinding, MachineRow, MachineState},
    sink, source,
};

use super::rig::{LEARNT, alerts_from, alter, noise, pump, reading, row_of, shifts, the_alert};

/// A sensor's own detector that has nothing to say.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
struct Mute;

impl Detector for Mute {
    fn observe(&mut self, _: Sample) -> Option<Verdict> {
        None
    }
}

fn mute() -> Alerts<impl Fn(&Sensor) -> Result<Mute> + Sync> {
    Alerts::new(Detect::new(|_| Ok(Mute)))
}

#[test]
fn closures_over_a_row_get_the_alerts_the_evaluation_and_the_sweeps() {
    // The model is the sums of a pump's flow and speed. It expects only their usual ratio.
    let [speed, flow] = [1, 2];
    let own = || {
        mute().with_model(
            |_| (0.0, 0.0),
            |sums: &mut (f64, f64), row| {
                *sums = (sums.0 + row.values()[flow], sums.1 + row.values()[speed])
            },
            |sums, row, expected| expected[flow] = row.values()[speed] * sums.0 / sums.1,
        )
    };
    let mut readings = pump(4_000, shifts);
    alter(&mut readings, "flow", 3_320..3_390, |_, flow| 0.8 * flow);

    let mut rows = Vec::new();
    let pipeline = || Pipeline::builder().by_machine().operator(own());
    pipeline().run(source::iter(readings.clone()), &mut rows).unwrap();
    let alert = the_alert(&alerts_from(0, &rows), "flow", 3_320..3_335);
    let expected = alert[0].alert().unwrap().suspects()[0].expected().unwrap();
    assert!((expected - 120.0).abs() < 1.0, "{expected}");

    let [start, end] = [3_320, 3_390].map(streamlearner::Timestamp::from_secs);
    let label = Label::new(start, end).on_sensor(&Sensor::new("m", "flow"));
    let score = evaluate(pipeline(), source::iter(readings.clone()), &[label]).unwrap();
    assert_eq!((score.found(), score.false_alarms()), (1, 0));

    let sweep = Throughput::new(&readings[..3_000]).threads([1, 2]).repeats(1);
    let rates = sweep.measure(|pipeline, source| {
        pipeline.by_machine().operator(own()).run(source, sink::for_each(drop))
    });
    assert_eq!(rates.unwrap().iter().map(|rate| rate.threads()).collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn alerts_refuse_a_pipeline_that_is_split_by_sensor() {
    let outcome =
        Pipeline::builder().operator(mute()).run(source::iter(pump(1, shifts)), Vec::new());
    assert!(outcome.unwrap_err().to_string().contains(".by_machine()"));
}

/// The alerts of a model that expects each sensor to stay as it was, and the names in each of the
/// groups that it is asked about in the last row.
fn groups_of(
    readings: Vec<Reading>,
    group: fn(&Sensor) -> String,
) -> (Vec<MachineFinding>, Vec<Vec<String>>) {
    let (last, groups) = (readings.last().unwrap().time(), Mutex::new(Vec::new()));
    let predict = |(): &(), row: &MachineRow, expected: &mut [f64]| {
        expected.iter_mut().zip(row.previous()).for_each(|(it, previous)| *it = previous);
        if row.time() == last {
            let names = row.sensors().iter().map(|sensor| sensor.name().to_owned());
            groups.lock().unwrap().push(names.collect());
        }
    };
    let alerts = mute().group_by(group).with_model(|_| (), |(), _| (), predict);
    let mut rows = Vec::new();
    Pipeline::builder()
        .by_machine()
        .operator(alerts)
        .run(source::iter(readings), &mut rows)
        .unwrap();
    (rows, groups.into_inner().unwrap())
}

/// A machine of so many `units`, each with `sensors` that wander together, which are named as `3.1`.
/// They come in the order of the sensors' numbers, so a unit's sensors are far apart.
fn interleaved(units: usize, sensors: usize, rows: i64) -> Vec<Reading> {
    let (mut noise, mut loads, mut readings) = (noise(8), vec![0.0; units], Vec::new());
    for row in 0..rows {
        loads.iter_mut().for_each(|load| *load = 0.8 * *load + noise(1.0));
        for (sensor, unit) in itertools::iproduct!(0..sensors, 0..units) {
            readings.push(reading(&format!("{unit}.{sensor}"), row, loads[unit] + noise(0.2)));
        }
    }
    readings
}

fn unit(name: &str) -> &str {
    name.split('.').next().unwrap()
}

#[test]
fn a_machine_of_2000_sensors_is_cut_into_small_groups_and_has_one_alert_for_a_fault() {
    let mut readings = interleaved(500, 4, 260);
    alter(&mut readings, "321.2", 250..251, |_, value| value + 100.0);
    let (rows, groups) = groups_of(readings, |_| String::new());
    assert!(groups.iter().all(|group| group.len() <= 32) && groups.len() == 63);
    assert_eq!(groups.concat().iter().collect::<BTreeSet<_>>().len(), 2_000);
    the_alert(&alerts_from(0, &rows), "321.2", 250..251);
}

#[test]
fn a_large_machines_related_sensors_end_up_in_one_group() {
    let (_, groups) = groups_of(interleaved(40, 3, 520), |_| String::new());
    assert_eq!(groups.concat().len(), 120);
    for group in &groups {
        let units: BTreeSet<_> = group.iter().map(|name| unit(name)).collect();
        assert!(group.len() == 3 * units.len() && group.len() <= 32, "{group:?}");
    }
}

#[test]
fn the_user_can_name_the_groups() {
    let (_, groups) = groups_of(interleaved(3, 2, 40), |sensor| unit(sensor.name()).into());
    assert_eq!(groups, [["0.0", "0.1"], ["1.0", "1.1"], ["2.0", "2.1"]]);
}

/// Runs `before`, has `change` replace the machine's state, and gives the rows of `after`.
fn go_on(
    before: &[Reading],
    change: impl FnOnce(&mut MachineState<Mute>),
    after: &[Reading],
) -> Vec<MachineFinding> {
    let mut rows = Vec::new();
    std::thread::scope(|scope| {
        let pipeline = Pipeline::builder().by_machine().operator(mute().emit(Emit::Trace));
        let mut run = pipeline.threads(1).start_scoped(scope, &mut rows).unwrap();
        run.push(before.iter().cloned()).unwrap();
        run.query(&Sensor::new("m", ""), change).unwrap().unwrap();
        run.push(after.iter().cloned()).unwrap();
        run.finish().unwrap();
    });
    rows
}

#[test]
fn a_machine_goes_on_from_its_stored_form_at_any_reading_and_damage_is_no_panic() {
    let mut readings = pump(LEARNT + 400, shifts);
    alter(&mut readings, "flow", LEARNT + 110..LEARNT + 250, |_, flow| 0.8 * flow);
    let cut = readings.iter().position(|it| row_of(it.time()) == LEARNT + 150).unwrap() + 2;
    let (before, after) = readings.split_at(cut);
    let mut bytes = Vec::new();
    let whole = go_on(before, |state| bytes = postcard::to_stdvec(state).unwrap(), after);
    assert!(whole.iter().any(|row| row.alert().is_some() && row_of(row.time()) > LEARNT + 250));

    let from = |state: MachineState<Mute>, after| go_on(&before[..1], |it| *it = state, after);
    let resumed = from(postcard::from_bytes(&bytes).unwrap(), after);
    // A trace, which only a report needs, is not stored.
    let brief = |row: &MachineFinding| (row.id(), row.score(), row.alert().cloned());
    assert!(resumed.len() > 250);
    assert!(resumed.iter().map(brief).eq(whole[whole.len() - resumed.len()..].iter().map(brief)));

    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..1_500 {
        let mut damaged = bytes.clone();
        damaged[random.usize(..bytes.len())] ^= 1 << random.u8(..8);
        if let Ok(state) = postcard::from_bytes(&damaged) {
            from(state, &after[..12]);
        }
    }
}
