//! Sensors as plants have them: at their own rates, on change, late, idle, copied or counting.

use std::{collections::HashMap, time::Duration};

use streamlearner::{
    Pipeline, Reading,
    model::{Adaptive, Alerts, Detect},
    source,
};

use super::rig::{
    LEARNT, alerts, alerts_from, alter, lines, noise, pump, reading, row_of, shifts, the_alert,
};

/// A pump that loses a fifth of its flow for a while.
fn leaking() -> Vec<Reading> {
    let mut readings = pump(4_200, shifts);
    alter(&mut readings, "flow", 3_530..3_780, |_, flow| 0.8 * flow);
    readings
}

/// Puts what `derive` makes of each reading right after it.
fn with(
    readings: Vec<Reading>,
    mut derive: impl FnMut(&str, i64, f64) -> Option<Reading>,
) -> Vec<Reading> {
    let both = |it: Reading| [derive(it.sensor().name(), row_of(it.time()), it.value()), Some(it)];
    readings.into_iter().flat_map(both).flatten().collect()
}

#[test]
fn sensors_may_report_at_their_own_rates_and_offsets_or_on_change() {
    let mut latest = HashMap::new();
    let resample = |it: Reading| {
        let (every, millis) = match it.sensor().name() {
            "setpoint" => (0, 900),
            "speed" => (1, 100),
            "flow" => (1, 600),
            "pressure" => (2, 300),
            "vibration" => (3, 0),
            _ => (10, 450),
        };
        let is_changed = latest.insert(it.sensor().clone(), it.value()) != Some(it.value());
        let is_sent = if every == 0 { is_changed } else { row_of(it.time()) % every == 0 };
        let time = it.time().saturating_add(Duration::from_millis(millis));
        is_sent.then(|| Reading::new(it.sensor().clone(), time, it.value()))
    };
    let mut readings: Vec<_> = leaking().into_iter().filter_map(resample).collect();
    readings.sort_by_key(Reading::time);
    the_alert(&alerts(readings), "flow", 3_530..3_580);
}

#[test]
fn constant_empty_and_late_sensors_neither_raise_an_alert_nor_hide_one() {
    let mut noise = noise(3);
    let readings = with(leaking(), |name, row, value| match name {
        "setpoint" => Some(reading("firmware", row, 4.0)),
        "speed" => Some(reading("unplugged", row, f64::NAN)),
        "pressure" => (row == 7).then(|| reading("serial", row, 12_345.0)),
        "vibration" => (row >= 3_210).then(|| reading("late", row, 3.0 * value + noise(0.1))),
        _ => None,
    });
    the_alert(&alerts(readings), "flow", 3_530..3_550);
}

#[test]
fn a_sensor_that_is_first_seen_late_is_judged_too() {
    let mut noise = noise(4);
    let mut readings = with(pump(4_000, shifts), |name, row, speed| {
        (name == "speed" && row >= 1_000)
            .then(|| reading("current", row, speed / 40.0 + noise(0.3)))
    });
    alter(&mut readings, "current", 3_720..3_790, |_, current| 1.4 * current);
    the_alert(&alerts(readings), "current", 3_720..3_740);
}

#[test]
fn a_copy_does_not_vouch_for_its_original() {
    let copy = |readings: Vec<Reading>| -> Vec<Reading> {
        let copy = |it: &Reading| reading("litres", row_of(it.time()), it.value() * 1_000.0);
        let both =
            |it: Reading| [Some(it.clone()), (it.sensor().name() == "flow").then(|| copy(&it))];
        readings.into_iter().flat_map(both).flatten().collect()
    };
    let alert = the_alert(&alerts(copy(leaking())), "flow", 3_530..3_550);
    assert!(!alert[0].alert().unwrap().explanation().contains("litres"));

    let mut parted = copy(pump(4_000, shifts));
    alter(&mut parted, "litres", 3_530..3_680, |_, litres| 0.8 * litres);
    the_alert(&alerts(parted), "litres", 3_530..3_550);
}

#[test]
fn a_counter_counts_by_its_rate_and_may_be_reset() {
    let (mut total, mut noise) = (0.0, noise(5));
    let readings = with(pump(4_200, shifts), |name, row, speed| {
        (name == "speed").then(|| {
            let waste = if (3_720..3_880).contains(&row) { 1.5 } else { 1.0 };
            total = if row == 3_250 {
                0.0
            } else {
                total + waste * speed / 1_400.0 * (1.0 + noise(0.01))
            };
            reading("energy", row, total)
        })
    });
    let alert = the_alert(&alerts(readings), "energy", 3_720..3_740);
    let energy = &alert[0].alert().unwrap().suspects()[0];
    assert!(energy.to_string().starts_with("energy gains "), "{energy}");
    assert!((energy.seen() / 5_400.0 - 1.0).abs() < 0.05, "{energy}");
}

#[test]
fn a_machine_with_one_sensor_has_that_sensors_alerts() {
    let mut noise = noise(6);
    let mut readings: Vec<_> =
        (0..4_000).map(|row| reading("level", row, 50.0 + noise(1.0))).collect();
    assert_eq!(lines(&alerts(readings.clone())), "");
    alter(&mut readings, "level", 3_500..3_540, |_, level| level + 15.0);
    the_alert(&alerts(readings), "level", 3_500..3_505);
}

#[test]
fn one_wild_value_among_unrelated_sensors_is_an_alert() {
    let mut noise = noise(7);
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let rows = (0..3_200).flat_map(|row| names.map(|name| (name, row)));
    let mut readings: Vec<_> = rows.map(|(name, row)| reading(name, row, noise(1.0))).collect();
    alter(&mut readings, "c", 3_100..3_101, |_, _| 1e300);
    the_alert(&alerts(readings), "c", 3_100..3_101);
}

#[test]
fn a_silence_is_an_alert_that_closes_when_the_sensor_is_back() {
    let mut readings = pump(3_400, shifts);
    readings
        .retain(|it| it.sensor().name() != "flow" || !(3_110..3_180).contains(&row_of(it.time())));
    let sensors =
        Detect::new(|_| Ok(Adaptive::default())).silence(|_| Some(Duration::from_secs(20)));
    let pipeline = Pipeline::builder().tick(Duration::from_secs(5)).by_machine();
    let mut rows = Vec::new();
    pipeline.operator(Alerts::new(sensors)).run(source::iter(readings), &mut rows).unwrap();
    let alert = the_alert(&alerts_from(LEARNT, &rows), "flow", 3_129..3_140);
    assert!((3_180..3_230).contains(&row_of(alert.last().unwrap().time())), "{}", lines(&[alert]));
}
