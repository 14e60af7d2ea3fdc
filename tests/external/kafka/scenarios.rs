//! The challenge's `ten-w10` while instances come, go and die: always the same 404 anomalies.

use std::{fs::File, path::PathBuf};

use super::{
    cluster::{Cluster, until},
    plant::Plant,
};
use crate::{
    common::{Run, column, live::Live, streamlearner},
    needs::shared,
};

tests![
    one_instance_fed_by_replay,
    three_instances,
    an_instance_joins_in_mid_stream,
    an_instance_leaves,
    an_instance_is_killed,
    a_stalled_instance_wakes_up_after_it_has_been_replaced,
    the_broker_restarts,
    a_leader_is_killed,
    instances_come_and_go_with_the_new_group_protocol,
];

/// The challenge's rows, each keyed by its machine.
fn challenge(cluster: Cluster) -> Plant {
    let data = shared("debs2017");
    let rows = unpack(data.join("generated/ten.csv.zst"));
    let keyed = rows.lines().map(|row| (row.split(',').next().unwrap().into(), row.into()));
    Plant::new(cluster, (data, "detect --metadata generated/ten.metadata.nt.zst"), keyed.collect())
}

/// Has the `survivors` read the rest, and checks the anomalies. Returns how many came twice.
fn finish<const N: usize>(plant: &mut Plant, survivors: [Live; N]) -> usize {
    let (rows, repeats) = plant.finish(survivors);
    let describe_row = |text: &String| {
        let row: serde_json::Value = serde_json::from_str(text).unwrap();
        // As it was written: serde_json may read the last digit wrongly.
        let probability = text.split("\"probability\":").nth(1).unwrap().split(',').next().unwrap();
        let [machine, sensor] = ["machine", "sensor"].map(|name| row[name].as_str().unwrap());
        describe([machine, sensor, &row["start_index"].to_string(), probability])
    };
    let mut found: Vec<_> = rows.iter().map(describe_row).collect();
    let expected = unpack(plant.folder.join("expected/ten-w10.csv.zst"));
    let cells = ["machine", "sensor", "start_index", "probability"].map(|it| column(&expected, it));
    let mut expected: Vec<_> =
        (0..404).map(|row| describe(cells.each_ref().map(|it| &it[row][..]))).collect();
    expected.sort();
    found.sort();
    assert_eq!(found, expected);
    repeats
}

fn unpack(path: PathBuf) -> String {
    String::from_utf8(zstd::decode_all(File::open(path).unwrap()).unwrap()).unwrap()
}

fn describe([machine, sensor, start, probability]: [&str; 4]) -> String {
    format!("{machine} {sensor} {start} {:x}", probability.parse::<f64>().unwrap().to_bits())
}

fn one_instance_fed_by_replay() {
    let mut plant = challenge(Cluster::open());
    let mut replay =
        streamlearner("replay generated/ten.csv.zst --metadata generated/ten.metadata.nt.zst -o");
    replay.arg(plant.cluster.url("readings", "")).current_dir(&plant.folder).run().ok();
    plant.unsent.clear();
    let instance = plant.start("10s");
    assert_eq!(finish(&mut plant, [instance]), 0, "repeats");
}

fn three_instances() {
    let mut plant = challenge(Cluster::open());
    let instances = [(); 3].map(|()| plant.start("1s"));
    plant.send(1.0);
    let readings = || instances.iter().map(|it| it.metric("readings_total")).collect::<Vec<_>>();
    instances[0].until("all readings", |_| readings().iter().sum::<f64>() >= 550_000.0);
    assert!(readings().iter().filter(|&&count| count > 0.0).count() > 1, "{:?}", readings());
    finish(&mut plant, instances);
}

fn an_instance_joins_in_mid_stream() {
    let mut plant = challenge(Cluster::open());
    // With no checkpoint in between, only the handing over can bring the models along.
    let first = plant.start("1h");
    plant.send(0.3);
    first.until_metric("readings_total", 165_000.0);
    plant.send(0.6);
    let second = plant.start("1h");
    assert!(!second.stderr().contains("with 0 models"), "{}", second.stderr());
    first.until_it_says("handed over");
    finish(&mut plant, [first, second]);
}

fn an_instance_leaves() {
    let mut plant = challenge(Cluster::open());
    let [staying, leaving] = [(); 2].map(|()| plant.start("1h"));
    plant.send(0.5);
    leaving.until_metric("readings_total", 1.0);
    leaving.stop().ok();
    finish(&mut plant, [staying]);
}

fn an_instance_is_killed() {
    let mut plant = challenge(Cluster::open());
    let first = plant.start("1h");
    plant.send(0.3);
    first.until_metric("readings_total", 165_000.0);
    // It goes on from snapshots, and dies with results sent that no snapshot covers.
    let doomed = plant.start("1h");
    plant.send(0.7);
    doomed.until("all readings", |_| {
        doomed.metric("readings_total") + first.metric("readings_total") >= 385_000.0
    });
    doomed.until_metric("results_total", 1.0).signal("KILL");
    plant.send(1.0);
    first.until_metric("readings_total", 550_000.0);
    assert!(finish(&mut plant, [first]) > 0, "some results come twice");
}

fn a_stalled_instance_wakes_up_after_it_has_been_replaced() {
    let mut plant = challenge(Cluster::open());
    let [other, stalled] = [(); 2].map(|()| plant.start("100ms"));
    plant.send(0.4);
    stalled.until_metric("readings_total", 1.0).signal("STOP");
    plant.send(0.7);
    other.until("the takeover", |it| it.stderr().matches("took on").count() > 1);
    stalled.signal("CONT");
    stalled.until_it_says("lost partitions");
    finish(&mut plant, [other, stalled]);
}

fn the_broker_restarts() {
    let mut plant = challenge(Cluster::alone());
    let instance = plant.start("200ms");
    plant.send(0.5);
    instance.until_metric("readings_total", 1.0).until("health", |it| it.get("/health").0 == 200);
    plant.cluster.stop(1);
    instance.until("ill health", |it| it.get("/health").0 == 503);
    plant.cluster.restart(1);
    plant.send(1.0);
    finish(&mut plant, [instance]);
    plant.cluster.stop(1);
}

fn a_leader_is_killed() {
    let mut plant = challenge(Cluster::of_three());
    let [staying, leaving] = [(); 2].map(|()| plant.start("200ms"));
    let placements = |plant: &Plant| ["readings", "state"].map(|it| plant.cluster.placement(it));
    until("replicas in sync", || placements(&plant).iter().flatten().all(|it| it.in_sync == 3));
    assert!(placements(&plant).iter().all(|topic| topic.iter().any(|it| it.leader == 2)));
    plant.send(0.5);
    staying.until_metric("readings_total", 1.0);
    plant.cluster.signal(2, "KILL");
    plant.send(0.8);
    // Its models reach the other instance by way of the new leaders.
    until("new leaders", || placements(&plant).iter().flatten().all(|it| it.leader != 2));
    leaving.stop().ok();
    finish(&mut plant, [staying]);
}

fn instances_come_and_go_with_the_new_group_protocol() {
    let mut plant = challenge(Cluster::of_three());
    plant.options = "group.protocol=consumer";
    let leaving = plant.start("1h");
    plant.send(0.3);
    leaving.until_metric("readings_total", 1.0);
    let [staying, doomed] = [(); 2].map(|()| plant.start("1h"));
    leaving.until_it_says("handed over");
    plant.send(0.6);
    leaving.stop().ok();
    plant.send(0.8);
    doomed.until_metric("readings_total", 1.0).signal("KILL");
    finish(&mut plant, [staying]);
}
