//! What the sensors of a pump show, in hundredths of their units. All follow from its set point.

use super::{
    FaultKind,
    signal::{gaussian, random, wave},
};

/// A pump's sensors. A machine with more has several pumps.
pub(super) const SENSORS: [&str; 8] =
    ["setpt", "speed", "flow", "press", "current", "vibr", "temp", "ambient"];

/// The kinds of fault in their rotation, each with its sensor and how many rows it lasts.
pub(super) const FAULTS: [(FaultKind, usize, u64); 4] = [
    (FaultKind::Decoupled, 2, 400),
    (FaultKind::Wear, 5, 700),
    (FaultKind::Stuck, 3, 400),
    (FaultKind::Decoupled, 4, 200),
];

/// The set point changes after this many rows, to one of the recipes. Every sixth shift is a stop.
const SHIFT: u64 = 120;
const RECIPES: [i64; 4] = [900, 1_100, 1_300, 1_450];
const FULL_SPEED: i64 = 1_450;

/// A name such as `flow_1`, in which the number is the pump's.
pub(super) fn name(sensor: usize) -> String {
    format!("{}_{}", SENSORS[sensor % SENSORS.len()], sensor / SENSORS.len() + 1)
}

/// The value in `row` of a `sensor` of the machine whose random seed is `key`.
pub(super) fn value(key: u64, sensor: usize, row: u64) -> i64 {
    let pump = random(!key, (sensor / SENSORS.len()) as u64);
    let noise = |deviation| gaussian(random(random(key, sensor as u64), row), deviation);
    // In thousandths of full speed.
    let load = lagged(pump, row, 2) * 10 / FULL_SPEED;
    let running = |value: i64| if load > 0 { value } else { 0 };
    let ambient = 2_000 + wave((row + (pump >> 48)) % 1_000, 1_000, 200);
    match sensor % SENSORS.len() {
        0 => 100 * set_point(pump, row / SHIFT),
        1 => running(load * FULL_SPEED / 10 + noise(300)).max(0) / 100 * 100,
        2 => 12 * load + noise(load / 10),
        3 => 100 + load * load / 2_000 + noise(3),
        4 => running(800 * load / 1_000 + load * load * 34 / 10_000 + noise(load / 25)),
        5 => 5 + load / 4 + noise(1 + load / 120),
        6 => ambient + lagged(pump, row, 16) / 50 + noise(15),
        _ => ambient + noise(10),
    }
}

/// The value in `row` under a fault that lasts for `rows`.
pub(super) fn faulty_value(
    key: u64,
    sensor: usize,
    row: u64,
    kind: FaultKind,
    rows: &std::ops::Range<u64>,
) -> i64 {
    let healthy = value(key, sensor, row);
    match kind {
        FaultKind::Stuck => value(key, sensor, rows.start - 1),
        FaultKind::Wear => {
            healthy + healthy * (row - rows.start) as i64 / (2 * (rows.end - rows.start) as i64)
        }
        _ => healthy * 4 / 5,
    }
}

fn set_point(pump: u64, shift: u64) -> i64 {
    // Each round of six shifts has all the recipes, in an order of its own.
    let round = random(pump, shift / 6);
    let recipe = (round % 4 + shift % 6 * (1 + 2 * (round >> 63))) % 4;
    if (shift + pump % 6) % 6 == 5 { 0 } else { RECIPES[recipe as usize] }
}

/// The set point in hundredths, of whose latest step a share of one in `span` is made up each row.
fn lagged(pump: u64, row: u64, span: i64) -> i64 {
    let shift = row / SHIFT;
    let [before, now] = [shift.saturating_sub(1), shift].map(|it| 100 * set_point(pump, it));
    now + (0..=row % SHIFT).fold(before - now, |left, _| left * (span - 1) / span)
}
