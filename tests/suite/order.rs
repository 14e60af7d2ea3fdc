//! Time order, through the command.
#![cfg(feature = "cli")]

use std::fs;

use crate::common::{Ran, Run, column, streamlearner};

const DETECT: &str = "detect --model debs --transitions 2 --emit scores";

fn generated(format: &str) -> String {
    let flags = format!("generate --output-format {format} --machines 2 --dimensions 3 --rows 60");
    streamlearner(&flags).run().ok().stdout
}

/// `text` with its rows, but not its header, changed.
fn with_rows(text: &str, change: impl FnOnce(&mut Vec<String>)) -> String {
    let (header, rows) = text.split_once('\n').unwrap();
    let mut rows = rows.lines().map(String::from).collect();
    change(&mut rows);
    format!("{header}\n{}\n", rows.join("\n"))
}

fn from_pipe(flags: &str, text: &str) -> Ran {
    streamlearner(&format!("{DETECT} {flags}")).feed(text)
}

fn from_files(flags: &str, texts: &[&str]) -> Ran {
    let (folder, mut command) =
        (tempfile::tempdir().unwrap(), streamlearner(&format!("{DETECT} {flags}")));
    for (text, name) in texts.iter().zip(["a.csv", "b.csv"]) {
        fs::write(folder.path().join(name), text).unwrap();
        command.arg(name);
    }
    command.current_dir(&folder).run()
}

fn warnings(ran: &Ran) -> usize {
    ran.stderr.matches("warning:").count()
}

fn series(seconds: impl IntoIterator<Item = i64>) -> String {
    let row = |second| format!("{},{}.5\n", 1_700_000_000 + second, second * second % 7);
    format!("timestamp,value\n{}", seconds.into_iter().map(row).collect::<String>())
}

#[test]
fn a_lateness_gives_the_sorted_files_result() {
    let (sorted, late) = (from_pipe("--window 3", &series(1..=5)).ok(), series([1, 2, 5, 3, 4]));
    assert_eq!(warnings(&sorted), 0);
    for flags in ["--window 3 --max-lateness 2s", "--window 3 --max-lateness all --threads 3"] {
        for ran in [from_pipe(flags, &late), from_files(flags, &[&late])] {
            assert_eq!((&ran.stdout, warnings(&ran)), (&sorted.stdout, 0));
        }
    }
    let unsorted = from_pipe("--window 3", &late).ok().says("2 late readings, up to 2s behind");
    assert_eq!(
        unsorted.says("--max-lateness 2s").column("value"),
        ["1.5", "4.5", "4.5", "2.5", "2.5"]
    );
}

#[test]
fn a_newest_first_file_gives_the_oldest_first_ones_result() {
    let equal_times = "timestamp,a,b\n".to_owned()
        + &String::from_iter((0..60).map(|n| format!("{},{},{n}\n", 1_700_000_000 + n / 3, n % 4)));
    for text in [generated("wide"), generated("long"), equal_times] {
        let backwards = with_rows(&text, |rows| rows.reverse());
        let ran = from_files("", &[&backwards]).ok().says("sorted 1 input saved newest first");
        assert_eq!((warnings(&ran), ran.stdout), (0, from_files("", &[&text]).stdout));
        from_pipe("", &backwards).ok().says("warning: the input comes newest first");
    }
    let (forwards, backwards) = (series(0..40), series((0..40).rev()));
    let both = from_files("", &[&backwards, &backwards]).ok().says("sorted 2 inputs");
    assert_eq!(both.stdout, from_files("", &[&forwards, &forwards]).stdout);
}

#[test]
fn a_file_sorted_by_sensor_loses_nothing_and_the_summary_has_the_remedy() {
    let text = generated("long");
    let by_sensor = with_rows(&text, |rows| rows.sort_by_key(|row| row[21..27].to_owned()));
    let rows =
        |ran: &Ran| std::collections::BTreeSet::from_iter(ran.stdout.lines().map(String::from));
    for flags in ["", "--max-lateness 5s"] {
        let ran = from_files(flags, &[&by_sensor])
            .ok()
            .says("not in time order")
            .says("--max-lateness all");
        assert_eq!((warnings(&ran), rows(&ran)), (1, rows(&from_pipe("", &text).ok())));
    }
    let sorted = from_files("--max-lateness all", &[&by_sensor]).ok();
    assert!(sorted.column("timestamp").is_sorted() && warnings(&sorted) == 0);
}

#[test]
fn a_wild_row_empties_no_window_and_evicts_no_sensor() {
    let (text, flags) = (generated("wide"), "--window 20s --evict-after 1m --max-lateness 2s");
    for year in ["2099", "1970"] {
        // Rows 0 and 2 are the first machine's first two, and so on.
        for (row, like) in [(0, 2), (80, 78)] {
            let wild = with_rows(&text, |rows| rows[row].replace_range(..4, year));
            let tame =
                with_rows(&text, |rows| rows[row] = rows[like][..20].to_owned() + &rows[row][20..]);
            let ran = from_files(flags, &[&wild]).ok().says("3 readings with a wild timestamp");
            assert!(warnings(&ran) == 1 && !ran.stderr.contains("evicted"), "{}", ran.stderr);
            let expected = from_files(flags, &[&tame]);
            for name in ["index", "value", "probability"] {
                assert_eq!(ran.column(name), expected.column(name));
            }
        }
    }
}

#[test]
fn a_repeated_hour_is_kept_in_arrival_order_with_one_jump() {
    let text = series((0..120).chain(60..180).map(|minute| minute * 60));
    let ran = from_pipe("--max-lateness 5s", &text).ok();
    assert_eq!(ran.column("value"), column(&text, "value"));
    assert_eq!(ran.stderr.matches("jumped from").count(), 1);
    assert!(!ran.stderr.contains("late reading"));
}

#[test]
fn limits_and_bad_values_name_their_flags() {
    from_pipe("--max-lateness all --max-held 10", &series(0..11)).fails(1, "--max-held");
    from_pipe("--max-lateness 5", "").fails(2, "--max-lateness");
}
