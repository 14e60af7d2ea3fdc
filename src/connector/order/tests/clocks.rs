//! Wild timestamps, gaps and jumps.

use super::*;

fn is_in_arrival_order(outcome: &Outcome, count: usize) -> bool {
    outcome.values().into_iter().eq((0..count).map(|n| n as f64))
}

#[test]
fn a_wild_row_is_counted_and_moves_no_clock() {
    for wild in [YEAR_2099, YEAR_1970, 365 * DAY, -365 * DAY] {
        for at in [1, 2, 20, 39] {
            let input = rows("m", (0..40).map(|row| if row == at { wild } else { row }));
            for outcome in every_way(&input) {
                assert_eq!(outcome.counts(), [0, 2, 0, 0], "{wild} in row {at}");
                assert_eq!(outcome.report.first_wild().map(second), Some(wild));
                assert!(outcome.report.is_in_order() && is_in_arrival_order(&outcome, 80));
                for (reading, row) in outcome.readings.iter().zip((0..80).map(|n| n / 2)) {
                    assert_eq!(second(reading.clock()), row - i64::from(row == at));
                }
            }
        }
    }
}

#[test]
fn a_wild_first_row_is_found_out() {
    for wild in [YEAR_2099, YEAR_1970, 365 * DAY, -365 * DAY, DAY] {
        let input = rows("m", [wild].into_iter().chain(1..40));
        let [pipe, rest @ ..] = every_way(&input);
        assert_eq!(pipe.counts(), [0, 2, 0, 0], "{wild}");
        assert!(pipe.readings[4..].iter().all(|reading| reading.clock() == reading.time()));
        for outcome in rest {
            assert_eq!(outcome.counts(), [0, 2, 0, 0], "{wild}");
            assert!(outcome.report.is_in_order() && is_in_arrival_order(&outcome, 80));
            assert!(outcome.readings.iter().all(|it| (1..40).contains(&second(it.clock()))));
        }
    }
}

#[test]
fn a_row_that_is_a_day_ahead_makes_nothing_late() {
    let input = rows("m", (0..40).map(|row| if row == 20 { DAY } else { row }));
    let [pipe, rest @ ..] = every_way(&input);
    assert_eq!(pipe.counts(), [0, 2, 0, 0]);
    for outcome in rest {
        assert_eq!(outcome.counts(), [0, 2, 0, 0]);
        assert!(outcome.readings.iter().all(|reading| second(reading.clock()) < 40));
    }
}

#[test]
fn a_clock_that_is_stuck_at_1970_for_a_while_is_no_jump() {
    let input = rows("m", (0..20).chain([YEAR_1970; 10]).chain(30..40));
    for outcome in every_way(&input) {
        assert_eq!(outcome.counts(), [0, 20, 0, 0]);
    }
}

#[test]
fn gaps_and_irregular_sampling_raise_no_noise() {
    let mut random = fastrand::Rng::with_seed(1);
    let irregular = (0..500).scan(0, |now, _| {
        *now += [0, 1, 300, 300, 300, 7_200, 9 * DAY][random.usize(..7)];
        Some(*now)
    });
    let weekend = (0..50).chain(2 * DAY..2 * DAY + 50).chain([30 * DAY]);
    let monthly = (0..50).map(|month| month * 31 * DAY);
    for input in [rows("m", irregular), rows("m", weekend), rows("m", monthly)] {
        for outcome in every_way(&input) {
            assert_eq!(outcome.readings, input);
            assert_eq!(outcome.report, OrderReport::default());
        }
    }
    for outcome in every_way(&rows("m", (0..20).map(|year| year * 365 * DAY))) {
        assert_eq!(outcome.counts(), [0; 4]);
    }
}

#[test]
fn a_lasting_jump_resets_the_clock_with_one_warning() {
    for jump in [YEAR_2099, YEAR_1970, -DAY, -3_600] {
        let input = rows("m", (0..30).chain(jump + 30..jump + 60));
        for outcome in every_way(&input) {
            assert_eq!(outcome.counts(), [0, 0, 1, 1], "{jump}");
            assert!(is_in_arrival_order(&outcome, 120));
            assert_eq!(outcome.readings[64..], input[64..]);
            assert_eq!(outcome.report.is_in_order(), jump > 0);
        }
    }
}

#[test]
fn an_input_sorted_by_sensor_has_nothing_late() {
    for length in [3, 500] {
        let series = |name| (0..length).map(move |row| reading("m", name, row * 10));
        let input = numbered(["a", "b", "c"].into_iter().flat_map(series));
        for outcome in every_way(&input) {
            assert_eq!((outcome.counts(), &outcome.readings), ([0; 4], &input));
            assert!(!outcome.report.is_in_order());
        }
        assert_eq!(run(PIPE, &input, Lateness::All).readings, sorted(&input));
    }
}

#[test]
fn one_off_machines_make_way_for_those_that_keep_sending() {
    let mut input = Vec::new();
    for n in 0..MAX_MACHINES as i64 * 3 / 2 {
        input.push(reading(&n.to_string(), "a", n / 1_000));
        if n % 1_000 == 0 {
            input.push(reading("steady", "a", n / 1_000));
        }
    }
    input.push(reading("steady", "a", 140));
    // The first was forgotten, so it cannot be late.
    input.push(reading("0", "a", -5));
    let (out, source) = while_open(&input, seconds(0));
    assert_eq!((out, source.report().late()), (input, 1));
}
