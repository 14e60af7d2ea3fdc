//! `detect --emit alerts` and `--emit machine-scores`, on generated pumps.

#![cfg(feature = "cli")]

use std::{fs, process::Command};

use itertools::Itertools;
use tempfile::TempDir;

use crate::common::{
    Ran, Run,
    fixtures::{self, in_each_format},
    streamlearner,
};

struct Plant(TempDir);

impl Plant {
    /// A folder with the pumps of these flags in `in.csv`, and their faults in `faults.csv`.
    fn new(flags: &str) -> Self {
        let plant = Self(TempDir::new().unwrap());
        plant.run(&format!("generate --pumps {flags} -o in.csv --labels faults.csv")).ok();
        plant
    }

    fn command(&self, words: &str) -> Command {
        let mut command = streamlearner(words);
        command.current_dir(&self.0);
        command
    }

    fn run(&self, words: &str) -> Ran {
        self.command(words).run()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    /// Writes the header of `in.csv` and these of its rows.
    fn cut(&self, name: &str, rows: std::ops::Range<usize>) {
        let text = self.read("in.csv");
        let lines = text.split_inclusive('\n').collect_vec();
        self.write(name, &(lines[0].to_owned() + &lines[1..][rows].concat()));
    }
}

#[test]
fn the_rows_are_the_same_on_any_number_of_threads() {
    let plant = Plant::new("--machines 5 --rows 2000 --faults 5");
    for emit in ["alerts", "machine-scores"] {
        let [one, three] = [1, 3].map(|it| {
            plant.run(&format!("detect in.csv --emit {emit} --threads {it}")).ok().stdout
        });
        assert!(one.lines().count() > 4 && one == three, "{emit}");
    }
}

#[test]
fn no_row_depends_on_a_later_reading() {
    let plant = Plant::new("--rows 3000 --faults 2");
    plant.cut("early.csv", 0..2_200);
    let [all, early] = ["in.csv", "early.csv"]
        .map(|file| plant.run(&format!("detect {file} --emit machine-scores")).ok().stdout);
    assert_eq!([all.lines().count(), early.lines().count()], [3_001, 2_201]);
    assert!(all.starts_with(&early));
}

#[test]
#[cfg(unix)]
fn after_kills_the_output_and_the_report_are_those_of_an_uninterrupted_run() {
    use std::{process::Stdio, thread, time::Duration};

    let plant = Plant::new("--machines 2 --rows 5000 --faults 6");
    let size = |name: &str| plant.0.path().join(name).metadata().map_or(0, |facts| facts.len());
    for emit in ["alerts", "machine-scores"] {
        let words = |name: &str| {
            format!(
                "detect in.csv --emit {emit} --state {name}.state -o {name} --report {name}.html"
            )
        };
        let whole = format!("whole-{emit}");
        plant.run(&words(&whole)).ok();
        for tenths in 1..9 {
            let flags = format!("--checkpoint-every 2ms --threads {}", 1 + tenths % 3);
            let mut command = plant.command(&format!("{} {flags}", words(emit)));
            let mut child = command.stderr(Stdio::null()).spawn().unwrap();
            while size(emit) < size(&whole) * tenths / 10 && child.try_wait().unwrap().is_none() {
                thread::sleep(Duration::from_micros(200));
            }
            child.kill().unwrap();
            child.wait().unwrap();
        }
        plant.run(&words(emit)).ok();
        assert!(plant.read(emit) == plant.read(&whole), "{emit} differs");
        let cards = |name: &str| plant.read(&format!("{name}.html")).matches("<section").count();
        assert!(cards(emit) > 0 && cards(emit) == cards(&whole));
    }
}

#[test]
fn state_saved_with_incidents_goes_on_with_alerts_and_its_sensors_are_warm() {
    in_each_format(|format| {
        let plant = Plant(TempDir::new().unwrap());
        format.restore("adaptive", plant.0.path().join("state"));
        // Sensor `b` leaps at once, long before a new model could judge it.
        let rows = fixtures::rows(fixtures::SEEN, 403) + "1700000404,5,9000,205\n";
        plant.write("tue.csv", &(rows + "1700000405,5,5,205\n1700000420,5,5,205\n"));
        let words = "detect tue.csv --emit alerts --max-lateness 2s";
        assert_eq!(plant.run(words).ok().column("status"), [""; 0]);
        let warm = plant.run(&format!("{words} --state state")).ok().says("restored 1 model");
        assert!(warm.column("sensors")[0].split(';').contains(&"b"), "{}", warm.stdout);
    });
}
