//! What each action does to the models. Every watch here ends with SIGKILL.

use std::io::Write;

use serde_json::{Value, json};

use super::folder::Folder;
use crate::common::{
    Run, streamlearner,
    watch::{FLOW, HEADER, LEARNT, PRESSURE, VIBRATION, Watching, healthy, off, pump},
};

const NONE: [&str; 0] = [];

/// A folder whose pump has lost a fifth of its flow in these rows, and its watch after row `end`.
fn after_a_fault(rows: std::ops::Range<u64>, end: u64) -> (Folder, Watching, Value) {
    let folder = Folder::new();
    let watch = folder.watch(&pump("m", 0..end, off(FLOW, 0.8, rows)));
    assert_eq!(watch.blamed_from(LEARNT), ["flow"]);
    let alert = watch.alerts_from(LEARNT).remove(0)["alert"].clone();
    (folder, watch, alert)
}

#[test]
fn an_acknowledgement_keeps_its_note_and_the_alert_stays_open() {
    let (folder, watch, alert) = after_a_fault(1_610..9_999, 1_700);
    watch.act(&json!({ "action": "acknowledge", "alert": alert, "note": "Valve ordered" }));
    drop(watch);
    let watch = folder.watch(&pump("m", 1_700..1_750, off(FLOW, 0.8, 0..9_999)));
    let [found] = &watch.list("alerts?q=VALVE+flow&status=open")[..] else { panic!() };
    assert_eq!(
        (&found["alert"], &found["acknowledged"]["note"]),
        (&alert, &json!("Valve ordered"))
    );
    assert_eq!(watch.list("alerts?status=unacknowledged").len(), 0);
    assert_eq!(watch.list("actions").len(), 1);
}

#[test]
fn a_muted_machine_is_neither_judged_nor_learnt_until_the_mute_is_taken_back() {
    let (folder, watch, _) = after_a_fault(1_610..9_999, 1_700);
    watch.tell("mute", "m");
    assert_eq!(watch.alerts_from(LEARNT)[0]["reason"], "muted");
    drop(watch);
    let watch = folder.watch(&pump("m", 1_700..4_000, off(FLOW, 0.8, 0..9_999)));
    let machine = watch.get("machine?name=m");
    assert_eq!([&machine["rows"], &machine["muted_readings"]], [1_700, 4 * 2_300]);
    assert_eq!((&machine["status"], watch.alerts_from(LEARNT).len()), (&json!("muted"), 1));
    watch.tell("unmute", "m");
    drop(watch);
    // Had the fault been learnt, it would be the new normal by now, and its end an alert.
    let watch = folder.watch(&pump("m", 4_000..4_500, off(FLOW, 0.8, 4_400..9_999)));
    assert_eq!(
        (watch.blamed_from(4_000), watch.blamed_from(4_400).len()),
        (vec!["flow".into()], 1)
    );
}

#[test]
fn a_muted_sensor_misleads_nobody_and_the_others_are_still_judged() {
    for (sensor, column) in [("flow", FLOW), ("speed", 0)] {
        let folder = Folder::new();
        let watch = folder.watch(&pump("m", 0..1_700, off(column, 0.5, 1_610..9_999)));
        assert_eq!(watch.blamed_from(LEARNT), [sensor]);
        watch.act(&json!({ "action": "mute", "machine": "m", "sensor": sensor }));
        drop(watch);
        let both = |row, at| {
            off(column, 0.0, 0..9_999)(row, at) * off(PRESSURE, 1.5, 2_410..2_500)(row, at)
        };
        let watch = folder.watch(&pump("m", 1_700..2_800, both));
        assert_eq!(
            (watch.blamed_from(1_700), watch.blamed_from(2_410).len()),
            (vec!["pressure".into()], 1)
        );
        watch.act(&json!({ "action": "unmute", "machine": "m", "sensor": sensor }));
        drop(watch);
        let watch = folder.watch(&pump("m", 2_800..3_300, off(column, 0.5, 3_210..9_999)));
        assert_eq!(
            (watch.blamed_from(2_800), watch.blamed_from(3_210).len()),
            (vec![sensor.into()], 1)
        );
    }
}

