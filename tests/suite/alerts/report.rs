//! The page of alerts.

#![cfg(feature = "cli")]

use std::fmt::Write;

use super::plant::Plant;

#[test]
fn it_leads_with_the_machine_and_the_reason_and_changes_no_row() {
    let plant = Plant::new("--machines 2 --rows 2400 --faults 1");
    let words = "detect in.csv --emit alerts --train-for 1200 --timezone +05:30";
    let rows = plant.run(&format!("{words} --report page.html")).ok();
    assert_eq!(rows.stdout, plant.run(words).ok().stdout);

    let page = plant.read("page.html");
    let (inspect, alerts) = page.split_once("Alerts over time").unwrap();
    assert!(inspect.contains("<bdi>m1</bdi>") && !inspect.contains("<bdi>m2</bdi>"));
    assert!(inspect.contains("<td>flow_1 is ") && inspect.contains("From 2017-01-01 05:30:01"));
    let close_up = alerts.split_once("<figcaption><bdi>flow_1</bdi>").unwrap().1;
    for part in [r#"class="value""#, r#"class="state""#, ">05:5"] {
        assert!(close_up.split_once("</svg>").unwrap().0.contains(part), "{part}");
    }
}

#[test]
fn with_state_it_covers_the_earlier_runs() {
    let plant = Plant::new("--rows 3000 --faults 1");
    plant.run("detect in.csv --emit alerts --state whole --report whole.html").ok();
    for (name, rows) in [("mon.csv", 0..2_900), ("tue.csv", 2_900..3_000)] {
        plant.cut(name, rows);
        plant.run(&format!("detect {name} --emit alerts --state parts --report parts.html")).ok();
    }
    assert!(plant.read("whole.html").contains("<li>flow_1 is "));
    assert!(plant.read("parts.html") == plant.read("whole.html"));
}

#[test]
fn it_stays_under_five_megabytes_and_names_stay_text() {
    let plant = Plant::new("--rows 1 --faults 0");
    let name = |number: u32| format!("<script>{number}{}", "<".repeat(170));
    let mut text = format!("time,machine,{}\n", [0, 1, 2, 3, 4].map(name).join(","));
    // Each of many machines falls silent again and again, which is the quickest way to alerts.
    for (row, machine) in itertools::iproduct!(0..100_u32, 0..50) {
        let time = 1_700_000_000 + row + row / 10 * 100;
        writeln!(text, "{time},{}{}", name(machine), format!(",{}", row % 7).repeat(5)).unwrap();
    }
    plant.write("in.csv", &text);
    plant.run("detect in.csv --emit alerts --silence 50s --report page.html").ok();

    let page = plant.read("page.html");
    assert!(page.len() < 5_000_000, "{} bytes", page.len());
    assert!(!page.contains("<script") && page.contains("&#60;script&#62;4"));
    for words in ["The 40 machines", "The 300 most serious alerts, of 450"] {
        assert!(page.contains(words), "{words}");
    }
}
