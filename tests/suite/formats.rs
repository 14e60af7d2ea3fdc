//! Parquet, workbooks and line protocol, through the command.
#![cfg(all(feature = "cli", feature = "parquet", feature = "excel"))]

use std::{fs, io::Write, path::PathBuf};

use tempfile::TempDir;

use crate::common::{Ran, Run, streamlearner};

const SCORES: &str = "detect --model debs --window 4 --transitions 2 --emit scores";

fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/tables").join(name)
}

fn scores(name: &str, words: &str) -> Ran {
    streamlearner(&format!("{SCORES} {words}")).arg(fixture(name)).run()
}

fn run_in(folder: &TempDir, words: &str) -> Ran {
    streamlearner(words).current_dir(folder).run()
}

#[test]
fn what_other_programs_write_gives_the_result_of_the_csv() {
    let expected = scores("table.csv", "").ok().says("machines from press").stdout;
    assert_eq!(expected.lines().count(), 1 + 71);
    for (name, summary) in [
        ("pandas.parquet", "Parquet, wide layout; time from time"),
        ("pandas-index.parquet", "time from __index_level_0__"),
        ("polars.parquet", "3 sensors: oil, count, on"),
        ("arrow-delta.parquet", "Parquet, wide layout"),
        ("arrow-types.parquet", "are left out: spectrum"),
        ("openpyxl.xlsx", "--sheet picks another: Fan"),
        ("pandas-1904.xlsx", "the sheet \"Sheet1\", wide layout"),
        ("xlwt.xls", "the sheet \"Log\""),
    ] {
        let ran = scores(name, "--strict").ok().says(summary).says("1 missing value");
        assert_eq!(ran.stdout, expected, "{name}");
    }
}

#[test]
fn a_zone_applies_only_to_times_that_have_none() {
    let first = |name| scores(name, "--timezone +02:00").ok().column("timestamp").remove(0);
    for name in ["pandas.parquet", "arrow-types.parquet", "openpyxl.xlsx"] {
        assert_eq!(first(name), "2024-03-14T20:00:00Z", "{name}");
    }
    assert_eq!(first("pandas-index.parquet"), "2024-03-14T22:00:00Z");
}

#[test]
fn a_flag_picks_the_sheet() {
    for sheet in ["fan", "2"] {
        let ran = scores("openpyxl.xlsx", &format!("--sheet {sheet}")).ok();
        assert_eq!(ran.column("value"), ["900.0", "901.0", "902.0", "903.0"]);
    }
    scores("openpyxl.xlsx", "--sheet 3").fails(1, "but the sheets are Log, Fan");
}

#[test]
fn a_file_that_was_saved_again_with_more_rows_is_read_on() {
    let expected = scores("table.csv", "").ok().stdout;
    for names in [
        ["polars-first-rows.parquet", "polars.parquet", "polars.parquet"],
        ["pandas-first-rows.xlsx", "pandas-1904.xlsx", "pandas-1904.xlsx"],
    ] {
        let folder = tempfile::tempdir().unwrap();
        for name in names {
            fs::copy(fixture(name), folder.path().join("in")).unwrap();
            run_in(&folder, &format!("{SCORES} in --state state -o out.csv")).ok();
        }
        assert_eq!(
            fs::read_to_string(folder.path().join("out.csv")).unwrap(),
            expected,
            "{names:?}"
        );
    }
}

#[test]
fn each_sheet_has_its_own_position() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(fixture("openpyxl.xlsx"), folder.path().join("in.xlsx")).unwrap();
    let rows = |sheet| {
        run_in(&folder, &format!("{SCORES} in.xlsx --state state --sheet {sheet}"))
            .ok()
            .column("id")
            .len()
    };
    assert_eq!(["Log", "Fan", "Log", "Fan"].map(rows), [71, 4, 0, 0]);
}