#[test]
fn a_planned_mute_begins_and_ends_by_itself_and_is_no_silence() {
    let mut watch =
        Watching::start(&mut streamlearner("watch --listen 0 --history 0 --silence 30s"));
    write!(watch.live.stdin(), "{HEADER}{}", pump("m", 0..LEARNT, healthy)).unwrap();
    watch.until("machines", |all| all[0]["rows"].as_u64() >= Some(LEARNT - 1));
    watch
        .act(&json!({ "action": "mute", "machine": "m", "from": "2200-01-01T08:00", "for": "1h" }));
    let mute = json!({ "sensor": null, "from": "2200-01-01T08:00:00Z", "until": "2200-01-01T09:00:00Z", "active": false });
    assert_eq!(watch.get("machines")[0]["mutes"], json!([mute]));

    let soon = (jiff::Timestamp::now() + std::time::Duration::from_secs(1)).to_string();
    watch.act(&json!({ "action": "mute", "machine": "m", "from": soon, "for": "3s" }));
    watch.until("machines", |all| all[0]["status"] == "muted");
    watch.until("machines", |all| all[0]["mutes"] == json!([]));
    write!(watch.live.stdin(), "{}", pump("m", 2_000..2_300, healthy)).unwrap();
    watch.until("machines", |all| all[0]["rows"].as_u64() >= Some(LEARNT + 299));
    assert_eq!(watch.blamed_from(LEARNT - 10), NONE);
}

#[test]
fn an_event_that_was_normal_raises_no_alert_again_but_a_worse_or_other_one_does() {
    // A model that learnt from so many events would soon miss them by itself.
    let folder = Folder::new();
    folder.watch(&pump("m", 0..LEARNT, healthy)).tell("freeze", "m");
    let watch = folder.watch(&pump("m", LEARNT..2_000, off(FLOW, 0.8, 1_610..1_690)));
    let alert = watch.alerts_from(LEARNT)[0]["alert"].clone();
    watch.act(&json!({ "action": "normal", "alert": alert }));
    drop(watch);
    let mut first = 2_000;
    // Each event is at the same point of the pump's cycle of 400 rows, unless it is `later`.
    let mut event = |column, factor, later: u64, rows: u64| {
        let (begin, start) = (first, first + 10 + later);
        first += 800;
        let watch =
            folder.watch(&pump("m", begin..first, off(column, factor, start..start + rows)));
        (watch.blamed_from(begin), watch)
    };
    assert_eq!(event(FLOW, 0.8, 0, 80).0, NONE);
    assert_eq!(event(FLOW, 0.78, 260, 80).0, NONE);
    assert_eq!(event(PRESSURE, 0.7, 0, 80).0, ["pressure"]);
    assert_eq!(event(FLOW, 1.3, 0, 80).0, ["flow"]);
    assert_eq!(event(FLOW, 0.8, 0, 400).0, ["flow"]);
    let (blamed, watch) = event(FLOW, 0.3, 0, 80);
    assert_eq!(blamed, ["flow"]);
    watch.act(&json!({ "action": "not-normal", "alert": alert }));
    drop(watch);
    assert_eq!(event(FLOW, 0.8, 0, 80).0, ["flow"]);
}

#[test]
fn an_open_alert_that_is_called_normal_closes_and_stays_closed() {
    let (folder, watch, alert) = after_a_fault(1_610..9_999, 1_630);
    watch.act(&json!({ "action": "normal", "alert": alert }));
    drop(watch);
    let watch = folder.watch(&pump("m", 1_630..2_450, off(FLOW, 0.8, 0..9_999)));
    let [only] = &watch.alerts_from(LEARNT)[..] else { panic!("{:?}", watch.alerts_from(LEARNT)) };
    assert_eq!((&only["status"], &only["normal"]), (&json!("closed"), &json!(true)));
    assert!(watch.get("machines")[0]["score"].as_f64().unwrap() < 0.5);
}

#[test]
fn a_lone_sensors_event_can_be_called_normal_too() {
    let folder = Folder::new();
    folder.write("in.csv", "time,level\n");
    let rows = |rows: std::ops::Range<u64>, spike: u64| -> String {
        let value = |row: u64| row * 7_919 % 10 + if row % 500 == 400 { spike } else { 0 };
        rows.map(|row| format!("{},{}\n", 1_700_000_000 + row, value(row))).collect()
    };
    let watch = folder.watch(&rows(0..500, 100));
    watch.act(&json!({ "action": "normal", "alert": watch.alerts_from(400)[0]["alert"] }));
    drop(watch);
    assert_eq!(folder.watch(&rows(500..1_000, 150)).blamed_from(500), NONE);
    assert_eq!(folder.watch(&rows(1_000..1_500, 1_000)).blamed_from(500), ["level"]);
}

