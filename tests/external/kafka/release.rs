//! A group goes on from a stored state topic of each format.

use std::{fs, ops::Range};

use super::{
    admin::Layout,
    cluster::{Cluster, Record},
};
use crate::common::{
    Ran, Run,
    fixtures::{self, Format, SEEN, in_each_format, rows},
    streamlearner,
};

tests![
    debs_goes_on_exactly_with_the_readings_that_were_held,
    the_groups_model_and_tuning_are_known,
    adaptive_is_warm_counts_on_and_closes_its_open_incident,
];

const DEBS: &str = "--model debs --emit scores --max-lateness 2s";

/// Sends these [`rows`], a message each, to partition 1, and sensor `a` of them to partition 0 as
/// another machine's sensor `x`.
fn send(cluster: &Cluster, range: Range<u64>) {
    let text = rows(range.start, range.end);
    let records = text.lines().skip(1).flat_map(|row| {
        let [time, a, b, c] = Vec::from_iter(row.split(','))[..] else { panic!("{row}") };
        [
            (0, "other", format!(r#"{{"time":{time},"x":{a}}}"#)),
            (1, "machine", format!(r#"{{"time":{time},"a":{a},"b":{b},"c":{c}}}"#)),
        ]
    });
    cluster.put("readings", records.map(|(at, key, text)| (at, (key.into(), Some(text.into())))));
}

/// The readings that the fixtures have seen.
fn monday() -> Cluster {
    let cluster = Cluster::open();
    cluster.create("readings", Layout::Partitions(2), "");
    send(&cluster, 0..SEEN);
    cluster
}

/// A stored state topic, beside the readings that it has seen and those of the next day.
fn upgraded(format: Format, name: &str) -> Cluster {
    let cluster = monday();
    let records: Vec<(i32, Record)> =
        postcard::from_bytes(&fs::read(format.fixture(name)).unwrap()).unwrap();
    cluster.create("state", Layout::Partitions(3), "cleanup.policy=compact");
    cluster.put("state", records);
    send(&cluster, SEEN..910);
    cluster
}

#[track_caller]
fn detect(cluster: &Cluster, words: &str) -> Ran {
    let url = cluster.url("readings", "group=g&state-topic=state&stop-at-end");
    streamlearner(&format!("detect {words}")).arg(url).run()
}

fn debs_goes_on_exactly_with_the_readings_that_were_held() {
    let fresh = monday();
    let before = detect(&fresh, &format!("{DEBS} --threshold 0.02")).ok();
    assert!(before.column("index").len() < 4 * SEEN as usize, "some readings are held");
    send(&fresh, SEEN..910);

    let tuesday = |cluster: Cluster| {
        let ran = detect(&cluster, &format!("{DEBS} --threshold 0.02")).ok();
        assert!(!ran.stderr.contains("last had"), "the tuning is the same: {}", ran.stderr);
        // There is no order between partitions.
        let mut rows: Vec<_> = ran.stdout.lines().map(String::from).collect();
        rows.sort();
        rows
    };
    let new = tuesday(fresh);
    in_each_format(|format| {
        let old = tuesday(upgraded(format, "kafka-debs"));
        assert!(old.len() > 4 * 500 && old == new, "{} rows and {}", old.len(), new.len());
    });
}

fn the_groups_model_and_tuning_are_known() {
    in_each_format(|format| {
        let cluster = upgraded(format, "kafka-debs");
        detect(&cluster, &format!("{DEBS} --window 20")).fails(1, "window 10");
        detect(&cluster, "--model adaptive").fails(1, "model debs");
        detect(&cluster, &format!("{DEBS} --threshold 0.1")).ok().says("last had").says("0.02");
    });
}

/// The model may improve, so its results need not equal those of a fresh group.
fn adaptive_is_warm_counts_on_and_closes_its_open_incident() {
    in_each_format(|format| {
        fixtures::assert_warm(&detect(&upgraded(format, "kafka-adaptive"), "--emit scores").ok());
        fixtures::assert_incident_closes(
            &detect(&upgraded(format, "kafka-adaptive"), "").ok(),
            "facaa51db0fbcc67",
        );
    });
}
