//! One instance beside Kafka's own consumer benchmark, the gain from a second instance, the bytes
//! of snapshots, and the time to take over.
//!
//! `scripts/brokers run cargo bench --features kafka --bench kafka`. `STREAMLEARNER_KAFKA` aims it
//! at a cluster that needs no login. It needs Linux and two cores.

#[path = "../tests/external/kafka/admin.rs"]
#[allow(dead_code)]
mod admin;
#[path = "../tests/external/kafka/cluster.rs"]
#[allow(dead_code)]
mod cluster;
#[path = "../tests/common/mod.rs"]
mod common;
#[path = "../tests/external/needs.rs"]
#[allow(dead_code)]
mod needs;

use std::{
    io::{BufRead, BufReader},
    panic,
    process::{Command, Stdio},
    time::Instant,
};

use admin::Layout;
use cluster::Cluster;
use common::{Run, column, live::Live, streamlearner};

const PARTITIONS: u32 = 6;
const MACHINES: usize = 120;
const SENSORS: usize = MACHINES * 10;
const ROUNDS: usize = 3;

const CHEAP: &str = "--model debs --window 10";
const COSTLY: &str = "--model debs --window 500";

/// A topic with one reading a message, as JSON, keyed by machine.
struct Topic<'a> {
    cluster: &'a Cluster,
    name: &'static str,
    messages: usize,
    bytes: usize,
}

