//! What a subscription's state costs at 200,000 `adaptive` sensors: bytes written, and pauses.
//!
//! `scripts/brokers run cargo bench --bench journal`, on Linux. `ROWS` is how many readings each
//! model has learnt beforehand, and so how large it is. By default its history is full, and the
//! benchmark needs 16 GB of memory and as much of disk.

#[path = "../tests/common/mod.rs"]
mod common;
#[path = "../tests/external/needs.rs"]
#[allow(dead_code)]
mod needs;
#[path = "../tests/external/brokers/server.rs"]
#[allow(dead_code)]
mod server;

use std::{
    env, fs,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use streamlearner::{
    Batch, Detector, Flow, Pipeline, Reading, Result, Sample, Sensor, Sink, Source, Timestamp,
    connector::{Broker, InOrder},
    model::{Adaptive, Detect, Emit},
    sink,
    source::{self, Journal},
    state::Checkpoints,
};

const SENSORS_A_MACHINE: u64 = 100;
const START: u64 = 1_700_000_000;
/// A message is one machine's row. This many may be on their way, so that the run is never idle
/// and the broker drops none.
const BACKLOG: u64 = 100;

/// Times how long the run leaves its source waiting, which is the stream's pause.
struct Timed<'a, T> {
    source: T,
    returned: Option<Instant>,
    longest: Duration,
    readings: &'a AtomicU64,
}

impl<T: Source> Source for Timed<'_, T> {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        self.longest = self.longest.max(self.returned.map_or(Duration::ZERO, |at| at.elapsed()));
        let flow = self.source.fill(batch);
        self.readings.fetch_add(batch.readings().len() as u64, Relaxed);
        self.returned = Some(Instant::now());
        flow
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.source.save()
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.source.restore(saved)
    }

    fn commit(&mut self) -> Result<()> {
        self.source.commit()
    }

    fn journal(&mut self) -> Option<Journal<'_>> {
        self.source.journal()
    }
}

/// Each new sensor begins with a copy of `model`.
fn detect(
    source: impl Source,
    model: Adaptive,
    folder: &Path,
    stop: Arc<AtomicBool>,
) -> Result<()> {
    let detect = Detect::new(move |_| Ok(model.clone())).emit(Emit::Incidents);
    let checkpoints = Checkpoints::open(folder, "adaptive")?.stop_on(stop);
    // Only the journal's size is to decide when the models are written.
    let checkpoints = checkpoints.every(Duration::MAX);
    Pipeline::builder()
        .operator(detect)
        .run_with_state(source, sink::for_each(drop), checkpoints)
        .map(drop)
}

/// The bytes that this process has passed to files.
fn bytes_written() -> u64 {
    let io = fs::read_to_string("/proc/self/io").unwrap();
    io.lines().find_map(|line| line.strip_prefix("write_bytes: ")).unwrap().parse().unwrap()
}

/// The name and size of the newest checkpoint.
fn checkpoint(folder: &Path) -> (String, u64) {
    let files = fs::read_dir(folder).unwrap().flatten();
    let files = files
        .filter_map(|it| Some((it.file_name().into_string().ok()?, it.metadata().ok()?.len())));
    files.filter(|(name, _)| name.starts_with("checkpoint-")).max().unwrap()
}

/// Runs a subscription while `traffic` does, and prints what that cost until just before the stop.
fn measure(
    what: &str,
    url: &str,
    folder: &Path,
    traffic: impl FnOnce(&AtomicU64) + Send,
) -> Result<()> {
    let (subscriber, readings) = (Broker::new(url)?.subscribe()?, &AtomicU64::new(0));
    let (link, stop, before) =
        (subscriber.link(), Arc::new(AtomicBool::new(false)), bytes_written());
    let mut source = Timed {
        source: InOrder::new(subscriber),
        returned: None,
        longest: Duration::ZERO,
        readings,
    };
    let running = thread::scope(|scope| {
        let running = scope.spawn(|| {
            while !link.is_up() {
                thread::sleep(Duration::from_millis(50));
            }
            traffic(readings);
            // Every message is acknowledged within a second.
            thread::sleep(Duration::from_secs(2));
            let written = bytes_written();
            stop.store(true, Relaxed);
            written
        });
        detect(&mut source, Adaptive::default(), folder, Arc::clone(&stop))
            .map(|()| running.join().unwrap())
    })?;
    println!(
        "  {what}: {} readings, {} bytes written and {} more at the stop, longest pause {:.0?}",
        readings.load(Relaxed),
        running - before,
        bytes_written() - running,
        source.longest,
    );
    Ok(())
}

fn main() -> Result<()> {
    let rows: u64 = env::var("ROWS").map_or(5000, |rows| rows.parse().expect("ROWS is a number"));
    let server = server::Server::mosquitto("");
    for machines in [200, 2000] {
        // In the target folder, since the system's temporary one may not be on a disk.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let (folder, sensors) = (folder.path(), machines * SENSORS_A_MACHINE);
        let mut random = fastrand::Rng::with_seed(1);
        let time = |row: u64| Timestamp::from_secs((START + row).cast_signed());
        let mut model = Adaptive::default();
        for row in 0..rows {
            model.observe(Sample::new(time(row), random.f64()));
        }
        let first_row = (0..sensors).map(|n| {
            let (machine, sensor) = (n / SENSORS_A_MACHINE, n % SENSORS_A_MACHINE);
            Reading::new(
                Sensor::new(&format!("m{machine}"), &format!("s{sensor}")),
                time(rows),
                random.f64(),
            )
        });
        detect(source::iter(first_row), model, folder, Arc::default())?;
        println!("{sensors} sensors, whose checkpoint has {} bytes", checkpoint(folder).1);

        let url = server.url(&format!("plant{machines}"));
        let mut publisher = Broker::new(&url)?.publish()?;
        let mut sent = 0;
        // `number` counts the messages of one run, whose `readings` these are.
        let mut send = |number: u64, readings: &AtomicU64| {
            let (machine, time) = (sent % machines, START + rows + 1 + sent / machines);
            let values: String =
                (0..SENSORS_A_MACHINE).map(|n| format!(r#","s{n}":{:.3}"#, random.f64())).collect();
            publisher
                .write(format!(r#"{{"machine":"m{machine}","time":{time}{values}}}"#))
                .unwrap();
            sent += 1;
            while readings.load(Relaxed) / SENSORS_A_MACHINE + BACKLOG < number {
                thread::sleep(Duration::from_millis(1));
            }
        };

        measure("ten messages", &url, folder, |readings| {
            (0..10).for_each(|it| send(it, readings))
        })?;
        measure("no message", &url, folder, |_| {})?;
        measure("until the models have been written in full", &url, folder, |readings| {
            let (first, mut numbers) = (checkpoint(folder).0, 0..);
            while checkpoint(folder).0 == first {
                numbers.by_ref().take(100).for_each(|it| send(it, readings));
            }
        })?;
    }
    Ok(())
}
