//! One suite of checks that every built-in model must pass.

use std::{collections::HashMap, time::Duration};

use fastrand::Rng;
use serde::{Serialize, de::DeserializeOwned};
use streamlearner::{
    Cause, Detector, Pipeline, Reading, Sample, Sensor, Timestamp, Verdict,
    generate::Factory,
    model::{Adaptive, Debs, Detect, Emit, Finding, Incremental, Parameters},
    source,
};

trait Model: Detector + Clone + Serialize + DeserializeOwned + Send + Sync {}

impl<M: Detector + Clone + Serialize + DeserializeOwned + Send + Sync> Model for M {}

/// Makes a test of each check for each model.
macro_rules! suite {
    ($($name:ident: $model:expr,)*) => {$(
        mod $name {
            use super::*;
            suite!(@checks $model;
                verdicts_are_well_formed,
                it_warms_up_once_within_100_readings,
                cutting_the_input_short_changes_no_verdict,
                a_saved_model_goes_on_exactly,
                looking_at_it_changes_nothing,
                values_that_are_not_finite_are_ignored,
                extreme_values_and_times_are_survived,
                a_constant_is_never_an_anomaly,
                a_broken_pattern_is_an_anomaly,
                it_stops_growing,
                rows_are_the_same_on_any_threads_and_batches,
                incidents_pair_up_and_say_why
            );
        }
    )*};
    (@checks $model:expr; $($check:ident),*) => {$(
        #[test]
        fn $check() {
            super::$check($model);
        }
    )*};
}

suite! {
    adaptive: Adaptive::default(),
    debs: Debs::new(parameters().build().unwrap()),
    debs_by_time: Debs::new(parameters().window(Duration::from_secs(40)).build().unwrap()),
    incremental: Incremental::new(parameters().build().unwrap()),
    incremental_scanning: Incremental::new(parameters().build().unwrap()).with_scan(true),
}

fn parameters() -> streamlearner::model::ParametersBuilder {
    Parameters::builder().window(40).transitions(2).threshold(0.06)
}

fn sample(second: usize, value: f64) -> Sample {
    Sample::new(Timestamp::from_secs(second as i64), value)
}

/// Three levels in turn, with noise, spikes and slips.
fn samples(count: usize) -> Vec<Sample> {
    let mut random = Rng::with_seed(1);
    let mut value = |second: usize| match random.u8(..150) {
        0 => 90.0,
        1 => 0.0,
        _ => (second % 3) as f64 * 10.0 + random.f64(),
    };
    (0..count).map(|second| sample(second, value(second))).collect()
}

fn verdicts(model: &mut impl Model, samples: &[Sample]) -> Vec<Option<Verdict>> {
    samples.iter().map(|&sample| model.observe(sample)).collect()
}

fn anomalies(model: &mut impl Model, samples: &[Sample]) -> Vec<usize> {
    let verdicts = verdicts(model, samples);
    (0..samples.len()).filter(|&at| verdicts[at].is_some_and(|it| it.is_anomaly())).collect()
}

fn saved(model: &impl Model) -> Vec<u8> {
    postcard::to_stdvec(model).unwrap()
}

fn findings(model: &impl Model, pipeline: Pipeline, emit: Emit) -> Vec<Finding> {
    let factory = Factory::builder().machines(2).sensors(4).rows(700).build().unwrap();
    let mut findings = Vec::new();
    let detect = Detect::new(|_| Ok(model.clone())).emit(emit);
    pipeline.operator(detect).run(factory, &mut findings).unwrap();
    assert!(!findings.is_empty());
    findings
}

#[track_caller]
fn assert_well_formed(verdict: Verdict) {
    assert!((0.0..=1.0).contains(&verdict.score()), "{verdict:?}");
    assert!((0.0..=1.0).contains(&verdict.probability().unwrap()), "{verdict:?}");
}

fn verdicts_are_well_formed(mut model: impl Model) {
    let samples = samples(1_000);
    for (index, verdict) in verdicts(&mut model, &samples).into_iter().enumerate() {
        let Some(verdict) = verdict else { continue };
        assert_well_formed(verdict);
        let start = verdict.start_index().unwrap() as usize;
        assert!(start < index && verdict.start_time() == Some(samples[start].time()));
    }
}

fn it_warms_up_once_within_100_readings(mut model: impl Model) {
    let judged: Vec<_> = verdicts(&mut model, &samples(500)).iter().map(Option::is_some).collect();
    assert!(!judged[0] && judged[99] && judged.is_sorted());
}

fn cutting_the_input_short_changes_no_verdict(model: impl Model) {
    let samples = samples(600);
    let whole = verdicts(&mut model.clone(), &samples);
    for cut in [1, 50, 101, 599] {
        assert_eq!(verdicts(&mut model.clone(), &samples[..cut]), whole[..cut]);
    }
}

fn a_saved_model_goes_on_exactly<M: Model>(mut model: M) {
    let mut restored = model.clone();
    for chunk in samples(1_000).chunks(3) {
        restored = postcard::from_bytes::<M>(&saved(&restored)).unwrap();
        assert_eq!(verdicts(&mut restored, chunk), verdicts(&mut model, chunk));
        assert_eq!(restored.explain(), model.explain());
    }
}

