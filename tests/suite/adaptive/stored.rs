//! What the detector has learnt survives being stored, in today's form and in the release's.

use std::{fs, ops::Range};

use streamlearner::{
    Cause, Detector, Sample, Timestamp,
    model::{Adaptive, AdaptiveSettings, Direction},
};

use super::signals::{sample, when};
use crate::common::fixtures::Format;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/adaptive-v3.postcard");

/// The readings that the fixture's models had seen: 22 days of half hours.
const SEEN: usize = 22 * 48;

fn noise(at: usize) -> f64 {
    fastrand::Rng::with_seed((at as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)).f64()
}

/// A model's settings, and its signal: the second and the value of each reading.
type Case = (AdaptiveSettings, fn(usize) -> (usize, f64));

/// A daily cycle, a counter, a tag sent on change, and a heading around north.
fn cases() -> [Case; 4] {
    let plain = AdaptiveSettings::default();
    let heading = plain.with_history(256).and_then(|it| it.with_wraps_at(360.0)).unwrap();
    [
        (plain, |at| (1_800 * at, 20.0 + 60.0 * when(at % 48 < 20) + noise(at))),
        (plain, |at| (1_800 * at, 10.0 * at as f64 + noise(at))),
        (plain, |at| (1_200 * (at / 2) + 200 * (at % 2), when(at % 2 == 0))),
        (heading.with_direction(Direction::Up), |at| {
            (1_800 * at, (358.0 + 4.0 * noise(at)) % 360.0)
        }),
    ]
}

/// The causes of the anomalies in those `readings` of a `signal`.
fn causes(
    model: &mut Adaptive,
    readings: Range<usize>,
    signal: impl Fn(usize) -> (usize, f64),
) -> Vec<Cause> {
    let cause = |(second, value)| {
        model.observe(sample(second, value));
        model.explain().map(|why| why.cause())
    };
    readings.map(signal).filter_map(cause).collect()
}

#[test]
fn version_3_keeps_its_settings_calendar_rates_and_durations() {
    let models: [Adaptive; 4] = postcard::from_bytes(&fs::read(FIXTURE).unwrap()).unwrap();
    for (model, (settings, signal)) in models.iter().zip(cases()) {
        assert_eq!(model.settings(), settings);
        assert_eq!(causes(&mut model.clone(), SEEN..SEEN + 48, signal), []);
    }
    let [mut cycle, mut counter, mut tag, mut heading] = models;
    let next = SEEN..SEEN + 4;
    assert!(
        causes(&mut cycle, next.clone(), |at| (1_800 * at, 20.0 + noise(at)))
            .contains(&Cause::Calendar)
    );
    assert_eq!(
        causes(&mut counter, next.clone(), |at| (1_800 * at, 11.0 * at as f64))[0],
        Cause::Rate
    );
    assert_eq!(
        causes(&mut tag, next.clone(), |at| (900 * at, when(at % 2 == 0)))[0],
        Cause::Duration
    );
    assert!(!causes(&mut heading, next, |at| (1_800 * at, 40.0)).is_empty());
}

#[test]
fn a_model_that_is_stored_at_any_reading_goes_on_to_the_bit() {
    for (settings, signal) in cases() {
        let (mut kept, mut stored) = (Adaptive::new(settings), Adaptive::new(settings));
        for at in 0..SEEN {
            let (second, value) = signal(at);
            let sample = sample(second, value + 50.0 * when((900..930).contains(&at)));
            assert_eq!(stored.observe(sample), kept.observe(sample), "{at}");
            assert_eq!(stored.explain(), kept.explain());
            if at % 7 == 0 {
                stored = postcard::from_bytes(&postcard::to_stdvec(&stored).unwrap()).unwrap();
            }
        }
    }
}

#[test]
fn a_model_of_the_release_goes_on_to_learn_shapes() {
    let bytes = fs::read(Format::V1.fixture("values/adaptive.postcard")).unwrap();
    let [_, mut model, ..]: [Adaptive; 4] = postcard::from_bytes(&bytes).unwrap();
    // One cycle of a triangle wave sags, within the range that the model knows.
    let mut scores = (300..3_100).map(|second: i64| {
        let phase = (second % 100 - 50).abs() as f64 / 50.0;
        let phase = if second >= 3_000 { phase.powi(4) } else { phase };
        let time = Timestamp::from_secs(1_700_000_000 + second);
        let value = 20.0 + 60.0 * phase + noise(second as usize) / 2.0;
        model.observe(Sample::new(time, value)).expect("it is warm").is_anomaly()
    });
    assert!(!scores.by_ref().take(2_700).skip(2_000).any(|is_odd| is_odd));
    assert!(scores.any(|is_odd| is_odd));
}
