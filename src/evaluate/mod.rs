//! Scores any pipeline against labelled data.
//!
//! ```
//! use streamlearner::evaluate::{Label, evaluate};
//! use streamlearner::{Pipeline, Reading, Sensor, Timestamp, source};
//!
//! let readings = (0..1000).map(|second| {
//!     let value = if second == 502 || second == 900 { 9.0 } else { 1.0 };
//!     Reading::new(Sensor::new("press", "force"), Timestamp::from_secs(second), value)
//! });
//! let labels = [Label::new(Timestamp::from_secs(500), Timestamp::from_secs(520))];
//! let pipeline = Pipeline::builder()
//!     .model(|_sensor| ())
//!     .train(|(), _| ())
//!     .predict(|(), reading| (reading.value() > 5.0).then(|| reading.clone()));
//!
//! let score = evaluate(pipeline, source::iter(readings), &labels)?;
//! assert_eq!((score.recall(), score.precision()), (Some(1.0), Some(0.5)));
//! assert_eq!(score.mean_delay(), Some(2.0));
//! # Ok::<(), streamlearner::Error>(())
//! ```

pub(crate) mod columns;
pub(crate) mod corpus;
mod label;
pub(crate) mod label_file;
mod score;
mod series;
mod vus;

use foldhash::HashMap;

use self::series::SeriesSet;
pub use self::{
    label::Label,
    label_file::read_labels,
    score::{NabProfile, Score},
};
use crate::{
    error::Result,
    event::{Reading, Sensor},
    learner::Operator,
    model::{Alert, AlertStatus, Finding, MachineFinding},
    runtime::{Merger, Pipeline, Source, Splitter, inspect, sink},
};

/// A pipeline's result that may raise an alarm.
pub trait Alarm {
    /// The reading at which it raises one, if it does.
    fn reading(&self) -> Option<&Reading>;

    /// That reading's number within its sensor. It tells apart readings with equal times.
    fn index(&self) -> Option<u64> {
        None
    }

    /// The reading that it scores, and how odd that is. With one for each reading, in their order,
    /// the [`Score`] has a [VUS-PR](Score::vus_pr).
    fn scored(&self) -> Option<(&Reading, f64)> {
        None
    }
}

/// Every reading that a predictor returns is an alarm.
impl Alarm for Reading {
    fn reading(&self) -> Option<&Reading> {
        Some(self)
    }
}

/// An incident is one alarm, when it opens. Otherwise every anomaly is one.
impl Alarm for Finding {
    fn reading(&self) -> Option<&Reading> {
        let anomalous = self.verdict().is_some_and(|verdict| verdict.is_anomaly());
        self.incident().map_or(anomalous, |incident| incident.is_open()).then(|| self.reading())
    }

    fn index(&self) -> Option<u64> {
        Some(self.index())
    }

    fn scored(&self) -> Option<(&Reading, f64)> {
        self.incident().is_none().then(|| (self.reading(), self.score()))
    }
}

/// An alert is one alarm, when it opens, and counts for the sensor that it blames most.
impl Alarm for MachineFinding {
    fn reading(&self) -> Option<&Reading> {
        self.alert().filter(|alert| alert.status() == AlertStatus::Opened).map(Alert::reading)
    }
}

/// Runs `pipeline` on one recording, and scores its alarms. The labels never reach the pipeline.
///
/// It keeps each reading's time and any score: 8 bytes for each. Add up the scores of several recordings.
///
/// # Errors
///
/// If the run fails, or an alarm is for a sensor that has no readings.
pub fn evaluate<P, O, M>(
    pipeline: Pipeline<Sensor, f64, P, O, M>,
    source: impl Source,
    labels: &[Label],
) -> Result<Score>
where
    P: Splitter<Sensor, f64>,
    O: Operator<Sensor, f64, P::Key, State: Send, Output: Send> + Sync,
    M: Merger<O::Output, Output: Alarm> + Send,
{
    evaluate_where(pipeline, source, labels, |_| true)
}

/// The same, where a result can raise an alarm only if it `counts`.
pub(crate) fn evaluate_where<P, O, M>(
    pipeline: Pipeline<Sensor, f64, P, O, M>,
    source: impl Source,
    labels: &[Label],
    counts: impl Fn(&M::Output) -> bool + Sync,
) -> Result<Score>
where
    P: Splitter<Sensor, f64>,
    O: Operator<Sensor, f64, P::Key, State: Send, Output: Send> + Sync,
    M: Merger<O::Output, Output: Alarm> + Send,
{
    let (mut series, mut alarms) = (SeriesSet::default(), Vec::new());
    let mut scores = HashMap::<Sensor, Vec<f64>>::default();
    let collect = sink::for_each(|result: M::Output| {
        let alarm = result.reading().filter(|_| counts(&result));
        alarms.extend(alarm.map(|reading| (reading.clone(), result.index())));
        if let Some((reading, score)) = result.scored() {
            scores.entry(reading.sensor().clone()).or_default().push(score);
        }
    });
    let source =
        inspect(source, |batch, _| batch.readings().iter().for_each(|it| series.record(it)));
    pipeline.run(source, collect)?;
    alarms.iter().try_for_each(|(reading, index)| series.alarm(reading, *index))?;
    series.add_scores(scores);
    Ok(series.score(labels))
}