impl<'a> Topic<'a> {
    fn fill(cluster: &'a Cluster, name: &'static str, rows: usize) -> Self {
        let words = format!("--machines {MACHINES} --dimensions 10 --rows {rows}");
        let mut generate = streamlearner(&format!("generate {words} --output-format wide"));
        let mut generate = generate.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut replay = streamlearner("replay -");
        replay.stdin(generate.stdout.take().unwrap()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut replay = replay.spawn().unwrap();

        let (mut messages, mut bytes) = (0, 0);
        let keyed = BufReader::new(replay.stdout.take().unwrap()).lines().map(|line| {
            let line = line.unwrap();
            let key = line.split_once(r#""machine":""#).unwrap().1.split('"').next().unwrap();
            (messages, bytes) = (messages + 1, bytes + key.len() + line.len());
            (key.to_owned(), line)
        });
        cluster.send(name, PARTITIONS, keyed);
        assert!(generate.wait().unwrap().success() && replay.wait().unwrap().success());
        assert_eq!(messages, rows * SENSORS);
        println!("{name}: {messages} messages of {} bytes, {SENSORS} sensors", bytes / messages);
        Self { cluster, name, messages, bytes }
    }

    /// The messages a second of `kafka-consumer-perf-test`, without its time to join the group.
    fn yardstick(&self) -> f64 {
        let mut tool = self.cluster.tool("ConsumerPerformance");
        tool.args(["--topic", &self.cluster.name(self.name), "--timeout", "60000"]);
        let table = tool.args(["--messages", &self.messages.to_string()]).run().ok().stdout;
        let cell = |name| column(&table.replace(", ", ","), name)[0].parse::<f64>().unwrap();
        assert_eq!(cell("data.consumed.in.nMsg"), self.messages as f64, "{table}");
        cell("fetch.nMsg.sec")
    }

    /// Starts an instance, which may be confined to one `core`.
    fn start(&self, group: &str, words: &str, core: Option<usize>) -> Live {
        let url = self.cluster.url(self.name, &format!("group={group}&state-topic={group}"));
        let words = format!("detect {words} --threads 1 --metrics 0 -o /dev/null");
        let mut detect = streamlearner(&words);
        detect.arg(url);
        let Some(core) = core else { return Live::start(&mut detect) };
        let mut taskset = Command::new("taskset");
        taskset.args(["-c", &core.to_string()]).arg(detect.get_program());
        Live::start(taskset.args(detect.get_args()))
    }

    /// The messages a second of an instance for each of `cores`, from when all of them read, and
    /// the microseconds of CPU that each message took.
    fn rate(&self, group: &str, words: &str, cores: &[Option<usize>]) -> (f64, f64) {
        let instances: Vec<_> = cores.iter().map(|&core| self.start(group, words, core)).collect();
        let read = || instances.iter().map(|it| it.metric("readings_total")).sum::<f64>();
        for instance in &instances {
            instance.until_metric("readings_total", 1.0);
        }
        let (started, before, all) = (Instant::now(), read(), self.messages as f64);
        instances[0].until("all readings", |_| read() >= all);
        let rate = (all - before) / started.elapsed().as_secs_f64();
        assert_eq!(read(), all, "nothing is read twice");
        let cpu = instances.iter().map(Live::cpu_seconds).sum::<f64>();
        instances.into_iter().for_each(|instance| _ = instance.stop().ok());
        (rate, 1e6 * cpu / all)
    }

    fn beside_the_yardstick(&self) {
        let mut ratios: Vec<_> = (0..ROUNDS)
            .map(|round| {
                let (theirs, (ours, cpu)) =
                    (self.yardstick(), self.rate(&format!("alone{round}"), CHEAP, &[None]));
                println!(
                    "  kafka-consumer-perf-test {theirs:.0} messages/s; {CHEAP} {ours:.0} \
                     messages/s, with {cpu:.2} µs of CPU each"
                );
                ours / theirs
            })
            .collect();
        ratios.sort_by(f64::total_cmp);
        println!("  median ratio: {:.2}", ratios[ROUNDS / 2]);
    }

    /// Each instance has one core, as if it had a machine. Left to itself, one would use both.
    fn second_instance(&self, group: &str, words: &str) {
        for round in 0..ROUNDS {
            let [one, two] = [&[Some(0)][..], &[Some(0), Some(1)]]
                .map(|cores| self.rate(&format!("{group}{round}-{}", cores.len()), words, cores).0);
            println!(
                "  {words}: one instance {one:.0} messages/s, two {two:.0}: {:.2} times",
                two / one
            );
        }
    }

    fn snapshots(&self) {
        // Uncompacted, it keeps all that was written.
        self.cluster.create("kept", Layout::Partitions(1), "cleanup.policy=delete");
        self.rate("kept", "--model adaptive --checkpoint-every 100ms", &[None]);
        let records = self.cluster.read("kept").into_values();
        let written: usize = records.map(|(_, payload)| payload.map_or(0, |it| it.len())).sum();
        println!(
            "  adaptive, with a checkpoint every 100 ms: {} MB of snapshots for {} MB of messages",
            written / 1_000_000,
            self.bytes / 1_000_000
        );
    }

    /// From the signal until the heir has restored the models of the `group`, and reads on.
    fn takeover(&self, group: &str, words: &str, signal: &str) {
        let [heir, owner] = [(); 2].map(|()| {
            let instance = self.start(group, words, None);
            instance.until_it_says("took on");
            instance
        });
        let takeovers = |instance: &Live| instance.stderr().matches("took on").count();
        let (before, started) = (takeovers(&heir), Instant::now());
        owner.signal(signal);
        heir.until("the takeover", |it| takeovers(it) > before);
        println!("  {words}: takeover after SIG{signal} in {:.2?}", started.elapsed());
        heir.stop().ok();
    }
}

fn main() {
    let Ok(cluster) = panic::catch_unwind(Cluster::open) else {
        return eprintln!("kafka: not run, for want of `scripts/brokers run`");
    };
    let long = Topic::fill(&cluster, "long", 7000);
    long.beside_the_yardstick();
    long.second_instance("cheap", CHEAP);
    long.second_instance("costly", COSTLY);
    long.takeover("alone0", CHEAP, "TERM");
    long.takeover("alone0", CHEAP, "KILL");

    let short = Topic::fill(&cluster, "short", 1500);
    short.snapshots();
    short.takeover("kept", "--model adaptive", "TERM");
}
