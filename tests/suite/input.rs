//! Users' own files, through the command.
#![cfg(feature = "cli")]

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use flate2::{Compression, write::GzEncoder};
use tempfile::TempDir;

use crate::common::{Ran, Run, streamlearner};

/// A folder to run the command in.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    fn detect(&self, words: &str) -> Ran {
        detect(words).current_dir(&self.0).run()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

fn detect(words: &str) -> Command {
    streamlearner(&format!("detect --model debs --window 4 --transitions 2 --emit scores {words}"))
}

fn from_file(words: &str, bytes: impl AsRef<[u8]>) -> Ran {
    Folder::new().with("in.csv", bytes).detect(&format!("in.csv {words}"))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Ten rows at noon from 8 March 2024, so that only the sixth tells day from month.
fn table(header: &str, row: impl Fn(u32, f64, u32) -> String) -> String {
    let rows = (8..18).map(|day| row(day, f64::from(day * 7 % 5) * 500.0 + 0.25, day % 2) + "\n");
    format!("{header}\n{}", rows.collect::<String>())
}

fn clean() -> String {
    table("time,Öl °C,on", |day, oil, on| format!("2024-03-{day:02}T12:00:00Z,{oil},{on}"))
}

#[test]
fn every_layout_and_saved_form_gives_the_clean_result() {
    let clean = clean();
    let expected = from_file("", &clean).ok().says("wide layout; time from time").says("2 sensors");
    assert_eq!(expected.column("value").len(), 20);
    let epoch = |day| 1_709_208_000 + day * 86_400;
    let texts = [
        clean.replace(',', "\t").replace('\n', "\r\n"),
        clean.replace(',', " ; ").replace('.', ",").replace('\n', "\r"),
        format!("\u{feff}Line 3 export,,\n,,\n{}\n,,\n", clean.replace("time", "\"TIMESTAMP\"")),
        table("Datum;Uhrzeit;Öl °C;on;Kommentar", |day, oil, on| {
            format!("{day:02}.03.2024;12:00;{};{};gut", oil.to_string().replace('.', ","), on == 1)
        }),
        table("when,Öl °C,on,anomaly", |day, oil, on| {
            format!("3/{day}/2024 12:00 PM,{oil},{on},0")
        }),
        table("Tag,Time,Value,Quality", |day, oil, on| {
            format!("O\u{308}l °C,{day}/03/24 12:00,{oil},192\non,{day}/03/24 12:00,{on},192")
        }),
        table("", |day, oil, on| {
            format!(r#"{{"ts":{}000,"\u00d6l °C":{oil},"on":"{on}"}}"#, epoch(day))
        }),
    ];
    let utf16 =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let windows = clean.chars().map(|letter| letter as u8).collect();
    let packed = gzip(texts[4].as_bytes());
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, windows, packed]) {
        let text = String::from_utf8_lossy(&bytes);
        for ran in
            [from_file("--strict --threads 2", &bytes), detect("--strict --threads 1").feed(&bytes)]
        {
            assert_eq!(ran.ok().stdout, expected.stdout, "{text}");
        }
    }
}

#[test]
fn times_depend_on_the_flag_and_never_on_the_system() {
    let text = "time,a\n2024-10-27 01:30,1\n2024-10-27 02:30,2\n2024-10-27 02:00,3\n";
    let times = |words| detect(words).env("TZ", "Asia/Tokyo").feed(text).ok().column("timestamp");
    assert_eq!(times("")[0], "2024-10-27T01:30:00Z");
    assert_eq!(times("--timezone -03:00")[0], "2024-10-27T04:30:00Z");
    detect("--timezone Mars/Olympus").feed(text).fails(2, "Europe/Berlin");
}

#[test]
fn what_is_ambiguous_throughout_is_refused_with_its_flag() {
    for (text, flag, column, expected) in [
        ("time,a\n03/04/2024,1\n", "--date-order day-first", "timestamp", "2024-04-03T00:00:00Z"),
        ("time,a\n45385.5,1\n", "--epoch-unit spreadsheet", "timestamp", "2024-04-03T12:00:00Z"),
        ("time;a\n1;1,234\n", "--decimal point", "value", "1234.0"),
    ] {
        from_file("", text).fails(1, "in.csv, line 2: ").says("is ambiguous").says(flag);
        detect("").feed(text).fails(1, flag);
        assert_eq!(from_file(flag, text).ok().column(column), [expected]);
    }
}

