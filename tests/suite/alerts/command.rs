//! `detect --emit alerts` and `--emit machine-scores`, on generated pumps.

#![cfg(feature = "cli")]

use std::fs;

use itertools::{Itertools, izip};
use tempfile::TempDir;

use super::plant::Plant;
use crate::common::{
    Run, column,
    fixtures::{self, in_each_format},
    streamlearner,
};

#[test]
fn the_readmes_sample_has_one_alert_for_each_fault_which_names_its_sensor() {
    let datasets = concat!(env!("CARGO_MANIFEST_DIR"), "/datasets");
    let found = streamlearner("detect pumps.csv --emit alerts").current_dir(datasets).run().ok();
    let labels = fs::read_to_string(format!("{datasets}/pumps.labels.csv")).unwrap();
    let [machines, sensors, starts, ends] =
        ["machine", "sensor", "start", "end"].map(|name| column(&labels, name));
    let cells = ["status", "machine", "sensors", "timestamp"].map(|name| found.column(name));
    let rows = izip!(&cells[0], &cells[1], &cells[2], &cells[3]);
    let opened = rows.filter(|row| row.0 == "opened");
    for (machine, sensor, start, end) in izip!(&machines, &sensors, &starts, &ends) {
        let during = opened.clone().filter(|row| row.1 == machine && (start..end).contains(&row.3));
        let first: Vec<_> = during.map(|row| row.2.split(';').next().unwrap()).collect();
        assert_eq!(first, [sensor], "{}", found.stdout);
    }
}

#[test]
fn long_and_wide_tables_give_the_same_rows() {
    let [wide, long] = ["wide", "long"].map(|format| {
        let plant = Plant::new(&format!("--rows 2000 --faults 1 --output-format {format}"));
        plant.run("detect in.csv --emit alerts").ok().stdout
    });
    assert!(wide.lines().count() > 2 && wide == long);
}

#[test]
fn training_on_good_files_is_training_for_their_rows() {
    let plant = Plant::new("--rows 3000 --faults 1");
    plant.cut("mon.csv", 0..800);
    plant.cut("tue.csv", 800..1_500);
    plant.cut("new.csv", 1_500..3_000);
    let named = plant.run("detect new.csv --emit alerts --train-on mon.csv --train-on tue.csv");
    let named = named.ok().says("trained 1 machine");
    let counted = plant.run("detect in.csv --emit alerts --train-for 1500").ok();
    assert_eq!(named.column("sensors")[0].split(';').next(), Some("flow_1"));
    for name in ["timestamp", "status", "sensors"] {
        assert_eq!(named.column(name), counted.column(name));
    }
    // What is known to be good raises nothing, though its times come again.
    plant.cut("good.csv", 0..1_500);
    let again = plant.run("detect good.csv --emit alerts --train-on good.csv").ok();
    assert_eq!(again.column("status"), [""; 0]);
}

#[test]
fn each_mistake_has_its_message() {
    let plant = Plant::new("--rows 150 --faults 0");
    for (flags, status, message) in [
        ("--train-on in.csv", 2, "--train-on needs --emit alerts"),
        ("--group a*", 2, "--group needs --emit alerts"),
        ("--emit alerts --train-on in.csv --train-for 500", 2, "give one"),
        ("--emit alerts --train-on in.csv", 1, "at least 200 rows"),
        ("--emit alerts --train-on absent.csv", 1, "absent.csv"),
        ("--emit alerts --state state --reset m1/flow_1", 2, "reset as a whole"),
        ("--emit alerts --output-format ntriples", 2, "use --output-format csv"),
        ("--emit alerts --max-sensors 4", 1, "raise --max-sensors"),
        ("--emit alerts", 0, "warm-up takes 200 rows"),
    ] {
        plant.run(&format!("detect in.csv {flags}")).fails(status, message);
    }
}

#[test]
fn a_stored_machine_and_its_report_go_on_with_the_alert_that_was_open() {
    let plant = Plant::new("--rows 3000 --faults 1");
    let state = plant.0.path().join("state");
    fs::create_dir(&state).unwrap();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/parts/alerts");
    fs::copy(fixture, state.join("checkpoint-0000000001")).unwrap();
    plant.cut("tue.csv", 1_800..3_000);
    let ran =
        plant.run("detect tue.csv --emit alerts --model debs --state state --report page.html");
    let ran = ran.ok().says("restored 1 model");
    assert_eq!(ran.column("status").last().unwrap(), "closed");
    assert_eq!(ran.column("alert").into_iter().unique().collect_vec(), ["834001da34c3469d"]);
    let page = plant.read("page.html");
    assert!(page.contains("From 2017-01-01 00:00:01 to") && page.contains("<li>flow_1 "));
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
fn after_kills_the_output_and_the_reports_alerts_are_those_of_an_uninterrupted_run() {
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
