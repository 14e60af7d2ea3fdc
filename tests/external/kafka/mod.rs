//! Kafka, against a real broker: `scripts/brokers run cargo test --features kafka`.

mod admin;
mod cluster;
mod gaps;
mod models;
mod outages;
mod plant;
mod release;
mod rights;
mod scenarios;
mod snapshots;

use std::{net::TcpListener, ops::Range, sync::mpsc, thread, time::Duration};

use cluster::Cluster;
use streamlearner::{Pipeline, connector::Broker};

use crate::common::{Ran, Run, live::Live, streamlearner, watch::Watching};

tests![
    a_users_own_model_goes_on_from_a_snapshot_that_is_larger_than_a_message,
    readings_held_for_reordering_move_with_their_partition,
    a_partition_that_is_read_later_is_not_silent,
    rules_keep_their_windows_in_the_state_topic,
    a_reset_drops_only_the_chosen_models_and_only_once,
    each_mistake_has_its_message,
    a_machine_that_is_spread_over_partitions_has_its_message,
    the_only_instance_is_killed_and_started_again_at_once,
    what_a_watch_is_told_moves_with_the_partition,
    a_wrong_url_is_refused_with_no_secret_shown,
    a_broker_that_does_not_answer_is_an_error,
    a_blocked_output_does_not_cost_the_partitions;
    gaps, models, outages, release, rights, scenarios, snapshots
];

