//! RabbitMQ's kinds of queue, and users with few rights.

use lapin::{
    Channel, Connection,
    options::{BasicGetOptions, QueueDeclareOptions},
    types::{AMQPValue, FieldTable},
};

use super::{
    SCORES, detector,
    server::{Server, on_each_rabbitmq},
};
use crate::common::{Run, live::Live, streamlearner};

tests![
    a_restart_loop_costs_a_quorum_queue_only_its_bad_message,
    a_single_active_consumer_gets_every_message_in_order,
    a_stream_is_read_on_from_where_the_state_stands,
    what_a_stream_has_dropped_unread_is_said,
    a_user_who_may_only_read_uses_the_binding_that_is_there,
];

pub(super) const TERMINATION: &str = "~~Termination Message~~";

/// Does `work` with the client itself.
fn with_channel<T>(server: &Server, work: impl AsyncFnOnce(Channel) -> T) -> T {
    let url = server.url("").replace("/?queue=", "/%2f");
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let connection = Connection::connect(&url, Default::default()).await.unwrap();
        work(connection.create_channel().await.unwrap()).await
    })
}

/// Takes all that a queue holds.
pub(super) fn drain(server: &Server, queue: &str) -> Vec<String> {
    with_channel(server, async |channel| {
        let (options, mut found) = (BasicGetOptions { no_ack: true }, Vec::new());
        while let Some(message) = channel.basic_get(queue.into(), options).await.unwrap() {
            found.push(String::from_utf8(message.delivery.data).unwrap());
        }
        found
    })
}

/// Makes an empty queue of this `kind`, in place of any that has the name.
fn declare(server: &Server, queue: &str, kind: &str, more: &[(&str, AMQPValue)]) {
    let mut arguments = FieldTable::default();
    arguments.insert("x-queue-type".into(), AMQPValue::LongString(kind.into()));
    for (name, value) in more {
        arguments.insert((*name).into(), value.clone());
    }
    let options = QueueDeclareOptions { durable: true, ..Default::default() };
    with_channel(server, async |channel| {
        channel.queue_delete(queue.into(), Default::default()).await.unwrap();
        channel.queue_declare(queue.into(), options, arguments).await.unwrap();
    });
}

fn numbers(range: std::ops::Range<u32>) -> Vec<String> {
    range.map(|number| format!("{number}.0")).collect()
}

fn a_restart_loop_costs_a_quorum_queue_only_its_bad_message() {
    let server = Server::rabbitmq4();
    declare(&server, "quorum", "quorum", &[]);
    let messages =
        [numbers(0..100), vec!["oops".into()], numbers(100..300), vec![TERMINATION.into()]];
    server.send("quorum", messages.concat());
    let (url, state) = (server.url("quorum"), server.file("state"));
    let detect = format!("detect {url} {SCORES} --strict --state {state}");

    let mut runs = Vec::new();
    while runs.len() < 30
        && runs.last().is_none_or(|ran: &crate::common::Ran| ran.status != Some(0))
    {
        runs.push(Live::start(&mut streamlearner(&detect)).wait());
    }
    let last = runs.pop().unwrap().ok();
    runs.pop().unwrap().fails(1, "oops").says("will be dropped at the queue's delivery-limit");
    assert_eq!(last.column("value"), numbers(100..300));
    assert_eq!(last.column("index").last().unwrap(), "299");
}

fn a_single_active_consumer_gets_every_message_in_order() {
    on_each_rabbitmq(|server| {
        for kind in ["classic", "quorum"] {
            declare(server, "single", kind, &[("x-single-active-consumer", true.into())]);
            server.send("single", [numbers(0..200), vec![TERMINATION.into()]].concat());
            let mut detect = streamlearner(&format!("detect {} {SCORES}", server.url("single")));
            assert_eq!(Live::start(&mut detect).wait().ok().column("value"), numbers(0..200));
        }
    });
}

fn a_stream_is_read_on_from_where_the_state_stands() {
    on_each_rabbitmq(|server| {
        declare(server, "stream", "stream", &[]);
        let words = format!("{} {SCORES} --state {}", server.url("stream"), server.file("state"));
        detector(&words).stop().ok();
        for part in [0..100, 100..200] {
            server.send("stream", numbers(part.clone()));
            let live = detector(&words);
            live.until_metric("results_total", 100.0);
            assert_eq!(live.stop().ok().column("value"), numbers(part));
        }

        let stateless = detector(&format!("{} {SCORES}", server.url("stream")));
        server.send("stream", ["-1", TERMINATION]);
        assert_eq!(stateless.wait().ok().column("value"), ["-1.0"]);

        // Finding that a stream is new takes ten seconds, so one broker will do.
        if server.folder.ends_with("rabbitmq4") {
            declare(server, "stream", "stream", &[]);
            server.send("stream", ["7", TERMINATION]);
            let ran = Live::start(&mut streamlearner(&format!("detect {words}"))).wait();
            assert_eq!(ran.ok().says("made anew").column("value"), ["7.0"]);
        }
    });
}

fn what_a_stream_has_dropped_unread_is_said() {
    let server = Server::rabbitmq4();
    let small = ["x-max-length-bytes", "x-stream-max-segment-size-bytes"];
    declare(&server, "short", "stream", &small.map(|name| (name, AMQPValue::LongLongInt(1000))));
    let detect =
        format!("detect {} {SCORES} --state {}", server.url("short"), server.file("state"));
    server.send("short", ["1", TERMINATION]);
    streamlearner(&detect).run().ok();

    (0..20).for_each(|_| server.send("short", [format!("2{:2000}", "")]));
    server.send("short", [TERMINATION]);
    streamlearner(&detect).run().ok().says("the stream has dropped offsets 2 to ");
}

fn a_user_who_may_only_read_uses_the_binding_that_is_there() {
    on_each_rabbitmq(|server| {
        let name = "theirs&exchange=amq.topic&routing_key=theirs.oil";
        server.send(name, ["61.5", TERMINATION]);
        let url = server.url(name).replace("plant:", "reader:");
        let ran = Live::start(&mut streamlearner(&format!("detect {url} {SCORES}"))).wait();
        assert_eq!(ran.ok().says("may not bind").column("value"), ["61.5"]);
    });
}
