//! Public types read what their `Serialize` wrote in each format, as postcard and as JSON.

use std::{fmt::Debug, fs, ops::Range, time::Duration};

use serde::de::DeserializeOwned;
use streamlearner::{
    Cause, Detector, Explanation, Reading, Sample, Sensor, Timestamp, Verdict,
    cep::{Aggregate, Aggregator, Windowing},
    connector::OrderReport,
    metrics::Forecast,
    model::{
        Adaptive, AdaptiveSettings, Debs, Id, Incident, Incremental, MarkovChain, Parameters,
        Reason, Tracker, Window,
    },
};

use crate::common::fixtures::Format;

/// The fixture `name` of each format, from postcard and from JSON.
///
/// Each file is named as it is read, so that a failed test's output ends with the one at fault.
fn stored<T: DeserializeOwned>(name: &str) -> impl Iterator<Item = T> {
    let files = Format::ALL.into_iter().flat_map(|it| [(it, "postcard"), (it, "json")]);
    files.map(move |(format, extension)| {
        println!("{name}.{extension} in format {format:?}");
        let bytes = fs::read(format.fixture(&format!("values/{name}.{extension}"))).unwrap();
        if extension == "json" {
            return serde_json::from_slice(&bytes).unwrap();
        }
        let (value, rest) = postcard::take_from_bytes(&bytes).unwrap();
        assert!(rest.is_empty(), "{} bytes of {name} were not read", rest.len());
        value
    })
}

#[track_caller]
fn assert_stored<T: DeserializeOwned + PartialEq + Debug>(name: &str, expected: T) {
    for found in stored::<T>(name) {
        assert_eq!(found, expected);
    }
}

const MINUTE: Duration = Duration::from_secs(60);

const AGGREGATES: [Aggregate; 10] = {
    use Aggregate::*;
    [Count, Sum, Min, Max, Average, Expected, Variance, Probability, Distinct, Percentile(95.0)]
};

/// The samples that the stored models had seen, and those that they go on with.
const BEFORE: Range<u64> = 0..300;
const AFTER: Range<u64> = 300..500;

fn sample(second: u64, value: f64) -> Sample {
    Sample::new(Timestamp::from_secs(1_700_000_000 + second as i64), value)
}

