//! Seeded signals, and the incidents that the adaptive detector finds in them.

use std::f64::consts::TAU;

use fastrand::Rng;
use streamlearner::{
    Detector, Sample, Timestamp,
    model::{Adaptive, Incident, Tracker},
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
