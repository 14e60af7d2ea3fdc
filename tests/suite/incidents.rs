//! How incidents open and close, with a detector of one's own.

use std::{collections::HashSet, time::Duration};

use streamlearner::{
    Cause, Detector, Pipeline, Reading, Sample, Sensor, Timestamp, Verdict,
    model::{Detect, Emit, Finding},
    source,
};

/// Flags values from 10 to 100, and marks those from 90 as new events.
#[derive(Clone)]
struct Limit {
    learning: bool,
}

impl Detector for Limit {
    fn observe(&mut self, sample: Sample) -> Option<Verdict> {
        let value = sample.value();
        let verdict = Verdict::new(value.min(100.0) / 100.0, (10.0..=100.0).contains(&value));
        Some(if value >= 90.0 { verdict.with_onset() } else { verdict })
    }

    fn is_learning(&self) -> bool {
        self.learning
    }
}

const LIMIT: Limit = Limit { learning: true };

const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn reading(name: &str, second: i64, value: f64) -> Reading {
    Reading::new(Sensor::new("m", name), Timestamp::from_secs(second), value)
}

/// One reading a second: each value, so many times.
fn stretches(stretches: &[(f64, usize)]) -> Vec<Reading> {
    let values = stretches.iter().flat_map(|&(value, count)| vec![value; count]);
    (0..).zip(values).map(|(second, value)| reading("a", second, value)).collect()
}

fn rows(
    pipeline: Pipeline,
    limit: Limit,
    silence: Option<Duration>,
    readings: Vec<Reading>,
) -> Vec<Finding> {
    let detect = Detect::new(|_| Ok(limit.clone())).emit(Emit::Incidents).silence(move |_| silence);
    let mut rows = Vec::new();
    pipeline.operator(detect).run(source::iter(readings), &mut rows).unwrap();
    assert_eq!(rows.iter().map(Finding::id).collect::<HashSet<_>>().len(), rows.len());
    rows
}

/// Each row as its second, and `opened` or the reason.
fn story(rows: &[Finding]) -> Vec<String> {
    let tell = |row: &Finding| {
        let what = row.incident().unwrap().reason().map_or("opened", |reason| reason.name());
        format!("{} {what}", row.reading().time().as_nanos() / 1_000_000_000)
    };
    rows.iter().map(tell).collect()
}

fn story_of(limit: Limit, values: &[(f64, usize)]) -> Vec<String> {
    story(&rows(Pipeline::builder(), limit, None, stretches(values)))
}

#[test]
fn a_ragged_run_is_one_incident_with_its_duration_count_and_peak() {
    let values = [(1.0, 49), (2.0, 1), (20.0, 2), (1.0, 19), (70.0, 1), (30.0, 1), (1.0, 50)];
    let rows = rows(Pipeline::builder(), LIMIT, None, stretches(&values));
    assert_eq!(story(&rows), ["50 opened", "92 recovered"]);
    assert_eq!([rows[0].incident_id(), rows[1].incident_id()], [Some(rows[0].id()); 2]);
    let closed = rows[1].incident().unwrap();
    assert_eq!((closed.start_index(), closed.duration(), closed.count()), (50, secs(22), 4));
    assert_eq!((closed.peak(), closed.peak_value()), (0.7, Some(70.0)));
    assert_eq!(
        closed.explanation().to_string(),
        "The detector found the value 20 odd; recent values were 1 to 2."
    );
}

#[test]
fn an_event_after_twenty_calm_readings_is_another_incident() {
    let story = story_of(LIMIT, &[(1.0, 5), (50.0, 1), (1.0, 20), (50.0, 1)]);
    assert_eq!(story, ["5 opened", "25 recovered", "26 opened", "26 input ended"]);
}

#[test]
fn an_onset_is_not_swallowed_by_an_older_incident() {
    let story = story_of(LIMIT, &[(1.0, 5), (20.0, 5), (95.0, 1), (20.0, 30), (95.0, 1)]);
    assert_eq!(story, ["5 opened", "41 accepted as the new normal", "41 opened", "41 input ended"]);
}

#[test]
fn a_change_that_the_detector_stops_flagging_is_accepted() {
    let story = story_of(LIMIT, &[(1.0, 5), (50.0, 1), (200.0, 30)]);
    assert_eq!(story, ["5 opened", "25 accepted as the new normal"]);
}

#[test]
fn an_endless_anomaly_is_accepted_once_unless_learning_has_stopped() {
    let values = [(1.0, 5), (50.0, 3_000), (1.0, 20), (50.0, 1)];
    let end = ["3025 opened", "3025 input ended"];
    let accepted = ["5 opened", "1004 accepted as the new normal"];
    assert_eq!(story_of(LIMIT, &values), [accepted, end].concat());
    let recovered = ["5 opened", "3024 recovered"];
    assert_eq!(story_of(Limit { learning: false }, &values), [recovered, end].concat());
}

/// Sensor `a` is heard until second 9, with this `last` value, and again from second `back`.
fn with_gap(last: f64, back: i64) -> Vec<Reading> {
    let both = |second| {
        let value = if second == 9 { last } else { 1.0 };
        let a = (!(10..back).contains(&second)).then(|| reading("a", second, value));
        a.into_iter().chain([reading("b", second, 1.0)])
    };
    (0..200).flat_map(both).collect()
}

