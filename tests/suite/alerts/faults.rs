//! What raises an alert and what does not, and an alert's life.

use streamlearner::model::{AdaptiveSettings, AlertStatus, MachineFinding, Reason};

use super::rig::{
    LEARNT, alerts, alerts_from, alter, lines, noise, pump, reading, row_of, rows_with, shifts,
    the_alert,
};

#[test]
fn starts_stops_a_weekend_and_changes_of_recipe_raise_nothing() {
    let with_weekend = |row| if (3_400..4_500).contains(&row) { 0.0 } else { shifts(row) };
    let mut readings = pump(5_500, with_weekend);
    assert_eq!(lines(&alerts(readings.clone())), "");
    readings.retain(|reading| reading.sensor().name() != "setpoint");
    assert_eq!(lines(&alerts(readings)), "", "with no set point to tell of them");
}

#[test]
fn a_broken_relation_is_one_alert_through_a_stop_though_every_value_is_usual() {
    let mut readings = pump(4_200, shifts);
    // From full speed through a stop and two recipes, the flow is never above its usual range.
    alter(&mut readings, "flow", 3_330..3_750, |_, flow| 0.8 * flow);
    let alert = the_alert(&alerts(readings), "flow", 3_330..3_345);

    let opened = alert[0].alert().unwrap();
    let flow = &opened.suspects()[0];
    assert!((flow.seen() - 96.0).abs() < 3.0 && (flow.expected().unwrap() - 120.0).abs() < 3.0);
    let (seen, expected) = (flow.seen().round(), flow.expected().unwrap().round());
    let start = format!("flow is {seen}, but {expected} is usual when ");
    assert!(opened.explanation().starts_with(&start), "{}", opened.explanation());

    let last = alert.last().unwrap();
    assert_eq!(last.alert().unwrap().status(), AlertStatus::Closed(Reason::Recovered));
    assert!((3_750..3_900).contains(&row_of(last.time())), "{}", lines(&[alert]));
}

#[test]
fn slow_wear_is_not_learnt_and_its_alert_is_updated_as_it_worsens() {
    let frozen = AdaptiveSettings::default().with_training(LEARNT as usize).unwrap();
    for settings in [AdaptiveSettings::default(), frozen] {
        let mut readings = pump(6_000, shifts);
        let wear = |row: i64, value: f64| value * (1.0 + (row - LEARNT) as f64 / 3_000.0);
        alter(&mut readings, "vibration", LEARNT..6_000, wear);
        let alerts = alerts_from(LEARNT, &rows_with(settings, readings));
        let alert = the_alert(&alerts, "vibration", LEARNT..3_700);
        let statuses: Vec<_> = alert.iter().map(|row| row.alert().unwrap().status()).collect();
        assert!(statuses.contains(&AlertStatus::Updated) && statuses.len() < 12, "{statuses:?}");
        assert_eq!(statuses.last(), Some(&AlertStatus::Closed(Reason::InputEnded)));
        assert!(alert.is_sorted_by(|a, b| a.score() <= b.score()));
    }
}

#[test]
fn an_alert_is_updated_when_the_fault_spreads() {
    let mut readings = pump(3_400, shifts);
    alter(&mut readings, "flow", 3_110..3_400, |_, flow| 0.85 * flow);
    alter(&mut readings, "vibration", 3_170..3_400, |_, vibration| 1.8 * vibration);
    let alert = the_alert(&alerts(readings), "flow", 3_110..3_130);
    let names =
        |row: &&MachineFinding| row.sensors().iter().any(|sensor| sensor.name() == "vibration");
    let update = alert.iter().find(names).unwrap();
    assert_eq!(update.alert().unwrap().status(), AlertStatus::Updated);
    assert!((3_170..3_300).contains(&row_of(update.time())));
}

#[test]
fn a_trip_is_one_alert_and_not_one_for_each_sensor() {
    let tripping = |row| if (3_250..3_330).contains(&row) { 0.0 } else { shifts(row).max(1_000.0) };
    let alerts = alerts(pump(4_000, tripping));
    let is_prompt = |alert: &[MachineFinding]| (3_250..3_255).contains(&row_of(alert[0].time()));
    assert!(alerts.len() == 1 && is_prompt(&alerts[0]), "{}", lines(&alerts));
    let closed = alerts[0].last().unwrap().alert().unwrap();
    assert!(closed.status() == AlertStatus::Closed(Reason::Recovered) && closed.incidents() > 0);
}