fn looking_at_it_changes_nothing(mut model: impl Model) {
    let mut unwatched = model.clone();
    for sample in samples(400) {
        let _ = (model.explain(), model.has_changed(), model.state());
        assert_eq!(model.observe(sample), unwatched.observe(sample));
    }
    assert!(model.state().is_some_and(|centre| (0.0..=90.0).contains(&centre)));
}

fn values_that_are_not_finite_are_ignored(mut model: impl Model) {
    let mut clean = model.clone();
    for (sample, bad) in samples(400).into_iter().zip([f64::NAN, f64::INFINITY].into_iter().cycle())
    {
        assert_eq!(model.observe(Sample::new(sample.time(), bad)), None);
        assert_eq!(model.observe(sample), clean.observe(sample));
    }
}

fn extreme_values_and_times_are_survived(model: impl Model) {
    let values = [0.0, -0.0, 5e-324, 1e-310, 1e-300, 1.0, 1e300, f64::MAX, f64::MIN];
    for seed in 0..40 {
        let (mut model, mut random) = (model.clone(), Rng::with_seed(seed));
        let pool = random.choose_multiple(values, 2 + seed as usize % 5);
        let mut value = 0.0;
        for second in 0..500 {
            if random.u64(..=seed) < 2 {
                value = *random.choice(&pool).unwrap();
            }
            let time = if second == 300 {
                i64::MAX
            } else if second == 301 {
                i64::MIN
            } else {
                second
            };
            let verdict = model.observe(Sample::new(Timestamp::from_secs(time), value));
            verdict.into_iter().for_each(assert_well_formed);
            let sentence = model.explain().map(|why| why.to_string()).unwrap_or_default();
            assert!(!sentence.contains("NaN") && !sentence.contains("inf"), "{sentence}");
        }
    }
}

fn a_constant_is_never_an_anomaly(mut model: impl Model) {
    let constant: Vec<_> = (0..1_000).map(|second| sample(second, 0.1)).collect();
    assert_eq!(anomalies(&mut model, &constant), [0; 0]);
}

fn a_broken_pattern_is_an_anomaly(mut model: impl Model) {
    let level = |second: usize| ((second + usize::from(second >= 300)) % 2) as f64;
    let slip: Vec<_> = (0..400).map(|second| sample(second, level(second))).collect();
    let found = anomalies(&mut model, &slip);
    assert!(found[0] == 300 && found.iter().all(|&at| at < 340), "{found:?}");
}

fn it_stops_growing(mut model: impl Model) {
    let samples = samples(20_000);
    verdicts(&mut model, &samples[..4_000]);
    let young = saved(&model).len();
    verdicts(&mut model, &samples[4_000..]);
    // Counts take more bytes as they rise.
    assert!(saved(&model).len() <= (young + young / 4).min(8 * 1024 + model.size().min(12_000)));
}

fn rows_are_the_same_on_any_threads_and_batches(model: impl Model) {
    for emit in [Emit::Anomalies, Emit::Incidents, Emit::Scores] {
        let shared = Pipeline::builder().threads(3).batch_size(37);
        assert_eq!(findings(&model, shared, emit), findings(&model, Pipeline::builder(), emit));
    }
}

fn incidents_pair_up_and_say_why(model: impl Model) {
    let (mut open, mut counted) = (HashMap::new(), 0);
    for row in findings(&model, Pipeline::builder(), Emit::Incidents) {
        let incident = row.incident().unwrap();
        let why = incident.explanation();
        assert!(why.expected().is_some() || why.cause() == Cause::Shape, "{why}");
        assert!(why.rarity().is_none_or(|readings| readings >= 1.0), "{why}");
        if incident.is_open() {
            assert_eq!(open.insert(row.sensor().clone(), row.id()), None);
        } else {
            assert_eq!(open.remove(row.sensor()), row.incident_id());
            counted += incident.count() as usize;
        }
    }
    assert!(open.is_empty());
    assert_eq!(counted, findings(&model, Pipeline::builder(), Emit::Anomalies).len());
}

#[test]
fn boxed_detectors_of_two_types_share_a_pipeline() {
    let detect =
        Detect::new(|sensor: &Sensor| -> streamlearner::Result<Box<dyn Detector + Send>> {
            Ok(match sensor.name() {
                "a" => Box::new(Adaptive::default()),
                _ => Box::new(Debs::new(Parameters::default())),
            })
        });
    let readings = (0..100)
        .map(Timestamp::from_secs)
        .flat_map(|time| ["a", "b"].map(|name| Reading::new(Sensor::new("m", name), time, 1.0)));
    let mut rows = Vec::new();
    let detect = detect.emit(Emit::Scores);
    Pipeline::builder().operator(detect).run(source::iter(readings), &mut rows).unwrap();
    let first_judged = |name| {
        let row = rows.iter().find(|row| row.sensor().name() == name && row.verdict().is_some());
        row.unwrap().index() as usize
    };
    assert_eq!((first_judged("a"), first_judged("b")), (Adaptive::WARM_UP, 9));
}
