//! Cycles that go wrong while every value stays in its usual range.

use std::f64::consts::TAU;

use streamlearner::model::Adaptive;

use super::signals::{assert_none, every, normal, only_incident, settled};

const PERIODS: [usize; 4] = [23, 60, 170, 700];

/// A cycle with two unequal humps.
fn wave(phase: f64) -> f64 {
    (TAU * phase).sin() + 0.5 * (2.0 * TAU * phase + 1.0).sin()
}

/// Asserts incidents in the cycle whose `shape` is given by its phase, or in the next, and no other.
#[track_caller]
fn catches(shape: impl Fn(f64) -> f64) {
    for period in PERIODS {
        let start = 3_500.max(7 * period).next_multiple_of(period);
        let rows = every(1, period as u64, start + 3 * period, &|at, random| {
            let phase = (at as f64 - start as f64) / period as f64;
            0.02 * normal(random) + if phase < 0.0 { wave(phase) } else { shape(phase) }
        });
        let found = settled(Adaptive::default(), 2_500, &rows);
        let opened: Vec<_> = found.iter().map(|[it, _]| it.start_index() as usize).collect();
        let is_there = opened.iter().all(|at| (start..start + 2 * period).contains(at));
        // In a long cycle, the odd part's end can be too far from its start to be one incident.
        assert!(is_there && matches!(opened.len(), 1 | 2), "period {period}: {opened:?}");
    }
}

#[test]
fn one_cycle_of_another_shape() {
    catches(|phase| if phase < 1.0 { wave(1.0 - phase) } else { wave(phase) });
}

#[test]
fn a_cycle_that_is_too_short() {
    catches(|phase| wave(if phase < 0.6 { phase / 0.6 } else { phase - 0.6 }));
}

#[test]
fn a_cycle_that_is_too_long() {
    catches(|phase| wave(if phase < 1.6 { phase / 1.6 } else { phase - 1.6 }));
}

#[test]
fn ordinary_values_at_the_wrong_point_of_a_cycle() {
    catches(|phase| wave(if (0.3..0.45).contains(&phase) { phase + 0.5 } else { phase }));
}

#[test]
fn a_tanks_refills_are_soon_normal() {
    let rows =
        every(300, 1, 3_000, &|at, random| 80.0 - (at % 237) as f64 / 4.0 + 0.1 * normal(random));
    assert_none(Adaptive::default(), 1_000, &rows);
}

#[test]
fn a_compressor_that_short_cycles_is_one_incident_for_as_long_as_it_does() {
    let rows = every(60, 1, 3_500, &|at, random| {
        let is_on = if (2_700..3_000).contains(&at) { at % 9 < 3 } else { at % 45 < 15 };
        if is_on { 90.0 + 2.0 * normal(random) } else { 0.0 }
    });
    let [_, closed] = only_incident(400, 2_700..2_730, &rows);
    assert!(closed.duration().as_secs() > 270 * 60, "{closed:?}");
}
