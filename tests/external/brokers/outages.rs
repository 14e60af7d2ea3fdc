//! What holds for both protocols: crashes, restarts, TLS and credentials.

use std::fs;

use super::{
    SCORES, detector, recording,
    server::{PASSWORD, Server, on_each_rabbitmq},
};
use crate::common::{Run, live::Live, streamlearner};

tests![
    mqtt_loses_and_repeats_nothing_through_a_kill_and_a_restart,
    amqp_loses_and_repeats_nothing_through_a_kill_and_a_restart,
    a_publisher_sends_again_what_was_not_confirmed,
    mqtt_verifies_the_broker_and_logs_in,
    amqp_verifies_the_broker_and_logs_in,
    a_client_certificate_is_presented,
    a_wrong_url_is_refused_before_anything_is_connected,
];

const READINGS: usize = 3000;

/// Kills the detector, and then restarts the broker under it, each with messages that were used
/// but not acknowledged. The output must be that of the same readings in a file.
fn survives(server: &Server) {
    let (data, out) = (server.file("data"), server.file("out.csv"));
    let expected = recording(data.as_ref(), READINGS);
    let text = fs::read_to_string(&data).unwrap();
    let rows: Vec<_> = text.lines().skip(1).collect();
    let mut parts = rows.chunks(READINGS / 6);
    let mut send = || server.send("feed", parts.next().unwrap().iter().copied());
    let written = || fs::read_to_string(&out).unwrap_or_default().lines().count();
    let words =
        format!("{} {SCORES} --state {} -o {out}", server.url("feed"), server.file("state"));

    let live = detector(&words);
    std::thread::scope(|scope| {
        scope.spawn(|| (send(), send()));
        live.until("some results", |_| written() > 100).signal("KILL");
    });
    drop(live);
    send();
    let live = detector(&words);
    live.until("three parts", |_| written() > READINGS / 2);

    // These reach it only once the broker has gone, so their acknowledgements are lost.
    live.signal("STOP");
    send();
    server.stop();
    live.signal("CONT");
    live.until("a failed health check", |it| it.get("/health").0 == 503);
    server.start();
    send();
    live.until("a passed health check", |it| it.get("/health").0 == 200);
    send();
    live.until("the last part", |_| written() > READINGS);
    live.stop().ok().says("lost the broker");
    assert!(fs::read_to_string(&out).unwrap() == expected, "{} rows", written());
}

fn mqtt_loses_and_repeats_nothing_through_a_kill_and_a_restart() {
    survives(&Server::mosquitto("max_queued_messages 5000\n"));
}

fn amqp_loses_and_repeats_nothing_through_a_kill_and_a_restart() {
    on_each_rabbitmq(survives);
}

fn a_publisher_sends_again_what_was_not_confirmed() {
    let server = Server::mosquitto("max_queued_messages 5000\n");
    let expected = recording(server.file("data").as_ref(), READINGS);
    let live = detector(&format!("{} {SCORES}", server.url("feed")));
    let replay = format!("replay {} -o {} --rate 2000", server.file("data"), server.url("feed"));
    let replay = Live::start(&mut streamlearner(&replay));
    live.until_metric("readings_total", 100.0);
    server.stop();
    server.start();
    replay.wait().ok();

    let readings = |text: &str| {
        let cells = |line: &str| line.split(',').take(3).collect();
        text.lines().map(cells).collect::<std::collections::BTreeSet<String>>()
    };
    live.until("every reading", |it| readings(&it.stdout()) == readings(&expected));
}

/// `protocol` is as in the names of the variables.
fn verifies_and_logs_in(server: &Server, protocol: &str) {
    let ca = format!("&ca={}", server.folder.join("ca.pem").display());
    let url = server.tls_url("127.0.0.1", "secure");
    let replay = |url: &str, password: &str| {
        let mut command = streamlearner(&format!("replay -o {url}"));
        command.env(format!("STREAMLEARNER_{protocol}_USER"), "plant");
        let ran = command
            .env(format!("STREAMLEARNER_{protocol}_PASSWORD"), password)
            .feed("time,v\n1700000000,7\n");
        assert!(!ran.stderr.contains("s3cr3t"), "{}", ran.stderr);
        ran
    };
    fs::write(server.file("login"), format!("plant:{PASSWORD}\n")).unwrap();
    let (login, state) = (server.file("login"), server.file("state"));
    let live = detector(&format!("{url}{ca}&credentials={login} {SCORES} --state {state}"));

    replay(&url, PASSWORD).fails(1, "unknown authority");
    replay(&(server.tls_url("localhost", "secure") + &ca), PASSWORD).fails(1, "not valid for name");
    replay(&(url.clone() + &ca), "s3cr3t-not").fails(1, "refused the user name or password");
    let inline = url.replace("://", "://plant:s3cr3t-not@") + &ca;
    replay(&inline, PASSWORD).fails(1, "refused the user name or password");
    replay(&(url + &ca), PASSWORD).ok();

    let page = live.until_metric("results_total", 1.0).get("/metrics").1;
    let ran = live.stop().ok();
    assert_eq!(ran.column("value"), ["7.0"]);
    let saved =
        fs::read_dir(state).unwrap().flat_map(|file| fs::read(file.unwrap().path()).unwrap());
    let saved = String::from_utf8_lossy(&saved.collect::<Vec<_>>()).into_owned();
    assert!(![page, ran.stderr, saved].concat().contains("s3cr3t"));
}

fn mqtt_verifies_the_broker_and_logs_in() {
    verifies_and_logs_in(&Server::mosquitto(""), "MQTT");
}

fn amqp_verifies_the_broker_and_logs_in() {
    on_each_rabbitmq(|server| verifies_and_logs_in(server, "AMQP"));
}

fn a_client_certificate_is_presented() {
    let server = Server::mosquitto("require_certificate true\n");
    let file = |name| server.folder.join(name).display().to_string();
    let url = server.tls_url("plant:s3cr3t%2Fw%40rd@127.0.0.1", "a") + "&ca=" + &file("ca.pem");
    let replay =
        |url: &str| streamlearner(&format!("replay -o {url}")).feed("time,v\n1700000000,7\n");
    replay(&url).fails(1, "cannot connect");
    replay(&format!("{url}&cert={}&key={}", file("client.pem"), file("client.key"))).ok();
}

fn a_wrong_url_is_refused_before_anything_is_connected() {
    for (words, cause) in [
        ("mqt://me:s3cr3t@127.0.0.1/a", "the scheme must be"),
        ("mqtt://me:s3cr3t@127.0.0.1", "the topic must be"),
        ("mqtt://me:s3cr3t@127.0.0.1/a/#/b", "the topic must be"),
        ("mqtt://me:s3cr3t@127.0.0.1/a?qos=2", "an option must be one of"),
        ("mqtt://me:s3cr3t@127.0.0.1/a?version=4", "5 or 3.1.1"),
        ("mqtt://me:s3cr3t@127.0.0.1/a?ca=file", "need TLS"),
        ("mqtt://me:s3cr3t@127.0.0.1/a -", "must be the only input"),
        ("amqp://me:s3cr3t@127.0.0.1/", "name a queue"),
        ("amqp://me:s3cr3t/x@127.0.0.1/?queue=a", "%2F"),
        ("-o mqtt://me:s3cr3t@127.0.0.1/a/+", "a name with no wildcard"),
    ] {
        let ran = streamlearner(&format!("detect {words}")).run().fails(2, cause);
        assert!(!ran.stderr.contains("s3cr3t"), "{}", ran.stderr);
    }
}
