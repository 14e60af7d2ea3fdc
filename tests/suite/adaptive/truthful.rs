//! What scores and incidents say is so.

use fastrand::Rng;
use streamlearner::{
    Cause, Detector,
    model::{Adaptive, AdaptiveSettings, Reason},
};

use super::signals::{
    Rows, assert_none, every, incidents_in, normal, only_incident, sample, series, sine, when,
    without_history,
};

fn scores(values: &[f64]) -> Vec<f64> {
    let mut model = Adaptive::default();
    let score = |(at, &value)| model.observe(sample(at, value)).map_or(0.0, |it| it.score());
    values.iter().enumerate().map(score).collect()
}

#[test]
fn a_shift_is_one_incident_with_a_high_score_until_it_ends() {
    let rows =
        every(1, 1, 5_000, &|at, random| normal(random) + 8.0 * when((2_000..4_500).contains(&at)));
    let [_, closed] = only_incident(1_000, 2_000..2_001, &rows);
    assert_eq!(closed.reason(), Some(Reason::Recovered));
    assert!(closed.duration().as_secs() >= 2_499, "{closed:?}");
    let values: Vec<_> = rows.iter().map(|row| row.1).collect();
    assert!(scores(&values)[2_000..4_500].iter().all(|&score| score >= 0.5));
}

#[test]
fn a_pattern_that_was_shifted_for_a_while_has_recovered() {
    for seed in 0..8 {
        let rows = every(1, seed, 500, &|at, random| {
            95.0 * when(at % 2 == 1) + 146.0 * when((230..310).contains(&at)) + 0.3 * normal(random)
        });
        assert_eq!(only_incident(200, 230..231, &rows)[1].reason(), Some(Reason::Recovered));
    }
}

#[test]
fn an_event_on_top_of_a_fault_does_not_make_the_fault_normal() {
    let rows = every(1, 1, 3_000, &|at, random| {
        normal(random) + 12.0 * when(at >= 2_000) + 60.0 * when(at == 2_500)
    });
    let mut reasons: Vec<_> = incidents_in(Adaptive::default(), &rows);
    reasons.retain(|incident| incident.start_index() >= 2_000);
    let reasons: Vec<_> = reasons.iter().filter_map(|incident| incident.reason()).collect();
    assert_eq!(reasons, [Reason::Superseded, Reason::InputEnded]);
}

#[test]
fn slow_wear_is_one_incident_that_says_for_how_long() {
    for (sign, cause) in [(1.0, Cause::Rising), (-1.0, Cause::Falling)] {
        for seed in 0..3 {
            let rows = every(600, seed, 144 * 30, &|at, random| {
                let days = (at as f64 / 144.0 - 20.0).max(0.0);
                sign * (2.0 + 0.1 * days + 0.1 * normal(random))
            });
            let [_, closed] = only_incident(1_000, 144 * 20..144 * 24, &rows);
            let why = closed.explanation();
            assert_eq!((closed.reason(), why.cause()), (Some(Reason::InputEnded), cause));
            assert!((8.0..=11.0).contains(&(why.seen() / 86_400.0)), "{why}");
            assert!(why.to_string().ends_with(" days."), "{why}");
        }
    }
}

/// A pump on two shifts, with a set point for each, as one of its sensors sees it.
fn shifts(seed: u64, days: usize, sensor: impl Fn(f64, &mut Rng) -> f64) -> Rows {
    every(300, seed, 288 * days, &|at, random| {
        let is_running = at / 288 % 7 < 5 && (72..264).contains(&(at % 288));
        let set_point = Rng::with_seed((seed << 32) | ((at as u64 + 24) / 96)).u8(9..15);
        sensor(f64::from(set_point) * when(is_running), random)
    })
}

#[test]
fn training_raises_nothing_and_the_frozen_model_accepts_all_of_it() {
    let sensors: [fn(f64, &mut Rng) -> f64; 4] = [
        |speed, random| (100.0 * speed + 3.0 * normal(random) * when(speed > 0.0)).round(),
        |speed, random| 1.0 + speed * speed + normal(random) / (0.05 + random.f64()),
        |speed, _| speed,
        |speed, _| when(speed > 0.0),
    ];
    for (seed, sensor) in (0..).zip(sensors) {
        let once = shifts(seed, 7, sensor);
        let again = once.iter().map(|&(time, value)| (time + 7 * 86_400, value));
        let twice: Rows = once.iter().copied().chain(again).collect();
        assert_none(
            Adaptive::new(AdaptiveSettings::default().with_training(once.len()).unwrap()),
            0,
            &twice,
        );
    }
}

#[test]
fn a_frozen_models_ranges_hold_even_its_first_readings() {
    let twice = every(1, 1, 600, &|at, random| random.f64() + 9.0 * when(at % 300 == 2));
    assert_none(Adaptive::new(without_history().settings().with_training(300).unwrap()), 0, &twice);
}

#[test]
fn a_worse_event_scores_higher_and_a_first_tick_lowest() {
    let peak = |signal: &dyn Fn(bool, &mut Rng) -> f64| {
        let values = series(1, 1_400, &|at, random| signal(at >= 1_000, random));
        scores(&values).into_iter().fold(0.0, f64::max)
    };
    let tick = peak(&|after, _| 100.0 + 0.01 * when(after));
    let stuck = peak(&|after, random| normal(random) * when(!after));
    let shifts =
        [6.0, 20.0, 200.0].map(|by| peak(&|after, random| normal(random) + by * when(after)));
    assert!(tick == 0.5 && tick < stuck && tick < shifts[0], "{tick} {stuck} {shifts:?}");
    assert!(shifts.is_sorted_by(|a, b| a < b), "{shifts:?}");
}

#[test]
fn a_closed_incident_tells_its_worst_reading() {
    let mut rows = every(60, 2, 1_200, &|_, random| 20.0 + normal(random));
    for (row, value) in (1_000..).zip([30.0, 45.0, 90.0, 60.0, 35.0]) {
        rows[row].1 = value;
    }
    let [opened, closed] = only_incident(600, 1_000..1_001, &rows).map(|it| it.explanation());
    assert_eq!((opened.seen(), closed.seen()), (30.0, 90.0));
    assert!(closed.expected().is_some_and(|range| *range.end() < 25.0), "{closed}");
}

#[test]
fn expected_values_are_possible_and_only_a_pattern_has_odds() {
    let mut told = 0;
    for seed in 0..6 {
        let rows = every(60, seed, 2_500, &|at, random| {
            let burst = 3.0 * when(at % 600 > 590) * random.f64();
            (0.4 * sine(at, 70.0) + 0.03 * normal(random) + burst).max(0.0)
        });
        for why in incidents_in(Adaptive::default(), &rows).iter().map(|it| it.explanation()) {
            assert!(why.expected().is_none_or(|range| *range.start() >= 0.0), "{why}");
            assert!(why.rarity().is_none() || why.cause() == Cause::Pattern, "{why}");
            told += 1;
        }
    }
    assert!(told > 20);
}
