//! Synthetic faults, each on a young, a grown and an old model, over many seeds.

use fastrand::Rng;
use streamlearner::{
    Cause,
    model::{Adaptive, Incident, Reason},
};

use super::signals::{incidents, normal, series, sine, when, without_history};

/// A signal's value, given the reading's number and how long after the fault's start that is.
type Faulty<'a> = &'a dyn Fn(usize, isize, &mut Rng) -> f64;

/// For each run, the incidents from the fault's start on, with how long after it they opened.
fn runs(length: usize, signal: Faulty<'_>) -> impl Iterator<Item = Vec<(u64, Incident)>> {
    runs_of(Adaptive::default(), length, signal)
}

fn runs_of(
    model: Adaptive,
    length: usize,
    signal: Faulty<'_>,
) -> impl Iterator<Item = Vec<(u64, Incident)>> {
    let cases =
        [150, 500, 3_000].into_iter().flat_map(|start| (0..8).map(move |seed| (start, seed)));
    cases.map(move |(start, seed): (usize, u64)| {
        let value = |at: usize, random: &mut Rng| signal(at, at as isize - start as isize, random);
        let found = incidents(model.clone(), &series(seed, start + length, &value));
        let after = |it: Incident| Some((it.start_index().checked_sub(start as u64)?, it));
        found.into_iter().filter_map(after).collect()
    })
}

fn delays(run: &[(u64, Incident)]) -> Vec<u64> {
    run.iter().filter(|(_, incident)| incident.is_open()).map(|(delay, _)| *delay).collect()
}

/// Asserts that the first incident opens within `readings` and closes for `reason`, and that the
/// model settles with at most two more. Gives the causes.
#[track_caller]
fn catches(readings: u64, reason: Reason, signal: Faulty<'_>) -> Vec<Cause> {
    let cause = |run: Vec<(u64, Incident)>| {
        let delays = delays(&run);
        assert!(matches!(delays.len(), 1..=3) && delays[0] < readings, "{delays:?}");
        assert_eq!(run.len(), 2 * delays.len(), "one is still open");
        assert_eq!(run[1].1.reason(), Some(reason), "{:?}", run[1]);
        run[0].1.explanation().cause()
    };
    // A change is accepted after an hour, at one reading a second.
    runs(if reason == Reason::Accepted { 4_000 } else { 1_200 }, signal).map(cause).collect()
}

#[track_caller]
fn reports_at(expected: &[u64], signal: Faulty<'_>) {
    for run in runs(expected[expected.len() - 1] as usize + 1, signal) {
        let delays = delays(&run);
        assert!(expected.iter().all(|delay| delays.contains(delay)), "{delays:?}: {run:?}");
    }
}

#[test]
fn a_spike_opens_at_once_and_recovers() {
    for height in [-9.0, 9.0, 1e12] {
        catches(1, Reason::Recovered, &|_, t, random| normal(random) + height * when(t == 0));
    }
    catches(1, Reason::Recovered, &|_, t, _| 5.0 + when(t == 0));
}

#[test]
fn a_spike_within_the_range_of_a_wave_is_caught() {
    catches(1, Reason::Recovered, &|at, t, random| {
        sine(at, 50.0) + 0.05 * normal(random) + when(t == 0)
    });
}

#[test]
fn a_level_shift_opens_within_three_readings_and_is_accepted() {
    for height in [-7.0, 7.0, 1e3] {
        catches(3, Reason::Accepted, &|_, t, random| normal(random) + height * when(t >= 0));
    }
    for noise in [0.0, 0.01] {
        catches(3, Reason::Accepted, &|at, t, random| {
            (at % 2) as f64 + noise * normal(random) + 1.5 * when(t >= 0)
        });
    }
    catches(1, Reason::Accepted, &|_, t, _| 5.0 + when(t >= 0));
    catches(3, Reason::Accepted, &|at, t, random| {
        sine(at, 50.0) + 0.1 * normal(random) + 3.0 * when(t >= 0)
    });
}

#[test]
fn a_shift_within_the_noise_shows_in_the_averages() {
    for run in runs(100, &|_, t, random| normal(random) + 2.5 * when(t >= 0)).skip(8) {
        assert!(!run.is_empty());
    }
}

