//! `streamlearner replay`, to standard output.

#![cfg(feature = "cli")]

use std::time::{Duration, Instant};

use crate::common::{Run, streamlearner};

#[test]
fn detect_makes_the_same_of_it_as_of_the_file() {
    let metadata = "--metadata datasets/sample.metadata.nt";
    for (file, flags) in [("datasets/sample.csv", metadata), ("datasets/plant.csv", "")] {
        let expected = streamlearner(&format!("detect {file} {flags}")).run().ok().stdout;
        assert!(expected.lines().count() > 2);
        for format in ["", "--output-format csv"] {
            let replayed = streamlearner(&format!("replay {file} {format}")).run().ok().stdout;
            let found = streamlearner(&format!("detect {flags}")).feed(replayed).ok().stdout;
            assert_eq!(found, expected, "{file} {format}");
        }
    }
}

#[test]
fn names_times_and_values_come_through_exactly() {
    let input = "time,machine,sensor,value\n\
                 2024-01-01T00:00:00.123456789Z,=m,\"a,\"\"b\",1.234\n\
                 2024-01-01T00:00:01Z,007,-é,1e-300\n";
    let detect = |text: &str| streamlearner("detect --emit scores").feed(text).ok().stdout;
    let replayed = streamlearner("replay").feed(input).ok().says("sent 2 readings").stdout;
    assert_eq!(detect(&replayed), detect(input));
}

#[test]
fn pacing_holds_readings_back_and_changes_nothing_else() {
    let rows: String = (0..=30).map(|second| format!("{},1\n", 1_700_000_000 + second)).collect();
    let input = format!("time,a\n{rows}");
    let unpaced = streamlearner("replay").feed(&input).ok().stdout;
    for flags in ["--rate 100", "--rate 50 --arrivals poisson --seed 1", "--speed 100"] {
        let started = Instant::now();
        assert_eq!(streamlearner(&format!("replay {flags}")).feed(&input).ok().stdout, unpaced);
        // A slow machine can only make it longer.
        assert!(started.elapsed() >= Duration::from_millis(300), "{flags}");
    }
}

#[test]
fn impossible_flags_are_wrong_usage() {
    for (flags, words) in [
        ("--rate 0", "above 0"),
        ("--speed inf", "above 0"),
        ("--rate 1 --speed 1", "cannot be used with"),
        ("--arrivals poisson", "--rate"),
        ("--output-format ntriples", "csv or jsonl"),
    ] {
        streamlearner(&format!("replay {flags}")).run().fails(2, words);
    }
}
