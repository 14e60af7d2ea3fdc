//! Three brokers, of which some fail.

use super::{admin::Layout, cluster::Cluster, messages, start};
use crate::common::{Run, column, live::Live, streamlearner};

tests![
    new_topics_have_as_many_replicas_as_the_input,
    a_partition_with_no_leader_fails_the_health_check_and_is_no_silence,
];

fn new_topics_have_as_many_replicas_as_the_input() {
    let cluster = Cluster::of_three();
    cluster.create("readings", Layout::On(&[&[1, 2, 3]]), "");
    cluster.create("frail", Layout::Partitions(2), "cleanup.policy=compact");
    let detect = |options: &str, output: String| {
        let input = cluster.url("readings", &format!("stop-at-end&{options}"));
        streamlearner("detect").args([input, "-o".into(), output]).run().ok()
    };
    detect("group=a&state-topic=state", cluster.url("alerts", "partitions=1"));
    detect("group=b&state-topic=frail", cluster.url("two", "partitions=1&replicas=2"))
        .says("frail has a replication factor of 1, and the input of 3");
    let replicas = ["state", "alerts", "two"].map(|topic| cluster.placement(topic)[0].replicas);
    assert_eq!(replicas, [3, 3, 2]);
}

/// Three instances, each of which has one of its topics on the broker that stops.
fn a_partition_with_no_leader_fails_the_health_check_and_is_no_silence() {
    let cluster = Cluster::of_three();
    cluster.create("readings", Layout::On(&[&[1], &[3]]), "");
    cluster.create("safe", Layout::On(&[&[1]]), "");
    cluster.create("alerts", Layout::On(&[&[3]]), "");
    cluster.create("frail", Layout::On(&[&[1], &[3]]), "cleanup.policy=compact");
    let put = |partition: i32, machine: &str| {
        let of_machine = |(_, text): (_, String)| text.replace("m0", machine).into_bytes();
        let texts = messages(1, 0..5).map(of_machine);
        cluster.put("readings", texts.map(|text| (partition, (machine.into(), Some(text)))));
    };
    let on_safe = |options: &str, output: &str| {
        let mut detect = streamlearner("detect --metrics 0 --emit scores --checkpoint-every 1s");
        Live::start(detect.args([&cluster.url("safe", options), "-o", output]))
    };
    let until_health = |instance: &Live, status| {
        instance.until("the health check", |it| it.get("/health").0 == status);
    };

    let reading = start(&cluster, "", "--model debs --silence 10s");
    let writing = on_safe("group=w", &cluster.url("alerts", ""));
    until_health(&writing, 200);
    put(1, "unreachable");
    reading.until_metric("readings_total", 5.0);
    cluster.signal(3, "KILL");
    let restoring = on_safe("group=r&state-topic=frail", "-");
    cluster.send("safe", 1, messages(1, 0..5));

    reading.until_it_says("partitions [1] have no leader");
    writing.until_it_says("alerts are not acknowledged");
    restoring.until_it_says("frail cannot be read");
    let instances = [&reading, &writing, &restoring];
    instances.iter().for_each(|instance| until_health(instance, 503));
    // This machine falls silent later, in a partition where time still passes.
    put(0, "silent");
    reading.until("a silence", |it| it.stdout().contains(",silent,"));
    assert_eq!(column(&reading.stdout(), "machine"), ["silent"]);

    cluster.restart(3);
    instances.iter().for_each(|instance| until_health(instance, 200));
    restoring.until_metric("readings_total", 5.0);
    writing.stop().ok();
    assert_eq!(cluster.read("alerts").len(), 5);
}