/// Whole numbers below 20.
fn noise(second: u64) -> Sample {
    let mut random = fastrand::Rng::with_seed(second.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    sample(second, random.u8(..20).into())
}

fn alternating(second: u64) -> Sample {
    sample(second, [20.0, 80.0][second as usize % 2])
}

fn events() -> (Timestamp, [Sensor; 2], Sample, Reading) {
    let time = Timestamp::from_nanos(1_700_000_000_123_456_789);
    let sensors = [Sensor::new("m", "a"), Sensor::new("Presse 3/Süd", &"long name ".repeat(9))];
    (time, sensors.clone(), Sample::new(time, -2.5), Reading::new(sensors[0].clone(), time, 61.5))
}

fn settings() -> ([Parameters; 2], [AdaptiveSettings; 2], [Windowing; 3], [Aggregate; 10]) {
    let parameters = Parameters::builder().window(MINUTE).clusters(7).transitions(2);
    let parameters = parameters.max_iterations(9).threshold(0.25).build().unwrap();
    let adaptive = AdaptiveSettings::default().with_sensitivity(0.5).unwrap();
    (
        [Parameters::builder().window(30).build().unwrap(), parameters],
        [adaptive, adaptive.with_training(MINUTE).unwrap()],
        [Windowing::Sliding(Window::Count(5)), Windowing::tumbling(MINUTE), Windowing::Whole],
        AGGREGATES,
    )
}

fn explanations() -> ([Cause; 10], [Reason; 5], [Explanation; 2]) {
    use {Cause::*, Reason::*};
    let plain = Explanation::new(Jump, 97.25);
    (
        [Value, Jump, Level, Trend, Pattern, Sequence, Stay, Stuck, Silence, Other],
        [Recovered, Accepted, Evicted, InputEnded, Reset],
        [plain, plain.with_expected(18.0..=24.5).with_rarity(5000.0)],
    )
}

fn markov_chain() -> MarkovChain {
    MarkovChain::from_states([0, 1, 1, 2, 0, 1, 300])
}

#[test]
fn plain_values_are_equal() {
    assert_stored("events", events());
    assert_stored("settings", settings());
    assert_stored("explanations", explanations());
    assert_stored("markov-chain", markov_chain());
}

#[test]
fn reports_keep_every_field() {
    for (id, incident, order) in stored::<(Id, Incident, OrderReport)>("reports") {
        assert_eq!(id.to_string(), "facaa51db0fbcc67");

        let why =
            Explanation::new(Cause::Other, 211.0).with_expected(0.0..=19.0).with_rarity(148.0);
        assert_eq!((incident.explanation(), incident.reason()), (why, Some(Reason::Recovered)));
        assert_eq!((incident.start_index(), incident.start_time()), (295, noise(295).time()));
        assert_eq!((incident.duration().as_secs(), incident.count()), (8, 6));
        assert_eq!((incident.peak(), incident.peak_value()), (217.0 / 256.0, Some(217.0)));

        assert_eq!((order.late(), order.worst_lateness().as_secs()), (2, 9));
        assert_eq!((order.wild(), order.first_wild()), (1, Some(noise(900_000_000).time())));
        assert_eq!((order.jumps(), order.newest_first(), order.is_in_order()), (0, 0, false));
    }
}

/// Asserts that each value in the fixture `name` goes on as its `fresh` twin does after the same
/// samples, and not as one that has seen nothing. `step` takes a second, and returns its results.
#[track_caller]
fn assert_goes_on<T, R>(name: &str, fresh: Vec<T>, step: impl Fn(&mut T, u64) -> R)
where
    T: DeserializeOwned + Clone,
    R: PartialEq + Debug,
{
    let results = |value: &mut T, seconds: Range<u64>| {
        seconds.map(|second| step(value, second)).collect::<Vec<_>>()
    };
    for values in stored::<Vec<T>>(name) {
        assert_eq!(values.len(), fresh.len());
        for (mut old, mut none) in values.into_iter().zip(fresh.clone()) {
            let mut new = none.clone();
            results(&mut new, BEFORE);
            let found = results(&mut old, AFTER);
            assert_eq!(found, results(&mut new, AFTER));
            assert_ne!(found, results(&mut none, AFTER));
        }
    }
}

/// A short window, a long one, and one by time, which `Debs` each works out in another way.
fn parameters() -> [Parameters; 3] {
    [Window::Count(10), Window::Count(100), Window::Time(MINUTE / 2)]
        .map(|window| Parameters::builder().window(window).threshold(0.05).build().unwrap())
}

fn incrementals() -> Vec<Incremental> {
    let scanning = Incremental::new(parameters()[0]).with_scan(true);
    parameters().map(Incremental::new).into_iter().chain([scanning]).collect()
}

#[test]
fn debs_and_incremental_go_on_to_the_bit() {
    let debs = parameters().map(Debs::new).into();
    assert_goes_on("debs", debs, |model, second| model.observe(noise(second)));
    assert_goes_on("incremental", incrementals(), |model, second| model.observe(noise(second)));
}

fn aggregators() -> Vec<Aggregator> {
    let sizes = [Window::Count(16), Window::Time(MINUTE)];
    let windowings =
        sizes.into_iter().flat_map(|it| [Windowing::sliding(it), Windowing::tumbling(it)]);
    windowings
        .chain([Windowing::Whole])
        .map(|it| Aggregator::new(it, AGGREGATES).unwrap())
        .collect()
}

/// The results are rounded, since serde_json may read the last digit of a partial sum wrongly.
fn aggregate(window: &mut Aggregator, second: u64) -> Vec<String> {
    let (sample, mut results) = (noise(second), Vec::new());
    window.push(sample.time(), sample.value(), |totals| {
        results.push(format!("{} {:.9?}", totals.time(), AGGREGATES.map(|it| totals.get(it))));
    });
    results
}

#[test]
fn aggregators_keep_their_windows() {
    assert_goes_on("aggregators", aggregators(), aggregate);
}

fn forecasts() -> Vec<Forecast> {
    vec![Forecast::moving_average(4).unwrap(), Forecast::smoothing(0.5).unwrap()]
}

fn forecast(forecast: &mut Forecast, second: u64) -> String {
    forecast.observe(noise(second).value());
    format!("{:.9?}", forecast.predict())
}

#[test]
fn forecasts_keep_their_history() {
    assert_goes_on("forecasts", forecasts(), forecast);
}

/// Objects to every value above 100.
struct Limit;

impl Detector for Limit {
    fn observe(&mut self, sample: Sample) -> Option<Verdict> {
        Some(Verdict::new(sample.value() / 256.0, sample.value() > 100.0))
    }
}

/// One incident is over by the end of [`BEFORE`], and then an incident and a silence are open.
fn track(tracker: &mut Tracker, second: u64) -> Vec<Incident> {
    let is_odd = matches!(second, 100 | 295..=303);
    let sample = sample(second, noise(second).value() + if is_odd { 200.0 } else { 0.0 });
    let mut incidents = Vec::new();
    if (298..=300).contains(&second) {
        incidents.extend(tracker.check_silence(sample.time(), Duration::from_secs(1)));
    } else {
        tracker.observe(second, sample, Limit.observe(sample), &Limit, |it| incidents.push(it));
    }
    incidents
}

#[test]
fn a_tracker_closes_its_open_incident_and_silence() {
    // A stored incident may have a rarity that is no probability. A new one has none.
    let facts = |it: Incident| {
        let why = it.explanation();
        let why = (why.cause(), why.seen(), why.expected());
        (
            why,
            it.start_index(),
            it.start_time(),
            it.duration(),
            it.count(),
            it.peak(),
            it.peak_value(),
            it.reason(),
        )
    };
    assert_goes_on("trackers", vec![Tracker::default()], |tracker, second| {
        track(tracker, second).into_iter().map(facts).collect::<Vec<_>>()
    });
}

/// The model may improve, so its verdicts need not equal those of a fresh one.
#[test]
fn adaptive_keeps_its_settings_and_what_it_has_learnt() {
    let is_anomaly =
        |model: &Adaptive, sample| model.clone().observe(sample).expect("it is warm").is_anomaly();
    let next = BEFORE.end;
    for [noisy, regular, frozen, young] in stored::<[Adaptive; 4]>("adaptive") {
        assert_eq!(noisy.settings().sensitivity(), 0.5);
        assert_eq!(frozen.settings().training(), Some(Window::Count(200)));
        assert_eq!((noisy.is_learning(), frozen.is_learning()), (true, false));
        for model in [&noisy, &frozen] {
            assert!(!is_anomaly(model, sample(next, 10.0)));
            assert!(is_anomaly(model, sample(next, 200.0)));
        }

        // Both values are usual, so only the order that was learnt tells them apart.
        assert!(!is_anomaly(&regular, alternating(next)));
        assert!(is_anomaly(&regular, sample(next, alternating(next + 1).value())));

        let warm_up = |mut model: Adaptive| {
            AFTER.into_iter().position(|second| model.observe(noise(second)).is_some())
        };
        assert!(warm_up(young).unwrap() < warm_up(Adaptive::default()).unwrap());
    }
}
