//! What a subscription's state costs, and what it is worth after kills.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use super::{SCORES, detector, server::Server};
use crate::common::{Run, live::Live, streamlearner};

tests![
    twenty_kills_in_a_burst_leave_each_message_learnt_once,
    kills_leave_each_message_learnt_once_in_mqtt_3_1_1,
    kills_leave_each_message_learnt_once_in_amqp,
    what_is_written_follows_the_traffic,
    rules_go_on_from_the_journal_under_the_rules_of_its_time,
    an_instances_heartbeats_go_to_the_journal_too,
    a_stored_journal_is_replayed,
];

/// Sends the `burst`, kills its reader so many times, and returns how many readings were learnt.
fn learnt_despite(kills: usize, server: &Server, name: &str, burst: Vec<String>) -> usize {
    let state = format!("--model debs --threshold 0 --state {}", server.file("state"));
    let words = format!("{} {state}", server.url(name));
    detector(&words).stop().ok();
    let (mut random, share) = (fastrand::Rng::with_seed(1), burst.len() / kills);
    thread::scope(|scope| {
        scope.spawn(|| server.send(name, burst));
        for _ in 0..kills {
            let (live, started) = (detector(&words), Instant::now());
            let goal = live.metric("readings_total") + random.usize(..share) as f64;
            // The earlier runs may have left too few.
            let is_overdue = || started.elapsed() > Duration::from_secs(10);
            live.until("its share", |it| it.metric("readings_total") >= goal || is_overdue());
        }
    });
    server.send(name, ["the end"]);
    let live = detector(&words);
    live.until_metric("rejects_total", 1.0);
    let ran = live.stop().ok();
    assert!(!ran.stderr.contains("other results"), "{}", ran.stderr);

    let mut probe = streamlearner(&format!("detect {state} --emit scores"));
    let ran = probe.feed("time,machine,sensor,value\n2100-01-01,m,s,1\n").ok();
    ran.column("index")[0].parse().unwrap()
}

/// Only their packet ids tell these messages apart, and those come round six times.
fn twenty_kills_in_a_burst_leave_each_message_learnt_once() {
    let server = Server::mosquitto("max_queued_messages 0\n");
    assert_eq!(learnt_despite(20, &server, "m/s", vec!["1".into(); 400_000]), 400_000);
}

fn kills_leave_each_message_learnt_once_in_mqtt_3_1_1() {
    let server = Server::mosquitto("max_queued_messages 0\n");
    assert_eq!(learnt_despite(8, &server, "m/s?version=3.1.1", vec!["1".into(); 8_000]), 8_000);
}

fn kills_leave_each_message_learnt_once_in_amqp() {
    let burst = (0..30_000).map(|second| format!("{},m,s,1", 1_700_000_000 + second));
    assert_eq!(learnt_despite(8, &Server::rabbitmq4(), "burst", burst.collect()), 30_000);
}

fn sizes(folder: impl AsRef<Path>) -> BTreeMap<PathBuf, u64> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap());
    files.map(|file| (file.path(), file.metadata().unwrap().len())).collect()
}

fn what_is_written_follows_the_traffic() {
    let server = Server::mosquitto("");
    let state = server.file("state");
    let rows: String = (0..20_000).map(|n| format!("1700000000,m{n},s,1\n")).collect();
    let detect = || streamlearner(&format!("detect {SCORES} --state {state}"));
    detect().feed(format!("time,machine,sensor,value\n{rows}")).ok();
    let words = format!("{} {SCORES} --state {state} --checkpoint-every 20ms", server.url("+/+"));

    // One message is in flight at a time, so each is safe before the next is read.
    let (before, live) = (sizes(&state), detector(&words.replace("+/+", "+/+?in_flight=1")));
    server.send("m7/s", ["1"; 10].into_iter().chain(["the end"]));
    live.until_metric("rejects_total", 1.0);
    drop(live);
    let new = sizes(&state).into_iter().filter(|(path, _)| !before.contains_key(path));
    let written: u64 = new.map(|(_, size)| size).sum();
    assert!((1..10_000).contains(&written), "{written} bytes");

    // Another kind of input takes up the journal too.
    let ran = detect().feed("time,machine,sensor,value\n2100-01-01,m7,s,1\n").ok();
    assert_eq!(ran.says("replayed 10 readings").column("index"), ["11"]);

    detector(&words).stop().ok();
    let (before, live) = (sizes(&state), detector(&words));
    thread::sleep(Duration::from_millis(500));
    live.stop().ok();
    assert_eq!(sizes(&state), before);
}