#[test]
fn a_stuck_sensor_opens_within_200_readings_and_is_never_accepted() {
    let noises: [Faulty<'_>; 2] =
        [&|_, t, random| normal(random) * when(t < 0), &|_, t, random| {
            normal(random).round() * when(t < 0)
        }];
    for run in noises.into_iter().flat_map(|noise| runs(5_000, noise)) {
        let [(delay, opened)] = &run[..] else { panic!("it is one incident, still open: {run:?}") };
        assert!(*delay < 200 && opened.explanation().cause() == Cause::Stuck, "{run:?}");
    }
    catches(200, Reason::Recovered, &|_, t, random| normal(random) * when(!(0..150).contains(&t)));
}

#[test]
fn a_sensor_that_sticks_again_is_reported_again() {
    for run in runs(3_000, &|_, t, random| normal(random) * when(t < 0 || t % 1_000 >= 400)) {
        let delays = delays(&run);
        for start in [0, 1_000, 2_000] {
            assert!(delays.iter().any(|delay| (start..start + 200).contains(delay)), "{delays:?}");
        }
    }
}

#[test]
fn ordinary_values_in_a_broken_pattern_open_within_three_readings() {
    for noise in [0.0, 0.03] {
        let causes = catches(3, Reason::Recovered, &|at, t, random| {
            ((at + usize::from(t >= 0)) % 2) as f64 + noise * normal(random)
        });
        assert!(causes.iter().all(|&cause| cause == Cause::Pattern));
        // With no noise at all, the sensor would be stuck, which is never accepted.
        catches(3, Reason::Accepted, &|at, t, random| {
            when(t < 0 && at % 2 == 1) + noise.max(1e-3) * normal(random)
        });
        // A, A, B, B and then A, B: every pair is usual, so only a longer context can tell.
        catches(4, Reason::Accepted, &|at, t, random| {
            (if t < 0 { at / 2 % 2 } else { at % 2 }) as f64 + noise * normal(random)
        });
    }
}

#[test]
fn a_cycle_that_stalls_at_an_ordinary_level_is_caught() {
    let stalls: Faulty<'_> = &|at, t, random| 20.0 * when(t < 0 && at % 100 >= 50) + normal(random);
    for run in runs_of(without_history(), 150, stalls).skip(8) {
        assert_eq!(run[0].1.explanation().cause(), Cause::Stay);
    }
    // With a history, the shape may give it away before the stay is overlong.
    for run in runs(150, stalls).skip(8) {
        assert!(
            matches!(run[0].1.explanation().cause(), Cause::Stay | Cause::Shape | Cause::Pattern),
            "{run:?}"
        );
    }
}

#[test]
fn a_move_that_is_too_quick_is_caught_though_no_step_or_level_is_odd() {
    // The wave falls from its crest to its trough in 60 readings, where it usually takes 500.
    let hurried: Faulty<'_> = &|at, t, random| {
        sine(at + 250 + 8 * t.clamp(0, 60) as usize, 1_000.0) + 0.1 * normal(random)
    };
    for run in runs_of(without_history(), 80, hurried).skip(16) {
        assert_eq!(run[0].1.explanation().cause(), Cause::Trend);
    }
}

#[test]
fn an_equal_event_40_readings_later_is_reported_too() {
    let twice = |t| when(t == 0 || t == 40);
    for height in [9.0, 1e6] {
        reports_at(&[0, 40], &|_, t, random| if twice(t) > 0.0 { height } else { normal(random) });
    }
    reports_at(&[0, 40], &|_, t, _| twice(t));
    reports_at(&[0, 40], &|at, t, random| sine(at, 50.0) + 0.05 * normal(random) + 3.0 * twice(t));
    reports_at(&[0, 40], &|at, t, _| (at % 2) as f64 + twice(t));
    reports_at(&[0, 40], &|_, t, random| normal(random) + 15.0 * when(t >= 0 && t % 40 < 3));
}

#[test]
fn earlier_events_do_not_hide_a_spike() {
    let glitches = |at, t| 1e9 * when(at == 0 || t == 0);
    reports_at(&[350], &|at, t, random| normal(random) + glitches(at, t) + 12.0 * when(t == 350));
    reports_at(&[500], &|_, t, random| normal(random) + 1e3 * when(t >= 0) + 25.0 * when(t == 500));
    let switched_on = |t, random: &mut Rng| when(t >= 0) * (1e3 + normal(random));
    reports_at(&[500], &|_, t, random| switched_on(t, random) + 25.0 * when(t == 500));
    reports_at(&[0, 200, 400, 600], &|_, t, random| {
        normal(random) + 20.0 * when(t >= 0 && t % 200 == 0)
    });
}

#[test]
fn a_constant_raises_nothing_and_a_wobble_after_it_no_flood() {
    assert!(runs(2_000, &|_, _, _| 7.25).all(|run| run.is_empty()));
    let wobbles: [Faulty<'_>; 3] = [
        &|_, t, random| 5.0 + 1e-9 * normal(random) * when(t >= 0),
        &|at, t, _| 5.0 + 1e-9 * when(t >= 0 && at % 2 == 0),
        &|_, t, random| 5.0 + 1e-3 * when(t >= 0 && random.u8(..20) == 0),
    ];
    for run in wobbles.into_iter().flat_map(|wobble| runs(1_200, wobble)) {
        assert!(delays(&run).len() <= 3, "{:?}", delays(&run));
    }
}
