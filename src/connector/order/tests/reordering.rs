//! Lateness and sorting, against a plain sort.

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use super::*;

/// Rows of (machine, step in time, delay), as they arrive when each is delayed so.
fn delayed(script: &[(usize, i64, i64)], offset: impl Fn(usize) -> i64) -> Vec<Reading> {
    let mut now = 0;
    let mut arrivals = Vec::from_iter(script.iter().map(|&(machine, step, delay)| {
        now += step;
        (now + delay, rows(&machine.to_string(), [now + offset(machine)]))
    }));
    arrivals.sort_by_key(|(arrival, _)| *arrival);
    numbered(arrivals.into_iter().flat_map(|(_, row)| row))
}

fn of_machine(readings: &[Reading], machine: usize) -> Vec<Reading> {
    let name = machine.to_string();
    readings.iter().filter(|reading| reading.sensor().machine() == name).cloned().collect()
}

fn reversed_rows(readings: &[Reading], width: usize) -> Vec<Reading> {
    readings.chunks(width).rev().flatten().cloned().collect()
}

fn any_time() -> impl Strategy<Value = i64> {
    prop_oneof![
        12 => 0..60_i64,
        3 => -3 * DAY..3 * DAY,
        1 => YEAR_2099..YEAR_2099 + 5,
        1 => Just(YEAR_1970),
        1 => prop_oneof![Just(i64::MIN / 2), Just(i64::MAX / 2)],
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn machines_on_one_clock_come_out_as_sorted(
        script in vec((0..5_usize, prop_oneof![9 => 0..3_i64, 1 => 0..DAY], 0..=5_i64), 1..120),
        origin in prop_oneof![Just(PIPE), Just(FILE)],
    ) {
        let input = delayed(&script, |_| 0);
        let outcome = run(origin, &input, seconds(5));
        prop_assume!(outcome.report.newest_first() == 0 && outcome.warnings.is_empty());
        prop_assert_eq!(outcome.readings, sorted(&input));
        prop_assert_eq!(outcome.report, OrderReport::default());
    }

    #[test]
    fn machines_on_their_own_clocks_each_come_out_as_sorted(
        delays in vec(0..=5_i64, 100..200),
        offsets in vec(prop_oneof![-9..9_i64, -900 * DAY..900 * DAY], 4),
    ) {
        let script = delays.iter().zip(0..).map(|(&delay, n)| (n % 4, (n % 4 == 0).into(), delay));
        let input = delayed(&Vec::from_iter(script), |machine| offsets[machine]);
        let outcome = run(PIPE, &input, seconds(5));
        prop_assert_eq!(outcome.counts(), [0; 4]);
        for machine in 0..4 {
            let expected = sorted(&of_machine(&input, machine));
            prop_assert_eq!(of_machine(&outcome.readings, machine), expected);
        }
    }

    #[test]
    fn whatever_the_times_nothing_is_lost_and_a_restored_run_goes_on_alike(
        script in vec((0..3_usize, 0..2_usize, any_time()), 1..80),
        origins in vec(prop_oneof![Just(PIPE), Just(FILE)], 2),
        lateness in prop_oneof![
            (0..9_u64).prop_map(seconds), Just(Lateness::All), Just(Duration::MAX.into())
        ],
    ) {
        let make = |&(m, s, time): &(usize, usize, _)| reading(&m.to_string(), ["a", "b"][s], time);
        let input = numbered(script.iter().map(make));
        let (first, second) = input.split_at(input.len() / 2);
        let inputs = [(origins[0], first), (origins[1], second)];
        let outcome = run_all(&inputs, lateness);

        let mut values = outcome.values();
        values.sort_by(f64::total_cmp);
        prop_assert!(values.into_iter().eq(input.iter().map(Reading::value)));
        if lateness == Lateness::All {
            prop_assert!(outcome.readings.is_sorted_by_key(Reading::time));
        }

        let fresh = || InOrder::new(Script::new(&inputs)).max_lateness(lateness);
        let (mut source, mut restored) = (fresh(), Vec::new());
        while fill(&mut source, 3, &mut restored).unwrap() != Flow::End {
            let saved = source.save().unwrap();
            source = fresh();
            source.restore(&saved).unwrap();
        }
        prop_assert_eq!(restored, outcome.readings);
    }

    #[test]
    fn a_newest_first_file_comes_out_as_the_oldest_first_one(
        script in vec((0..3_usize, 0..3_i64, Just(0)), 20..100),
        long: bool,
        lateness in prop_oneof![Just(seconds(0)), Just(seconds(2)), Just(Lateness::All)],
    ) {
        let input = delayed(&script, |_| 0);
        let backwards = reversed_rows(&input, if long { 1 } else { 2 });
        let outcome = run(Origin { long, ..FILE }, &backwards, lateness);
        prop_assert_eq!((outcome.counts(), outcome.report.newest_first()), ([0; 4], 1));
        prop_assert_eq!(outcome.readings, input);
    }
}

#[test]
fn a_reading_later_than_allowed_keeps_its_place_and_is_counted() {
    let input = rows("m", [1, 2, 5, 3, 4]);
    for (lateness, order, late) in
        [(0, [1, 2, 5, 3, 4], 4), (1, [1, 2, 4, 5, 3], 2), (2, [1, 2, 3, 4, 5], 0)]
    {
        let outcome = run(PIPE, &input, seconds(lateness));
        assert!(outcome.readings.iter().step_by(2).map(|it| second(it.time())).eq(order));
        assert_eq!((outcome.counts(), outcome.report.is_in_order()), ([late, 0, 0, 0], late == 0));
        assert_eq!(outcome.report.worst_lateness().as_secs(), if late == 0 { 0 } else { 2 });
    }
}

#[test]
fn each_of_several_files_is_turned_by_itself() {
    let (a, b, later) = (rows("a", 0..30), rows("b", 0..30), rows("a", 29..60));
    let [back_a, back_b, back_later] = [&a, &b, &later].map(|file| reversed_rows(file, 2));
    let read = |files: [&[Reading]; 2]| run_all(&files.map(|it| (FILE, it)), seconds(0)).readings;
    for files in [[&back_a, &back_b], [&a, &back_b], [&back_a, &b]] {
        assert_eq!(read(files.map(Vec::as_slice)), [&a[..], &b].concat());
    }
    assert_eq!(read([&back_a, &back_later]), [&a[..], &later].concat());
    assert_eq!(read([&back_later, &back_a]), [&a[..], &later].concat());
}

#[test]
fn a_pipe_that_comes_newest_first_gets_one_warning_and_is_not_held() {
    let input = rows("m", (0..200).rev().map(|day| day * DAY));
    let outcome = run(PIPE, &input, seconds(0));
    assert_eq!(outcome.counts(), [398, 0, 0, 1]);
    assert!(outcome.warnings[0].contains("newest first"));
    assert_eq!(while_open(&input[..6], seconds(0)).0, input[..6]);
}

#[test]
fn a_pipe_holds_a_reading_just_for_the_lateness_or_until_it_goes_quiet() {
    let input = rows("m", 1..=5);
    let (mut out, mut source) = while_open(&input, seconds(2));
    for expected in [6, 6, 6, 10] {
        assert_eq!(out, input[..expected]);
        fill(&mut source, 100, &mut out).unwrap();
    }
}

#[test]
fn a_silent_machine_holds_up_nothing_for_long() {
    for offset in [0, -DAY, DAY] {
        let input = [rows("silent", [offset]), rows("m", 0..20)].concat();
        let (out, _) = while_open(&input, seconds(2));
        assert_eq!(out.len(), input.len() - 4, "{offset}");
    }
    let one_offs = Vec::from_iter((0..2_000).map(|n| reading(&n.to_string(), "a", n)));
    assert!(while_open(&one_offs, seconds(2)).0.len() > 1_700);
}

#[test]
fn holding_too_much_is_refused_by_flag() {
    let (forwards, backwards) = (rows("m", 0..100), rows("m", (0..100).rev()));
    let read = |input: &[Reading], lateness, limit| {
        let script = Script::new(&[(FILE, input)]);
        let mut source = InOrder::new(script).max_lateness(lateness).max_held(limit);
        while fill(&mut source, 5, &mut Vec::new())? != Flow::End {}
        Ok::<_, Error>(())
    };
    for (input, lateness) in
        [(&forwards, Lateness::All), (&forwards, seconds(100)), (&backwards, seconds(0))]
    {
        assert!(read(input, lateness, 199).unwrap_err().to_string().contains("--max-held"));
        read(input, lateness, 200).unwrap();
    }
    read(&forwards, seconds(0), 1).unwrap();
}