fn rules_go_on_from_the_journal_under_the_rules_of_its_time() {
    let server = Server::mosquitto("");
    let (file, state) = (server.file("rules.toml"), server.file("state"));
    let rules =
        format!("rules {file} {}?in_flight=1 --state {state} --metrics 0", server.url("+/+"));
    let start = |text: &str| {
        fs::write(&file, text).unwrap();
        let live = Live::start(&mut streamlearner(&rules));
        live.until_it_says("subscribed");
        live
    };
    let live = start("[[rule]]\nname = 'total'\nformula = 'sum'\n");
    server.send("m/s", ["1", "2", "the end"]);
    live.until_metric("rejects_total", 1.0);
    drop(live);

    let live = start(
        "[[rule]]\nname = 'total'\nformula = 'sum'\n[[rule]]\nname = 'new'\nformula = 'sum'\n",
    );
    server.send("m/s", ["4"]);
    live.until_metric("results_total", 2.0);
    let ran = live.stop().ok().says("replayed 2 readings");
    assert_eq!([ran.column("rule"), ran.column("value")], [["total", "new"], ["7.0", "4.0"]]);
}

fn an_instances_heartbeats_go_to_the_journal_too() {
    let server = Server::mosquitto("");
    let (file, state) = (server.file("rules.toml"), server.file("state"));
    fs::write(&file, "[[rule]]\nname = 'total'\nformula = 'sum'\n").unwrap();
    let url = server.url("+/+?in_flight=1");
    let rules = format!("rules {file} {url} --state {state} --metrics 0");
    let live = Live::start(&mut streamlearner(&format!("{rules} --instance a --heartbeat 10ms")));
    live.until_it_says("subscribed").until_metric("results_total", 3.0);
    server.send("m/s", ["1", "2", "the end"]);
    live.until_metric("rejects_total", 1.0);
    drop(live);

    let live = Live::start(&mut streamlearner(&rules));
    server.send("m/s", ["4"]);
    live.until("a row", |it| it.stdout().contains("total"));
    let ran = live.stop().ok().says("replayed");
    assert!(!ran.stderr.contains("other results"), "{}", ran.stderr);
    assert_eq!(ran.column("value"), ["7.0"]);
}

fn a_stored_journal_is_replayed() {
    let server = Server::mosquitto("");
    let (file, state) = (server.file("rules.toml"), server.file("state"));
    fs::write(&file, "[[rule]]\nname = 'total'\nformula = 'sum'\n").unwrap();
    fs::create_dir(&state).unwrap();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/parts/journal");
    for path in sizes(fixture).into_keys() {
        fs::copy(&path, Path::new(&state).join(path.file_name().unwrap())).unwrap();
    }
    // This row has no header, and waits in the session of the client that the fixture names.
    server.client("sub", "-t plant/+ -i sl3052f011aca317e0 -V 5 -c -x 600 -E").run().ok();
    server.send("plant/m", ["1700000002,4"]);

    let url = server.url("plant/+");
    let live = Live::start(&mut streamlearner(&format!("rules {file} {url} --state {state}")));
    live.until("a row", |it| it.stdout().contains("total"));
    let ran = live.stop().ok();
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    assert_eq!([ran.column("sensor"), ran.column("value")], [["oil.total"], ["7.0"]]);
}
