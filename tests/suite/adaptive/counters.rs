//! Counters, angles, and sensors that matter in one direction only.

use streamlearner::{
    Cause,
    model::{Adaptive, AdaptiveSettings, Direction},
};

use super::signals::{Rows, assert_none, every, normal, only_incident, settled, sine, when};

/// An energy meter every quarter of an hour, whose daily use is multiplied by `factor(row)`.
fn meter(factor: impl Fn(usize) -> f64) -> Rows {
    let used =
        |at, random: &mut _| (0.25 + 0.12 * sine(at, 96.0) + 0.03 * normal(random)).max(0.02);
    let mut total = 5_000.0;
    let add = |(at, (time, used)): (usize, (i64, f64))| {
        total += factor(at) * used;
        (time, (total * 100.0).round() / 100.0)
    };
    every(900, 1, 2_500, &used).into_iter().enumerate().map(add).collect()
}

fn changed(mut rows: Rows, change: impl Fn(usize, f64) -> f64) -> Rows {
    rows.iter_mut().enumerate().for_each(|(at, row)| row.1 = change(at, row.1));
    rows
}

#[test]
fn a_counter_is_judged_by_its_rate_whichever_way_it_counts() {
    for sign in [1.0, -1.0] {
        let tripled = meter(|at| sign * if (2_020..2_044).contains(&at) { 3.0 } else { 1.0 });
        let why = only_incident(400, 2_020..2_024, &tripled)[0].explanation();
        assert_eq!(why.cause(), Cause::Rate);
        assert!((3.0..6.0).contains(&(sign * why.seen())), "it is told by the hour: {why}");
    }
    only_incident(400, 2_020..2_030, &meter(|at| when(!(2_020..2_068).contains(&at))));
}

#[test]
fn a_counter_that_keeps_one_rate_is_stuck_only_when_it_stops() {
    let hours = every(60, 2, 3_000, &|at, _| 1_000.0 + at.min(2_500) as f64 / 60.0);
    only_incident(0, 2_501..2_502, &hours);
}

#[test]
fn a_gap_in_a_counter_is_no_burst() {
    let mut rows = meter(|_| 1.0);
    rows.drain(2_000..2_040);
    assert_none(Adaptive::default(), 400, &rows);
}

#[test]
fn resets_and_wraps_become_routine_but_dropouts_do_not() {
    let rows = meter(|_| 1.0);
    let midnights = changed(rows.clone(), |at, total| total - rows[at / 96 * 96].1);
    assert_none(Adaptive::default(), 400, &midnights);
    assert_none(Adaptive::default(), 400, &changed(rows.clone(), |_, total| total % 50.0));

    let dropouts = changed(rows, |at, total| total * when(at % 700 < 698));
    let found = settled(Adaptive::default(), 400, &dropouts);
    assert_eq!(found.iter().map(|it| it[0].start_index()).collect::<Vec<_>>(), [698, 1_398, 2_098]);
}

#[test]
fn a_wrap_that_the_user_names_is_nothing_from_the_first() {
    let wrapping = |turn| Adaptive::new(AdaptiveSettings::default().with_wraps_at(turn).unwrap());
    assert_none(wrapping(512.0), 400, &changed(meter(|_| 1.0), |_, total| total % 512.0));

    let heading = |at, random: &mut _| {
        (352.0 + 2.0 * normal(random) + 6.0 * when(at % 500 == 499) + 40.0 * when(at == 2_700))
            % 360.0
    };
    let found = settled(wrapping(360.0), 1_600, &every(600, 1, 3_000, &heading));
    let [[opened, _]] = &found[..] else { panic!("{found:?}") };
    let why = opened.explanation();
    let (low, high) = why.expected().unwrap().into_inner();
    assert!((25.0..40.0).contains(&why.seen()), "{why}");
    assert!([low, high].iter().all(|end| (0.0..360.0).contains(end)), "{why}");
}

#[test]
fn a_direction_leaves_out_the_other_and_the_return_from_it() {
    let rows = every(60, 2, 3_000, &|at, random| {
        let during = |start| when((start..start + 20).contains(&at));
        100.0 + 4.0 * normal(random) - 70.0 * during(1_500) + 70.0 * during(2_500)
    });
    for (direction, row) in [(Direction::Up, 2_500), (Direction::Down, 1_500)] {
        let model = Adaptive::new(AdaptiveSettings::default().with_direction(direction));
        let found = settled(model, 600, &rows);
        assert_eq!(found.iter().map(|it| it[0].start_index()).collect::<Vec<_>>(), [row]);
    }
}

#[test]
fn a_meter_that_ticks_about_once_an_hour_has_no_odd_hours() {
    for seed in 0..3 {
        let mut rows = every(900, seed, 4_000, &|at, random| {
            0.25 + 0.12 * sine(at, 96.0) + 0.03 * normal(random)
        });
        let mut total = 0.0;
        for (_, value) in &mut rows {
            total += *value;
            *value = total.floor();
        }
        assert_none(Adaptive::default(), 1_000, &rows);
    }
}
