use fastrand::Rng;

use super::*;
use crate::model::streams;

/// Every instruction set that this processor can run.
fn instruction_sets() -> Vec<Arch> {
    match Arch::new() {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(simd) => vec![Arch::Scalar, Arch::V3(*simd), Arch::V4(simd)],
        best => vec![Arch::Scalar, best],
    }
}

/// Checks every build of the kernels, and restored models, against the plain rules.
fn check(seed: u64, longest: usize, length: usize) {
    let rng = &mut Rng::with_seed(seed);
    let parameters = streams::parameters(rng, longest);
    let values = streams::awkward(rng, length);
    let samples = streams::timed(rng, values);
    let mut model = Debs::new(parameters);
    let mut others: Vec<_> =
        instruction_sets().into_iter().map(|arch| (arch, model.clone())).collect();
    for (index, &sample) in samples.iter().enumerate() {
        let verdict = model.observe(sample);
        for (arch, other) in &mut others {
            if index % 50 == 7 {
                *other = streams::restored(other);
            }
            other.train_on(*arch, sample);
            assert_eq!(verdict, other.predict_on(*arch), "seed {seed}, reading {index}, {arch:?}");
        }

        let window = streams::window(&samples[..=index], parameters.window());
        let window: Vec<f64> = window.iter().map(Sample::value).collect();
        let Some(verdict) = verdict else {
            assert!(window.len() == index + 1 || window.len() <= parameters.transitions());
            continue;
        };
        let expected = plain::probability(&window, &parameters);
        assert_eq!(verdict.probability(), Some(expected), "seed {seed}, reading {index}");
        let start = index - parameters.transitions();
        assert_eq!(verdict.start_index(), Some(start as u64));
        assert_eq!(verdict.start_time(), Some(samples[start].time()));
    }
}

#[test]
fn short_windows_follow_the_rules() {
    (0..600).for_each(|seed| check(seed, 16, 100));
}

#[test]
fn long_windows_follow_the_rules() {
    (0..200).for_each(|seed| check(seed, 60, 120));
    (0..6).for_each(|seed| check(seed, 300, 350));
}

#[test]
fn a_series_gives_the_anomalies_of_its_samples_one_by_one() {
    let mut anomalies = 0;
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        // Some thresholds are probabilities that do occur, and so must not be reported.
        let threshold = rng.choice([0.005, 0.05, 0.25, 1.0 / 3.0, 0.5, 1.0]).unwrap();
        let parameters = streams::parameters(rng, 18).to_builder().threshold(threshold);
        let mut values = streams::awkward(rng, 150);
        values[rng.usize(..150)] = f64::NAN;
        let samples = streams::timed(rng, values);
        let [mut single, mut whole] = [(); 2].map(|()| Debs::new(parameters.build().unwrap()));
        let arch = rng.choice(instruction_sets()).unwrap();
        for series in samples.chunks(rng.usize(1..80)) {
            let verdicts: Vec<_> = series.iter().map(|&sample| single.observe(sample)).collect();
            let expected = (0..).zip(&verdicts).filter_map(|(at, it)| Some((at, (*it)?)));
            let expected: Vec<_> = expected.filter(|(_, it)| it.is_anomaly()).collect();
            let mut found = Vec::new();
            let report = |at, verdict| found.push((at, verdict));
            let any_judged = whole.observe_series_on(arch, series.iter().copied(), report);
            assert_eq!(found, expected, "seed {seed}");
            assert_eq!(any_judged, verdicts.iter().any(Option::is_some), "seed {seed}");
            assert_eq!(whole.predict(), single.predict(), "seed {seed}");
            anomalies += found.len();
        }
    }
    assert!(anomalies > 5000, "{anomalies}");
}

/// Run with `cargo test --release --lib -- --ignored`, after changing a kernel.
#[test]
#[ignore = "too slow for every run"]
fn a_million_windows_follow_the_rules() {
    (1000..6000).for_each(|seed| check(seed, [16, 40, 120][seed as usize % 3], 300));
}

#[test]
fn more_distinct_values_than_labels_follow_the_rules() {
    let parameters = Parameters::builder().window(260).clusters(300).build().unwrap();
    let mut model = Debs::new(parameters);
    let values = (0..258).chain((0..600).map(|step| step * step % 7)).map(f64::from);
    for (index, value) in values.enumerate() {
        let verdict = model.observe(Sample::new(Timestamp::default(), value));
        if let Some(verdict) = verdict.filter(|_| index % 20 == 0) {
            let expected = plain::probability(&model.values(), &parameters);
            assert_eq!(verdict.probability(), Some(expected), "reading {index}");
        }
    }
}

fn trained(settings: crate::model::ParametersBuilder, values: &[f64]) -> Debs {
    let mut model = Debs::new(settings.window(values.len()).transitions(1).build().unwrap());
    values.iter().for_each(|&value| model.train(Sample::new(Timestamp::default(), value)));
    model
}

#[test]
fn a_tie_goes_up_and_the_last_round_stands() {
    let settings = Parameters::builder().clusters(2);
    let values = [0.0, 2.0, 1.0, -0.0, 20.0];
    assert_eq!(trained(settings.max_iterations(1), &values).clustering().states(), [0, 1, 1, 0, 1]);
    assert_eq!(trained(settings, &values).clustering().states(), [0, 0, 0, 0, 1]);
}

#[test]
fn the_threshold_is_strict_and_can_change() {
    let mut model = trained(Parameters::builder(), &[2.0, 3.0, 2.0, 2.0, 1.0]);
    for (threshold, is_anomaly) in [(1.0 / 3.0, false), (0.34, true)] {
        model.set_threshold(threshold).unwrap();
        assert_eq!(model.predict().unwrap().is_anomaly(), is_anomaly);
    }
    assert!(model.set_threshold(f64::NAN).is_err());

    let retuned = model.parameters().to_builder().threshold(0.1);
    model.retune(Debs::new(retuned.build().unwrap())).unwrap();
    assert!(!model.predict().unwrap().is_anomaly());
    let error = model.retune(Debs::new(retuned.clusters(4).build().unwrap())).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the state was saved with clusters 3, but this run has clusters 4"
    );
}

#[test]
fn values_that_are_not_finite_are_ignored() {
    let mut model = trained(Parameters::builder(), &[2.0, 3.0, 2.0, 2.0, 1.0]);
    for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        assert_eq!(model.observe(Sample::new(Timestamp::default(), value)), None);
    }
    assert_eq!(model.predict().unwrap().probability(), Some(1.0 / 3.0));
}
