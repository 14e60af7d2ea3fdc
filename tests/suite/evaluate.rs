//! `streamlearner evaluate`.

#![cfg(feature = "cli")]

use std::{fmt::Write, fs, path::Path};

use streamlearner::{
    Detector, Pipeline, Reading, Sample, Sensor, Timestamp, Verdict,
    evaluate::Label,
    model::{Detect, Emit},
    source,
};

use crate::common::{Ran, Run, streamlearner};

/// 1,000 rows of two calm sensors. `a` spikes at row 502, which is labelled, and `b` at row 800.
fn recording(label_column: &str) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    (0..1000).fold(format!("time,a,b,{label_column}\n"), |mut text, row| {
        let [a, b] = [502, 800].map(|spike| random.f64() + if row == spike { 50.0 } else { 0.0 });
        let label = u8::from((500..=520).contains(&row));
        writeln!(text, "{},{a:.3},{b:.3},{label}", 1_700_000_000 + row).unwrap();
        text
    })
}

fn evaluate(folder: impl AsRef<Path>, words: &str) -> Ran {
    streamlearner(&format!("evaluate --output-format csv {words}")).current_dir(folder).run()
}

fn total(ran: &Ran, names: &str) -> String {
    let cells: Vec<_> = names.split(' ').map(|name| ran.column(name).pop().unwrap()).collect();
    cells.join(" ")
}

#[test]
fn each_kind_of_label_gives_the_same_scores_and_never_reaches_a_model() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("data/press")).unwrap();
    let (start, end) = ("2023-11-14 22:21:40", "2023-11-14 22:22:00");
    for (name, text) in [
        ("data/press/one.csv", recording("anomaly")),
        ("own.csv", recording("broken")),
        ("windows.json", format!(r#"{{"press/one.csv": [["{start}", "{end}"]]}}"#)),
        ("spans.csv", format!("sensor,start,end\na,{start},{end}\n")),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    for words in [
        "data",
        "own.csv --label-column broken",
        "data --labels windows.json",
        "data/press/one.csv --labels spans.csv",
    ] {
        let ran = evaluate(&folder, words).ok();
        let counts = total(&ran, "file readings labels found alarms false_alarms");
        assert_eq!(counts, "all 2000 1 1 2 1", "{words}");
        let measures = total(&ran, "precision recall false_per_10000 delay_readings delay_s");
        assert_eq!(measures, "0.5 1.0 5.0 2.0 2.0", "{words}");
    }
    evaluate(&folder, "own.csv").fails(1, "give --labels or --label-column");
    evaluate(&folder, "own.csv --labels windows.json").fails(1, "labels only other files");
    evaluate(&folder, "own.csv data --labels windows.json").ok().says("left out 1 file");
    evaluate(&folder, "data --labels spans.csv --epoch-unit ms").ok().says("left out 1 label");
    evaluate(&folder, "data -o data/press/one.csv").fails(2, "would overwrite an input");
}

#[test]
fn a_file_without_the_label_column_is_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("labelled.csv"), recording("anomaly")).unwrap();
    fs::write(folder.path().join("plain.csv"), recording("c")).unwrap();
    fs::write(folder.path().join("plain.jsonl"), r#"{"time": 1700000000, "a": 1}"#).unwrap();
    let ran = evaluate(&folder, ".").ok().says(r#"left out 2 files with no column "anomaly""#);
    assert_eq!(ran.column("file"), ["labelled.csv", "all"]);
    // The chosen sensor is no label.
    let ran = evaluate(&folder, "labelled.csv --columns a").ok();
    assert_eq!(total(&ran, "readings labels found alarms"), "1000 1 1 1");
}

#[test]
fn vus_pr_equals_that_of_an_independent_scorer() {
    let reading = |row: i64| {
        let value = (row * row % 97) as f64 / 97.0 + f64::from(row % 500 > 479) / 2.0;
        Reading::new(Sensor::new("m", "s"), Timestamp::from_secs(row), value)
    };
    let label = |(start, end)| Label::new(Timestamp::from_secs(start), Timestamp::from_secs(end));
    let labels = [(0, 3), (470, 499), (520, 540), (1_490, 1_499)].map(label);
    let detect = Detect::new(|_| Ok(Echo)).emit(Emit::Scores);
    let (pipeline, source) =
        (Pipeline::builder().operator(detect), source::iter((0..1_500).map(reading)));
    let score = streamlearner::evaluate::evaluate(pipeline, source, &labels).unwrap();
    // From a numpy implementation of TSB-AD's measure, with the series' period of 97 as its margin.
    assert!((score.vus_pr().unwrap() - 0.214312953055).abs() < 1e-9, "{:?}", score.vus_pr());
}

/// Scores a reading by its value.
struct Echo;

impl Detector for Echo {
    fn observe(&mut self, sample: Sample) -> Option<Verdict> {
        Some(Verdict::new(sample.value() / 2.0, false))
    }
}

#[test]
fn the_labels_of_generate_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let generate =
        "generate --output-format wide --machines 2 --dimensions 8 --rows 2000 --faults 4";
    let mut generate = streamlearner(&format!("{generate} -o plant.csv --labels faults.csv"));
    generate.current_dir(&folder).run().ok();
    let ran = evaluate(&folder, ". --labels faults.csv").ok();
    assert_eq!(total(&ran, "readings labels found"), "32000 4 4");
}
