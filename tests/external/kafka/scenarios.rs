//! The challenge's `ten-w10` while instances come, go and die: always the same 404 anomalies.

use std::{collections::BTreeMap, fs::File, path::PathBuf};

use super::cluster::Cluster;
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
];

const PARTITIONS: u32 = 6;

struct Plant {
    cluster: Cluster,
    data: PathBuf,
    rows: Vec<String>,
    sent: usize,
}

impl Plant {
    fn on(cluster: Cluster) -> Self {
        let data = shared("debs2017");
        let rows = unpack(data.join("generated/ten.csv.zst")).lines().map(String::from).collect();
        cluster.send("readings", PARTITIONS, []);
        Self { cluster, data, rows, sent: 0 }
    }

    /// Sends the rows up to this `share` of them all, each keyed by its machine.
    fn send(&mut self, share: f64) {
        let rows = &self.rows[self.sent..(self.rows.len() as f64 * share) as usize];
        let keyed = rows.iter().map(|row| (row.split(',').next().unwrap().into(), row.clone()));
        self.cluster.send("readings", PARTITIONS, keyed);
        self.sent += rows.len();
    }

    fn start(&self, every: &str) -> Live {
        let mut detect =
            streamlearner("detect --metadata generated/ten.metadata.nt.zst --metrics 0");
        let options = "group=plant&state-topic=state&session.timeout.ms=6000";
        detect.arg(self.cluster.url("readings", options)).args(["--checkpoint-every", every]);
        detect.arg("-o").arg(self.cluster.url("alerts", "partitions=2"));
        let live = Live::start(detect.current_dir(&self.data));
        live.until_it_says("took on partitions");
        live
    }

    /// Sends the rest, waits until the `survivors` have read it, stops them, and checks the
    /// anomalies. Returns how many came twice.
    fn finish<const N: usize>(mut self, survivors: [Live; N]) -> usize {
        self.send(1.0);
        // Readings may be read twice, so their count cannot tell that the end has been reached. A
        // malformed message at the end of each partition can.
        let end = |partition| (partition as i32, ("end".into(), Some("{the end".into())));
        self.cluster.put("readings", (0..PARTITIONS).map(end));
        let total = |name| survivors.iter().map(|it| it.metric(name)).sum::<f64>();
        let has_ended = || total("rejects_total") >= PARTITIONS.into();
        // In steps, so that a stall fails the test and a slow machine does not.
        while !has_ended() {
            let goal = total("readings_total") + 50_000.0;
            survivors[0].until("more readings", |_| has_ended() || total("readings_total") >= goal);
        }
        for survivor in survivors {
            survivor.stop().ok();
        }

        let messages = self.cluster.read("alerts");
        let mut alerts = BTreeMap::new();
        for (_, payload) in messages.values() {
            let text = String::from_utf8(payload.clone().unwrap()).unwrap();
            let row: serde_json::Value = serde_json::from_str(&text).unwrap();
            // As it was written: serde_json may read the last digit wrongly.
            let probability =
                text.split("\"probability\":").nth(1).unwrap().split(',').next().unwrap();
            let [machine, sensor] = ["machine", "sensor"].map(|name| row[name].as_str().unwrap());
            let alert = describe([machine, sensor, &row["start_index"].to_string(), probability]);
            assert_eq!(alerts.entry(row["id"].to_string()).or_insert(alert.clone()), &alert);
        }
        let expected = unpack(self.data.join("expected/ten-w10.csv.zst"));
        let cells =
            ["machine", "sensor", "start_index", "probability"].map(|it| column(&expected, it));
        let mut expected: Vec<_> =
            (0..404).map(|row| describe(cells.each_ref().map(|it| &it[row][..]))).collect();
        let mut found: Vec<_> = alerts.into_values().collect();
        expected.sort();
        found.sort();
        assert_eq!(found, expected);
        messages.len() - found.len()
    }
}

fn unpack(path: PathBuf) -> String {
    String::from_utf8(zstd::decode_all(File::open(path).unwrap()).unwrap()).unwrap()
}

fn describe([machine, sensor, start, probability]: [&str; 4]) -> String {
    format!("{machine} {sensor} {start} {:x}", probability.parse::<f64>().unwrap().to_bits())
}

fn one_instance_fed_by_replay() {
    let mut plant = Plant::on(Cluster::open());
    let mut replay =
        streamlearner("replay generated/ten.csv.zst --metadata generated/ten.metadata.nt.zst -o");
    replay.arg(plant.cluster.url("readings", "")).current_dir(&plant.data).run().ok();
    plant.sent = plant.rows.len();
    let instance = plant.start("10s");
    assert_eq!(plant.finish([instance]), 0, "repeats");
}

fn three_instances() {
    let mut plant = Plant::on(Cluster::open());
    let instances = [(); 3].map(|()| plant.start("1s"));
    plant.send(1.0);
    let readings = || instances.iter().map(|it| it.metric("readings_total")).collect::<Vec<_>>();
    instances[0].until("all readings", |_| readings().iter().sum::<f64>() >= 550_000.0);
    assert!(readings().iter().filter(|&&count| count > 0.0).count() > 1, "{:?}", readings());
    plant.finish(instances);
}

fn an_instance_joins_in_mid_stream() {
    let mut plant = Plant::on(Cluster::open());
    // With no checkpoint in between, only the handing over can bring the models along.
    let first = plant.start("1h");
    plant.send(0.3);
    first.until_metric("readings_total", 165_000.0);
    plant.send(0.6);
    let second = plant.start("1h");
    assert!(!second.stderr().contains("with 0 models"), "{}", second.stderr());
    first.until_it_says("handed over");
    plant.finish([first, second]);
}

fn an_instance_leaves() {
    let mut plant = Plant::on(Cluster::open());
    let [staying, leaving] = [(); 2].map(|()| plant.start("1h"));
    plant.send(0.5);
    leaving.until_metric("readings_total", 1.0);
    leaving.stop().ok();
    plant.finish([staying]);
}

fn an_instance_is_killed() {
    let mut plant = Plant::on(Cluster::open());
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
    assert!(plant.finish([first]) > 0, "some results come twice");
}

fn a_stalled_instance_wakes_up_after_it_has_been_replaced() {
    let mut plant = Plant::on(Cluster::open());
    let [other, stalled] = [(); 2].map(|()| plant.start("100ms"));
    plant.send(0.4);
    stalled.until_metric("readings_total", 1.0).signal("STOP");
    plant.send(0.7);
    other.until("the takeover", |it| it.stderr().matches("took on").count() > 1);
    stalled.signal("CONT");
    stalled.until_it_says("lost partitions");
    plant.finish([other, stalled]);
}

fn the_broker_restarts() {
    let mut plant = Plant::on(Cluster::restartable());
    let instance = plant.start("200ms");
    plant.send(0.5);
    instance.until_metric("readings_total", 1.0).until("health", |it| it.get("/health").0 == 200);
    plant.cluster.restart(|| _ = instance.until("ill health", |it| it.get("/health").0 == 503));
    plant.send(1.0);
    instance.until_metric("readings_total", 550_000.0);
    plant.finish([instance]);
}
