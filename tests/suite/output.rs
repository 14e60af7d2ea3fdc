//! What `detect` writes, where, and what it does when it cannot.

#![cfg(feature = "cli")]

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    process::Stdio,
};

use streamlearner::{
    Emitter, Operator, Reading, Sensor, Timestamp,
    job::{Job, ModelKind},
    model::{Detect, Emit},
};

use crate::common::{Run, streamlearner};

/// The paper's states 2, 3, 2, 2, 1.
const PAPER: &str =
    "time,x\n1700000000,2\n1700000001,3\n1700000002,2\n1700000003,2\n1700000004,1\n";
const DEBS: &str = "detect --model debs --window 5 --transitions 1 --threshold 0.5";

#[test]
fn a_row_has_the_same_cells_in_csv_and_json() {
    let ran = streamlearner(DEBS).feed(PAPER).ok().says("5 readings, 1 sensor, 1 anomaly");
    let id = &ran.column("id")[0];
    assert_eq!(
        ran.stdout,
        format!(
            "timestamp,machine,sensor,index,value,score,probability,start_time,start_index,id,status,incident\n\
             2023-11-14T22:13:24Z,machine,x,4,1.0,0.6666666666666667,0.3333333333333333,2023-11-14T22:13:23Z,3,{id},,\n"
        )
    );
    let json = streamlearner(DEBS).args(["--output-format", "jsonl"]).feed(PAPER).ok().stdout;
    let row: serde_json::Map<_, _> = serde_json::from_str(&json).unwrap();
    assert_eq!(row.len(), 12);
    for (name, value) in row {
        assert_eq!(value.to_string().trim_matches('"').replace("null", ""), ran.column(&name)[0]);
    }
}

#[test]
fn scores_cover_the_warm_up_too() {
    let ran = streamlearner(DEBS).args(["--emit", "scores"]).feed(PAPER).ok();
    assert_eq!(ran.column("score")[..4], ["0.0"; 4]);
    assert_eq!(ran.column("probability"), ["", "", "", "", "0.3333333333333333"]);
}

#[test]
fn a_run_that_judged_nothing_says_so_with_the_numbers() {
    let ran = streamlearner("detect --model debs").feed(PAPER).ok();
    ran.says("that takes 10 readings, and the most for one sensor was 5 readings");
}

#[test]
fn impossible_parameters_are_wrong_usage_and_named() {
    for (words, name) in [
        ("--window 5", "window"),
        ("--clusters 0", "clusters"),
        ("--threshold NaN", "threshold"),
        ("--threads 0", "threads"),
        ("--emit scores --output-format ntriples", "N-Triples"),
    ] {
        streamlearner(&format!("detect --model debs {words}")).feed(PAPER).fails(2, name);
    }
}

#[test]
fn names_stay_text_in_every_format_and_message() {
    let name = "=SUM(A1) \"x\"\n\x1b[2J";
    let input = PAPER.replacen('x', &format!("\"{}\"", name.replace('"', "\"\"")), 1);
    let [csv, json, triples] = ["csv", "jsonl", "ntriples"]
        .map(|format| streamlearner(DEBS).args(["--output-format", format]).feed(&input).ok());
    assert_eq!(csv.column("sensor"), [format!("'{name}")]);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json.stdout).unwrap()["sensor"], name);
    let parsed = oxttl::NTriplesParser::new().for_slice(&triples.stdout);
    assert_eq!(parsed.map(Result::unwrap).count(), 5);
    assert!(![csv.stderr, json.stdout, triples.stdout].concat().contains('\x1b'));
}

#[test]
fn the_output_never_overwrites_an_input() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("in.csv");
    fs::write(&path, PAPER).unwrap();
    fs::hard_link(&path, folder.path().join("link.csv")).unwrap();
    for words in ["in.csv -o ./in.csv", "in.csv -o link.csv", "-o in.csv"] {
        let mut detect = streamlearner(&format!("detect {words}"));
        let ran =
            detect.current_dir(&folder).stdin(fs::File::open(&path).unwrap()).output().unwrap();
        assert_eq!(
            (ran.status.code(), fs::read_to_string(&path).unwrap()),
            (Some(2), PAPER.into())
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    streamlearner(DEBS).args(["-o", "/dev/full"]).feed(PAPER).fails(1, "/dev/full: No space left");
}

#[test]
fn a_quiet_pipe_is_answered_at_once_and_a_closed_one_ends_the_run_quietly() {
    for threads in ["1", "3"] {
        let mut detect = streamlearner(&format!("{DEBS} --emit scores --threads {threads}"));
        detect.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = detect.spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        input.write_all(PAPER.as_bytes()).unwrap();
        assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().take(6).count(), 6);

        // Until it has gone: another test's child may hold the pipe open for a moment.
        while input.write_all(b"1700000005,1\n").is_ok() {}
        let mut messages = String::new();
        child.stderr.take().unwrap().read_to_string(&mut messages).unwrap();
        assert!(child.wait().unwrap().success() && !messages.contains("error"), "{messages}");
    }
}

/// Each model's own memory is counted to the byte, outside a run, whose latency histograms grow
/// with the slowest round. The next test covers the rest of the command.
#[test]
fn no_model_grows_with_the_stream() {
    for model in [ModelKind::Debs, ModelKind::Incremental, ModelKind::Adaptive] {
        let mut job = Job::default();
        job.model = Some(model);
        let detect = Detect::new(job.detectors().unwrap()).emit(Emit::Scores);
        let sensors = ["a", "b", "c", "d"].map(|name| Sensor::new("m", name));
        let mut states = sensors.each_ref().map(|sensor| detect.init(sensor).unwrap());
        let mut random = fastrand::Rng::with_seed(1);
        let mut push = |seconds: std::ops::Range<u32>| {
            for second in seconds {
                let values = [random.u32(..256), random.u32(..9), 7, second % 5];
                let time = Timestamp::from_secs(second.into());
                for ((sensor, state), value) in sensors.iter().zip(&mut states).zip(values) {
                    let reading = Reading::new(sensor.clone(), time, f64::from(value));
                    detect.process(state, &reading, &mut Emitter::new(&mut Vec::new())).unwrap();
                }
            }
        };
        push(0..5_000);
        let grown = allocation_counter::measure(|| push(5_000..30_000)).bytes_current;
        // Keeping even one bit of each further reading would take 12,500 bytes.
        assert!(grown < 12_500, "{model} grew by {grown} bytes");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn memory_does_not_grow_with_the_stream() {
    // The models are not the subject here, so the cheapest will do.
    let mut detect =
        streamlearner("detect --model debs --window 2 --transitions 1 --emit scores --threads 2");
    detect.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = detect.spawn().unwrap();
    let (mut input, mut random) = (child.stdin.take().unwrap(), fastrand::Rng::with_seed(1));
    input.write_all(b"time,a,b,c,d\n").unwrap();
    let mut peak_after = |seconds: std::ops::Range<u32>| -> u64 {
        let row = |second| {
            format!(
                "{},{},{},7,{}\n",
                1_700_000_000 + second,
                random.u8(..),
                random.u8(..9),
                second % 5
            )
        };
        input.write_all(seconds.map(row).collect::<String>().as_bytes()).unwrap();
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    };
    let (early, late) = (peak_after(0..200_000), peak_after(200_000..700_000));
    // Keeping even four bytes of each further reading would take 8,000 KB.
    assert!(late < early + 6000, "{early} KB, then {late} KB");
    drop(input);
    assert!(child.wait().unwrap().success());
}
