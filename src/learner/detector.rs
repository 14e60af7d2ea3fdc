use crate::event::{Sample, Timestamp};

/// A model of one sensor that learns from each sample and says how odd it was.
///
/// **Invariant:** a verdict depends only on the samples seen so far, in their order.
pub trait Detector {
    /// Learns from the sensor's next sample, and judges it. `None` while it is warming up.
    fn observe(&mut self, sample: Sample) -> Option<Verdict>;
}

/// A [`Detector`]'s judgement of one sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    score: f64,
    anomalous: bool,
    probability: Option<f64>,
    start: Option<(u64, Timestamp)>,
}

impl Verdict {
    /// A `score` from 0 to 1, higher being more anomalous, and whether that is an anomaly.
    #[inline]
    pub fn new(score: f64, anomalous: bool) -> Self {
        Self { score, anomalous, probability: None, start: None }
    }

    /// Adds the probability of the sequence of states that was judged.
    #[inline]
    #[must_use]
    pub fn with_probability(self, probability: f64) -> Self {
        Self { probability: Some(probability), ..self }
    }

    /// Adds where that sequence began: the sample's number within its sensor, from 0, and its time.
    #[inline]
    #[must_use]
    pub fn with_start(self, index: u64, time: Timestamp) -> Self {
        Self { start: Some((index, time)), ..self }
    }

    /// From 0 to 1; higher is more anomalous.
    pub fn score(&self) -> f64 {
        self.score
    }

    /// Whether the sample is an anomaly.
    pub fn is_anomaly(&self) -> bool {
        self.anomalous
    }

    /// The probability of the sequence of states, if the model has one.
    pub fn probability(&self) -> Option<f64> {
        self.probability
    }

    /// The number within its sensor, from 0, of the sequence's first sample.
    pub fn start_index(&self) -> Option<u64> {
        self.start.map(|(index, _)| index)
    }

    /// The time of the sequence's first sample.
    pub fn start_time(&self) -> Option<Timestamp> {
        self.start.map(|(_, time)| time)
    }
}
