//! The challenge's `ten-w10` while instances come, go and die: always the same 404 anomalies.

use std::{collections::BTreeMap, fs::File, path::PathBuf};

use super::cluster::Cluster;
use crate::common::{Run, column, live::Live, shared, skip, streamlearner};

struct Plant {
    cluster: Cluster,
    data: PathBuf,
    rows: Vec<String>,
    sent: usize,
}

impl Plant {
    fn open() -> Option<Self> {
        let (data, cluster) = (shared("debs2017")?, Cluster::open()?);
        let rows = unpack(data.join("generated/ten.csv.zst")).lines().map(String::from).collect();
        cluster.send("readings", 6, []);
        Some(Self { cluster, data, rows, sent: 0 })
    }

    /// Sends the rows up to this `share` of them all, each keyed by its machine.
    fn send(&mut self, share: f64) {
        let rows = &self.rows[self.sent..(self.rows.len() as f64 * share) as usize];
        let keyed = rows.iter().map(|row| (row.split(',').next().unwrap().into(), row.clone()));
        self.cluster.send("readings", 6, keyed);
        self.sent += rows.len();
    }

    fn start(&self, options: &str, every: &str) -> Live {
        let mut detect =
            streamlearner("detect --metadata generated/ten.metadata.nt.zst --metrics 0");
        let options = format!("group=plant&state-topic=state&session.timeout.ms=6000&{options}");
        detect.arg(self.cluster.url("readings", &options)).args(["--checkpoint-every", every]);
        detect.arg("-o").arg(self.cluster.url("alerts", "partitions=2"));
        let live = Live::start(detect.current_dir(&self.data));
        live.until_it_says("took on partitions");
        live
    }

    /// Sends the rest, lets the `instances` leave, and has a last one read whatever they left.
    fn finish(mut self, instances: impl IntoIterator<Item = Live>) -> usize {
        self.send(1.0);
        for instance in instances {
            instance.until_metric("readings_total", 1.0);
            instance.stop().ok();
        }
        // In a group of its own, so that it need not wait for the others to be missed.
        self.start("stop-at-end&group=last", "10s").wait().ok();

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

#[test]
fn one_instance_fed_by_replay() {
    let Some(mut plant) = Plant::open() else { return };
    let mut replay =
        streamlearner("replay generated/ten.csv.zst --metadata generated/ten.metadata.nt.zst -o");
    replay.arg(plant.cluster.url("readings", "")).current_dir(&plant.data).run().ok();
    plant.sent = plant.rows.len();
    assert_eq!(plant.finish([]), 0, "repeats");
}

#[test]
fn three_instances() {
    let Some(mut plant) = Plant::open() else { return };
    let instances = [(); 3].map(|()| plant.start("", "1s"));
    plant.send(1.0);
    let readings = || instances.iter().map(|it| it.metric("readings_total")).collect::<Vec<_>>();
    instances[0].until("all readings", |_| readings().iter().sum::<f64>() >= 550_000.0);
    assert!(readings().iter().filter(|&&count| count > 0.0).count() > 1, "{:?}", readings());
    instances.into_iter().for_each(|instance| _ = instance.stop().ok());
    plant.finish([]);
}

#[test]
fn an_instance_joins_in_mid_stream() {
    let Some(mut plant) = Plant::open() else { return };
    // With no checkpoint in between, only the handing over can bring the models along.
    let first = plant.start("", "1h");
    plant.send(0.3);
    first.until_metric("readings_total", 165_000.0);
    plant.send(0.6);
    let second = plant.start("", "1h");
    assert!(!second.stderr().contains("with 0 models"), "{}", second.stderr());
    first.until_it_says("handed over");
    plant.finish([first, second]);
}

#[test]
fn an_instance_leaves() {
    let Some(mut plant) = Plant::open() else { return };
    let [staying, leaving] = [(); 2].map(|()| plant.start("", "1h"));
    plant.send(0.5);
    leaving.until_metric("readings_total", 1.0);
    leaving.stop().ok();
    plant.finish([staying]);
}

#[test]
fn an_instance_is_killed() {
    let Some(mut plant) = Plant::open() else { return };
    let first = plant.start("", "1h");
    plant.send(0.3);
    first.until_metric("readings_total", 165_000.0);
    // It goes on from snapshots, and dies with results sent that no snapshot covers.
    let doomed = plant.start("", "1h");
    plant.send(0.7);
    doomed.until("all readings", |_| {
        doomed.metric("readings_total") + first.metric("readings_total") >= 385_000.0
    });
    doomed.until_metric("results_total", 1.0).signal("KILL");
    plant.send(1.0);
    first.until_metric("readings_total", 550_000.0);
    assert!(plant.finish([first]) > 0, "some results come twice");
}

#[test]
fn a_stalled_instance_wakes_up_after_it_has_been_replaced() {
    let Some(mut plant) = Plant::open() else { return };
    let [other, stalled] = [(); 2].map(|()| plant.start("", "100ms"));
    plant.send(0.4);
    stalled.until_metric("readings_total", 1.0).signal("STOP");
    plant.send(0.7);
    other.until("the takeover", |it| it.stderr().matches("took on").count() > 1);
    stalled.signal("CONT");
    stalled.until_it_says("lost partitions");
    plant.finish([other, stalled]);
}

#[test]
fn the_broker_restarts() {
    let Some(mut plant) = Plant::open() else { return };
    if !plant.cluster.can_restart() {
        return skip("STREAMLEARNER_KAFKA_RESTART");
    }
    let instance = plant.start("", "200ms");
    plant.send(0.5);
    instance.until_metric("readings_total", 1.0).until("health", |it| it.get("/health").0 == 200);
    plant.cluster.restart(|| _ = instance.until("ill health", |it| it.get("/health").0 == 503));
    plant.send(1.0);
    instance.until_metric("readings_total", 550_000.0);
    plant.finish([instance]);
}
