//! A stage ahead of the splitter that turns each reading into any number of others.

use std::time::{Duration, Instant};

use super::{
    Batch, Flow, Journaling, OnSafe, Recording, Source,
    source::{Journal, Partitions},
};
use crate::{
    codec::{self, Found, Tag},
    error::{Result, guard},
    event::Reading,
};

/// The stage's state, and then the source's. Version 1, of `rules`, is the same pair.
const TAG: Tag = Tag { name: "fan-out", version: 2 };
/// What the stage has added of its own, and then the source's recording.
const ADDED: Tag = Tag { name: "fan-out's batches", version: 2 };

/// Sends each reading to any number of keys. It runs on the calling thread, in stream order.
///
/// The stage sees only readings: their due times, and all else that the source says, are passed on
/// for it.
pub(crate) trait FanOut<S, V> {
    /// The key and value of the readings that it makes.
    type Key;
    type Value;

    /// Called before each batch. Says how many readings each one may become, so that the batch can
    /// be sized. With 0 the stage is not ready, and the source is not read.
    fn begin(&mut self) -> Result<usize>;

    fn process(&mut self, reading: &Reading<S, V>, out: &mut Batch<Self::Key, Self::Value>);

    /// Called after each batch, with how long the source was idle. It may change what follows.
    fn end(
        &mut self,
        idle_for: Duration,
        flow: Flow,
        out: &mut Batch<Self::Key, Self::Value>,
    ) -> Result<Flow>;

    /// What a checkpoint must keep of the stage.
    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        codec::decode(saved)
    }

    /// Whether the stage, as it was last saved, would make the same of its readings again.
    fn is_replayable(&self) -> bool {
        false
    }

    /// For the journal: what [`end`](Self::end) has added to the stream since the stage was saved
    /// or this was last called, if anything.
    fn take_added(&mut self) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// Adds again what [`take_added`](Self::take_added) gave in an earlier run.
    fn add_again(&mut self, _added: &[u8], _: &mut Batch<Self::Key, Self::Value>) -> Result<()> {
        Ok(())
    }

    /// Puts the stage between `source` and a pipeline.
    fn after(&mut self, source: impl Source<S, V>) -> impl Source<Self::Key, Self::Value> {
        FannedOut { stage: self, source, input: None, is_replaying: false, added: None }
    }
}

struct FannedOut<'a, S, V, F: ?Sized, I> {
    stage: &'a mut F,
    source: I,
    /// The buffer for the source's readings, with the fan-out that it is sized for.
    input: Option<(usize, Batch<S, V>)>,
    /// During a replay the stage is given only the readings, so that it stays as it was saved.
    is_replaying: bool,
    /// What the stage must add again at the start of the replay.
    added: Option<Vec<u8>>,
}

impl<S, V, F, I> Source<F::Key, F::Value> for FannedOut<'_, S, V, F, I>
where
    F: FanOut<S, V> + ?Sized,
    I: Source<S, V>,
{
    fn fill(&mut self, out: &mut Batch<F::Key, F::Value>) -> Result<Flow> {
        let copies = if self.is_replaying { 1 } else { self.stage.begin()? };
        if copies == 0 {
            return self.stage.end(Duration::ZERO, Flow::More, out);
        }
        self.input.take_if(|(sized_for, _)| *sized_for != copies);
        let (_, input) =
            self.input.get_or_insert_with(|| (copies, Batch::new(out.room().div_ceil(copies))));
        let flow = input.fill_from(&mut self.source, Instant::now());
        input.pass_on(out);
        guard("splitter", || {
            if let Some(added) = self.added.take() {
                self.stage.add_again(&added, out)?;
            }
            let mut readings = input.readings.iter();
            for arrival in input.arrivals() {
                out.set_due(arrival.due);
                readings.by_ref().take(arrival.readings).for_each(|it| self.stage.process(it, out));
            }
            input.readings.clear();
            let flow = flow?;
            if self.is_replaying {
                self.is_replaying = flow == Flow::More;
                return Ok(flow);
            }
            self.stage.end(out.idle_for, flow, out)
        })
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        TAG.encode(&(self.stage.save()?, self.source.save()?))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let (stage, source) = match TAG.open(saved)? {
            Found::Own { form, .. } => codec::decode(form)?,
            Found::Untagged => codec::decode(saved)?,
            Found::Other { .. } => return self.source.restore(saved),
        };
        self.stage.restore(stage)?;
        self.source.restore(source)
    }

    fn commit(&mut self) -> Result<()> {
        self.source.commit()
    }

    fn partitions(&mut self) -> Option<&mut dyn Partitions> {
        self.source.partitions()
    }

    fn journal(&mut self) -> Option<Journal<'_>> {
        self.source.journal().is_some().then_some(Journal(self))
    }
}

impl<S, V, F: FanOut<S, V> + ?Sized, I: Source<S, V>> Journaling for FannedOut<'_, S, V, F, I> {
    fn is_complete(&mut self) -> bool {
        self.stage.is_replayable() && self.source.journal().is_some_and(|it| it.0.is_complete())
    }

    fn take(&mut self, had_effects: bool) -> Result<Option<Recording>> {
        let Some(journal) = self.source.journal() else { return Ok(None) };
        let Some(mut recording) = journal.0.take(had_effects)? else { return Ok(None) };
        if let Some(added) = self.stage.take_added()? {
            recording.bytes = ADDED.encode(&(added, recording.bytes))?;
        }
        Ok(Some(recording))
    }

    fn hold_commit(&mut self) -> OnSafe {
        match self.source.journal() {
            Some(journal) => journal.0.hold_commit(),
            None => Box::new(|| {}),
        }
    }

    fn replay(&mut self, recording: &[u8]) -> Result<()> {
        let Some(journal) = self.source.journal() else { return Ok(()) };
        self.is_replaying = true;
        let Found::Own { form, .. } = ADDED.open(recording)? else {
            return journal.0.replay(recording);
        };
        let (added, recording) = codec::decode(form)?;
        self.added = Some(added);
        journal.0.replay(recording)
    }
}
