//! `detect --report`.

#![cfg(feature = "cli")]

use std::{fmt::Write, fs, path::Path};

use crate::common::{Run, streamlearner};

/// Calm sensors that each spike at the given rows.
fn table(sensors: &[(String, String)], rows: u32, spikes: impl Fn(u32) -> bool) -> String {
    let (mut random, mut text) =
        (fastrand::Rng::with_seed(1), "time,machine,sensor,value\n".to_owned());
    for row in 0..rows {
        for (machine, sensor) in sensors {
            let value = random.f64() + if spikes(row) { 500.0 } else { 0.0 };
            writeln!(text, "{},{machine},{sensor},{value:.3}", 1_700_000_000 + row).unwrap();
        }
    }
    text
}

/// The rows and the page.
fn report(folder: &Path, words: &str, input: &str) -> (String, String) {
    let mut detect = streamlearner(&format!("detect --report page.html {words}"));
    let rows = detect.current_dir(folder).feed(input).ok().stdout;
    (rows, fs::read_to_string(folder.join("page.html")).unwrap())
}

#[test]
fn a_report_changes_no_row_and_does_not_depend_on_threads() {
    let folder = tempfile::tempdir().unwrap();
    let input =
        table(&["a", "b", "c"].map(|name| ("m".into(), name.into())), 600, |row| row == 400);
    for words in [
        "--emit incidents",
        "--emit scores",
        "--model debs --threshold 0.05",
        "--model incremental --threshold 0.05",
    ] {
        let plain = streamlearner(&format!("detect {words}")).feed(&input).ok().stdout;
        let (rows, page) = report(folder.path(), &format!("{words} --threads 1"), &input);
        assert_eq!(rows, plain);
        assert!(
            page.contains("<figure id=s0>") && page.contains(r#"class="state" d="M"#),
            "{words}"
        );
        assert_eq!(report(folder.path(), &format!("{words} --threads 3"), &input).1, page);
    }
}

#[test]
fn a_page_stays_under_five_megabytes_and_says_what_it_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let name = |number| format!("{number}{}", "<".repeat(170));
    let sensors: Vec<_> = (0..100).map(|number| (name(number), name(number))).collect();
    let input = table(&sensors, 1024, |row| row % 16 == 0);
    let (_, page) = report(folder.path(), "--model debs --threshold 0.01", &input);
    assert!(page.len() < 5_000_000, "{} bytes", page.len());
    for words in ["The 40 machines", "The 500 most severe", "The 80 most severely"] {
        assert!(page.contains(words), "{words}");
    }
}

#[test]
fn it_never_overwrites_another_file_of_the_run() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.csv"), "time,a\n1,2\n").unwrap();
    for words in ["--report in.csv", "--report out -o out"] {
        let ran = streamlearner(&format!("detect in.csv {words}")).current_dir(&folder).run();
        ran.fails(2, "--report would overwrite");
    }
    assert_eq!(fs::read_to_string(folder.path().join("in.csv")).unwrap(), "time,a\n1,2\n");
}
