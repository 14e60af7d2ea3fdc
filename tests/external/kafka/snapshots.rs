//! How often a partition's models are written, and what becomes of the old snapshots.

use std::ops::Range;

use super::{
    admin::Layout,
    cluster::{Cluster, until},
    detect, messages, start, values,
};
use crate::common::live::Live;

tests![
    bytes_written_follow_the_traffic_and_a_crash_repeats_no_result,
    a_snapshot_is_written_before_its_messages_are_too_old_or_once_they_are_gone,
    a_run_that_reads_nothing_writes_no_snapshot,
    the_models_survive_compaction,
];

const OFTEN: &str = "--emit scores --checkpoint-every 20ms";
const MACHINES: u32 = 500;

/// A topic that has a message from each of [`MACHINES`], and a snapshot with all their models.
fn with_many_models() -> Cluster {
    let cluster = Cluster::open();
    cluster.send("readings", 1, messages(MACHINES, 0..1));
    detect(&cluster, "", "").ok();
    cluster
}

/// The bytes of all snapshots that were ever written.
fn written(cluster: &Cluster) -> usize {
    let records = cluster.read("state").into_iter().filter(|&((partition, _), _)| partition > 0);
    records.filter_map(|(_, (_, payload))| payload).map(|payload| payload.len()).sum()
}

/// Sends one machine's messages, with a checkpoint after each.
fn trickle(cluster: &Cluster, seconds: Range<u32>) {
    for second in seconds {
        cluster.send("readings", 1, messages(1, second..second + 1));
        let read = i64::from(MACHINES + second);
        until("a checkpoint", || cluster.committed("g", "readings") == read);
    }
}

fn bytes_written_follow_the_traffic_and_a_crash_repeats_no_result() {
    let cluster = with_many_models();
    let first = written(&cluster);
    let doomed = start(&cluster, "session.timeout.ms=6000", OFTEN);
    trickle(&cluster, 1..6);
    assert_eq!(written(&cluster), first);
    drop(doomed);

    // The heir learns those five messages again, but their results have been delivered.
    cluster.send("readings", 1, messages(1, 6..8));
    let heir = start(&cluster, "", OFTEN);
    heir.until("the last row", |it| it.stdout().contains(",7.0,"));
    let padding = " ".repeat(first / 8);
    cluster.send("readings", 1, messages(1, 8..28).map(|(key, text)| (key, text + &padding)));
    until("a checkpoint", || cluster.committed("g", "readings") == i64::from(MACHINES) + 27);
    let (traffic, more) = (20 * padding.len(), written(&cluster) - first);
    assert!(first / 2 < more && more <= traffic, "{more} bytes for {traffic}, after {first}");

    let ran = heir.stop().ok();
    assert_eq!((&ran.column("index")[0][..], ran.column("value")), ("6", values(6..28)));
}

fn a_snapshot_is_written_before_its_messages_are_too_old_or_once_they_are_gone() {
    let cluster = with_many_models();
    let until_written = |instance: Live, before| {
        until("a snapshot", || written(&cluster) > before);
        instance.stop().ok();
    };
    let (before, instance) = (written(&cluster), start(&cluster, "max-replay=1s", OFTEN));
    trickle(&cluster, 1..2);
    until_written(instance, before);

    let (before, instance) = (written(&cluster), start(&cluster, "", OFTEN));
    trickle(&cluster, 2..4);
    assert_eq!(written(&cluster), before);
    cluster.expire("readings", i64::from(MACHINES) + 2);
    until_written(instance, before);
}

fn a_run_that_reads_nothing_writes_no_snapshot() {
    let cluster = with_many_models();
    let before = written(&cluster);
    detect(&cluster, "", "").ok().says("restored 500 models");
    assert_eq!(written(&cluster), before);
}

fn the_models_survive_compaction() {
    let cluster = Cluster::of_three();
    let eager =
        "cleanup.policy=compact segment.ms=1 min.cleanable.dirty.ratio=0 delete.retention.ms=1000";
    cluster.create("state", Layout::On(&[&[1, 2, 3], &[2, 3, 1]]), eager);
    let mut second = 0;
    let mut learn_another = || {
        cluster.send("readings", 1, messages(1, second..second + 1));
        assert_eq!(detect(&cluster, "", "").ok().column("index"), [second.to_string()]);
        second += 1;
    };
    // Until the first snapshots have gone from the log, and so have their tombstones.
    until("compaction", || {
        learn_another();
        let records = cluster.read("state");
        !records.values().any(|(key, _)| key.starts_with("0/1/"))
    });
    learn_another();
    detect(&cluster, "", "--model debs").fails(1, "the group runs model adaptive");
}
