//! A recording that is sent to a topic bit by bit, and the instances that read it.

use std::{collections::BTreeMap, path::PathBuf};

use super::cluster::Cluster;
use crate::common::{live::Live, streamlearner};

pub(super) const PARTITIONS: u32 = 6;

pub(super) struct Plant {
    pub(super) cluster: Cluster,
    /// The instances' folder, and their command without its input and output.
    pub(super) folder: PathBuf,
    words: String,
    /// For the input's URL.
    pub(super) options: &'static str,
    /// Keys and payloads that have not been sent.
    pub(super) unsent: Vec<(String, String)>,
    total: usize,
}

impl Plant {
    pub(super) fn new(
        cluster: Cluster,
        (folder, words): (PathBuf, &str),
        unsent: Vec<(String, String)>,
    ) -> Self {
        cluster.send("readings", PARTITIONS, []);
        let (options, total) = ("session.timeout.ms=6000", unsent.len());
        Self { cluster, folder, words: words.into(), options, unsent, total }
    }

    /// Sends the messages up to this `share` of them all.
    pub(super) fn send(&mut self, share: f64) {
        let left = self.total - (self.total as f64 * share) as usize;
        let count = self.unsent.len().saturating_sub(left);
        self.cluster.send("readings", PARTITIONS, self.unsent.drain(..count));
    }

    /// Starts an instance with a checkpoint `every` so long, and waits until it has partitions.
    pub(super) fn start(&self, every: &str) -> Live {
        let mut command = streamlearner(&self.words);
        let options = format!("group=plant&state-topic=state&{}", self.options);
        command.arg(self.cluster.url("readings", &options));
        command.args(["--metrics", "0", "--checkpoint-every", every]);
        command.arg("-o").arg(self.cluster.url("alerts", "partitions=2"));
        let live = Live::start(command.current_dir(&self.folder));
        live.until_it_says("took on partitions");
        live
    }

    /// Sends the rest, waits until the `survivors` have read it, and stops them. Returns the
    /// results, and how many of them came twice.
    pub(super) fn finish<const N: usize>(&mut self, survivors: [Live; N]) -> (Vec<String>, usize) {
        self.send(1.0);
        // Readings may be read twice, so their count cannot tell that the end has been reached. A
        // malformed message at the end of each partition can.
        let end = |partition| (partition as i32, ("end".into(), Some("{the end".into())));
        self.cluster.put("readings", (0..PARTITIONS).map(end));
        let total = |name| survivors.iter().map(|it| it.metric(name)).sum::<f64>();
        let has_ended = || total("rejects_total") >= PARTITIONS.into();
        // In steps, so that a stall fails the test and a slow machine does not.
        while !has_ended() {
            let goal = total("readings_total") + 10_000.0;
            survivors[0].until("more readings", |_| has_ended() || total("readings_total") >= goal);
        }
        for survivor in survivors {
            survivor.stop().ok();
        }

        let (messages, mut by_id) = (self.cluster.read("alerts"), BTreeMap::new());
        for (_, payload) in messages.values() {
            let text = String::from_utf8(payload.clone().unwrap()).unwrap();
            let id = serde_json::from_str::<serde_json::Value>(&text).unwrap()["id"].to_string();
            assert_eq!(by_id.entry(id).or_insert(text.clone()), &text, "a repeat is unchanged");
        }
        let repeats = messages.len() - by_id.len();
        (by_id.into_values().collect(), repeats)
    }
}
