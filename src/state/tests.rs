//! The journal, with a source that stands in for a broker and a failure that stands in for a kill.

use std::{fs, ops::Range, path::Path, sync::mpsc, thread, time::Duration};

use serde::{Deserialize, Serialize, Serializer};

use super::{Checkpoints, Event, layout::Kind};
use crate::{
    codec,
    connector::{InOrder, Recorder},
    error::{Error, Result},
    event::{Reading, Sensor, Timestamp},
    runtime::{
        Batch, Flow, Journaling, OnSafe, Pipeline, Recording, Sink, Source,
        source::{self, Journal},
    },
};

/// Delivers its batches from the last one that was saved, and fails at the end unless it `ends`.
struct Broker {
    batches: Range<u64>,
    sensors: u64,
    ends: bool,
    saved: u64,
    recorder: Recorder,
}

impl Broker {
    fn killed_at(batch: u64, sensors: u64) -> Self {
        Self { batches: 0..batch, sensors, ends: false, saved: 0, recorder: Recorder::default() }
    }

    fn stopped_at(batch: u64, sensors: u64) -> Self {
        Self { ends: true, ..Self::killed_at(batch, sensors) }
    }

    fn go_to(&mut self, position: &[u8]) -> Result<()> {
        self.saved = codec::decode(position)?;
        self.batches.start = self.saved;
        Ok(())
    }
}

impl Source for Broker {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        if let Some(flow) = self.recorder.fill(batch) {
            return Ok(flow);
        }
        let Some(number) = self.batches.next() else {
            return if self.ends { Ok(Flow::Stop) } else { Err(Error::other("killed")) };
        };
        let mut random = fastrand::Rng::with_seed(number);
        if number % 16 >= 13 {
            batch.set_idle(Duration::from_secs(1));
        } else {
            batch.extend((0..40).map(|_| {
                // Long names make the journal grow quickly.
                let sensor = Sensor::new("m", &format!("{:0500}", random.u64(..self.sensors)));
                let second = (number + random.u64(..3)).cast_signed();
                Reading::new(sensor, Timestamp::from_secs(second), random.f64())
            }));
        }
        self.recorder.record(batch);
        Ok(if number % 3 == 2 { Flow::Commit } else { Flow::More })
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        self.recorder.restart();
        self.saved = self.batches.start;
        codec::encode(&self.saved)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.recorder.restart();
        self.go_to(saved)
    }

    fn journal(&mut self) -> Option<Journal<'_>> {
        Some(Journal(self))
    }
}

impl Journaling for Broker {
    fn is_complete(&mut self) -> bool {
        self.recorder.is_on()
    }

    fn take(&mut self, had_effects: bool) -> Result<Option<Recording>> {
        if self.saved == self.batches.start && !had_effects {
            return Ok(None);
        }
        self.saved = self.batches.start;
        self.recorder.take(&codec::encode(&self.saved)?).map(Some)
    }

    fn hold_commit(&mut self) -> OnSafe {
        Box::new(|| {})
    }

    fn replay(&mut self, recording: &[u8]) -> Result<()> {
        let position = self.recorder.replay(recording)?;
        self.go_to(position)
    }
}

/// Like a file, it goes back to where it was saved.
#[derive(Default)]
struct Results(Vec<(u64, f64)>);

impl Sink<(u64, f64)> for Results {
    fn write(&mut self, result: (u64, f64)) -> Result<()> {
        self.0.write(result)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        codec::encode(&self.0.len())
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        codec::decode(saved).map(|length| self.0.truncate(length))
    }
}

/// It is slow to save, so that many batches pass while a checkpoint is under way.
#[derive(Deserialize)]
struct Sum(f64);

impl Serialize for Sum {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        thread::sleep(Duration::from_micros(200));
        to.serialize_f64(self.0)
    }
}

/// Runs a pipeline that reports sums `above` a limit, and returns what its checkpoints had to say.
fn run_above(
    above: f64,
    source: impl Source,
    threads: usize,
    results: &mut Results,
    folder: &Path,
) -> String {
    let (tell, told) = mpsc::channel();
    let checkpoints = Checkpoints::open(folder, "sums").unwrap().every(Duration::MAX);
    let checkpoints = checkpoints.on_event(move |event| {
        if !matches!(event, Event::Saved(_)) {
            tell.send(event.to_string()).unwrap();
        }
    });
    let outcome = Pipeline::builder()
        .model(|_| Sum(0.0))
        .train(|sum, reading| sum.0 += reading.value())
        .predict(move |sum, _| (sum.0 > above).then_some(sum.0))
        .merge(0_u64, |count, sum| Some((std::mem::replace(count, *count + 1), sum)))
        .evict_after(Duration::from_secs(12))
        .threads(threads)
        .run_with_state(
            InOrder::new(source).max_lateness(Duration::from_secs(2)),
            results,
            checkpoints,
        );
    Vec::from_iter(told.iter().chain(outcome.err().map(|error| error.to_string()))).join("\n")
}

