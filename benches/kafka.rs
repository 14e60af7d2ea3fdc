//! Rates from Kafka beside those from a file, and the time to take over.
//!
//! `scripts/brokers run cargo bench --features kafka --bench kafka`. It needs the challenge's data
//! in `../shared`. `STREAMLEARNER_KAFKA` aims it at a cluster, as it does the tests.

#[path = "../tests/external/kafka/cluster.rs"]
#[allow(dead_code)]
mod cluster;
#[path = "../tests/common/mod.rs"]
mod common;
#[path = "../tests/external/needs.rs"]
#[allow(dead_code)]
mod needs;

use std::{collections::BTreeMap, fs, panic, path::Path, time::Instant};

use cluster::Cluster;
use common::{Run, live::Live, streamlearner};

struct Case {
    name: &'static str,
    flags: &'static str,
    readings: f64,
}

const TEN: Case = Case { name: "ten", flags: "--window 10", readings: 550_000.0 };
const LONG: Case = Case {
    name: "long",
    flags: "--window 500 --max-iterations 1000 --threshold 0.0001",
    readings: 275_000.0,
};

impl Case {
    fn detect(&self, folder: &Path, input: &str) -> std::process::Command {
        let Self { name, flags, .. } = self;
        let mut detect =
            streamlearner(&format!("detect --metadata {name}.metadata.nt {flags} --threads 1"));
        detect.args([input, "-o", "/dev/null"]).current_dir(folder);
        detect
    }

    /// Sends every ten rows as eleven messages of five sensors, so that even one machine spreads
    /// over the partitions. Returns the same readings as JSON Lines.
    fn load(&self, cluster: &Cluster, folder: &Path) -> String {
        let name = self.name;
        let mut replay = streamlearner(&format!("replay {name}.csv --metadata {name}.metadata.nt"));
        let lines = replay.current_dir(folder).run().ok().stdout;
        let rows: Vec<_> = lines.lines().collect();
        let messages = rows.chunks(55 * 10).flat_map(|rows| {
            let mut keyed = BTreeMap::<_, Vec<_>>::new();
            (0..)
                .zip(rows)
                .for_each(|(at, &line)| keyed.entry(at % 55 % 11).or_default().push(line));
            keyed.into_iter().map(|(key, lines): (u32, _)| (key.to_string(), lines.join("\n")))
        });
        cluster.send(name, 4, messages);
        lines
    }

    /// Prints the readings a second of `count` instances together, from their first to their last.
    fn rate(&self, cluster: &Cluster, folder: &Path, count: usize) {
        let url = cluster.url(self.name, &format!("group={}{count}", self.name));
        let instances: Vec<_> = (0..count)
            .map(|_| Live::start(self.detect(folder, &url).args(["--metrics", "0"])))
            .collect();
        let read = || instances.iter().map(|it| it.metric("readings_total")).sum::<f64>();
        instances[0].until("a reading", |_| read() > 0.0);
        let (started, before) = (Instant::now(), read());
        instances[0].until("all readings", |_| read() >= self.readings);
        let rate = (self.readings - before) / started.elapsed().as_secs_f64();
        let shares: Vec<_> = instances.iter().map(|it| it.metric("readings_total")).collect();
        println!(
            "  {count} from Kafka: {rate:>9.0} readings/s; shares {shares:?}; {:.1} s of CPU",
            instances.iter().map(Live::cpu_seconds).sum::<f64>()
        );
        instances.into_iter().for_each(|instance| _ = instance.stop().ok());
    }
}

fn main() {
    let Ok((data, cluster)) =
        panic::catch_unwind(|| (needs::shared("debs2017/generated"), Cluster::open()))
    else {
        return eprintln!("kafka: not run, for want of ../shared or of `scripts/brokers run`");
    };
    let folder = tempfile::tempdir().unwrap();
    for (case, counts) in [(TEN, &[1][..]), (LONG, &[1, 2])] {
        for file in ["csv", "metadata.nt"].map(|ending| format!("{}.{ending}", case.name)) {
            let packed = fs::File::open(data.join(format!("{file}.zst"))).unwrap();
            fs::write(folder.path().join(file), zstd::decode_all(packed).unwrap()).unwrap();
        }
        let lines = case.load(&cluster, folder.path());
        fs::write(folder.path().join("same.jsonl"), lines).unwrap();
        println!("{} {}", case.name, case.flags);
        for (input, what) in
            [(format!("{}.csv", case.name), "CSV"), ("same.jsonl".into(), "JSON Lines")]
        {
            let started = Instant::now();
            case.detect(folder.path(), &input).run().ok();
            println!(
                "  1 from a file: {:>9.0} readings/s ({what})",
                case.readings / started.elapsed().as_secs_f64()
            );
        }
        counts.iter().for_each(|&count| case.rate(&cluster, folder.path(), count));
    }

    for signal in ["TERM", "KILL"] {
        let start = || {
            let live = Live::start(&mut TEN.detect(
                folder.path(),
                &cluster.url("ten", &format!("group={signal}&state-topic=ten.ten1.state")),
            ));
            live.until_it_says("took on");
            live
        };
        let (heir, owner) = (start(), start());
        let (started, before) = (Instant::now(), heir.stderr().matches("took on").count());
        owner.signal(signal);
        heir.until("the takeover", |it| it.stderr().matches("took on").count() > before);
        println!("takeover after SIG{signal}: {:.1?}", started.elapsed());
        heir.stop().ok();
    }
}
