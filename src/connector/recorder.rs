//! Records a live source's batches for the journal, and fills them again after a crash.
//!
//! Readings are recorded as they were decoded, so a replay depends on no flag of the input's.

// Without a broker, a journal is only ever replayed.
#![cfg_attr(not(feature = "_broker"), allow(dead_code))]

use std::{collections::VecDeque, mem, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    codec::{self, Found, Tag},
    error::{Error, ErrorKind, Result},
    event::{Attributes, Reading, Sensor, Timestamp},
    runtime::{
        Batch, Flow, Journaling, OnSafe, Recording, Source,
        source::{Journal, Partitions},
    },
};

/// The batches, and then what their source says of its position after them.
const TAG: Tag = Tag { name: "batches", version: 2 };
/// This many readings and batches are encoded in a few milliseconds.
const FULL: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
struct StoredBatch {
    readings: Vec<StoredReading>,
    interrupted: bool,
    idle_for: Duration,
    /// How often it came in a row, which keeps a long wait small.
    times: u64,
}

#[derive(Serialize, Deserialize)]
struct StoredReading {
    sensor: Sensor,
    time: Timestamp,
    value: f64,
    /// The status, rule and score of a result that was read back.
    attributes: Option<Box<(String, String, Option<f64>)>>,
}

impl StoredReading {
    fn new(reading: &Reading) -> Self {
        let attributes = (reading.attributes().cloned())
            .map(|Attributes { status, rule, score }| Box::new((status, rule, score)));
        let (sensor, time, value) = (reading.sensor().clone(), reading.time(), reading.value());
        Self { sensor, time, value, attributes }
    }

    fn into_reading(self) -> Reading {
        let reading = Reading::new(self.sensor, self.time, self.value);
        match self.attributes.map(|boxed| *boxed) {
            Some((status, rule, score)) => {
                reading.with_attributes(Attributes { status, rule, score })
            }
            None => reading,
        }
    }
}

#[derive(Default)]
pub(crate) struct Recorder {
    /// Whether the run has checkpoints, without which nothing would take the batches.
    is_on: bool,
    batches: Vec<StoredBatch>,
    readings: usize,
    /// The batches that are still to be filled again, while a replay lasts.
    replay: Option<VecDeque<StoredBatch>>,
}

impl Recorder {
    /// Records from here on, which is where a checkpoint stands.
    pub(crate) fn restart(&mut self) {
        *self = Self { is_on: true, ..Self::default() };
    }

    pub(crate) fn is_on(&self) -> bool {
        self.is_on
    }

    pub(crate) fn record(&mut self, batch: &Batch) {
        let &Batch { ref readings, interrupted, idle_for, .. } = batch;
        let only_waited = readings.is_empty() && !interrupted;
        if !self.is_on || (only_waited && idle_for.is_zero()) {
            return;
        }
        if let Some(last) = self.batches.last_mut()
            && only_waited
            && (last.readings.is_empty() && !last.interrupted && last.idle_for == idle_for)
        {
            last.times += 1;
            return;
        }
        self.readings += readings.len();
        let readings = readings.iter().map(StoredReading::new).collect();
        self.batches.push(StoredBatch { readings, interrupted, idle_for, times: 1 });
    }

    /// Whether it is time to [take](Self::take) the batches.
    pub(crate) fn is_full(&self) -> bool {
        self.readings + self.batches.len() >= FULL
    }

    /// The batches since the last call, with the source's `position` after them.
    pub(crate) fn take(&mut self, position: &[u8]) -> Result<Recording> {
        let bytes = TAG.encode(&(mem::take(&mut self.batches), position))?;
        Ok(Recording { bytes, has_readings: mem::take(&mut self.readings) > 0 })
    }

    /// Begins to replay a `recording`, and returns the position that was taken with it.
    pub(crate) fn replay<'a>(&mut self, recording: &'a [u8]) -> Result<&'a [u8]> {
        let Found::Own { form, .. } = TAG.open(recording)? else {
            return Err(Error::new(ErrorKind::State, "the journal holds no batches"));
        };
        let (batches, position) = codec::decode(form)?;
        self.replay = Some(batches);
        Ok(position)
    }

    /// Fills `batch` and says what follows it, if a replay is under way.
    pub(crate) fn fill(&mut self, batch: &mut Batch) -> Option<Flow> {
        let replay = self.replay.as_mut()?;
        let Some(next) = replay.front_mut() else {
            self.replay = None;
            return Some(Flow::Commit);
        };
        batch.extend(next.readings.drain(..).map(StoredReading::into_reading));
        (batch.interrupted, batch.idle_for) = (next.interrupted, next.idle_for);
        next.times = next.times.saturating_sub(1);
        replay.pop_front_if(|next| next.times == 0);
        Some(Flow::More)
    }
}

/// Lets `source` go on from the state of a subscription that was killed, if it cannot by itself.
pub(crate) fn replaying(source: impl Source) -> impl Source {
    Replaying { source, recorder: Recorder::default() }
}

struct Replaying<T> {
    source: T,
    recorder: Recorder,
}

impl<T: Source> Source for Replaying<T> {
    fn fill(&mut self, batch: &mut Batch) -> Result<Flow> {
        self.recorder.fill(batch).map_or_else(|| self.source.fill(batch), Ok)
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

    fn partitions(&mut self) -> Option<&mut dyn Partitions> {
        self.source.partitions()
    }

    fn journal(&mut self) -> Option<Journal<'_>> {
        if self.source.journal().is_some() { self.source.journal() } else { Some(Journal(self)) }
    }
}

impl<T> Journaling for Replaying<T> {
    fn is_complete(&mut self) -> bool {
        false
    }

    fn take(&mut self, _: bool) -> Result<Option<Recording>> {
        Ok(None)
    }

    fn hold_commit(&mut self) -> OnSafe {
        Box::new(|| {})
    }

    fn replay(&mut self, recording: &[u8]) -> Result<()> {
        self.recorder.replay(recording).map(drop)
    }
}