/// A message for each second, from each of these machines.
fn messages(machines: u32, seconds: Range<u32>) -> impl Iterator<Item = (String, String)> {
    seconds.flat_map(move |second| {
        (0..machines).map(move |machine| {
            let time = 1_700_000_000 + second;
            (
                format!("m{machine}"),
                format!(r#"{{"time":{time},"machine":"m{machine}","x":{second}}}"#),
            )
        })
    })
}

fn detect(cluster: &Cluster, options: &str, words: &str) -> Ran {
    let url = cluster.url("readings", &format!("group=g&state-topic=state&stop-at-end&{options}"));
    streamlearner(&format!("detect --emit scores {words}")).arg(url).run()
}

/// An instance that runs until it is stopped, and has been given its partitions.
fn start(cluster: &Cluster, options: &str, words: &str) -> Live {
    let url = cluster.url("readings", &format!("group=g&state-topic=state&{options}"));
    let live = Live::start(streamlearner(&format!("detect --metrics 0 {words}")).arg(url));
    live.until_it_says("took on");
    live
}

/// The `x` of these [`messages`] from one machine, as rows show it.
fn values(seconds: Range<u32>) -> Vec<String> {
    seconds.map(|second| format!("{second}.0")).collect()
}

fn a_users_own_model_goes_on_from_a_snapshot_that_is_larger_than_a_message() {
    let cluster = Cluster::open();
    let mut totals = Vec::new();
    for seconds in [0..3, 3..5] {
        cluster.send("readings", 1, messages(1, seconds));
        let url = cluster.url("readings", "group=g&stop-at-end&message.max.bytes=20000");
        Pipeline::builder()
            .model(|_| (0.0, vec![7_u8; 50_000]))
            .train(|(total, _), reading| *total += reading.value())
            .predict(|(total, ballast), _| Some(*total + f64::from(ballast[49_999] - 7)))
            .run_in_group(Broker::new(&url).unwrap().join("totals").unwrap(), &mut totals)
            .unwrap();
    }
    assert_eq!(totals, [0.0, 1.0, 3.0, 6.0, 10.0]);

    let records = cluster.read("readings.{prefix}g.state");
    let pieces = |offset: &str, deleted: bool| {
        let of_it = records.values().filter(|(key, _)| key.starts_with(&format!("0/{offset}/")));
        of_it.filter(|(_, payload)| payload.is_none() == deleted).count()
    };
    assert_eq!([pieces("3", true), pieces("5", false), pieces("5", true)], [6, 6, 0]);
}

fn readings_held_for_reordering_move_with_their_partition() {
    let cluster = Cluster::open();
    cluster.send("readings", 2, messages(1, 0..2).chain(messages(1, 5..6)));
    let mut values = detect(&cluster, "", "--max-lateness 1h").ok().column("value");
    cluster.send("readings", 2, messages(1, 3..5).chain(messages(1, 9000..9001)));
    values.extend(detect(&cluster, "", "--max-lateness 1h").ok().column("value"));
    assert_eq!(values, ["0.0", "1.0", "3.0", "4.0", "5.0"]);
}

fn a_partition_that_is_read_later_is_not_silent() {
    let cluster = Cluster::open();
    cluster.send("readings", 4, messages(8, 0..10).chain(messages(8, 10..200)));
    let ran = streamlearner("detect --model debs --silence 30s --evict-after 30s --threshold 0")
        .arg(cluster.url("readings", "group=g&stop-at-end&max.partition.fetch.bytes=1000"))
        .run();
    assert_eq!(ran.ok().says("1,600 readings, 8 sensors, 0 incidents").column("status"), [""; 0]);
}

fn rules_keep_their_windows_in_the_state_topic() {
    let (cluster, folder) = (Cluster::open(), tempfile::tempdir().unwrap());
    let rules = |text: &str| {
        std::fs::write(folder.path().join("rules.toml"), text).unwrap();
        let url = cluster.url("readings", "group=g&stop-at-end");
        streamlearner("rules rules.toml").arg(url).current_dir(&folder).run()
    };
    let sum =
        "[[rule]]\nname = 'sum'\nby = 'machine'\nwindow = 4\ntumbling = true\nformula = 'sum'\n";
    cluster.send("readings", 3, messages(2, 0..6));
    assert_eq!(rules(sum).ok().column("value"), ["6.0"; 2]);

    // Another rule ahead of it must not be handed its half-filled windows.
    cluster.send("readings", 3, messages(2, 6..8));
    let other = sum.replace("name = 'sum'", "name = 'other'");
    assert_eq!(rules(&(other + sum)).ok().column("value"), ["22.0"; 2]);

    rules(&sum.replace("'machine'", "'all'")).fails(2, "run it on a topic with one partition");
}

fn a_reset_drops_only_the_chosen_models_and_only_once() {
    let cluster = Cluster::open();
    let indexes_at = |second, words| {
        cluster.send("readings", 3, messages(2, second..second + 1));
        let ran = detect(&cluster, "", words).ok();
        let mut rows: Vec<_> = ran.column("machine").into_iter().zip(ran.column("index")).collect();
        rows.sort();
        rows.into_iter().map(|(_, index)| index).collect::<Vec<_>>()
    };
    assert_eq!(indexes_at(0, ""), ["0", "0"]);
    assert_eq!(indexes_at(1, "--reset m1/*"), ["1", "0"]);
    assert_eq!(indexes_at(2, "--reset m1/*"), ["2", "1"]);
}

fn each_mistake_has_its_message() {
    let cluster = Cluster::open();
    detect(&cluster, "", "").fails(1, "readings does not exist");

    let unkeyed = messages(1, 0..8).zip(0..).map(|((_, payload), key)| (key.to_string(), payload));
    cluster.send("readings", 4, unkeyed.chain([("m0".into(), "{oops".into())]));
    let ran = detect(&cluster, "", "--model debs").ok().says("sensor m0/x is in partitions");
    assert_eq!(ran.says("skipped 1 malformed row").column("value").len(), 8);

    detect(&cluster, "", "--model debs --window 20")
        .fails(1, "the group runs window 10, but this instance has window 20");
    let url = cluster.url("readings", "group=g&state-topic=state&stop-at-end");
    let other = Broker::new(&url).unwrap().join("copies").unwrap();
    let refused = Pipeline::builder().round_robin(|_| Some(())).run_in_group(other, Vec::new());
    assert!(refused.unwrap_err().to_string().contains("the group runs model debs"));
    detect(&cluster, "", "--model debs --threshold 0.1").ok().says("last had \"no --threshold\"");
}

fn a_machine_that_is_spread_over_partitions_has_its_message() {
    let cluster = Cluster::open();
    let by_sensor = (0..16)
        .map(|it| (format!("s{it}"), format!(r#"{{"time":1700000000,"machine":"m","s{it}":1}}"#)));
    cluster.send("readings", 4, by_sensor);
    let url = cluster.url("readings", "group=g&state-topic=state&stop-at-end");
    let ran = streamlearner("detect --emit alerts").arg(url).run().ok();
    ran.says("machine m is in partitions").says("key messages by machine");
}

fn the_only_instance_is_killed_and_started_again_at_once() {
    let cluster = Cluster::open();
    cluster.send("readings", 2, messages(2, 0..3));
    let mut detect = streamlearner("detect --emit scores");
    detect.arg(cluster.url("readings", "group=g&session.timeout.ms=6000"));
    for _ in 0..2 {
        Live::start(&mut detect).until("six rows", |it| it.stdout().lines().count() == 7);
    }
}

fn what_a_watch_is_told_moves_with_the_partition() {
    let cluster = Cluster::open();
    cluster.send("readings", 2, messages(2, 0..3));
    let mut watch = streamlearner("watch --listen 0");
    watch.arg(cluster.url("readings", "group=g&session.timeout.ms=6000"));
    let killed = Watching::start(&mut watch);
    killed.until("machines?q=m1", |all| all[0]["rows"].as_u64() >= Some(2));
    killed.tell("mute", "m1");
    drop(killed);
    cluster.send("readings", 2, messages(2, 3..8));
    Watching::start(&mut watch)
        .until("machines?q=m1", |all| all[0]["muted_readings"].as_u64() >= Some(5));
}

fn a_wrong_url_is_refused_with_no_secret_shown() {
    for (url, words, cause) in [
        ("kafka://127.0.0.1:1/t", "", "group must be given"),
        ("kafka://127.0.0.1:1/?group=g", "", "the topic must be"),
        ("kafka://127.0.0.1:1/t?group=g&sasl.pasword=s3cr3t", "", "sasl.pasword: No such"),
        ("kafka://127.0.0.1:1/t?group=g&enable.auto.commit=true", "", "cannot be changed"),
        ("kafka://me:s3cr3t@127.0.0.1:1/t?group=g", "--state x", "leave out --state"),
        ("kafka://127.0.0.1:1/t?group=g", "-o kafka://127.0.0.1:1/t", "would be read as input"),
    ] {
        let ran = streamlearner(&format!("detect {url} {words}")).run().fails(2, cause);
        assert!(!ran.stderr.contains("s3cr3t"), "{}", ran.stderr);
    }
}

fn a_broker_that_does_not_answer_is_an_error() {
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let cluster = Cluster::at(mute.local_addr().unwrap().to_string());
    detect(&cluster, "", "").fails(1, "cannot reach the broker");
}

fn a_blocked_output_does_not_cost_the_partitions() {
    let cluster = Cluster::open();
    // More than fits in the queues, so that fetching has to wait as well.
    let padded = messages(1, 0..300).map(|(key, payload)| (key, payload + &" ".repeat(20_000)));
    cluster.send("readings", 1, padded);
    let options = "group=g&stop-at-end&session.timeout.ms=6000&max.poll.interval.ms=6000";
    let (notices, heard) = mpsc::channel();
    let broker = Broker::new(&cluster.url("readings", options)).unwrap();
    let broker = broker.on_notice(move |notice| _ = notices.send(notice.to_string()));
    let mut count = 0;
    let slow = streamlearner::sink::for_each(|value: f64| {
        if count == 0 {
            thread::sleep(Duration::from_secs(9));
        }
        assert_eq!(value, f64::from(count));
        count += 1;
    });
    let pipeline = Pipeline::builder().threads(1).round_robin(|reading| Some(reading.value()));
    pipeline.run_in_group(broker.join("copies").unwrap(), slow).unwrap();
    let heard: Vec<_> = heard.try_iter().collect();
    assert!(count == 300 && !heard.concat().contains("lost partitions"), "{count}: {heard:?}");
}
