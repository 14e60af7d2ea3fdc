//! Seeded signals, and the incidents that the adaptive detector finds in them.

use std::{f64::consts::TAU, ops::Range};

use fastrand::Rng;
use streamlearner::{
    Detector, Sample, Timestamp,
    model::{Adaptive, AdaptiveSettings, Incident, Reason, Tracker},
};

/// A signal's value, given the reading's number.
pub(crate) type Signal<'a> = &'a dyn Fn(usize, &mut Rng) -> f64;

pub(crate) fn series(seed: u64, length: usize, signal: Signal<'_>) -> Vec<f64> {
    let mut random = Rng::with_seed(seed);
    (0..length).map(|index| signal(index, &mut random)).collect()
}

pub(crate) fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos()
}

pub(crate) fn sine(index: usize, period: f64) -> f64 {
    (index as f64 * TAU / period).sin()
}

/// 1 if `condition` holds, else 0.
pub(crate) fn when(condition: bool) -> f64 {
    f64::from(condition)
}

pub(crate) fn sample(index: usize, value: f64) -> Sample {
    Sample::new(Timestamp::from_secs(index as i64), value)
}

pub(crate) fn without_history() -> Adaptive {
    Adaptive::new(AdaptiveSettings::default().with_history(0).unwrap())
}

/// The openings and closings, with one reading a second.
pub(crate) fn incidents(mut model: Adaptive, values: &[f64]) -> Vec<Incident> {
    let (mut tracker, mut incidents) = (Tracker::default(), Vec::new());
    for (index, &value) in values.iter().enumerate() {
        let sample = sample(index, value);
        let verdict = model.observe(sample);
        tracker.observe(index as u64, sample, verdict, &model, |it| incidents.push(it));
    }
    incidents
}

/// The readings at which incidents open, with the defaults.
pub(crate) fn openings(values: &[f64]) -> Vec<usize> {
    let opened = incidents(Adaptive::default(), values).into_iter().filter(Incident::is_open);
    opened.map(|incident| incident.start_index() as usize).collect()
}

/// Monday, 1 January 2024.
const MONDAY: i64 = 1_704_067_200;

/// Readings as seconds since a Monday's midnight, and values.
pub(crate) type Rows = Vec<(i64, f64)>;

/// `length` readings, one every `step` seconds.
pub(crate) fn every(step: i64, seed: u64, length: usize, signal: Signal<'_>) -> Rows {
    (0..).step_by(step as usize).zip(series(seed, length, signal)).collect()
}

pub(crate) fn incidents_in(mut model: Adaptive, rows: &[(i64, f64)]) -> Vec<Incident> {
    let (mut tracker, mut incidents) = (Tracker::default(), Vec::new());
    for (index, &(second, value)) in (0..).zip(rows) {
        let sample = Sample::new(Timestamp::from_secs(MONDAY + second), value);
        let verdict = model.observe(sample);
        tracker.observe(index, sample, verdict, &model, |it| incidents.push(it));
    }
    tracker.finish(Reason::InputEnded, |it| incidents.push(it));
    incidents
}

/// The incidents that opened at row `settled` or later, each as it opened and as it closed.
pub(crate) fn settled(model: Adaptive, settled: u64, rows: &[(i64, f64)]) -> Vec<[Incident; 2]> {
    let mut incidents = incidents_in(model, rows);
    incidents.retain(|incident| incident.start_index() >= settled);
    incidents.as_chunks().0.to_vec()
}

/// Asserts that from row `from` on there is one incident, which opens `within` those rows.
#[track_caller]
pub(crate) fn only_incident(from: u64, within: Range<u64>, rows: &[(i64, f64)]) -> [Incident; 2] {
    let found = settled(Adaptive::default(), from, rows);
    let told = || found.iter().map(|[it, _]| format!("{} {}", it.start_index(), it.explanation()));
    let is_right = matches!(&found[..], [[only, _]] if within.contains(&only.start_index()));
    assert!(is_right, "expected one in {within:?}: {:#?}", told().collect::<Vec<_>>());
    found[0].clone()
}

#[track_caller]
pub(crate) fn assert_none(model: Adaptive, from: u64, rows: &[(i64, f64)]) {
    let found = settled(model, from, rows);
    let told = found.iter().map(|[it, _]| format!("{} {}", it.start_index(), it.explanation()));
    assert!(found.is_empty(), "{:#?}", told.collect::<Vec<_>>());
}
