//! MQTT brokers that allow less than is asked of them, or that speak only version 3.1.1.

use std::{thread, time::Duration};

use streamlearner::{Sink, connector::Broker};

use super::{
    SCORES, detector,
    server::{Server, send},
};
use crate::common::{Ran, Run, live::Live, streamlearner};

tests![
    a_message_that_the_broker_would_always_refuse_ends_the_run,
    a_broker_that_takes_only_qos_0_gets_its_messages_so,
    a_shorter_session_than_was_asked_for_is_said,
    a_retained_message_is_learnt_once_and_only_if_asked_for,
    sharing_a_subscription_replaces_it,
    an_idle_output_stays_connected_whatever_the_keep_alive,
    a_broker_that_lacks_version_5_is_spoken_to_in_3_1_1,
];

const VERSIONS: [&str; 2] = ["version=5", "version=3.1.1"];

fn replay(url: &str) -> Ran {
    Live::start(&mut streamlearner(&format!("replay datasets/plant.csv -o {url}"))).wait()
}

fn a_message_that_the_broker_would_always_refuse_ends_the_run() {
    for (setting, options, cause) in [
        ("message_size_limit 20", "", "larger than the broker allows"),
        ("max_packet_size 70", "", "larger than the broker allows"),
        ("max_packet_size 70", "version=3.1.1", "whenever it is sent a message"),
        ("retain_available false", "retain", "leave out `retain`"),
        ("retain_available false", "retain&version=3.1.1", "whenever it is sent a message"),
    ] {
        let server = Server::mosquitto(&format!("{setting}\n"));
        replay(&format!("{}?{options}", server.url("out"))).fails(1, cause);
    }
}

fn a_broker_that_takes_only_qos_0_gets_its_messages_so() {
    // This setting is a listener's, and so holds for the last one, which has TLS.
    let server = Server::mosquitto("max_qos 0\n");
    let ca = server.folder.join("ca.pem").display().to_string();
    let url = server.tls_url("plant:s3cr3t%2Fw%40rd@127.0.0.1", "a/b") + "ca=" + &ca;
    let live = detector(&format!("{url} {SCORES}"));
    let mut replay = streamlearner(&format!("replay -o {url}"));
    replay.feed("time,v\n1700000000,7\n1700000001,8\n").ok().says("takes only QoS 0");
    live.until_metric("results_total", 2.0);
    assert_eq!(live.stop().ok().says("grants only QoS 0").column("value"), ["7.0", "8.0"]);
}

fn a_shorter_session_than_was_asked_for_is_said() {
    let server = Server::rabbitmq4();
    let live = detector(&format!("{} --state {}", server.mqtt_url("brief"), server.file("state")));
    live.stop().ok().says("keeps the session for only 24h");
}

/// The values that `detect` reads with these `words`, up to a new message on `a/b`.
fn read_to_the_end(server: &Server, words: &str) -> Vec<String> {
    let live = detector(&format!("{words} {SCORES}"));
    server.send("a/b", ["-1"]);
    live.until("the last", |it| it.stdout().contains("-1.0"));
    // Anything that comes twice has come before this one.
    server.send("a/b", ["-2"]);
    live.until("the last", |it| it.stdout().contains("-2.0"));
    let mut values = live.stop().ok().column("value");
    assert_eq!(values.split_off(values.len() - 2), ["-1.0", "-2.0"]);
    values
}

fn a_retained_message_is_learnt_once_and_only_if_asked_for() {
    for version in VERSIONS {
        let server = Server::mosquitto("");
        server.client("pub", "-t a/b -r -m 99").run().ok();
        let url = format!("{}?{version}", server.url("a/b"));
        assert_eq!(read_to_the_end(&server, &url), [""; 0]);
        let with_state = format!("{url}&retain --state {}", server.file("state"));
        assert_eq!(read_to_the_end(&server, &with_state), ["99.0"]);
        assert_eq!(read_to_the_end(&server, &with_state), [""; 0]);

        let live = detector(&format!("{url}&retain {SCORES}"));
        live.until_metric("results_total", 1.0);
        server.stop();
        server.start();
        live.until("a second connection", |it| it.stderr().matches("subscribed").count() == 2);
        server.send("a/b", ["1"]);
        live.until("the last", |it| it.stdout().contains(",1.0,"));
        assert_eq!(live.stop().ok().column("value"), ["99.0", "1.0"]);
    }
}

fn sharing_a_subscription_replaces_it() {
    let server = Server::mosquitto("");
    for topic in ["a/b", "$share/one/a/b", "$share/two/a/b", "a/b"] {
        let words = format!("{} --state {}", server.url(topic), server.file("state"));
        assert_eq!(read_to_the_end(&server, &words), [""; 0], "{topic}");
    }
}

fn an_idle_output_stays_connected_whatever_the_keep_alive() {
    let (port, broker) = keep_alive::broker(60);
    let mut sink = Broker::new(&format!("mqtt://127.0.0.1:{port}/a")).unwrap().publish().unwrap();
    // Three times its own keep-alive, after which it would give up on a silent broker.
    thread::sleep(Duration::from_secs(32));
    assert_eq!((sink.link().is_up(), sink.link().losses()), (true, 0));
    Sink::<String>::save(&mut sink).unwrap();
    drop(sink);
    broker.join().unwrap();
}

/// Mosquitto and RabbitMQ only ever shorten a client's keep-alive.
mod keep_alive {
    use std::{
        io::{Read, Write},
        net::TcpListener,
        thread::{self, JoinHandle},
    };

    /// Accepts one connection with this keep-alive, and then only listens.
    pub(super) fn broker(seconds: u8) -> (u16, JoinHandle<()>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let serve = move || {
            let (mut client, _) = listener.accept().unwrap();
            client.read_exact(&mut [0]).unwrap();
            // CONNACK, with the property "server keep alive".
            client.write_all(&[0x20, 6, 0, 0, 3, 0x13, 0, seconds]).unwrap();
            _ = client.read_to_end(&mut Vec::new());
        };
        (port, thread::spawn(serve))
    }
}

fn a_broker_that_lacks_version_5_is_spoken_to_in_3_1_1() {
    let server = Server::rabbitmq();
    let url = server.mqtt_url("old/oil");
    let words = format!("{url} {SCORES} --state {}", server.file("state"));
    detector(&words).stop().ok().says("subscribed with MQTT 3.1.1");
    let values: Vec<_> = (0..100).map(|number| format!("{number}.0")).collect();
    send(&url, values.clone());
    let live = detector(&words);
    live.until_metric("results_total", 100.0);
    assert_eq!(live.stop().ok().column("value"), values);

    replay(&url.replace("s3cr3t", "wrong")).fails(1, "refused the user name or password");
}
