//! Jobs: the library does what the command does, and each opens the other's state.

#![cfg(feature = "cli")]

use std::{fs, path::Path, sync::mpsc};

use streamlearner::{
    Pipeline, Reading, Sensor, Timestamp,
    connector::{Files, Writer},
    format::{Encoder, OutputFormat},
    job::{Job, Record, Runner},
    model::{Adaptive, Detect, Emit},
    source,
    state::Checkpoints,
};

use crate::common::{Run, streamlearner};

const PLANT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/datasets/plant.csv");

fn read(folder: impl AsRef<Path>, name: &str) -> String {
    fs::read_to_string(folder.as_ref().join(name)).unwrap()
}

fn job(toml: &str) -> Job {
    toml::from_str(toml).unwrap()
}

#[test]
fn a_job_writes_what_the_command_does_to_each_of_its_outputs() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("overrides.toml"), "[\"*1\"]\nthreshold = 0.05").unwrap();
    let words = "--model debs --window 30s --max-lateness 2s --overrides overrides.toml";
    let words = format!("detect {PLANT} {words} -o a.csv -o a.jsonl -o a.nt --report a.html");
    let said = streamlearner(&words).current_dir(&folder).run().ok().stderr;

    let mut job = job("model = 'debs'\nmax-lateness = '2s'\ntuning.window = '30s'");
    job.inputs.push(PLANT.into());
    job.overrides = Some(folder.path().join("overrides.toml"));
    job.outputs = ["b.csv", "b.jsonl", "b.nt"].map(|name| folder.path().join(name)).into();
    job.report = Some(folder.path().join("b.html"));
    let job: Job = serde_json::from_str(&serde_json::to_string(&job).unwrap()).unwrap();
    let ((sender, messages), mut records) = (mpsc::channel(), Vec::new());
    let runner = Runner::new(&job).on_message(move |message| sender.send(message).unwrap());
    runner.sink(&mut records).run().unwrap();

    for extension in ["csv", "jsonl", "nt", "html"] {
        let [a, b] = ["a", "b"].map(|name| read(&folder, &format!("{name}.{extension}")));
        assert!(a.len() > 1000 && a == b, "{extension} differs");
    }
    assert_eq!(messages.recv().unwrap().to_string(), said.lines().next().unwrap());
    let serialised = records.iter().map(|record| serde_json::to_string(record).unwrap());
    assert!(serialised.eq(read(&folder, "a.jsonl").lines()));
}

#[test]
fn a_job_with_a_mistake_is_refused_by_name() {
    for (text, named) in [
        ("modle = 'debs'", "modle"),
        ("tuning.windw = 3", "windw"),
        ("evict-after = 'soon'", "a length of time"),
        ("model = 'deb'", "`adaptive`, `debs`, `incremental`"),
    ] {
        let error = toml::from_str::<Job>(text).unwrap_err().to_string();
        assert!(error.contains(named), "{error}");
    }
    for (text, named) in [
        ("", "the number of inputs"),
        ("inputs = ['-']\nreset = ['a']", "--reset needs --state"),
        ("inputs = ['-']\nrules = 'a.toml'\nreport = 'a.html'", "a job with rules can have no"),
        ("inputs = ['-']\noutputs = ['a.csv', 'src/../a.csv']", "-o would overwrite"),
    ] {
        let error = Runner::new(&job(text)).run().unwrap_err().to_string();
        assert!(error.contains(named), "{error}");
    }
}

#[test]
fn rules_run_over_a_source_and_into_a_sink_of_the_callers() {
    let folder = tempfile::tempdir().unwrap();
    let mut job = Job::default();
    job.rules = Some(folder.path().join("rules.toml"));
    fs::write(job.rules.as_ref().unwrap(), "[[rule]]\nname = 'pair'\nwindow = 2\nformula = 'sum'")
        .unwrap();
    let reading = |at| Reading::new(Sensor::new("m", "x"), Timestamp::from_secs(at), at as f64);
    let mut records = Vec::new();
    Runner::new(&job).source(source::iter((1..5).map(reading))).sink(&mut records).run().unwrap();
    let Some(Record::Rule(last)) = records.last() else { panic!("{records:?}") };
    assert_eq!((last.rule(), last.reading().value()), ("pair", 7.0));
}