#[test]
fn a_file_is_searched_far_ahead_to_settle_a_guess() {
    let filler = "x".repeat(200);
    let rows = format!("01/02/2024;1.250;{filler}\n").repeat(3000);
    let ran = from_file("", format!("time;a;note\n{rows}01/13/2024;0,5;\n")).ok();
    assert_eq!(ran.column("timestamp")[0], "2024-01-02T00:00:00Z");
    assert_eq!(ran.column("value")[0], "1250.0");
}

#[test]
fn files_without_a_machine_column_are_machines() {
    let folder = ["a/log.csv", "b/log.csv", "fan.csv"]
        .iter()
        .fold(Folder::new(), |folder, name| folder.with(name, "timestamp,value\n1,2\n"));
    let machines = |words| folder.detect(words).ok().column("machine");
    assert_eq!(machines("fan.csv"), ["machine"]);
    assert_eq!(machines("a/log.csv b/log.csv fan.csv"), ["a/log", "b/log", "fan"]);
    assert_eq!(folder.detect("a/log.csv b/log.csv --machine m").ok().column("index"), ["0", "1"]);
}

#[test]
fn columns_are_chosen_by_name_or_pattern() {
    let text = "time,temp_in,temp_out,flow,label\n1,1,2,3,0\n";
    let sensors = |words| detect(words).feed(text).ok().column("sensor");
    assert_eq!(sensors("--columns TEMP*,label --ignore *_out"), ["temp_in", "label"]);
    detect("").feed(text).ok().says("left out: label (label)");
    detect("--columns flwo").feed(text).fails(1, "--columns names \"flwo\", but the columns are");
}

#[test]
fn bad_rows_and_missing_values_leave_the_rest_as_it_was() {
    let clean = clean();
    let noon = "2024-03-09T13:00:00Z";
    let bad = [
        "garbage",
        "2024,1,1",
        &format!("{noon},1"),
        &format!("{noon},\"1,1"),
        &format!("{noon},x,y"),
        "never,1,1",
    ];
    let mut lines: Vec<_> = clean.lines().map(|line| line.as_bytes().to_vec()).collect();
    let missing = format!("{noon},NaN,-inf");
    lines.splice(3..3, bad.iter().chain([&&*missing]).map(|line| line.as_bytes().to_vec()));
    lines.insert(10, [noon.as_bytes(), b",1,1\xff"].concat());
    let folder = Folder::new().with("in.csv", lines.join(&b'\n'));

    let ran = folder.detect("in.csv --rejects bad.txt").ok();
    assert_eq!(ran.stdout, from_file("", &clean).stdout);
    let ran = ran
        .says("in.csv, line 4: expected 3 cells, found 1")
        .says("7 malformed rows")
        .says("2 missing values");
    assert!(!ran.stderr.contains("line 9"), "only the first few are shown");
    let rejects = fs::read(folder.0.path().join("bad.txt")).unwrap();
    let rejects = String::from_utf8_lossy(&rejects);
    let rows: Vec<_> = rejects.lines().map(|line| line.splitn(4, '\t').last().unwrap()).collect();
    assert_eq!(rows[..6], bad);
    assert!(rejects.contains("in.csv\t11\texpected UTF-8"));

    assert_eq!(folder.detect("in.csv --strict").fails(1, "line 4").column("value").len(), 4);
}

#[test]
fn rejects_overwrite_nothing_that_the_run_uses() {
    let folder = Folder::new().with("in.csv", "time,a\n1,2\nbad\n");
    folder.detect("in.csv --rejects ./in.csv").fails(2, "--rejects would overwrite");
    folder.detect("in.csv --rejects out.csv -o out.csv").fails(2, "--rejects would overwrite");
    assert_eq!(folder.read("in.csv"), "time,a\n1,2\nbad\n");
    if cfg!(target_os = "linux") {
        folder.detect("in.csv --rejects /dev/full").fails(1, "rejected rows");
    }
}

