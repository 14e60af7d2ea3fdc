//! The command's flags and overrides that choose and tune the detector.

#![cfg(feature = "cli")]

use std::{fmt::Write, fs};

use crate::common::{Ran, Run, streamlearner};

/// Three noisy sensors that all spike in row 300 and shift in row 600. `flow` pauses before that.
fn table() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = String::from("time,machine,temp_1,temp_2,flow\n");
    for row in 0..1_000 {
        let level = if row == 300 || row >= 600 { 5.0 } else { 0.0 };
        let [a, b, c] = [(); 3].map(|()| format!("{:.3}", level + random.f64()));
        let c = if (400..500).contains(&row) { "" } else { &c };
        writeln!(text, "{},press,{a},{b},{c}", 1_700_000_000 + row).unwrap();
    }
    text
}

fn detect(flags: &str) -> Ran {
    streamlearner(&format!("detect {flags}")).feed(table())
}

fn overridden(flags: &str, overrides: &str) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("some.toml"), overrides).unwrap();
    let mut command = streamlearner(&format!("detect --overrides some.toml {flags}"));
    command.current_dir(&folder).feed(table())
}

/// A column of one sensor's rows.
fn of(ran: &Ran, sensor: &str, column: &str) -> Vec<String> {
    let cells = ran.column("sensor").into_iter().zip(ran.column(column));
    cells.filter(|(name, _)| name == sensor).map(|(_, cell)| cell).collect()
}

#[test]
fn by_default_it_writes_the_adaptive_models_incidents() {
    let ran = detect("").ok().says("6 incidents");
    assert_eq!(ran.stdout, detect("--model adaptive --emit incidents").ok().stdout);
    let column = |name| of(&ran, "temp_1", name);
    assert_eq!(column("status"), ["opened", "closed", "opened", "closed"]);
    assert_eq!(column("reason"), ["", "recovered", "", "accepted as the new normal"]);
    assert_eq!([&column("index")[0], &column("index")[2]], ["300", "600"]);
    assert!(column("count")[0].is_empty() && column("count")[1].parse::<u32>().unwrap() < 10);
    assert_eq!(column("incident")[..2], [&*column("id")[0]; 2]);
    assert_eq!(column("peak_value")[1], column("value")[0]);
    let number = |name| column(name)[0].parse::<f64>().unwrap();
    assert!(
        number("expected_min") < number("expected_max") && number("expected_max") < number("seen")
    );
    assert!(column("explanation")[0].ends_with("about 1 in 300 readings."));
}

#[test]
fn the_other_models_have_incidents_too() {
    for model in ["debs", "incremental"] {
        let ran = detect(&format!("--model {model} --window 30 --emit incidents")).ok();
        assert!(ran.column("explanation")[0].contains("ends an unlikely sequence"));
    }
}

#[test]
fn flags_set_the_sensitivity_the_training_period_and_silence() {
    assert!(detect("--sensitivity 0.01").ok().column("status").is_empty());
    for period in ["250", "250s"] {
        let ran = detect(&format!("--train-for {period}")).ok();
        assert_eq!(of(&ran, "temp_1", "reason").last().unwrap(), "input ended");
    }
    let ran = detect("--silence 1m --sensitivity 0.01").ok();
    assert_eq!(ran.column("sensor"), ["flow"; 2]);
    assert_eq!(ran.column("cause"), ["silence"; 2]);
    assert_eq!(ran.column("duration"), ["", "101.0"]);
}

#[test]
fn impossible_flags_are_refused_and_idle_ones_named() {
    detect("--sensitivity -1").fails(2, "sensitivity must be from 0.01 to 100, found -1");
    detect("--train-for 10").fails(2, "train-for must be at least 96 readings");
    detect("--silence 1m --emit scores").fails(2, "use --emit incidents");
    detect("--window 20").ok().says("--window has no effect on adaptive");
    detect("--model debs --sensitivity 2").ok().says("--sensitivity has no effect on debs");
}

#[test]
fn a_name_wins_over_a_pattern_and_both_over_a_flag() {
    let overrides = "['press/temp_2']\nsensitivity = 0.01\n['temp*']\nsensitivity = 1\n";
    let ran = overridden("--sensitivity 0.01", overrides).ok();
    assert_eq!(ran.column("sensor"), ["temp_1"; 4]);
    assert!(!ran.stderr.contains("matched no sensor"));

    let ran = overridden("--sensitivity 0.01", "['pr*/flow']\nsilence = '1m'\n").ok();
    assert_eq!(ran.column("cause"), ["silence"; 2]);
    let ran = overridden("--model debs --threshold 0", "[flow]\nwindow = 20\nthreshold = 1\n").ok();
    assert!(ran.column("sensor").iter().all(|sensor| sensor == "flow"));
    assert_eq!(ran.column("index")[0], "19");
}

#[test]
fn an_entry_that_matches_no_sensor_is_named() {
    let ran = overridden("", "[flow]\nsensitivity = 2\n\n['tmp*']\nsensitivity = 2\n");
    ran.ok().says(r#"some.toml, line 4: "tmp*" matched no sensor"#);
}

#[test]
fn a_bad_entry_is_refused_with_its_line() {
    for (line, cause) in [
        ("sensitivty = 2", "sensitivty = 2: unknown key"),
        ("sensitivity = 'high'", "sensitivity = high: expected a number"),
        ("sensitivity = nan", "sensitivity must be from"),
        ("train-for = 5", "train-for must be at least"),
        ("silence = 30", "silence = 30: expected a length of time"),
        ("window = 20", "window = 20: --model adaptive has no such setting"),
        ("sensitivity = ", ""),
    ] {
        let ran = overridden("", &format!("# Pumps\n[flow]\n{line}\n"));
        assert!(ran.fails(2, &format!("some.toml, line 3: {cause}")).stdout.is_empty());
    }
    overridden("", "\nsensitivity = 2\n").fails(2, "some.toml, line 2");
    detect("--overrides absent.toml").fails(1, "absent.toml");
}
