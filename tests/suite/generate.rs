//! `streamlearner generate`, and the sample that it made.
#![cfg(feature = "cli")]

use std::{fs, path::Path};

use streamlearner::{
    Batch, Flow, Reading, Source, Timestamp,
    connector::{Files, FilesBuilder},
    format::debs::Metadata,
    generate::Factory,
};

use crate::common::{Run, column, streamlearner};

const DATASETS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/datasets");

fn generate(folder: &Path, flags: &str) {
    streamlearner(&format!("generate {flags}")).current_dir(folder).run().ok();
}

fn read(files: FilesBuilder) -> Vec<Reading> {
    let (mut files, mut batch) = (files.strict(true).open().unwrap(), Batch::new(usize::MAX / 2));
    let (mut readings, mut flow) = (Vec::new(), Flow::More);
    while flow != Flow::End {
        flow = files.fill(&mut batch).unwrap();
        readings.extend(batch.drain());
    }
    readings
}

#[test]
fn the_commands_in_the_readme_make_the_sample() {
    let folder = tempfile::tempdir().unwrap();
    let readme = fs::read_to_string(Path::new(DATASETS).join("README.md")).unwrap();
    for flags in readme.lines().filter_map(|line| line.strip_prefix("streamlearner generate ")) {
        generate(folder.path(), flags);
    }
    for kept in fs::read_dir(DATASETS).unwrap().map(Result::unwrap) {
        if kept.file_name() != "README.md" {
            let made = fs::read(folder.path().join(kept.file_name())).unwrap();
            assert!(made == fs::read(kept.path()).unwrap(), "{:?} differs", kept.file_name());
        }
    }
}

#[test]
fn the_samples_anomalous_sequences_overlap_its_labels() {
    let mut detect = streamlearner("detect sample.csv --metadata sample.metadata.nt");
    let found = detect.current_dir(DATASETS).run().ok();
    let labels = fs::read_to_string(Path::new(DATASETS).join("sample.labels.csv")).unwrap();
    let [machine, sensor, start, end] =
        ["machine", "sensor", "start", "end"].map(|name| column(&labels, name));
    let [machines, sensors, starts, times] =
        ["machine", "sensor", "start_time", "timestamp"].map(|name| found.column(name));
    assert_eq!(times.len(), 7);
    for (row, time) in times.iter().enumerate() {
        let holds = |label: usize| {
            (&machine[label], &sensor[label]) == (&machines[row], &sensors[row])
                && starts[row] < end[label]
                && start[label] <= *time
        };
        assert!((0..start.len()).any(holds), "{time}");
    }
}

#[test]
fn every_format_holds_the_factorys_readings() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name| Files::builder().path(folder.path().join(name));
    let values = |readings: &[Reading]| -> Vec<(Timestamp, f64)> {
        readings.iter().map(|reading| (reading.time(), reading.value())).collect()
    };
    let factory = Factory::builder().machines(2).sensors(55).rows(6).seed(9).build().unwrap();
    let expected: Vec<_> = factory.readings().collect();

    let size = "--machines 2 --rows 6 --seed 9";
    for (format, name) in [("wide", "wide.csv"), ("long", "long.csv.gz")] {
        generate(
            folder.path(),
            &format!("{size} --dimensions 55 --output-format {format} -o {name}"),
        );
        assert_eq!(read(file(name)), expected);
    }
    for name in ["debs.csv", "debs.nt", "debs.nt.zst"] {
        generate(folder.path(), &format!("{size} -o {name} --metadata metadata.nt.gz"));
        let metadata = Metadata::open(folder.path().join("metadata.nt.gz")).unwrap();
        assert_eq!(values(&read(file(name).metadata(metadata))), values(&expected));
        assert_eq!(read(file(name)).len(), 2 * 6 * 116);
    }
    let start = |name| fs::read(folder.path().join(name)).unwrap()[..2].to_vec();
    assert_eq!(
        ["long.csv.gz", "debs.nt", "debs.nt.zst"].map(start),
        [b"\x1f\x8b", b"<h", b"(\xb5"]
    );
}

#[test]
fn impossible_flags_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    for (flags, words) in [
        ("--machines 0", "machines must be"),
        ("--dimensions 0", "dimensions must be"),
        ("--modelled 117", "--modelled must be from 1 to 116"),
        ("--rows 150 --faults 2", "faults must be at most 1"),
        ("--output-format wide --metadata m.nt", "--output-format debs or ntriples"),
        ("-o same.csv --labels ./same.csv", "the same file"),
    ] {
        streamlearner(&format!("generate {flags}")).current_dir(&folder).run().fails(2, words);
    }
}