#[test]
fn a_frozen_machine_accepts_no_change_until_learning_is_resumed() {
    let folder = Folder::new();
    folder.watch(&pump("m", 0..LEARNT, healthy)).tell("freeze", "m");
    let changed = off(FLOW, 0.8, 1_610..99_999);
    let watch = folder.watch(&pump("m", LEARNT..5_000, &changed));
    assert_eq!(
        watch.alerts_from(LEARNT).iter().map(|it| &it["status"]).collect::<Vec<_>>(),
        ["open"]
    );
    watch.tell("resume", "m");
    drop(watch);
    let watch = folder.watch(&pump("m", 5_000..8_500, &changed));
    assert_eq!(watch.alerts_from(LEARNT)[0]["reason"], "accepted as the new normal");
}

#[test]
fn a_reset_closes_the_alert_and_forgets_that_machine_alone() {
    let folder = Folder::new();
    let watch = folder.watch(
        &(pump("a", 0..1_700, off(FLOW, 0.8, 1_610..9_999)) + &pump("b", 0..1_700, healthy)),
    );
    watch.tell("reset", "a");
    drop(watch);
    let watch = folder.watch("");
    assert_eq!(watch.alerts_from(LEARNT)[0]["reason"], "reset");
    let [a, b] = ["a", "b"].map(|name| watch.get(&format!("machine?name={name}")));
    assert_eq!(
        (&a["status"], &a["rows"], &b["rows"]),
        (&json!("learning"), &json!(0), &json!(1_699))
    );
}

#[test]
fn detect_lifts_the_mutes_and_a_later_watch_knows_its_alerts() {
    let folder = Folder::new();
    folder.watch(&pump("m", 0..LEARNT, healthy)).tell("mute", "m");
    folder.add(&pump("m", LEARNT..1_700, off(FLOW, 0.8, 1_610..9_999)));
    let words = "detect in.csv --emit alerts --state state --history 0";
    let opened = folder.command(words).run().ok().column("alert").remove(0);
    assert_eq!(folder.watch("").get(&format!("alerts/{opened}"))["status"], "open");
    folder.add(&pump("m", 1_700..2_200, healthy));
    folder.command(words).run().ok();
    assert_eq!(folder.watch("").get(&format!("alerts/{opened}"))["status"], "closed");
}

#[test]
fn a_wrong_request_is_refused_with_its_cause_and_not_logged() {
    let folder = Folder::new();
    let watch = folder.watch(&pump("m", 0..10, healthy));
    for (request, status, cause) in [
        (json!({ "action": "mute", "machine": "x" }), 404, "no such machine"),
        (json!({ "action": "mute", "machine": "m", "sensor": "x" }), 409, "no such sensor"),
        (json!({ "action": "unmute", "machine": "m" }), 409, "no such mute"),
        (json!({ "action": "mute", "machine": "m", "for": "soon" }), 400, "length of time"),
        (
            json!({ "action": "mute", "machine": "m", "from": "2001-01-01T00:00", "for": "1h" }),
            400,
            "over already",
        ),
        (json!({ "action": "reset", "machine": "m", "sensor": "flow" }), 400, "only a mute"),
        (
            json!({ "action": "reset", "machine": "m", "note": "x".repeat(1_001) }),
            400,
            "1000 characters",
        ),
        (json!({ "action": "reset", "machine": "m", "note": "x".repeat(17_000) }), 413, "limit"),
        (json!({ "action": "acknowledge", "alert": "0" }), 404, "no such alert"),
        (json!({ "action": "normal", "machine": "m" }), 400, "takes an `alert`"),
        (json!({ "action": "repair", "machine": "m" }), 422, "unknown variant"),
    ] {
        let (found, answer) = watch.ask(&request);
        assert!(found == status && answer["error"].as_str().unwrap().contains(cause), "{answer}");
    }
    assert_eq!(watch.list("actions").len(), 0);
}

#[test]
fn wild_values_before_a_mute_and_after_a_gap_mislead_nobody() {
    let (folder, wild) = (Folder::new(), off(VIBRATION, 9.0, 1_610..9_999));
    let watch = folder.watch(&pump("m", 0..1_760, &wild));
    for sensor in ["vibration", "pressure"] {
        watch.act(&json!({ "action": "mute", "machine": "m", "sensor": sensor }));
    }
    drop(watch);
    let watch = folder.watch(&(pump("m", 1_760..2_100, &wild) + &pump("m", 2_460..2_800, &wild)));
    assert_eq!(watch.blamed_from(LEARNT), ["vibration"]);
}