#[test]
fn eviction_closes_an_incident() {
    let rows = rows(Pipeline::builder().evict_after(secs(50)), LIMIT, None, with_gap(50.0, 200));
    assert_eq!(story(&rows), ["9 opened", "9 evicted"]);
}

#[test]
fn a_silence_opens_at_a_tick_and_closes_with_the_next_reading() {
    let ticking = || Pipeline::builder().tick(secs(10));
    let found = rows(ticking(), LIMIT, Some(secs(30)), with_gap(1.0, 100));
    assert_eq!(story(&found), ["40 opened", "100 recovered"]);
    let closed = found[1].incident().unwrap();
    assert_eq!((closed.explanation().cause(), closed.duration()), (Cause::Silence, secs(91)));

    let unticked = rows(Pipeline::builder(), LIMIT, Some(secs(30)), with_gap(1.0, 100));
    assert_eq!(story(&unticked), ["100 opened", "100 recovered"]);
    assert_eq!(unticked[0].id(), found[0].id());

    assert!(rows(ticking(), LIMIT, Some(secs(91)), with_gap(1.0, 100)).is_empty());
    assert!(rows(ticking(), LIMIT, None, with_gap(1.0, 100)).is_empty());
}

#[test]
fn a_silence_and_a_run_are_open_together() {
    let rows = rows(Pipeline::builder().tick(secs(10)), LIMIT, Some(secs(30)), with_gap(50.0, 200));
    assert_eq!(story(&rows), ["9 opened", "40 opened", "9 input ended", "190 input ended"]);
    assert_eq!(
        [rows[2].incident_id(), rows[3].incident_id()],
        [0, 1].map(|at| Some(rows[at].id()))
    );
}

/// The `sensors`, each with the value 1 at each of these seconds.
fn steady(sensors: &[&str], seconds: std::ops::Range<i64>) -> Vec<Reading> {
    seconds.flat_map(|second| sensors.iter().map(move |name| reading(name, second, 1.0))).collect()
}

fn story_with_silences(parts: &[Vec<Reading>]) -> Vec<String> {
    let pipeline = Pipeline::builder().tick(secs(10)).evict_after(secs(2_000));
    story(&rows(pipeline, LIMIT, Some(secs(30)), parts.concat()))
}

#[test]
fn backfilled_rows_close_no_silence_and_open_none() {
    // Long before the silence, and within it.
    for (sensors, old) in
        [(&["a"][..], -90_000..-89_000), (&["a", "b"], -5_000..-4_950), (&["a"], 10..100)]
    {
        let live = [steady(&["a", "b"], 0..10), steady(&["b"], 10..200)].concat();
        let later = [steady(&["b"], 200..300), steady(&["a", "b"], 300..310)].concat();
        let story = story_with_silences(&[live, steady(sensors, old), later]);
        assert_eq!(story, ["40 opened", "300 recovered"], "{sensors:?}");
    }
}

#[test]
fn backfilled_rows_close_no_run_of_anomalies() {
    for sensors in [&["a"][..], &["a", "b"]] {
        let live = [steady(sensors, 0..10), vec![reading("a", 10, 50.0)]].concat();
        let parts = [live, steady(sensors, -9_000..-8_000), steady(sensors, 11..100)];
        assert_eq!(story_with_silences(&parts), ["10 opened", "30 recovered"]);
    }
}

#[test]
fn on_a_clock_that_was_set_back_for_good_incidents_still_open_and_close() {
    let back = -90_000;
    let parts = [
        steady(&["a", "b"], 0..10),
        steady(&["a", "b"], back..back + 20),
        steady(&["b"], back + 20..back + 60),
    ];
    assert_eq!(story_with_silences(&parts), ["-89950 opened", "-89950 input ended"]);

    let parts =
        [steady(&["a"], -1..0), vec![reading("a", 0, 50.0)], steady(&["a"], back..back + 10_100)];
    assert_eq!(story_with_silences(&parts), ["0 opened", "-79981 recovered"]);
}

#[test]
fn a_file_that_is_sorted_by_sensor_has_no_silence() {
    assert!(story_with_silences(&[steady(&["a"], 0..500), steady(&["b"], 0..500)]).is_empty());
}

#[test]
fn machines_that_join_with_clocks_ahead_silence_and_evict_none() {
    for (apart, step, stops) in [(3_600, 1, 7), (3_600, 1, 49), (8, 1, 0), (40, 25, 49)] {
        let row = |(round, machine): (i64, i64)| {
            let time = Timestamp::from_secs(round * step + machine * apart);
            // Machine 0 is there before the others, and one machine really stops.
            let is_heard = (round >= 5 || machine == 0) && (round < 50 || machine != stops);
            is_heard.then(|| Reading::new(Sensor::new(&machine.to_string(), "a"), time, 1.0))
        };
        let readings = itertools::iproduct!(0..400, 0..50).filter_map(row).collect();
        let pipeline = Pipeline::builder().tick(secs(15)).evict_after(secs(120));
        let found = rows(pipeline, LIMIT, Some(secs(60)), readings);
        let machines = found.iter().map(|row| row.sensor().machine().parse::<i64>().unwrap());
        assert_eq!(Vec::from_iter(machines), [stops; 2]);
    }
}

#[test]
fn a_late_reading_is_no_silence() {
    let readings = [1_000, 1_001, 3, 1_002].map(|second| reading("a", second, 1.0));
    assert!(
        rows(Pipeline::builder().tick(secs(10)), LIMIT, Some(secs(30)), readings.into()).is_empty()
    );
}
