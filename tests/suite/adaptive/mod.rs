//! The adaptive detector, through the library's public API.

mod counters;
mod false_alarms;
mod faults;
mod shapes;
mod signals;
mod stored;
mod time;
mod truthful;

use std::time::Duration;

use fastrand::Rng;
use signals::{Signal, incidents, normal, openings, sample, series, sine, when, without_history};
use streamlearner::{
    Detector,
    model::{Adaptive, AdaptiveSettings, Reason, Window},
};

/// Signals that between them exercise every part, exact ties included.
fn eventful() -> impl Iterator<Item = Vec<f64>> {
    let events = |index| 9.0 * when(index % 700 == 650) + 14.0 * when(index > 2_000);
    let signals: [Signal<'_>; 6] = [
        &|index, random| normal(random) + events(index),
        &|index, random| normal(random).round() + events(index),
        &|index, random| f64::from(random.u8(..8)) * when(index % 1_000 < 800),
        &|index, random| (4.0 * sine(index, 48.0) + 0.3 * normal(random)).round() + events(index),
        &|index, random| ((index + usize::from(random.u16(..300) == 0)) % 4) as f64,
        &|index, random| events(index) + when(index > 900 && random.u8(..40) == 0),
    ];
    let all: Vec<_> = (0..3).flat_map(|seed| signals.map(|it| series(seed, 3_000, it))).collect();
    all.into_iter()
}

fn anomalies(mut model: Adaptive, values: &[f64]) -> Vec<usize> {
    let mut is_odd =
        |&at: &usize| model.observe(sample(at, values[at])).is_some_and(|it| it.is_anomaly());
    (0..values.len()).filter(&mut is_odd).collect()
}

fn with_sensitivity(sensitivity: f64) -> Adaptive {
    Adaptive::new(AdaptiveSettings::default().with_sensitivity(sensitivity).unwrap())
}

fn trained_for(period: impl Into<Window>) -> Adaptive {
    Adaptive::new(AdaptiveSettings::default().with_training(period).unwrap())
}

#[test]
fn scaling_and_shifting_change_no_anomaly() {
    for values in eventful() {
        let plain = anomalies(Adaptive::default(), &values);
        assert!(!plain.is_empty());
        for (scale, shift) in
            [(0.1, 0.3), (-1.0, 0.0), (1.8, 32.0), (-37.7, 1e6), (1e-200, 0.0), (1e200, -3e201)]
        {
            let moved: Vec<_> = values.iter().map(|value| value * scale + shift).collect();
            assert_eq!(anomalies(Adaptive::default(), &moved), plain, "× {scale} + {shift}");
        }
    }
}

#[test]
fn it_judges_within_100_readings() {
    let mut model = Adaptive::default();
    let first = (0..).find(|&index| model.observe(sample(index, 1.0)).is_some());
    assert_eq!(first, Some(Adaptive::WARM_UP));
    assert_eq!(
        openings(&series(1, 100, &|at, random| normal(random) + 20.0 * when(at == 99))),
        [99]
    );
}

#[test]
fn it_grows_with_its_history_to_20_kb_and_without_one_stays_under_3_kb() {
    // Five minutes apart, so that three weeks go by and the calendar fills too.
    let sizes = |mut model: Adaptive, readings| {
        let mut random = Rng::with_seed(1);
        (0..readings).for_each(|index| _ = model.observe(sample(300 * index, random.f64())));
        [model.size(), postcard::to_stdvec(&model).unwrap().len()]
    };
    for (model, readings, most) in [
        (Adaptive::default(), 100, 6_000),
        (Adaptive::default(), 20_000, 20_000),
        (without_history(), 300_000, 3_000),
    ] {
        let sizes = sizes(model, readings);
        assert!(sizes.iter().all(|&size| size <= most), "{readings} readings: {sizes:?}");
    }
}

#[test]
fn an_anomaly_scores_at_least_one_half_and_has_an_explanation() {
    for values in eventful() {
        let mut model = Adaptive::default();
        for (index, &value) in values.iter().enumerate() {
            let Some(verdict) = model.observe(sample(index, value)) else { continue };
            assert!(!verdict.is_anomaly() || verdict.score() >= 0.5);
            assert_eq!(verdict.is_anomaly(), model.explain().is_some());
            assert_eq!(verdict.start_index(), Some(index as u64 - 2));
        }
    }
}

#[test]
fn a_higher_sensitivity_flags_more() {
    let values = series(1, 20_000, &|_, random| normal(random) / (0.05 + random.f64()));
    let counts = [0.1, 1.0, 10.0].map(|it| anomalies(with_sensitivity(it), &values).len());
    assert!(counts[0] < counts[1] && counts[1] < counts[2], "{counts:?}");
}

#[test]
fn the_sensitivity_changes_on_a_trained_model() {
    let mut model = with_sensitivity(0.01);
    for (index, value) in series(1, 1_000, &|_, random| normal(random)).into_iter().enumerate() {
        model.observe(sample(index, value));
    }
    assert!(!model.clone().observe(sample(1_000, 9.0)).unwrap().is_anomaly());
    assert!(model.set_sensitivity(f64::NAN).is_err());
    model.set_sensitivity(1.0).unwrap();
    assert!(model.observe(sample(1_000, 9.0)).unwrap().is_anomaly());
}

#[test]
fn after_its_training_period_a_change_is_never_accepted() {
    let shift: Signal<'_> =
        &|at, random| normal(random) + 12.0 * when((1_000..4_000).contains(&at));
    let stuck: Signal<'_> = &|at, random| normal(random) * when(!(1_000..4_000).contains(&at));
    let slight: Signal<'_> =
        &|at, random| normal(random) + 4.0 * when((1_000..4_000).contains(&at));
    for model in [trained_for(800), trained_for(Duration::from_secs(800))] {
        for (signal, least) in [(shift, 3_000), (stuck, 2_900), (slight, 1_500)] {
            let mut found = incidents(model.clone(), &series(1, 4_200, signal));
            found.retain(|incident| incident.start_index() >= 1_000);
            let [_, closed] = &found[..] else { panic!("{found:?}") };
            assert_eq!(closed.reason(), Some(Reason::Recovered));
            assert!(closed.count() >= least, "{closed:?}");
        }
    }
}

#[test]
fn a_training_period_outlasts_the_warm_up_and_can_be_lifted() {
    assert!(AdaptiveSettings::default().with_training(Adaptive::WARM_UP - 1).is_err());
    let mut model = trained_for(Duration::from_secs(1));
    for index in 0..=Adaptive::WARM_UP {
        assert!(model.is_learning());
        model.observe(sample(index, 1.0));
    }
    assert!(!model.is_learning());
    model.retune(Adaptive::default()).unwrap();
    assert!(model.is_learning());
}
