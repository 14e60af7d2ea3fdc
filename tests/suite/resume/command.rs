//! Each way in which a file may have changed, through the command.

use std::{
    fs::{self, File},
    ops::Range,
    time::{Duration, SystemTime},
};

use itertools::Itertools;
use tempfile::TempDir;

use super::property::gzip;
use crate::common::{
    Ran, Run,
    fixtures::{self, in_each_format},
    streamlearner,
};

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::write(self.0.path().join(name), bytes).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn age(&self, name: &str, seconds: u64) -> &Self {
        let file = File::options().append(true).open(self.0.path().join(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
        self
    }

    fn detect(&self, words: &str) -> Ran {
        streamlearner(&format!("detect --state state {words}")).current_dir(&self.0).run()
    }

    /// The values that a run learns.
    fn learn(&self, words: &str) -> Vec<String> {
        self.detect(&format!("{words} --emit scores")).ok().column("value")
    }
}

fn values(rows: Range<u32>) -> Vec<String> {
    rows.map(|row| format!("{row}.25")).collect()
}

fn table(rows: impl Iterator<Item = u32>) -> String {
    format!("time,a\n{}", rows.map(|row| format!("{},{row}.25\n", 1_700_000_000 + row)).join(""))
}

#[test]
fn a_filter_may_come_and_go() {
    let wide =
        |end: u32| format!("time,a,b\n{}", (0..end).map(|it| format!("{it},{it}.25,1\n")).join(""));
    let long = |end| {
        format!(
            "time,sensor,value\n{}",
            (0..end).map(|it| format!("{it},a,{it}.25\n{it},b,1\n")).join("")
        )
    };
    for text in [wide as fn(u32) -> String, long] {
        let folder = Folder::new();
        assert_eq!(folder.write("in.csv", text(100)).learn("in.csv").len(), 200);
        assert_eq!(folder.write("in.csv", text(150)).learn("in.csv --ignore b"), values(100..150));
        assert_eq!(folder.write("in.csv", text(160)).learn("in.csv").len(), 20);
    }
}

#[test]
fn a_files_machine_keeps_its_name() {
    let folder = Folder::new();
    let machines = |words| folder.detect(&format!("{words} --emit scores")).ok().column("machine");
    folder.write("a.csv", table(0..1)).write("b.csv", table(0..1));
    assert_eq!(machines("a.csv"), ["machine"]);
    // The new file has just what the old one had, and comes first.
    assert_eq!(machines("b.csv a.csv"), ["b"]);
    folder.write("a.csv", table(0..2)).write("b.csv", table(7..8));
    assert_eq!([machines("b.csv"), machines("a.csv b.csv")], [["b"], ["machine"]]);
}

#[test]
fn packing_a_file_or_adding_rows_above_repeats_nothing() {
    let folder = Folder::new();
    assert_eq!(folder.write("in.csv", table((0..500).rev())).learn("in.csv"), values(0..500));
    assert_eq!(folder.write("in.csv", table((0..510).rev())).learn("in.csv"), values(500..510));
    let packed = gzip(folder.read("in.csv").as_bytes());
    assert!(folder.write("in.csv.gz", packed).learn("in.csv.gz").is_empty());
    folder.detect("in.csv.gz").ok().says("passed over");
    assert_eq!(folder.write("new.csv", table((0..520).rev())).learn("new.csv"), values(510..520));
}

#[test]
fn the_positions_of_earlier_formats_outlast_growth_packing_and_a_new_filter() {
    let grown = fixtures::rows(0, 402);
    let (plain, packed) = (grown.as_bytes(), &gzip(grown.as_bytes())[..]);
    for (name, bytes, flags) in
        [("mon.csv", plain, ""), ("mon.csv", plain, "--ignore b"), ("mon.csv.gz", packed, "")]
    {
        in_each_format(|format| {
            let folder = Folder::new();
            format.restore("incremental", folder.0.path().join("state"));
            let words = format!("{name} {flags} --model incremental --window 50 --emit scores");
            let indexes = || folder.detect(&words).ok().column("index").iter().dedup().join(" ");
            folder.write(name, bytes);
            assert_eq!([indexes(), indexes()], ["399 400 401", ""]);
        });
    }
}

#[test]
fn a_half_written_line_waits_until_it_is_finished() {
    let (folder, whole) = (Folder::new(), table(0..110));
    let half = &whole[..whole.find("100.25").unwrap() + 2];
    assert_eq!(folder.write("in.csv", half).learn("in.csv"), values(0..100));
    folder
        .age("in.csv", 600)
        .detect("in.csv")
        .ok()
        .says("line 102 has no line end")
        .says("0 readings");
    assert_eq!(folder.write("in.csv", whole).learn("in.csv"), values(100..110));
}

#[test]
fn a_finished_file_with_no_final_line_end_is_read_whole() {
    let unended = |rows| table(rows).trim_end().to_owned();
    let folder = Folder::new();
    assert_eq!(folder.write("like.csv", unended(0..50)).learn("like.csv"), values(0..50));
    assert_eq!(folder.write("like.csv", table(0..51)).learn("like.csv"), values(50..51));
    assert_eq!(
        folder.write("old.csv", unended(60..63)).age("old.csv", 90).learn("old.csv"),
        values(60..63)
    );
    assert_eq!(
        folder.write("z.gz", gzip(unended(70..73).as_bytes())).learn("z.gz"),
        values(70..73)
    );
    assert_eq!(folder.write("still.csv", unended(80..83)).learn("still.csv"), values(80..82));
    assert_eq!(folder.learn("still.csv"), values(82..83));
    folder.write("once.csv", unended(0..3));
    streamlearner("detect once.csv").current_dir(&folder.0).run().ok().says("3 readings");
}

#[test]
fn rejected_rows_are_kept_once_over_restarts_and_kills() {
    let folder = Folder::new();
    let rejects = |words: &str| {
        folder.detect(&format!("in.csv --rejects bad {words}"));
        folder.read("bad").lines().map(|line| line.rsplit('\t').next().unwrap()).join(" ")
    };
    let first = table(0..5) + "first\n";
    folder.write("bad", "stale\n").write("in.csv", &first);
    assert_eq!([rejects(""), rejects("")], ["first"; 2]);
    // A strict run ends after the row is written, with no checkpoint, as a killed one does.
    folder.write("in.csv", first + "second\nthird\n");
    assert_eq!([rejects("--strict"), rejects("")], ["first second", "first second third"]);
}

#[test]
fn rows_are_never_added_under_another_header() {
    let folder = Folder::new();
    folder.write("in.csv", table(0..5)).detect("in.csv --emit scores -o out").ok();
    let before = folder.write("in.csv", table(0..6)).read("out");
    for words in ["--emit incidents", "--emit scores --output-format jsonl"] {
        folder.detect(&format!("in.csv -o out {words}")).fails(2, "name another output");
    }
    assert_eq!(folder.read("out"), before);
    assert_eq!(folder.learn("in.csv"), values(5..6));
}

#[test]
fn a_file_with_no_rows_is_an_error_only_if_no_input_has_had_any() {
    let folder = Folder::new();
    folder.write("header.csv", "time,a\n").write("empty.csv", "").write("in.csv", table(0..5));
    folder.detect("header.csv empty.csv").fails(1, "empty.csv: no usable reading");
    let ran = folder.detect("header.csv in.csv empty.csv").ok();
    ran.says("warning: header.csv: no usable reading").says("5 readings");
    folder.detect("header.csv").ok().says("no usable reading");
    folder.write("bad.csv", "time,a\nnever,1\n").detect("bad.csv in.csv").fails(1, "bad.csv");
}

#[test]
fn triples_go_on_at_the_next_group() {
    let folder = Folder::new();
    let all = streamlearner("generate --output-format ntriples --rows 6 --dimensions 3 --faults 0")
        .run()
        .ok()
        .stdout;
    let lines = all.split_inclusive('\n').collect_vec();
    let whole = folder.write("all.nt", &all).learn("all.nt");
    let folder = Folder::new();
    let parts = [2, 3, 6].map(|groups| {
        folder.write("in.nt", lines[..lines.len() / 6 * groups].concat()).learn("in.nt")
    });
    assert_eq!(parts.each_ref().map(Vec::len), [2, 1, 3].map(|groups| whole.len() / 6 * groups));
    assert_eq!(parts.concat(), whole);
}

/// Sensor `oil` falls silent, and its old rows have set the machine's clock back.
#[test]
fn a_fixture_goes_on_from_amid_a_backfill() {
    let rows = |sensor: &str, seconds: Range<i64>| {
        seconds.map(|second| format!("{},{sensor},1\n", 1_700_000_000 + second)).join("")
    };
    let both = (0..20).map(|at| rows("oil", at..at + 1) + &rows("flow", at..at + 1)).join("");
    let seen = format!(
        "time,sensor,value\n{both}{}bad\n{}",
        rows("flow", 20..200),
        rows("oil", -900..-880)
    );
    let rest = [rows("oil", -880..-800), rows("flow", 200..210), rows("oil", 210..211)].concat();

    let folder = Folder::new();
    fs::create_dir(folder.0.path().join("state")).unwrap();
    folder.write("state/checkpoint-0000000001", include_bytes!("../../fixtures/parts/backfill"));
    folder.write("rules.toml", "[[rule]]\nname = 'silent'\nsilence = '30s'\n");
    folder.write("in.csv.gz", gzip((seen + &rest).as_bytes())).write("bad", "in.csv\n");
    let mut command = streamlearner("rules rules.toml in.csv.gz --state state --rejects bad");
    let ran = command.current_dir(&folder.0).run().ok().says("91 events");
    let row = ["timestamp", "sensor", "value"].map(|name| ran.column(name).join(" "));
    assert_eq!(row, ["2023-11-14T22:16:50Z", "oil.silent", "0.0"]);
    assert_eq!(folder.read("bad"), "in.csv\n");
}