#[test]
fn a_job_makes_detectors_by_name_for_a_pipeline_of_the_callers() {
    let detectors = job("model = 'incremental'\ntuning.window = 40").detectors().unwrap();
    let mut csv = Vec::new();
    let writer =
        Writer::new("csv", &mut csv, Encoder::new(OutputFormat::Csv, Emit::Anomalies.columns()));
    Pipeline::builder()
        .operator(Detect::new(detectors))
        .run(Files::open(PLANT).unwrap(), writer)
        .unwrap();
    let ran = streamlearner("detect --model incremental --window 40").arg(PLANT).run().ok();
    assert!(ran.stdout.len() > 1000 && ran.stdout.as_bytes() == csv);
}

#[test]
fn a_program_and_the_command_take_turns_with_one_state_folder_and_one_output() {
    let (folder, plant) = (tempfile::tempdir().unwrap(), fs::read_to_string(PLANT).unwrap());
    let (input, lines) = (folder.path().join("in.csv"), plant.split_inclusive('\n'));
    let command = |words| streamlearner(words).current_dir(&folder).run().ok();
    for (turn, length) in [400, 900, 1300, usize::MAX].into_iter().enumerate() {
        fs::write(&input, lines.clone().take(length).collect::<String>()).unwrap();
        if turn % 2 == 0 {
            command("detect in.csv --state state -o out.csv");
            continue;
        }
        let encoder = Encoder::new(OutputFormat::Csv, Emit::Incidents.columns());
        let writer = Writer::create(folder.path().join("out.csv"), encoder).unwrap();
        let checkpoints = Checkpoints::open(folder.path().join("state"), "my own name").unwrap();
        Pipeline::builder()
            .operator(Detect::new(|_| Ok(Adaptive::default())).emit(Emit::Incidents))
            .run_with_state(Files::open(&input).unwrap(), writer, checkpoints)
            .unwrap();
    }
    let whole = command("detect in.csv --state other").stdout;
    assert!(whole.lines().count() > 4);
    assert_eq!(read(&folder, "out.csv"), whole);
}

#[test]
fn each_output_keeps_its_own_state_however_the_others_change() {
    let (folder, plant) = (tempfile::tempdir().unwrap(), fs::read_to_string(PLANT).unwrap());
    let detect = |words: &str| {
        streamlearner(&format!("detect in.csv --model debs {words}"))
            .current_dir(&folder)
            .run()
            .ok()
    };
    for (length, outputs) in [
        (400, "-o a.nt"),
        (800, "-o b.csv -o a.nt --report page.html"),
        (1200, "-o a.nt -o b.csv"),
        (usize::MAX, "-o a.nt"),
    ] {
        let rows: String = plant.split_inclusive('\n').take(length).collect();
        fs::write(folder.path().join("in.csv"), rows).unwrap();
        detect(&format!("--state state {outputs}"));
    }
    detect("-o whole.nt");
    assert!(read(&folder, "a.nt").contains("Anomaly_9>"));
    assert!(read(&folder, "a.nt") == read(&folder, "whole.nt"));
}

#[test]
fn a_mistake_in_one_output_harms_no_other() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("d")).unwrap();
    fs::write(folder.path().join("old.csv"), "kept").unwrap();
    let detect = |words: &str| {
        let mut command = streamlearner(&format!("detect {PLANT} --emit scores {words}"));
        command.current_dir(&folder);
        command
    };
    detect("-o old.csv -o new.gz").run().fails(2, "not compressed");
    detect("-o new.csv --report d/../new.csv").run().fails(2, "--report would overwrite");
    assert_eq!(read(&folder, "old.csv"), "kept");

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ended = detect("-o - -o cut.csv").stdout(writer).output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert!(String::from_utf8(ended.stderr).unwrap().contains("other outputs are cut short"));
}

#[test]
fn a_run_whose_models_pass_1_gb_says_so_once() {
    let warnings = |sensors: i64| {
        let reading = |at: i64| {
            let sensor = Sensor::new("m", &(at / 9).to_string());
            Reading::new(sensor, Timestamp::from_secs(0), (at % 4) as f64)
        };
        let (job, (sender, messages)) = (job("max-sensors = 300000"), mpsc::channel());
        let runner = Runner::new(&job).on_message(move |it| sender.send(it.to_string()).unwrap());
        runner.source(source::iter((0..9 * sensors).map(reading))).sink(Vec::new()).run().unwrap();
        messages.try_iter().filter(|text| text.contains("1 GB; --history 0")).count()
    };
    assert_eq!([warnings(2_000), warnings(280_000)], [0, 1]);
}
