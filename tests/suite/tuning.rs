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
    assert_eq!(column("reason"), ["", "recovered", "", "input ended"]);
    assert_eq!([&column("index")[0], &column("index")[2]], ["300", "600"]);
    assert!(column("count")[0].is_empty() && column("count")[1].parse::<u32>().unwrap() < 10);
    assert_eq!(column("incident")[..2], [&*column("id")[0]; 2]);
    assert_eq!(column("peak_value")[1], column("value")[0]);
    let number = |name| column(name)[0].parse::<f64>().unwrap();
    assert!(
        number("expected_min") < number("expected_max") && number("expected_max") < number("seen")
    );
    assert!(column("rarity")[0].is_empty() && !column("explanation")[0].contains("1 in"));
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
    detect("--history 100").fails(2, "history must be 0, or from 256 to 32768, found 100");
    detect("--wraps-at -360").fails(2, "wraps-at must be a positive number, found -360");
    detect("--missing-value none").fails(2, "expected a number, or several parted by commas");
    detect("--model debs --direction up").ok().says("--direction has no effect on debs");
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

/// 1,000 rows of two sensors with the same values, which `value` gives from the row and some noise.
fn twins(flags: &str, overrides: &str, value: impl Fn(u32, f64) -> f64) -> Ran {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let table = (0..1_000).fold(String::from("time,a,b\n"), |text, row| {
        let value = value(row, random.f64());
        text + &format!("{},{value:.2},{value:.2}\n", 1_700_000_000 + row)
    });
    fs::write(folder.path().join("some.toml"), overrides).unwrap();
    let mut command = streamlearner(&format!("detect --overrides some.toml {flags}"));
    command.current_dir(&folder).feed(table).ok()
}

#[test]
fn a_missing_value_is_counted_and_reaches_no_model() {
    let value = |row, noise| {
        [(500, -127.0), (700, 85.0)].iter().find(|it| it.0 == row).map_or(noise, |it| it.1)
    };
    assert_eq!(twins("", "", value).column("status").len(), 8);
    let ran = twins("--missing-value -127,85", "", value).says("skipped 4 missing values");
    assert!(ran.column("status").is_empty());
    let ran = twins("--missing-value 85", "[a]\nmissing-value = [-127, 85]", value);
    assert_eq!(ran.says("skipped 3 missing values").column("sensor"), ["b"; 2]);
}

#[test]
fn a_direction_and_a_wrap_are_set_for_all_sensors_or_for_some() {
    let dip = |row, noise| if row == 500 { -20.0 } else { noise };
    assert!(twins("--direction up", "", dip).column("sensor").is_empty());
    assert_eq!(twins("--direction up", "[b]\ndirection = 'down'", dip).column("sensor"), ["b"; 2]);

    let heading = |row, noise| if row == 500 { 359.9 } else { noise };
    assert!(twins("--wraps-at 360", "", heading).column("sensor").is_empty());
    assert_eq!(twins("", "[a]\nwraps-at = 360", heading).column("sensor"), ["b"; 2]);
}

#[test]
fn the_calendar_follows_the_time_zone_through_a_change_of_the_clocks() {
    // Five weeks from Monday, 4 March 2024, in which a plant in Berlin works from 8 to 16.
    let (mut table, mut random) = (String::from("time,power\n"), fastrand::Rng::with_seed(1));
    for quarter in 0..35 * 96 {
        let second = 1_709_510_400 + 900 * quarter;
        let hour = (second / 3_600 + if second < 1_711_846_800 { 1 } else { 2 }) % 24;
        let power = if (8..16).contains(&hour) { 80.0 } else { 20.0 } + random.f64();
        writeln!(table, "{second},{power:.2}").unwrap();
    }
    let causes = |flags| {
        let ran = streamlearner(&format!("detect {flags}")).feed(table.clone()).ok();
        let rows = ran.column("timestamp").into_iter().zip(ran.column("cause"));
        rows.filter(|(time, _)| time.as_str() > "2024-04").map(|it| it.1).collect::<Vec<_>>()
    };
    assert!(causes("").contains(&"calendar".into()));
    assert_eq!(causes("--timezone Europe/Berlin"), [""; 0]);
}
