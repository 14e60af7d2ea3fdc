//! What the watch shows, and what it keeps.

use std::fs;

use itertools::Itertools;
use serde_json::json;

use super::folder::Folder;
use crate::common::{
    Run, column, streamlearner,
    watch::{FLOW, LEARNT, Watching, healthy, off, pump, request},
};

#[test]
fn machines_are_told_apart_and_those_with_alerts_come_first() {
    let folder = Folder::new();
    let watch = folder.watch(
        &[
            // The pumps stand still from row 1,800.
            pump("a-stopped", 0..1_830, healthy),
            pump("b-learning", 1_800..1_830, healthy),
            pump("c-silent", 0..1_500, healthy),
            pump("d-faulty", 0..1_830, off(FLOW, 0.8, 1_700..9_999)),
        ]
        .concat(),
    );
    let machines = watch.list("machines");
    let cells = |name: &str| machines.iter().map(|it| it[name].as_str().unwrap()).join(" ");
    assert_eq!(cells("machine"), "d-faulty c-silent b-learning a-stopped");
    assert_eq!(cells("status"), "stopped silent learning stopped");
    assert_eq!(watch.list("machines?status=alert").len(), 1);

    let flow = &watch.get("machine?name=a-stopped")["sensors"][FLOW];
    assert!(flow["learnt"].as_str().unwrap().contains("It moves with speed."), "{flow}");
    let metrics = watch.text("/metrics");
    assert!(metrics.contains("streamlearner_machine_open_alerts{machine=\"d-faulty\"} 1\n"));
    assert!(metrics.contains("streamlearner_machines{state=\"stopped\"} 2\n"));
}

#[test]
fn its_rows_are_those_of_detect_and_a_chart_outlasts_a_restart() {
    let folder = Folder::new();
    folder.add(&pump("m", 0..2_000, off(FLOW, 0.8, 1_610..1_690)));
    let rows =
        folder.command("detect in.csv --emit alerts --history 0 --threads 1").run().ok().stdout;
    let watch = folder.watch_with("-o - --threads 3 --timezone +02:00", "");
    assert_eq!(watch.live.stdout(), rows);
    let alerts = watch.list("alerts");
    assert_eq!(alerts.len(), column(&rows, "alert").iter().unique().count());
    assert!(watch.text("/alerts").contains("2023-11-15 00:40:10 +02"));

    let series = "series?machine=m&sensor=flow&from=2023-11-14T22:40:50Z&to=2023-11-14T22:41:10Z";
    let assert_gap = |watch: &Watching| {
        let ratio = |it: &serde_json::Value| {
            it["seen"].as_f64().unwrap() / it["expected"].as_f64().unwrap()
        };
        let points = watch.list(series);
        assert!(
            points.len() >= 10 && points.iter().all(|it| (ratio(it) - 0.8).abs() < 0.05),
            "{points:?}"
        );
    };
    assert_gap(&watch);
    // An action is saved with all before it, so the next run reads no row.
    watch.tell("freeze", "m");
    drop(watch);
    let watch = folder.watch_with("--timezone +02:00", "");
    assert_gap(&watch);
    assert_eq!(watch.alerts_from(LEARNT).len(), 1);
    assert_eq!(watch.live.stop().status, Some(0));
}

#[test]
fn no_more_than_a_thousand_machines_have_labels() {
    let folder = Folder::new();
    let watch = folder.watch(&(0..1_100).map(|n| pump(&format!("m{n}"), 0..3, healthy)).join(""));
    let metrics = watch.text("/metrics");
    assert_eq!(metrics.matches("streamlearner_machine_score{").count(), 1_000);
    assert!(metrics.contains("streamlearner_unlisted_machines 100\n"));
    assert_eq!(watch.list("machines?offset=1000").len(), 100);
}

#[test]
fn any_address_gets_an_answer() {
    let folder = Folder::new();
    let watch = folder.watch(&pump("m", 0..300, healthy));
    for (path, status) in [
        ("/machine?name=m&from=1678-01-01T00:00:00Z&to=2261-01-01T00:00:00Z", 200),
        ("/machine?name=m&from=2261-01-01T00:00:00Z&to=1678-01-01T00:00:00Z", 200),
        ("/machine?name=m&from=2023-11-14T22:13:30Z&to=2023-11-14T22:13:30Z", 200),
        ("/machine?name=m&offset=18446744073709551615", 200),
        ("/alerts?offset=18446744073709551615&limit=0", 200),
        ("/machine?name=m&from=yesterday", 400),
        ("/?status=odd", 400),
        ("/machine?name=m&sensor=x", 404),
        ("/alerts/0", 404),
        ("/api/nothing", 404),
    ] {
        assert_eq!(
            request("GET", &format!("{}{path}", watch.url), &[], "").status(),
            status,
            "{path}"
        );
    }
}

#[test]
fn the_demo_has_a_machine_of_each_kind() {
    let watch = Watching::start(&mut streamlearner("watch --demo --listen 0 --model debs"));
    watch.until("machines?status=learning&q=12", |all| all[0]["machine"] == "pump-12");
    watch.until("machines?status=alert", |all| all[0].is_object());
    watch.until("machines?status=silent", |all| all[0]["machine"] == "pump-11");
}

#[test]
fn a_stored_watch_goes_on() {
    let folder = Folder::stored();
    let watch = folder.watch(&pump("m", 2_100..2_110, healthy));
    let [normal, open] = &watch.alerts_from(LEARNT)[..] else { panic!() };
    assert_eq!((&normal["normal"], &open["acknowledged"]["note"]), (&json!(true), &json!("Seen")));
    let machine = watch.get("machine?name=m");
    assert_eq!(
        (&machine["frozen"], &machine["mutes"][0]["sensor"]),
        (&json!(true), &json!("vibration"))
    );
    assert_eq!((&machine["rows"], watch.list("actions").len()), (&json!(2_109), 4));
    assert!(watch.text(&format!("/alerts/{}", normal["alert"].as_str().unwrap())).contains("<svg"));
}

#[test]
fn a_damaged_log_is_said_and_costs_no_model() {
    let folder = Folder::stored();
    let path = folder.0.path().join("state/watch");
    let mut bytes = fs::read(&path).unwrap();
    bytes[40] ^= 1;
    fs::write(path, bytes).unwrap();
    let watch = folder.watch(&pump("m", 2_100..2_110, healthy));
    assert!(watch.live.stderr().contains("state/watch is damaged after record 0"));
    assert_eq!(watch.blamed_from(LEARNT), ["pressure"]);
}
