//! Small simulated machines, and the alerts that they raise. Row `n` is at second `n`.

use std::ops::Range;

use streamlearner::{
    Pipeline, Reading, Sensor, Timestamp,
    model::{Adaptive, AdaptiveSettings, AlertStatus, Alerts, Detect, MachineFinding},
    source,
};

/// By this row a [`pump`] has been through each of its modes several times.
pub(super) const LEARNT: i64 = 3_000;

pub(super) fn reading(sensor: &str, row: i64, value: f64) -> Reading {
    Reading::new(Sensor::new("m", sensor), Timestamp::from_secs(row), value)
}

pub(super) fn row_of(time: Timestamp) -> i64 {
    time.as_nanos() / 1_000_000_000
}

/// Seeded noise of about this deviation.
pub(super) fn noise(seed: u64) -> impl FnMut(f64) -> f64 {
    let mut random = fastrand::Rng::with_seed(seed);
    move |deviation| deviation * 2.0 * (random.f64() + random.f64() + random.f64() - 1.5)
}

/// The set point of a pump that has three recipes, and a stop in every fifth shift.
pub(super) fn shifts(row: i64) -> f64 {
    [1_000.0, 1_400.0, 1_200.0, 1_400.0, 0.0, 1_200.0, 1_000.0, 1_400.0, 1_000.0, 0.0]
        [(row / 100 % 10) as usize]
}

/// A pump whose sensors all follow from its set point.
pub(super) fn pump(rows: i64, set_point: impl Fn(i64) -> f64) -> Vec<Reading> {
    let (mut noise, mut speed, mut heat) = (noise(1), set_point(0), 0.0);
    let mut readings = Vec::new();
    for row in 0..rows {
        speed += 0.7 * (set_point(row) - speed);
        let load = if speed > 5.0 { speed / 1_400.0 } else { 0.0 };
        heat += (30.0 * load - heat) / 20.0;
        let values = [
            ("setpoint", set_point(row)),
            ("speed", load * (1_400.0 + noise(3.0))),
            ("flow", load * (120.0 + noise(1.0))),
            ("pressure", 1.0 + 5.0 * load * load + noise(0.03)),
            ("vibration", 0.1 + load * (2.0 + noise(0.05))),
            ("temperature", 20.0 + heat + noise(0.1)),
        ];
        readings.extend(values.map(|(name, value)| reading(name, row, value)));
    }
    readings
}

/// Has `change` rewrite the value of `sensor` in these `rows`, given the row and the value.
pub(super) fn alter(
    readings: &mut [Reading],
    sensor: &str,
    rows: Range<i64>,
    change: impl Fn(i64, f64) -> f64,
) {
    for reading in readings.iter_mut().filter(|it| it.sensor().name() == sensor) {
        let row = row_of(reading.time());
        if rows.contains(&row) {
            *reading = reading.with_value(change(row, reading.value()));
        }
    }
}

/// The rows of the alerts, with the sensors' own `adaptive` detectors and these `settings`.
pub(super) fn rows_with(settings: AdaptiveSettings, readings: Vec<Reading>) -> Vec<MachineFinding> {
    let alerts = Alerts::new(Detect::new(move |_| Ok(Adaptive::new(settings))));
    let mut rows = Vec::new();
    let pipeline = Pipeline::builder().by_machine().operator(alerts.settings(move |_| settings));
    pipeline.threads(1).run(source::iter(readings), &mut rows).unwrap();
    rows
}

/// The alerts that open from row `from` on, each as its rows.
pub(super) fn alerts_from(from: i64, rows: &[MachineFinding]) -> Vec<Vec<MachineFinding>> {
    let id = |row: &MachineFinding| row.alert().unwrap().id();
    let opened = rows.iter().filter(|row| row.alert().unwrap().status() == AlertStatus::Opened);
    let all_of = |first| rows.iter().filter(|row| id(row) == id(first)).cloned().collect();
    opened.filter(|row| row_of(row.time()) >= from).map(all_of).collect()
}

/// The alerts of a pump once it has been learnt, at the defaults.
pub(super) fn alerts(readings: Vec<Reading>) -> Vec<Vec<MachineFinding>> {
    alerts_from(LEARNT, &rows_with(AdaptiveSettings::default(), readings))
}

/// Each row of the `alerts` as a line, for the message of a failure.
pub(super) fn lines(alerts: &[Vec<MachineFinding>]) -> String {
    let line = |row: &MachineFinding| {
        let alert = row.alert().unwrap();
        format!("\n{} {:?} {}", row_of(row.time()), alert.status(), alert.explanation())
    };
    alerts.iter().flatten().map(line).collect()
}

/// Asserts that there is one alert, which opens in these `rows` and blames `sensor` most.
#[track_caller]
pub(super) fn the_alert(
    alerts: &[Vec<MachineFinding>],
    sensor: &str,
    rows: Range<i64>,
) -> Vec<MachineFinding> {
    let is_right = |alert: &[MachineFinding]| {
        rows.contains(&row_of(alert[0].time())) && alert[0].sensors()[0].name() == sensor
    };
    assert!(alerts.len() == 1 && is_right(&alerts[0]), "{}", lines(alerts));
    alerts[0].clone()
}