#[test]
fn a_run_that_failed_within_a_file_goes_on_from_its_row() {
    let folder = tempfile::tempdir().unwrap();
    let point = |n| format!("{{\"ts\":{},\"a\":{}}}", 1_700_000_000 + n, n % 5);
    let points: Vec<_> = (0..20_000).map(point).collect();
    fs::write(folder.path().join("in.json"), format!("{{\"rows\":[{}]}}", points.join(",")))
        .unwrap();
    run_in(&folder, "replay in.json -o in.parquet -o in.lp").ok();
    let expected = run_in(&folder, &format!("{SCORES} in.json")).ok().stdout;
    for name in ["in.parquet", "in.lp"] {
        let words =
            format!("{SCORES} {name} --state {name}.state --checkpoint-every 1ms --threads 1");
        // The pipe is closed after a few thousand rows, which ends the run.
        let mut child = streamlearner(&words);
        let mut child = child
            .current_dir(&folder)
            .stdout(std::process::Stdio::piped())
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap();
        let mut start = vec![0; expected.len() / 2];
        std::io::Read::read_exact(&mut child.stdout.take().unwrap(), &mut start).unwrap();
        child.wait().unwrap();
        let rest = run_in(&folder, &words).ok().says("going on after").stdout;
        let (_, rest) = rest.split_once('\n').unwrap();
        assert!(expected.ends_with(rest), "{name}");
        assert!((expected.len() / 4..expected.len() * 9 / 10).contains(&rest.len()), "{name}");
    }
}

#[test]
fn readings_that_were_written_are_read_back() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["\"a b,c=d\",\"e\\\"\"f\"", "Öl,value", "m,x\\ y"];
    let rows = (0..300).map(|n| format!("{n}.5,{},{}\n", names[n % 3], n as f64 / 7.0));
    let text = "time,machine,sensor,value\n".to_owned() + &rows.collect::<String>();
    fs::write(folder.path().join("in.csv"), text).unwrap();
    let expected = run_in(&folder, "replay in.csv -o - -o out.parquet -o out.lp").ok().stdout;
    for name in ["out.parquet", "out.lp"] {
        assert_eq!(
            run_in(&folder, &format!("replay --strict {name}")).ok().stdout,
            expected,
            "{name}"
        );
    }
    let piped = streamlearner("replay").feed(fs::read(folder.path().join("out.lp")).unwrap());
    assert_eq!(piped.ok().stdout, expected);
}

#[test]
fn parquet_is_read_across_row_groups_and_past_a_full_dictionary() {
    use streamlearner::{
        Batch, Flow, Reading, Sensor, Source, Timestamp, connector::Files, format::*,
    };
    // The machines come in another order in the second row group, and the sensors' names outgrow
    // the writer's dictionary of 1 MiB in the first.
    let reading = |n: usize| {
        let name = if n < 3000 { format!("{n:0500}") } else { (n % 7).to_string() };
        let sensor = Sensor::new(["p", "q", "r"][n % 3], &format!("s{name}"));
        Reading::new(sensor, Timestamp::from_secs(n as i64), n as f64)
    };
    let (written, mut bytes) = (Vec::from_iter((0..67_000).map(reading)), Vec::new());
    let mut encoder = Encoder::new(OutputFormat::Parquet, &["time", "machine", "sensor", "value"]);
    written.iter().for_each(|reading| encoder.encode(reading, &mut bytes));
    encoder.finish(&mut bytes).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();

    let mut files = Files::builder().path(file.path()).strict(true).open().unwrap();
    let (mut batch, mut flow, mut read) = (Batch::new(1000), Flow::More, Vec::new());
    while flow != Flow::End {
        flow = files.fill(&mut batch).unwrap();
        read.extend(batch.drain());
    }
    assert!(read == written);
}

#[test]
fn every_kind_of_row_can_be_written() {
    let folder = tempfile::tempdir().unwrap();
    let row = |n: usize| format!("{n},{},{}\n", n % 3 + 100 * usize::from(n > 400), n % 5);
    let text = "time,a,b\n".to_owned() + &(0..450).map(row).collect::<String>();
    fs::write(folder.path().join("in.csv"), text).unwrap();
    for rows in ["incidents", "anomalies", "scores", "alerts", "machine-scores"] {
        let written =
            run_in(&folder, &format!("detect in.csv --emit {rows} -o - -o o.lp -o o.parquet")).ok();
        let scores = written.column("score");
        assert!(!scores.is_empty(), "{rows}");
        for input in ["o.lp --columns score", "o.parquet --value-column score"] {
            let read =
                run_in(&folder, &format!("replay --strict --output-format csv {input}")).ok();
            assert_eq!(read.column("value"), scores, "{rows} from {input}");
            assert_eq!(
                read.column("timestamp"),
                written.column("timestamp"),
                "{rows} from {input}"
            );
        }
    }
}

