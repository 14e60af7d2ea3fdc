//! What is particular to MQTT.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use streamlearner::{Batch, Flow, Sink, Source, connector::Broker};

use super::{SCORES, detector, server::Server};
use crate::common::{
    Run, column,
    fixtures::{SEEN, in_each_format, rows},
    live::Live,
    streamlearner,
};

tests![
    every_kind_of_payload_is_read_and_a_bad_one_blocks_nothing,
    line_protocol_is_taken_and_sent,
    its_own_results_are_not_read_back,
    a_burst_is_dropped_only_beyond_what_is_in_flight_and_queued,
    the_session_lasts_with_state_and_only_then,
    stored_state_keeps_its_session_its_header_and_its_models,
    it_keeps_pinging_while_nothing_is_read,
    a_quiet_feed_releases_readings_and_opens_incidents_but_a_lost_broker_does_not,
    the_gap_that_an_outage_leaves_is_no_silence,
    a_sink_can_be_stopped_while_its_broker_is_away,
];

fn every_kind_of_payload_is_read_and_a_bad_one_blocks_nothing() {
    let server = Server::mosquitto("");
    let publish = |topic: &str, payload: &[u8]| {
        server.client("pub", &format!("-t plant/{topic} -s")).feed(payload).ok();
    };
    server.client("pub", "-t plant/p7/oil -r -m 99").run().ok();
    let rejects = server.file("rejects");
    let live = detector(&format!("{} {SCORES} --rejects {rejects}", server.url("plant/#")));
    for bad in [&b"oops"[..], b"{\"value\":", b"\0\x01\x02\x03\x04\x05\xff", b"\x1f\x8bnot gzip"] {
        publish("p7/oil", bad);
    }
    publish("p7/oil", b"61.5");
    publish("p8", br#"{"time":"2024-01-01T00:00:00Z","oil":2,"motor":{"rpm":3}}"#);
    publish("rows", b"2024-01-01T00:00:01Z,p9,oil,4");
    server.client("pub", "-t plant/p7/oil -q 0 -m 5").run().ok();

    assert_eq!(live.until_metric("results_total", 5.0).metric("rejects_total"), 4.0);
    let ran = live.stop().ok().says("message 1 on plant/p7/oil, line 1: expected a number");
    assert_eq!(ran.column("machine"), ["p7", "p8", "p8", "p9", "p7"]);
    assert_eq!(ran.column("sensor"), ["oil", "oil", "motor.rpm", "oil", "oil"]);
    assert_eq!(ran.column("value"), ["61.5", "2.0", "3.0", "4.0", "5.0"]);
    let arrived: jiff::Timestamp = ran.column("timestamp")[0].parse().unwrap();
    assert!(jiff::Timestamp::now().duration_since(arrived).as_hours() == 0);
    assert_eq!(fs::read(rejects).unwrap().iter().filter(|&&byte| byte == b'\n').count(), 4);
}

fn line_protocol_is_taken_and_sent() {
    let server = Server::mosquitto("");
    let (input, output) = (server.url("telegraf/#"), server.url("scores"));
    server.client("sub", "-t scores -c -i watcher -E").run().ok();
    let live = detector(&format!("{input} -o {output} --output-format line-protocol {SCORES}"));
    let points = "modbus,host=p7 oil=61.5 1710403200000000000\nmodbus,host=p8 oil=2i 1710403201\n";
    server.client("pub", "-t telegraf/modbus -s").feed(points).ok();
    let results = server.client("sub", "-t scores -c -i watcher -C 2 -W 100").run().ok().stdout;
    live.stop().ok();
    let read =
        streamlearner("replay --strict --columns value --output-format csv").feed(results).ok();
    let expected =
        "2024-03-14T08:00:00Z,p7,modbus.oil,61.5\n2024-03-14T08:00:01Z,p8,modbus.oil,2.0\n";
    assert_eq!(read.stdout.split_once('\n').unwrap().1, expected);
}

fn its_own_results_are_not_read_back() {
    let server = Server::mosquitto("");
    let (input, output) = (server.url("plant/#"), server.url("plant/scores"));
    server.client("sub", "-t plant/scores -c -i watcher -E").run().ok();
    let live = detector(&format!("{input} -o {output} {SCORES}"));
    server.send("plant/p7/oil", ["1", "2"]);
    let results = server.client("sub", "-t plant/scores -c -i watcher -C 2 -W 100").run().ok();
    let first: serde_json::Value =
        serde_json::from_str(results.stdout.lines().next().unwrap()).unwrap();
    assert_eq!((first["sensor"].as_str(), first["value"].as_f64()), (Some("oil"), Some(1.0)));

    // This one comes after the two results.
    server.send("plant/p7/oil", ["3"]);
    live.until_metric("results_total", 3.0);
    live.stop().ok().says("3 readings, 1 sensor");
    streamlearner(&format!("detect {output} -o {output}")).run().fails(2, "read as input");
}

fn a_burst_is_dropped_only_beyond_what_is_in_flight_and_queued() {
    let server = Server::mosquitto("");
    let burst = |topic, count| server.send(topic, (0..count).map(|n: u32| n.to_string()));
    let numbers = |count| (0..count).map(|n| format!("{n}.0")).collect::<Vec<_>>();

    // Mosquitto queues 1,000. Even a detector that stands still loses none of ten times as many.
    let live = detector(&format!("{} {SCORES}", server.url("wide")));
    live.signal("STOP");
    burst("wide", 10_000);
    live.signal("CONT");
    live.until_metric("results_total", 10_000.0);
    assert_eq!(live.stop().ok().column("value"), numbers(10_000));

    let live = detector(&format!("{}?in_flight=20 {SCORES}", server.url("narrow")));
    live.signal("STOP");
    burst("narrow", 2_000);
    live.signal("CONT");
    live.until_metric("results_total", 1_020.0);
    server.send("narrow", ["-1"]);
    live.until("the last", |it| it.stdout().contains("-1.0"));
    assert_eq!(live.stop().ok().column("value"), [numbers(1_020), vec!["-1.0".into()]].concat());
    assert!(server.read("log").contains("messages are being dropped"));
}

fn the_session_lasts_with_state_and_only_then() {
    let server = Server::mosquitto("");
    let with_state =
        |topic| format!("{} {SCORES} --state {}", server.url(topic), server.file("state"));
    detector(&with_state("old")).stop().ok();
    server.send("old", ["1"]);
    let live = detector(&with_state("old"));
    live.until_metric("results_total", 1.0);
    live.stop().ok();

    let live = detector(&with_state("new"));
    server.send("old", ["2"]);
    server.send("new", ["3"]);
    live.until_metric("results_total", 1.0);
    assert_eq!(live.stop().ok().column("value"), ["3.0"]);

    detector(&server.url("passing")).stop().ok();
    server.stop();
    let stored = String::from_utf8_lossy(&fs::read(server.folder.join("mosquitto.db")).unwrap())
        .into_owned();
    assert!(stored.contains("new") && !stored.contains("passing"));
}

fn stored_state_keeps_its_session_its_header_and_its_models() {
    in_each_format(|format| {
        let server = Server::mosquitto("");
        let state = server.file("state");
        format.restore("mqtt", &state);
        // These rows have no header, and wait in the session of the client that the fixture names.
        server.client("sub", "-t plant/+ -i sl307f62a19df5fa95 -V 5 -c -x 600 -E").run().ok();
        server.send("plant/machine", rows(SEEN, 420).lines().skip(1));

        let live = detector(&format!("{} {SCORES} --state {state}", server.url("plant/+")));
        live.until_metric("results_total", 3.0 * (420 - SEEN) as f64);
        let whole = streamlearner(&format!("detect {SCORES}")).feed(rows(0, 420)).ok().stdout;
        let found = live.stop().ok().stdout;
        assert!(found.lines().skip(1).eq(whole.lines().skip(1 + 3 * SEEN as usize)), "{found}");
    });
}

fn it_keeps_pinging_while_nothing_is_read() {
    let server = Server::mosquitto("max_keepalive 10\n");
    let mut source = Broker::new(&server.url("a/b")).unwrap().subscribe().unwrap();
    let (link, mut batch) = (source.link(), Batch::new(10));
    while !link.is_up() {
        source.fill(&mut batch).unwrap();
    }
    server.send("a/b", ["1"]);
    // The broker drops a client that is silent for 15 seconds.
    std::thread::sleep(Duration::from_secs(18));
    assert_eq!((link.is_up(), link.losses(), link.waiting()), (true, 0, 1));
    assert_eq!(source.fill(&mut batch).unwrap(), Flow::Commit);
    assert_eq!(batch.readings().len(), 1);
}

fn a_quiet_feed_releases_readings_and_opens_incidents_but_a_lost_broker_does_not() {
    let server = Server::mosquitto("");
    let row = |second: u32| format!("{},1", 1_700_000_000 + second);
    let held = detector(&format!("{} {SCORES} --max-lateness 1s", server.url("held/a")));
    let quiet = detector(&format!("{} --silence 4s", server.url("quiet/a")));
    server.send("held/a", [row(1)]);
    held.until_metric("results_total", 1.0);

    server.send("quiet/a", (0..3).map(row));
    quiet.until_metric("readings_total", 3.0);
    // A broker that hangs is harder to tell from silence than one that closes the connection.
    server.signal("STOP");
    quiet.until("a failed health check", |it| it.get("/health").0 == 503);
    assert_eq!(quiet.metric("incidents_total"), 0.0);
    server.signal("CONT");
    quiet
        .until_metric("incidents_total", 1.0)
        .until("its row", |it| it.stdout().contains("opened"));
    assert_eq!(quiet.get("/health").0, 200);
    assert_eq!(column(&quiet.stdout(), "cause"), ["silence"]);
}

fn the_gap_that_an_outage_leaves_is_no_silence() {
    let server = Server::mosquitto("");
    let live = detector(&format!("{} --silence 1h", server.url("+/+")));
    let send = |hour: u32| {
        for topic in ["a/x", "a/y", "b/x"] {
            server.send(topic, (0..3).map(|n| format!("{},1", 1_700_000_000 + hour * 3600 + n)));
        }
    };
    send(0);
    live.until_metric("readings_total", 9.0);
    server.stop();
    server.start();
    send(2);
    live.until_metric("latency_seconds_count", 18.0);
    assert_eq!(live.metric("incidents_total"), 0.0);
    // The same gap while connected is one.
    send(4);
    live.until_metric("incidents_total", 1.0);
}

fn a_sink_can_be_stopped_while_its_broker_is_away() {
    let server = Server::mosquitto("");
    let stop = Arc::new(AtomicBool::new(false));
    let publisher = Broker::new(&server.url("alerts")).unwrap().publish().unwrap();
    let link = publisher.link();
    let mut sink = publisher.give_up_on(stop.clone()).encoding(|number: u8| [number]);
    sink.write(1).and_then(|()| sink.save()).unwrap();
    let live = Live::start(&mut streamlearner(&format!("detect {}", server.url("in"))));
    live.until_it_says("subscribed");

    server.stop();
    sink.write(2).unwrap();
    stop.store(true, Relaxed);
    assert!(sink.save().unwrap_err().to_string().ends_with("unconfirmed: 1"));
    assert_eq!((link.is_up(), link.losses()), (false, 1));
    live.stop().ok().says("lost the broker");
}
