//! `detect --state`: kills, signals, tomorrow's file and changed settings.

#![cfg(all(feature = "cli", unix))]

use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use tempfile::TempDir;

use crate::common::{Ran, Run, column, fixtures::rows, streamlearner};

struct Plant(TempDir);

impl Plant {
    fn new(files: &[(&str, String)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    fn command(&self, words: &str) -> Command {
        let mut command = streamlearner(&format!("detect {words}"));
        command.current_dir(&self.0);
        command
    }

    fn detect(&self, words: &str) -> Ran {
        self.command(words).run()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// The contents of each file in a `folder`, by its path.
    fn files(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let entries = fs::read_dir(self.0.path().join(folder)).unwrap();
        let paths = entries.map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }

    fn size(&self, name: &str) -> u64 {
        self.0.path().join(name).metadata().map_or(0, |facts| facts.len())
    }
}

fn signal(child: &Child, name: &str) {
    Command::new("sh").arg("-c").arg(format!("kill -s {name} {}", child.id())).run().ok();
}

#[test]
fn after_kills_and_signals_the_output_is_that_of_an_uninterrupted_run() {
    let plant = Plant::new(&[("in.csv", rows(0, 40_000))]);
    let mut random = fastrand::Rng::with_seed(1);
    for (name, words) in [
        ("a.csv", "--emit scores --max-lateness 2s"),
        ("b.jsonl", "--model incremental --window 20s --emit incidents --silence 1m"),
        ("c.nt", "--model debs --threshold 0.02"),
    ] {
        plant.detect(&format!("in.csv {words} --state whole.{name}.state -o whole.{name}")).ok();
        let words = format!("in.csv {words} --state {name}.state -o {name} --checkpoint-every 2ms");
        for tenths in 0..8 {
            let mut command = plant.command(&format!("{words} --threads {}", random.u8(1..4)));
            let mut child = command.stderr(Stdio::null()).spawn().unwrap();
            let goal = plant.size(&format!("whole.{name}")) * tenths / 10;
            while plant.size(name) < goal && child.try_wait().unwrap().is_none() {
                thread::sleep(Duration::from_micros(200));
            }
            if tenths % 3 == 2 && child.try_wait().unwrap().is_none() {
                signal(&child, "TERM");
            } else {
                child.kill().unwrap();
            }
            child.wait().unwrap();
        }
        for _ in 0..2 {
            plant.detect(&words).ok();
            assert!(plant.read(name) == plant.read(&format!("whole.{name}")), "{name} differs");
        }
    }
}

#[test]
fn tomorrows_file_goes_on_with_the_models_and_the_open_incidents() {
    let files = [("all.csv", rows(0, 910)), ("mon.csv", rows(0, 399)), ("tue.csv", rows(399, 910))];
    let plant = Plant::new(&files);
    plant.detect("all.csv --state whole -o whole.csv").ok();

    plant.detect("mon.csv --state state -o out.csv").ok();
    assert_eq!(column(&plant.read("out.csv"), "status").last().unwrap(), "opened");
    plant.detect("tue.csv --state state -o out.csv").ok().says("restored 3 models");
    assert_eq!(plant.read("out.csv"), plant.read("whole.csv"));

    plant.detect("mon.csv --state state -o out.csv").ok().says("passed over");
    assert_eq!(plant.read("out.csv"), plant.read("whole.csv"));
}

#[test]
fn a_file_that_has_grown_is_read_on_and_a_new_one_under_its_name_from_the_start() {
    let plant = Plant::new(&[]);
    let index_after = |text: String| {
        fs::write(plant.0.path().join("in.csv"), text).unwrap();
        let mut indexes = plant.detect("in.csv --state state --emit scores").ok().column("index");
        indexes.dedup();
        indexes.join(" ")
    };
    assert_eq!(index_after(rows(0, 2)), "0 1");
    assert_eq!(index_after(rows(0, 3)), "2");
    assert_eq!(index_after(rows(7, 10)), "3 4 5");
}

#[test]
fn a_signal_saves_what_a_pipe_has_brought() {
    for name in ["INT", "TERM"] {
        let plant = Plant::new(&[]);
        let mut command = plant.command("--state state --emit scores --checkpoint-every 1h");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        input.write_all(rows(0, 2).as_bytes()).unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert_eq!(lines.by_ref().take(7).count(), 7);

        plant.detect("--state state").fails(1, "another process");
        signal(&child, name);
        // As `timeout` does.
        signal(&child, name);
        assert!(child.wait().unwrap().success());
        let next = plant.command("--state state --emit scores").feed(rows(2, 3)).ok();
        assert_eq!(next.column("index"), ["2"; 3]);
    }
}

#[test]
fn a_threshold_may_change_but_not_a_window() {
    let files = [("all.csv", rows(0, 140)), ("mon.csv", rows(0, 70)), ("tue.csv", rows(70, 140))];
    let plant = Plant::new(&files);
    assert_eq!(
        plant.detect("mon.csv --state s --model debs --threshold 0 -o out.csv").ok().stdout,
        ""
    );
    let (saved, output) = (plant.files("s"), plant.read("out.csv"));
    assert!(saved.values().any(|bytes| !bytes.is_empty()), "there is a checkpoint");
    for (words, named) in [
        ("--model debs --window 11", "window 11"),
        ("--model debs --clusters 4", "clusters 4"),
        ("--model adaptive", "model adaptive"),
    ] {
        plant.detect(&format!("tue.csv --state s -o out.csv {words}")).fails(1, named);
    }
    assert_eq!((plant.files("s"), plant.read("out.csv")), (saved, output));

    let changed = plant.detect("tue.csv --state s --model debs --threshold 0.1").ok().stdout;
    let whole = plant.detect("all.csv --model debs --threshold 0.1").ok().stdout;
    assert_eq!(column(&changed, "index")[0], "70");
    assert!(whole.ends_with(changed.split_once('\n').unwrap().1));
}

#[test]
fn a_reset_closes_the_sensors_incident_and_leaves_the_others_alone() {
    let plant = Plant::new(&[
        ("mon.csv", rows(0, 399)),
        ("tue.csv", rows(399, 400)),
        ("wed.csv", rows(400, 401)),
    ]);
    plant.detect("mon.csv --state state").ok();
    let ran = plant.detect("tue.csv --state state --reset machine/c").ok().says("reset 1 model");
    assert_eq!([ran.column("sensor"), ran.column("reason")], [["c"], ["reset"]]);
    let ran = plant.detect("wed.csv --state state --reset x --emit scores").ok();
    assert_eq!(ran.says("matches no sensor").column("index"), ["400", "400", "1"]);
}
