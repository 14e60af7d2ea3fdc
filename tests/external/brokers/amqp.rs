//! What is particular to AMQP.

use std::fs;

use super::{
    SCORES, detector,
    queues::{TERMINATION, drain},
    recording,
    server::on_each_rabbitmq,
};
use crate::{
    common::{Run, live::Live, streamlearner},
    needs::shared,
};

tests![
    the_published_sample_returns_the_published_anomalies,
    any_format_is_read_and_all_is_acknowledged,
    a_routing_key_names_the_sensor,
    what_the_broker_would_always_refuse_is_an_error,
    nothing_is_acknowledged_if_results_cannot_be_written,
];

fn the_published_sample_returns_the_published_anomalies() {
    let published = shared("debs2017/published");
    on_each_rabbitmq(|server| {
        let file = |suffix: &str| published.join(format!("molding_machine_10M{suffix}"));
        let (input, output) = ("hobbit.datagen-system.1", "hobbit.system-evalstore.1");
        let metadata = file(".metadata.nt").display().to_string();
        let live = detector(&format!(
            "{} -o {} --metadata {metadata}",
            server.url(input),
            server.url(output)
        ));

        let data =
            fs::File::open(published.join("../generated/molding_machine_10M.nt.zst")).unwrap();
        let (data, mut groups) = (zstd::decode_all(data).unwrap(), Vec::new());
        for line in str::from_utf8(&data).unwrap().split_inclusive('\n') {
            groups.extend(line.contains("MoldingMachineObservationGroup>").then(String::new));
            groups.last_mut().unwrap().push_str(line);
        }
        server.send(input, groups.into_iter().chain([TERMINATION.into()]));
        live.wait().ok();

        let mut messages = drain(server, output);
        assert_eq!((messages.len(), messages.pop().unwrap()), (5, TERMINATION.into()));
        let expected = fs::read_to_string(file(".anomalies.nt")).unwrap();
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        assert_eq!(words(&messages.join("\n")), words(&expected));
    });
}

fn any_format_is_read_and_all_is_acknowledged() {
    on_each_rabbitmq(|server| {
        let expected = recording(server.file("data").as_ref(), 400);
        let text = fs::read_to_string(server.file("data")).unwrap();
        let packed = zstd::encode_all(text.as_bytes(), 0).unwrap();
        let lines = text.lines().flat_map(|line| [line, "not, a reading"]).map(Vec::from).collect();
        for (queue, messages) in [("whole", vec![packed]), ("lines", lines)] {
            server.send(queue, messages.into_iter().chain([TERMINATION.into()]));
            let detect = format!("detect {}&in_flight=16 {SCORES}", server.url(queue));
            assert_eq!(Live::start(&mut streamlearner(&detect)).wait().ok().stdout, expected);
            assert_eq!(drain(server, queue), [""; 0]);
        }
    });
}

fn a_routing_key_names_the_sensor() {
    on_each_rabbitmq(|server| {
        let through = |queue, key| format!("{queue}&exchange=amq.topic&routing_key={key}");
        let live =
            detector(&format!("{} {SCORES}", server.url(&through("bound", "plant.{sensor}.*"))));
        server.send(&through("", "plant.oil.p7"), ["61.5", TERMINATION]);
        let ran = live.wait().ok();
        assert_eq!([ran.column("machine"), ran.column("sensor")], [["p7"], ["oil"]]);
    });
}

fn what_the_broker_would_always_refuse_is_an_error() {
    on_each_rabbitmq(|server| {
        for (command, name, words) in [
            ("detect", "bound&exchange=nowhere", "no exchange 'nowhere'"),
            ("replay datasets/plant.csv -o", "&exchange=nowhere", "no exchange 'nowhere'"),
            ("replay datasets/plant.csv -o", "&exchange=amq.rabbitmq.trace", "refused access"),
        ] {
            let mut command = streamlearner(&format!("{command} {}", server.url(name)));
            Live::start(&mut command).wait().fails(1, words);
        }
    });
}

fn nothing_is_acknowledged_if_results_cannot_be_written() {
    on_each_rabbitmq(|server| {
        server.send("unsafe", ["1", "2"]);
        let detect = format!("detect {} {SCORES} -o /dev/full", server.url("unsafe"));
        Live::start(&mut streamlearner(&detect)).wait().fails(1, "/dev/full").says("values from");
        server.send("unsafe", [TERMINATION]);
        let again = streamlearner(&format!("detect {} {SCORES}", server.url("unsafe"))).run().ok();
        assert_eq!(again.column("value"), ["1.0", "2.0"]);
    });
}
