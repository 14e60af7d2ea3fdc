//! One sensor's or one machine's model, given a row at a time, which can score without learning.

use serde::{Serialize, de::DeserializeOwned};

use super::Options;
use crate::{
    codec,
    error::Result,
    event::{Reading, Sensor, Timestamp},
    job::{Message, Messages, Models, training::Trained, with_detector},
    learner::{Emitter, Operator},
    model::{Emit, Finding, MachineFinding},
};

const MACHINE: &str = "machine";
/// The model is copied after this many rows, so that going back takes at most as many steps.
const COPY_EVERY: usize = 256;

/// Gives the scores that `detect` does, for the same rows.
pub struct Stepper {
    model: Box<dyn Step>,
    is_of_machine: bool,
    /// How many rows it has learnt. As in a file with no times, row n is at second n.
    rows: i64,
}

impl Stepper {
    /// A model that has learnt nothing.
    pub fn new(
        options: &Options,
        is_of_machine: bool,
        listener: impl Fn(Message) + Send + Sync + 'static,
    ) -> Result<Self> {
        let mut job = options.job.clone();
        job.emit = Some(if is_of_machine { Emit::MachineScores } else { Emit::Scores });
        job.check_machine_settings()?;
        let models = Models::load(&job, &Messages::new(listener))?;
        let model: Box<dyn Step> = with_detector!(models.kind, D => if is_of_machine {
            let alerts = Trained::default().alerts::<D>(&job, &models)?.emit(Emit::MachineScores);
            Box::new(Undoable::new(alerts, "", MachineFinding::score, |alerts, key, state, out| {
                alerts.end_time(key, state, out);
            })?)
        } else {
            let own = models.clone();
            let detect = models.detect_with(move |sensor| own.make::<D>(sensor), Emit::Scores);
            Box::new(Undoable::new(detect, "value", Finding::score, |_, _, _, _| {})?)
        });
        Ok(Self { model, is_of_machine, rows: 0 })
    }

    /// A reading for the next row. A sensor's model ignores the `name`.
    pub fn reading(&self, name: &str, time: Option<Timestamp>, value: f64) -> Reading {
        let sensor = Sensor::new(MACHINE, if self.is_of_machine { name } else { "value" });
        Reading::new(sensor, time.unwrap_or(Timestamp::from_secs(self.rows)), value)
    }

    /// The score that a `row` would get, after which the model is as it was.
    pub fn score(&mut self, row: Vec<Reading>) -> Result<f64> {
        self.model.score(row)
    }

    /// Scores a `row`, and learns from it.
    pub fn learn(&mut self, row: Vec<Reading>) -> Result<f64> {
        self.rows += 1;
        self.model.learn(row)
    }

    /// What it has learnt, in the models' stored forms.
    pub fn save(&mut self) -> Result<Vec<u8>> {
        let mut bytes = codec::encode(&self.rows)?;
        self.model.save(&mut bytes).map(|()| bytes)
    }

    /// Goes on from what one with the same options has saved.
    pub fn restore(&mut self, mut saved: &[u8]) -> Result<()> {
        self.rows = codec::take(&mut saved)?;
        self.model.restore(saved)
    }
}

trait Step: Send + Sync {
    fn score(&mut self, row: Vec<Reading>) -> Result<f64>;
    fn learn(&mut self, row: Vec<Reading>) -> Result<f64>;
    fn save(&mut self, out: &mut Vec<u8>) -> Result<()>;
    fn restore(&mut self, saved: &[u8]) -> Result<()>;
}

type EndRow<O> =
    fn(&O, &Sensor, &mut <O as Operator>::State, &mut Emitter<'_, <O as Operator>::Output>);

/// The models judge and learn in one step, and a copy costs many steps. So a row that is scored is
/// learnt on trial, since it is mostly learnt next, and that is undone only if it is not.
struct Undoable<O: Operator> {
    operator: O,
    key: Sensor,
    score_of: fn(&O::Output) -> f64,
    end_row: EndRow<O>,
    state: O::State,
    /// An earlier state, and the rows that have been learnt since.
    copy: Option<(O::State, Vec<Vec<Reading>>)>,
    /// The row that `state` has had on trial, and its score.
    trial: Option<(Vec<Reading>, f64)>,
}

impl<O: Operator<State: Clone>> Undoable<O> {
    fn new(
        operator: O,
        name: &str,
        score_of: fn(&O::Output) -> f64,
        end_row: EndRow<O>,
    ) -> Result<Self> {
        let key = Sensor::new(MACHINE, name);
        Ok(Self {
            state: operator.init(&key)?,
            operator,
            key,
            score_of,
            end_row,
            copy: None,
            trial: None,
        })
    }

    fn step(&mut self, row: &[Reading]) -> Result<f64> {
        let mut results = Vec::new();
        let out = &mut Emitter::new(&mut results);
        row.iter().try_for_each(|reading| self.operator.process(&mut self.state, reading, out))?;
        (self.end_row)(&self.operator, &self.key, &mut self.state, out);
        Ok(results.last().map_or(0.0, self.score_of))
    }

    fn undo(&mut self) -> Result<()> {
        let Some((state, rows)) = self.trial.take().and_then(|_| self.copy.take()) else {
            return Ok(());
        };
        self.state = state;
        rows.iter().try_for_each(|row| self.step(row).map(drop))
    }
}

impl<O> Step for Undoable<O>
where
    O: Operator<State: Clone + Serialize + DeserializeOwned + Send + Sync> + Send + Sync,
{
    fn score(&mut self, row: Vec<Reading>) -> Result<f64> {
        self.undo()?;
        self.copy.get_or_insert_with(|| (self.state.clone(), Vec::new()));
        let score = self.step(&row)?;
        self.trial = Some((row, score));
        Ok(score)
    }

    fn learn(&mut self, row: Vec<Reading>) -> Result<f64> {
        let score = match self.trial.take_if(|(tried, _)| *tried == row) {
            Some((_, score)) => score,
            None => self.undo().and_then(|()| self.step(&row))?,
        };
        self.copy.take_if(|(_, rows)| rows.len() >= COPY_EVERY);
        if let Some((_, rows)) = &mut self.copy {
            rows.push(row);
        }
        Ok(score)
    }

    fn save(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.undo().and_then(|()| codec::append(&self.state, out))
    }

    fn restore(&mut self, saved: &[u8]) -> Result<()> {
        (self.state, self.copy, self.trial) = (codec::decode(saved)?, None, None);
        self.operator.resume(&self.key, &mut self.state)
    }
}
