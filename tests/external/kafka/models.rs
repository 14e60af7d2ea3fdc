//! Each kind of run, while instances come, go and die: the same rows as one run over a file.

use std::fs;

use super::{cluster::Cluster, plant::Plant};
use crate::common::{Run, streamlearner};

tests![adaptive_incidents, alerts, rules];

/// Windows of readings, since the wall clock closes those of time while a test waits.
const RULES: &str = "
[[rule]]
name = 'swing'
window = 70
tumbling = true
formula = 'max - min'

[[rule]]
name = 'total'
by = 'machine'
window = 900
tumbling = true
formula = 'sum'
";

fn adaptive_incidents() {
    scale_out("detect");
}

fn alerts() {
    scale_out("detect --emit alerts");
}

fn rules() {
    scale_out("rules rules.toml");
}

fn scale_out(words: &str) {
    let (cluster, folder) = (Cluster::open(), tempfile::tempdir().unwrap());
    let run = |words: &str| streamlearner(words).current_dir(&folder).run().ok().stdout;
    fs::write(folder.path().join("rules.toml"), RULES).unwrap();
    run(
        "generate --machines 12 --dimensions 4 --rows 1200 --faults 48 --output-format wide -o in.csv",
    );
    // With state, as on Kafka, the end of the input closes nothing.
    run(&format!("{words} in.csv --state state -o out.jsonl"));
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    let mut expected: Vec<_> = read("out.jsonl").lines().map(String::from).collect();
    assert!(expected.len() >= 20, "{expected:?}");

    let text = read("in.csv");
    let (header, rows) = text.split_once('\n').unwrap();
    let keyed = |row: &str| (row.split(',').nth(1).unwrap().into(), format!("{header}\n{row}"));
    let mut plant =
        Plant::new(cluster, (folder.path().into(), words), rows.lines().map(keyed).collect());
    let first = plant.start("200ms");
    plant.send(0.4);
    first.until_metric("readings_total", 1.0);
    let doomed = plant.start("200ms");
    plant.send(0.7);
    doomed.until_metric("results_total", 1.0).signal("KILL");
    plant.send(0.8);
    let second = plant.start("200ms");
    plant.send(0.9);
    first.stop().ok();

    let (mut found, _) = plant.finish([second]);
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
}
