//! The models' stored forms: what today's code writes, what it refuses, and damage.

use std::{fmt::Debug, fs, time::Duration};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use streamlearner::{
    Detector, Pipeline, Reading, Sample, Sensor, Timestamp,
    cep::{Aggregate, Aggregator, Windowing},
    model::{Adaptive, Debs, Detect, Incremental, Parameters, Tracker, Window},
    source,
    state::Checkpoints,
};

use crate::common::fixtures::Format;

fn sample(second: u64) -> Sample {
    let value = if second == 195 { 900 } else { second * second % 17 };
    Sample::new(Timestamp::from_secs(second as i64), value as f64)
}

fn parameters(window: impl Into<Window>) -> Parameters {
    Parameters::builder().window(window).build().unwrap()
}

fn observe(model: &mut impl Detector, second: u64) -> String {
    format!("{:?} {:?} {:?}", model.observe(sample(second)), model.explain(), model.state())
}

fn track(tracker: &mut Tracker, second: u64) -> String {
    let mut incidents = Vec::new();
    let verdict = streamlearner::Verdict::new(0.9, sample(second).value() > 100.0);
    let detector = Adaptive::default();
    tracker.observe(second, sample(second), Some(verdict), &detector, |it| incidents.push(it));
    format!("{incidents:?}")
}

const AGGREGATES: [Aggregate; 3] =
    [Aggregate::Sum, Aggregate::Percentile(50.0), Aggregate::Distinct];

fn aggregate(window: &mut Aggregator, second: u64) -> String {
    window.push(sample(second).time(), sample(second).value(), |_| {});
    format!("{:?}", AGGREGATES.map(|it| window.totals().get(it)))
}

fn cbor<T: Serialize, U: DeserializeOwned>(value: &T) -> U {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).unwrap();
    ciborium::from_reader(&bytes[..]).unwrap()
}

/// Checks that `value` goes on after a round trip, that a later version is refused, and that no
/// damaged byte leads to a panic. `step` takes a second, and returns its results.
fn check<T>(name: &str, mut value: T, step: impl Fn(&mut T, u64) -> String)
where
    T: Serialize + DeserializeOwned + Clone + Debug,
{
    (0..200).for_each(|second| drop(step(&mut value, second)));
    let results = |mut value: T| (200..240).map(|at| step(&mut value, at)).collect::<Vec<_>>();
    let expected = results(value.clone());

    // Between other fields, as in a user's own model.
    let nested = (7_u8, &value, 9_u8);
    let json = serde_json::to_value(nested).unwrap();
    let copies: [(u8, T, u8); 3] = [
        postcard::from_bytes(&postcard::to_stdvec(&nested).unwrap()).unwrap(),
        serde_json::from_value(json.clone()).unwrap(),
        cbor(&nested),
    ];
    for (before, copy, after) in copies {
        assert_eq!((before, results(copy), after), (7, expected.clone(), 9), "{name}");
    }

    let version = if name == "adaptive" { 3 } else { 2 };
    assert_eq!(json[1]["tag"], json!([name, version]));
    let refusal = |tag: Value| {
        let other = json!({ "tag": tag, "value": "a form that is yet to come" });
        serde_json::from_value::<T>(other).unwrap_err().to_string()
    };
    assert!(refusal(json!([name, version + 1])).ends_with(&format!("up to {version}; upgrade it")));
    assert!(refusal(json!(["x", 2])).ends_with(&format!("\"x\", but this run has {name:?}")));

    let bytes = postcard::to_stdvec(&value).unwrap();
    for (at, flip) in (0..bytes.len()).flat_map(|at| [(at, 0x01), (at, 0x48)]) {
        let mut damaged = bytes.clone();
        damaged[at] ^= flip;
        if let Ok(value) = postcard::from_bytes(&damaged) {
            results(value);
        }
    }
}

#[test]
fn adaptive_round_trips_and_survives_damage() {
    check("adaptive", Adaptive::default(), observe);
}

#[test]
fn debs_and_incremental_round_trip_and_survive_damage() {
    for parameters in [parameters(10), parameters(Duration::from_secs(20))] {
        check("debs", Debs::new(parameters), observe);
        check("incremental", Incremental::new(parameters), observe);
    }
}

#[test]
fn trackers_and_aggregators_round_trip_and_survive_damage() {
    check("tracker", Tracker::default(), track);
    let length = Duration::from_secs(30);
    for windowing in
        [Windowing::sliding(9), Windowing::sliding(length), Windowing::tumbling(length)]
    {
        check("aggregator", Aggregator::new(windowing, AGGREGATES).unwrap(), aggregate);
    }
}

#[test]
fn format_1_opens_with_its_fields_in_any_order_and_from_other_formats() {
    fn reopen<T: Serialize + DeserializeOwned>(name: &str) {
        let text = fs::read(Format::V1.fixture(&format!("values/{name}.json"))).unwrap();
        let sorted: Value = serde_json::from_slice(&text).unwrap();
        let bytes = |values: Vec<T>| postcard::to_stdvec(&values).unwrap();
        let expected = bytes(serde_json::from_slice(&text).unwrap());
        assert_eq!(bytes(cbor(&sorted)), expected, "{name}");
        assert_eq!(bytes(serde_json::from_value(sorted).unwrap()), expected, "{name}");
    }
    reopen::<Adaptive>("adaptive");
    reopen::<Debs>("debs");
    reopen::<Tracker>("trackers");
    reopen::<Aggregator>("aggregators");
}

#[test]
fn a_checkpoint_of_another_detector_is_refused_by_name() {
    fn run<D>(folder: &std::path::Path, detector: D) -> streamlearner::Result<()>
    where
        D: Detector + Clone + Send + Sync + Serialize + DeserializeOwned,
    {
        let reading = Reading::new(Sensor::new("m", "a"), Timestamp::from_secs(0), 1.0);
        Pipeline::builder()
            .operator(Detect::new(|_| Ok(detector.clone())))
            .run_with_state(
                source::iter([reading]),
                &mut Vec::new(),
                Checkpoints::open(folder, "any")?,
            )
            .map(drop)
    }
    let [of_debs, of_adaptive] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    run(of_debs.path(), Debs::new(parameters(10))).unwrap();
    run(of_adaptive.path(), Adaptive::default()).unwrap();
    for (outcome, saved, this) in [
        (run(of_debs.path(), Adaptive::default()), "debs", "adaptive"),
        (run(of_debs.path(), Incremental::new(parameters(10))), "debs", "incremental"),
        (run(of_adaptive.path(), Debs::new(parameters(10))), "adaptive", "debs"),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(&format!("with {saved:?}, but this run has {this:?}")), "{error}");
    }
}