#[test]
fn an_old_alert_does_not_hide_a_new_event() {
    let mut readings = pump(4_000, shifts);
    alter(&mut readings, "vibration", 3_010..4_000, |_, vibration| 1.3 * vibration);
    alter(&mut readings, "pressure", 3_750..3_760, |_, pressure| 8.0 * pressure);
    let alerts = alerts(readings);
    assert_eq!(alerts.len(), 2, "{}", lines(&alerts));
    the_alert(&alerts[..1], "vibration", 3_010..3_100);
    the_alert(&alerts[1..], "pressure", 3_750..3_755);
}

#[test]
fn a_sensor_that_is_stuck_at_a_plausible_value_is_an_alert() {
    let mut readings = pump(3_900, |row| if row < 3_100 { shifts(row) } else { 1_400.0 });
    alter(&mut readings, "pressure", 3_200..3_900, |_, _| 6.0);
    the_alert(&alerts(readings), "pressure", 3_200..3_500);
}

#[test]
fn each_recipe_may_have_a_relation_of_its_own() {
    let (mut noise, mut speed, mut readings) = (noise(2), 60.0, Vec::new());
    for row in 0..4_000 {
        speed += (60.0 - speed) / 30.0 + noise(1.5);
        let recipe = (row / 150 % 2) as usize;
        let values = [
            ("recipe", recipe as f64),
            ("speed", speed),
            ("torque", speed * [1.0, 1.6][recipe] + noise(0.5)),
            ("output", speed * [3.0, 2.0][recipe] + noise(1.0)),
            ("power", speed * speed / 50.0 + noise(0.5)),
        ];
        readings.extend(values.map(|(name, value)| reading(name, row, value)));
    }
    assert_eq!(lines(&alerts(readings.clone())), "");
    // The torque of the other recipe.
    alter(&mut readings, "torque", 3_320..3_440, |_, torque| 1.6 * torque);
    the_alert(&alerts(readings), "torque", 3_320..3_335);
}

#[test]
fn a_change_that_lasts_is_accepted_unless_learning_has_stopped() {
    let mut readings = pump(7_500, shifts);
    alter(&mut readings, "flow", 3_110..7_500, |_, flow| 0.8 * flow);
    let frozen = AdaptiveSettings::default().with_training(LEARNT as usize).unwrap();
    for (settings, reason) in
        [(AdaptiveSettings::default(), Reason::Accepted), (frozen, Reason::InputEnded)]
    {
        let alerts = alerts_from(LEARNT, &rows_with(settings, readings.clone()));
        let alert = the_alert(&alerts, "flow", 3_110..3_125);
        assert_eq!(alert.last().unwrap().alert().unwrap().status(), AlertStatus::Closed(reason));
    }
}

#[test]
fn the_sensors_that_a_faulty_one_misleads_are_not_blamed() {
    for sensor in ["speed", "flow", "pressure"] {
        let mut readings = pump(LEARNT + 500, shifts);
        alter(&mut readings, sensor, LEARNT + 110..LEARNT + 290, |_, value| 0.6 * value);
        let rows = the_alert(&alerts(readings), sensor, LEARNT + 110..LEARNT + 120);
        assert!(rows.iter().all(|row| row.sensors().len() == 1), "{}", lines(&[rows]));
    }
}

#[test]
fn recipes_that_follow_no_relation_and_no_setting_become_routine() {
    let (mut noise, mut readings) = (noise(2), Vec::new());
    for row in 0..LEARNT + 1_000 {
        let recipes = [(100.0, 5.0), (0.0, 1.0), (40.0, 3.0), (70.0, 8.0)];
        let (flow, pressure) = recipes[(row / 100 % 4) as usize];
        readings.push(reading("flow", row, flow + noise(1.0)));
        readings.push(reading("pressure", row, pressure + noise(0.1)));
    }
    alter(&mut readings, "pressure", LEARNT + 650..LEARNT + 680, |_, value| value + 9.0);
    the_alert(&alerts(readings), "pressure", LEARNT + 650..LEARNT + 660);
}