fn run(source: impl Source, results: &mut Results, folder: impl AsRef<Path>) -> String {
    run_above(0.0, source, 1, results, folder.as_ref())
}

fn uninterrupted(batches: u64) -> Vec<(u64, f64)> {
    let mut results = Results::default();
    run(Broker::stopped_at(batches, 200), &mut results, tempfile::tempdir().unwrap());
    results.0
}

fn newest(kind: Kind, folder: impl AsRef<Path>) -> std::path::PathBuf {
    kind.path(folder.as_ref(), *kind.numbers(folder.as_ref()).unwrap().last().unwrap())
}

fn flip_a_bit(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[test]
fn after_any_kills_the_results_are_those_of_an_uninterrupted_run() {
    let (folder, mut results) = (tempfile::tempdir().unwrap(), Results::default());
    let (mut random, mut batch, mut told) = (fastrand::Rng::with_seed(1), 0, String::new());
    while batch < 900 {
        batch += random.u64(1..120);
        let broker = Broker::killed_at(batch, 200);
        told += &run_above(0.0, broker, random.usize(1..4), &mut results, folder.path());
    }
    assert!(told.contains("replayed") && !told.contains("other results"), "{told}");
    assert!(Kind::Checkpoint.numbers(folder.path()).unwrap()[0] > 1, "the first was outdated");
    run(Broker::stopped_at(batch + 20, 200), &mut results, &folder);
    assert!(results.0 == uninterrupted(batch + 20));
}

#[test]
fn a_commit_writes_the_same_for_any_number_of_models() {
    let written = [20, 1000].map(|sensors| {
        let (folder, results) = (tempfile::tempdir().unwrap(), &mut Results::default());
        run(Broker::stopped_at(12, sensors), results, &folder);
        let checkpoint = newest(Kind::Checkpoint, &folder);
        run(Broker::killed_at(21, sensors), results, &folder);
        assert_eq!(newest(Kind::Checkpoint, &folder), checkpoint);
        newest(Kind::Journal, &folder).metadata().unwrap().len()
    });
    assert_eq!(written[0], written[1]);
}

#[test]
fn a_run_that_reads_nothing_writes_nothing() {
    let (folder, results) = (tempfile::tempdir().unwrap(), &mut Results::default());
    let files = || [Kind::Checkpoint, Kind::Journal].map(|it| it.numbers(folder.path()).unwrap());
    run(Broker::stopped_at(10, 20), results, &folder);
    let before = files();
    assert!(!run(Broker::stopped_at(10, 20), results, &folder).contains("replayed"));
    assert_eq!(files(), before);
}

#[test]
fn the_journal_makes_up_for_a_damaged_checkpoint() {
    let (folder, mut results) = (tempfile::tempdir().unwrap(), Results::default());
    let mut batch = 200;
    while Kind::Checkpoint.numbers(folder.path()).unwrap().len() < 2 {
        batch += 100;
        assert!(batch < 2000, "no checkpoint was completed");
        run(Broker::killed_at(batch, 200), &mut results, &folder);
    }
    flip_a_bit(&newest(Kind::Checkpoint, &folder));
    let told = run(Broker::stopped_at(batch, 200), &mut results, &folder);
    assert!(told.contains("trying the checkpoint before it"), "{told}");
    assert!(results.0 == uninterrupted(batch));
}

#[test]
fn what_a_replay_cannot_do_is_said() {
    let (folder, results) = (tempfile::tempdir().unwrap(), &mut Results::default());
    run(Broker::killed_at(10, 20), results, &folder);
    assert!(run(source::iter([]), results, &folder).contains("the last run was killed"));

    let told = run_above(1.0, Broker::killed_at(20, 20), 1, results, folder.path());
    assert!(told.contains("other results"), "{told}");

    flip_a_bit(&newest(Kind::Journal, &folder));
    let told = run_above(1.0, Broker::killed_at(20, 20), 1, results, folder.path());
    assert!(told.contains("is damaged; the readings") && !told.contains("other results"), "{told}");
}