#[test]
fn no_usable_reading_is_an_error() {
    for text in [
        "",
        "time,a\n",
        "time,a\n1,NaN\n",
        "time,a\nnever,1\n",
        "just\nprose\n",
        "time,label\n1,0\n",
        "[]",
    ] {
        from_file("", text).fails(1, "no usable reading");
    }
}

#[test]
fn each_limit_names_the_flag_that_raises_it() {
    let deep = format!("{}1{}\n", "{\"a\":".repeat(40), "}".repeat(40));
    let tall = format!("time,a,note\n1,2,\"{}\"\n", "x\n".repeat(120));
    for (text, flag, low, high) in [
        (&deep[..], "--max-json-depth", "32", "40"),
        (&tall, "--max-row-lines", "100", "121"),
        ("time,a,b\n1,2,3\n", "--max-columns", "2", "3"),
        ("{\"a\":1}\n{\"b\":1}\n{\"c\":1}\n", "--max-columns", "2", "3"),
        ("time,a,b\n1,2,3\n", "--max-line-bytes", "7", "8"),
    ] {
        from_file(&format!("--strict {flag} {low}"), text).fails(1, flag);
        from_file(&format!("--strict {flag} {high}"), text).ok();
    }
}

#[test]
fn a_row_on_a_pipe_comes_out_while_the_pipe_stays_open() {
    let mut child = detect("")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(b"when;oil\n2024-03-08 12:00;61.125\n").unwrap();
    let row = BufReader::new(child.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    assert!(row.starts_with("2024-03-08T12:00:00Z,machine,oil,0,61.125,"), "{row}");
    drop(pipe);
    assert!(child.wait().unwrap().success());
}

#[test]
fn without_a_time_column_a_row_of_empty_cells_takes_its_second() {
    let ran = streamlearner("detect --emit scores").feed("a,b\n1,2\n,\n\n,\n3,4\n").ok();
    assert_eq!(ran.column("timestamp")[2], "1970-01-01T00:00:03Z");
    ran.says("4 missing values");
}

#[test]
fn a_list_of_channels_above_a_longer_table_is_a_title() {
    let channels = "Channel,Name,Gain\n101,Oil,1\n102,Air,1\n103,Gas,1\n";
    let scans = |count| {
        let rows = (0..count).map(|n| format!("2024-03-14 08:00:0{n},{n}\n"));
        format!("{channels}Time,101 (C)\n{}", rows.collect::<String>())
    };
    let ran = from_file("--strict", scans(8)).ok().says("lines 1 to 4 (title)");
    assert_eq!(ran.column("sensor"), ["101 (C)"; 8]);
    // A short table below may be a footer.
    assert_eq!(from_file("", scans(1)).ok().column("machine")[0], "Oil");
}

#[test]
fn a_state_tells_the_machines_model_its_mode() {
    let mut random = fastrand::Rng::with_seed(1);
    let row = |n: usize| {
        let runs = n % 200 < 100;
        // In the end the pump says that it runs, but looks just as it does when stopped.
        let flow = if runs && n < 2400 { 100.0 } else { 0.0 } + random.f64();
        let pressure = 1.0 + flow / 25.0 + random.f64() / 10.0;
        format!("{n},{},{flow},{pressure}\n", if runs { "RUN" } else { "STOP" })
    };
    let text = "time,pump,flow,pressure\n".to_owned() + &(0..2500).map(row).collect::<String>();
    let alerts = |flags| streamlearner(&format!("detect --emit alerts {flags}")).feed(&text).ok();
    assert_eq!(alerts("").column("timestamp")[0], "1970-01-01T00:40:00Z");
    assert_eq!(alerts("--ignore pump").column("timestamp"), [""; 0]);
}

#[test]
fn an_index_that_may_number_devices_is_named() {
    let warns = |level: usize| {
        let value = |n: usize| (n % 2 * level) as f64 + (n * n % 7) as f64 / 8.0;
        let row = |n| format!("{}.00{},{},{}\n", 1_700_000_000 + n / 2, n % 2, n % 2, value(n));
        let text = "time,index,heat\n".to_owned() + &(0..120).map(row).collect::<String>();
        from_file("", text.as_bytes()).ok().stderr.contains("zigzag with \"index\"")
    };
    assert_eq!([warns(9), warns(0)], [true, false]);
}
