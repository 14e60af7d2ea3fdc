//! Gaps, tags sent on change, and the calendar.

use fastrand::Rng;
use streamlearner::{Cause, model::Adaptive};

use super::signals::{Rows, assert_none, every, normal, only_incident, sine, when};

const DAY: usize = 96;
const WEEK: usize = 7 * DAY;

#[test]
fn a_gap_is_no_jump() {
    for (missing, noise) in [(1, 0.01), (3, 0.01), (20, 0.02), (96, 0.025), (400, 0.025)] {
        let mut rows = every(300, 1, 5_000, &|at, random| sine(at, 288.0) + noise * normal(random));
        for start in [4_400, 3_700, 2_700, 1_700] {
            rows.drain(start..start + missing);
        }
        assert_none(Adaptive::default(), 900, &rows);
    }
}

/// A row for each switch of a pump, which runs and rests for about `seconds(row)`.
fn switches(rows: usize, seconds: impl Fn(usize) -> f64) -> Rows {
    let (mut random, mut time) = (Rng::with_seed(1), 0);
    let mut switch = |row| {
        let now = time;
        time += (seconds(row) * (0.9 + 0.2 * random.f64())) as i64;
        (now, when(row % 2 == 0))
    };
    (0..rows).map(&mut switch).collect()
}

#[test]
fn a_tag_sent_on_change_is_judged_by_its_intervals_after_a_few_readings() {
    for (row, odd) in [(20, 36_000.0), (21, 36_000.0), (20, 20.0), (700, 3_000.0)] {
        let rows = switches(row + 30, |at| if at == row { odd } else { [600.0, 1_800.0][at % 2] });
        let [opened, _] = only_incident(0, row as u64 + 1..row as u64 + 2, &rows);
        assert_eq!(opened.explanation().cause(), Cause::Duration);
    }
    let rows = switches(50, |at| if at == 30 { 36_000.0 } else { 600.0 });
    assert_eq!(only_incident(0, 31..32, &rows)[0].explanation().cause(), Cause::Duration);
}

#[test]
fn a_polled_state_is_judged_by_how_long_it_lasts() {
    let usual = |at| when(at % 45 < 15);
    let too_long = every(60, 1, 1_500, &|at, _| usual(at).max(when((900..1_000).contains(&at))));
    let [_, closed] = only_incident(400, 915..935, &too_long);
    assert!(closed.duration().as_secs() > 60 * 60, "{closed:?}");
    let too_short = every(60, 1, 1_500, &|at, _| usual(at) * when(!(902..915).contains(&at)));
    only_incident(400, 902..904, &too_short);
}

/// Every quarter of an hour: 80 on working days from 8 to 18, else 20, unless `is_swapped`.
fn office(weeks: usize, is_swapped: impl Fn(usize) -> bool) -> Rows {
    every(900, 1, weeks * WEEK, &|at, random| {
        let is_open = at % WEEK < 5 * DAY && (32..72).contains(&(at % DAY));
        20.0 + 60.0 * when(is_open != is_swapped(at)) + 2.0 * normal(random)
    })
}

#[test]
fn weekends_are_quiet() {
    assert_none(Adaptive::default(), 2 * WEEK as u64, &office(6, |_| false));
}

#[test]
fn a_stop_on_a_working_day_and_a_run_on_sunday_are_reported_at_once() {
    // The whole day's stop, and the Saturday shift, have the shapes of other days.
    for (day, quarters) in [(2, 40..72), (2, 32..72), (6, 88..96), (5, 32..72)] {
        let start = 3 * WEEK + day * DAY + quarters.start;
        let rows = office(5, |at| (start..start + quarters.len()).contains(&at));
        only_incident(2 * WEEK as u64, start as u64..start as u64 + 2, &rows);
    }
}

#[test]
fn a_nightly_job_is_normal_until_it_does_not_run() {
    let rows = every(300, 1, 288 * 12, &|at, random| {
        10.0 + 60.0 * when((72..75).contains(&(at % 288)) && at / 288 != 11) + normal(random)
    });
    let night = 11 * 288 + 72;
    let [opened, _] = only_incident(4 * 288, night..night + 12, &rows[..night as usize + 60]);
    assert_eq!(opened.explanation().cause(), Cause::Calendar);
}
