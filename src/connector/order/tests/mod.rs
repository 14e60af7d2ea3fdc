//! What the tests share.

mod clocks;
mod reordering;
mod stored;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use super::{machines::MAX_MACHINES, *};
use crate::{
    codec,
    error::{Error, Result},
    event::{Reading, Sensor, Timestamp},
    runtime::{Batch, Flow, Origin, Source},
};

const START: i64 = 1_700_000_000;
const DAY: i64 = 86_400;
/// Like all times here, in seconds from `START`.
const YEAR_2099: i64 = 4_070_908_800 - START;
const YEAR_1970: i64 = -START;

const PIPE: Origin = Origin { number: 0, stored: false, long: false };
const FILE: Origin = Origin { stored: true, ..PIPE };

fn reading(machine: &str, sensor: &str, second: i64) -> Reading {
    Reading::new(Sensor::new(machine, sensor), Timestamp::from_secs(START + second), 0.0)
}

/// A row of two sensors at each of `seconds`.
fn rows(machine: &str, seconds: impl IntoIterator<Item = i64>) -> Vec<Reading> {
    let row = |second| ["a", "b"].map(|sensor| reading(machine, sensor, second));
    numbered(seconds.into_iter().flat_map(row))
}

/// Tells equal readings apart by their values.
fn numbered(readings: impl IntoIterator<Item = Reading>) -> Vec<Reading> {
    readings.into_iter().zip(0..).map(|(reading, n)| reading.with_value(f64::from(n))).collect()
}

fn sorted(readings: &[Reading]) -> Vec<Reading> {
    let mut readings = readings.to_vec();
    readings.sort_by_key(Reading::time);
    readings
}

fn seconds(count: u64) -> Lateness {
    Duration::from_secs(count).into()
}

fn second(time: Timestamp) -> i64 {
    time.as_nanos() / 1_000_000_000 - START
}

/// Gives its inputs in exactly full batches, and so cuts rows. It can stay open and quiet.
#[derive(Clone)]
struct Script {
    inputs: Vec<(Origin, Vec<Reading>)>,
    at: (usize, usize),
    stays_open: bool,
}

impl Script {
    fn new(inputs: &[(Origin, &[Reading])]) -> Self {
        let inputs = inputs.iter().zip(0..);
        let inputs = inputs.map(|(&(it, all), number)| (Origin { number, ..it }, all.to_vec()));
        Self { inputs: inputs.collect(), at: (0, 0), stays_open: false }
    }
}

impl Source for Script {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        let (input, from) = self.at;
        let Some((origin, readings)) = self.inputs.get(input) else {
            batch.idle_for = Duration::from_secs(1);
            return Ok(if self.stays_open { Flow::More } else { Flow::End });
        };
        let to = readings.len().min(from + batch.room());
        batch.origin = *origin;
        batch.extend(readings[from..to].iter().cloned());
        self.at = if to == readings.len() { (input + 1, 0) } else { (input, to) };
        Ok(Flow::More)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        codec::encode(&self.at)
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        self.at = codec::decode(saved)?;
        Ok(())
    }
}

#[derive(Debug, PartialEq)]
struct Outcome {
    readings: Vec<Reading>,
    report: OrderReport,
    warnings: Vec<String>,
}

impl Outcome {
    /// Late readings, wild readings, jumps and warnings.
    fn counts(&self) -> [u64; 4] {
        [self.report.late(), self.report.wild(), self.report.jumps(), self.warnings.len() as u64]
    }

    fn values(&self) -> Vec<f64> {
        self.readings.iter().map(Reading::value).collect()
    }
}

fn fill(source: &mut impl Source, size: usize, out: &mut Vec<Reading>) -> Result<Flow> {
    let mut batch = Batch::new(size);
    let flow = source.fill(&mut batch);
    out.extend(batch.drain());
    flow
}

/// Runs it with several batch sizes, which must all agree.
fn run_all(inputs: &[(Origin, &[Reading])], lateness: Lateness) -> Outcome {
    let [first, rest @ ..] = [1, 7, 4096].map(|size| {
        let warnings = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&warnings);
        let mut source = InOrder::new(Script::new(inputs))
            .max_lateness(lateness)
            .on_warning(move |line| sink.lock().unwrap().push(line.to_owned()));
        let mut readings = Vec::new();
        while fill(&mut source, size, &mut readings).unwrap() != Flow::End {}
        Outcome { readings, report: source.report(), warnings: warnings.lock().unwrap().clone() }
    });
    rest.iter().for_each(|other| assert_eq!(*other, first));
    first
}

fn run(origin: Origin, readings: &[Reading], lateness: Lateness) -> Outcome {
    run_all(&[(origin, readings)], lateness)
}

/// Runs it from a pipe and a file, with no lateness and with a small one.
fn every_way(readings: &[Reading]) -> [Outcome; 4] {
    [(PIPE, 0), (FILE, 0), (PIPE, 3), (FILE, 3)]
        .map(|(from, late)| run(from, readings, seconds(late)))
}

/// What has come out of a pipe that has given `readings`, and is still open.
fn while_open(readings: &[Reading], lateness: Lateness) -> (Vec<Reading>, InOrder<Script>) {
    let script = Script { stays_open: true, ..Script::new(&[(PIPE, readings)]) };
    let (mut source, mut out) = (InOrder::new(script).max_lateness(lateness), Vec::new());
    fill(&mut source, readings.len(), &mut out).unwrap();
    (out, source)
}
