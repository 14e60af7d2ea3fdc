//! A source and a store from outside the crate, whose partitions move as Kafka's do.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, Mutex},
    time::Duration,
};

use streamlearner::{
    Batch, Flow, Pipeline, Reading, Result, Sensor, Source, Timestamp,
    connector::InOrder,
    job::{Job, Runner},
    model::Emit,
    source::{Partitions, Rebalance},
    state::{Checkpoint, Checkpoints, Store},
};

enum Step {
    /// The next reading of a partition. Its value is its position, from 1.
    Read(u32),
    Change(Rebalance),
}
use Step::{Change, Read};

struct Scripted {
    steps: VecDeque<Step>,
    positions: BTreeMap<u32, u64>,
    pending: Option<Rebalance>,
}

impl Source for Scripted {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        match self.steps.pop_front() {
            None => return Ok(Flow::End),
            Some(Change(change)) => self.pending = Some(change),
            Some(Read(partition)) => {
                let position = self.positions.get_mut(&partition).expect("it is assigned");
                *position += 1;
                batch.set_partition(partition);
                let sensor = Sensor::new(&partition.to_string(), "x");
                batch.push(Reading::new(sensor, Timestamp::default(), *position as f64));
            }
        }
        Ok(Flow::More)
    }

    fn partitions(&mut self) -> Option<&mut dyn Partitions> {
        Some(self)
    }
}

impl Partitions for Scripted {
    fn rebalance(&mut self) -> Option<Rebalance> {
        self.pending.take()
    }

    fn on_assign(&mut self, partitions: &[(u32, Option<&[u8]>)]) -> Result<()> {
        let start = |&(partition, saved): &(_, Option<&[u8]>)| {
            (partition, saved.map_or(0, |it| it[0].into()))
        };
        self.positions.extend(partitions.iter().map(start));
        Ok(())
    }

    fn on_revoke(&mut self, partitions: &[u32]) -> Result<()> {
        self.positions.retain(|partition, _| !partitions.contains(partition));
        Ok(())
    }

    fn position(&self, partition: u32) -> u64 {
        self.positions[&partition]
    }

    fn save(&mut self, partition: u32) -> Result<Vec<u8>> {
        Ok(vec![self.positions[&partition] as u8])
    }
}

/// Keeps every checkpoint that it is given.
#[derive(Clone, Default)]
struct Memory(Arc<Mutex<Vec<Checkpoint>>>);

impl Store for Memory {
    fn load(&mut self, partitions: &[u32]) -> Result<Vec<Option<Vec<u8>>>> {
        let all = self.0.lock().unwrap();
        let latest = |&partition| all.iter().rfind(|it| it.partition == partition);
        Ok(partitions.iter().map(|it| latest(it).map(|it| it.bytes.clone())).collect())
    }

    fn save(&mut self, checkpoints: Vec<Checkpoint>) -> Result<()> {
        self.0.lock().unwrap().extend(checkpoints);
        Ok(())
    }
}

fn scripted(steps: impl Into<VecDeque<Step>>) -> Scripted {
    Scripted { steps: steps.into(), positions: BTreeMap::new(), pending: None }
}

/// Each reading's partition and the total of its values so far.
fn totals(steps: impl Into<VecDeque<Step>>, checkpoints: Checkpoints) -> String {
    let mut results = Vec::new();
    Pipeline::builder()
        .model(|_| 0.0)
        .train(|total, reading| *total += reading.value())
        .predict(|total, reading| Some(format!("{}:{total}", reading.sensor().machine())))
        .threads(2)
        .run_with_state(scripted(steps), &mut results, checkpoints)
        .unwrap();
    results.join(" ")
}

fn assign(partitions: &[u32]) -> Step {
    Change(Rebalance::Assigned(partitions.into()))
}

#[test]
fn models_move_with_their_partitions_through_any_store() {
    let (memory, folder) = (Memory::default(), tempfile::tempdir().unwrap());
    let stores: [&dyn Fn() -> Checkpoints; 2] =
        [&|| Checkpoints::in_store(memory.clone(), "totals"), &|| {
            Checkpoints::open(&folder, "totals").unwrap()
        }];
    for store in stores {
        let open = || store().every(Duration::MAX);
        let (revoke, lose) = (Rebalance::Revoked(vec![1]), Rebalance::Lost(vec![2]));
        let steps = [
            assign(&[0, 1, 2]),
            Read(0),
            Read(1),
            Read(1),
            Read(2),
            Change(revoke),
            Change(lose),
            Read(0),
        ];
        assert_eq!(totals(steps, open()), "0:1 1:1 1:3 2:1 0:3");
        // What was read of the lost partition had no checkpoint, so it comes again.
        let steps = [assign(&[1]), Read(1), assign(&[0, 2]), Read(2), Read(0)];
        assert_eq!(totals(steps, open()), "1:6 2:1 0:6");
    }
}

#[test]
fn a_partition_that_has_not_moved_is_not_saved_again_until_the_end() {
    let memory = Memory::default();
    let checkpoints = Checkpoints::in_store(memory.clone(), "totals").every(Duration::ZERO);
    totals([assign(&[0, 1]), Read(1), Read(1)], checkpoints);
    let saved: Vec<_> =
        memory.0.lock().unwrap().iter().map(|it| (it.partition, it.position)).collect();
    assert_eq!(saved, [(1, 1), (1, 2), (0, 0), (1, 2)]);
}

#[test]
fn a_reset_is_made_once_in_each_partition_wherever_that_goes() {
    let memory = Memory::default();
    let open = || Checkpoints::in_store(memory.clone(), "totals");
    let reset = || open().reset("all", |_| true);
    assert_eq!(totals([assign(&[0, 1]), Read(0), Read(1)], open()), "0:1 1:1");
    assert_eq!(totals([assign(&[0]), Read(0)], reset()), "0:2");
    assert_eq!(totals([assign(&[0, 1]), Read(0), Read(1)], reset()), "0:5 1:2");
}

#[test]
fn a_job_takes_such_a_source_and_what_would_mix_its_partitions_refuses_it() {
    let folder = tempfile::tempdir().unwrap();
    let (mut job, mut records) = (Job::default(), Vec::new());
    (job.emit, job.state) = (Some(Emit::Scores), Some(folder.path().into()));
    for _ in 0..2 {
        let runner = Runner::new(&job).on_message(drop).sink(&mut records);
        runner.source(scripted([assign(&[3]), Read(3)])).run().unwrap();
    }
    let last = serde_json::to_value(&records[1]).unwrap();
    assert_eq!((last["index"].as_u64(), last["value"].as_f64()), (Some(1), Some(2.0)));

    let copy = || Pipeline::builder().round_robin(|reading| Some(reading.clone()));
    let checkpoints = Checkpoints::in_store(Memory::default(), "copies");
    for outcome in [
        copy().run(InOrder::new(scripted([])), Vec::new()),
        copy().savable().then(copy().savable()).run_with_state(
            scripted([]),
            Vec::new(),
            checkpoints,
        ),
    ] {
        assert!(outcome.unwrap_err().to_string().contains("partitions"));
    }
}