#[test]
fn a_value_that_parquet_cannot_hold_is_an_error() {
    use streamlearner::format::{Cell, Encoder, OutputFormat, Row};
    struct One(Cell<'static>);
    impl Row for One {
        fn cells(&self, mut put: impl FnMut(Cell<'_>)) {
            put(self.0);
        }
    }
    let (mut encoder, mut bytes) = (Encoder::new(OutputFormat::Parquet, &["size"]), Vec::new());
    for cell in [Cell::Empty, Cell::Count(1), Cell::Text("large")] {
        encoder.encode(&One(cell), &mut bytes);
    }
    assert!(encoder.finish(&mut bytes).unwrap_err().to_string().contains("\"size\""));
    assert!(bytes.ends_with(b"PAR1"));
}

#[test]
fn parquet_is_whole_after_a_failure_and_refused_where_it_could_not_be() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.csv"), "time,a\n1,1\n2,2\nbad\n").unwrap();
    run_in(&folder, &format!("{SCORES} in.csv --strict -o out.parquet")).fails(1, "line 4");
    let read_back = run_in(&folder, "replay out.parquet --output-format csv").ok();
    assert_eq!(read_back.column("value"), ["1.0", "2.0"]);
    run_in(&folder, "detect in.csv --state state -o new.parquet").fails(2, "cannot be added to");
    assert!(!folder.path().join("new.parquet").exists());
}

#[test]
fn an_output_named_as_another_format_gets_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(fixture("table.csv"), folder.path().join("in.csv")).unwrap();
    for name in ["out.xlsx", "out.db"] {
        run_in(&folder, &format!("{SCORES} in.csv -o {name}"))
            .ok()
            .says(&format!("{name} is written as CSV"));
    }
    let ran = run_in(&folder, &format!("{SCORES} in.csv -o out.txt")).ok();
    assert!(!ran.stderr.contains("is written as"));
}

#[test]
fn damaged_and_oversized_files_are_refused_by_their_cause() {
    let read = |name| fs::read(fixture(name)).unwrap();
    let (parquet, xlsx) = (read("polars.parquet"), read("openpyxl.xlsx"));
    // The first page's header, after the mark and its type, now asks for 2 GiB.
    let greedy = [&parquet[..7], b"\xfe\xff\xff\xff\x0f", &parquet[12..]].concat();
    let long_footer = [&parquet[..parquet.len() - 8], b"\xff\xff\xff\x7fPAR1"].concat();
    // The first number's record, whose column is now 65,535 and whose row is 65,535.
    let mut xls = read("xlwt.xls");
    let record = xls.windows(4).position(|it| it == b"\x7e\x02\x0a\x00").unwrap();
    xls[record + 4..record + 8].fill(0xff);
    let zip = |name: &str, megabytes: usize| {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (name, megabytes) in [(name, 0), ("xl/sharedStrings.xml", megabytes)] {
            zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(&vec![b' '; megabytes << 20]).unwrap();
        }
        zip.finish().unwrap().into_inner()
    };
    for (bytes, cause) in [
        (parquet[..parquet.len() / 2].to_vec(), "the Parquet file is damaged or cut short"),
        (greedy, "with a page of 2147483647 bytes"),
        (read("damaged/delta-count.parquet"), "a page miscounts its texts"),
        (long_footer, "the footer is larger than 32 MiB"),
        (xlsx[..xlsx.len() / 2].to_vec(), "the workbook is damaged or cut short"),
        (xls, "may span at most 8,000,000 cells"),
        (zip("data.csv", 0), "a zip archive, but no .xlsx workbook"),
        (zip("[Content_Types].xml", 65), "unpack to more than 64 MiB"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("in"), bytes).unwrap();
        run_in(&folder, "detect in").fails(1, cause).says("error: in");
    }
    streamlearner("detect").feed(parquet).fails(1, "Parquet, which is read from a file only");
    streamlearner("detect").feed(xlsx).fails(1, "read from a file only");
}
