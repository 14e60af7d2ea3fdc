//! A log that does not go on from what was read: it has expired, or has been replaced.

use std::ops::Range;

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use super::{
    admin::Layout,
    cluster::{Cluster, PATIENCE, until},
    detect, messages, start, values,
};

tests![
    expired_offsets_are_an_error_unless_the_gap_is_accepted,
    offsets_that_expire_while_it_runs_are_told_of,
    a_topic_that_was_made_anew_is_refused_or_else_read_whole,
    a_topic_that_is_made_anew_while_it_runs_is_read_whole,
    after_an_unclean_election_it_reads_what_is_new_and_nothing_else,
    transactions_are_read_once_committed_and_their_markers_are_no_gap,
];

const ACCEPT: &str = "auto.offset.reset=earliest";
/// For an instance that the test holds up, and that must stay in its group meanwhile.
const HELD_UP: &str = "auto.offset.reset=earliest&session.timeout.ms=120000";

fn expired_offsets_are_an_error_unless_the_gap_is_accepted() {
    let cluster = Cluster::open();
    cluster.send("readings", 1, messages(1, 0..3));
    detect(&cluster, "", "").ok();
    cluster.send("readings", 1, messages(1, 3..20));
    cluster.expire("readings", 10);

    let gap = "offsets 3 to 9 of partition 0 have expired unread";
    detect(&cluster, "", "").fails(1, gap).says(ACCEPT);
    let ran = detect(&cluster, ACCEPT, "").ok().says("warning: kafka").says(gap);
    assert_eq!((&ran.column("index")[0][..], ran.column("value")), ("3", values(10..20)));
}

fn offsets_that_expire_while_it_runs_are_told_of() {
    let cluster = Cluster::open();
    cluster.send("readings", 1, messages(1, 0..3));
    let instance = start(&cluster, HELD_UP, "--emit scores");
    instance.until_metric("readings_total", 3.0).signal("STOP");
    // A fetch that was under way may still bring the first of these.
    cluster.send("readings", 1, messages(1, 3..4));
    cluster.send("readings", 1, messages(1, 4..20));
    cluster.expire("readings", 10);
    instance.signal("CONT");
    instance.until("the last row", |it| it.stdout().contains(",19.0,"));

    let ran = instance.stop().ok();
    let read = ran.column("value").len() as u32 - 10;
    assert_eq!(ran.column("value"), [values(0..read), values(10..20)].concat());
    ran.says(&format!("offsets {read} to 9 of partition 0 have expired unread"));
}

fn a_topic_that_was_made_anew_is_refused_or_else_read_whole() {
    let cluster = Cluster::open();
    cluster.send("readings", 1, messages(1, 0..10));
    detect(&cluster, "", "").ok();
    // The first new topic ends before the offset that was reached, and the second beyond it.
    for seconds in [10..13, 13..50] {
        cluster.make_anew("readings");
        cluster.send("readings", 1, messages(1, seconds.clone()));
        let refused = detect(&cluster, "", "").fails(1, "the topic was made anew").says(ACCEPT);
        assert!(refused.stdout.lines().count() <= 1, "{}", refused.stdout);

        let ran = detect(&cluster, ACCEPT, "").ok().says("going on from offset 0\n");
        assert_eq!(ran.column("index")[0], seconds.start.to_string());
        assert_eq!(ran.column("value"), values(seconds));
        assert!(detect(&cluster, "", "").ok().stdout.lines().count() <= 1, "the new place is kept");
    }
}

fn a_topic_that_is_made_anew_while_it_runs_is_read_whole() {
    let cluster = Cluster::open();
    cluster.send("readings", 1, messages(1, 0..100));
    let instance = start(&cluster, HELD_UP, "--emit scores");
    instance.until_metric("readings_total", 100.0).signal("STOP");
    cluster.make_anew("readings");
    cluster.send("readings", 1, messages(1, 100..300));
    instance.signal("CONT");
    instance.until("the last row", |it| it.stdout().contains(",299.0,"));
    assert_eq!(instance.stop().ok().says("made anew").column("value"), values(0..300));
}

fn after_an_unclean_election_it_reads_what_is_new_and_nothing_else() {
    let cluster = Cluster::of_three();
    cluster.create("readings", Layout::On(&[&[2, 3]]), "unclean.leader.election.enable=true");
    cluster.send("readings", 1, messages(1, 0..10));
    let instance = start(&cluster, HELD_UP, "--emit scores");
    // Broker 3 misses ten messages, and then becomes the leader.
    cluster.stop(3);
    cluster.send("readings", 1, messages(1, 10..20));
    instance.until_metric("readings_total", 20.0).signal("STOP");
    cluster.stop(2);
    cluster.restart(3);
    cluster.send("readings", 1, messages(1, 20..50));
    instance.signal("CONT");
    instance.until("the last row", |it| it.stdout().contains(",49.0,"));
    let ran = instance.stop().ok().says("truncated; going on from offset 10,");
    assert_eq!(ran.column("value"), values(0..50));
}

fn transactions_are_read_once_committed_and_their_markers_are_no_gap() {
    let cluster = Cluster::of_three();
    cluster.send("readings", 1, []);
    let topic = cluster.name("readings");
    let producer: BaseProducer = cluster.config().set("transactional.id", &topic).create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    let transact = |seconds: Range<u32>, commits: bool| {
        producer.begin_transaction().unwrap();
        for (key, payload) in messages(1, seconds) {
            producer.send(BaseRecord::to(&topic).key(&key).payload(&payload)).unwrap();
        }
        producer.flush(PATIENCE).unwrap();
        match commits {
            true => producer.commit_transaction(PATIENCE).unwrap(),
            false => producer.abort_transaction(PATIENCE).unwrap(),
        }
    };
    // The broker writes a marker after it has answered the producer.
    let until_committed = |count| until("the marker", || cluster.read("readings").len() == count);

    transact(900..905, false);
    transact(0..10, true);
    until_committed(10);
    assert_eq!(detect(&cluster, "", "").ok().column("value"), values(0..10));
    // Fifteen messages and two markers.
    cluster.expire("readings", 17);
    transact(10..20, true);
    until_committed(10);
    assert_eq!(detect(&cluster, "", "").ok().column("value"), values(10..20));
}
